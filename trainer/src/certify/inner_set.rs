//! A proposal's inner set about a point: where its level lies, and how wide it is.

use super::problem::Problem;
use super::proposal::Inner;
use crate::learn::inner::{Rim, RimStates};
use crate::learn::training_set::Settling;
use crate::simulate::Plant;
use crate::tuning::inner::{HEADROOM, NARROW, RIM_STATES};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use roacert_verifier::network::{Function, Network};

/// The draws that find a rim's shape.
const DRAWS: usize = 4;
/// The levels of a quadratic that are sampled, each this many times the next.
const SHELLS: i32 = 40;
const SHELL: f32 = 1.5;

/// States on the rim of `V <= level`.
pub fn rim(plant: &Plant, spine: &[Vec<f64>], function: &Function, level: f32) -> RimStates {
    let (mut rim, random) = (Rim::new(plant, spine), &mut Pcg64Mcg::seed_from_u64(0));
    let values = |states: &[f64]| states.par_chunks(plant.states()).map(|state| function.value(state) as f32).collect();
    (0..DRAWS).for_each(|_| _ = rim.draw(level, RIM_STATES / 4, values, random));
    rim.draw(level, RIM_STATES, values, random)
}

/// How many times wider than the simulated attractor the inner set is: the geometric mean over the states.
pub fn looseness(Problem { plant, aim, survey, .. }: &Problem, network: &Network, level: f32) -> f64 {
    let (extents, n) = (rim(plant, &aim.spine, &network.function(), level).extents, plant.moving());
    let ratio = |(i, (extent, half)): (usize, (&f64, f64))| {
        let offset =
            |state: &Vec<f64>| aim.spine.iter().find(|rest| rest[n..] == state[n..]).map(|rest| state[i] - rest[i]);
        let simulated = survey.attractor.iter().filter_map(offset).fold(0.0, |most, offset| offset.abs().max(most));
        ((extent + NARROW * half) / (simulated + NARROW * half)).max(1.0)
    };
    extents.iter().zip(plant.half_ranges()).enumerate().map(ratio).product::<f64>().powf(1.0 / n as f64)
}

/// How much V changes at each of `points`: per second, or over a tick. It is NaN where the motion is not safe.
pub fn changes(plant: &Plant, function: &Function, points: &[f64]) -> Vec<f64> {
    let motions = plant.motions(points);
    let change = |((point, motion), &is_safe): ((&[f64], &[f64]), &bool)| match plant.period {
        _ if !is_safe => f64::NAN,
        Some(_) => {
            function.value(&Vec::from_iter(point.iter().zip(motion).map(|(x, step)| x + step))) - function.value(point)
        }
        None => function.approximate(point, motion).1,
    };
    points.chunks(plant.width()).zip(motions.values.chunks(plant.states())).zip(&motions.safe).map(change).collect()
}

/// For a quadratic of any scale, the longest run of sampled levels at which it falls: its top, and its foot.
pub fn sampled_levels(problem: &Problem, network: &Network) -> Option<(f32, Inner)> {
    let (plant, function, random) = (problem.plant, network.function(), &mut Pcg64Mcg::seed_from_u64(0));
    let (training, rest) = (problem.training_set(Settling::Point(&|_| false)), problem.aim.spine.iter());
    let top = problem.survey.basin().map(|state| function.value(state) as f32).fold(0.0, f32::max);
    let unit = rim(plant, &problem.aim.spine, &function, top * SHELL.powi(-SHELLS / 2)).even;
    let falls = |shell: &i32| {
        let (factor, mut states) = (f64::from(SHELL.powi(shell - SHELLS / 2)).sqrt(), unit.clone());
        for state in states.chunks_mut(plant.states()) {
            let centre = rest.clone().find(|centre| centre[plant.moving()..] == state[plant.moving()..]);
            state
                .iter_mut()
                .zip(centre.into_iter().flatten())
                .for_each(|(x, centre)| *x = centre + (*x - centre) * factor);
        }
        let mut points = training.with_parameters(&states, random);
        // On a face, the flow must point inward.
        training.confine(&mut points);
        changes(plant, &function, &points).into_iter().all(|change| change < 0.0)
    };
    let good: Vec<_> = (0..=SHELLS).filter(falls).collect();
    let run = good.chunk_by(|a, b| a + 1 == *b).max_by_key(|run| run.len())?;
    let [foot, top] = [run[0] - 1, run[run.len() - 1] + 1].map(|shell| top * SHELL.powi(shell - SHELLS));
    Some((top, Inner { start: HEADROOM * foot, most: (foot * top).sqrt() }))
}
