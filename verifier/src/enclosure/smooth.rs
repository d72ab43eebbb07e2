//! Smooth functions of one argument: their domains, their ranges, and parabolas that follow them.

use super::interval::Interval;
use super::{Lanes, Mask, SLACK, TINY, elementary};
use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_1_PI, PI};

/// The outer Chebyshev nodes of degree three are at plus and minus this, sqrt(3) / 2.
const NODE: f64 = 0.866_025_403_784_438_6;

/// `constant + slope * v + curvature * v^2`, with `v = (x - middle) / radius`, is within `error`
/// of a function wherever `|v| <= 1`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Parabola<S: Simd> {
    pub middle: Lanes<S>,
    pub radius: Lanes<S>,
    pub constant: Lanes<S>,
    pub slope: Lanes<S>,
    pub curvature: Lanes<S>,
    pub error: Lanes<S>,
}

impl<S: Simd> Parabola<S> {
    /// Interpolates `values` at the three Chebyshev nodes. That is off by at most
    /// `third * radius^3 / 24`, where `third` bounds the third derivative over the range.
    ///
    /// Each value is off by under `SLACK * (|value| + sensitivity)`, which includes the rounding of
    /// its node, and interpolation at these nodes magnifies that by at most 5/3.
    #[inline(always)]
    fn through(
        (middle, radius): (Lanes<S>, Lanes<S>),
        [left, centre, right]: [Lanes<S>; 3],
        third: Lanes<S>,
        sensitivity: Lanes<S>,
    ) -> Self {
        let noise = (left.abs() + centre.abs() + right.abs() + sensitivity).mul_add(2.0 * SLACK, TINY);
        Self {
            middle,
            radius,
            constant: centre,
            slope: (right - left) * (0.5 / NODE),
            curvature: (left + right - centre - centre) * (2.0 / 3.0),
            error: (third * radius * radius * radius).mul_add((1.0 + SLACK) / 24.0, noise),
        }
    }

    /// Falls back on the constant `value` within `error`, unless the parabola is closer.
    #[inline(always)]
    fn or_flat(self, value: Lanes<S>, error: Lanes<S>, usable: Mask<S>) -> Self {
        // A NaN fails the comparison, and so falls back too.
        let curved = usable & self.error.simd_lt(error);
        let zero = Lanes::splat(value.simd, 0.0);
        Self {
            constant: curved.select(self.constant, value),
            slope: curved.select(self.slope, zero),
            curvature: curved.select(self.curvature, zero),
            error: curved.select(self.error, error),
            ..self
        }
    }
}

/// A function that is smooth inside its domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Smooth {
    Reciprocal,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Atan,
    Tanh,
    Softplus,
}

impl Smooth {
    /// The value at points of the domain, with the error that [`elementary`] states.
    #[inline(always)]
    pub fn at<S: Simd>(self, x: Lanes<S>) -> Lanes<S> {
        match self {
            Self::Reciprocal => 1.0 / x,
            Self::Sqrt => x.sqrt(),
            Self::Exp => elementary::exp(x),
            Self::Ln => elementary::ln(x),
            Self::Sin => elementary::sin(x),
            Self::Atan => elementary::atan(x),
            Self::Tanh => elementary::tanh(x),
            // The logarithm's argument is in [1, 2], so its error and that of `exp` are both absolute.
            Self::Softplus => x.max(0.0) + elementary::ln(elementary::exp(-x.abs()) + 1.0),
        }
    }

    /// Where all of `x` is in the domain.
    #[inline(always)]
    pub fn accepts<S: Simd>(self, x: Interval<S>) -> Mask<S> {
        match self {
            Self::Reciprocal => x.distance_from_zero().simd_gt(TINY),
            Self::Sqrt => x.low.simd_ge(0.0),
            Self::Ln => x.low.simd_gt(TINY),
            Self::Exp | Self::Sin | Self::Atan | Self::Tanh | Self::Softplus => x.is_bounded(),
        }
    }

    /// Where none of `x` is in the domain.
    #[inline(always)]
    pub fn rejects<S: Simd>(self, x: Interval<S>) -> Mask<S> {
        x.high.simd_lt(0.0) & Mask::splat(x.low.simd, matches!(self, Self::Sqrt | Self::Ln))
    }

    /// The values over an accepted `x`.
    #[inline(always)]
    pub fn range<S: Simd>(self, x: Interval<S>) -> Interval<S> {
        let mut ends = [x.low, x.high];
        for end in &mut ends {
            *end = self.at(*end);
        }
        // Monotone, but for the sine's crests and troughs.
        let mut values = Interval::outward(ends[0].min(ends[1]), ends[0].max(ends[1]));
        if self == Self::Sin {
            let one = Lanes::splat(x.low.simd, 1.0);
            values.high = reaches(x, 0.5 * PI).select(one, values.high);
            values.low = reaches(x, -0.5 * PI).select(-one, values.low);
        }
        values.widened(self.sensitivity(x.magnitude()) * SLACK)
    }

    /// The absolute part of the error of `at`, in units of `SLACK`, at rounded arguments up to `size`.
    #[inline(always)]
    fn sensitivity<S: Simd>(self, size: Lanes<S>) -> Lanes<S> {
        match self {
            // Their errors are relative: rounding x moves exp by 300 roundings at most, and the
            // others by 16, since no node is nearer to zero than a sixteenth of `size`.
            Self::Reciprocal | Self::Sqrt | Self::Exp => Lanes::splat(size.simd, 0.0),
            Self::Ln => Lanes::splat(size.simd, 1.0),
            // Slopes are at most 1.
            Self::Sin | Self::Atan | Self::Tanh | Self::Softplus => size + 1.0,
        }
    }

