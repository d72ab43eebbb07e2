//! The default method: rounds of learning, with the verifier in the loop.

use super::prover::{Offer, Prover};
use super::{Limit, Stage};
use crate::learn::effort::Effort;
use crate::learn::knob;
use crate::learn::learner::Learner;

/// A network that starts from an earlier one joins the schedule this far in.
const WARM_START: f64 = 0.75;

/// Learns, and proves what is worth proving. A `warm` learner starts from an earlier network.
pub fn learn(prover: &mut Prover, learner: &mut Learner, effort: &Effort, warm: bool) {
    let monitor = prover.monitor;
    let boxes = effort.boxes.min(monitor.boxes_in(0.25, effort.shape.size(), prover.plant));
    let stop = || monitor.is_stopped() || monitor.time_used() > 0.7;
    let first = if warm { WARM_START } else { 0.0 };
    if warm {
        learner.examine(first);
    } else {
        learner.fit(stop);
    }

    // Proofs on the way may cost a fixed share of the learning, so that an early stop has something to keep.
    let allowance = effort.boxes / effort.rounds as f64;
    let (mut credit, mut waiting, mut sound) = (0.0, Vec::<Offer>::new(), (0.0, learner.optimiser.clone()));
    let mut setbacks = 0;
    for round in (first * effort.rounds as f64) as usize..effort.rounds {
        let progress = (round as f64 / (effort.rounds - 1) as f64).max(monitor.time_used() / 0.65).min(1.0);
        monitor.show(Stage::Learning { progress });
        let standing = learner.round(progress, stop);
        let mut coverage = standing.coverage;
        let mut estimate = 0.0;
        let levels = [standing.level.min(1.5) * (1.0 + effort.retreat as f32), 0.3];
        let promising = coverage
            > 0.97 * prover.coverage(waiting.last().map_or(prover.worth(), |offer| offer.worth.max(prover.worth())));
        if let Some(network) = standing.network.as_ref().filter(|_| promising) {
            let offer = prover.assess(network, levels, effort.retreat);
            coverage = offer.as_ref().map_or(0.0, |offer| prover.coverage(offer.volume));
            if let Some(offer) = offer {
                estimate = offer.boxes;
                learner.thrift *= (offer.boxes / (0.7 * boxes)).powf(knob("FEED", 0.3)).clamp(0.8, 1.5);
                learner.thrift = learner.thrift.clamp(knob("TMIN", 2e-4), knob("TMAX", 0.3));
                if offer.worth > prover.worth() {
                    waiting.push(offer);
                    waiting.sort_by(|a, b| merit(a, boxes).total_cmp(&merit(b, boxes)));
                }
            }
        }
        credit += allowance;
        if let Some(offer) = waiting.pop_if(|offer| offer.boxes <= credit || offer.boxes <= boxes.min(2e5)) {
            credit -= offer.boxes.min(credit);
            prover.prove(offer, 4.0 * boxes);
            waiting.retain(|offer| offer.worth > prover.worth());
        }
        learner.heed(prover.counterexamples.drain(..));
        if knob("DEBUG", 0.0) > 0.0 {
            eprintln!(
                "{:6.2}s round {round} level {:.4} sampled {:.4} assessed {coverage:.4} boxes {estimate:.2e} thrift {:.4} best {:.4}",
                monitor.started.elapsed().as_secs_f64(),
                standing.level,
                standing.coverage,
                learner.thrift,
                prover.coverage(prover.worth())
            );
        }

        // A round can dig a spurious minimum into V, which no penalty fills in again.
        if coverage > 0.8 * sound.0 {
            (sound, setbacks) = ((coverage.max(sound.0), learner.optimiser.clone()), 0);
        } else {
            setbacks += 1;
            if setbacks >= knob("BACK", 2.0) as usize {
                (learner.optimiser, setbacks) = (sound.1.clone(), 0);
            }
        }
        if progress >= 1.0 || stop() {
            break;
        }
    }

    for offer in waiting.into_iter().rev().take(3) {
        let levels = [offer.certificate.c_max, 0.0];
        let offer = if offer.boxes <= 1.3 * boxes {
            Some(offer)
        } else {
            let cut = prover.afford(&offer.certificate.network, levels, effort.retreat, 1.3 * boxes);
            cut.map(|mut offer| {
                offer.limit = Limit::ProofCost;
                offer
            })
        };
        if offer.filter(|offer| offer.worth > prover.worth()).is_some_and(|offer| prover.prove(offer, 4.0 * boxes)) {
            break;
        }
    }
}

/// An offer's worth, less if its level would have to come down to fit `boxes`.
fn merit(offer: &Offer, boxes: f64) -> f64 {
    offer.worth / (offer.boxes / (1.3 * boxes)).max(1.0).powf(0.2)
}
