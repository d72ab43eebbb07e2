//! Finds states that keep the ranges and yet can't be in a trap, since they never settle. Uniform samples miss them.

use super::attractor::SPACING;
use super::trajectory::Fate;
use super::{End, Goal, Plant, Stability, Survey};
use rand::RngExt;

/// Starts of Newton's method.
const GUESSES: usize = 128;
/// Pairs of states for each dimension of a divide.
const PAIRS: usize = 800;
const BISECTIONS: usize = 8;

/// Points that a trap has to go round, as flat lists.
#[derive(Clone, Debug, Default)]
pub struct Barrier {
    /// Unstable equilibria that are clear of the attractor.
    pub repellers: Vec<f64>,
    /// Points between the basins of the attractor's separate parts.
    pub divides: Vec<f64>,
}

impl Barrier {
    /// For each of `goals`, with the parameters that come with it.
    pub fn find(plant: &Plant, goals: &[(Vec<f64>, Goal)], survey: &Survey, random: &mut impl RngExt) -> Self {
        let mut barrier = Self::default();
        let states: Vec<_> = survey.basin().take(2 * PAIRS * (plant.states() - 1).max(1) / goals.len()).collect();
        for (parameters, goal) in goals {
            for guess in plant.uniform_states(GUESSES.div_ceil(goals.len()), random).chunks(plant.states()) {
                let Ok(found) = plant.equilibrium(guess, parameters) else { continue };
                let point = [&found.state[..], parameters].concat();
                let known = barrier.repellers.chunks(point.len()).any(|other| plant.distance(&point, other) < SPACING);
                let clear = plant.distance_to(&point, &survey.attractor) > 8.0 * SPACING;
                if found.stability == Stability::Unstable && clear && !known && plant.motions(&point).safe[0] {
                    barrier.repellers.extend(point);
                }
            }
            barrier.divides.extend(plant.points(&divides(plant, parameters, goal, &states), parameters));
        }
        barrier
    }
}

/// Bisects between pairs of `states` that settle on different parts of the goal.
fn divides(plant: &Plant, parameters: &[f64], goal: &Goal, states: &[&[f64]]) -> Vec<f64> {
    let parts = parts(plant, parameters, goal);
    if parts.iter().all(|&part| part == parts[0]) {
        return Vec::new();
    }
    let destinations = |states: &[f64]| -> Vec<Option<usize>> {
        let fates = plant.follow(&plant.points(states, parameters), goal, &|| false);
        let part = |fate: &Fate| nearest(plant, &goal.centres, &fate.state).map(|centre| parts[centre]);
        fates.iter().map(|fate| part(fate).filter(|_| fate.end == End::Arrived)).collect()
    };
    let ends = destinations(&states.concat());
    let split = states.as_chunks::<2>().0.iter().zip(ends.as_chunks::<2>().0).filter(|(_, ends)| ends[0] != ends[1]);
    let mut pairs: Vec<_> = split.map(|(pair, ends)| ([pair[0].to_vec(), pair[1].to_vec()], ends[0])).collect();
    let mut middles = Vec::new();
    for _ in 0..BISECTIONS {
        middles = pairs.iter().flat_map(|([a, b], _)| a.iter().zip(b).map(|(a, b)| a.midpoint(*b))).collect();
        let halves = middles.chunks(plant.states()).zip(destinations(&middles));
        for ((pair, first_end), (middle, end)) in pairs.iter_mut().zip(halves) {
            pair[usize::from(end != *first_end)].copy_from_slice(middle);
        }
    }
    middles
}

/// The index of the centre nearest to `state`.
fn nearest(plant: &Plant, centres: &[Vec<f64>], state: &[f64]) -> Option<usize> {
    let gaps = centres.iter().map(|centre| plant.distance(state, centre)).enumerate();
    gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

/// A number for each of the goal's centres, shared by those that short gaps or trajectories link. Gaps alone
/// would split a cycle where it runs fast.
fn parts(plant: &Plant, parameters: &[f64], Goal { centres, radius, horizon }: &Goal) -> Vec<usize> {
    let pairs = (0..centres.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
    let mut links: Vec<_> = pairs.filter(|&(i, j)| plant.distance(&centres[i], &centres[j]) < 4.0 * radius).collect();
    for share in [0.01, 0.037, 0.13] {
        let fates = plant.advance(&plant.points(&centres.concat(), parameters), share * horizon, &|| false);
        links.extend(fates.iter().enumerate().filter_map(|(i, fate)| Some((i, nearest(plant, centres, &fate.state)?))));
    }
    let mut parts: Vec<_> = (0..centres.len()).collect();
    for (i, j) in links {
        let (from, to) = (parts[i], parts[j]);
        parts.iter_mut().filter(|part| **part == from).for_each(|part| *part = to);
    }
    parts
}
