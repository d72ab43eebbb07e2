//! The paper's loss, at freshly drawn points.
//!
//! The network maps the ranges, scaled to [-1, 1], to phi over [`Sampler::height`], so that no
//! setting here depends on the size of the file's units.

use super::LandscapeError;
use super::field::Field;
use super::loss::{Penalty, Row, Term};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64;

/// The inequality also holds this far out, in half-ranges. Otherwise phi may sink below an attractor
/// wherever a trajectory leaves the ranges, even if it comes straight back.
const REACH: f64 = 1.5;
/// Candidates for each kept point of the inequality: as many in the ranges, and again within [`REACH`].
const CANDIDATES: usize = 3;
/// Where phi falls more gently than this, a candidate is about as likely to be kept as where it rises.
const GENTLE_SLOPE: f64 = 0.01;
/// Drifters that follow the flow forward, and backward.
const DRIFTERS: [usize; 2] = [256, 64];
/// Their Euler steps in each round, and the length of one.
const DRIFT_STEPS: usize = 100;
const DRIFT_STRIDE: f64 = 0.01;
/// The widest scatter of points about a drifter.
const SCATTER: f64 = 0.1;

/// A point where the dynamics are defined.
struct Sample {
    /// In the scaled ranges.
    point: Vec<f64>,
    /// The direction in which it moves, of length 1; zero at an equilibrium.
    heading: Vec<f64>,
    speed: f64,
    divergence: f64,
}

/// Draws the terms of the loss.
pub struct Sampler<'a> {
    field: &'a Field,
    random: Pcg64,
    /// The size that the divergence term gives phi.
    pub height: f64,
    /// Points carried by the flow to the cycles and equilibria. The inequality is tight there, in too
    /// thin a set for uniform points to find. They say where to look, and nothing of phi.
    drifters: [Vec<f64>; 2],
}

impl<'a> Sampler<'a> {
    /// Fails if the loss would have no points, or only the constant solution.
    pub fn new(field: &'a Field, random: Pcg64) -> Result<Self, LandscapeError> {
        const TRIAL: usize = 4096;
        let mut sampler = Self { field, random, height: 1.0, drifters: Default::default() };
        let samples = sampler.uniform(TRIAL, 1.0);
        if samples.len() < TRIAL / 20 {
            return Err(LandscapeError::Undefined);
        }
        if samples.iter().all(|sample| sample.divergence.abs() <= 1e-12 * sample.speed) {
            return Err(LandscapeError::NoDivergence);
        }
        // Weighted as in the loss, so that a spike of the divergence counts for little.
        let total = |of: fn(f64) -> f64| samples.iter().map(|sample| of(sample.divergence.abs())).sum::<f64>();
        let typical = total(|size| size / (1.0 + size)) / total(|size| 1.0 / (1.0 + size));
        sampler.height = typical / sampler.stretches().norm_squared();
        Ok(sampler)
    }

    /// The mean of ReLU(grad phi . f/|f|) times `weight`, with its corner rounded over `width`.
    ///
    /// Only points near a rise matter. So about `count` are kept of many candidates, those near a rise
    /// by their `residuals` most often, and their weights make up for the others.
    pub fn lyapunov(&mut self, weight: f64, width: f64, count: usize, residuals: impl Fn(&Term) -> Vec<f64>) -> Term {
        let drawn =
            [self.uniform(CANDIDATES * count, 1.0), self.uniform(CANDIDATES * count, REACH), self.drifted(count)];
        let row = |sample: Sample| Row { vectors: [sample.point, sample.heading].concat(), target: 0.0, weight };
        let rows = drawn.into_iter().flatten().map(row).collect();
        let candidates = Term { rows, signs: Vec::new(), penalty: Penalty::Rise(width) };
        let odds: Vec<_> = residuals(&candidates).iter().map(|slope| 1.0 / (GENTLE_SLOPE - slope.min(0.0))).collect();
        let (scale, size) = (count as f64 / odds.iter().sum::<f64>(), odds.len() as f64);
        let kept = candidates.rows.into_iter().zip(odds).filter_map(|(row, odds)| {
            let chance = (scale * odds).min(1.0);
            (self.random.random::<f64>() < chance).then(|| Row { weight: weight / (chance * size), ..row })
        });
        Term { rows: kept.collect(), ..candidates }
    }

