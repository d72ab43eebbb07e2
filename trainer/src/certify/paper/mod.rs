//! The method of "Region of Attraction Estimate Learning and Verification for Nonlinear Systems using
//! Neural-Network-based Lyapunov Functions". `docs/methods.md` says where this departs from it.

mod composite;
pub(super) mod count;
pub(super) mod grid;
mod smoothness;

use super::diagnosis::Diagnosis;
use super::proposal::{Levels, Proposal};
use super::prover::Prover;
use super::{BadRequest, CertifyError, Place, Reason, Schedule, Stage, quadratic};
use crate::SystemFile;
use crate::learn::shape::Frame;
use crate::learn::training_set::{Settling, TrainingSet};
use crate::simulate::{Equilibrium, Plant};
use crate::tuning::deadline;
use composite::{BETA, Composite};
use count::{Descent, Family, Points, Smoothing};
use nalgebra::{DMatrix, DVector};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use roacert_verifier::certificate::Claim;
use smoothness::Smoothness;

const NEURONS: usize = 512;
const LEARNING_RATE: f64 = 5e-4;
/// The cubes are checked, and their level proved, after each round.
const ROUNDS: usize = 10;
const STEPS_IN_A_ROUND: usize = 200;

/// Training starts from the best of some narrow networks, which cost little and can take long steps.
const SCOUT_NEURONS: usize = 16;
const SCOUT_LEARNING_RATE: f64 = 3e-2;
const SCOUT_STEPS: usize = 600;
/// A scout's cubes are checked after these steps, since the number kept jumps as V shifts against the grid.
const SCOUT_CHECKS: [usize; 4] = [300, 400, 500, SCOUT_STEPS];
const SCOUTS_FOR_A_MARGIN: usize = 4;
/// A margin has to make V fall on a point's whole cube, and any more is wasted. The scouts try these.
const MARGINS: [f32; 7] = [0.1, 0.15, 0.07, 0.2, 0.04, 0.3, 0.015];

/// The boxes that the full proof of a level may take.
const BOXES: f64 = 2e6;
/// How far a level gives way if the full proof finds a counterexample, as a share of it.
const RETREAT: f64 = 1e-3;

/// The paper's method, for a system that it covers.
pub struct Paper {
    nominal: Equilibrium,
    /// The solution of `A'P + PA = -I`, in the file's units.
    p1: DMatrix<f64>,
    balls: Vec<Smoothness>,
}

impl Paper {
    /// Refuses a system that the method does not cover.
    pub fn new(file: &SystemFile, plant: &Plant, schedule: &Schedule) -> Result<Self, CertifyError> {
        if plant.period.is_some() {
            return Err(BadRequest::PaperNeedsContinuousTime.into());
        }
        if let Some(ranged) = file.system.ranged.first() {
            return Err(BadRequest::PaperNeedsExactParameters { parameter: ranged.name.clone() }.into());
        }
        if plant.states() > grid::MOST_STATES {
            return Err(BadRequest::PaperNeedsFewStates { states: plant.states() }.into());
        }
        let nominal = Diagnosis { system: &file.system, plant, schedule }.nominal(&file.guess)?;
        let balls = Smoothness::about(&file.system, &nominal.state);
        if balls.is_empty() {
            return Err(BadRequest::PaperNeedsSmoothness { at: Place::new(&file.system, &nominal.state) }.into());
        }
        let scales = DMatrix::from_diagonal(&DVector::from(plant.half_ranges()).map(f64::recip));
        let p1 = quadratic::classical(plant, &nominal).map(|p| &scales * p * &scales);
        Ok(Self { p1: p1.filter(|p| p.clone().cholesky().is_some()).ok_or(Reason::IllConditioned)?, nominal, balls })
    }

