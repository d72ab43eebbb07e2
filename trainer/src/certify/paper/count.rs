//! The paper's loss: a smoothed count of the points below the lowest V of any violator, and Adam on it.

use crate::device::DeviceError;
use crate::learn::batch::{Batch, Role, Roles, SampleLoss};
use crate::learn::kernel::Kernel;
use crate::learn::objective::{Objective, values};
use crate::learn::shape::Shape;
use crate::learn::training_set::TrainingSet;
use burn::optim::{Adam, AdamConfig, AdamState, Optimizer};
use burn::tensor::{Device, Tensor};
use fearless_simd::{f32x8, prelude::*};
use roacert_verifier::enclosure::value::Change;

/// A point whose weight in the gradient is below `exp(-FAINT)` of the largest is left out of it.
const FAINT: f32 = 7.0;
/// A point has no say in the level once V falls there by `1 / STEEPNESS` more than the margin asks.
const STEEPNESS: f32 = 2.0;

/// A family of functions V.
pub trait Family {
    /// The size of each.
    fn shape(&self) -> &Shape;
    /// The weights of the one with these parameters.
    fn weights(&self, parameters: Tensor<1>) -> Tensor<1>;
}

/// The points that are counted.
pub struct Points {
    batch: Batch,
    change: Change,
    device: Device,
    fused: bool,
}

/// How the count's indicators are smoothed. Widths are in ln V and rates are relative to V, so the scale
/// of V does not matter.
#[derive(Clone, Copy)]
pub struct Smoothing {
    /// The width of the sigmoid that counts a point.
    blur: f32,
    /// The width of the minimum over violators.
    tie: f32,
    /// The width of the corner at which a point becomes a violator.
    onset: f32,
    /// A point is a violator unless V falls at least this fast, in units of the training set's rate.
    margin: f32,
}

impl Smoothing {
    /// It sharpens as `progress` goes from 0 to 1.
    pub fn at(progress: f64, margin: f32) -> Self {
        let sharpened = |from: f64, to: f64| (from * (to / from).powf(progress)) as f32;
        Self { blur: sharpened(0.05, 0.03), tie: sharpened(0.03, 0.005), onset: sharpened(0.1, 0.02), margin }
    }

    /// How far above its own ln V a point with this `rate` ends the count, and the slope of that. It is
    /// zero for a violator and grows as V falls faster, until there is none: the point has no say.
    fn reprieve(self, rate: f32) -> Option<(f32, f32)> {
        let root = ((rate + self.margin).powi(2) + self.onset.powi(2)).sqrt();
        let slack = STEEPNESS * 0.5 * (root - rate - self.margin);
        (slack < 1.0).then(|| (-(1.0 - slack).ln(), -slack / (root * (1.0 - slack))))
    }
}

impl Points {
    /// `points` in the training set's coordinates, to be trained on `device`.
    pub fn new(training: &TrainingSet, points: &[f64], device: crate::device::Device) -> Result<Self, DeviceError> {
        let (batch, fused) = (training.batch(points, |_, role| role), device == crate::device::Device::Cpu);
        Ok(Self { batch, change: training.change(), device: device.burn()?, fused })
    }

    /// The smoothed count, and the points that its gradient depends on, with the [`Slopes`] of minus it.
    fn count(&self, shape: &Shape, weights: &[f32], smoothing: Smoothing) -> (f32, Batch) {
        let values = Kernel { shape, weights, change: self.change }.values(&self.batch);
        let heights: Vec<_> = values.iter().map(|[value, _]| value.max(f32::MIN_POSITIVE).ln()).collect();
        let suspect = |(index, &[value, change]): (usize, &[f32; 2])| {
            let role = self.batch.get(index).1;
            let rate = role.gain * change / value.max(f32::MIN_POSITIVE);
            let (rise, by_rate) = smoothing.reprieve(rate + role.bias)?;
            Some(Suspect { index, level: heights[index] + rise, slopes: [1.0 - by_rate * rate, by_rate * role.gain] })
        };
        let suspects: Vec<_> = values.iter().enumerate().filter_map(suspect).collect();
        let lowest = suspects.iter().map(|suspect| suspect.level).fold(f32::MAX, f32::min);
        let blames: Vec<_> = suspects.iter().map(|suspect| faded((suspect.level - lowest) / smoothing.tie)).collect();
        let all_blame = blames.iter().sum::<f32>().max(1.0);
        let level = lowest - smoothing.tie * all_blame.ln();

        let (mut count, mut by_level, mut slopes) = (0.0, 0.0, vec![[0.0; 2]; values.len()]);
        for (height, [by_height, _]) in heights.iter().zip(&mut slopes) {
            let tail = faded((level - height).abs() / smoothing.blur);
            let sigmoid = if *height < level { 1.0 } else { tail } / (1.0 + tail);
            *by_height = sigmoid * (1.0 - sigmoid) / smoothing.blur;
            (count, by_level) = (count + sigmoid, by_level - *by_height);
        }
        for (suspect, blame) in suspects.iter().zip(blames) {
            let weight = by_level * blame / all_blame;
            slopes[suspect.index].iter_mut().zip(suspect.slopes).for_each(|(sum, slope)| *sum += weight * slope);
        }

        let mut live = Batch::new(shape.inputs);
        for (index, slopes) in slopes.into_iter().enumerate().filter(|(_, slopes)| *slopes != [0.0; 2]) {
            live.push(self.batch.get(index).0, Slopes::role(slopes.map(|slope| slope / values[index][0])));
        }
        (count, live)
    }

