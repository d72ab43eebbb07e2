//! Everything that the runtime says of one case, as bits. The tests compile this file for the host too.

use roacert_runtime::{Certificate, Verdict};

/// V, dV/dt, V's slope along the radii, then kind and margin of the state's and of the box's verdict.
pub fn record(certificate: &Certificate, state: &[f32], radii: &[f32]) -> [u32; 7] {
    let bits = |value: Option<f32>| value.map_or(u32::MAX, f32::to_bits);
    let kind = |verdict| match verdict {
        Verdict::Invalid => 0,
        Verdict::Outside => 1,
        Verdict::InBasin { .. } => 2,
        Verdict::InTrap { reached, .. } => 3 + u32::from(reached),
    };
    let (point, whole) = (certificate.check(state), certificate.check_box(state, radii));
    [
        bits(certificate.value(state)),
        bits(certificate.v_dot(state)),
        bits(certificate.v_dot_along(state, radii)),
        kind(point),
        bits(point.margin()),
        kind(whole),
        bits(whole.margin()),
    ]
}
