//! Carries the states' remainders through a substep apart from their polynomials.
//!
//! As part of a model, a remainder grows at the plant's fastest rate even if the plant is stable. Here the
//! substep starts from the polynomials alone, and the drift is how far the true solution is from that one.
//! Both stay in the tube, which is convex. So in each state the drift e obeys `de/dt <= a e + sum of N e'`,
//! where a bounds the Jacobian's diagonal entry from above, and N its other entries in size.

use super::interval::{Ball, Interval};
use super::model::Model;
use super::tape::{Evaluator, Tape};
use super::{Lanes, Mask, SLACK, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

pub struct Drift<'a, S: Simd> {
    jacobian: Evaluator<'a, S>,
    /// The states that have a rate.
    moving: &'a [usize],
    substep: Ball,
    /// For each of those, bounds on the drift at the substep's start, throughout it, and at its end.
    start: Vec<Lanes<S>>,
    throughout: Vec<Lanes<S>>,
    end: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Drift<'a, S> {
    pub fn new(simd: S, jacobian: &'a Tape, moving: &'a [usize], substep: Ball) -> Self {
        let none = vec![Lanes::splat(simd, 0.0); moving.len()];
        Self {
            jacobian: Evaluator::new(simd, jacobian, 0),
            moving,
            substep,
            start: none.clone(),
            throughout: none.clone(),
            end: none,
        }
    }

    /// Takes the remainders from `states`, on those boxes that have `found` a tube without a corner, and a bound on
    /// the drift in it.
    #[simd]
    pub fn take_from(&mut self, simd: S, states: &mut [Model<S>], tube: &[Interval<S>], found: Mask<S>) {
        let (zero, n) = (Lanes::splat(simd, 0.0), self.moving.len());
        let (_, is_smooth) = self.jacobian.enclose_ranges(simd, tube);
        for (k, &i) in self.moving.iter().enumerate() {
            (self.start[k], self.throughout[k]) = (states[i].remainder, states[i].remainder);
        }

        // If a bound, held for the whole substep, leads to less than itself, the drift can never reach it.
        let mut bounded = Mask::splat(simd, false);
        for _ in 0..n + 8 {
            bounded = is_smooth & found;
            for k in 0..n {
                let own = self.jacobian.range(k * n + k).high.max(0.0) * self.throughout[k];
                self.end[k] = (own + self.coupling(simd, k))
                    .mul_add(self.substep.high(), self.start[k])
                    .mul_add(1.0 + SLACK, TINY);
                bounded &= self.end[k].simd_lt(self.throughout[k]);
            }
            if bounded.all_true() {
                break;
            }
            for k in 0..n {
                self.throughout[k] = bounded.select(self.throughout[k], self.end[k] * 1.05);
            }
        }

        for (k, &i) in self.moving.iter().enumerate() {
            // For x <= 0, e^x <= 1 + x + x^2 / 2, which is at least a half.
            let x = self.jacobian.range(k * n + k).high * self.substep.low();
            let decayed = self.start[k] * x.mul_add(x.mul_add(0.5, 1.0), 1.0);
            let decayed = self.coupling(simd, k).mul_add(self.substep.high(), decayed).mul_add(1.0 + SLACK, TINY);
            self.end[k] = (x.simd_lt(0.0) & decayed.simd_lt(self.end[k])).select(decayed, self.end[k]);
            states[i].remainder = bounded.select(zero, states[i].remainder);
        }
        for bound in self.end.iter_mut().chain(&mut self.throughout) {
            *bound = bounded.select(*bound, zero);
        }
    }

    /// How fast the other states' drifts can move that of moving state `k`.
    #[inline(always)]
    fn coupling(&self, simd: S, k: usize) -> Lanes<S> {
        let mut sum = Lanes::splat(simd, 0.0);
        for (j, other) in self.throughout.iter().enumerate().filter(|(j, _)| *j != k) {
            sum = self.jacobian.range(j * self.moving.len() + k).magnitude().mul_add(*other, sum);
        }
        sum
    }

    /// Makes the paths from the polynomials hold the true solution.
    #[simd]
    pub fn add_to_paths(&self, simd: S, paths: &mut [Vec<Model<S>>]) {
        for (&i, bound) in self.moving.iter().zip(&self.throughout) {
            paths[i][0].shift(Lanes::splat(simd, 0.0), *bound);
        }
    }

    /// The same for the states at the substep's end.
    #[simd]
    pub fn add_to(&self, simd: S, states: &mut [Model<S>]) {
        for (&i, bound) in self.moving.iter().zip(&self.end) {
            states[i].shift(Lanes::splat(simd, 0.0), *bound);
        }
    }
}