    /// The smoothed count, and the gradient of minus it; none where it is flat.
    fn gradient(&self, family: &impl Family, parameters: Tensor<1>, smoothing: Smoothing) -> (f32, Option<Tensor<1>>) {
        let parameters = parameters.autodiff().require_grad();
        let (weights, device) = (family.weights(parameters.clone()), parameters.device());
        let (count, live) = self.count(family.shape(), &values(weights.clone()), smoothing);
        if live.is_empty() {
            return (count, None);
        }
        let objective = Objective::new(family.shape(), &live, self.change, (!self.fused).then_some(&device));
        (count, parameters.grad(&objective.evaluate(weights, &Slopes).1.backward()))
    }
}

/// A point at which V does not fall fast enough, or barely does.
struct Suspect {
    index: usize,
    /// The ln V at which it would end the count.
    level: f32,
    /// V times that level's slopes in the point's V, and in V's change there.
    slopes: [f32; 2],
}

/// `exp(-gap)`, or zero where that is faint.
fn faded(gap: f32) -> f32 {
    if gap < FAINT { (-gap).exp() } else { 0.0 }
}

/// The count is no sum over points, but it has the gradient of one that is linear in each V and its change.
struct Slopes;

impl Slopes {
    fn role([by_value, by_change]: [f32; 2]) -> Role {
        Role { gain: by_change, softness: by_value, ..Role::default() }
    }
}

impl SampleLoss for Slopes {
    #[inline(always)]
    fn at<S: Simd>(&self, value: f32x8<S>, change: f32x8<S>, role: Roles<S>) -> [f32x8<S>; 3] {
        let [by_change, by_value, ..] = role;
        [by_value.mul_add(value, by_change * change), by_value, by_change]
    }
}

/// Parameters on their way down the loss.
pub struct Descent<'a, F> {
    family: &'a F,
    points: &'a Points,
    parameters: Tensor<1>,
    adam: Adam,
    moments: Option<AdamState<1>>,
}

impl<'a, F: Family> Descent<'a, F> {
    pub fn new(family: &'a F, points: &'a Points, parameters: &[f32]) -> Self {
        let parameters = Tensor::from_floats(parameters, &points.device);
        Self { family, points, parameters, adam: AdamConfig::new().build(), moments: None }
    }

    pub fn parameters(&self) -> Vec<f32> {
        values(self.parameters.clone())
    }

    pub fn weights(&self) -> Vec<f32> {
        values(self.family.weights(self.parameters.clone()))
    }

    /// One step of Adam.
    pub fn step(&mut self, smoothing: Smoothing, learning_rate: f64) {
        if let (_, Some(gradient)) = self.points.gradient(self.family, self.parameters.clone(), smoothing) {
            (self.parameters, self.moments) =
                self.adam.step(learning_rate, self.parameters.clone(), gradient, self.moments.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{composite::Composite, grid};
    use super::*;
    use crate::learn::training_set::Settling;
    use crate::simulate::{Plant, Survey};
    use nalgebra::{DMatrix, DVector, dmatrix};
    use rand::SeedableRng;

    /// Van der Pol's grid in the file's units, with a small candidate and parameters for it.
    fn van_der_pol() -> (Points, Composite, Vec<f32>) {
        let file = crate::SystemFile::parse(include_str!("../../../systems/van-der-pol.toml")).unwrap();
        let (plant, mut random) = (Plant::new(&file.system), rand_pcg::Pcg64Mcg::seed_from_u64(0));
        let goal = plant.equilibrium(&file.guess, &[]).unwrap().goal(0.05);
        let survey = Survey::new(&plant, &[(Vec::new(), goal)], 100, &mut random, || false);
        let mut training = TrainingSet::new(&plant, &survey, &file.guess, 0.5, Settling::Point(&|_| false), &[]);
        training.frame.transform = DMatrix::identity(2, 2);
        let family = Composite::new(&dmatrix![1.5, -0.5; -0.5, 1.0], 8);
        let parameters = family.random(&mut random);
        (Points::new(&training, &grid::states(&plant), Default::default()).unwrap(), family, parameters)
    }

    #[test]
    fn the_count_sharpens_to_the_papers_cardinality() {
        let (points, family, parameters) = van_der_pol();
        let (shape, weights) = (family.shape(), &Descent::new(&family, &points, &parameters).weights());
        let all = Kernel { shape, weights, change: points.change }.values(&points.batch);
        let belongs = |[own, _]: &&[f32; 2]| all.iter().all(|[value, change]| value > own || *change < 0.0);
        let cardinality = all.iter().filter(belongs).count() as f32;
        let count = |margin| points.count(shape, weights, Smoothing { blur: 1e-4, tie: 1e-4, onset: 1e-4, margin }).0;
        // Points that nearly violate may end it a little early.
        assert!((0.95 * cardinality..=cardinality + 1.0).contains(&count(0.0)), "{} of {cardinality}", count(0.0));
        assert!(cardinality > 100.0 && count(0.3) < 0.9 * count(0.0));
    }

    #[test]
    fn the_gradient_matches_differences_with_and_without_the_fused_kernel() {
        let (mut points, family, parameters) = van_der_pol();
        let parameters = DVector::from(parameters);
        for fused in [true, false] {
            points.fused = fused;
            let at = |parameters: DVector<f32>| {
                let parameters = Tensor::from_floats(parameters.as_slice(), &points.device);
                points.gradient(&family, parameters, Smoothing::at(0.0, 0.1))
            };
            let gradient = DVector::from(values(at(parameters.clone()).1.unwrap()));
            for part in [0..24, 24..32] {
                let step = gradient.map_with_location(|i, _, g| g * f32::from(part.contains(&i))).normalize() * 0.02;
                let fall = 0.5 * (at(&parameters - &step).0 - at(&parameters + &step).0);
                assert!((fall / gradient.dot(&step) - 1.0).abs() < 0.05, "{fall}, not {}", gradient.dot(&step));
            }
        }
    }
}
