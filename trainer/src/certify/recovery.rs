//! A proved bound on how long a recovery takes. V is followed down from `c_max` band by band, each with a rate of its own.

use super::PerState;
use super::inner_set::{changes, rim};
use super::{algebraic, extent};
use crate::simulate::Plant;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::network::Function;
use roacert_verifier::{Band, Budget, Outcome, verify_crossing, verify_settled};
use serde::Serialize;

/// `certify` bounds the time unasked only after a proof of at most so many boxes, and with this many times as many.
pub const QUICK: f64 = 3e5;
const BOXES: (f64, f64) = (8.0, 2e5);
/// A basin has recovered once V has come this share of the way from the equilibrium to `c_max`: a tenth of the distance.
const NEIGHBOURHOOD: f64 = 0.01;
/// The levels between bands, as shares of the way down from `c_max`. V falls slowest at both ends.
const DEPTHS: [f64; 5] = [0.0, 0.1, 0.5, 0.9, 1.0];
/// Each end of a band may take this share of the fall at a point. The rest is room for the proof.
const SHARE: f64 = 0.45;
/// The counterexamples that a band may give way to, and the least that each cuts the rate by.
const CUT: f64 = 0.5;
const TRIES: usize = 24;

/// From anywhere in the set, the loop is within `bounds` after `seconds`, and stays there.
#[derive(Clone, Debug, Serialize)]
pub struct Recovery {
    /// The longest that it takes.
    pub seconds: f64,
    /// V is then at most this. For a trap it is `c_min`.
    pub level: f32,
    /// The lowest and highest value of each state from then on, between ticks too.
    pub bounds: PerState<[f64; 2]>,
}

/// Proves a bound on the recovery time, given that the certificate itself holds. That takes a few times as long as
/// its proof. There is none if the budget runs out, or V can't be shown to fall at any rate.
pub fn recovery(certificate: &Certificate, budget: &Budget) -> Option<Recovery> {
    find(certificate, &Plant::try_new(&certificate.system).ok()?, *budget)
}

/// The same, with a budget that goes by the `boxes` of the certificate's own proof.
pub(super) fn within(certificate: &Certificate, plant: &Plant, budget: &Budget, boxes: f64) -> Option<Recovery> {
    find(certificate, plant, Budget { boxes: (BOXES.0 * boxes + BOXES.1) as u64, ..*budget })
}

fn find(certificate: &Certificate, plant: &Plant, mut budget: Budget) -> Option<Recovery> {
    let (function, c_max) = (certificate.network.function(), f64::from(certificate.c_max));
    let witness = match &certificate.claim {
        Claim::Trap { witness, .. } => witness,
        Claim::Basin { .. } => &certificate.network.centre,
    };
    let rest: Vec<_> = witness.iter().copied().map(f64::from).collect();
    let bottom = function.value(&rest);
    let level = certificate.inner_level().unwrap_or((bottom + NEIGHBOURHOOD * (c_max - bottom)) as f32);
    let levels = DEPTHS.map(|depth| (c_max * (1.0 - depth) + depth * f64::from(level)) as f32);
    let mut seconds = 0f64;
    for &[high, low] in levels.array_windows() {
        if !certificate.lemmas.is_empty() {
            seconds = (seconds + algebraic::crossing(certificate, [low, high], &budget)?).next_up();
            continue;
        }
        let mut band = Band { levels: [low, high], rates: [f64::MAX; 2] };
        for share in [0.0, 0.5, 1.0] {
            let states = rim(plant, std::slice::from_ref(&rest), &function, low + share * (high - low)).even;
            slow_down(&mut band, plant, &function, &with_corners(plant, &states));
        }
        seconds = (seconds + crossing(certificate, plant, band, &mut budget)?).next_up();
    }
    let mut inner = certificate.clone();
    if certificate.inner_level().is_none() {
        inner.c_max = level;
        (verify_settled(certificate, level, &budget).outcome == Outcome::Proved).then_some(())?;
    }
    let bounds = PerState::new(&certificate.system, extent::bounds(&inner, plant, witness, budget)?);
    seconds.is_finite().then_some(Recovery { seconds, level, bounds })
}

/// The seconds to cross the band, at rates that give way to each counterexample. Its boxes come out of the budget.
fn crossing(certificate: &Certificate, plant: &Plant, mut band: Band, budget: &mut Budget) -> Option<f64> {
    let (function, [low, high]) = (certificate.network.function(), band.levels);
    for _ in 0..TRIES {
        // No tick takes V further down than it is high.
        if plant.period.is_some() {
            band.rates[1] = band.rates[1].min(band.rates[0] + 0.99 * f64::from(high - low));
        }
        let (report, seconds) = verify_crossing(certificate, &band, budget);
        budget.boxes = budget.boxes.checked_sub(report.boxes)?;
        let (Outcome::Refuted(failure) | Outcome::Undecided(failure)) = report.outcome else { return Some(seconds) };
        let (point, before) = (failure.point?, band.rates);
        let known = [point.state, point.parameters].concat();
        let points: Vec<_> = plant.patterns().iter().flat_map(|pattern| [&known[..], pattern].concat()).collect();
        slow_down(&mut band, plant, &function, &points);
        // Simulation may not see what the proof did, such as a disturbance that switches.
        let share = ((function.value(&known) - f64::from(low)) / f64::from(high - low)).clamp(0.0, 1.0);
        for ((rate, before), weight) in band.rates.iter_mut().zip(before).zip([1.0 - share, share]) {
            *rate = rate.min(before * CUT.powf(weight));
        }
    }
    None
}

/// Lowers the band's rates until they leave room at each of `points` that lies in it.
fn slow_down(band: &mut Band, plant: &Plant, function: &Function, points: &[f64]) {
    let [low, high] = band.levels.map(f64::from);
    for (point, change) in points.chunks(plant.width()).zip(changes(plant, function, points)) {
        let share = (function.value(point) - low) / (high - low);
        if change < 0.0 && (-0.05..1.05).contains(&share) {
            for (rate, weight) in band.rates.iter_mut().zip([1.0 - share, share]) {
                *rate = rate.min(-change * SHARE / weight.clamp(1e-9, 1.0));
            }
        }
    }
}

/// Points made of `states`, each at a random corner of the parameters.
fn with_corners(plant: &Plant, states: &[f64]) -> Vec<f64> {
    let (mut points, mut random) = (Vec::new(), Pcg64Mcg::seed_from_u64(0));
    for state in states.chunks(plant.states()) {
        points.extend(
            state
                .iter()
                .copied()
                .chain(plant.parameters.iter().map(|range| range[usize::from(random.random::<bool>())])),
        );
    }
    points
}
