//! Grows the largest ellipsoid on which its own quadratic falls.
//!
//! Each round works in coordinates in which the last ellipsoid is the unit ball. It falsifies that, and then
//! minimises, over P near the identity,
//!
//! ```text
//! trace(M P) + |P - I|^2 / (2 n stride) + the loss of the hardest points
//! ```
//!
//! The first term is how `-log(volume)` changes with P, where M is the mean of `z z'` over the part of the rim
//! that is within the ranges. The second keeps the step to where the hard points still speak for it.

use super::batch::Role;
use super::bfgs::Bfgs;
use super::falsify::{Climb, falsify, hardest};
use super::kernel::Kernel;
use super::loss::Loss;
use super::shape::Shape;
use super::training_set::{Settling, TrainingSet};
use crate::simulate::Ellipsoid;
use crate::tuning::ellipsoid::Rigour;
use crate::tuning::{between, ellipsoid as tuning, loss};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

/// An ellipsoid about the equilibrium, as it grows.
pub struct EllipsoidLearner<'a> {
    /// Its coordinates are the ellipsoid's.
    training: TrainingSet<'a>,
    /// Of the motion at the equilibrium, in the file's units.
    jacobian: DMatrix<f64>,
    rigour: Rigour,
    shape: Shape,
    /// Points at or near violations.
    hard: Vec<f64>,
    random: Pcg64Mcg,
}

impl<'a> EllipsoidLearner<'a> {
    /// Starts from the unit ball of the training set's coordinates.
    pub fn new(training: TrainingSet<'a>, jacobian: DMatrix<f64>, rigour: Rigour, random: Pcg64Mcg) -> Self {
        let shape = Shape { inputs: jacobian.nrows(), hidden: Vec::new(), outputs: 0 };
        Self { training, jacobian, rigour, shape, hard: Vec::new(), random }
    }

    /// Adds the verifier's counterexamples to the hard points.
    pub fn heed(&mut self, points: Vec<f64>) {
        self.hard.extend(points);
    }

    /// One round, `progress` of the way through. Returns the ellipsoid that it started from, cut down to
    /// where no violation was found, and roughly its volume within the ranges.
    pub fn round(&mut self, progress: f64, stop: impl Fn() -> bool + Sync) -> (Ellipsoid, f64) {
        let (n, loss) = (self.shape.inputs, self.loss(progress));
        let starts = [self.fresh_points(&loss), self.slowest_direction()].concat();
        let (identity, seed) = (DMatrix::<f32>::identity(n, n), self.random.random());
        let kernel = Kernel { shape: &self.shape, weights: identity.as_slice(), change: self.training.change() };
        let older = hardest(&self.training, kernel, &loss, &self.hard, tuning::HARD);
        let again = older.chunks(self.training.plant.width()).step_by(tuning::HARD / tuning::CLIMBERS).flatten();
        let starts = starts.iter().chain(again).copied().collect();
        let finds = falsify(
            &self.training,
            kernel,
            &loss,
            starts,
            Climb { steps: tuning::CLIMB * n, level: 1.0, is_thorough: false, seed },
            &stop,
        );
        self.hard = [older, finds.points, self.slowest_direction()].concat();

        let mut passed = self.ellipsoid();
        passed.axes *= f64::from(finds.level.min(1.0)).sqrt();
        let volume = self.volume_in_range(&passed);
        let step = self.step(&loss, between(tuning::STRIDE, progress), stop).cholesky();
        let axes = step.and_then(|root| root.l().transpose().try_inverse()).map(|step| &self.training.unframe * step);
        if let Some(next) = axes.and_then(|axes| self.training.reframed(axes)) {
            self.training = next;
        }
        (passed, volume)
    }

    fn ellipsoid(&self) -> Ellipsoid {
        Ellipsoid { centre: self.training.frame.origin.clone(), axes: self.training.unframe.clone() }
    }

    fn loss(&self, progress: f64) -> Loss {
        let onset = between(tuning::ONSET, progress) as f32;
        Loss {
            fit: 0.0,
            reward: 0.0,
            blur: 1.0,
            penalty: tuning::PENALTY * onset,
            onset,
            margins: self.rigour.margins,
            prop: 0.0,
            flatten: 0.0,
            inner: matches!(self.training.settling, Settling::Near(..)).then_some(tuning::INNER_LEVEL),
            fade: 0.0,
            firmness: 1.0,
        }
    }

