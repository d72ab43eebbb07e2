//! Evaluates V straight from the stored bytes, over any kind of number.
//!
//! The verifier bounds the rounding error by running this same code in an [`Arithmetic`] of error bounds.
//! Rust never fuses or reorders float operations, so every target gives the same bits.

use crate::format::{self, Head, MAX_INNER_WIDTH, MAX_LAYERS, MAX_OUTPUTS};
use crate::loops::{fill, rolled, with_room_for};
use heapless::{Vec, VecView};

/// A little-endian f32 at any alignment.
pub(crate) type Word = [u8; 4];

/// A way to compute with the network: on plain values, or on values with slopes or bounds.
pub trait Arithmetic: Copy {
    /// What stands for a value.
    type Number: Copy;
    /// Whether it may meet two states. If not, the code that is unrolled for those takes no flash.
    const MAY_BE_PLANAR: bool = true;
    /// Whether many rows of the factor are worth the flash of unrolled code.
    const UNROLLS_ROWS: bool = false;

    /// The start of a sum.
    fn constant(self, value: f32) -> Self::Number;
    /// `sum + weight * input`.
    fn add_product(self, sum: Self::Number, weight: f32, input: Self::Number) -> Self::Number;
    /// A neuron's output.
    fn tanh(self, sum: Self::Number) -> Self::Number;
    /// `total + term^2`. The result is only ever added to, and ends as V.
    fn add_square(self, total: Self::Number, term: Self::Number) -> Self::Number;
}

/// The evaluation that verdicts on single states rest on. Each operation is rounded to f32.
#[derive(Clone, Copy)]
pub(crate) struct Plain;

impl Arithmetic for Plain {
    type Number = f32;
    const UNROLLS_ROWS: bool = true;

    fn constant(self, value: f32) -> f32 {
        value
    }

    fn add_product(self, sum: f32, weight: f32, input: f32) -> f32 {
        sum + weight * input
    }

    fn tanh(self, sum: f32) -> f32 {
        crate::tanh(sum)
    }

    fn add_square(self, total: f32, term: f32) -> f32 {
        total + term * term
    }
}

/// One state's range, rounded inward, and its scaling.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Input {
    pub low: f32,
    pub high: f32,
    pub centre: f32,
    pub scale: f32,
}

impl Input {
    /// `(x - centre) * scale`. Multiplying by 1 and adding to -0.0 change no bit, so the compiler drops both.
    #[inline(always)]
    pub fn scaled<A: Arithmetic>(self, arithmetic: A, x: A::Number) -> A::Number {
        let offset = arithmetic.add_product(arithmetic.constant(-self.centre), 1.0, x);
        arithmetic.add_product(arithmetic.constant(-0.0), self.scale, offset)
    }
}

/// The arrays of a [`format::Network`], whose lengths have been checked.
#[derive(Clone, Copy, Debug)]
pub struct Network<'a> {
    pub(crate) inputs: &'a [[Word; 4]],
    /// The layers that feed another, then empty ones.
    pub(crate) inner_layers: [&'a [Word]; MAX_LAYERS - 1],
    pub(crate) last_layer: &'a [Word],
    pub(crate) head: Head,
    pub(crate) offsets: &'a [Word],
    pub(crate) output_weights: &'a [Word],
    pub(crate) factor: &'a [Word],
    /// The most neurons in a layer.
    pub(crate) widest: usize,
}

impl<'a> Network<'a> {
    /// Checks a stored network as loading a certificate does.
    pub fn new(stored: &format::Network<'a>) -> Option<Self> {
        crate::validate::network(stored)
    }

