//! Networks: rounds of learning, with the verifier in the loop.

use super::pending::Pending;
use super::problem::Problem;
use super::proposal::{Inner, Levels};
use super::prover::Prover;
use super::{CertifyError, Stage, centring};
use crate::learn::bfgs::Bfgs;
use crate::learn::candidate::Candidate;
use crate::learn::learner::{Learner, Standing};
use crate::learn::shape::Shape;
use crate::learn::training_set::{Settling, TrainingSet};
use crate::simulate::Barrier;
use crate::tuning::falsifier::{BOXES_FOR_A_SCRUTINY, MOST_SCRUTINIES};
use crate::tuning::learning::Fit;
use crate::tuning::search::*;
use crate::tuning::{between, deadline, inner};
use nalgebra::DVector;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

/// Learns from the earlier network if there is one, and then fresh networks of growing size until one covers enough.
pub fn search(prover: &mut Prover, random: &mut Pcg64Mcg) -> Result<(), CertifyError> {
    let problem = prover.problem;
    let exempt = |point: &[f64]| problem.is_in_core(point, EXEMPT);
    let barrier =
        problem.aim.spine.is_empty().then(|| Barrier::find(problem.plant, &problem.aim.goals, &problem.survey, random));
    let training = problem.training_set(barrier.as_ref().map_or(Settling::Point(&exempt), Settling::Set));
    let learn = |prover: &_, shape, parameters, random: &mut _| {
        learn_side_by_side(prover, &training, shape, parameters, random)
    };
    prover.schedule.forget_pace();

    // The fresh search knows nothing of the earlier network, so it gives what it would without one.
    let mut fresh = prover.branch();
    let earlier =
        problem.options.from.and_then(|old| Candidate::parameters_of(&old.network, old.c_max, &training.frame));
    if let Some((shape, parameters)) = earlier.filter(|_| prover.coverage() < problem.effort.complete) {
        prover.merge(learn(prover, shape, Some(parameters), &mut random.clone())?);
        if prover.coverage() >= WARM_ENOUGH {
            return Ok(());
        }
    }
    for (rung, shape) in problem.effort.shapes.iter().enumerate() {
        let covered = fresh.coverage();
        if covered >= if rung == 0 { problem.effort.complete } else { GOOD }
            || prover.schedule.is_past(deadline::LAST_START)
        {
            break;
        }
        let larger = learn(&fresh, within_time(prover, shape), None, random)?;
        if rung == 0 || covered == 0.0 || larger.coverage() > covered + WORTH_THE_SIZE {
            fresh.merge(larger);
        }
    }
    prover.merge(fresh);
    Ok(())
}

/// `shape`, or down to half as wide if the time limit leaves too little for its proof.
fn within_time(Prover { problem, schedule, .. }: &Prover, shape: &Shape) -> Shape {
    let (needed, terms) = (problem.effort.boxes, problem.terms_of_a_box(shape.size()));
    // A narrower network has both fewer boxes and quicker ones.
    let share = (schedule.allows(needed, terms, deadline::PROOF_LENGTH) / needed).sqrt().max(0.5);
    Shape { hidden: shape.hidden.iter().map(|&width| (width as f64 * share).ceil() as usize).collect(), ..*shape }
}

/// Learns networks of one shape, each in a branch of `prover`, and returns the best branch.
fn learn_side_by_side<'a>(
    prover: &Prover<'a>,
    training: &TrainingSet,
    shape: Shape,
    earlier: Option<DVector<f64>>,
    random: &mut Pcg64Mcg,
) -> Result<Prover<'a>, CertifyError> {
    let Problem { options, effort, aim, .. } = prover.problem;
    let terms = prover.problem.terms_of_a_box(shape.size());
    let candidate = Candidate { shape, anchored: aim.rest().is_some(), device: options.device.burn()?.autodiff() };
    let begin = |(index, seed): (usize, u64)| {
        let learner = Learner::new(
            training,
            effort,
            candidate.clone(),
            options.device,
            earlier.clone(),
            Pcg64Mcg::seed_from_u64(seed),
        );
        let mut run =
            Run { prover: prover.branch(), learner, pending: Pending::new(effort.boxes, terms), terms, sound: None };
        if earlier.is_some() {
            run.resume();
            run.rounds(evenly((WARM_START * effort.rounds as f64) as usize, effort.rounds));
        } else {
            run.start(effort.fits[index % effort.fits.len()]);
            run.rounds(evenly(0, effort.rounds));
        }
        run
    };
    let seeds: Vec<u64> = (0..effort.starts).map(|_| random.random()).collect();
    let runs: Vec<_> = seeds.into_par_iter().enumerate().map(begin).collect();
    let more_rounds = if runs.iter().all(Run::is_small) { effort.more_rounds } else { 0 };
    let finish = |mut run: Run<'a, '_>| {
        run.rounds(evenly(0, more_rounds).map(|share| SECOND_WIND + share * (1.0 - SECOND_WIND)));
        run.prove_and_repair();
        run.prover
    };
    let branches: Vec<_> = runs.into_par_iter().map(finish).collect();
    Ok(branches.into_iter().max_by(|a, b| a.worth().total_cmp(&b.worth())).expect("an effort has a start"))
}

/// How far along each round from `first` on is, from 0 to 1, when there are `count` in all.
fn evenly(first: usize, count: usize) -> impl Iterator<Item = f64> {
    (first..count).map(move |round| round as f64 / (count - 1) as f64)
}