    /// The mean of ((Laplacian phi + div f) / (1 + |div f|))^2, over its value for a constant phi.
    pub fn divergence(&mut self, count: usize) -> Term {
        let stretches = self.stretches();
        let (unit, axes) = (self.height * stretches.norm_squared(), DMatrix::from_diagonal(&stretches.normalize()));
        let row = |Sample { point, divergence, .. }| Row {
            vectors: [&point, axes.as_slice()].concat(),
            target: -divergence / unit,
            weight: (1.0 + divergence.abs()).powi(-2),
        };
        let mut rows: Vec<_> = self.uniform(count, 1.0).into_iter().map(row).collect();
        let when_constant: f64 = rows.iter().map(|row| row.weight * row.target * row.target).sum();
        let divisor = if when_constant > 0.0 { when_constant } else { count as f64 };
        rows.iter_mut().for_each(|row| row.weight /= divisor);
        Term { rows, signs: vec![1.0; stretches.len()], penalty: Penalty::Square }
    }

    /// The paper's terms leave a harmonic function free wherever phi falls strictly. This breaks the tie
    /// for the smallest Hessian, by the part of it that the Laplacian doesn't fix: the difference between
    /// the second derivatives along two random perpendicular directions. With one state it is zero.
    pub fn anisotropy(&mut self, weight: f64, count: usize) -> Term {
        let stretches = self.stretches().normalize();
        let (n, weight, samples) = (stretches.len(), weight / count as f64, self.uniform(count, 1.0));
        let row = |Sample { point, .. }| {
            let frame = DMatrix::<f64>::from_fn(n, 2, |_, _| self.random.sample(StandardNormal)).qr().q();
            let [first, second] = [0, 1].map(|k| frame.column(k % n).component_mul(&stretches));
            Row { vectors: [&point, first.as_slice(), second.as_slice()].concat(), target: 0.0, weight }
        };
        Term { rows: samples.into_iter().map(row).collect(), signs: vec![1.0, -1.0], penalty: Penalty::Square }
    }

    /// How far one of the file's units reaches along each scaled axis.
    fn stretches(&self) -> DVector<f64> {
        DVector::from_iterator(self.field.ranges.len(), self.field.halves().map(f64::recip))
    }

    /// Of `count` uniform points within `reach`, those that are defined.
    fn uniform(&mut self, count: usize, reach: f64) -> Vec<Sample> {
        // A few land on the faces, where the network would otherwise extrapolate.
        let coordinate = |_| reach * self.random.random_range(-1.02..1.02_f64).clamp(-1.0, 1.0);
        let points: Vec<_> = (0..count * self.field.ranges.len()).map(coordinate).collect();
        self.defined(&points)
    }

    /// Replaces the lost drifters, moves them all on, and scatters `count` points about them.
    fn drifted(&mut self, count: usize) -> Vec<Sample> {
        let n = self.field.ranges.len();
        for (way, stride) in [DRIFT_STRIDE, -DRIFT_STRIDE].into_iter().enumerate() {
            let mut drifters = std::mem::take(&mut self.drifters[way]);
            drifters.resize_with(DRIFTERS[way] * n, || self.random.random_range(-1.0..1.0));
            let step = |Sample { mut point, heading, .. }| {
                point.iter_mut().zip(heading).for_each(|(z, heading)| *z += stride * heading);
                point.iter().all(|z| z.abs() <= REACH).then_some(point)
            };
            for _ in 0..DRIFT_STEPS {
                drifters = self.defined(&drifters).into_iter().filter_map(step).flatten().collect();
            }
            self.drifters[way] = drifters;
        }
        let mut points = Vec::new();
        for drifter in self.drifters.concat().chunks(n).cycle().take(count) {
            let spread = SCATTER * self.random.random::<f64>().powi(2);
            points.extend(drifter.iter().map(|z| z + spread * self.random.sample::<f64, _>(StandardNormal)));
        }
        self.defined(&points)
    }

    /// Those of a flat list of points where the dynamics and their divergence are defined.
    fn defined(&self, points: &[f64]) -> Vec<Sample> {
        let n = self.field.ranges.len();
        let state = |(z, [low, high]): (&f64, &[f64; 2])| low + (high - low) * (z + 1.0) / 2.0;
        let values = self.field.at(&points.iter().zip(self.field.ranges.iter().cycle()).map(state).collect::<Vec<_>>());
        let sample = |(point, values): (&[f64], &[f64])| {
            let mut heading: Vec<_> = values.iter().zip(self.field.halves()).map(|(rate, half)| rate / half).collect();
            let speed = heading.iter().map(|rate| rate * rate).sum::<f64>().sqrt();
            heading.iter_mut().for_each(|rate| *rate /= speed.max(f64::MIN_POSITIVE));
            (speed + values[n]).is_finite().then(|| Sample {
                point: point.into(),
                heading,
                speed,
                divergence: values[n],
            })
        };
        points.chunks(n).zip(values.chunks(n + 1)).filter_map(sample).collect()
    }
}
