//! Second-order Taylor models: a quadratic polynomial and a remainder over a box.
//!
//! Neurons cancel each other, so plain intervals are hopeless; polynomials keep the cancellation.

use super::interval::{Ball, Interval};
use super::smooth::Parabola;
use super::{HUGE, Lanes, Mask, SLACK, TINY};
use fearless_simd::{ExtractToken, prelude::*};
use fearless_simd_macros::simd;

/// At each `u` in `[-1, 1]^n`, the function is within `remainder` of `constant + L(u) + Q(u)`.
///
/// A NaN or an overflow in any operation reaches `remainder`, where [`Model::is_bounded`] sees it.
#[derive(Clone, Debug)]
pub struct Model<S: Simd> {
    variables: usize,
    /// The constant, then L, then Q's upper triangle by rows. An affine model stops after L.
    pub terms: Vec<Lanes<S>>,
    /// The bound on what the polynomial leaves out.
    pub remainder: Lanes<S>,
    /// At least the sum of L's absolute coefficients.
    pub linear: Lanes<S>,
    /// Q lies within `swing` of `bias`. Q's absolute coefficients sum to at most `2 * swing`.
    pub(super) bias: Lanes<S>,
    /// See `bias`, which is no larger in size.
    pub swing: Lanes<S>,
}

impl<S: Simd> ExtractToken for Model<S> {
    type S = S;

    #[inline(always)]
    fn token(&self) -> S {
        self.remainder.simd
    }
}

