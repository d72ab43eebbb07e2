//! The expression graph's operations in f32. They are advisory: no verdict depends on them.

use crate::format::dynamics::{Binary, Unary};
#[cfg(not(feature = "micromath"))]
use libm as elementary;

/// Through `F32`, since the methods on `f32` would resolve to std's on a host. The square root stays
/// libm's: micromath's is 5 % off.
#[cfg(feature = "micromath")]
mod elementary {
    use micromath::F32;

    pub fn expf(x: f32) -> f32 {
        F32(x).exp().0
    }

    pub fn logf(x: f32) -> f32 {
        if x > 0.0 { F32(x).ln().0 } else { f32::NAN }
    }

    pub fn sinf(x: f32) -> f32 {
        F32(x).sin().0
    }

    pub fn cosf(x: f32) -> f32 {
        F32(x).cos().0
    }

    pub fn atanf(x: f32) -> f32 {
        F32(x).atan().0
    }
}

/// NaN beyond the end.
pub(crate) fn at(values: &[f32], index: u32) -> f32 {
    values.get(index as usize).copied().unwrap_or(f32::NAN)
}

/// Correctly rounded for up to seven digits and ten places, since f32 holds both factors exactly.
pub(crate) fn decimal(digits: i64, exponent: i16) -> f32 {
    const POWERS: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
    #[cold]
    #[inline(never)]
    fn long(digits: i64) -> f32 {
        digits as f32
    }
    let mut value = i32::try_from(digits).map_or_else(|_| long(digits), |digits| digits as f32);
    // Seventy places take any digits to zero or infinity.
    let mut places = exponent.unsigned_abs().min(70);
    while places > 0 {
        let power = at(&POWERS, places.min(10).into());
        value = if exponent < 0 { value / power } else { value * power };
        places = places.saturating_sub(10);
    }
    value
}

pub(crate) fn unary(op: Unary, a: f32) -> f32 {
    match op {
        Unary::Neg => -a,
        Unary::Square => a * a,
        Unary::Abs => a.abs(),
        Unary::Sqrt
        | Unary::Exp
        | Unary::Ln
        | Unary::Sin
        | Unary::Cos
        | Unary::Atan
        | Unary::Tanh
        | Unary::Softplus
        | Unary::Switch
        | Unary::Floor => costly(op, a),
    }
}

/// Apart, to keep the loop over the nodes lean.
#[inline(never)]
fn costly(op: Unary, a: f32) -> f32 {
    match op {
        Unary::Sqrt => libm::sqrtf(a),
        Unary::Exp => elementary::expf(a),
        Unary::Ln => elementary::logf(a),
        Unary::Sin => elementary::sinf(a),
        Unary::Cos => elementary::cosf(a),
        Unary::Atan => elementary::atanf(a),
        Unary::Tanh => crate::tanh(a),
        Unary::Softplus => 0.5 * (a + a.abs()) + elementary::logf(1.0 + elementary::expf(-a.abs())),
        Unary::Switch if !a.is_nan() => f32::from(a > 0.0),
        Unary::Floor => libm::floorf(a),
        Unary::Neg | Unary::Square | Unary::Abs | Unary::Switch => f32::NAN,
    }
}

pub(crate) fn binary(op: Binary, a: f32, b: f32) -> f32 {
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        // Unlike `f32::min` and `f32::max`, these pass a NaN on.
        Binary::Min if a < b || a.is_nan() => a,
        Binary::Max if a > b || a.is_nan() => a,
        Binary::Min | Binary::Max => b,
    }
}
