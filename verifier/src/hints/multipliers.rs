//! The multiples of its hypotheses to take from a goal, so that the bound on what is left is low.

use crate::enclosure::maximum::Maximiser;
use crate::enclosure::model::Model;
use crate::enclosure::{Lanes, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// The steps that a goal is given.
pub const STEPS: usize = 4;
/// Keeps Newton's step finite where two hypotheses are parallel.
const RIDGE: f64 = 1e-2;

/// Newton's method on all multipliers together. One at a time they stall wherever two hypotheses are needed.
pub struct Newton<S: Simd> {
    /// The hypotheses that are in play on some box, and for each how the peak responds to it.
    active: Vec<usize>,
    responses: Vec<Lanes<S>>,
    /// The rows of the linear system for the step, each followed by its right side.
    system: Vec<Lanes<S>>,
}

impl<S: Simd> Newton<S> {
    pub fn new() -> Self {
        Self { active: Vec::new(), responses: Vec::new(), system: Vec::new() }
    }

    /// One step, after [`Maximiser::upper`] of the goal less these multiples of the hypotheses. That bound falls
    /// with a multiplier as fast as its hypothesis is violated at the peak.
    #[simd]
    pub fn step(&mut self, simd: S, maximiser: &Maximiser<S>, hypotheses: &[Model<S>], multipliers: &mut [Lanes<S>]) {
        let (n, zero) = (maximiser.peak.len(), Lanes::splat(simd, 0.0));
        self.active.clear();
        self.responses.clear();
        for (index, (hypothesis, multiplier)) in hypotheses.iter().zip(multipliers.iter()).enumerate() {
            let excess = hypothesis.polynomial_at(&maximiser.peak) - hypothesis.remainder;
            let in_play = excess.simd_gt(0.0) | multiplier.simd_gt(0.0);
            if in_play.any_true() {
                let start = self.responses.len();
                self.active.push(index);
                self.responses.extend_from_slice(hypothesis.slopes());
                maximiser.respond(hypothesis, &mut self.responses[start..]);
                self.responses.push(excess);
                for entry in &mut self.responses[start..] {
                    *entry = in_play.select(*entry, zero);
                }
            }
        }

        let count = self.active.len();
        self.system.clear();
        for (k, own) in self.responses.chunks_exact(n + 1).enumerate() {
            for (l, other) in self.responses.chunks_exact(n + 1).enumerate() {
                let mut sum = zero;
                for ((a, b), give) in own.iter().zip(other).zip(&maximiser.give) {
                    sum = (*a * *give).mul_add(*b, sum);
                }
                self.system.push(if k == l { sum.mul_add(1.0 + RIDGE, TINY) } else { sum });
            }
            self.system.push(own[n]);
        }
        // Gaussian elimination, and then back substitution. A multiplier that would turn negative stops at zero.
        let (system, at) = (&mut self.system, |row: usize, column: usize| row * (count + 1) + column);
        for k in 0..count {
            let inverse = 1.0 / system[at(k, k)];
            for row in k + 1..count {
                let factor = system[at(row, k)] * inverse;
                for column in k + 1..=count {
                    system[at(row, column)] = factor.mul_add(-system[at(k, column)], system[at(row, column)]);
                }
            }
        }
        for (k, &index) in self.active.iter().enumerate().rev() {
            let mut side = system[at(k, count)];
            for later in k + 1..count {
                side = system[at(k, later)].mul_add(-system[at(later, count)], side);
            }
            system[at(k, count)] = (side / system[at(k, k)]).max(-multipliers[index]);
            multipliers[index] += system[at(k, count)];
        }
    }
}
