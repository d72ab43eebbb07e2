//! A bound on the error of the runtime's V, found by running the runtime's own code on error bounds.

use crate::certificate::Packed;
use crate::enclosure::SLACK;
use crate::network::Network;
use crate::region::round_up;
use roacert_runtime::TANH_ERROR;
use roacert_runtime::format::{MAX_INNER_WIDTH, MAX_LAYERS, MAX_OUTPUTS, MAX_STATES, MAX_WIDTH};
use roacert_runtime::network::{Arithmetic, Input, Network as Stored};

/// The relative error of one f32 operation, rounded to nearest.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;
/// What flushing a subnormal operand or result to zero can lose.
const FLUSH: f64 = f32::MIN_POSITIVE as f64;
/// No result may reach this size.
const LARGEST: f64 = 1e18;
/// The relative allowance for the rounding of the bounds themselves, which are computed in f64.
const OWN_ROUNDING: f64 = 16.0 * SLACK;

const _: () = {
    // No sum of squares of such values overflows.
    assert!((MAX_OUTPUTS + MAX_STATES) as f64 * LARGEST * LARGEST < f32::MAX as f64 / 2.0);
    // A bound passes through at most this many terms of sums, with under 16 operations for each.
    let terms = 2 + MAX_STATES + (MAX_LAYERS - 1) * MAX_INNER_WIDTH + MAX_WIDTH + MAX_OUTPUTS + MAX_STATES;
    assert!((16 * terms) as f64 * f64::EPSILON <= OWN_ROUNDING);
};

/// What is known of a value that the runtime computes.
#[derive(Clone, Copy, Default)]
struct Computed {
    /// The ends of the exact value.
    low: f64,
    high: f64,
    /// A bound on the error of the runtime's version. It is infinite or NaN once that may overflow.
    error: f64,
    /// In V's total, the above are of the signed term alone. These count the terms whose squares were added
    /// to it, and sum the squares of their errors.
    squares: f64,
    squared_errors: f64,
}

impl Computed {
    fn within(low: f64, high: f64, error: f64) -> Self {
        let value = Self { low, high, error, ..Self::default() };
        if value.size() + error < LARGEST { value } else { Self { error: f64::INFINITY, ..value } }
    }

    /// The result of an operation whose operands' errors come to `carried`, after it is rounded or flushed.
    fn rounded(low: f64, high: f64, carried: f64) -> Self {
        Self::within(low, high, carried + ROUNDING * (high.max(-low) + carried) + FLUSH)
    }

    fn size(self) -> f64 {
        self.high.max(-self.low)
    }

    /// Whether it is zero on the device too, so that a product with it, and a sum with it, are exact.
    fn is_zero(self) -> bool {
        self.size() == 0.0 && self.error == 0.0
    }
}

/// Each operation bounds the one of the same name that the runtime does in f32.
#[derive(Clone, Copy)]
struct Errors;

impl Arithmetic for Errors {
    type Number = Computed;

    fn constant(self, value: f32) -> Computed {
        Computed { low: value.into(), high: value.into(), error: flushed(value), ..Computed::default() }
    }

    fn add_product(self, sum: Computed, weight: f32, input: Computed) -> Computed {
        if input.is_zero() {
            return sum;
        }
        let ends = [input.low, input.high].map(|end| f64::from(weight) * end);
        let carried = f64::from(weight.abs()) * input.error + flushed(weight) * (input.size() + input.error);
        let product =
            if weight == 1.0 { input } else { Computed::rounded(ends[0].min(ends[1]), ends[0].max(ends[1]), carried) };
        if sum.is_zero() {
            return product;
        }
        Computed::rounded(sum.low + product.low, sum.high + product.high, sum.error + product.error)
    }

    /// tanh has slope at most 1.
    fn tanh(self, sum: Computed) -> Computed {
        Computed::within(-1.0, 1.0, sum.error + f64::from(TANH_ERROR))
    }

    fn add_square(self, total: Computed, term: Computed) -> Computed {
        let term = Computed::within(term.low, term.high, term.error);
        Computed {
            squares: total.squares + 1.0,
            squared_errors: total.squared_errors + term.error * term.error,
            ..total
        }
    }
}

/// What reading a stored number as zero can lose.
fn flushed(value: f32) -> f64 {
    if value.is_subnormal() { FLUSH } else { 0.0 }
}

/// A bound on the error of the runtime's V for states within its ranges, given that V stays below `ceiling`
/// there. None if its evaluation might overflow.
pub(super) fn bound(network: &Stored, ceiling: f32) -> Option<f32> {
    // The state itself may be subnormal, and as large as any f32.
    let state =
        |input: Input| Computed { low: input.low.into(), high: input.high.into(), error: FLUSH, ..Computed::default() };
    let z: Vec<_> = network.inputs().map(|input| input.scaled(Errors, state(input))).collect();
    let v = network.evaluate(Errors, &z);

    // The squared terms form a vector of length at most sqrt(V - signed term). An error vector of
    // length e changes its square by at most 2 length e + e^2.
    let (squares, shift) = ((f64::from(ceiling) + v.size()).max(0.0), v.squared_errors.sqrt());
    // Each square, and each sum with one, may be flushed.
    let carried = v.error + shift * (2.0 * squares.sqrt() + shift) + 2.0 * FLUSH * v.squares;
    // A term passes through one product, and at most one sum for each square. Each rounds it once.
    let roundings = (v.squares + 1.0) * ROUNDING;
    let total = carried + roundings / (1.0 - roundings) * (v.size() + squares + carried);
    // The last FLUSH is for the final comparison, which may flush the threshold.
    (total < LARGEST).then(|| round_up(total * (1.0 + OWN_ROUNDING) + FLUSH))
}

/// The least error bound that a certificate with this network, these inner ranges and this ceiling may
/// store. None if the runtime would refuse the network, or might overflow.
pub fn error_bound(network: &Network, ranges: &[[f32; 2]], ceiling: f32) -> Option<f32> {
    bound(&Packed::new(network, ranges).load()?, ceiling)
}
