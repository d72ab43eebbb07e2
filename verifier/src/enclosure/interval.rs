//! Intervals with outward rounding. Operands are finite and within [`HUGE`], or the result means nothing.

use super::{HUGE, Lanes, Mask, SLACK, TINY};
use fearless_simd::prelude::*;

/// A real number known only within a radius.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball {
    /// Its estimate.
    pub middle: f64,
    /// How far the truth may lie from that.
    pub radius: f64,
}

impl Ball {
    /// A number known exactly.
    pub fn exact(middle: f64) -> Self {
        Self { middle, radius: 0.0 }
    }

    /// At most the truth.
    pub fn low(self) -> f64 {
        if self.radius == 0.0 { self.middle } else { (self.middle - self.radius).next_down() }
    }

    /// At least the truth.
    pub fn high(self) -> f64 {
        if self.radius == 0.0 { self.middle } else { (self.middle + self.radius).next_up() }
    }

    /// Holds everything from `low` to `high`.
    pub fn spanning(low: f64, high: f64) -> Self {
        let middle = 0.5 * low + 0.5 * high;
        Self { middle, radius: (high - middle).max(middle - low).next_up() }
    }
}

/// A range for each box.
#[derive(Clone, Copy, Debug)]
pub struct Interval<S: Simd> {
    /// At most the truth.
    pub low: Lanes<S>,
    /// At least the truth.
    pub high: Lanes<S>,
}

impl<S: Simd> Interval<S> {
    /// The same range in every lane.
    #[inline(always)]
    pub fn splat(simd: S, ball: Ball) -> Self {
        Self { low: Lanes::splat(simd, ball.low()), high: Lanes::splat(simd, ball.high()) }
    }

    /// Ends that were each computed with a relative error under `SLACK / 2`.
    #[inline(always)]
    pub fn outward(low: Lanes<S>, high: Lanes<S>) -> Self {
        Self { low: low - low.abs().mul_add(SLACK, TINY), high: high + high.abs().mul_add(SLACK, TINY) }
    }

    /// Grown by `margin` at each end.
    #[inline(always)]
    pub fn widened(self, margin: Lanes<S>) -> Self {
        Self::outward(self.low - margin, self.high + margin)
    }

    /// Where both ends are numbers within `HUGE`; false for NaN.
    #[inline(always)]
    pub fn is_bounded(self) -> Mask<S> {
        (self.low.abs() + self.high.abs()).simd_lt(HUGE)
    }

    /// The largest absolute value.
    #[inline(always)]
    pub fn magnitude(self) -> Lanes<S> {
        self.high.max(-self.low)
    }

    /// The smallest absolute value.
    #[inline(always)]
    pub fn distance_from_zero(self) -> Lanes<S> {
        self.low.max(-self.high).max(0.0)
    }

    /// A middle and a positive radius that cover the range.
    #[inline(always)]
    pub fn centred(self) -> (Lanes<S>, Lanes<S>) {
        let rounding = (self.low.abs() + self.high.abs()).mul_add(SLACK, TINY);
        ((self.low + self.high) * 0.5, (self.high - self.low).abs().mul_add(0.5, rounding))
    }

    /// The common part of two ranges of the same number.
    #[inline(always)]
    pub fn meet(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    /// `self` where `mask` holds, otherwise `other`.
    #[inline(always)]
    pub fn or(self, mask: Mask<S>, other: Self) -> Self {
        Self { low: mask.select(self.low, other.low), high: mask.select(self.high, other.high) }
    }

    /// `-self`.
    #[inline(always)]
    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }

    /// `self + other`.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self::outward(self.low + other.low, self.high + other.high)
    }

    /// `self * other`.
    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let (a, b) = (self.low * other.low, self.low * other.high);
        let (c, d) = (self.high * other.low, self.high * other.high);
        Self::outward(a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
    }

    /// `self^2`.
    #[inline(always)]
    pub fn squared(self) -> Self {
        let (least, most) = (self.distance_from_zero(), self.magnitude());
        Self::outward(least * least, most * most)
    }

    /// `max(self, other)`.
    #[inline(always)]
    pub fn larger(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }
}
