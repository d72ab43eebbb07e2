//! Looks for the points where V comes nearest to failing, by random local search.

use super::batch::{Loss, Role};
use super::ground::Ground;
use super::kernel::Kernel;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

/// Points that climb together on one thread.
const PACK: usize = 256;

/// What a hunt found.
pub struct Finds {
    /// The points where the climbs ended, as one flat list.
    pub points: Vec<f64>,
    /// The lowest V, above the loss's inner level, at which an obligation really failed.
    pub level: f32,
}

/// Climbs the loss's violation from each of `starts`, for `steps` steps.
pub fn hunt(ground: &Ground, kernel: Kernel, loss: &Loss, mut starts: Vec<f64>, steps: usize, seed: u64) -> Finds {
    let width = ground.plant.width();
    let climb = |(index, points): (usize, &mut [f64])| {
        let mut random = Pcg64Mcg::seed_from_u64(seed.wrapping_add(index as u64));
        let mut level = f32::MAX;
        let mut heights = vec![f32::MIN; points.len() / width];
        let mut lengths: Vec<_> = heights.iter().map(|_| 0.1 * 0.05f64.powf(random.random())).collect();
        let mut trials = points.to_vec();
        for _ in 0..=steps {
            let batch = ground.batch(&trials, |_, role| role);
            let samples = kernel.values(&batch).into_iter().zip(trials.chunks_mut(width).zip(points.chunks_mut(width)));
            for (k, ([value, change], (trial, point))) in samples.enumerate() {
                let role = batch.get(k).1;
                let fails = role.bias == Role::FORBIDDEN || role.bias == 0.0 && change >= 0.0;
                if fails && loss.inner.is_none_or(|inner| value > 10.0 * inner) {
                    level = level.min(value);
                }
                let height = loss.violation(value, change, role);
                // About one step in five succeeds at the best length.
                if height > heights[k] {
                    (heights[k], lengths[k]) = (height, (lengths[k] * 1.6).min(0.3));
                    point.copy_from_slice(trial);
                } else {
                    lengths[k] *= 0.89;
                    trial.copy_from_slice(point);
                }
                ground.nudge(trial, lengths[k], &mut random);
            }
        }
        level
    };
    let level = starts.par_chunks_mut(PACK * width).enumerate().map(climb).reduce(|| f32::MAX, f32::min);
    Finds { points: starts, level }
}
