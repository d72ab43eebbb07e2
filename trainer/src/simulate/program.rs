//! Expressions evaluated at a block of points at once, with no guarantee on rounding.

use super::rows::{BLOCK, Row};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::enclosure::smooth::Smooth;
use roacert_verifier::enclosure::{LANES, Lanes};
use roacert_verifier::graph::{Binary, Graph, Id, Layer, Node, Stage, Unary};
use roacert_verifier::system::System;
use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

/// The most by which [`Program::jitter`] moves a result, as a share of it: well above a real rounding.
pub const JITTER: f64 = 16.0 * f64::EPSILON;

/// A list of steps with its registers. The inputs are the states, the ranged parameters, then the held values.
/// A clone shares the steps.
#[derive(Clone, Debug)]
pub struct Program {
    code: Arc<Code>,
    registers: Vec<Row>,
    jitter: Option<Pcg64Mcg>,
}

#[derive(Debug, Default)]
struct Code {
    /// The register of each input that is read, and that input.
    loads: Vec<(usize, usize)>,
    /// A register, and how to compute it.
    steps: Vec<(usize, Operation)>,
    /// For each layer, the registers that it reads.
    inputs: Vec<Vec<usize>>,
    neurons: Vec<Neuron>,
    outputs: Vec<usize>,
}

/// A weighted sum.
#[derive(Debug)]
struct Neuron {
    layer: usize,
    bias: f64,
    weights: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    Neuron(usize),
}

#[derive(Clone, Copy, Debug)]
enum Operand {
    Register(usize),
    Constant(f64),
}

impl Program {
    /// Lowers `outputs`, which are nodes of `graph`: the system's own, or one that extends it.
    pub fn new(system: &System, graph: &Graph, outputs: &[Id]) -> Self {
        let stages = graph.stages(outputs);
        let mut last_user = vec![0; graph.nodes().len()];
        for (index, stage) in stages.iter().enumerate() {
            operands(graph, stage).into_iter().for_each(|operand| last_user[operand as usize] = index);
        }
        outputs.iter().for_each(|&id| last_user[id as usize] = usize::MAX);

        let (n, p) = (system.states.len(), system.ranged.len());
        let (mut code, mut registers, mut free) = (Code::default(), Vec::new(), Vec::new());
        let mut fresh = |value: f64| {
            registers.push([value; BLOCK]);
            registers.len() - 1
        };
        let needed = graph.needed(outputs);
        let mut places = vec![Operand::Constant(f64::NAN); graph.nodes().len()];
        for (&id, constant) in needed.iter().zip(graph.approximate_at(&needed, |_| f64::NAN)) {
            places[id as usize] = Operand::Constant(constant);
        }
        for (index, stage) in stages.into_iter().enumerate() {
            // Registers are used again, so that a large graph's stay in the cache.
            let done = operands(graph, &stage).into_iter().filter(|&operand| last_user[operand as usize] == index);
            let done: Vec<_> = done.filter_map(|operand| places[operand as usize].register()).collect();
            match stage {
                Stage::Layer(Layer { inputs, outputs, biases, weights }) => {
                    let inputs = inputs.iter().map(|&id| places[id as usize].held_in(&mut fresh)).collect();
                    for (&id, (bias, weights)) in outputs.iter().zip(biases.into_iter().zip(weights)) {
                        let register = free.pop().unwrap_or_else(|| fresh(0.0));
                        code.steps.push((register, Operation::Neuron(code.neurons.len())));
                        code.neurons.push(Neuron { layer: code.inputs.len(), bias, weights });
                        places[id as usize] = Operand::Register(register);
                    }
                    code.inputs.push(inputs);
                    free.extend(done);
                }
                Stage::Node(id) if matches!(places[id as usize], Operand::Constant(value) if !value.is_nan()) => {}
                Stage::Node(id) => {
                    let operation = match graph.node(id) {
                        Node::Unary(op, a) => Ok(Operation::Unary(op, places[a as usize])),
                        Node::Binary(op, a, b) => Ok(Operation::Binary(op, places[a as usize], places[b as usize])),
                        Node::State(i) => Err(i.into()),
                        Node::Ranged(i) => Err(n + usize::from(i)),
                        Node::Held(i) => Err(n + p + usize::from(i)),
                        Node::Decimal { .. } | Node::Pi | Node::Single(_) => continue,
                    };
                    free.extend(done);
                    // Inputs are loaded before the first step.
                    let register = operation.ok().and_then(|_| free.pop()).unwrap_or_else(|| fresh(0.0));
                    match operation {
                        Ok(operation) => code.steps.push((register, operation)),
                        Err(input) => code.loads.push((register, input)),
                    }
                    places[id as usize] = Operand::Register(register);
                }
            }
        }
        code.outputs.extend(outputs.iter().map(|&id| places[id as usize].held_in(&mut fresh)));
        Self { code: Arc::new(code), registers, jitter: None }
    }

    /// The operations in one run.
    pub fn operations(&self) -> usize {
        // A weight takes about a quarter of another operation's time.
        self.code.steps.len() + self.code.neurons.iter().map(|neuron| neuron.weights.len()).sum::<usize>() / 4
    }

    /// From now on every result is moved at random, so that the spread of an output shows how far rounding may move it.
    pub fn jitter(&mut self) {
        self.jitter = Some(Pcg64Mcg::seed_from_u64(0));
    }

