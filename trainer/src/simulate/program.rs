//! Expressions evaluated at a block of points at once, with no guarantee on rounding.

use super::rows::{BLOCK, Row};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::enclosure::smooth::Smooth;
use roacert_verifier::enclosure::{LANES, Lanes};
use roacert_verifier::graph::{Binary, Graph, Id, Node, Unary};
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
    outputs: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
}

#[derive(Clone, Copy, Debug)]
enum Operand {
    Register(usize),
    Constant(f64),
}

impl Program {
    /// Lowers `outputs`, which are nodes of `graph`: the system's own, or one that extends it.
    pub fn new(system: &System, graph: &Graph, outputs: &[Id]) -> Self {
        let needed = graph.needed(outputs);
        let mut last_user = vec![0; graph.nodes().len()];
        for &id in &needed {
            operands(graph.node(id)).for_each(|operand| last_user[operand as usize] = id);
        }
        outputs.iter().for_each(|&id| last_user[id as usize] = Id::MAX);

        let (n, p) = (system.states.len(), system.ranged.len());
        let (mut code, mut registers, mut free) = (Code::default(), Vec::new(), Vec::new());
        let mut fresh = |value: f64| {
            registers.push([value; BLOCK]);
            registers.len() - 1
        };
        let mut places = vec![Operand::Constant(f64::NAN); graph.nodes().len()];
        for (&id, constant) in needed.iter().zip(graph.approximate_at(&needed, |_| f64::NAN)) {
            let mut load = |input: usize| {
                let register = fresh(0.0);
                code.loads.push((register, input));
                Operand::Register(register)
            };
            let operation = match graph.node(id) {
                Node::Unary(op, a) if constant.is_nan() => Ok(Operation::Unary(op, places[a as usize])),
                Node::Binary(op, a, b) if constant.is_nan() => {
                    Ok(Operation::Binary(op, places[a as usize], places[b as usize]))
                }
                Node::State(i) => Err(load(i.into())),
                Node::Ranged(i) => Err(load(n + usize::from(i))),
                Node::Held(i) => Err(load(n + p + usize::from(i))),
                Node::Decimal { .. } | Node::Pi | Node::Unary(..) | Node::Binary(..) => {
                    Err(Operand::Constant(constant))
                }
            };
            places[id as usize] = operation.map_or_else(std::convert::identity, |operation| {
                // Registers are used again, so that a large graph's stay in the cache.
                for operand in operands(graph.node(id)).filter(|&operand| last_user[operand as usize] == id) {
                    if let Operand::Register(register) = places[operand as usize] {
                        free.push(register);
                    }
                }
                let register = free.pop().unwrap_or_else(|| fresh(0.0));
                code.steps.push((register, operation));
                Operand::Register(register)
            });
        }
        code.outputs.extend(outputs.iter().map(|&id| match places[id as usize] {
            Operand::Register(register) => register,
            Operand::Constant(value) => fresh(value),
        }));
        Self { code: Arc::new(code), registers, jitter: None }
    }

    /// The operations in one run.
    pub fn operations(&self) -> usize {
        self.code.steps.len()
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

/// The distinct nodes that `node` reads.
pub fn operands(node: Node) -> impl Iterator<Item = Id> {
    let pair = match node {
        Node::Unary(_, a) => [Some(a), None],
        Node::Binary(_, a, b) => [Some(a), Some(b).filter(|&b| b != a)],
        Node::Decimal { .. } | Node::Pi | Node::State(_) | Node::Ranged(_) | Node::Held(_) => [None; 2],
    };
    pair.into_iter().flatten()
}

#[cold]
fn jitter(results: &mut Row, operation: Operation, random: &mut Pcg64Mcg) {
    // These three are computed to an absolute error, which remains where their value is zero.
    let absolute = f64::from(matches!(operation, Operation::Unary(Unary::Cos | Unary::Ln | Unary::Tanh, _)));
    for result in results {
        *result += (result.abs() + absolute) * random.random_range(-JITTER..JITTER);
    }
}
