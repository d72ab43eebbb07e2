//! Expressions evaluated at a block of points at once, with no guarantee on rounding.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use roacert_verifier::enclosure::smooth::Smooth;
use roacert_verifier::enclosure::{LANES, Lanes};
use roacert_verifier::graph::{Binary, Graph, Id, Node, Unary};
use roacert_verifier::system::System;
use std::f64::consts::FRAC_PI_2;

/// The points that are evaluated together.
pub const BLOCK: usize = 32;
/// One number for each point of a block.
pub type Row = [f64; BLOCK];

/// A list of steps with its registers. The inputs are the states, the ranged parameters, then the held values.
#[derive(Clone, Debug)]
pub struct Program {
    /// Where each input that is read goes.
    loads: Vec<(usize, usize)>,
    /// A register, and the node that computes it from earlier registers.
    steps: Vec<(usize, Node)>,
    registers: Vec<Row>,
    outputs: Vec<usize>,
}

impl Program {
    /// Lowers `outputs`, which are nodes of `graph`: the system's own, or one that extends it.
    pub fn new(system: &System, graph: &Graph, outputs: &[Id]) -> Self {
        let needed = graph.needed(outputs);
        let place = |id: Id| needed.partition_point(|&other| other < id);
        let constants = graph.approximate_at(&needed, |_| f64::NAN);
        let (n, p) = (system.states.len(), system.ranged.len());
        let (mut loads, mut steps) = (Vec::new(), Vec::new());
        for (register, &id) in needed.iter().enumerate().filter(|&(register, _)| constants[register].is_nan()) {
            match graph.node(id) {
                Node::State(i) => loads.push((register, i.into())),
                Node::Ranged(i) => loads.push((register, n + usize::from(i))),
                Node::Held(i) => loads.push((register, n + p + usize::from(i))),
                Node::Unary(op, a) => steps.push((register, Node::Unary(op, place(a) as Id))),
                Node::Binary(op, a, b) => steps.push((register, Node::Binary(op, place(a) as Id, place(b) as Id))),
                Node::Decimal { .. } | Node::Pi => {}
            }
        }
        let registers = constants.iter().map(|&value| [value; BLOCK]).collect();
        Self { loads, steps, registers, outputs: outputs.iter().map(|&id| place(id)).collect() }
    }

    /// The outputs of the last run. What is undefined is NaN.
    #[inline(always)]
    pub fn outputs(&self) -> impl Iterator<Item = &Row> {
        self.outputs.iter().map(|&register| &self.registers[register])
    }

    /// Evaluates the outputs.
    #[simd]
    pub fn run<S: Simd>(&mut self, simd: S, inputs: &[Row]) {
        for &(register, input) in &self.loads {
            self.registers[register] = inputs[input];
        }
        for &(register, node) in &self.steps {
            let (earlier, [result, ..]) = self.registers.split_at_mut(register) else { break };
            macro_rules! each {
                (|$a:ident = $i:ident, $b:ident = $j:ident| $value:expr) => {
                    for k in (0..BLOCK).step_by(LANES) {
                        let $a = Lanes::from_slice(simd, &earlier[$i as usize][k..k + LANES]);
                        let $b = Lanes::from_slice(simd, &earlier[$j as usize][k..k + LANES]);
                        // The product carries the NaN that a clamp or a comparison would drop.
                        $a.mul_add($b * 0.0, $value).store_slice(&mut result[k..k + LANES]);
                    }
                };
            }
            let (zero, nan) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, f64::NAN));
            match node {
                Node::Binary(Binary::Add, i, j) => each!(|a = i, b = j| a + b),
                Node::Binary(Binary::Sub, i, j) => each!(|a = i, b = j| a - b),
                Node::Binary(Binary::Mul, i, j) => each!(|a = i, b = j| a * b),
                Node::Binary(Binary::Div, i, j) => each!(|a = i, b = j| a / b),
                Node::Binary(Binary::Min, i, j) => each!(|a = i, b = j| a.min(b)),
                Node::Binary(Binary::Max, i, j) => each!(|a = i, b = j| a.max(b)),
                Node::Unary(Unary::Neg, i) => each!(|a = i, b = i| -a),
                Node::Unary(Unary::Square, i) => each!(|a = i, b = i| a * a),
                Node::Unary(Unary::Abs, i) => each!(|a = i, b = i| a.abs()),
                Node::Unary(Unary::Sqrt, i) => each!(|a = i, b = i| a.sqrt()),
                Node::Unary(Unary::Exp, i) => each!(|a = i, b = i| Smooth::Exp.at(a)),
                Node::Unary(Unary::Ln, i) => each!(|a = i, b = i| a.simd_gt(0.0).select(Smooth::Ln.at(a), nan)),
                Node::Unary(Unary::Sin, i) => each!(|a = i, b = i| Smooth::Sin.at(a)),
                Node::Unary(Unary::Cos, i) => each!(|a = i, b = i| Smooth::Sin.at(a + FRAC_PI_2)),
                Node::Unary(Unary::Atan, i) => each!(|a = i, b = i| Smooth::Atan.at(a)),
                Node::Unary(Unary::Tanh, i) => each!(|a = i, b = i| Smooth::Tanh.at(a)),
                Node::Unary(Unary::Step, i) => each!(|a = i, b = i| a.simd_gt(0.0).select(zero + 1.0, zero)),
                _ => {}
            }
        }
    }
}