    /// The most suspect of some random points in and about the ellipsoid, and as many others.
    fn fresh_points(&mut self, loss: &Loss) -> Vec<f64> {
        let (ellipsoid, n, width) = (self.ellipsoid(), self.shape.inputs, self.training.plant.width());
        let mut states = Vec::new();
        for _ in 0..tuning::SCREENED * tuning::CLIMBERS {
            let share = tuning::OVERSHOOT * (1.0 - self.random.random::<f64>().powi(2));
            states.extend(&ellipsoid.state_at(share, &mut self.random));
        }
        let mut points = self.training.with_parameters(&states, &mut self.random);
        self.training.snap(&mut points, |index| if index % 4 == 0 { f64::INFINITY } else { 0.0 });
        points.extend(self.training.under_way(
            &Vec::from_iter(states.chunks(n)),
            self.rigour.under_way,
            &mut self.random,
        ));
        let identity = DMatrix::<f32>::identity(n, n);
        let kernel = Kernel { shape: &self.shape, weights: identity.as_slice(), change: self.training.change() };
        let suspects = hardest(&self.training, kernel, loss, &points, tuning::CLIMBERS);
        [&suspects[..], &points[..tuning::CLIMBERS * width]].concat()
    }

    /// Points along which the linearised loop falls slowest. In a stiff loop no random point comes near them.
    fn slowest_direction(&mut self) -> Vec<f64> {
        let Ellipsoid { centre, axes } = self.ellipsoid();
        let b = &self.training.frame.transform * &self.jacobian * &axes;
        let growth = &b + b.transpose() + b.tr_mul(&b) * f64::from(self.training.plant.period.is_some());
        let Some(modes) = growth.try_symmetric_eigen(f64::EPSILON, 1000) else { return Vec::new() };
        let direction = axes * modes.eigenvectors.column(modes.eigenvalues.imax());
        let along = |share: &f64| [-share, *share].map(|share| Vec::from((&centre + &direction * share).data)).concat();
        let states: Vec<_> = tuning::SLOWEST_SHARES.iter().flat_map(along).collect();
        let mut points = self.training.with_parameters(&states, &mut self.random);
        self.training.confine(&mut points);
        points
    }

    /// The P of the next ellipsoid.
    fn step(&mut self, loss: &Loss, stride: f64, stop: impl Fn() -> bool) -> DMatrix<f64> {
        let (n, moment) = (self.shape.inputs, self.rim_moment());
        let mut batch = self.training.batch(&self.hard, |_, role| Role { vigilance: 1.0, ..role });
        batch.append(&self.training.required(loss::DEMAND));
        let (identity, stiffness) = (DMatrix::identity(n, n), 1.0 / (n as f64 * stride));
        let objective = |entries: &DVector<f64>| {
            let p = DMatrix::from_column_slice(n, n, entries.as_slice());
            // A quadratic that is not positive would meet every condition by its sign.
            if (&p - &identity * tuning::LEAST_EIGENVALUE).cholesky().is_none() {
                return (f64::INFINITY, entries.clone());
            }
            let (weights, change) = (p.clone().cast::<f32>(), self.training.change());
            let (total, slopes) =
                Kernel { shape: &self.shape, weights: weights.as_slice(), change }.gradient(&batch, loss);
            let gradient =
                DMatrix::from_vec(n, n, slopes).cast().symmetric_part() + &moment + (&p - &identity) * stiffness;
            let total = total + moment.dot(&p) + 0.5 * stiffness * (&p - &identity).norm_squared();
            (total, DVector::from_column_slice(gradient.as_slice()))
        };
        let mut optimiser = Bfgs::new(DVector::from_column_slice(identity.as_slice()));
        optimiser.minimise(tuning::EVALUATIONS, objective, stop);
        DMatrix::from_column_slice(n, n, optimiser.position.as_slice()).symmetric_part()
    }

    /// M, from random sets of directions at right angles. So it is exact while the whole rim is in range.
    fn rim_moment(&mut self) -> DMatrix<f64> {
        let (Ellipsoid { centre, axes }, n) = (self.ellipsoid(), self.shape.inputs);
        let (mut moment, mut count) = (DMatrix::zeros(n, n), 1.0);
        for _ in 0..tuning::RIM_POINTS / n {
            let directions = DMatrix::from_fn(n, n, |_, _| self.random.sample::<f64, _>(StandardNormal)).qr().q();
            for z in directions.column_iter() {
                for side in [-1.0, 1.0].map(|sign| &centre + &axes * z * sign) {
                    if self.training.plant.is_in_range(side.as_slice()) {
                        moment.ger(1.0, &z, &z, 1.0);
                        count += 1.0;
                    }
                }
            }
        }
        moment / count
    }

    fn volume_in_range(&self, ellipsoid: &Ellipsoid) -> f64 {
        // The same draw each time, so that chance ranks no ellipsoid above another.
        let states = ellipsoid.uniform_states(tuning::RIM_POINTS, &mut Pcg64Mcg::seed_from_u64(0));
        let inside = states.chunks(self.shape.inputs).filter(|state| self.training.plant.is_in_range(state)).count();
        ellipsoid.volume() * inside as f64 / tuning::RIM_POINTS as f64
    }
}
