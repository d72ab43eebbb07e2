//! Moves a block of states one step along a field, with a step length and an error test for each.

use super::extrapolation::Extrapolation;
use super::rows::{BLOCK, Flags, Row, add, add_product, at_most, lengths, product, row, select, undefined, within};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// A step aims to cross no more than this share of half a range, so that it jumps no obstacle.
const LONGEST_MOVE: f64 = 0.06;
/// A state may pass the end of its range by this share of half of it. One that creeps up to the end, as a
/// saturated actuator does, is otherwise lost to the error of a step.
const RANGE_SLACK: f64 = 2e-5;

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
            watched: Flags::MAX,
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
            safe &= within(simd, state, range);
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
        let (step, zero) = (self.step, [0.0; BLOCK]);
        if method == Method::Explicit && field.period() > 0.0 {
            return self.tick(simd, field);
        }
        let speeds = self.lengths(&self.rates);
        let (errors, mut safe) = match method {
            Method::Explicit => self.runge_kutta(simd, field, &speeds),
            Method::Implicit => {
                let Self { states, rates, scales, change, extrapolation, .. } = self;
                let errors = extrapolation.step(simd, field, [states, rates], scales, [&step, size], change);
                (errors, self.arrive(simd, field))
            }
        };

        let moves = self.lengths(&self.change);
        let excess = row(|k| errors[k] / (tolerance * (size[k] + moves[k])));
        let reach = select(simd, self.watched, &row(|k| moves[k] * (1.0 / LONGEST_MOVE)), &zero);
        let accepted = at_most(simd, &excess, &[1.0; BLOCK]) & at_most(simd, &reach, &[2.0; BLOCK]);
        let failed = undefined(simd, &excess);
        let sizeable = at_most(simd, &row(|k| 1e-12 * size[k]), &product(&step, &speeds));
        let timely = at_most(simd, &row(|k| 1e-14 * self.time[k]), &step);
        let blocked = !accepted & (failed & !sizeable | !timely);

        // Both methods estimate an error of the fourth power of the step.
        let shrinkage = row(|k| (excess[k].sqrt().sqrt() * (1.0 / 0.85)).max(reach[k]).clamp(0.25, 5.0));
        let shrinkage = select(simd, failed, &[5.0; BLOCK], &shrinkage);
        let elapsed = select(simd, accepted, &step, &zero);
        (self.step, self.time) = (row(|k| step[k] / shrinkage[k]), row(|k| self.time[k] + elapsed[k]));
        for (i, &range) in self.ranges.iter().enumerate() {
            let (state, rate, next_rate) = (self.states[i], self.rates[i], self.stages[3][i]);
            // A stiff state's slopes say nothing of its path.
            let turned = accepted & !at_most(simd, &zero, &product(&rate, &next_rate));
            self.turns[i] = state;
            if turned != 0 && method == Method::Explicit {
                // The top of the parabola with these slopes at its ends.
                let top = row(|k| state[k] + 0.5 * step[k] * rate[k] * rate[k] / (rate[k] - next_rate[k]));
                self.turns[i] = select(simd, turned, &top, &state);
                safe &= within(simd, &self.turns[i], range);
            }
            self.states[i] = select(simd, accepted, &self.next[i], &state);
            self.rates[i] = select(simd, accepted, &next_rate, &rate);
            self.change[i] = select(simd, accepted, &self.change[i], &zero);
            safe &= within(simd, &self.next[i], range);
        }
        Attempt { elapsed, escaped: accepted & !safe, blocked }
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
        Attempt { elapsed, escaped: !self.restart(simd, field), blocked: 0 }
    }

    /// Kutta's 3/8 rule, of order four. With the rate at its end it embeds a rule of order three, which gives the error.
    #[inline(always)]
    fn runge_kutta<S: Simd>(&mut self, simd: S, field: &mut impl Field, speeds: &Row) -> (Row, Flags) {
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
        let errors = self.lengths(&self.turns);

        // Stages on alternate sides of a steep switch cancel in both rules. But then the two rates at the step's end
        // disagree, which on a smooth path adds only a term of higher order.
        for i in 0..self.states.len() {
            let (before, after) = (&self.stages[2][i], &self.stages[3][i]);
            self.turns[i] = row(|k| after[k] - before[k]);
        }
        let gaps = self.lengths(&self.turns);
        let doubts = row(|k| 0.1 * gaps[k] * gaps[k] / (gaps[k] + speeds[k] + f64::MIN_POSITIVE));
        (row(|k| self.step[k] * (errors[k] + doubts[k])), safe)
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
