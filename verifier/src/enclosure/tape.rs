//! Expressions lowered to a list of steps, and their enclosure.
//!
//! Each step yields an interval and a Taylor model. The interval is the better of the plain one and
//! the model's range: it decides domains and corners, and the model keeps the cancellation.

use super::interval::{Ball, Interval};
use super::model::Model;
use super::smooth::Smooth;
use super::{HUGE, Lanes, Mask, TINY};
use crate::graph::{Binary, Graph, Id, Node, Unary, nearest};
use crate::judge::Judge;
use fearless_simd::{ExtractToken, Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use std::f64::consts::{FRAC_PI_2, PI};

/// Operands are the positions of earlier steps.
#[derive(Clone, Copy, Debug)]
enum Step {
    Input(usize),
    Constant(Ball),
    Scale(usize, Ball),
    /// `a + sign * b`.
    Sum(usize, usize, f64),
    Product(usize, usize),
    Square(usize),
    Function(usize, Smooth),
    /// `sign * max(sign * a, sign * b)`, where `lead` is `sign * (a - b)`.
    Corner {
        a: usize,
        b: usize,
        lead: usize,
        sign: f64,
    },
    /// [`Unary::Step`].
    Jump(usize),
}

/// A program for some nodes of a graph. Its inputs are the states, then the ranged parameters,
/// then the held values.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    /// Each with whether its form alone makes it at least zero. Rounding outward would lose that,
    /// and with it `sqrt(x^2 + y^2)` at the origin.
    steps: Vec<(Step, bool)>,
    outputs: Vec<usize>,
}

impl Tape {
    /// Lowers `outputs`, folding constants.
    pub fn new(graph: &Graph, outputs: &[Id], states: usize, parameters: usize) -> Self {
        let mut tape = Self::default();
        let mut places = vec![0; graph.nodes().len()];
        for id in graph.needed(outputs) {
            places[id as usize] = match graph.node(id) {
                Node::State(i) => tape.push(Step::Input(i.into())),
                Node::Ranged(i) => tape.push(Step::Input(states + usize::from(i))),
                Node::Held(i) => tape.push(Step::Input(states + parameters + usize::from(i))),
                Node::Decimal { digits, exponent } => tape.push(Step::Constant(decimal(digits, exponent))),
                Node::Pi => tape.push(Step::Constant(rounded(PI))),
                Node::Unary(op, a) => tape.unary(op, places[a as usize]),
                Node::Binary(op, a, b) => tape.binary(op, places[a as usize], places[b as usize]),
            };
        }
        tape.outputs = outputs.iter().map(|&id| places[id as usize]).collect();
        tape
    }

    /// The value of a constant node; none if it is not constant, or cannot be shown to be defined.
    pub fn constant(graph: &Graph, id: Id) -> Option<Ball> {
        let tape = Self::new(graph, &[id], 0, 0);
        tape.known(tape.outputs[0])
    }

    fn known(&self, place: usize) -> Option<Ball> {
        if let Step::Constant(value) = self.steps[place].0 { Some(value) } else { None }
    }

    fn unary(&mut self, op: Unary, a: usize) -> usize {
        let step = match op {
            Unary::Neg => match self.known(a) {
                Some(value) => Step::Constant(Ball { middle: -value.middle, ..value }),
                None => Step::Scale(a, Ball::exact(-1.0)),
            },
            Unary::Square => Step::Square(a),
            Unary::Step => Step::Jump(a),
            Unary::Sqrt => Step::Function(a, Smooth::Sqrt),
            Unary::Exp => Step::Function(a, Smooth::Exp),
            Unary::Ln => Step::Function(a, Smooth::Ln),
            Unary::Sin => Step::Function(a, Smooth::Sin),
            Unary::Atan => Step::Function(a, Smooth::Atan),
            Unary::Tanh => Step::Function(a, Smooth::Tanh),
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
            Step::Input(_) => false,
            Step::Constant(value) => value.low() >= 0.0,
            Step::Scale(a, factor) => signless(a) && factor.low() >= 0.0,
            Step::Sum(a, b, sign) => sign > 0.0 && signless(a) && signless(b),
            Step::Product(a, b) => signless(a) && signless(b),
            Step::Square(_) | Step::Jump(_) | Step::Function(_, Smooth::Sqrt | Smooth::Exp) => true,
            Step::Function(a, function) => signless(a) && !matches!(function, Smooth::Sin | Smooth::Ln),
            Step::Corner { a, b, sign, .. } if sign > 0.0 => signless(a) || signless(b),
            Step::Corner { a, b, .. } => signless(a) && signless(b),
        };
        let folded = dispatch!(Level::baseline(), simd => self.fold(simd, step));
        self.steps.push((folded.map_or(step, Step::Constant), nonnegative));
        self.steps.len() - 1
    }

