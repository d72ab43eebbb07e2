//! Moves a block of states one step along a field, with a step length and an error test for each.

use super::extrapolation::Extrapolation;
use super::program::{BLOCK, Row};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// A step aims to cross no more than this share of half a range, so that it jumps no obstacle.
const LONGEST_MOVE: f64 = 0.06;
/// A state may pass the end of its range by this share of half of it. One that creeps up to the end, as a
/// saturated actuator does, is otherwise lost to the error of a step.
const RANGE_SLACK: f64 = 2e-5;

/// One truth value for each point of a block.
pub type Flags = [bool; BLOCK];

/// How states move.
pub trait Field {
    /// Writes the rates at `states`, per second. Returns where they are defined and the constraints hold.
    fn rates<S: Simd>(&mut self, simd: S, states: &[Row], rates: &mut [Row]) -> Flags;

    /// Zero for a flow. Otherwise the states jump once in this time, by this time times their rates.
    fn period(&self) -> f64;
}

/// How a step is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// One Runge-Kutta step of a flow, or one tick.
    Explicit,
    /// An [`Extrapolation`], which costs more and may be far longer than the fastest time constant or the period.
    Implicit,
}

/// What an attempt at a step did for each state.
pub struct Attempt {
    /// The time that passed: zero where the step was too long, and is to be tried again.
    pub elapsed: Row,
    /// Where the path left the ranges or broke a constraint.
    pub escaped: Flags,
    /// Where no step is short enough, since the field is undefined or infinite just ahead.
    pub blocked: Flags,
}

/// A block of states under way. Lengths are in units of half the ranges.
pub struct Stepper {
    /// The states, one row for each variable.
    pub states: Vec<Row>,
    /// The field at the states.
    pub rates: Vec<Row>,
    /// What the last attempt added to the states.
    pub change: Vec<Row>,
    /// Where each variable turned round within the last attempt; else where it began.
    pub turns: Vec<Row>,
    /// The length of the next step, in seconds.
    pub step: Row,
    /// The time since the start, in seconds.
    pub time: Row,
    /// Where the ranges and constraints still matter, so that steps must be short enough to see them.
    pub watched: Flags,
    ranges: Vec<[f64; 2]>,
    /// The reciprocals of half the ranges.
    scales: Vec<f64>,
    next: Vec<Row>,
    /// The rates at the later stages of a step. The last are those at its end.
    stages: [Vec<Row>; 4],
    extrapolation: Extrapolation,
}

impl Stepper {
    pub fn new(ranges: &[[f64; 2]]) -> Self {
        let rows = || vec![[0.0; BLOCK]; ranges.len()];
        let widened = |&[low, high]: &[f64; 2]| {
            let slack = 0.5 * RANGE_SLACK * (high - low);
            [low - slack, high + slack]
        };
        Self {
            states: rows(),
            rates: rows(),
            change: rows(),
            turns: rows(),
            step: [0.0; BLOCK],
            time: [0.0; BLOCK],
            watched: [true; BLOCK],
            ranges: ranges.iter().map(widened).collect(),
            scales: ranges.iter().map(|[low, high]| 2.0 / (high - low)).collect(),
            next: rows(),
            stages: std::array::from_fn(|_| rows()),
            extrapolation: Extrapolation::default(),
        }
    }

    /// Must follow any change to the states from outside. Returns which of them are allowed.
    #[inline(always)]
    pub fn restart<S: Simd>(&mut self, simd: S, field: &mut impl Field) -> Flags {
        let mut safe = field.rates(simd, &self.states, &mut self.rates);
        for (state, &range) in self.states.iter().zip(&self.ranges) {
            keep_within(&mut safe, state, range);
        }
        safe
    }

    /// The length of each of a block of vectors.
    #[inline(always)]
    pub fn lengths(&self, vectors: &[Row]) -> Row {
        lengths(vectors, &self.scales)
    }

    /// Tries a step for each state, and chooses the next. A step stands if its error is under `tolerance` times the
    /// sum of its own length and `size`.
    #[simd]
    pub fn attempt<S: Simd, F: Field>(
        &mut self,
        simd: S,
        field: &mut F,
        method: Method,
        tolerance: f64,
        size: &Row,
    ) -> Attempt {
        let (errors, mut safe) = match method {
            Method::Explicit if field.period() > 0.0 => return self.tick(simd, field),
            Method::Explicit => self.runge_kutta(simd, field),
            Method::Implicit => {
                let Self { states, rates, scales, step, change, extrapolation, .. } = self;
                let errors = extrapolation.step(simd, field, [states, rates], scales, [step, size], change);
                (errors, self.arrive(simd, field))
            }
        };

        let (moves, speeds) = (self.lengths(&self.change), self.lengths(&self.rates));
        let (mut accepted, mut elapsed, mut blocked) = ([false; BLOCK], [0.0; BLOCK], [false; BLOCK]);
        for k in 0..BLOCK {
            let (step, excess) = (self.step[k], errors[k] / (tolerance * (size[k] + moves[k])));
            let room = if self.watched[k] { LONGEST_MOVE / moves[k] } else { f64::MAX };
            accepted[k] = (excess <= 1.0) & (room >= 0.5);
            elapsed[k] = if accepted[k] { step } else { 0.0 };
            let undefined_ahead = excess.is_nan() & ((step * speeds[k] < 1e-12 * size[k]) | speeds[k].is_nan());
            blocked[k] = !accepted[k] & (undefined_ahead | (step < 1e-14 * self.time[k]));
            // Both methods estimate an error of the fourth power of the step.
            let growth = if excess.is_nan() { 0.2 } else { (0.85 / excess.sqrt().sqrt()).min(room).clamp(0.2, 4.0) };
            self.step[k] = step * growth;
            self.time[k] += elapsed[k];
        }
        for (i, &range) in self.ranges.iter().enumerate() {
            let (state, rate, change) = (&mut self.states[i], &mut self.rates[i], &mut self.change[i]);
            let (next, next_rate, turn) = (&self.next[i], &self.stages[3][i], &mut self.turns[i]);
            for k in 0..BLOCK {
                // The top of the parabola with these slopes at its ends. A stiff state's slopes say nothing of its path.
                let turned = accepted[k] & (rate[k] * next_rate[k] < 0.0) & (method == Method::Explicit);
                let reach = 0.5 * elapsed[k] * rate[k] * rate[k] / (rate[k] - next_rate[k]);
                turn[k] = state[k] + if turned { reach } else { 0.0 };
                state[k] = if accepted[k] { next[k] } else { state[k] };
                rate[k] = if accepted[k] { next_rate[k] } else { rate[k] };
                change[k] = if accepted[k] { change[k] } else { 0.0 };
            }
            keep_within(&mut safe, state, range);
            keep_within(&mut safe, turn, range);
        }
        let mut escaped = accepted;
        for k in 0..BLOCK {
            escaped[k] &= !safe[k];
        }
        Attempt { elapsed, escaped, blocked }
    }

