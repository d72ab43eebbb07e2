//! Affine enclosures of half of V's gradient, in each layer's neurons and in the states.
//!
//! An error in one of those moves V's change by only its product with that gradient, in which the later
//! neurons cancel each other. Carried forward as a remainder, it would add up over all of them.

use super::interval::Interval;
use super::model::Model;
use super::{Lanes, SLACK};
use fearless_simd::prelude::*;

/// Pulls weights on some sums back to the terms of those sums.
pub struct Pullback<S: Simd> {
    /// For each term, its weight in each sum.
    columns: Vec<Vec<f64>>,
    /// The weight on each term.
    pub models: Vec<Model<S>>,
}

impl<S: Simd> Pullback<S> {
    /// For sums with these `rows` of weights, of `terms` terms each.
    pub fn new(simd: S, dimension: usize, terms: usize, rows: &[Vec<f64>]) -> Self {
        let columns = (0..terms).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
        Self { columns, models: vec![Model::affine(simd, dimension); terms] }
    }

    /// From affine models of the weight on each sum.
    #[inline(always)]
    pub fn pull(&mut self, simd: S, weights: &[Model<S>]) {
        Model::set_combinations(simd, &mut self.models, &[], &self.columns, weights);
    }

    /// A bound on what the terms' `errors` add to the weighted total of the sums.
    #[inline(always)]
    pub fn weigh(&self, simd: S, errors: &[Lanes<S>]) -> Lanes<S> {
        let mut total = Lanes::splat(simd, 0.0);
        for (weight, error) in self.models.iter().zip(errors) {
            total = weight.size().mul_add(*error, total);
        }
        total
    }
}

impl<S: Simd> Model<S> {
    /// Becomes `a` without its Q, which joins the remainder. For a [`Model::affine`].
    #[inline(always)]
    pub fn set_affine_part(&mut self, a: &Self) {
        let length = self.terms.len();
        self.terms.copy_from_slice(&a.terms[..length]);
        self.terms[0] += a.bias;
        self.linear = a.linear;
        self.finish(a.remainder + a.swing, a.size());
    }

    /// Becomes half of the derivative of `a`'s polynomial in variable `j`. For a [`Model::affine`].
    #[inline(always)]
    pub fn set_half_slope(&mut self, a: &Self, j: usize) {
        let n = a.slopes().len();
        self.terms[0] = a.slopes()[j] * 0.5;
        for i in 0..n {
            let (row, column) = (i.min(j), i.max(j));
            self.terms[1 + i] = a.curvatures()[row * n - row * (row + 1) / 2 + column] * if i == j { 1.0 } else { 0.5 };
        }
        self.measure();
        self.finish(Lanes::splat(a.remainder.simd, 0.0), Lanes::splat(a.remainder.simd, 0.0));
    }

    /// Adds `scale * |w|`, for a `scale` that is not negative.
    ///
    /// On a range from `low < 0` to `high > 0`, `|w|` lies between `a w` and its chord `a w + b`, for any `|a| <= 1`.
    /// The gap `|w| - a w` is convex, so it is largest at an end.
    #[inline(always)]
    pub fn add_absolute(&mut self, w: &Self, scale: Lanes<S>) {
        let Interval { low, high } = w.range();
        let a = ((high + low) / (high - low)).max(-1.0).min(1.0);
        let gap = (low.abs() - a * low).max(high.abs() - a * high).mul_add(0.5, w.size() * SLACK);
        self.add_scaled(w, a * scale);
        self.shift(gap * scale, w.size().mul_add(SLACK, gap) * scale);
    }

    /// Multiplies a [`Model::affine`] by another. The product of their Ls joins the remainder.
    #[inline(always)]
    pub fn multiply_affine(&mut self, b: &Self) {
        let (a0, size) = (self.terms[0], self.size() * b.size());
        let error = self.linear.mul_add(b.linear, self.carried_by_product(b));
        self.terms[0] = a0 * b.terms[0];
        for (slope, other) in self.terms[1..].iter_mut().zip(b.slopes()) {
            *slope = slope.mul_add(b.terms[0], a0 * *other);
        }
        self.measure();
        self.finish(error, size);
    }
}
