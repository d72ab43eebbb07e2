//! A bound on a Taylor model from above, sharper than its range. It is NaN or infinite if the model is unbounded.

use super::model::Model;
use super::{Lanes, SLACK, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Any positive floor for the d of [`Maximiser::upper`] is sound. It has these shares of two sizes in the model.
const LEAST_BY_SPREAD: f64 = 0.05;
const LEAST_BY_SLOPES: f64 = 0.002;

/// Bounds models in some number of variables, and owns the scratch space for that.
pub struct Maximiser<S: Simd> {
    terms: Vec<Lanes<S>>,
    /// Roughly where the last polynomial of [`Maximiser::upper`] is highest. Any value gives a sound bound.
    pub peak: Vec<Lanes<S>>,
    /// How far each variable of the peak moves with its w.
    pub give: Vec<Lanes<S>>,
}

impl<S: Simd> Maximiser<S> {
    /// For models in `variables` variables.
    pub fn new(simd: S, variables: usize) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        Self { terms: Model::new(simd, variables).terms, peak: vec![zero; variables], give: vec![zero; variables] }
    }

    /// A bound that is close to the true maximum once [`Maximiser::peak`] is, however slanted a concave Q may be.
    /// Each call moves the peak closer.
    ///
    /// It takes out one variable t after another. Its terms are `q t^2 + w t`, with w affine in the later
    /// variables. For any positive `d >= -q` they are at most `(q + d) + w^2 / 4d`, since `t^2 <= 1` and
    /// `w t - d t^2 <= w^2 / 4d`. That is exact at the peak if d is the larger of `-q` and `|w| / 2` there.
    #[simd]
    pub fn upper(&mut self, simd: S, model: &Model<S>) -> Lanes<S> {
        let (n, zero) = (self.peak.len(), Lanes::splat(simd, 0.0));
        self.terms.copy_from_slice(&model.terms);
        let (slopes, curvatures) = self.terms[1..].split_at_mut(n);
        let (mut bound, mut size, mut rest) = (model.terms[0], model.size(), &mut curvatures[..]);
        for i in 0..n {
            let row;
            (row, rest) = rest.split_at_mut(n - i);
            let (square, crossed, slope) = (row[0], &row[1..], slopes[i]);
            let (mut at_peak, mut spread) = (slope, zero);
            for (term, later) in crossed.iter().zip(&self.peak[i + 1..]) {
                (at_peak, spread) = (term.mul_add(*later, at_peak), spread + term.abs());
            }
            // The floor keeps a w that vanishes at the peak from bending the later variables without bound.
            let floor = spread.mul_add(LEAST_BY_SPREAD, model.linear.mul_add(LEAST_BY_SLOPES, TINY));
            // A peak that is NaN fails the comparison.
            let (least, wanted) = (floor.max(-square), at_peak.abs() * 0.5);
            let d = wanted.simd_gt(least).select(wanted, least);
            let (quarter, reach) = (0.25 / d, slope.abs() + spread);
            self.give[i] = quarter + quarter;
            bound += (slope * quarter).mul_add(slope, square + d);
            size += (reach * quarter).mul_add(reach, d);
            let mut later_rows = &mut rest[..];
            for (j, term) in crossed.iter().enumerate() {
                let later;
                (later, later_rows) = later_rows.split_at_mut(crossed.len() - j);
                let (once, twice) = (*term * quarter, *term * (quarter + quarter));
                slopes[i + 1 + j] = twice.mul_add(slope, slopes[i + 1 + j]);
                later[0] = once.mul_add(*term, later[0]);
                for (sum, other) in later[1..].iter_mut().zip(&crossed[j + 1..]) {
                    *sum = twice.mul_add(*other, *sum);
                }
            }
        }

        // Each row is as it was when its variable was taken out, so this is back substitution.
        let mut rest = &curvatures[..];
        for i in (0..n).rev() {
            let row;
            (rest, row) = rest.split_at(rest.len() - (n - i));
            let mut w = slopes[i];
            for (term, later) in row[1..].iter().zip(&self.peak[i + 1..]) {
                w = term.mul_add(*later, w);
            }
            self.peak[i] = w / (row[0] * -2.0).max(w.abs() + TINY);
        }
        // `size` bounds every coefficient on the way, and carries any NaN that `max` dropped.
        size.mul_add(4.0 * SLACK, bound + model.remainder)
    }

    /// Turns `other`'s slopes into its gradient at the peak, and that into what it would add to each w of the last
    /// [`Maximiser::upper`]. No bound depends on this.
    #[inline(always)]
    pub fn respond(&self, other: &Model<S>, slopes: &mut [Lanes<S>]) {
        let (n, mut rest) = (self.peak.len(), other.curvatures());
        for i in 0..n {
            let row;
            (row, rest) = rest.split_at(n - i);
            for (j, term) in (i..).zip(row) {
                slopes[i] = term.mul_add(self.peak[j], slopes[i]);
                slopes[j] = term.mul_add(self.peak[i], slopes[j]);
            }
        }
        let mut rest = &self.terms[1 + n..];
        for i in 0..n {
            let row;
            (row, rest) = rest.split_at(n - i);
            let moved = slopes[i] * self.give[i];
            for (later, term) in slopes[i + 1..].iter_mut().zip(&row[1..]) {
                *later = moved.mul_add(*term, *later);
            }
        }
    }
}