    /// One tick, which has no error to test.
    #[inline(always)]
    fn tick<S: Simd>(&mut self, simd: S, field: &mut impl Field) -> Attempt {
        let elapsed = [field.period(); BLOCK];
        self.turns.copy_from_slice(&self.states);
        for (state, rate) in self.states.iter_mut().zip(&self.rates) {
            add_product(state, &elapsed, rate);
        }
        add_product(&mut self.time, &elapsed, &[1.0; BLOCK]);
        Attempt { elapsed, escaped: self.restart(simd, field).map(|safe| !safe), blocked: [false; BLOCK] }
    }

    /// Kutta's 3/8 rule, of order four. With the rate at its end it embeds a rule of order three, which gives the error.
    #[inline(always)]
    fn runge_kutta<S: Simd>(&mut self, simd: S, field: &mut impl Field) -> (Row, Flags) {
        for (stage, weights) in [&[1.0 / 3.0][..], &[-1.0 / 3.0, 1.0], &[1.0, -1.0, 1.0]].into_iter().enumerate() {
            for i in 0..self.states.len() {
                let mut point = self.states[i];
                add_product(&mut point, &self.step, &self.mean_rate(i, weights));
                self.next[i] = point;
            }
            field.rates(simd, &self.next, &mut self.stages[stage]);
        }
        for i in 0..self.states.len() {
            self.change[i] = product(&self.step, &self.mean_rate(i, &[0.125, 0.375, 0.375, 0.125]));
        }
        let safe = self.arrive(simd, field);
        for i in 0..self.states.len() {
            self.turns[i] = self.mean_rate(i, &[1.0 / 24.0, -0.125, 0.125, 0.125, -1.0 / 6.0]);
        }
        let mut errors = self.lengths(&self.turns);

        // Stages on alternate sides of a steep switch cancel in both rules. But then the two rates at the step's end
        // disagree, which on a smooth path adds only a term of higher order.
        for i in 0..self.states.len() {
            self.turns[i] = self.stages[3][i];
            add_product(&mut self.turns[i], &self.stages[2][i], &[-1.0; BLOCK]);
        }
        let (gaps, speeds) = (self.lengths(&self.turns), self.lengths(&self.rates));
        for k in 0..BLOCK {
            errors[k] += 0.1 * gaps[k] * gaps[k] / (gaps[k] + speeds[k] + f64::MIN_POSITIVE);
        }
        (product(&self.step, &errors), safe)
    }

    /// A weighted sum of one variable's rates at the first stages.
    #[inline(always)]
    fn mean_rate(&self, variable: usize, weights: &[f64]) -> Row {
        let mut sum = product(&[weights[0]; BLOCK], &self.rates[variable]);
        for (&weight, stage) in weights[1..].iter().zip(&self.stages) {
            add_product(&mut sum, &[weight; BLOCK], &stage[variable]);
        }
        sum
    }

    /// Evaluates the field at the end of the step.
    #[inline(always)]
    fn arrive<S: Simd>(&mut self, simd: S, field: &mut impl Field) -> Flags {
        add(&mut self.next, &self.states, &self.change);
        field.rates(simd, &self.next, &mut self.stages[3])
    }
}

#[inline(always)]
pub fn keep_within(safe: &mut Flags, values: &Row, [low, high]: [f64; 2]) {
    for k in 0..BLOCK {
        safe[k] &= (values[k] >= low) & (values[k] <= high);
    }
}

#[inline(always)]
pub fn add(sums: &mut [Row], a: &[Row], b: &[Row]) {
    for ((sum, a), b) in sums.iter_mut().zip(a).zip(b) {
        for k in 0..BLOCK {
            sum[k] = a[k] + b[k];
        }
    }
}

#[inline(always)]
pub fn product(a: &Row, b: &Row) -> Row {
    let mut product = *a;
    for k in 0..BLOCK {
        product[k] *= b[k];
    }
    product
}

#[inline(always)]
pub fn add_product(sum: &mut Row, a: &Row, b: &Row) {
    for k in 0..BLOCK {
        sum[k] += a[k] * b[k];
    }
}

#[inline(always)]
pub fn lengths(vectors: &[Row], scales: &[f64]) -> Row {
    let mut sum = [0.0; BLOCK];
    for (row, &scale) in vectors.iter().zip(scales) {
        let scaled = product(row, &[scale; BLOCK]);
        add_product(&mut sum, &scaled, &scaled);
    }
    for square in &mut sum {
        *square = square.sqrt();
    }
    sum
}
