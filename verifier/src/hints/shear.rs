//! The directions in which boxes should lie.
//!
//! A quadratic V is bounded exactly on boxes along its own axes. A steep switch in the dynamics, such
//! as smoothed dry friction, needs boxes that are thin across it and no thinner along it.

use crate::certificate::Certificate;
use crate::graph::{Id, Input, Node, Unary};

/// A switch is steep if its argument changes this much from the middle of the ranges to their ends.
const STEEP: f64 = 20.0;

/// Boxes should be round in the norm `|rows * x|`, or in the ranges' own if there are no rows.
pub struct Metric {
    rows: Vec<Vec<f64>>,
}

impl Metric {
    pub fn new(certificate: &Certificate) -> Self {
        let Certificate { system, network, .. } = certificate;
        if network.layers.is_empty() {
            let scaled =
                |row: &Vec<f32>| row.iter().zip(&network.scale).map(|(&r, &s)| f64::from(r) * f64::from(s)).collect();
            return Self { rows: network.factor.iter().map(scaled).collect() };
        }
        let halves: Vec<_> = system.state_ranges().iter().map(|[low, high]| 0.5 * (high - low)).collect();
        let mut rows = switch_slopes(certificate);
        rows.retain(|row| row.iter().zip(&halves).map(|(slope, half)| slope.abs() * half).sum::<f64>() > STEEP);
        if !rows.is_empty() {
            rows.extend(
                halves
                    .iter()
                    .enumerate()
                    .map(|(i, half)| (0..halves.len()).map(|j| f64::from(i == j) / half).collect()),
            );
        }
        Self { rows }
    }

    /// An upper triangular factor of the metric on every state but `fixed`.
    ///
    /// This is Cholesky's method, written out because a library for it would double the verifier's build time.
    pub fn shear(&self, fixed: Option<usize>) -> Option<Vec<Vec<f64>>> {
        let free: Vec<_> = (0..self.rows.first()?.len()).filter(|&i| Some(i) != fixed).collect();
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for i in 0..free.len() {
            let product = |rows: &[Vec<f64>], i: usize, j: usize| rows.iter().map(|row| row[i] * row[j]).sum::<f64>();
            let rest = |j: usize| product(&self.rows, free[i], free[j]) - product(&factor, i, j);
            let pivot = Some(rest(i)).filter(|&square| square > 0.0)?.sqrt();
            factor.push((0..free.len()).map(|j| if j < i { 0.0 } else { rest(j) / pivot }).collect());
        }
        Some(factor)
    }
}

/// For each tanh and arctangent in the motion, its argument's gradient at V's centre.
fn switch_slopes(Certificate { system, network, .. }: &Certificate) -> Vec<Vec<f64>> {
    let (mut graph, parameters) = (system.graph.clone(), system.parameter_ranges());
    let argument = |id| if let Node::Unary(Unary::Tanh | Unary::Atan, a) = graph.node(id) { Some(a) } else { None };
    let switches: Vec<Id> = graph.needed(&system.motions()).into_iter().filter_map(argument).collect();
    let (one, mut slopes) = (graph.integer(1), vec![Vec::new(); switches.len()]);
    for j in 0..system.states.len() {
        let column = graph.derivatives(&switches, |leaf| (leaf == Input::State(j as u8)).then_some(one));
        let column = graph.approximate_at(&column, |leaf| match leaf {
            Input::State(i) => network.centre[usize::from(i)].into(),
            Input::Ranged(i) => parameters[usize::from(i)][0],
            Input::Held(_) => 0.0,
        });
        slopes.iter_mut().zip(column).for_each(|(row, slope)| row.push(slope));
    }
    slopes
}