    /// Trains, and has the level that the cubes propose proved now and then.
    pub fn learn(&self, prover: &mut Prover, random: &mut Pcg64Mcg) -> Result<(), CertifyError> {
        let (plant, schedule) = (prover.problem.plant, prover.schedule);
        let exempt = |point: &[f64]| plant.distance(point, &self.nominal.state) < 1e-3;
        // Near the equilibrium, every candidate falls at least at this rate.
        let rate = self.p1.symmetric_eigenvalues().max().recip();
        let mut training =
            TrainingSet::new(plant, &prover.problem.survey, &self.nominal.state, rate, Settling::Point(&exempt), &[]);
        // The paper's norms are in the file's units, so the frame may only scale all states alike.
        let n = plant.states();
        let radius = training.unframe.norm() / (n as f64).sqrt();
        training.frame = Frame { transform: DMatrix::identity(n, n) / radius, ..training.frame };

        let points = &Points::new(&training, &grid::states(plant), prover.problem.options.device)?;
        let (frame, family) = (&training.frame, &Composite::new(&self.p1, NEURONS));
        let keep = |prover: &mut Prover, descent: &Descent<Composite>| {
            if let Some((proposal, _)) = self.propose(prover, family, &descent.weights(), frame) {
                prover.prove(proposal, BOXES);
            }
        };
        // So that an early stop has something to keep.
        keep(prover, &Descent::new(family, points, &family.random(random)));

        let (start, margin) = self.scout(prover, points, frame, random);
        let mut descent = Descent::new(family, points, &family.widened(&start, random));
        for round in 1..=ROUNDS {
            let progress = schedule.keep_pace(0.5 + 0.5 * round as f64 / ROUNDS as f64, 0.6);
            schedule.show(Stage::Learning { progress });
            for _ in (0..STEPS_IN_A_ROUND).take_while(|_| !schedule.is_past(deadline::LEARNING)) {
                descent.step(Smoothing::at(progress, margin), LEARNING_RATE);
            }
            keep(prover, &descent);
            if schedule.is_past(deadline::LEARNING) {
                break;
            }
        }
        if prover.best().is_none() && prover.failure().is_none() && !schedule.was_cut_short() {
            return Err(Reason::GridTooCoarse.into());
        }
        Ok(())
    }

    /// The parameters of the narrow network that keeps the most cubes, and the margin that it was trained with.
    fn scout(&self, prover: &Prover, points: &Points, frame: &Frame, random: &mut Pcg64Mcg) -> (Vec<f32>, f32) {
        let (schedule, family) = (prover.schedule, &Composite::new(&self.p1, SCOUT_NEURONS));
        let has_time = || !schedule.is_past(0.35);
        let mut best = (0, family.random(random), MARGINS[0]);
        for (index, margin) in MARGINS.into_iter().enumerate().take_while(|_| has_time()) {
            schedule.show(Stage::Learning { progress: 0.5 * index as f64 / MARGINS.len() as f64 });
            let train = |start: &Vec<f32>| {
                let (mut descent, mut checked) = (Descent::new(family, points, start), Vec::new());
                for step in (0..SCOUT_STEPS).take_while(|_| has_time()) {
                    let done = step as f64 / SCOUT_STEPS as f64;
                    descent.step(Smoothing::at(0.5 * done, margin), SCOUT_LEARNING_RATE * (1.0 - done));
                    if SCOUT_CHECKS.contains(&(step + 1)) {
                        let proposal = self.propose(prover, family, &descent.weights(), frame);
                        checked.extend(proposal.map(|(_, cubes)| (cubes, descent.parameters(), margin)));
                    }
                }
                checked
            };
            let starts: Vec<_> = (0..SCOUTS_FOR_A_MARGIN).map(|_| family.random(random)).collect();
            let scouts: Vec<_> = starts.par_iter().flat_map_iter(train).collect();
            best = scouts.into_iter().fold(best, |best, scout| if scout.0 > best.0 { scout } else { best });
        }
        (best.1, best.2)
    }

    /// A certificate for these weights, not yet proved, at the level that the cubes propose; and the cubes kept.
    fn propose(
        &self,
        prover: &Prover,
        family: &Composite,
        weights: &[f32],
        frame: &Frame,
    ) -> Option<(Proposal, usize)> {
        let network = family.shape().network(weights, frame, &prover.problem.plant.half_ranges())?;
        let (w1, eigenvalues) = (family.stretch(weights).0 * frame.transform[0], self.p1.symmetric_eigenvalues());
        let epsilons = self.balls.iter().map(|ball| ball.epsilon(BETA, w1, [eigenvalues.min(), eigenvalues.max()]));
        let closed_form = epsilons.fold(0.0, f64::max);

        let problem = prover.problem;
        let draft = |start| {
            Proposal::draft(
                problem,
                problem.cores(),
                &network,
                Levels { start, least: 0.0, step: RETREAT, inner: None },
            )
        };
        let kept =
            grid::propose(&draft(f32::MAX)?.certificate, prover.problem.plant, closed_form, prover.schedule.budget())?;
        let mut proposal = draft(kept.level)?;
        if let Claim::Basin { epsilon, .. } = &mut proposal.certificate.claim {
            // A certificate's epsilon must also lie within its core.
            *epsilon = epsilon.min((closed_form as f32).next_down());
        }
        Some((proposal, kept.cubes))
    }
}
