//! Evaluates V straight from the stored bytes, over any kind of number.
//!
//! The verifier's bound on the rounding error assumes what this file does: `z = (x - centre) * scale`,
//! and every other step a plain sum of products. Rust never fuses or reorders float operations, so
//! every target gives the same bits.

use crate::format::{Head, MAX_INNER_WIDTH, MAX_LAYERS, MAX_OUTPUTS, MAX_STATES};
use heapless::{Vec, VecView};

/// A little-endian f32 at any alignment.
pub(crate) type Word = [u8; 4];

/// A quantity that can flow through the network: a value, perhaps with slopes or bounds.
pub(crate) trait Number: Copy {
    /// The start of a sum.
    fn constant(value: f32) -> Self;
    /// `self + weight * input`.
    fn add_product(self, weight: f32, input: Self) -> Self;
    /// A neuron's output, from its sum.
    fn tanh(self) -> Self;
    /// `self + term^2`.
    fn add_square(self, term: Self) -> Self;
}

impl Number for f32 {
    fn constant(value: f32) -> Self {
        value
    }

    fn add_product(self, weight: f32, input: Self) -> Self {
        self + weight * input
    }

    fn tanh(self) -> Self {
        crate::tanh(self)
    }

    fn add_square(self, term: Self) -> Self {
        self + term * term
    }
}

/// One state's range, rounded inward, and its scaling.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub low: f32,
    pub high: f32,
    pub centre: f32,
    pub scale: f32,
}

impl Input {
    pub(crate) fn scaled(self, x: f32) -> f32 {
        (x - self.centre) * self.scale
    }
}

/// The arrays of [`crate::format::Network`], whose lengths loading has checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Network<'a> {
    pub inputs: &'a [[Word; 4]],
    /// The layers that feed another, then empty ones.
    pub inner_layers: [&'a [Word]; MAX_LAYERS - 1],
    pub last_layer: &'a [Word],
    pub head: Head,
    pub offsets: &'a [Word],
    pub output_weights: &'a [Word],
    pub factor: &'a [Word],
}

impl<'a> Network<'a> {
    pub(crate) fn inputs(&self) -> impl ExactSizeIterator<Item = Input> + use<'a> {
        self.inputs.iter().map(|[low, high, centre, scale]| Input {
            low: float(low),
            high: float(high),
            centre: float(centre),
            scale: float(scale),
        })
    }

    /// V at a state of the right length.
    pub(crate) fn value(&self, state: &[f32]) -> f32 {
        let mut z = Vec::<f32, MAX_STATES>::new();
        fill(&mut z, self.inputs().zip(state).map(|(input, &x)| input.scaled(x)));
        self.evaluate(&z)
    }

    /// V at the scaled state `z`.
    pub(crate) fn evaluate<T: Number>(&self, z: &[T]) -> T {
        let mut total = if self.inner_layers[0].is_empty() { self.head_over(z) } else { self.deep_head(z) };
        let (mut rows, mut inputs) = (self.factor, z);
        while let ([_, later @ ..], Some((row, rest))) = (inputs, rows.split_at_checked(inputs.len())) {
            total = total.add_square(sum(T::constant(0.0), row, inputs));
            (rows, inputs) = (rest, later);
        }
        total
    }

    /// Apart, so that only a network with several layers pays for their scratch space.
    #[inline(never)]
    fn deep_head<T: Number>(&self, z: &[T]) -> T {
        let (mut first, mut second) = (Vec::<T, MAX_INNER_WIDTH>::new(), Vec::<T, MAX_INNER_WIDTH>::new());
        let mut inputs = z;
        for (layer, outputs) in self.inner_layers.into_iter().zip([&mut first, &mut second]) {
            if !layer.is_empty() {
                fill(outputs, neurons(layer, inputs));
                inputs = outputs;
            }
        }
        self.head_over(inputs)
    }

    /// The head's share of V. Each neuron of the last layer goes into the outputs at once and is not stored.
    fn head_over<T: Number>(&self, inputs: &[T]) -> T {
        let mut outputs = Vec::<T, MAX_OUTPUTS>::new();
        fill(&mut outputs, self.offsets.iter().map(|offset| T::constant(-float(offset))));
        let mut weights = self.output_weights.iter();
        for neuron in neurons(self.last_layer, inputs) {
            for (output, weight) in outputs.iter_mut().zip(&mut weights) {
                *output = output.add_product(float(weight), neuron);
            }
        }
        match (self.head, outputs.as_slice()) {
            (Head::Linear, &[output]) => output,
            (_, outputs) => outputs.iter().fold(T::constant(0.0), |total, &output| total.add_square(output)),
        }
    }
}

fn neurons<T: Number>(mut layer: &[Word], inputs: &[T]) -> impl Iterator<Item = T> {
    core::iter::from_fn(move || {
        let (bias, rest) = layer.split_first()?;
        let (weights, rest) = rest.split_at_checked(inputs.len())?;
        layer = rest;
        Some(sum(T::constant(float(bias)), weights, inputs).tanh())
    })
}

fn sum<T: Number>(start: T, weights: &[Word], inputs: &[T]) -> T {
    weights.iter().zip(inputs).fold(start, |sum, (weight, &input)| sum.add_product(float(weight), input))
}

fn float(word: &Word) -> f32 {
    f32::from_le_bytes(*word)
}

/// `extend` without its panic. Loading has checked the limits, so nothing is ever left over.
pub(crate) fn fill<T>(scratch: &mut VecView<T>, values: impl Iterator<Item = T>) {
    for value in values {
        let _ = scratch.push(value);
    }
}
