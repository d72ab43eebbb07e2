//! For each coordinate of a box, a rough measure of how much halving it would help.

use crate::enclosure::model::Model;
use crate::enclosure::{Lanes, Mask, TINY};
use crate::network::Network;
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

/// Shares the spread of a `goal` that has `failed` among the coordinates. `hints` may say how each adds
/// to its remainder.
#[simd]
pub fn of_goal<S: Simd>(
    goal: &Model<S>,
    failed: Mask<S>,
    hints: &[Lanes<S>],
    blame: &mut [Lanes<S>],
    scratch: &mut [[Lanes<S>; 4]],
) {
    let zero = Lanes::splat(goal.remainder.simd, 0.0);
    let (mut all_curvature, mut all_hints, mut rest) = (zero + TINY, zero + TINY, goal.curvatures());
    scratch.fill([zero; 4]);
    for i in 0..blame.len() {
        let row;
        (row, rest) = rest.split_at(blame.len() - i);
        for (j, term) in row.iter().enumerate() {
            scratch[i][0] += term.abs();
            scratch[i + j][0] += term.abs();
        }
        all_curvature += scratch[i][0];
    }
    for hint in hints {
        all_hints += *hint;
    }
    let scale = 1.0 / (goal.linear + goal.swing + goal.remainder);
    for (i, blame) in blame.iter_mut().enumerate() {
        let curvature = scratch[i][0];
        let hint = if hints.is_empty() { zero } else { hints[i] / all_hints };
        // Halving a side leaves slopes as they are, quarters curvature and cuts the remainder by eight.
        let part = goal.remainder.mul_add(hint * 2.0 + curvature / all_curvature, curvature);
        *blame += failed.select(part * scale, zero);
    }
}

/// The blame for the remainder of V, or of its change.
pub struct NetworkBlame<S: Simd> {
    shares: Vec<Lanes<S>>,
    /// On the same scale, the part of the change's remainder that came with the motion.
    inherited: Lanes<S>,
    /// A rough weight of each first-layer neuron in V.
    importance: Vec<f64>,
}

impl<S: Simd> std::ops::Deref for NetworkBlame<S> {
    type Target = [Lanes<S>];

    fn deref(&self) -> &[Lanes<S>] {
        &self.shares
    }
}

impl<S: Simd> NetworkBlame<S> {
    pub fn new(simd: S, network: &Network, dimension: usize) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        Self { shares: vec![zero; dimension], inherited: zero, importance: importance(network) }
    }

    #[inline(always)]
    pub fn clear(&mut self, simd: S) {
        self.inherited = Lanes::splat(simd, 0.0);
        self.shares.fill(self.inherited);
    }

    /// For first-layer neuron `j`, whose slope is at most `steepest`.
    #[inline(always)]
    pub fn of_neuron(&mut self, j: usize, sum: &Model<S>, steepest: Lanes<S>) {
        accuse(&mut self.shares, sum, steepest * sum.linear * sum.linear * self.importance[j]);
    }

    /// For the change of that neuron, whose sum has `moved`.
    #[inline(always)]
    pub fn of_change(&mut self, j: usize, sum: &Model<S>, moved: &Model<S>, steepest: Lanes<S>) {
        self.inherited += steepest * moved.remainder * self.importance[j];
        // The remainder goes as r^3 |d| + r^2 (d's own spread), for a sum of spread r.
        let weight = steepest * sum.linear * self.importance[j];
        let through_sum = sum.linear.mul_add(moved.terms[0].abs() * 0.5, moved.linear + moved.swing);
        accuse(&mut self.shares, sum, weight * through_sum);
        accuse(&mut self.shares, moved, weight * sum.linear * 0.5);
    }

    /// After the change, adds the blame for the motion's own remainder.
    #[simd]
    pub fn inherit(&mut self, simd: S, motion_blame: &[Lanes<S>]) {
        let mut total = Lanes::splat(simd, 1e-4);
        for part in motion_blame {
            total += *part;
        }
        let weight = if self.importance.is_empty() { 1.0 / total } else { self.inherited * 5.0 / total };
        for (blame, part) in self.shares.iter_mut().zip(motion_blame) {
            *blame = part.mul_add(weight, *blame);
        }
    }
}

/// Roughly how much each neuron of the first layer can move V's outputs.
fn importance(network: &Network) -> Vec<f64> {
    let through = |rows: Vec<&[f32]>, weights: Vec<f64>| -> Vec<f64> {
        let column = |j: usize| rows.iter().zip(&weights).map(|(row, w)| (f64::from(row[j]) * w).powi(2)).sum::<f64>();
        (0..rows.first().map_or(0, |row| row.len())).map(|j| column(j).sqrt()).collect()
    };
    let last = through(network.output_weights.iter().map(Vec::as_slice).collect(), vec![1.0; network.offsets.len()]);
    let inner = network.layers.iter().skip(1).rev();
    inner.fold(last, |weights, layer| through(layer.iter().map(|neuron| &neuron[1..]).collect(), weights))
}
