//! From a graph's nodes to steps, with constants folded.

use super::layer::Layer;
use super::step::{Step, floored, plain_range};
use crate::enclosure::HUGE;
use crate::enclosure::interval::{Ball, Interval};
use crate::enclosure::smooth::Smooth;
use crate::graph::{Binary, Graph, Id, Node, Stage, Unary, nearest};
use crate::simd::with_simd;
use fearless_simd::{Level, prelude::*};
use std::f64::consts::{FRAC_PI_2, PI};

/// Steps whose operands are the positions of earlier steps.
#[derive(Default)]
pub(super) struct Lowered {
    /// Each with whether its form alone makes it at least zero. Rounding outward would lose that,
    /// and with it `sqrt(x^2 + y^2)` at the origin.
    pub steps: Vec<(Step, bool)>,
    pub layers: Vec<Layer>,
    pub outputs: Vec<usize>,
}

impl Lowered {
    pub fn new(graph: &Graph, outputs: &[Id], states: usize, parameters: usize) -> Self {
        let mut tape = Self::default();
        let mut places = vec![0; graph.nodes().len()];
        for stage in graph.stages(outputs) {
            let id = match stage {
                Stage::Node(id) => id,
                Stage::Layer(layer) => {
                    for (row, &id) in layer.outputs.iter().enumerate() {
                        places[id as usize] = tape.push(Step::Neuron { layer: tape.layers.len(), row });
                    }
                    let inputs = layer.inputs.iter().map(|&id| places[id as usize]).collect();
                    tape.layers.push(Layer::new(inputs, layer.biases, layer.weights));
                    continue;
                }
            };
            places[id as usize] = match graph.node(id) {
                Node::State(i) => tape.push(Step::Input(i.into())),
                Node::Ranged(i) => tape.push(Step::Input(states + usize::from(i))),
                Node::Held(i) => tape.push(Step::Input(states + parameters + usize::from(i))),
                Node::Decimal { digits, exponent } => tape.push(Step::Constant(decimal(digits, exponent))),
                Node::Pi => tape.push(Step::Constant(rounded(PI))),
                Node::Single(bytes) => tape.push(Step::Constant(Ball::exact(f32::from_le_bytes(bytes).into()))),
                Node::Unary(op, a) => tape.unary(op, places[a as usize]),
                Node::Binary(op, a, b) => tape.binary(op, places[a as usize], places[b as usize]),
            };
        }
        tape.outputs = outputs.iter().map(|&id| places[id as usize]).collect();
        tape
    }

    pub fn known(&self, place: usize) -> Option<Ball> {
        if let Step::Constant(value) = self.steps[place].0 { Some(value) } else { None }
    }

    fn unary(&mut self, op: Unary, a: usize) -> usize {
        let step = match op {
            Unary::Neg => match self.known(a) {
                Some(value) => Step::Constant(Ball { middle: -value.middle, ..value }),
                None => Step::Scale(a, Ball::exact(-1.0)),
            },
            Unary::Square => Step::Square(a),
            Unary::Step | Unary::Switch => Step::Jump(a),
            Unary::Floor => Step::Floor(a),
            Unary::Sqrt => Step::Function(a, Smooth::Sqrt),
            Unary::Exp => Step::Function(a, Smooth::Exp),
            Unary::Ln => Step::Function(a, Smooth::Ln),
            Unary::Sin => Step::Function(a, Smooth::Sin),
            Unary::Atan => Step::Function(a, Smooth::Atan),
            Unary::Tanh => Step::Function(a, Smooth::Tanh),
            Unary::Softplus => Step::Function(a, Smooth::Softplus),
            Unary::Cos => {
                let quarter_turn = self.push(Step::Constant(rounded(FRAC_PI_2)));
                Step::Function(self.binary(Binary::Add, a, quarter_turn), Smooth::Sin)
            }
            Unary::Abs => {
                let negated = self.unary(Unary::Neg, a);
                let place = self.binary(Binary::Max, a, negated);
                self.steps[place].1 = true;
                return place;
            }
        };
        self.push(step)
    }

