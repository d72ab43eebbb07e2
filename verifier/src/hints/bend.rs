//! How far to bend the parabola that follows a corner.

use crate::enclosure::Lanes;
use crate::enclosure::model::Model;
use fearless_simd::prelude::*;

/// The curvature that leaves the least remainder. It quarters that of a chord when the corner is in the middle of the
/// range. But a parabola of `lead` drops the products with its curvature and remainder, so those count against it.
#[inline(always)]
pub fn of_corner<S: Simd>(lead: &Model<S>, middle: Lanes<S>, radius: Lanes<S>) -> Lanes<S> {
    let (rest, near) = (lead.swing + lead.remainder, radius - middle.abs());
    let gain = near * (radius + middle.abs()) * 0.5 - rest * lead.linear.mul_add(2.0, rest);
    let share = near * 0.5 / (radius.mul_add(radius, gain * -2.0).max(0.0).sqrt()).max(near * 0.5);
    gain.simd_gt(0.0).select(share * radius * 0.5, Lanes::splat(radius.simd, 0.0))
}
