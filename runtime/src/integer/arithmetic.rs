//! The order of the operations, for any [`Machine`]. The runtime is one, and the writer of plain C another.
//!
//! A *unit* is a scaled state or a neuron's output: 20 bits, for a number from -1 to 1. A weight has 24 bits, at the top
//! of its word. Their product then takes one long multiplication, or two short ones.

use super::tanh;
use crate::format::MAX_LAYERS;
use crate::loops::rolled;
use heapless::{Vec, VecView};

/// The most neurons in a layer.
pub const MAX_WIDTH: usize = 64;
/// The bits after the point: of a unit, of an output that is squared, and of V over its level.
pub const UNIT_BITS: i32 = 19;
#[allow(missing_docs)]
pub const ROOT_BITS: i32 = 15;
#[allow(missing_docs)]
pub const TOTAL_BITS: i32 = 24;
/// The zeros at the bottom of a weight's word, and the bits that a product drops.
pub const WEIGHT_PADDING: i32 = 8;
#[allow(missing_docs)]
pub const PRODUCT_SHIFT: i32 = 12;

/// ARMv6-M has no long multiplication. It is also the only Arm without atomics, which a `cfg` can tell.
const HAS_LONG_PRODUCT: bool = !cfg!(all(target_arch = "arm", not(target_has_atomic = "32")));
/// For a long multiplication, a unit is kept at the top of its word too.
const UNIT_PADDING: i32 = if HAS_LONG_PRODUCT { 31 - UNIT_BITS } else { 0 };

/// The operations that a function is made of.
pub trait Machine {
    /// What stands for a unit, for a sum of products, and for the sum of squares.
    type Unit: Copy;
    #[allow(missing_docs)]
    type Sum;
    #[allow(missing_docs)]
    type Total;

    /// `bias` plus each weight times its unit.
    fn sum(&mut self, bias: i32, weights: &[[i32; 2]], units: &[[Self::Unit; 2]]) -> Self::Sum;
    /// A neuron's output. After `shift`, the sum has [`tanh::BITS`] bits after the point.
    fn tanh(&mut self, sum: Self::Sum, shift: u32) -> Self::Unit;
    /// Adds the square of the sum, which counts as 2 at most. After `shift`, it has [`ROOT_BITS`] bits after the point.
    fn add_square(&mut self, total: Self::Total, sum: Self::Sum, shift: u32) -> Self::Total;
}

/// The runtime's own. The exporter has shown that nothing wraps.
struct Integers;

impl Machine for Integers {
    type Unit = i32;
    type Sum = i32;
    type Total = u32;

    #[inline(always)]
    fn sum(&mut self, bias: i32, weights: &[[i32; 2]], units: &[[i32; 2]]) -> i32 {
        let product = |weight: i32, unit: i32| {
            if HAS_LONG_PRODUCT {
                return ((i64::from(weight) * i64::from(unit)) >> 32) as i32;
            }
            let (high, low) =
                (weight >> (WEIGHT_PADDING + PRODUCT_SHIFT), (weight.cast_unsigned() << 12 >> 20).cast_signed());
            high.wrapping_mul(unit).wrapping_add(low.wrapping_mul(unit) >> PRODUCT_SHIFT)
        };
        let add = |sum: i32, (w, u): (&[i32; 2], &[i32; 2])| {
            sum.wrapping_add(product(w[0], u[0])).wrapping_add(product(w[1], u[1]))
        };
        weights.iter().zip(units).fold(bias, add)
    }

    #[inline(always)]
    fn tanh(&mut self, sum: i32, shift: u32) -> i32 {
        let size = (tanh::of_size(sum.unsigned_abs().wrapping_shr(shift)) >> 1 << UNIT_PADDING).cast_signed();
        if sum < 0 { size.wrapping_neg() } else { size }
    }

    #[inline(always)]
    fn add_square(&mut self, total: u32, sum: i32, shift: u32) -> u32 {
        let root = sum.unsigned_abs().wrapping_shr(shift).min(u16::MAX.into());
        total.wrapping_add((root * root) >> (2 * ROOT_BITS - TOTAL_BITS))
    }
}

/// Rows of a bias and an even number of weights.
#[derive(Clone, Copy, Debug, Default)]
struct Block<'a> {
    shift: u32,
    biases: &'a [i32],
    weights: &'a [[i32; 2]],
}

impl<'a> Block<'a> {
    fn read(words: &mut &'a [i32], width: usize) -> Option<Self> {
        let &[[rows, shift]] = take(words, 1)? else { return None };
        let rows = usize::try_from(rows).ok().filter(|&rows| rows <= MAX_WIDTH)?;
        Some(Self {
            shift: shift.cast_unsigned(),
            biases: words.split_off(..rows)?,
            weights: take(words, rows * width.div_ceil(2))?,
        })
    }

    /// Hands on the sum of each row.
    #[inline(always)]
    fn each<M: Machine>(&self, machine: &mut M, units: &[M::Unit], mut then: impl FnMut(&mut M, M::Sum)) {
        let (pairs, mut weights) = (units.as_chunks().0, self.weights);
        for &bias in rolled(self.biases) {
            let sum = machine.sum(bias, weights.split_off(..pairs.len()).unwrap_or_default(), pairs);
            then(machine, sum);
        }
    }
}

