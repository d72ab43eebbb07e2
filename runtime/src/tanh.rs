//! The device's tanh.

/// Bounds |[`tanh`] - exact tanh| over every f32 but NaN, with subnormals kept or flushed.
///
/// `cargo test --release -p roacert-runtime --test tanh -- --include-ignored` checks every input.
pub const TANH_ERROR: f32 = 4e-7;

/// The hyperbolic tangent that V is evaluated with, within [`TANH_ERROR`] of the exact one.
///
/// It is odd, and passes a NaN on. It uses only `+ * /`, so every target gives the same bits.
#[inline]
pub fn tanh(x: f32) -> f32 {
    let s = x * x;
    // 1 - tanh 8 is 2.3e-7. A square's bits are in the order of its value, with NaN last, and
    // comparing them needs no call on a target without an FPU.
    if s.to_bits() > 64f32.to_bits() {
        return if s.to_bits() > f32::INFINITY.to_bits() { s } else { 1.0f32.copysign(x) };
    }
    // A minimax fit on [-8, 8], within 7e-9 of tanh: the error is nearly all rounding.
    let numerator = (((0.01786396 * s + 25.698896) * s + 4193.985) * s + 157904.4) * s + 1174557.1;
    let denominator = (((s + 400.5016) * s + 30727.605) * s + 549423.4) * s + 1174557.1;
    x * numerator / denominator
}
