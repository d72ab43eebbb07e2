//! The default method: rounds of learning, with the verifier in the loop.

use super::prover::{Aim, Prover};
use super::waiting::{Tries, Verdict, Waiting};
use super::{CertifyError, Stage};
use crate::learn::candidate::Candidate;
use crate::learn::effort::Effort;
use crate::learn::ground::{Ground, Settling};
use crate::learn::learner::Learner;
use crate::learn::shape::Shape;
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
/// A network whose level has not passed `STUCK_LEVEL` in its first rounds never recovers, and learning starts afresh.
const PROBATION: usize = 4;
const STUCK_LEVEL: f32 = 0.15;
const RESTARTS: usize = 10;
/// How often learning goes on after a proof has found a deep violation, and for how many rounds.
const REPAIRS: usize = 4;
const REPAIR_ROUNDS: usize = 6;
/// The most of a time limit that learning takes, and the most that it leaves for the proof.
const MOST_LEARNING: f64 = 0.7;
const MOST_PROVING: f64 = 0.6;

/// Learns networks of growing size, until one covers enough. The loop settles on `nominal` or, for
/// a trap, on `goals`.
pub fn search(
    prover: &mut Prover,
    nominal: Option<&Equilibrium>,
    goals: &[(Vec<f64>, Goal)],
    effort: &Effort,
    random: &mut Pcg64Mcg,
) -> Result<(), CertifyError> {
    let (plant, survey, options, aim) = (prover.plant, prover.survey, prover.monitor.options, prover.aim.clone());
    // A core that stays put may yet shrink to fit the set, so only its middle is exempt.
    let exempt =
        |point: &[f64]| matches!(&aim, Aim::Basin(cores) if cores.contain(point, if cores.moving { 0.9 } else { 0.2 }));
    let middle: Vec<_> = plant.ranges.iter().map(|[low, high]| 0.5 * (low + high)).collect();
    let lone_attractor = Some(&survey.attractor[0])
        .filter(|first| survey.attractor.iter().all(|other| plant.distance(first, other) < 0.2));
    let origin = nominal.map(|nominal| &nominal.state).or(lone_attractor).unwrap_or(&middle);
    let rate = nominal.map_or(10.0 / goals[0].1.horizon, |nominal| nominal.decay);
    let barrier = nominal.is_none().then(|| Barrier::find(plant, goals, survey, random));
    let ground =
        Ground::new(plant, survey, origin, rate, barrier.as_ref().map_or(Settling::Point(&exempt), Settling::Set));

    prover.pace = None;
    let earlier = options.from.and_then(|old| Candidate::parameters_of(&old.network, old.c_max, &ground.frame));
    let starts = match earlier {
        Some((shape, parameters)) => vec![(shape, Some(parameters))],
        None => effort.shapes.iter().map(|shape| (within_time(prover, shape, effort), None)).collect(),
    };
    let device = options.device.burn()?.autodiff();
    for (rung, (shape, parameters)) in starts.into_iter().enumerate() {
        let covered = prover.coverage(prover.worth());
        if covered >= if rung == 0 { COMPLETE } else { GOOD } {
            break;
        }
        if prover.monitor.is_past(0.4) {
            break;
        }
        prover.monitor.hurries(parameters.is_none() && shape != effort.shapes[rung]);
        let candidate = Candidate { shape, anchored: !options.trap, device: device.clone() };
        let seeds: Vec<u64> = (0..effort.rivals).map(|_| random.random()).collect();
        let attempt = |(rival, seed)| {
            let (mut prover, random) = (prover.clone(), Pcg64Mcg::seed_from_u64(seed));
            let mut learner =
                Learner::new(&ground, effort, candidate.clone(), options.device, parameters.clone(), random);
            // Rounds can't remove the spurious minima that a gentle fit may leave beyond the plane.
            // A planar trap has several rivals, so they try both fits.
            let firm = plant.states() > 2 || options.trap && rival % 2 == 0;
            learn(&mut prover, &mut learner, effort, parameters.is_none().then_some(firm));
            prover
        };
        let rivals: Vec<_> = seeds.into_par_iter().enumerate().map(attempt).collect();
        let winner = rivals.into_iter().max_by(|a, b| a.worth().total_cmp(&b.worth()));
        let is_worth_it = |winner: &Prover| winner.coverage(winner.worth()) > covered + WORTH_THE_SIZE;
        if let Some(winner) = winner.filter(|winner| rung == 0 || covered == 0.0 || is_worth_it(winner)) {
            *prover = winner;
        }
    }
    Ok(())
}