/// One network on its way to a proof.
struct Run<'a, 'b> {
    prover: Prover<'a>,
    learner: Learner<'b>,
    pending: Pending,
    /// The terms that a box of its proof computes.
    terms: f64,
    /// The best coverage of any round, and the latest state of learning that was near it.
    sound: Option<(f64, Bfgs)>,
}

impl Run<'_, '_> {
    /// Fits the network to the simulated basin.
    fn start(&mut self, fit: Fit) {
        let schedule = self.prover.schedule;
        let end = schedule.after(deadline::FIT_LENGTH).min(deadline::LEARNING);
        self.learner.fit(fit, || schedule.is_past(end));
    }

    /// Finds where an earlier network fails on this system.
    fn resume(&mut self) {
        self.learner.place_inner_set();
        self.learner.examine(WARM_START, || self.prover.schedule.is_stopped());
    }

    /// The coverage of the best proposal, proved or not.
    fn coverage(&self) -> f64 {
        self.prover.problem.coverage(self.pending.best().map_or(0.0, |best| best.worth).max(self.prover.worth()))
    }

    fn is_small(&self) -> bool {
        self.sound.as_ref().is_none_or(|(coverage, _)| *coverage < SMALL) && self.coverage() < SMALL
    }

    /// Runs a round at each `planned` progress, and proves on the way what is cheap.
    fn rounds(&mut self, planned: impl Iterator<Item = f64>) {
        let schedule = self.prover.schedule;
        let is_late = || schedule.is_past(deadline::LEARNING);
        let mut sound = self.sound.take().unwrap_or_else(|| (0.0, self.learner.checkpoint()));
        let (mut relapses, mut is_passed_over) = (0, false);
        for planned in planned.take_while(|_| !is_late()) {
            let progress = schedule.keep_pace(planned, self.end_of_learning());
            schedule.show(Stage::Learning { progress });
            let standing = self.learner.round(progress, is_late, || schedule.is_stopped());
            // An estimate takes as long as a round, so early rounds that are behind the clock get one only in turn.
            is_passed_over = !is_passed_over && planned < progress && progress < EVERY_ROUND_FROM && !is_late();
            let coverage = if is_passed_over { standing.coverage } else { self.propose(standing, progress) };
            self.learner.heed(self.prover.take_leads());

            if coverage >= RELAPSE.1 * sound.0 {
                (sound, relapses) = ((coverage.max(sound.0), self.learner.checkpoint()), 0);
            } else {
                relapses = (relapses + 1) % RELAPSE.0;
                if relapses == 0 {
                    self.learner.go_back_to(&sound.1);
                }
            }
            if progress >= 1.0 && planned < 1.0 || self.prover.coverage() >= self.prover.problem.effort.complete {
                break;
            }
        }
        self.sound = Some(sound);
    }

    /// The share of the time limit that leaves the time that the proof seems to need.
    fn end_of_learning(&self) -> f64 {
        let boxes = self.pending.likely_boxes().min(self.pending.boxes());
        let proving = self.prover.schedule.length_of(boxes, self.terms).min(deadline::PROOF_LENGTH);
        // The last round has to begin before learning ends.
        (1.0 - proving / deadline::OF_TIME_LEFT).min(deadline::LEARNING) - deadline::ROUND_LENGTH
    }

    /// Shows a promising network to the verifier. Returns its coverage, as well as that is known.
    fn propose(&mut self, mut standing: Standing, progress: f64) -> f64 {
        let Prover { problem, schedule, .. } = self.prover;
        let promising = PROMISING * self.coverage();
        let terms = self.terms;
        let affordable = |pending: &Pending| schedule.allows(pending.boxes(), terms, deadline::PROOF_LENGTH);
        let scrutinies =
            between(MOST_SCRUTINIES, progress).min(affordable(&self.pending) / BOXES_FOR_A_SCRUTINY) as usize;
        for _ in 0..scrutinies {
            if standing.coverage > promising {
                self.learner.scrutinise(&mut standing, || schedule.is_stopped());
            }
        }
        let Standing { network, level, inner, mut coverage, .. } = standing;
        if let Some(network) = network.filter(|_| coverage > promising) {
            let (step, [highest, least]) = (problem.effort.retreat, LEVELS);
            // A cheap proof finds the level's limit itself, and so can tell what it is.
            let start = level.min(highest) * if scrutinies == 0 { 1.0 + step as f32 } else { 1.0 };
            let inner =
                inner.map(|level| Inner { start: inner::HEADROOM * level, most: level.sqrt().max(inner::ZONE) });
            let proposal =
                self.prover.assess(&centring::where_needed(problem, network), Levels { start, least, step, inner });
            coverage = proposal.as_ref().map_or(0.0, |proposal| problem.coverage(proposal.volume));
            if let Some(proposal) = proposal {
                self.pending.note_cost(proposal.boxes);
                let boxes = affordable(&self.pending);
                self.learner.economise(proposal.boxes / (AIMED_BOXES * boxes));
                self.pending.add(proposal, boxes);
            }
        }
        let boxes = affordable(&self.pending);
        self.pending.prove_on_the_way(&mut self.prover, boxes);
        coverage
    }

    /// Proves the best proposal, and learns on from the violations that the proof turns up.
    fn prove_and_repair(&mut self) {
        for _ in 0..REPAIRS {
            if self.prover.schedule.is_past(deadline::LEARNING) || !self.pending.refute_or_prove(&mut self.prover) {
                break;
            }
            self.learner.heed(self.prover.take_leads());
            self.rounds(std::iter::repeat_n(1.0, REPAIR_ROUNDS));
        }
        self.pending.prove_the_rest(&mut self.prover);
    }
}
