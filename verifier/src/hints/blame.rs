//! For each coordinate of a box, a rough measure of how much halving it would help.

use crate::enclosure::model::Model;
use crate::enclosure::{Lanes, Mask, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Adds `weight` times each coordinate's slope in `model` to that coordinate's blame.
#[inline(always)]
fn accuse<S: Simd>(blame: &mut [Lanes<S>], model: &Model<S>, weight: Lanes<S>) {
    for (blame, slope) in blame.iter_mut().zip(model.slopes()) {
        *blame = slope.abs().mul_add(weight, *blame);
    }
}

/// For a function of `argument` whose parabola is off by `error`, in values of size `magnitude`.
#[inline(always)]
pub fn of_function<S: Simd>(blame: &mut [Lanes<S>], argument: &Model<S>, error: Lanes<S>, magnitude: Lanes<S>) {
    accuse(blame, argument, (error / magnitude).min(1.0) / (argument.linear + TINY));
}

/// Each coordinate's share in the spread of a step's two operands.
#[inline(always)]
pub fn share<S: Simd>(shares: &mut [Lanes<S>], [a, b]: [&Model<S>; 2]) {
    let weights = [0.5 / (a.linear + TINY), 0.5 / (b.linear + TINY)];
    for (share, (a, b)) in shares.iter_mut().zip(a.slopes().iter().zip(b.slopes())) {
        *share = a.abs().mul_add(weights[0], b.abs() * weights[1]);
    }
}

/// Shares the spread of a `goal` that has `failed` among the coordinates. `hints` may say how each adds
/// to its remainder. Where its polynomial itself fails `at_peak`, only tighter hypotheses can help, and the
/// hints are theirs.
#[simd]
pub fn of_goal<S: Simd>(
    goal: &Model<S>,
    at_peak: Lanes<S>,
    failed: Mask<S>,
    hints: &[Lanes<S>],
    blame: &mut [Lanes<S>],
    scratch: &mut [Lanes<S>],
) {
    let zero = Lanes::splat(goal.remainder.simd, 0.0);
    let (mut all_curvature, mut all_hints, mut rest) = (zero + TINY, zero + TINY, goal.curvatures());
    scratch.fill(zero);
    for i in 0..blame.len() {
        let row;
        (row, rest) = rest.split_at(blame.len() - i);
        for (j, term) in row.iter().enumerate() {
            scratch[i] += term.abs();
            scratch[i + j] += term.abs();
        }
        all_curvature += scratch[i];
    }
    for hint in hints {
        all_hints += *hint;
    }
    let scale = 1.0 / (goal.linear + goal.swing + goal.remainder);
    for (i, blame) in blame.iter_mut().enumerate() {
        let curvature = scratch[i];
        let hint = if hints.is_empty() { zero } else { hints[i] / all_hints };
        // Halving a side leaves slopes as they are, quarters curvature and cuts the remainder by eight.
        let part = goal.remainder.mul_add(hint * 2.0 + curvature / all_curvature, curvature);
        let part = at_peak.max(0.0).mul_add(hint, part);
        *blame += failed.select(part * scale, zero);
    }
}

/// The blame for the remainder of V, or of its change. An error that goes as a power of the box's size is
/// blamed that many times.
pub struct NetworkBlame<S: Simd> {
    shares: Vec<Lanes<S>>,
}

impl<S: Simd> std::ops::Deref for NetworkBlame<S> {
    type Target = [Lanes<S>];

    fn deref(&self) -> &[Lanes<S>] {
        &self.shares
    }
}

impl<S: Simd> NetworkBlame<S> {
    pub fn new(simd: S, dimension: usize) -> Self {
        Self { shares: vec![Lanes::splat(simd, 0.0); dimension] }
    }

    #[inline(always)]
    pub fn clear(&mut self, simd: S) {
        self.shares.fill(Lanes::splat(simd, 0.0));
    }

    /// For the `error` that a first-layer neuron's value brings.
    #[inline(always)]
    pub fn of_neuron(&mut self, sum: &Model<S>, error: Lanes<S>) {
        accuse(&mut self.shares, sum, error * 3.0 / (sum.linear + TINY));
    }

    /// For the `error` that its change brings, when its sum has `moved`.
    #[inline(always)]
    pub fn of_change(&mut self, sum: &Model<S>, moved: &Model<S>, error: Lanes<S>) {
        // The error goes as r^3 |d| + r^2 (d's own spread), for a sum of spread r.
        let per_spread = error / sum.linear.mul_add(moved.terms[0].abs() * 0.5, moved.linear + TINY);
        accuse(&mut self.shares, sum, (error * 3.0 - per_spread * moved.linear) / (sum.linear + TINY));
        accuse(&mut self.shares, moved, per_spread);
    }

    /// After the change, adds the blame for the `error` that came with the motion.
    #[simd]
    pub fn inherit(&mut self, simd: S, motion_blame: &[Lanes<S>], error: Lanes<S>) {
        let mut total = Lanes::splat(simd, TINY);
        for part in motion_blame {
            total += *part;
        }
        // It goes as the cube of the size, and counts for more since the hypotheses take none of it away.
        let weight = error * 5.0 / total;
        for (blame, part) in self.shares.iter_mut().zip(motion_blame) {
            *blame = part.mul_add(weight, *blame);
        }
    }
}