    /// Each state's range and scaling.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Input> + use<'a> {
        self.inputs.iter().map(|[low, high, centre, scale]| Input {
            low: float(low),
            high: float(high),
            centre: float(centre),
            scale: float(scale),
        })
    }

    /// V at a state of the right length.
    pub(crate) fn value(&self, state: &[f32]) -> f32 {
        with_room_for(state.len(), |z| {
            fill(z, self.inputs().zip(state).map(|(input, &x)| input.scaled(Plain, x)));
            self.value_at_scaled(z)
        })
    }

    #[inline(never)]
    pub(crate) fn value_at_scaled(&self, z: &[f32]) -> f32 {
        self.evaluate(Plain, z)
    }

    /// V at `z`, which holds each state [`scaled`](Input::scaled).
    #[inline(always)]
    pub fn evaluate<A: Arithmetic>(&self, arithmetic: A, z: &[A::Number]) -> A::Number {
        let mut total = match (self.inner_layers[0], z, self.offsets) {
            // With the sizes known, all of this common shape's sums stay in registers.
            ([], &[z0, z1], &[a, b, c, d]) if A::MAY_BE_PLANAR => self.small_head(arithmetic, [z0, z1], [a, b, c, d]),
            (_, _, []) => arithmetic.constant(0.0),
            ([], ..) => self.head(arithmetic, z),
            _ => self.deep_head(arithmetic, z),
        };
        let (mut rows, mut inputs) = (self.factor, z);
        while let ([first, later @ ..], Some(([diagonal, row @ ..], rest))) =
            (inputs, rows.split_at_checked(inputs.len()))
        {
            if A::UNROLLS_ROWS
                && inputs.len().is_multiple_of(2)
                && (PAIRED_ROWS[0]..=PAIRED_ROWS[1]).contains(&inputs.len())
            {
                return rows_in_pairs(arithmetic, total, rows, inputs);
            }
            let start = arithmetic.add_product(arithmetic.constant(-0.0), float(diagonal), *first);
            total = arithmetic.add_square(total, sum(arithmetic, start, row, rolled(later)));
            (rows, inputs) = (rest, later);
        }
        total
    }

    /// [`head`](Self::head) for two states and four outputs, where loading allows only squares.
    #[inline(always)]
    fn small_head<A: Arithmetic>(&self, arithmetic: A, z: [A::Number; 2], offsets: [Word; 4]) -> A::Number {
        let mut outputs = offsets.map(|offset| arithmetic.constant(-float(&offset)));
        let neurons = self.last_layer.as_chunks::<3>().0.iter().zip(self.output_weights.as_chunks::<4>().0);
        for ([bias, weights @ ..], output_weights) in rolled(neurons) {
            let neuron = arithmetic.tanh(sum(arithmetic, arithmetic.constant(float(bias)), weights, &z));
            for (output, weight) in outputs.iter_mut().zip(output_weights) {
                *output = arithmetic.add_product(*output, float(weight), neuron);
            }
        }
        squares(arithmetic, &outputs)
    }

    /// Apart, so that only a network with several layers pays for their scratch space.
    #[inline(never)]
    fn deep_head<A: Arithmetic>(&self, arithmetic: A, z: &[A::Number]) -> A::Number {
        let (mut first, mut second) = (Vec::<_, MAX_INNER_WIDTH>::new(), Vec::<_, MAX_INNER_WIDTH>::new());
        let inputs = inner_layer(arithmetic, self.inner_layers[0], z, &mut first);
        self.head(arithmetic, inner_layer(arithmetic, self.inner_layers[1], inputs, &mut second))
    }

    /// The head's share of V. The last layer's neurons go into the outputs at once and are not stored.
    #[inline(never)]
    fn head<A: Arithmetic>(&self, arithmetic: A, inputs: &[A::Number]) -> A::Number {
        let mut outputs = Vec::<A::Number, MAX_OUTPUTS>::new();
        fill(&mut outputs, self.offsets.iter().map(|offset| arithmetic.constant(-float(offset))));
        let (mut layer, mut weights) = (self.last_layer, self.output_weights);
        let mut neurons = [arithmetic.constant(0.0); BLOCK];
        while next_neurons(arithmetic, &mut layer, inputs, &mut neurons).is_some() {
            feed(arithmetic, neurons, &mut weights, &mut outputs);
        }
        match (self.head, outputs.as_slice()) {
            (Head::Linear, &[output]) => output,
            (_, outputs) => squares(arithmetic, rolled(outputs)),
        }
    }
}

/// Neurons computed side by side, which share the loads of inputs and outputs and the loops' overhead.
/// Each sum still adds its terms in order.
const BLOCK: usize = 4;

/// How many of the factor's last rows are added in pairs: fewer gain nothing, and more would take `load` and `check` past 8 KiB of flash.
const PAIRED_ROWS: [usize; 2] = [6, 12];

