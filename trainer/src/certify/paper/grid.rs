//! The paper's grid, and the check of a cube around each of its points.

use crate::certify::proposal::value;
use crate::simulate::Plant;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::{Budget, first_unproved_cube};

/// Points along each state.
pub const SIDE: usize = 50;
/// With more states, the grid has too many points to train on.
pub const MOST_STATES: usize = 2;
/// A cube that takes more boxes than this is dropped as if it held a counterexample.
const BOXES: u64 = 20_000;

/// What the check of the cubes leaves.
pub struct Proposal {
    /// The number of cubes below the lowest that is dropped.
    pub cubes: usize,
    /// Just below V at that one's grid point.
    pub level: f32,
}

/// Evenly spaced states, from end to end of each range.
pub fn states(plant: &Plant) -> Vec<f64> {
    let state = |index: usize| {
        plant.ranges.iter().enumerate().map(move |(i, [low, high])| {
            let share = (index / SIDE.pow(i as u32) % SIDE) as f64 / (SIDE - 1) as f64;
            low * (1.0 - share) + high * share
        })
    };
    (0..SIDE.pow(plant.states() as u32)).flat_map(state).collect()
}

/// Checks the cubes for the certificate's V. None if no cube is left, or the time runs out.
///
/// A cube is dropped, with all higher ones, unless its grid point is safe and V is proved to fall on all
/// of it that is `epsilon` or more from V's centre.
pub fn propose(certificate: &Certificate, plant: &Plant, epsilon: f64, budget: Budget) -> Option<Proposal> {
    let states = states(plant);
    let points = states.chunks(plant.states()).zip(plant.motions(&states).safe);
    let mut points: Vec<_> = points.map(|(state, safe)| (value(&certificate.network, state), state, safe)).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));

    let side = |(x, &[low, high]): (&f64, &[f64; 2])| {
        let reach = 0.5 * (high - low) / (SIDE - 1) as f64;
        Ball::spanning(low.max(x - reach), high.min(x + reach))
    };
    let allowed = points.iter().take_while(|(.., safe)| *safe);
    let cubes: Vec<Vec<_>> = allowed.map(|(_, state, _)| state.iter().zip(&plant.ranges).map(side).collect()).collect();
    let kept =
        first_unproved_cube(certificate, &cubes, epsilon, &Budget { boxes: BOXES, ..budget }).unwrap_or(cubes.len());
    let level = points.get(kept).map_or(f32::MAX, |point| point.0.next_down());
    (kept > 0 && !budget.is_out_of_time()).then_some(Proposal { cubes: kept, level })
}