/// A sum of squares of a network's outputs, and of sums of its inputs.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// For each state: the ends of its range, its middle, and the shift that brings its offset to the top of a word.
    pub inputs: &'a [[i32; 4]],
    /// Those that it lacks have no row. Each has an even number.
    layers: [Block<'a>; MAX_LAYERS],
    head: Block<'a>,
    factor: Block<'a>,
}

impl<'a> Function<'a> {
    pub(super) fn read(words: &mut &'a [i32], states: usize) -> Option<Self> {
        let (inputs, mut layers, mut width) = (take(words, states)?, [Block::default(); MAX_LAYERS], states);
        let depth = usize::try_from(*words.split_off_first()?).ok()?;
        for layer in rolled(layers.get_mut(..depth)?) {
            *layer = Block::read(words, width)?;
            width = Some(layer.biases.len()).filter(|&rows| rows > 0 && rows.is_multiple_of(2))?;
        }
        Some(Self { inputs, layers, head: Block::read(words, width)?, factor: Block::read(words, states)? })
    }

    pub(super) fn products(&self) -> usize {
        // A tanh takes about as long as four.
        let layers = self.layers.iter().map(|layer| 2 * layer.weights.len() + 4 * layer.biases.len());
        layers.sum::<usize>() + 2 * (self.head.weights.len() + self.factor.weights.len())
    }

    /// Its value at a state of the right length; none beyond its ranges.
    #[inline(never)]
    pub fn at(&self, state: &[i32]) -> Option<u32> {
        let mut units = Vec::<i32, { crate::format::MAX_STATES + 1 }>::new();
        for (&[low, high, middle, shift], &x) in rolled(self.inputs.iter().zip(state)) {
            let top = (low <= x && x <= high).then(|| x.wrapping_sub(middle).wrapping_shl(shift.cast_unsigned()))?;
            let _ = units.push(top >> (31 - UNIT_BITS) << UNIT_PADDING);
        }
        if let (&[x, y], [_, _, _, _], []) = (&units[..], self.head.biases, self.layers[1].biases) {
            return self.planar([x, y]);
        }
        let _ = units.push(0);
        Some(self.of_any_shape(&units))
    }

    #[inline(never)]
    fn of_any_shape(&self, units: &[i32]) -> u32 {
        self.evaluate(&mut Integers, units, 0)
    }

    /// The same for two states, one layer and four outputs, whose sums then stay in registers. Their order changes no bit.
    #[inline(never)]
    fn planar(&self, inputs: [i32; 2]) -> Option<u32> {
        let mut outputs = *self.head.biases.first_chunk::<4>()?;
        let (Block { shift, biases, weights }, mut rest, mut total) = (self.layers[0], self.head.weights, 0);
        let (biases, weights) = (biases.as_chunks::<2>().0, weights.as_chunks::<2>().0);
        let mut row = || rest.split_off(..biases.len());
        let rows = [row()?, row()?, row()?, row()?];
        for (j, (biases, weights)) in biases.iter().zip(weights).enumerate() {
            let neuron = |k: usize| {
                // Widened once for all neurons, each input would take three multiplications.
                let sum = Integers.sum(biases[k], &[weights[k]], &[*core::hint::black_box(&inputs)]);
                Integers.tanh(sum, shift)
            };
            let pair = [neuron(0), neuron(1)];
            for (output, row) in outputs.iter_mut().zip(rows) {
                *output = Integers.sum(*output, &[*row.get(j)?], &[pair]);
            }
        }
        for (&bias, &row) in rolled(self.factor.biases.iter().zip(self.factor.weights)) {
            total = Integers.add_square(total, Integers.sum(bias, &[row], &[inputs]), self.factor.shift);
        }
        Some(outputs.into_iter().fold(total, |total, output| Integers.add_square(total, output, self.head.shift)))
    }

    /// Adds it to `total`. `inputs` has a unit for each state, and then a zero.
    #[inline(always)]
    pub fn evaluate<M: Machine<Total: Copy>>(
        &self,
        machine: &mut M,
        inputs: &[M::Unit],
        mut total: M::Total,
    ) -> M::Total {
        let (mut first, mut second) = (Vec::<_, MAX_WIDTH>::new(), Vec::<_, MAX_WIDTH>::new());
        let (mut last, mut next): (&mut VecView<_>, &mut VecView<_>) = (&mut first, &mut second);
        for layer in rolled(&self.layers).take_while(|layer| !layer.biases.is_empty()) {
            next.clear();
            layer.each(machine, if last.is_empty() { inputs } else { last }, |machine, sum| {
                _ = next.push(machine.tanh(sum, layer.shift))
            });
            core::mem::swap(&mut last, &mut next);
        }
        for (block, units) in rolled([(&self.head, &**last), (&self.factor, inputs)]) {
            block.each(machine, units, |machine, sum| total = machine.add_square(total, sum, block.shift));
        }
        total
    }
}

/// The first `count` groups of words.
pub(super) fn take<'a, const N: usize>(words: &mut &'a [i32], count: usize) -> Option<&'a [[i32; N]]> {
    Some(words.split_off(..N * count)?.as_chunks().0)
}