    /// A parabola over an accepted `x`, where the function takes `values`.
    #[inline(always)]
    pub fn parabola<S: Simd>(self, x: Interval<S>, values: Interval<S>) -> Parabola<S> {
        let (middle, radius) = x.centred();
        let covered = Interval::outward(middle - radius, middle + radius);
        let mut samples = nodes(middle, radius);
        for sample in &mut samples {
            *sample = self.at(*sample);
        }
        let near = covered.distance_from_zero();
        let third = match self {
            Self::Reciprocal => 6.0 / (near * near) / (near * near),
            Self::Sqrt => 0.375 / (near * near * near.sqrt()),
            Self::Ln => 2.0 / (near * near * near),
            Self::Exp => elementary::exp(covered.high) * (1.0 + SLACK),
            Self::Sin => Lanes::splat(near.simd, 1.0),
            // |6x^2 - 2| / (1 + x^2)^3 is at most 2, and at most 6 / (1 + x^2)^2.
            Self::Atan => (6.0 / (near.mul_add(near, 1.0) * near.mul_add(near, 1.0))).min(2.0),
            Self::Tanh => tanh_third(steepest(middle, radius, samples)),
            // It is s (1 - s) (1 - 2s) for the sigmoid s, so at most 1 / 6 sqrt 3, and at most s or 1 - s.
            Self::Softplus => (elementary::exp(-near) * (1.0 + SLACK)).min(0.0963),
        };
        // The bounds above can underflow far from zero.
        let third = third + 1e-300;
        let (value, error) = values.centred();
        // `exp` is exact enough only up to 300, and `covered` may pass the end of the domain.
        let usable = self.accepts(covered) & (covered.high.simd_lt(300.0) | Mask::splat(near.simd, self != Self::Exp));
        Parabola::through((middle, radius), samples, third, self.sensitivity(covered.magnitude()))
            .or_flat(value, error, usable)
    }
}

#[inline(always)]
fn nodes<S: Simd>(middle: Lanes<S>, radius: Lanes<S>) -> [Lanes<S>; 3] {
    [radius.mul_add(-NODE, middle), middle, radius.mul_add(NODE, middle)]
}

/// Where `x` may hold `phase` plus a whole number of turns.
#[inline(always)]
fn reaches<S: Simd>(x: Interval<S>, phase: f64) -> Mask<S> {
    let turns = Interval { low: (x.low - phase) * (0.5 * FRAC_1_PI), high: (x.high - phase) * (0.5 * FRAC_1_PI) };
    let turns = turns.widened(Lanes::splat(x.low.simd, SLACK));
    turns.high.floor().simd_ge(turns.low)
}

/// A bound on `s = 1 - tanh^2` over the range, from tanh at the nodes.
///
/// Where the range excludes zero, s peaks at an end, 0.134 radii beyond a node, and ln s has slope
/// at most 2. So s grows by at most e^g with g = 0.268 radius, and e^g <= 1 + g + g^2 up to g = 1.79.
#[inline(always)]
fn steepest<S: Simd>(middle: Lanes<S>, radius: Lanes<S>, [left, _, right]: [Lanes<S>; 3]) -> Lanes<S> {
    let at_node = (1.0 - (left * left).min(right * right)) + (middle.abs() + 1.0) * SLACK;
    let growth = radius * 0.268;
    let bound = (at_node * growth.mul_add(growth, growth + 1.0)).min(1.0);
    (middle.abs().simd_gt(radius) & radius.simd_lt(6.0)).select(bound, Lanes::splat(middle.simd, 1.0))
}

/// |tanh'''| = 2s |3s - 2|, which grows with s above 2/3, and below that is under 4s and 2/3.
#[inline(always)]
fn tanh_third<S: Simd>(s: Lanes<S>) -> Lanes<S> {
    (s * s.mul_add(6.0, -4.0)).max((s * 4.0).min(0.667))
}

/// |tanh''''| = 8s sqrt(1 - s) |3s - 1| peaks at 4.086. Above s = 1/3 it is under 5.03 s, since
/// the other factors peak at s = 7/9; below, it is under 8s (1 - 3s), so under 8s and 2/3.
#[inline(always)]
fn tanh_fourth<S: Simd>(s: Lanes<S>) -> Lanes<S> {
    (s * 5.03).max((s * 8.0).min(0.667)).min(4.09)
}

/// Parabolas for tanh and for its slope over `x`, and a bound on that slope.
#[inline(always)]
pub fn neuron<S: Simd>(x: Interval<S>) -> (Parabola<S>, Parabola<S>, Lanes<S>) {
    let (middle, radius) = x.centred();
    let mut values = nodes(middle, radius);
    let mut slopes = values;
    for (value, slope) in values.iter_mut().zip(&mut slopes) {
        *value = elementary::tanh(*value);
        *slope = 1.0 - *value * *value;
    }
    let steepest = steepest(middle, radius, values);
    // Squaring at most doubles the error of tanh, which `elementary` leaves room for.
    let sensitivity = middle.abs() + radius + 1.0;
    let (zero, always) = (Lanes::splat(middle.simd, 0.0), Mask::splat(middle.simd, true));
    let half = steepest * 0.5;
    (
        Parabola::through((middle, radius), values, tanh_third(steepest), sensitivity).or_flat(
            zero,
            zero + 1.0,
            always,
        ),
        Parabola::through((middle, radius), slopes, tanh_fourth(steepest), sensitivity).or_flat(half, half, always),
        steepest,
    )
}
