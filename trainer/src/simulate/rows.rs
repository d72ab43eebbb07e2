//! Arithmetic on one number for each point of a block. It is inlined into callers that have chosen their SIMD level.

use fearless_simd::prelude::*;
use roacert_verifier::enclosure::{LANES, Lanes, Mask};

/// The points that are evaluated together.
pub const BLOCK: usize = Flags::BITS as usize;
/// One number for each point of a block.
pub type Row = [f64; BLOCK];
/// One bit for each point of a block.
pub type Flags = u32;

/// The points whose bits are set.
#[inline(always)]
pub fn lanes(flags: Flags) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(flags), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Where `a <= b`, which is false for NaN.
#[inline(always)]
pub fn at_most<S: Simd>(simd: S, a: &Row, b: &Row) -> Flags {
    let mut flags = 0;
    for k in (0..BLOCK).step_by(LANES) {
        let holds = Lanes::from_slice(simd, &a[k..k + LANES]).simd_le(Lanes::from_slice(simd, &b[k..k + LANES]));
        flags |= (holds.to_bitmask() as Flags) << k;
    }
    flags
}

#[inline(always)]
pub fn within<S: Simd>(simd: S, values: &Row, [low, high]: [f64; 2]) -> Flags {
    at_most(simd, &[low; BLOCK], values) & at_most(simd, values, &[high; BLOCK])
}

#[inline(always)]
pub fn undefined<S: Simd>(simd: S, values: &Row) -> Flags {
    !at_most(simd, values, values)
}

/// `a` where the flag is set, and `b` elsewhere.
#[inline(always)]
pub fn select<S: Simd>(simd: S, flags: Flags, a: &Row, b: &Row) -> Row {
    let mut chosen = [0.0; BLOCK];
    for k in (0..BLOCK).step_by(LANES) {
        let (a, b) = (Lanes::from_slice(simd, &a[k..k + LANES]), Lanes::from_slice(simd, &b[k..k + LANES]));
        Mask::from_bitmask(simd, u64::from(flags >> k)).select(a, b).store_slice(&mut chosen[k..k + LANES]);
    }
    chosen
}

/// The row whose entry for each point is `value(point)`.
#[inline(always)]
pub fn row(value: impl Fn(usize) -> f64) -> Row {
    let mut row = [0.0; BLOCK];
    for (k, entry) in row.iter_mut().enumerate() {
        *entry = value(k);
    }
    row
}

#[inline(always)]
pub fn product(a: &Row, b: &Row) -> Row {
    row(|k| a[k] * b[k])
}

#[inline(always)]
pub fn add_product(sum: &mut Row, a: &Row, b: &Row) {
    *sum = row(|k| sum[k] + a[k] * b[k]);
}

#[inline(always)]
pub fn add(sums: &mut [Row], a: &[Row], b: &[Row]) {
    for ((sum, a), b) in sums.iter_mut().zip(a).zip(b) {
        *sum = row(|k| a[k] + b[k]);
    }
}

/// The length of each point's vector, after each of its entries is multiplied by a scale.
#[inline(always)]
pub fn lengths(vectors: &[Row], scales: &[f64]) -> Row {
    let mut sum = [0.0; BLOCK];
    for (entries, &scale) in vectors.iter().zip(scales) {
        sum = row(|k| sum[k] + (entries[k] * scale).powi(2));
    }
    row(|k| sum[k].sqrt())
}
