//! The steps that expressions are lowered to, and their plain ranges.

use crate::enclosure::interval::{Ball, Interval};
use crate::enclosure::smooth::Smooth;
use crate::enclosure::{Lanes, Mask};
use fearless_simd::prelude::*;

/// Operands are the places of earlier results.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Input(usize),
    Constant(Ball),
    Scale(usize, Ball),
    /// `a + sign * b`.
    Sum(usize, usize, f64),
    Product(usize, usize),
    Square(usize),
    Function(usize, Smooth),
    /// `sign * max(sign * a, sign * b)`, where `lead` is `sign * (a - b)`.
    Corner {
        a: usize,
        b: usize,
        lead: usize,
        sign: f64,
    },
    /// 1 above zero, 0 below, and either at zero.
    Jump(usize),
    /// The whole number below. At a whole number, either that or the one before.
    Floor(usize),
    /// One weighted sum of a layer. A layer's steps follow each other, and the first reads the inputs of all.
    Neuron {
        layer: usize,
        row: usize,
    },
}

impl Step {
    /// The same step, with each operand replaced.
    #[inline(always)]
    pub(super) fn map(self, mut operand: impl FnMut(usize) -> usize) -> Self {
        match self {
            Self::Input(_) | Self::Constant(_) | Self::Neuron { .. } => self,
            Self::Scale(a, factor) => Self::Scale(operand(a), factor),
            Self::Sum(a, b, sign) => Self::Sum(operand(a), operand(b), sign),
            Self::Product(a, b) => Self::Product(operand(a), operand(b)),
            Self::Square(a) => Self::Square(operand(a)),
            Self::Function(a, function) => Self::Function(operand(a), function),
            Self::Corner { a, b, lead, sign } => {
                Self::Corner { a: operand(a), b: operand(b), lead: operand(lead), sign }
            }
            Self::Jump(a) => Self::Jump(operand(a)),
            Self::Floor(a) => Self::Floor(operand(a)),
        }
    }

    /// Those operands in the same order, and their number.
    #[inline(always)]
    pub(super) fn operands(self) -> ([usize; 3], usize) {
        let (mut places, mut count) = ([0; 3], 0);
        self.map(|place| {
            (places[count], count) = (place, count + 1);
            place
        });
        (places, count)
    }
}

#[inline(always)]
pub(super) fn floored<S: Simd>(range: Interval<S>, nonnegative: bool) -> Interval<S> {
    if nonnegative { Interval { low: range.low.max(0.0), high: range.high.max(0.0) } } else { range }
}

/// A step's range by plain interval arithmetic, and where its operands are in its domain. For an input or
/// a neuron, `range` is asked for that input or row.
#[inline(always)]
pub(super) fn plain_range<S: Simd>(
    simd: S,
    step: Step,
    range: impl Fn(usize) -> Interval<S>,
) -> (Interval<S>, Mask<S>) {
    let mut defined = Mask::splat(simd, true);
    let result = match step {
        Step::Input(i) | Step::Neuron { row: i, .. } => range(i),
        Step::Constant(value) => Interval::splat(simd, value),
        Step::Scale(a, factor) => range(a).times(Interval::splat(simd, factor)),
        Step::Sum(a, b, sign) => range(a).plus(if sign > 0.0 { range(b) } else { range(b).negated() }),
        Step::Product(a, b) => range(a).times(range(b)),
        Step::Square(a) => range(a).squared(),
        Step::Function(a, function) => {
            defined = function.accepts(range(a));
            function.range(range(a))
        }
        Step::Corner { a, b, sign, .. } if sign > 0.0 => range(a).larger(range(b)),
        Step::Corner { a, b, .. } => range(a).negated().larger(range(b).negated()).negated(),
        Step::Jump(a) => {
            let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
            Interval {
                low: range(a).low.simd_gt(0.0).select(one, zero),
                high: range(a).high.simd_lt(0.0).select(zero, one),
            }
        }
        Step::Floor(a) => Interval { low: range(a).low.ceil() - 1.0, high: range(a).high.floor() },
    };
    (result, defined)
}
