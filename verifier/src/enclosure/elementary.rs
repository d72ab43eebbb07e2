//! Elementary functions at points, each within a quarter of [`SLACK`](super::SLACK) of the truth
//! in the sense that its documentation gives. Arguments are at most [`HUGE`](super::HUGE) in size.

use super::Lanes;
use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, PI, SQRT_2};

/// 2^52: adding it to a small whole number leaves that number in the low bits.
const TWO_52: f64 = (1u64 << 52) as f64;

/// `1 / (first + step * i)!` for each `i`.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut table, mut factorial, mut k) = ([1.0; N], 1.0, 1);
    while k <= first + step * (N - 1) {
        factorial *= k as f64;
        if (k - first).is_multiple_of(step) {
            table[(k - first) / step] = 1.0 / factorial;
        }
        k += 1;
    }
    table
}

const EXP_SERIES: [f64; 12] = inverse_factorials(0, 1);
const SIN_SERIES: [f64; 10] = inverse_factorials(1, 2);
/// `atanh(t) / t` in `t^2`, and `atan(t) / t` in `-t^2`.
const ODD_SERIES: [f64; 10] =
    [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0, 1.0 / 17.0, 1.0 / 19.0];

/// A polynomial with an even number of coefficients, as two chains that run side by side.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, series: &[f64; N]) -> Lanes<S> {
    let square = x * x;
    let mut even = Lanes::splat(x.simd, series[N - 2]);
    let mut odd = Lanes::splat(x.simd, series[N - 1]);
    for i in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, series[2 * i]);
        odd = odd.mul_add(square, series[2 * i + 1]);
    }
    odd.mul_add(x, even)
}

/// Relative error under 2^-43 on [-300, 300]. Beyond, the argument is clamped: the result is then
/// below `TINY` or above `HUGE`, as the truth is.
#[inline(always)]
pub fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let x = x.max(-300.0).min(300.0);
    let k = (x * LOG2_E).round_ties_even();
    // |r| < 0.347 is off by under 301 * 1.4 roundings; the series by r^12 / 12! * e^r < 2^-46.
    let r = k.mul_add(-LN_2, x);
    let power_of_two = Lanes::from_bits((k + (TWO_52 + 1023.0)).to_bits() << 52);
    polynomial(r, &EXP_SERIES) * power_of_two
}

/// Absolute error under 2^-43: half of the relative error of `exp` at most, and a few roundings.
#[inline(always)]
pub fn tanh<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    1.0 - 2.0 / (exp(x + x) + 1.0)
}

/// Absolute error under 2^-48 * (1 + |x|).
#[inline(always)]
pub fn sin<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let k = (x * FRAC_1_PI).round_ties_even();
    // r is off by 2 roundings of x, and the series by 1.6^21 / 21! < 2^-51. The clamp acts only
    // where |x| > 2^45; it moves r by under 3 roundings of x, or else the bound exceeds 2.
    let r = k.mul_add(-PI, x).max(-1.6).min(1.6);
    let odd = k - (k * 0.5).floor() * 2.0;
    polynomial(-r * r, &SIN_SERIES) * r * odd.mul_add(-2.0, 1.0)
}

/// Absolute error under 2^-48 * (1 + |ln x|), for normal x > 0.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let bits = x.to_bits();
    let exponent = Lanes::from_bits((bits >> 52) | TWO_52.to_bits()) - (TWO_52 + 1023.0);
    let fraction = Lanes::from_bits((bits & ((1 << 52) - 1)) | 1f64.to_bits());
    // fraction / sqrt 2 = (1 + t) / (1 - t) with |t| < 0.172: the series is off by under t^21.
    let t = (fraction - SQRT_2) / (fraction + SQRT_2);
    (exponent + 0.5).mul_add(LN_2, polynomial(t * t, &ODD_SERIES) * (t + t))
}

/// Absolute error under 2^-46.
#[inline(always)]
pub fn atan<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    // Three halvings of the angle leave |t| < tan(pi / 16): the series is off by under t^21 / 21.
    let mut t = x;
    for _ in 0..3 {
        t /= t.mul_add(t, 1.0).sqrt() + 1.0;
    }
    polynomial(-t * t, &ODD_SERIES) * t * 8.0
}
