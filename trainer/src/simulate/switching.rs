//! The surfaces on which `min`, `max`, `abs`, `tanh` and `atan` switch, and the jumps. dV/dt has ridges along them, which uniform
//! samples and round steps both miss.

use super::jumps;
use super::program::Program;
use super::rows::BLOCK;
use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;
use roacert_verifier::graph::{Binary, Input, Node, Unary};
use roacert_verifier::system::System;

/// Only this many are followed, since each costs an evaluation at every point.
const MOST_SURFACES: usize = 32;

/// A system's switching surfaces.
#[derive(Clone, Debug)]
pub struct SwitchingSurfaces {
    count: usize,
    width: usize,
    /// For each surface a function that is zero on it; then their slopes, state by state.
    program: Program,
}

impl SwitchingSurfaces {
    /// Those that the state at a tick decides.
    pub fn new(system: &System) -> Self {
        let mut graph = system.graph.clone();
        let motions = [&system.motions()[..], system.holds()].concat();
        let mut reads_held = vec![false; graph.nodes().len()];
        for id in graph.needed(&motions) {
            let node = graph.node(id);
            reads_held[id as usize] = matches!(node, Node::Held(_)) || node.operands().any(|a| reads_held[a as usize]);
        }
        let shoulder = graph.push(Node::Decimal { digits: 15, exponent: -1 });
        let leads_of = |id| match graph.node(id) {
            Node::Binary(Binary::Min | Binary::Max, a, b) => vec![graph.binary(Binary::Sub, a, b)],
            Node::Unary(Unary::Abs, a) => vec![a],
            // The worst is on one side of a jump, and only just.
            jump @ Node::Unary(Unary::Switch | Unary::Floor, _) => {
                let Some((lead, width)) = jumps::lead(system, &mut graph, jump, id) else { return Vec::new() };
                let gap = jumps::number(&mut graph, 0.01 * width);
                [Binary::Add, Binary::Sub].map(|op| graph.binary(op, lead, gap)).into()
            }
            // A smoothed switch bends at its two shoulders.
            Node::Unary(Unary::Tanh | Unary::Atan, a) => {
                [Binary::Add, Binary::Sub].map(|op| graph.binary(op, a, shoulder)).into()
            }
            Node::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..)
            | Node::Unary(Unary::Neg | Unary::Square | Unary::Sqrt | Unary::Step, _)
            | Node::Unary(Unary::Exp | Unary::Ln | Unary::Sin | Unary::Cos | Unary::Softplus, _)
            | Node::Decimal { .. }
            | Node::Pi
            | Node::Single(_)
            | Node::State(_)
            | Node::Ranged(_)
            | Node::Held(_) => Vec::new(),
        };
        // A network has too many surfaces to follow, and each bends the motion only a little. Those of its outputs count.
        let outputs = system.networks.iter().flat_map(|network| &network.outputs).copied();
        let decided =
            system.outside_networks(&motions).into_iter().chain(outputs).filter(|&id| !reads_held[id as usize]);
        let leads: Vec<_> = decided.flat_map(leads_of).take(MOST_SURFACES).collect();
        let (one, n) = (graph.integer(1), system.states.len());
        let slopes =
            (0..n).flat_map(|i| graph.derivatives(&leads, |leaf| (leaf == Input::State(i as u8)).then_some(one)));
        let outputs: Vec<_> = leads.iter().copied().chain(slopes).collect();
        Self { count: leads.len(), width: n + system.ranged.len(), program: Program::new(system, &graph, &outputs) }
    }

    /// Whether the motion is smooth.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Moves each point onto its nearest surface, by one step of Newton's method, if that is within
    /// `reach(index)`. The columns of `axes` are unit steps at right angles.
    pub fn snap(&self, points: &mut [f64], axes: &DMatrix<f64>, mut reach: impl FnMut(usize) -> f64) {
        if self.is_empty() {
            return;
        }
        let (n, metric) = (axes.nrows(), axes * axes.transpose());
        let (mut program, mut inputs) = (self.program.clone(), vec![[0.0; BLOCK]; self.width]);
        let [mut outputs, mut normals] = [1 + n, n].map(|columns| DMatrix::zeros(self.count * BLOCK, columns));
        for (block, points) in points.chunks_mut(BLOCK * self.width).enumerate() {
            for (k, &value) in points.iter().enumerate() {
                inputs[k % self.width][k / self.width] = value;
            }
            dispatch!(Level::new(), simd => program.run(simd, &inputs));
            // A row for each surface and point: the lead, and its slopes.
            outputs
                .as_mut_slice()
                .chunks_mut(BLOCK)
                .zip(program.outputs())
                .for_each(|(to, row)| to.copy_from_slice(row));
            let (leads, slopes) = (outputs.column(0), outputs.columns(1, n));
            slopes.mul_to(&metric, &mut normals);
            let steps = leads.component_div(&normals.component_mul(&slopes).column_sum());
            for (lane, point) in points.chunks_mut(self.width).enumerate() {
                let (most, distance) = (reach(block * BLOCK + lane).powi(2), |row: usize| steps[row] * leads[row]);
                // Where a clamp's other side is active, this one has no slope, and its distance is infinite or NaN.
                let within_reach = (lane..steps.len()).step_by(BLOCK).filter(|&row| distance(row) < most);
                if let Some(row) = within_reach.min_by(|&a, &b| distance(a).total_cmp(&distance(b))) {
                    point.iter_mut().zip(&normals.row(row)).for_each(|(x, normal)| *x -= steps[row] * normal);
                }
            }
        }
    }
}
