//! Relaxes the corner of `max(d, 0)`, on boxes where d may have either sign.

use super::interval::Interval;
use super::model::Model;
use super::smooth::Parabola;
use super::{Lanes, Mask, SLACK, TINY};
use crate::hints::bend;
use fearless_simd::prelude::*;

/// Where `straddling`, `max(d, 0) - slope * d` follows the parabola for all d in `range`. Elsewhere that is zero.
///
/// With `d = middle + radius v`, take any c > 0 and let `e = max(d, 0) - slope d + c (1 - v^2)`. It is concave on each
/// side of the corner, so it is least at an end or at the corner. At distance u from an end, where the rest has the
/// slope `-k`, it exceeds its value there by `u (2c - k - c u)`, which is at most `(2c - k)^2 / 4c`, or else zero.
#[inline(always)]
pub fn relaxed<S: Simd>(lead: &Model<S>, range: Interval<S>, slope: Lanes<S>, straddling: Mask<S>) -> Parabola<S> {
    let ((middle, radius), zero) = (range.centred(), Lanes::splat(slope.simd, 0.0));
    // A NaN fails the comparison.
    let c = bend::of_corner(lead, middle, radius);
    let c = (c.simd_gt(TINY) & c.simd_lt(radius)).select(c, zero + TINY);
    let ends = [slope * (radius - middle), (1.0 - slope) * (radius + middle)];
    let rises = [(c + c - slope * radius).max(0.0), (c + c - (1.0 - slope) * radius).max(0.0)];
    let (corner, quarter) = (middle / radius, 0.25 / c);
    let e = Interval {
        low: ends[0].min(ends[1]).min(c * (1.0 - corner * corner)),
        high: (rises[0] * quarter).mul_add(rises[0], ends[0]).max((rises[1] * quarter).mul_add(rises[1], ends[1])),
    };
    // Every term above is at most two radii in size, and a rise at most 2c.
    let (constant, error) = e.widened(radius * SLACK).centred();
    Parabola {
        middle,
        radius,
        constant: straddling.select(constant - c, zero),
        slope: zero,
        curvature: straddling.select(c, zero),
        error: straddling.select(error, zero),
    }
}
