//! The default method: rounds of learning, with the verifier in the loop.

use super::prover::{Aim, Offer, Prover};
use super::{CertifyError, Limit, Stage};
use crate::learn::candidate::Candidate;
use crate::learn::effort::Effort;
use crate::learn::ground::{Ground, Settling};
use crate::learn::knob;
use crate::learn::learner::Learner;
use crate::simulate::{Barrier, Equilibrium, Goal};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

/// A network that starts from an earlier one joins the schedule this far in.
const WARM_START: f64 = 0.75;
/// Learning ends at this coverage: samples can't measure what is left.
const COMPLETE: f64 = 0.998;
/// A larger network is tried below this coverage, and kept if it adds `WORTH_THE_SIZE` of the basin.
const GOOD: f64 = 0.965;
const WORTH_THE_SIZE: f64 = 0.005;

/// Learns networks of growing size, until one covers enough. The loop settles on `nominal` or, for
/// a trap, on `goals`.
pub fn search(
    prover: &mut Prover,
    nominal: Option<&Equilibrium>,
    goals: &[(Vec<f64>, Goal)],
    effort: &Effort,
    mut random: Pcg64Mcg,
) -> Result<(), CertifyError> {
    let (plant, survey, options, aim) = (prover.plant, prover.survey, prover.monitor.options, prover.aim.clone());
    // A core that stays put may yet shrink to fit the set, so only its middle is exempt.
    let exempt =
        |point: &[f64]| matches!(&aim, Aim::Basin(cores) if cores.contain(point, if cores.moving { 0.9 } else { 0.2 }));
    let middle: Vec<_> = plant.ranges.iter().map(|[low, high]| 0.5 * (low + high)).collect();
    let lone_attractor = Some(&survey.attractor[0])
        .filter(|first| survey.attractor.iter().all(|other| plant.distance(first, other) < 0.2));
    let origin = nominal.map(|nominal| &nominal.state).or(lone_attractor).unwrap_or(&middle);
    let rate = nominal.map_or(knob("TRATE", 10.0) / goals[0].1.horizon, |nominal| nominal.decay);
    let barrier = nominal.is_none().then(|| Barrier::find(plant, goals, survey, &mut random));
    let ground = Ground::new(plant, survey, origin, rate, barrier.as_ref().map_or(Settling::Point(&exempt), Settling::Set));

    let earlier = options.from.and_then(|old| Candidate::parameters_of(&old.network, old.c_max, &ground.frame));
    let starts = match earlier {
        Some((shape, parameters)) => vec![(shape, Some(parameters))],
        None => effort.shapes.iter().map(|shape| (shape.clone(), None)).collect(),
    };
    let device = options.device.burn()?.autodiff();
    for (rung, (shape, parameters)) in starts.into_iter().enumerate() {
        let covered = prover.coverage(prover.worth());
        if covered >= if rung == 0 { COMPLETE } else { GOOD } || prover.monitor.time_used() > 0.4 {
            break;
        }
        let candidate = Candidate { shape, anchored: !options.trap, device: device.clone() };
        let seeds: Vec<u64> = (0..effort.rivals).map(|_| random.random()).collect();
        let attempt = |seed| {
            let (mut prover, random) = (prover.clone(), Pcg64Mcg::seed_from_u64(seed));
            let mut learner =
                Learner::new(&ground, effort, candidate.clone(), options.device, parameters.clone(), random);
            learn(&mut prover, &mut learner, effort, parameters.is_some());
            prover
        };
        let rivals: Vec<_> = seeds.into_par_iter().map(attempt).collect();
        let gain = if rung == 0 { 0.0 } else { WORTH_THE_SIZE };
        let winner = rivals.into_iter().max_by(|a, b| a.worth().total_cmp(&b.worth()));
        if let Some(winner) = winner.filter(|winner| covered == 0.0 || winner.coverage(winner.worth()) > covered + gain)
        {
            *prover = winner;
        }
    }
    Ok(())
}

/// Learns one network, and proves what is worth proving. A `warm` learner starts from an earlier network.
fn learn(prover: &mut Prover, learner: &mut Learner, effort: &Effort, warm: bool) {
    let monitor = prover.monitor;
    let boxes = effort.boxes.min(monitor.boxes_in(0.25, learner.weights(), prover.plant));
    let stop = || monitor.is_stopped() || monitor.time_used() > 0.7;
    let first = if warm { WARM_START } else { 0.0 };
    if warm {
        learner.examine(first);
    } else {
        learner.fit(stop);
    }

    // Proofs on the way may cost a fixed share of the learning, so that an early stop has something to keep.
    let allowance = 0.4 * effort.boxes / effort.rounds as f64;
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
                learner.thrift = learner.thrift.clamp(knob("TMIN", 2e-4), knob("TMAX", 0.06));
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
                "{:6.2}s round {round} level {:.4} sampled {:.4} assessed {coverage:.4} boxes {estimate:.2e} thrift {:.4} sev {:.2} best {:.4}",
                monitor.started.elapsed().as_secs_f64(),
                standing.level,
                standing.coverage,
                learner.thrift,
                learner.severity,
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
        if progress >= 1.0 || stop() || prover.coverage(prover.worth()) >= COMPLETE {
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
