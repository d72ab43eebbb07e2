//! Looks for the points where V comes nearest to failing, by random local search.

use super::batch::Role;
use super::kernel::Kernel;
use super::loss::Loss;
use super::training_set::TrainingSet;
use crate::tuning::between;
use crate::tuning::falsifier::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

/// What the falsifier found.
pub struct Finds {
    /// The points where the climbs ended, as one flat list.
    pub points: Vec<f64>,
    /// The lowest V, well above the loss's inner level, at which an obligation really failed.
    pub level: f32,
    /// The highest V below that at which one did.
    pub inner: f32,
}

/// How far to climb.
#[derive(Clone, Copy)]
pub struct Climb {
    pub steps: usize,
    /// Violations are sought below this level.
    pub level: f32,
    /// Whether low climbers join high ones, and some go by angles. That finds the worst violation sooner, but too few others to learn from.
    pub is_thorough: bool,
    pub seed: u64,
}

/// Climbs the loss's violation from each of `starts`, to the last step or until `stop`.
pub fn falsify(
    training: &TrainingSet,
    kernel: Kernel,
    loss: &Loss,
    mut starts: Vec<f64>,
    Climb { steps, level: rim, is_thorough, seed }: Climb,
    stop: impl Fn() -> bool + Sync,
) -> Finds {
    let width = training.plant.width();
    let climb = |(index, points): (usize, &mut [f64])| {
        let mut random = Pcg64Mcg::seed_from_u64(seed.wrapping_add(index as u64));
        let (mut level, mut inner) = (f32::MAX, 0f32);
        let mut heights = vec![[f32::MIN; 2]; points.len() / width];
        let mut lengths: Vec<_> = heights.iter().map(|_| between(FIRST_STEPS, random.random())).collect();
        let mut trials = points.to_vec();
        for step in (0..=steps).take_while(|&step| step == 0 || !stop()) {
            let batch = training.batch(&trials, |_, role| role);
            let ridge = between(RIDGE, step as f64 / steps as f64) as f32;
            let samples = kernel.values(&batch).into_iter().zip(trials.chunks(width).zip(points.chunks_mut(width)));
            for (k, ([value, change], (trial, point))) in samples.enumerate() {
                let role = batch.get(k).1;
                let fails = role.bias == Role::FORBIDDEN || role.bias == 0.0 && change >= 0.0;
                // Half way from the inner level to the rim's, in equal ratios.
                if fails && loss.inner.is_none_or(|inner| value * value > inner) {
                    level = level.min(value);
                } else if fails {
                    inner = inner.max(value);
                }
                // Where a stiff loop moves fast, a violation is a needle in V's rate but a broad hill in the angle between the
                // motion and V's gradient. So every other pack divides the rate by all of the speed.
                let softness = if is_thorough && index % 2 == 0 { role.softness.powi(2) } else { role.softness };
                let height = loss.rate_and_room(value, change, Role { softness, ..role }, rim);
                if soft_min(height, ridge) > soft_min(heights[k], ridge) {
                    (heights[k], lengths[k]) = (height, (lengths[k] * GROWTH).min(LONGEST_STEP));
                    point.copy_from_slice(trial);
                } else {
                    lengths[k] *= SHRINKAGE;
                }
            }
            if is_thorough && (step + 1).is_multiple_of(CULL_INTERVAL) {
                let mut order: Vec<_> = (0..heights.len()).collect();
                order.sort_by(|&a, &b| soft_min(heights[a], ridge).total_cmp(&soft_min(heights[b], ridge)));
                for (&worse, &better) in order.iter().zip(order.iter().rev()).take(order.len() / CULLED) {
                    (heights[worse], lengths[worse]) = (heights[better], lengths[better]);
                    points.copy_within(better * width..(better + 1) * width, worse * width);
                }
            }
            trials.copy_from_slice(points);
            let flips = training.plant.disturbances > 0 && step % 3 == 0;
            for (trial, &length) in trials.chunks_mut(width).zip(&lengths) {
                if flips {
                    training.flip(trial, &mut random);
                } else {
                    training.nudge(trial, length, &mut random);
                }
            }
            training.snap(&mut trials, |k| if random.random() { SNAP_REACH * lengths[k] } else { 0.0 });
        }
        (level, inner)
    };
    let packs = starts.par_chunks_mut(PACK * width).enumerate().map(climb);
    let (level, inner) = packs.reduce(|| (f32::MAX, 0.0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    Finds { points: starts, level, inner }
}

/// The lesser of two, rounded off where they are within about `width` of each other.
fn soft_min([a, b]: [f32; 2], width: f32) -> f32 {
    let gap = (a - b).abs();
    a.min(b) - 0.5 * width * width / (gap + (gap * gap + width * width).sqrt())
}

/// The `count` of `points` with the largest violation.
pub fn hardest(training: &TrainingSet, kernel: Kernel, loss: &Loss, points: &[f64], count: usize) -> Vec<f64> {
    let batch = training.batch(points, |_, role| role);
    let violation = |(index, [value, change]): (usize, [f32; 2])| loss.violation(value, change, batch.get(index).1);
    let violations = kernel.values(&batch).into_iter().enumerate().map(violation);
    let mut ranked: Vec<_> = violations.zip(points.chunks(training.plant.width())).collect();
    ranked.par_sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.iter().take(count).flat_map(|(_, point)| *point).copied().collect()
}
