//! How finely to cut a sampling period.

use crate::graph::Input;
use crate::system::{Motion, System};

/// No substep is longer than this many of the plant's time constants.
const LONGEST_SUBSTEP: f64 = 0.25;
const MOST_SUBSTEPS: f64 = 1024.0;

/// The number of substeps in a period.
pub fn count(system: &System, period: f64) -> usize {
    (period * fastest_rate(system) / LONGEST_SUBSTEP).ceil().min(MOST_SUBSTEPS) as usize
}

/// Roughly the largest spectral radius of the plant's absolute Jacobian, along a diagonal of the
/// ranges.
pub fn fastest_rate(system: &System) -> f64 {
    let (mut graph, holds, n) = (system.graph.clone(), system.holds(), system.states.len());
    let one = graph.integer(1);
    let moving: Vec<_> = (0..n).filter(|&i| matches!(system.states[i].motion, Motion::Rate(_))).collect();
    let rates: Vec<_> = moving.iter().map(|&i| system.motions()[i]).collect();
    let column = |&j: &usize| graph.derivatives(&rates, |leaf| (leaf == Input::State(j as u8)).then_some(one));
    let columns: Vec<_> = moving.iter().map(column).collect();
    let (states, parameters) = (system.state_ranges(), system.parameter_ranges());
    let radius_at = |share: f64| {
        let along = |[low, high]: [f64; 2]| low + share * (high - low);
        let free = |leaf| match leaf {
            Input::State(i) => along(states[usize::from(i)]),
            Input::Ranged(i) => along(parameters[usize::from(i)]),
            Input::Held(_) => f64::NAN,
        };
        let held = graph.approximate_at(holds, free);
        let input = |leaf| if let Input::Held(i) = leaf { held[usize::from(i)] } else { free(leaf) };
        let matrix: Vec<_> = columns.iter().map(|column| graph.approximate_at(column, input)).collect();
        let power = |v: Vec<f64>| matrix.iter().map(|row| row.iter().zip(&v).map(|(a, v)| a.abs() * v).sum()).collect();
        let size_after = |steps| (0..steps).fold(vec![1.0; matrix.len()], |v, _| power(v)).iter().sum::<f64>();
        (size_after(16) / size_after(8)).sqrt().sqrt().sqrt()
    };
    [0.3, 0.4, 0.5, 0.6, 0.7].map(radius_at).into_iter().filter(|radius| radius.is_finite()).fold(0.0, f64::max)
}