/// `shape`, or half as wide if the time limit leaves too little for its proof.
fn within_time(prover: &Prover, shape: &Shape, effort: &Effort) -> Shape {
    let narrower = prover.boxes_in(MOST_PROVING, shape.size()) < 0.6 * effort.boxes;
    Shape { hidden: shape.hidden.iter().map(|width| if narrower { width / 2 } else { *width }).collect(), ..*shape }
}

/// Learns one network, and proves what is worth proving. `firm_fit` is none for a learner that starts
/// from an earlier network.
fn learn(prover: &mut Prover, learner: &mut Learner, effort: &Effort, firm_fit: Option<bool>) {
    let (monitor, weights) = (prover.monitor, learner.weights());
    let stop = || monitor.is_past(MOST_LEARNING);
    let (first, mut waiting) = (firm_fit.map_or(WARM_START, |_| 0.0), Waiting::default());
    let mut schedule = (first * effort.rounds as f64) as usize..effort.rounds;
    for restarts_left in (0..=RESTARTS).rev() {
        let fit_until = (monitor.time_used() + 0.1).min(MOST_LEARNING);
        match firm_fit {
            Some(firm) => learner.fit(firm, || monitor.is_past(fit_until)),
            None => _ = learner.examine(first),
        }
        // With nothing proved yet, it pays to wait for a fit that is free of a spurious minimum.
        if firm_fit.is_none() || prover.worth() > 0.0 || restarts_left == 0 {
            break;
        }
        let level = rounds(prover, learner, effort, &mut waiting, 0..PROBATION);
        if level > STUCK_LEVEL || stop() {
            schedule.start = PROBATION;
            break;
        }
        learner.restart();
    }
    rounds(prover, learner, effort, &mut waiting, schedule);
    // A deep violation that every sample missed is in all the offers so far, and only learning can mend it.
    for _ in 0..REPAIRS {
        if waiting.prove_the_best(prover, effort, weights, Tries::UntilRefuted) == Verdict::Done || stop() {
            break;
        }
        learner.heed(prover.counterexamples.drain(..));
        rounds(prover, learner, effort, &mut waiting, std::iter::repeat_n(effort.rounds - 1, REPAIR_ROUNDS));
    }
    waiting.prove_the_best(prover, effort, weights, Tries::All);
}

/// Runs these rounds of the schedule, and proves on the way what is cheap. Returns the highest level that
/// one of them found free of violations.
fn rounds(
    prover: &mut Prover,
    learner: &mut Learner,
    effort: &Effort,
    waiting: &mut Waiting,
    rounds: impl Iterator<Item = usize>,
) -> f32 {
    let (monitor, weights) = (prover.monitor, learner.weights());
    let stop = || monitor.is_past(MOST_LEARNING);
    let (mut sound, mut setbacks, mut highest) = ((0.0, learner.optimiser.clone()), 0, 0f32);
    for round in rounds {
        // Learning leaves the time that the proof seems to need.
        let proving = waiting.best().map_or(0.0, |offer| offer.boxes.min(effort.boxes) / prover.boxes_in(1.0, weights));
        let learning = (MOST_LEARNING - 0.05).min(0.9 - proving.min(MOST_PROVING));
        let progress = monitor.keep_pace(round as f64 / (effort.rounds - 1) as f64, learning);
        monitor.show(Stage::Learning { progress });
        let standing = learner.round(progress, stop);
        highest = highest.max(standing.level);

        let (mut coverage, boxes) =
            (standing.coverage, monitor.allows(effort.boxes, prover.boxes_in(MOST_PROVING, weights)));
        let to_beat = prover.coverage(waiting.best().map_or(0.0, |offer| offer.worth).max(prover.worth()));
        if let Some(network) = standing.network.as_ref().filter(|_| coverage > 0.97 * to_beat) {
            let levels = [standing.level.min(1.5) * (1.0 + effort.retreat as f32), 0.3];
            let offer = prover.assess(network, levels, effort.retreat);
            coverage = offer.as_ref().map_or(0.0, |offer| prover.coverage(offer.volume));
            if let Some(offer) = offer {
                learner.economise(offer.boxes / (0.7 * boxes));
                waiting.add(offer, boxes);
            }
        }
        waiting.prove_on_the_way(prover, effort, boxes);
        learner.heed(prover.counterexamples.drain(..));

        // A round can dig a spurious minimum into V, which no penalty fills in again.
        if coverage > 0.8 * sound.0 {
            (sound, setbacks) = ((coverage.max(sound.0), learner.optimiser.clone()), 0);
        } else {
            setbacks += 1;
            if setbacks == 2 {
                (learner.optimiser, setbacks) = (sound.1.clone(), 0);
            }
        }
        let is_hurried_to_the_end = progress >= 1.0 && round < effort.rounds - 1;
        if is_hurried_to_the_end || prover.coverage(prover.worth()) >= COMPLETE || stop() {
            break;
        }
    }
    highest
}