/// Adds the squares of an even number of rows to `total`. Two rows share the loads of the inputs, and each adds its terms in order.
#[inline(never)]
fn rows_in_pairs<A: Arithmetic>(
    arithmetic: A,
    mut total: A::Number,
    mut rows: &[Word],
    inputs: &[A::Number],
) -> A::Number {
    let (zero, mut inputs) = (arithmetic.constant(-0.0), inputs.as_chunks::<2>().0);
    while let [corner @ [_, second], later @ ..] = inputs
        && let Some((first_weights, rest)) = rows.split_first_chunk::<2>()
        && let Some((upper, [diagonal, rest @ ..])) = rest.split_at_checked(2 * later.len())
        && let Some((lower, rest)) = rest.split_at_checked(2 * later.len())
        && let [Some(upper), Some(lower)] = [upper, lower].map(|row| row.as_chunks::<2>().0.get(..later.len()))
    {
        let mut sums =
            [sum(arithmetic, zero, first_weights, corner), arithmetic.add_product(zero, float(diagonal), *second)];
        for j in 0..PAIRED_ROWS[1] / 2 - 1 {
            let (Some(pair), Some(upper), Some(lower)) = (later.get(j), upper.get(j), lower.get(j)) else { break };
            sums = [sum(arithmetic, sums[0], upper, pair), sum(arithmetic, sums[1], lower, pair)];
        }
        total = arithmetic.add_square(arithmetic.add_square(total, sums[0]), sums[1]);
        (rows, inputs) = (rest, later);
    }
    total
}

/// The layer's neurons, or `inputs` if it has none.
#[inline(never)]
fn inner_layer<'s, A: Arithmetic>(
    arithmetic: A,
    mut layer: &[Word],
    inputs: &'s [A::Number],
    scratch: &'s mut VecView<A::Number>,
) -> &'s [A::Number] {
    let mut neurons = [arithmetic.constant(0.0); BLOCK];
    while let Some(count) = next_neurons(arithmetic, &mut layer, inputs, &mut neurons) {
        fill(scratch, neurons.iter().copied().take(count));
    }
    if scratch.is_empty() { inputs } else { scratch }
}

/// Computes the first block of `layer`, drops it from the layer, and tells how many neurons it had.
/// A short block is filled up with zeros, which change no sum.
#[inline(never)]
fn next_neurons<A: Arithmetic>(
    arithmetic: A,
    layer: &mut &[Word],
    inputs: &[A::Number],
    neurons: &mut [A::Number; BLOCK],
) -> Option<usize> {
    let (rows, count) = take_rows(layer, inputs.len() + 1)?;
    let mut sums = [arithmetic.constant(0.0); BLOCK];
    for (sum, row) in sums.iter_mut().zip(rows) {
        *sum = arithmetic.constant(float(row.first()?));
    }
    for (i, &input) in inputs.iter().enumerate() {
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum = arithmetic.add_product(*sum, float(row.get(i + 1)?), input);
        }
    }
    for (j, (neuron, sum)) in neurons.iter_mut().zip(sums).enumerate() {
        *neuron = if j < count { arithmetic.tanh(sum) } else { arithmetic.constant(0.0) };
    }
    Some(count)
}

/// Adds a block of neurons into the outputs, and drops their weights from `weights`.
#[inline(always)]
fn feed<A: Arithmetic>(
    arithmetic: A,
    neurons: [A::Number; BLOCK],
    weights: &mut &[Word],
    outputs: &mut [A::Number],
) -> Option<()> {
    let (rows, _) = take_rows(weights, outputs.len())?;
    for (k, output) in outputs.iter_mut().enumerate() {
        let mut sum = *output;
        for (&neuron, row) in neurons.iter().zip(rows) {
            sum = arithmetic.add_product(sum, float(row.get(k)?), neuron);
        }
        *output = sum;
    }
    Some(())
}

/// A block of rows and their number. The first row stands in for those that are missing.
#[inline(always)]
fn take_rows<'a>(words: &mut &'a [Word], length: usize) -> Option<([&'a [Word]; BLOCK], usize)> {
    let (mut rows, mut count) = ([words.split_off(..length)?; BLOCK], 1);
    for row in &mut rows[1..] {
        let Some(next) = words.split_off(..length) else { break };
        (*row, count) = (next, count + 1);
    }
    Some((rows, count))
}

#[inline(always)]
fn sum<'n, A: Arithmetic<Number: 'n>>(
    arithmetic: A,
    start: A::Number,
    weights: &[Word],
    inputs: impl IntoIterator<Item = &'n A::Number>,
) -> A::Number {
    inputs
        .into_iter()
        .zip(weights)
        .fold(start, |sum, (&input, weight)| arithmetic.add_product(sum, float(weight), input))
}

#[inline(always)]
fn squares<'n, A: Arithmetic<Number: 'n>>(arithmetic: A, terms: impl IntoIterator<Item = &'n A::Number>) -> A::Number {
    terms.into_iter().fold(arithmetic.constant(0.0), |total, &term| arithmetic.add_square(total, term))
}

fn float(word: &Word) -> f32 {
    f32::from_le_bytes(*word)
}
