//! Enclosures of real functions over boxes, eight boxes at a time.
//!
//! All arithmetic is f64, rounded to nearest, fused or not. No result comes from the platform's
//! maths library. Rounding is bounded wholesale: each operation widens its result by [`SLACK`]
//! times the magnitudes that went into it, plus [`TINY`].

pub mod chart;
mod combination;
pub mod elementary;
pub mod flow;
pub mod interval;
pub mod model;
pub mod smooth;
pub mod tape;
pub mod value;

use fearless_simd::{f64x8, mask64x8};

/// The boxes that are handled together.
pub const LANES: usize = 8;
/// One number for each box.
pub type Lanes<S> = f64x8<S>;
/// One truth value for each box.
pub type Mask<S> = mask64x8<S>;

/// 2^-40, or 8,192 roundings. The longest sum has 1,025 terms, so this also covers weights that
/// are a few roundings off, and the rounding of the bounds themselves.
pub const SLACK: f64 = 1.0 / (1u64 << 40) as f64;
/// Covers every underflow, and keeps bounds out of the slow subnormal range.
pub const TINY: f64 = 1e-100;
/// A value beyond this counts as undefined, so that products of three values cannot overflow.
pub const HUGE: f64 = 1e100;
