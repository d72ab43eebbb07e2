//! The vector field and its divergence, with ranged parameters at the middle of their ranges.

use crate::simulate::{BLOCK, Program};
use fearless_simd::{Level, dispatch};
use roacert_verifier::graph::{Binary, Input};
use roacert_verifier::system::System;

/// A continuous-time system, ready to evaluate.
pub struct Field {
    /// The states' ranges.
    pub ranges: Vec<[f64; 2]>,
    parameters: Vec<f64>,
    program: Program,
}

impl Field {
    /// Differentiates the dynamics exactly.
    pub fn new(system: &System) -> Self {
        let (mut graph, mut outputs) = (system.graph.clone(), system.motions());
        let (one, mut divergence) = (graph.integer(1), graph.integer(0));
        for (i, &motion) in (0..).zip(&outputs) {
            let slope = graph.derivatives(&[motion], |node| (node == Input::State(i)).then_some(one))[0];
            divergence = graph.binary(Binary::Add, divergence, slope);
        }
        outputs.push(divergence);
        Self {
            ranges: system.state_ranges(),
            parameters: system.parameter_ranges().iter().map(|[low, high]| low.midpoint(*high)).collect(),
            program: Program::new(system, &graph, &outputs),
        }
    }

    /// Half of each state's range.
    pub fn halves(&self) -> impl Iterator<Item = f64> {
        self.ranges.iter().map(|[low, high]| (high - low) / 2.0)
    }

    /// For each state of one flat list: its rates, then the divergence. What is undefined is not finite.
    pub fn at(&self, states: &[f64]) -> Vec<f64> {
        let (n, mut program, mut values) = (self.ranges.len(), self.program.clone(), Vec::new());
        let mut inputs = vec![[0.0; BLOCK]; n];
        inputs.extend(self.parameters.iter().map(|&parameter| [parameter; BLOCK]));
        for block in states.chunks(BLOCK * n) {
            for (k, &value) in block.iter().enumerate() {
                inputs[k % n][k / n] = value;
            }
            dispatch!(Level::new(), simd => program.run(simd, &inputs));
            for lane in 0..block.len() / n {
                values.extend(program.outputs().map(|row| row[lane]));
            }
        }
        values
    }
}
