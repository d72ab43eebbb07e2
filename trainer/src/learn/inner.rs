//! The inner set about a point: states on its rim, and how learning draws it in.

use super::batch::{Batch, Role};
use super::training_set::TrainingSet;
use crate::simulate::{Ellipsoid, Plant};
use crate::tuning::inner::*;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

/// Finds the rim of `V <= level` along rays from the spine, which has a state for some values of the setpoints.
#[derive(Clone)]
pub struct Rim<'a> {
    plant: &'a Plant,
    spine: &'a [Vec<f64>],
    /// An ellipsoid about zero that is shaped like the last rim, without the setpoints.
    shape: Ellipsoid,
}

/// States on a rim, as flat lists.
pub struct RimStates {
    /// All round it.
    pub even: Vec<f64>,
    /// Near where each state goes furthest.
    pub outermost: Vec<f64>,
    /// How far from the spine each state but the setpoints goes.
    pub extents: Vec<f64>,
}

impl<'a> Rim<'a> {
    pub fn new(plant: &'a Plant, spine: &'a [Vec<f64>]) -> Self {
        let axes = DMatrix::from_diagonal(&DVector::from_column_slice(&plant.half_ranges()[..plant.moving()])) * 0.1;
        Self { plant, spine, shape: Ellipsoid { centre: DVector::zeros(plant.moving()), axes } }
    }

    /// `count` states of each kind. `values` gives V at each of some states. The first few draws find the shape.
    pub fn draw(
        &mut self,
        level: f32,
        count: usize,
        values: impl Fn(&[f64]) -> Vec<f32>,
        random: &mut impl RngExt,
    ) -> RimStates {
        let (n, moment) = (self.plant.moving(), &self.shape.axes * self.shape.axes.transpose());
        let ray = |index: usize| {
            let even = self.shape.state_at(1.0, random);
            let (i, sign) = (index % n, [-1.0, 1.0][index / n % 2]);
            if index < count { even } else { moment.column(i) * (sign / moment[(i, i)].sqrt()) + even * SCATTER }
        };
        let mut rays: Vec<_> = (0..2 * count).map(ray).collect();
        let starts: Vec<_> = rays.iter().map(|_| &self.spine[random.random_range(0..self.spine.len())]).collect();
        let ends = |rays: &[DVector<f64>]| -> Vec<f64> {
            let end = |(ray, start): (&DVector<f64>, &&Vec<f64>)| {
                Vec::from_iter(start.iter().enumerate().map(|(i, x)| x + ray.get(i).unwrap_or(&0.0)))
            };
            rays.iter().zip(&starts).flat_map(end).collect()
        };
        for _ in 0..RAY_STEPS {
            // One step is exact for a quadratic.
            for (value, ray) in values(&ends(&rays)).into_iter().zip(&mut rays) {
                // This takes a NaN as the least step.
                let factor = f64::from(level / value).sqrt().max(0.2);
                *ray *= factor.min(3.0);
            }
        }
        let halves = self.plant.half_ranges();
        for ray in &mut rays {
            *ray /= ray.iter().zip(&halves).map(|(x, half)| 0.5 * x.abs() / half).fold(1.0, f64::max);
        }
        if let Some(fitted) = Ellipsoid::fitted(&self.shape.centre, rays[..count].iter().map(DVector::as_slice)) {
            self.shape.axes = fitted.axes * (n as f64 / (n + 2) as f64).sqrt();
        }
        let extents = (0..n).map(|i| rays.iter().map(|ray| ray[i].abs()).fold(0.0, f64::max)).collect();
        let mut even = ends(&rays);
        RimStates { outermost: even.split_off(count * self.plant.states()), even, extents }
    }
}

/// What a learner knows of the inner set.
#[derive(Clone)]
pub struct InnerSet<'a> {
    rim: Rim<'a>,
    /// V is to fall above this.
    pub level: f32,
    /// The coverage to give up for a set that is e times narrower.
    pressure: f64,
}

impl<'a> InnerSet<'a> {
    pub fn new(training: &TrainingSet<'a>, spine: &'a [Vec<f64>], pressure: f64) -> Self {
        Self { rim: Rim::new(training.plant, spine), level: LEVELS[1], pressure }
    }

    /// Takes a level that suits a V whose highest value on the attractor is this.
    pub fn place_above(&mut self, highest: f32) {
        self.level = (ROOM * highest).clamp(LEVELS[0], LEVELS[1]);
    }

    /// Eases off if V fails to fall at `highest`, far above the level, and otherwise presses on, up to `most`.
    /// The level follows where the pressure alone won't bring the two together.
    pub fn respond(&mut self, highest: f32, most: f64) {
        let is_too_tight = highest > TOLERATED * self.level;
        if is_too_tight && self.pressure <= LEAST_PRESSURE * most {
            self.level = (self.level * (1.0 + STEP as f32)).min(HIGHEST_LEVEL);
        }
        if highest < self.level {
            self.level = (self.level * (1.0 - STEP as f32)).max(LEVELS[0]);
        }
        self.pressure =
            (self.pressure * if is_too_tight { 1.0 - STEP } else { 1.0 + STEP }).clamp(LEAST_PRESSURE * most, most);
    }

    /// Samples that raise V where the set is widest, and points just beyond its rim, where V must fall.
    pub fn samples(
        &mut self,
        training: &TrainingSet,
        values: impl Fn(&[f64]) -> Vec<f32>,
        random: &mut impl RngExt,
    ) -> (Batch, Vec<f64>) {
        let outermost = self.rim.draw(self.level, RIM_STATES, &values, random).outermost;
        // At the rim, this term falls by a quarter of its weight as V grows by e. The set then narrows by the root of e.
        let role = Role { intrusion: (2.0 * self.pressure / RIM_STATES as f64) as f32, ..Role::default() };
        let batch = training.batch(&training.with_parameters(&outermost, random), |_, _| role);
        let beyond = self.rim.draw(self.level * random.random_range(BEYOND[0]..BEYOND[1]), RIM_STATES, &values, random);
        let mut points = training.with_parameters(&[beyond.even, beyond.outermost].concat(), random);
        training.confine(&mut points);
        (batch, points)
    }
}
