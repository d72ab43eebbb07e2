//! The rounds in which an ellipsoid is grown, refined and repaired.

use super::problem::Problem;
use super::prover::Prover;
use super::{Schedule, quadratic};
use crate::learn::ellipsoid::EllipsoidLearner;
use crate::learn::training_set::Settling;
use crate::tuning::ellipsoid::*;
use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

/// An ellipsoid that has grown to size.
pub struct Growth<'a> {
    problem: &'a Problem<'a>,
    schedule: &'a Schedule<'a>,
    learner: EllipsoidLearner<'a>,
    /// The share of the time limit at which rounds end.
    deadline: f64,
}

impl<'a> Growth<'a> {
    /// Grows the core. V need not fall at a point that is `exempt`.
    pub fn new(
        &Prover { problem, schedule, .. }: &Prover<'a>,
        exempt: &'a (dyn Fn(&[f64]) -> bool + Sync),
        rigour: Rigour,
        deadline: f64,
        random: &mut Pcg64Mcg,
    ) -> Option<Self> {
        let (nominal, halves) = (problem.nominal()?, problem.aim.plant.half_ranges());
        // Along a setpoint the set has no end, so it is no ellipsoid.
        let training = (problem.plant.setpoints == 0).then(|| problem.training_set(Settling::Point(exempt)));
        let training = training?.reframed(quadratic::first_axes(problem, nominal)?)?;

        let jacobian = nominal.jacobian.map_with_location(|i, j, entry| entry * halves[i] / halves[j]);
        let mut learner = EllipsoidLearner::new(training, jacobian, rigour, Pcg64Mcg::seed_from_u64(random.random()));
        let mut volumes = Vec::new();
        while volumes.len() < GROWING_ROUNDS && is_growing(&volumes) && !schedule.is_past(deadline) {
            volumes.push(learner.round(0.0, || schedule.is_past(deadline)).1);
        }
        Some(Self { problem, schedule, learner, deadline })
    }

    /// Its P after rounds with ever shorter strides.
    pub fn refine(&mut self) -> Option<DMatrix<f64>> {
        self.rounds((0..REFINING_ROUNDS).map(|round| round as f64 / (REFINING_ROUNDS - 1) as f64))
    }

    /// Its P after a few more rounds, which know of the verifier's `counterexamples`.
    pub fn repair(&mut self, counterexamples: Vec<f64>) -> Option<DMatrix<f64>> {
        self.learner.heed(counterexamples);
        self.rounds(std::iter::repeat_n(1.0, REPAIR_ROUNDS + 1))
    }

    fn rounds(&mut self, progress: impl Iterator<Item = f64>) -> Option<DMatrix<f64>> {
        let Self { problem, schedule, deadline, .. } = *self;
        // The first round is always run, since it is what hands over the ellipsoid.
        let timely = progress.enumerate().take_while(|(round, _)| *round == 0 || !schedule.is_past(deadline));
        let learned =
            Vec::from_iter(timely.map(|(_, progress)| self.learner.round(progress, || schedule.is_stopped())));
        // Early rounds look better than they are, since few of their violations are known yet.
        let (best, _) = learned.iter().rev().take(REPAIR_ROUNDS).max_by(|a, b| a.1.total_cmp(&b.1))?;
        quadratic::metric(problem, &best.axes)
    }
}

fn is_growing(volumes: &[f64]) -> bool {
    let (earlier, latest) = volumes.split_at(volumes.len().saturating_sub(GROWTH_ROUNDS));
    let most = |volumes: &[f64]| volumes.iter().copied().fold(0.0, f64::max);
    most(latest) >= GROWTH * most(earlier)
}