    /// The value of a step whose operands are all constant, if it is defined.
    fn fold<S: Simd>(&self, simd: S, step: Step) -> Option<Ball> {
        if matches!(step, Step::Input(_) | Step::Constant(_)) {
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

#[inline(always)]
fn floored<S: Simd>(range: Interval<S>, nonnegative: bool) -> Interval<S> {
    if nonnegative { Interval { low: range.low.max(0.0), high: range.high.max(0.0) } } else { range }
}

/// A step's range by plain interval arithmetic, and where its operands are in its domain.
#[inline(always)]
fn plain_range<S: Simd>(simd: S, step: Step, range: impl Fn(usize) -> Interval<S>) -> (Interval<S>, Mask<S>) {
    let mut defined = Mask::splat(simd, true);
    let result = match step {
        Step::Input(i) => range(i),
        Step::Constant(value) => Interval::splat(simd, value),
        Step::Scale(a, factor) => range(a).times(Interval::splat(simd, factor)),
        Step::Sum(a, b, sign) => range(a).plus(if sign > 0.0 { range(b) } else { range(b).negated() }),
        Step::Product(a, b) => range(a).times(range(b)),
        Step::Square(a) => range(a).squared(),
        Step::Function(a, function) => {
            defined = function.accepts(range(a));
            function.range(range(a))
        }
        Step::Corner { a, b, sign, .. } if sign > 0.0 => range(a).larger(range(b)),
        Step::Corner { a, b, .. } => range(a).negated().larger(range(b).negated()).negated(),
        Step::Jump(a) => {
            let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
            Interval {
                low: range(a).low.simd_gt(0.0).select(one, zero),
                high: range(a).high.simd_lt(0.0).select(zero, one),
            }
        }
    };
    (result, defined)
}

/// What an evaluation found out about the expressions' domain.
#[derive(Clone, Copy, Debug)]
pub struct Domain<S: Simd> {
    /// Where every step is defined and bounded on the whole box. Elsewhere the outputs mean nothing.
    pub defined: Mask<S>,
    /// Where some step is defined nowhere on the box.
    pub undefined: Mask<S>,
}

impl<S: Simd> ExtractToken for Domain<S> {
    type S = S;

    #[inline(always)]
    fn token(&self) -> S {
        self.defined.token()
    }
}

/// Evaluates a tape, and owns the scratch space for that.
pub struct Evaluator<'a, S: Simd> {
    simd: S,
    tape: &'a Tape,
    ranges: Vec<Interval<S>>,
    models: Vec<Model<S>>,
    /// For each coordinate, a rough measure of its part in the last models' remainders.
    pub blame: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Evaluator<'a, S> {
    /// For models in `variables` variables.
    pub fn new(simd: S, tape: &'a Tape, variables: usize) -> Self {
        let mut ranges = vec![Interval::splat(simd, Ball::default()); tape.steps.len()];
        let mut models = vec![Model::new(simd, variables); tape.steps.len()];
        for ((&(step, nonnegative), range), model) in tape.steps.iter().zip(&mut ranges).zip(&mut models) {
            if let Step::Constant(value) = step {
                *range = floored(Interval::splat(simd, value), nonnegative);
                model.set_range(*range);
            }
        }
        Self { simd, tape, ranges, models, blame: vec![Lanes::splat(simd, 0.0); variables] }
    }

    /// Output `i` of the last [`Evaluator::enclose`].
    pub fn model(&self, i: usize) -> &Model<S> {
        &self.models[self.tape.outputs[i]]
    }

    /// The range of output `i` in the last evaluation.
    #[inline(always)]
    pub fn range(&self, i: usize) -> Interval<S> {
        self.ranges[self.tape.outputs[i]]
    }

    /// Plain intervals only. Returns where all is defined, and where no derivative may jump either.
    #[simd]
    pub fn enclose_ranges(&mut self, simd: S, inputs: &[Interval<S>]) -> (Mask<S>, Mask<S>) {
        let (mut defined, mut jumps) = (Mask::splat(simd, true), Mask::splat(simd, false));
        for (place, &(step, nonnegative)) in self.tape.steps.iter().enumerate() {
            let operands = if matches!(step, Step::Input(_)) { inputs } else { &self.ranges };
            let (range, in_domain) = plain_range(
                simd,
                step,
                #[inline(always)]
                |place| operands[place],
            );
            defined &= in_domain & range.is_bounded();
            if matches!(step, Step::Jump(_)) {
                jumps |= range.low.simd_lt(range.high);
            }
            self.ranges[place] = floored(range, nonnegative);
        }
        (defined, defined & !jumps)
    }

    /// Models and ranges. With a `judge`, a corner that a box straddles takes the side that the judge
    /// picks, and the results hold only on that side; otherwise it is relaxed.
    pub fn enclose(&mut self, inputs: &[Model<S>], judge: Option<&mut Judge<S>>) -> Domain<S> {
        self.enclose_with(self.simd, inputs, judge)
    }

    #[simd]
    fn enclose_with(&mut self, simd: S, inputs: &[Model<S>], mut judge: Option<&mut Judge<S>>) -> Domain<S> {
        let (mut defined, mut undefined) = (Mask::splat(simd, true), Mask::splat(simd, false));
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        self.blame.fill(zero);
        for (place, &(step, nonnegative)) in self.tape.steps.iter().enumerate() {
            let (models, [model, ..]) = self.models.split_at_mut(place) else { break };
            let ranges = &self.ranges;
            let (plain, in_domain) = match step {
                Step::Input(i) => (inputs[i].range(), defined),
                _ => plain_range(
                    simd,
                    step,
                    #[inline(always)]
                    |place| ranges[place],
                ),
            };
            match step {
                Step::Constant(_) => {}
                Step::Input(i) => model.set(&inputs[i]),
                Step::Scale(a, factor) => model.set_scaled(&models[a], factor),
                Step::Sum(a, b, sign) => model.set_blend(&models[a], &models[b], [one, zero + sign]),
                Step::Product(a, b) => model.set_product(&models[a], &models[b]),
                Step::Square(a) => model.set_product(&models[a], &models[a]),
                Step::Function(a, function) => {
                    undefined |= defined & function.rejects(ranges[a]);
                    let parabola = function.parabola(ranges[a], plain);
                    model.set_function(&models[a], &parabola);
                    let share = (parabola.error / plain.magnitude()).min(1.0);
                    models[a].accuse(&mut self.blame, share / (models[a].linear + TINY));
                }
                Step::Corner { a, b, lead, sign } => {
                    let (above, below) = sides(&models[lead], ranges[lead], judge.as_deref_mut());
                    // For any s in [0, 1], max(d, 0) - s d lies between 0 and its value at an end of d's range.
                    let Interval { low, high } = ranges[lead];
                    let s = above.select(one, below.select(zero, (high / (high - low)).max(0.0).min(1.0)));
                    let gap = (above | below).select(zero, (-s * low).max((1.0 - s) * high) * 0.5);
                    model.set_blend(&models[a], &models[b], [s, 1.0 - s]);
                    model.shift(gap * sign, gap);
                }
                Step::Jump(a) => {
                    let (above, below) = sides(&models[a], ranges[a], judge.as_deref_mut());
                    model.set_range(Interval { low: above.select(one, zero), high: below.select(zero, one) });
                }
            }
            defined &= in_domain & plain.is_bounded() & model.is_bounded();
            self.ranges[place] = floored(plain.meet(model.range()), nonnegative);
        }
        Domain { defined, undefined }
    }
}

/// Where `lead` is, or is supposed to be, above zero, and where below.
#[inline(always)]
fn sides<S: Simd>(lead: &Model<S>, range: Interval<S>, judge: Option<&mut Judge<S>>) -> (Mask<S>, Mask<S>) {
    let (above, below) = (range.low.simd_gt(0.0), range.high.simd_lt(0.0));
    let straddling = !(above | below);
    match judge {
        Some(judge) if straddling.any_true() => {
            let (supposed_above, supposed_below) = judge.pick_sides(straddling, lead);
            (above | supposed_above, below | supposed_below)
        }
        _ => (above, below),
    }
}
