//! Proved bounds on each state once an inner set is reached.

use crate::simulate::Plant;
use roacert_verifier::algebra::motion::Loop;
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::region::Ranges;
use roacert_verifier::{Budget, Outcome, verify_bound};

/// For a trap, a range that each state keeps at all times, between ticks too, once `V <= c_min` is reached.
pub fn final_bounds(certificate: &Certificate, plant: &Plant, budget: Budget) -> Option<Vec<[f64; 2]>> {
    let Claim::Trap { witness, .. } = &certificate.claim else { return None };
    bounds(certificate, plant, witness, budget)
}

/// The same without a plant at hand.
pub fn final_bounds_of(certificate: &Certificate, budget: &Budget) -> Option<Vec<[f64; 2]>> {
    final_bounds(certificate, &Plant::try_new(&certificate.system).ok()?, *budget)
}

/// The same for the innermost set of any certificate, which holds `witness`.
pub fn bounds(certificate: &Certificate, plant: &Plant, witness: &[f32], budget: Budget) -> Option<Vec<[f64; 2]>> {
    let (exact, budget) = (Ranges::new(&certificate.system)?.states, Budget { boxes: 2_000_000, ..budget });
    if !certificate.lemmas.is_empty() {
        return by_algebra(certificate, &exact, &budget);
    }
    let bound = |state: usize, sign: f64, end: f64| {
        // Each counterexample is in the inner set, or leads past the bound by the next tick.
        let start = f64::from(witness[state]);
        let mut bound = start + 1e-3 * (end - start);
        while sign * (end - bound) > 0.0 && !budget.is_out_of_time() {
            match verify_bound(certificate, state, sign, bound, &budget).outcome {
                Outcome::Proved => return bound,
                Outcome::Refuted(failure) | Outcome::Undecided(failure) => {
                    let reached = failure.point.map_or(2.0 * bound - start, |point| point.state[state]);
                    bound = sign * f64::max(sign * bound, sign * reached);
                    bound += sign
                        * (0.02 * (bound - start).abs())
                            .min(0.005 * (plant.ranges[state][1] - plant.ranges[state][0]))
                            .max(1e-6 * (end - start).abs());
                }
            }
        }
        end
    };
    // The ranges themselves are always kept.
    Some(
        exact
            .iter()
            .enumerate()
            .map(|(i, [low, high])| [bound(i, -1.0, low.low()), bound(i, 1.0, high.high())])
            .collect(),
    )
}

/// An algebraic proof encloses each state's path, so there is nothing to search for.
fn by_algebra(certificate: &Certificate, ranges: &[[Ball; 2]], budget: &Budget) -> Option<Vec<[f64; 2]>> {
    let (closed_loop, level) =
        (Loop::new(&certificate.system)?, certificate.inner_level().unwrap_or(certificate.c_max));
    let set = Sublevel::of_v(&certificate.network, &closed_loop.ranges, level)?;
    let paths = closed_loop.motion(&set, certificate.lemmas.first()?.is_cubic)?.paths();
    let bounds = |(i, [low, high]): (usize, &[Ball; 2])| {
        let path = paths.of(i).hull(set.span(i));
        let proved = |sign, bound| {
            (verify_bound(certificate, i, sign, bound, budget).outcome == Outcome::Proved).then_some(bound)
        };
        [
            proved(-1.0, path.low().next_down()).map_or(low.low(), |bound| bound.max(low.low())),
            proved(1.0, path.high().next_up()).map_or(high.high(), |bound| bound.min(high.high())),
        ]
    };
    Some(ranges.iter().enumerate().map(bounds).collect())
}