    /// The outputs of the last run. What is undefined is NaN.
    #[inline(always)]
    pub fn outputs(&self) -> impl Iterator<Item = &Row> {
        self.code.outputs.iter().map(|&register| &self.registers[register])
    }

    /// Evaluates the outputs.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, inputs: &[Row]) {
        self.run_joined(simd, inputs, &[]);
    }

    /// The same, with the inputs in two parts.
    #[simd]
    pub fn run_joined<S: Simd>(&mut self, simd: S, first: &[Row], rest: &[Row]) {
        let registers = &mut self.registers[..];
        for &(register, input) in &self.code.loads {
            registers[register] = *first.get(input).unwrap_or_else(|| &rest[input - first.len()]);
        }
        let (zero, nan) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, f64::NAN));
        for &(register, operation) in &self.code.steps {
            macro_rules! each {
                (|$a:ident $(, $b:ident)?| $value:expr) => {{
                    let result = &mut registers[register];
                    for k in 0..BLOCK / LANES {
                        let ($a, $($b)?) = ($a[k], $($b[k])?);
                        // The product carries the NaN that a clamp or a comparison would drop.
                        ($a $(* $b)?).mul_add(0.0, $value).store_slice(&mut result[k * LANES..][..LANES]);
                    }
                }};
            }
            match operation {
                Operation::Neuron(index) => {
                    let Neuron { layer, bias, weights } = &self.code.neurons[index];
                    let mut sums = [zero + *bias; BLOCK / LANES];
                    for (&input, &weight) in self.code.inputs[*layer].iter().zip(weights) {
                        for (sum, term) in sums.iter_mut().zip(Operand::Register(input).read(simd, registers)) {
                            *sum = term.mul_add(weight, *sum);
                        }
                    }
                    each!(|sums| sums)
                }
                Operation::Binary(op, a, b) => {
                    let (a, b) = (a.read(simd, registers), b.read(simd, registers));
                    match op {
                        Binary::Add => each!(|a, b| a + b),
                        Binary::Sub => each!(|a, b| a - b),
                        Binary::Mul => each!(|a, b| a * b),
                        Binary::Div => each!(|a, b| a / b),
                        Binary::Min => each!(|a, b| a.min(b)),
                        Binary::Max => each!(|a, b| a.max(b)),
                    }
                }
                Operation::Unary(op, a) => {
                    let a = a.read(simd, registers);
                    match op {
                        Unary::Neg => each!(|a| -a),
                        Unary::Square => each!(|a| a * a),
                        Unary::Abs => each!(|a| a.abs()),
                        Unary::Sqrt => each!(|a| a.sqrt()),
                        Unary::Exp => each!(|a| Smooth::Exp.at(a)),
                        Unary::Ln => each!(|a| a.simd_gt(0.0).select(Smooth::Ln.at(a), nan)),
                        Unary::Sin => each!(|a| Smooth::Sin.at(a)),
                        Unary::Cos => each!(|a| Smooth::Sin.at(a + FRAC_PI_2)),
                        Unary::Atan => each!(|a| Smooth::Atan.at(a)),
                        Unary::Tanh => each!(|a| Smooth::Tanh.at(a)),
                        Unary::Softplus => each!(|a| Smooth::Softplus.at(a)),
                        Unary::Switch => each!(|a| a.simd_gt(0.0).select(zero + 1.0, zero)),
                        Unary::Floor => each!(|a| a.floor()),
                        // One half at a tie, so that a corner has the mean of its two slopes.
                        Unary::Step => {
                            each!(|a| a.simd_gt(0.0).select(zero + 1.0, a.simd_lt(0.0).select(zero, zero + 0.5)))
                        }
                    }
                }
            }
            if let Some(random) = &mut self.jitter {
                jitter(&mut registers[register], operation, random);
            }
        }
    }
}

impl Operand {
    fn register(self) -> Option<usize> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }

    /// Its register, which for a constant is a `fresh` one.
    fn held_in(self, fresh: impl FnOnce(f64) -> usize) -> usize {
        match self {
            Self::Register(register) => register,
            Self::Constant(value) => fresh(value),
        }
    }

    #[inline(always)]
    fn read<S: Simd>(self, simd: S, registers: &[Row]) -> [Lanes<S>; BLOCK / LANES] {
        match self {
            Self::Constant(value) => [Lanes::splat(simd, value); BLOCK / LANES],
            Self::Register(register) => {
                let mut parts = [Lanes::splat(simd, 0.0); BLOCK / LANES];
                for (part, values) in parts.iter_mut().zip(registers[register].as_chunks::<LANES>().0) {
                    *part = Lanes::from_slice(simd, values);
                }
                parts
            }
        }
    }
}

/// The distinct nodes that `stage` reads.
fn operands(graph: &Graph, stage: &Stage) -> Vec<Id> {
    let mut operands = match stage {
        Stage::Node(id) => graph.node(*id).operands().collect(),
        Stage::Layer(layer) => layer.inputs.clone(),
    };
    operands.dedup();
    operands
}

#[cold]
fn jitter(results: &mut Row, operation: Operation, random: &mut Pcg64Mcg) {
    // These are computed to an absolute error, which remains where their value is zero.
    let absolute =
        f64::from(matches!(operation, Operation::Unary(Unary::Cos | Unary::Ln | Unary::Tanh | Unary::Softplus, _)));
    for result in results {
        *result += (result.abs() + absolute) * random.random_range(-JITTER..JITTER);
    }
}
