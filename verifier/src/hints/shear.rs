//! The directions in which boxes should lie.
//!
//! A quadratic V is bounded exactly on boxes along its own axes. A neuron needs boxes that are thin across it and no
//! thinner along it, and so does a steep switch in the dynamics, such as smoothed dry friction.

use super::axes::{along, turned};
use crate::certificate::Certificate;
use crate::graph::{Id, Input, Node, Unary};
use crate::network::Network;
use crate::region::Axes;
use crate::system::{Motion, System};

/// A switch is steep if its argument changes this much from the middle of the ranges to their ends.
const STEEP: f64 = 20.0;
/// The weight of the ranges' own directions beside a network's. Without them, its cube could overshoot the ranges by far,
/// and the dynamics would see long boxes.
const RANGES: f64 = 0.2;

/// Boxes should be round in the norm `|rows * x|`.
pub struct Metric {
    rows: Vec<Vec<f64>>,
    has_neurons: bool,
}

impl Metric {
    pub fn new(certificate: &Certificate) -> Self {
        let Certificate { system, network, .. } = certificate;
        if network.layers.is_empty() {
            let scaled =
                |row: &Vec<f32>| row.iter().zip(&network.scale).map(|(&r, &s)| f64::from(r) * f64::from(s)).collect();
            return Self { rows: network.factor.iter().map(scaled).collect(), has_neurons: false };
        }
        let halves: Vec<_> = system.state_ranges().iter().map(|[low, high]| 0.5 * (high - low)).collect();
        let mut rows = switch_slopes(certificate);
        rows.retain(|row| row.iter().zip(&halves).map(|(slope, half)| slope.abs() * half).sum::<f64>() > STEEP);
        let unit = |(i, half): (usize, &f64)| (0..halves.len()).map(|j| f64::from(i == j) * RANGES / half).collect();
        rows.extend(neuron_slopes(network).into_iter().chain(halves.iter().enumerate().map(unit)));
        Self { rows, has_neurons: true }
    }

    /// The axes of boxes, over every state but `fixed`.
    pub fn axes(&self, fixed: Option<usize>) -> Option<Axes> {
        let free = |row: &Vec<f64>| (0..row.len()).filter(|&i| Some(i) != fixed).map(|i| row[i]).collect();
        let round = along(self.shear(fixed)?);
        Some(if self.has_neurons { turned(round, &Vec::from_iter(self.rows.iter().map(free))) } else { round })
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

/// Unshears the states that are updated at a tick. Noise enters those at its full size, and should lie along one side.
pub fn along_updates(mut shear: Vec<Vec<f64>>, system: &System) -> Vec<Vec<f64>> {
    for (j, _) in system.states.iter().enumerate().filter(|(_, state)| matches!(state.motion, Motion::Update(_))) {
        shear[..j].iter_mut().for_each(|row| row[j] = 0.0);
    }
    shear
}

/// For each tanh and arctangent in the motion but for its networks, its argument's gradient at V's centre.
fn switch_slopes(Certificate { system, network, .. }: &Certificate) -> Vec<Vec<f64>> {
    let (mut graph, parameters) = (system.graph.clone(), system.parameter_ranges());
    let argument = |id| if let Node::Unary(Unary::Tanh | Unary::Atan, a) = graph.node(id) { Some(a) } else { None };
    let switches: Vec<Id> = system.outside_networks(&system.motions()).into_iter().filter_map(argument).collect();
    let (one, mut slopes) = (graph.integer(1), vec![Vec::new(); switches.len()]);
    for j in 0..system.states.len() {
        let column = graph.derivatives(&switches, |leaf| (leaf == Input::State(j as u8)).then_some(one));
        let column = graph.approximate_at(&column, |leaf| match leaf {
            Input::State(i) => network.centre[usize::from(i)].into(),
            Input::Ranged(i) => parameters[usize::from(i)][0],
            Input::Held(_) => 0.0,
        });
        // Rounded, so that the last digits of a platform's sine don't give it other tiles.
        slopes.iter_mut().zip(column).for_each(|(row, slope)| row.push(f64::from(slope as f32)));
    }
    slopes
}

/// The first layer's weights on the states, each neuron's by its importance. Together they weigh as much as the ranges.
fn neuron_slopes(network: &Network) -> Vec<Vec<f64>> {
    let weighted =
        |(neuron, weight): (&Vec<f32>, f64)| neuron[1..].iter().map(|&w| f64::from(w) * weight.sqrt()).collect();
    let rows: Vec<Vec<f64>> = network.layers[0].iter().zip(importance(network)).map(weighted).collect();
    let gain =
        (network.scale.len() as f64 / rows.iter().flatten().fold(f64::MIN_POSITIVE, |sum, x| sum + x * x)).sqrt();
    rows.iter()
        .map(|row| row.iter().zip(&network.scale).map(|(x, &scale)| x * f64::from(scale) * gain).collect())
        .collect()
}

/// Roughly how much each neuron of the first layer can move V's outputs.
fn importance(network: &Network) -> Vec<f64> {
    let through = |rows: Vec<&[f32]>, weights: Vec<f64>| -> Vec<f64> {
        let column = |j: usize| rows.iter().zip(&weights).map(|(row, w)| (f64::from(row[j]) * w).powi(2)).sum::<f64>();
        (0..rows.first().map_or(0, |row| row.len())).map(|j| column(j).sqrt()).collect()
    };
    let last = through(network.output_weights.iter().map(Vec::as_slice).collect(), vec![1.0; network.offsets.len()]);
    let inner = network.layers.iter().skip(1).rev();
    inner.fold(last, |weights, layer| through(layer.iter().map(|neuron| &neuron[1..]).collect(), weights))
}