    fn binary(&mut self, op: Binary, a: usize, b: usize) -> usize {
        let step = match op {
            Binary::Add => Step::Sum(a, b, 1.0),
            Binary::Sub if self.known(b) == Some(Ball::exact(0.0)) => return a,
            Binary::Sub => Step::Sum(a, b, -1.0),
            Binary::Mul => match (self.known(a), self.known(b)) {
                (Some(factor), _) => Step::Scale(b, factor),
                (_, Some(factor)) => Step::Scale(a, factor),
                _ if a == b => Step::Square(a),
                _ => Step::Product(a, b),
            },
            Binary::Div => {
                let reciprocal = self.push(Step::Function(b, Smooth::Reciprocal));
                return self.binary(Binary::Mul, a, reciprocal);
            }
            Binary::Max => Step::Corner { a, b, lead: self.binary(Binary::Sub, a, b), sign: 1.0 },
            Binary::Min => Step::Corner { a, b, lead: self.binary(Binary::Sub, b, a), sign: -1.0 },
        };
        self.push(step)
    }

    fn push(&mut self, step: Step) -> usize {
        let signless = |place: usize| self.steps[place].1;
        let nonnegative = match step {
            Step::Input(_) | Step::Neuron { .. } | Step::Floor(_) => false,
            Step::Constant(value) => value.low() >= 0.0,
            Step::Scale(a, factor) => signless(a) && factor.low() >= 0.0,
            Step::Sum(a, b, sign) => sign > 0.0 && signless(a) && signless(b),
            Step::Product(a, b) => signless(a) && signless(b),
            Step::Square(_) | Step::Jump(_) | Step::Function(_, Smooth::Sqrt | Smooth::Exp | Smooth::Softplus) => true,
            Step::Function(a, function) => signless(a) && !matches!(function, Smooth::Sin | Smooth::Ln),
            Step::Corner { a, b, sign, .. } if sign > 0.0 => signless(a) || signless(b),
            Step::Corner { a, b, .. } => signless(a) && signless(b),
        };
        let folded = with_simd!(Level::baseline(), simd => self.fold(simd, step));
        self.steps.push((folded.map_or(step, Step::Constant), nonnegative));
        self.steps.len() - 1
    }

    /// The value of a step whose operands are all constant, if it is defined.
    fn fold<S: Simd>(&self, simd: S, step: Step) -> Option<Ball> {
        if matches!(step, Step::Input(_) | Step::Constant(_) | Step::Neuron { .. }) {
            return None;
        }
        let all_known = std::cell::Cell::new(true);
        let (range, defined) = plain_range(simd, step, |place| {
            // A corner would drop the NaN of an operand that has overflowed.
            all_known.set(all_known.get() && self.known(place).is_some_and(|value| value.middle.abs() < HUGE));
            floored(Interval::splat(simd, self.known(place).unwrap_or_default()), self.steps[place].1)
        });
        let usable = all_known.get() && (defined & range.is_bounded()).all_true();
        usable.then(|| Ball::spanning(range.low[0], range.high[0]))
    }
}

/// A number of which `value` is the nearest f64.
fn rounded(value: f64) -> Ball {
    Ball { middle: value, radius: value.abs().next_up() - value.abs() }
}

/// Exact where the decimal is a binary fraction of moderate size, so that a range end of 1.5 stays 1.5.
fn decimal(digits: i64, exponent: i16) -> Ball {
    let value = nearest(digits, exponent);
    let fives = 5i64.checked_pow(exponent.unsigned_abs().into());
    let odd_part =
        fives.and_then(|p| if exponent < 0 { (digits % p == 0).then(|| digits / p) } else { digits.checked_mul(p) });
    if odd_part.is_some_and(|whole| whole.unsigned_abs() < 1 << 53) { Ball::exact(value) } else { rounded(value) }
}
