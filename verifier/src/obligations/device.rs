//! The runtime says "inside" only for states in S.

use super::{Problem, Proof, refuted};
use crate::enclosure::SLACK;
use crate::enclosure::chart::widened;
use crate::enclosure::value::Value;
use crate::judge::Judge;
use crate::network::{Head, Network};
use crate::region::round_up;
use crate::report::Obligation;
use crate::search::{Search, Statement};
use fearless_simd::prelude::*;
use roacert_runtime::TANH_ERROR;

/// The relative error of one f32 operation, rounded to nearest.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;
/// What flushing a subnormal operand or result to zero can lose.
const FLUSH: f64 = f32::MIN_POSITIVE as f64;
/// Far enough below the largest f32 that no sum or square of such values overflows.
const LARGEST: f64 = 1e18;

impl Problem {
    /// The runtime's ranges lie within the exact ones, and its V is within the stored error bound.
    pub(super) fn device<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        let certificate = &self.certificate;
        let mut ranges = certificate.inner_ranges.iter().zip(self.ranges.inner());
        if !ranges.all(|(stored, widest)| widest[0] <= stored[0] && stored[1] <= widest[1]) {
            return Err(refuted(Obligation::Device, "the runtime's ranges reach beyond the system's"));
        }
        let needed = error_bound(&certificate.network, &certificate.inner_ranges, certificate.ceiling);
        if !needed.is_some_and(|needed| needed <= certificate.error_bound) {
            return Err(refuted(Obligation::Device, "the stored error bound is too small"));
        }
        let (simd, chart) = (search.simd, &self.ranges.chart(&[], None, None));
        search.prove(
            Statement { obligation: Obligation::Device, denial: "V passes its stored ceiling there", chart },
            || {
                let mut v = Value::new(simd, &certificate.network, chart);
                move |judge: &mut Judge<S>| {
                    v.enclose(judge.sides());
                    judge.require(&v.value, 1.0, certificate.ceiling.into(), &v.blame);
                }
            },
        )
    }
}

/// Bounds on an exact value's size, and on the error of the runtime's version of it.
#[derive(Clone, Copy)]
struct Computed {
    size: f64,
    error: f64,
}

/// `1 + growth(k)` bounds k roundings in a row.
fn growth(roundings: usize) -> f64 {
    let total = roundings as f64 * ROUNDING;
    total / (1.0 - total)
}

/// `bias + sum of weights[j] * inputs[j]` in f32. In any order of summation, a term passes through one
/// product and at most as many sums as there are inputs.
fn affine(bias: f64, weights: &[f64], inputs: &[Computed]) -> Computed {
    let (mut size, mut carried, mut flushed) = (bias.abs(), 0.0, FLUSH);
    for (weight, input) in weights.iter().zip(inputs) {
        size += weight.abs() * input.size;
        carried += weight.abs() * input.error;
        // The weight, the input, their product and the sum may each be flushed.
        flushed += FLUSH * (input.size + input.error + weight.abs() + 2.0);
    }
    Computed { size, error: carried + flushed + growth(inputs.len() + 1) * (size + carried + flushed) }
}

/// A bound on the error of the runtime's f32 evaluation of V, for states within `ranges`, given that
/// V stays below `ceiling` there. None if that evaluation might overflow.
pub fn error_bound(network: &Network, ranges: &[[f32; 2]], ceiling: f32) -> Option<f32> {
    let mut largest = 0f64;
    let mut noted = |value: Computed| {
        largest = largest.max(value.size + value.error);
        value
    };
    let scaled = |((range, &centre), &scale): ((&[f32; 2], &f32), &f32)| {
        let [low, high] = range.map(|end| (f64::from(end) - f64::from(centre)).abs());
        // A subtraction, with both operands and the result flushed, then a product.
        let offset = noted(Computed { size: low.max(high), error: ROUNDING * low.max(high) + 4.0 * FLUSH });
        noted(affine(0.0, &[scale.into()], &[offset]))
    };
    let z: Vec<_> = ranges.iter().zip(&network.centre).zip(&network.scale).map(scaled).collect();

    let mut hidden = z.clone();
    for layer in &network.layers {
        // tanh has slope at most 1.
        let neuron = |row: &Vec<f64>| Computed {
            size: 1.0,
            error: noted(affine(row[0], &row[1..], &hidden)).error + f64::from(TANH_ERROR),
        };
        hidden = widened(layer).iter().map(neuron).collect();
    }
    let rows = widened(&network.output_weights);
    let outputs = rows.iter().zip(&network.offsets).map(|(row, &offset)| affine(offset.into(), row, &hidden));
    let terms: Vec<_> =
        outputs.chain(widened(&network.factor).iter().map(|row| affine(0.0, row, &z))).map(noted).collect();

    // The squared terms form a vector of length at most sqrt(V - signed term). An error vector of
    // length e changes its square by at most 2 length e + e^2.
    let (signed, squared) = terms.split_at(usize::from(network.head == Head::Linear));
    let signed = signed.first().copied().unwrap_or(Computed { size: 0.0, error: 0.0 });
    let squares = (f64::from(ceiling) + signed.size).max(0.0);
    let shift = squared.iter().map(|term| term.error * term.error).sum::<f64>().sqrt();
    let carried = signed.error + shift * (2.0 * squares.sqrt() + shift);
    let flushed = 4.0 * FLUSH * terms.len() as f64;
    let total = carried + flushed + growth(terms.len() + 1) * (signed.size + squares + carried + flushed);
    // The last FLUSH is for the final comparison, which may flush the threshold.
    (largest < LARGEST && total < LARGEST).then(|| round_up(total * (1.0 + 16.0 * SLACK) + FLUSH))
}