impl<S: Simd> Model<S> {
    /// Zero, as a function of `variables` variables.
    pub fn new(simd: S, variables: usize) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        let terms = vec![zero; (variables + 1) * (variables + 2) / 2];
        Self { variables, terms, remainder: zero, linear: zero, bias: zero, swing: zero }
    }

    /// Zero, with no room for Q: only for forms, combinations and gradients to write, and for those and
    /// [`Model::set_function`] to read.
    pub fn affine(simd: S, variables: usize) -> Self {
        let mut model = Self::new(simd, variables);
        model.terms.truncate(1 + variables);
        model
    }

    /// L's coefficients.
    #[inline(always)]
    pub fn slopes(&self) -> &[Lanes<S>] {
        &self.terms[1..=self.variables]
    }

    /// Q's coefficients.
    #[inline(always)]
    pub fn curvatures(&self) -> &[Lanes<S>] {
        &self.terms[1 + self.variables..]
    }

    /// A bound on the function's size, and on the sum of all absolute coefficients.
    #[inline(always)]
    pub fn size(&self) -> Lanes<S> {
        self.swing.mul_add(2.0, self.terms[0].abs() + self.linear + self.remainder)
    }

    /// Where the model holds only numbers, within `HUGE`.
    #[inline(always)]
    pub fn is_bounded(&self) -> Mask<S> {
        self.size().simd_lt(HUGE)
    }

    /// The middle of its range. A product multiplies the error of the other factor's polynomial by about that.
    #[inline(always)]
    pub fn middle(&self) -> Lanes<S> {
        self.terms[0] + self.bias
    }

    /// The function's range.
    #[inline(always)]
    pub fn range(&self) -> Interval<S> {
        let middle = self.middle();
        let radius = self.size().mul_add(SLACK, self.linear + self.swing + self.remainder);
        Interval { low: middle - radius, high: middle + radius }
    }

    /// The function's value at the centre of the box.
    #[inline(always)]
    pub fn at_centre(&self) -> Interval<S> {
        Interval::outward(self.terms[0] - self.remainder, self.terms[0] + self.remainder)
    }

    /// Sets the remainder to `error`, plus the rounding of sums whose terms total `size`.
    #[inline(always)]
    pub(super) fn finish(&mut self, error: Lanes<S>, size: Lanes<S>) {
        self.remainder = (size + error).mul_add(SLACK, error + TINY);
    }

    /// Bounds L and Q from their coefficients: a square lies in [0, 1], any other product in [-1, 1].
    #[inline(always)]
    pub(super) fn measure(&mut self) {
        let zero = Lanes::splat(self.token(), 0.0);
        let (mut linear, mut squares, mut square_sizes, mut products) = (zero, zero, zero, zero);
        for slope in self.slopes() {
            linear += slope.abs();
        }
        let (mut rest, mut length) = (self.curvatures(), self.variables);
        while let Some(([square, others @ ..], after)) = rest.split_at_checked(length) {
            squares += *square;
            square_sizes += square.abs();
            let mut row = zero;
            for other in others {
                row += other.abs();
            }
            products += row;
            (rest, length) = (after, length - 1);
        }
        self.linear = linear * (1.0 + SLACK);
        self.bias = squares * 0.5;
        self.swing = square_sizes.mul_add(0.5, products) * (1.0 + SLACK);
    }

    /// Becomes `other`.
    #[inline(always)]
    pub fn set(&mut self, other: &Self) {
        self.terms.copy_from_slice(&other.terms);
        (self.remainder, self.linear, self.bias, self.swing) = (other.remainder, other.linear, other.bias, other.swing);
    }

    /// Where `mask` holds, becomes an unknown number in `range`.
    #[simd]
    pub fn set_range_where(&mut self, mask: Mask<S>, range: Interval<S>) {
        let zero = Lanes::splat(self.token(), 0.0);
        for term in self.terms.iter_mut().chain([&mut self.linear, &mut self.bias, &mut self.swing]) {
            *term = mask.select(zero, *term);
        }
        let (middle, radius) = range.centred();
        self.terms[0] = mask.select(middle, self.terms[0]);
        self.remainder = mask.select(radius, self.remainder);
    }

    /// Becomes an unknown number in `range`.
    #[inline(always)]
    pub fn set_range(&mut self, range: Interval<S>) {
        self.set_range_where(Mask::splat(self.token(), true), range);
    }

    /// Adds `middle`, give or take `radius`.
    #[inline(always)]
    pub fn shift(&mut self, middle: Lanes<S>, radius: Lanes<S>) {
        let size = self.terms[0].abs() + middle.abs();
        self.terms[0] += middle;
        self.finish(self.remainder + radius, size);
    }

    /// Becomes `weight * a`.
    #[simd]
    pub fn set_scaled(&mut self, a: &Self, weight: Ball) {
        for (term, a) in self.terms.iter_mut().zip(&a.terms) {
            *term = *a * weight.middle;
        }
        let gain = weight.middle.abs() * (1.0 + SLACK);
        (self.linear, self.bias, self.swing) = (a.linear * gain, a.bias * weight.middle, a.swing * gain);
        self.finish(a.remainder.mul_add(gain, a.size() * weight.radius), a.size() * gain);
    }

    /// Adds `weight * a`, with a weight for each lane.
    #[simd]
    pub fn add_scaled(&mut self, a: &Self, weight: Lanes<S>) {
        let size = a.size().mul_add(weight.abs(), self.size());
        for (term, a) in self.terms.iter_mut().zip(&a.terms) {
            *term = a.mul_add(weight, *term);
        }
        self.measure();
        self.finish(a.remainder.mul_add(weight.abs(), self.remainder), size);
    }

    /// Adds `weight * a`.
    #[inline(always)]
    pub fn add(&mut self, a: &Self, weight: f64) {
        self.add_scaled(a, Lanes::splat(a.token(), weight));
    }

    /// Becomes `weights[0] * a + weights[1] * b`, with weights for each lane.
    #[simd]
    pub fn set_blend(&mut self, a: &Self, b: &Self, weights: [Lanes<S>; 2]) {
        for (term, (a, b)) in self.terms.iter_mut().zip(a.terms.iter().zip(&b.terms)) {
            *term = a.mul_add(weights[0], *b * weights[1]);
        }
        self.measure();
        let (wa, wb) = (weights[0].abs(), weights[1].abs());
        self.finish(a.remainder.mul_add(wa, b.remainder * wb), a.size().mul_add(wa, b.size() * wb));
    }

    /// Becomes `a * b`.
    ///
    /// Each Q is its bias plus a part within its swing. The biases join the constants, so that
    /// only L times a swing, and swing times swing, are left out.
    #[simd]
    pub fn set_product(&mut self, a: &Self, b: &Self) {
        let n = self.variables;
        let (a0, b0) = (a.middle(), b.middle());
        let (slopes_a, slopes_b) = (a.slopes(), &b.terms[1..=n]);
        let (head, mut rest) = self.terms.split_at_mut(1 + n);
        head[0] = a.terms[0] * b.terms[0] - a.bias * b.bias;
        let (mut rest_a, mut rest_b) = (a.curvatures(), b.curvatures());
        let zero = Lanes::splat(a.token(), 0.0);
        let (mut linear, mut squares, mut square_sizes, mut products) = (zero, zero, zero, zero);
        for i in 0..n {
            let (ai, bi) = (slopes_a[i], slopes_b[i]);
            head[1 + i] = a0.mul_add(bi, b0 * ai);
            linear += head[1 + i].abs();
            let (row, row_a, row_b);
            ((row, rest), (row_a, rest_a), (row_b, rest_b)) =
                (rest.split_at_mut(n - i), rest_a.split_at(n - i), rest_b.split_at(n - i));
            row[0] = a0.mul_add(row_b[0], b0.mul_add(row_a[0], ai * bi));
            squares += row[0];
            square_sizes += row[0].abs();
            for j in 1..n - i {
                let crossed = ai.mul_add(slopes_b[i + j], bi * slopes_a[i + j]);
                row[j] = a0.mul_add(row_b[j], b0.mul_add(row_a[j], crossed));
                products += row[j].abs();
            }
        }
        // As `measure` finds them, without a second pass over the terms.
        self.linear = linear * (1.0 + SLACK);
        self.bias = squares * 0.5;
        self.swing = square_sizes.mul_add(0.5, products) * (1.0 + SLACK);
        let dropped = a.swing.mul_add(b.linear + b.swing, b.swing * a.linear);
        self.finish(dropped + a.carried_by_product(b), a.size() * b.size());
    }

    /// What the two remainders add to the product with `b`.
    #[inline(always)]
    pub(super) fn carried_by_product(&self, b: &Self) -> Lanes<S> {
        let most_a = self.middle().abs() + self.linear + self.swing;
        let most_b = b.middle().abs() + b.linear + b.swing;
        self.remainder.mul_add(most_b + b.remainder, b.remainder * most_a)
    }

    /// Becomes its own polynomial, and returns how far that is from the function.
    #[inline(always)]
    pub fn take_remainder(&mut self) -> Lanes<S> {
        let zero = Lanes::splat(self.token(), 0.0);
        std::mem::replace(&mut self.remainder, zero)
    }

    /// The polynomial at `point`, rounded.
    #[inline(always)]
    pub fn polynomial_at(&self, point: &[Lanes<S>]) -> Lanes<S> {
        let (mut total, mut rest) = (self.terms[0], self.curvatures());
        for (i, slope) in self.slopes().iter().enumerate() {
            let (row, mut factor);
            ((row, rest), factor) = (rest.split_at(point.len() - i), *slope);
            for (term, later) in row.iter().zip(&point[i..]) {
                factor = term.mul_add(*later, factor);
            }
            total = factor.mul_add(point[i], total);
        }
        total
    }

    /// Becomes a function of `a`, given a parabola that follows it over all of `a`'s true values.
    ///
    /// Write `a = a0 + L + D`, where a0 includes Q's bias, so |D| <= swing + remainder. About a0
    /// the parabola is `p0 + p1 (L + D) + p2 (L + D)^2`; `p2 (2 L D + D^2)` is left out.
    /// Returns p1, by which it multiplies the error of `a`'s polynomial.
    #[simd]
    pub fn set_function(&mut self, a: &Self, parabola: &Parabola<S>) -> Lanes<S> {
        let n = self.variables;
        let inverse = 1.0 / parabola.radius;
        let v = (a.terms[0] - parabola.middle + a.bias) * inverse;
        let p0 = parabola.curvature.mul_add(v, parabola.slope).mul_add(v, parabola.constant);
        let p1 = parabola.curvature.mul_add(v + v, parabola.slope) * inverse;
        let p2 = parabola.curvature * inverse * inverse;

        let slopes = a.slopes();
        let (head, mut rest) = self.terms.split_at_mut(1 + n);
        head[0] = p0 - p1 * a.bias;
        for i in 0..n {
            head[1 + i] = p1 * slopes[i];
            let row;
            (row, rest) = rest.split_at_mut(n - i);
            let scaled = p2 * slopes[i];
            row[0] = scaled * slopes[i];
            let twice = scaled + scaled;
            for (term, slope) in row[1..].iter_mut().zip(&slopes[i + 1..]) {
                *term = twice * *slope;
            }
        }
        for (term, curvature) in self.terms[1 + n..].iter_mut().zip(a.curvatures()) {
            *term = p1.mul_add(*curvature, *term);
        }

        // L^2 lies in [0, linear^2].
        let half_square = p2 * a.linear * a.linear * 0.5;
        self.linear = p1.abs() * a.linear * (1.0 + SLACK);
        self.bias = p1.mul_add(a.bias, half_square);
        self.swing = p1.abs().mul_add(a.swing, half_square.abs()) * (1.0 + SLACK);
        let rest = a.swing + a.remainder;
        let dropped = p2.abs() * rest * a.linear.mul_add(2.0, rest);
        let reach = (a.swing.mul_add(3.0, a.linear) + a.remainder).mul_add(inverse, v.abs());
        let size =
            parabola.curvature.abs().mul_add(reach, parabola.slope.abs()).mul_add(reach, parabola.constant.abs());
        self.finish(p1.abs().mul_add(a.remainder, dropped + parabola.error), size);
        p1
    }
}
