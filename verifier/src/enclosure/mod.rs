//! Enclosures of real functions over boxes, eight boxes at a time.
//!
//! All arithmetic is f64, rounded to nearest, fused or not. No result comes from the platform's
//! maths library. Rounding is bounded wholesale: each operation widens its result by [`SLACK`]
//! times the magnitudes that went into it, plus [`TINY`].

// A new kind of node, step or function must not pass as some other.
#![deny(clippy::wildcard_enum_match_arm)]

pub mod ahead;
pub mod chart;
mod combination;
mod corner;
mod dot;
mod drift;
pub mod elementary;
pub mod flow;
mod gradient;
pub mod interval;
pub mod maximum;
pub mod model;
mod noise;
pub mod smooth;
pub mod tape;
pub mod value;

use chart::Side;
use fearless_simd::{ExtractToken, Simd, f64x8, mask64x8};
use model::Model;
use roacert_runtime::format::{MAX_INNER_WIDTH, MAX_RANGED, MAX_STATES, MAX_WIDTH};

/// The boxes that are handled together.
pub const LANES: usize = 8;
/// One number for each box.
pub type Lanes<S> = f64x8<S>;
/// One truth value for each box.
pub type Mask<S> = mask64x8<S>;

/// The relative error that every operation allows for: 2^-40, or 8,192 roundings.
pub const SLACK: f64 = 1.0 / (1u64 << 40) as f64;
/// Covers every underflow, and keeps bounds out of the slow subnormal range.
pub const TINY: f64 = 1e-100;
/// A value beyond this counts as undefined, so that products of three values cannot overflow.
pub const HUGE: f64 = 1e100;

/// The most terms in any sum: those of a layer with its bias, or the coefficients of a model.
const LONGEST_SUM: usize = {
    let coordinates = MAX_STATES + MAX_RANGED;
    let (layer, model) = (MAX_WIDTH + 1, (coordinates + 1) * (coordinates + 2) / 2);
    assert!(MAX_INNER_WIDTH <= MAX_WIDTH && coordinates <= MAX_WIDTH);
    if layer > model { layer } else { model }
};

const _: () = {
    let rounding = f64::EPSILON / 2.0;
    // A term meets a product and at most one addition for each term. That leaves half of the slack for
    // weights that are a few roundings off, and for the rounding of the bounds themselves.
    assert!((2 * LONGEST_SUM) as f64 * rounding <= SLACK / 2.0);
    // Each operation of a sum may underflow, and its result may then be multiplied by a huge value.
    assert!((2 * LONGEST_SUM) as f64 * f64::MIN_POSITIVE * HUGE < TINY);
    assert!(HUGE * HUGE * HUGE * (LONGEST_SUM as f64) < f64::MAX);
};

/// What an evaluation found out about the expressions' domain.
#[derive(Clone, Copy, Debug)]
pub struct Domain<S: Simd> {
    /// Where every step is defined and bounded on the whole box. Elsewhere the outputs mean nothing.
    pub defined: Mask<S>,
    /// Where some step is defined nowhere on the box.
    pub undefined: Mask<S>,
}

impl<S: Simd> ExtractToken for Domain<S> {
    type S = S;

    #[inline(always)]
    fn token(&self) -> S {
        self.defined.token()
    }
}

/// The boxes that expressions are enclosed on, with what is supposed of them.
pub trait Boxes<S: Simd> {
    /// For each coordinate, that side of every box.
    fn sides(&self) -> &[Side<S>];

    /// Picks a side of the corner `lead = 0` on some of the `straddling` boxes, and supposes it. Returns
    /// where `lead >= 0` was picked, and where `lead <= 0`.
    fn pick_sides(&mut self, straddling: Mask<S>, lead: &Model<S>) -> (Mask<S>, Mask<S>);

    /// Requires the expressions to be defined. Goals computed from them mean nothing elsewhere.
    fn require_defined(&mut self, domain: Domain<S>);
}
