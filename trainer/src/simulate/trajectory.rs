//! Follows many trajectories to their ends.

use super::plant::{Engine, Plant};
use super::program::{BLOCK, Row};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

/// The error of one step, relative to the distance from the goal.
const TOLERANCE: f64 = 5e-5;
/// No step crosses more than this share of half a range, so that none jumps an obstacle.
const LONGEST_MOVE: f64 = 0.06;
/// A trajectory that takes more steps counts as still under way.
const MOST_STEPS: u32 = 200_000;

/// Where trajectories should go. Distances are in units of half the ranges.
#[derive(Clone, Debug)]
pub struct Goal {
    /// States to come near to; perhaps none.
    pub centres: Vec<Vec<f64>>,
    /// How near.
    pub radius: f64,
    /// How long to wait, in seconds.
    pub horizon: f64,
}

/// How a trajectory ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It reached the goal.
    Arrived,
    /// It left the ranges, broke a constraint, or came where the dynamics are undefined.
    Escaped,
    /// Neither, by the horizon.
    UnderWay,
}

/// What became of a trajectory.
#[derive(Clone, Debug)]
pub struct Fate {
    /// How it ended.
    pub end: End,
    /// Its last state.
    pub state: Vec<f64>,
    /// The integral over time of its squared distance from the goal.
    pub cost: f64,
    /// The steps that it took.
    pub steps: u32,
}

impl Plant {
    /// Simulates from each point, on all threads.
    pub fn follow(&self, points: &[f64], goal: &Goal) -> Vec<Fate> {
        let share = (points.len() / self.width() / 16).clamp(4 * BLOCK, 128 * BLOCK);
        let chunks = points.par_chunks(share * self.width());
        chunks
            .flat_map_iter(|points| dispatch!(Level::new(), simd => Fleet::new(self, goal).follow(simd, points)))
            .collect()
    }
}

/// A block of trajectories under way. One that ends hands its lane to the next.
struct Fleet<'a> {
    engine: Engine,
    goal: &'a Goal,
    /// The reciprocals of half the ranges.
    scales: Vec<f64>,
    states: Vec<Row>,
    /// The rates at the four stages of a step; the first is the last of the step before.
    rates: [Vec<Row>; 4],
    step: Row,
    time: Row,
    cost: Row,
}

impl<'a> Fleet<'a> {
    fn new(plant: &Plant, goal: &'a Goal) -> Self {
        let (zero, scales) = ([0.0; BLOCK], plant.half_ranges().iter().map(|half| 1.0 / half).collect());
        let states = vec![zero; plant.states()];
        let rates = std::array::from_fn(|_| states.clone());
        Self { engine: Engine::new(plant), goal, scales, states, rates, step: zero, time: zero, cost: zero }
    }

    #[simd]
    fn follow<S: Simd>(mut self, simd: S, points: &[f64]) -> Vec<Fate> {
        let mut waiting = points.chunks(self.engine.plant.width()).enumerate();
        let mut fates = vec![Fate { end: End::UnderWay, state: Vec::new(), cost: 0.0, steps: 0 }; waiting.len()];
        let mut lanes = [None; BLOCK];
        loop {
            for (lane, slot) in lanes.iter_mut().enumerate().filter(|(_, slot)| slot.is_none()) {
                if let Some((index, point)) = waiting.next() {
                    *slot = Some(index);
                    self.start(lane, point);
                }
            }
            if lanes.iter().all(Option::is_none) {
                return fates;
            }
            let distances = self.squared_distances();
            let (elapsed, escaped) = match self.engine.plant.period {
                Some(period) => self.tick(simd, period),
                None => self.flow(simd, &distances),
            };
            for (lane, slot) in lanes.iter_mut().enumerate() {
                let Some(fate) = slot.map(|index| &mut fates[index]) else { continue };
                self.time[lane] += elapsed[lane];
                self.cost[lane] += elapsed[lane] * distances[lane];
                fate.steps += 1;
                let arrived = distances[lane] < self.goal.radius * self.goal.radius;
                if arrived || escaped[lane] || self.time[lane] >= self.goal.horizon || fate.steps >= MOST_STEPS {
                    fate.end = if escaped[lane] {
                        End::Escaped
                    } else if arrived {
                        End::Arrived
                    } else {
                        End::UnderWay
                    };
                    (fate.state, fate.cost) = (self.states.iter().map(|row| row[lane]).collect(), self.cost[lane]);
                    *slot = None;
                }
            }
        }
    }

    /// The first step has length zero: it only finds the rate.
    fn start(&mut self, lane: usize, point: &[f64]) {
        self.engine.load(lane, point);
        for (i, state) in self.states.iter_mut().enumerate() {
            (state[lane], self.rates[0][i][lane]) = (point[i], 0.0);
        }
        (self.step[lane], self.time[lane], self.cost[lane]) = (0.0, 0.0, 0.0);
    }

    /// From the nearest centre; 1 when there is none.
    #[inline(always)]
    fn squared_distances(&self) -> Row {
        let mut nearest = [if self.goal.centres.is_empty() { 1.0 } else { f64::MAX }; BLOCK];
        for centre in &self.goal.centres {
            let mut sum = [0.0; BLOCK];
            for ((state, middle), scale) in self.states.iter().zip(centre).zip(&self.scales) {
                for k in 0..BLOCK {
                    let offset = (state[k] - middle) * scale;
                    sum[k] += offset * offset;
                }
            }
            for k in 0..BLOCK {
                nearest[k] = if sum[k] < nearest[k] { sum[k] } else { nearest[k] };
            }
        }
        nearest
    }

    /// One tick. Returns the time that passed, and which trajectories escaped.
    #[inline(always)]
    fn tick<S: Simd>(&mut self, simd: S, period: f64) -> (Row, [bool; BLOCK]) {
        self.engine.inputs[..self.states.len()].copy_from_slice(&self.states);
        self.engine.step(simd);
        for (state, step) in self.states.iter_mut().zip(&self.engine.motion) {
            for k in 0..BLOCK {
                state[k] += step[k];
            }
        }
        ([period; BLOCK], self.engine.safe.map(|safe| !safe))
    }

    /// One attempt at a step of Bogacki and Shampine's 3(2) pair, with a step length for each lane.
    #[inline(always)]
    fn flow<S: Simd>(&mut self, simd: S, squared_distances: &Row) -> (Row, [bool; BLOCK]) {
        const STAGES: [&[f64]; 3] = [&[0.5], &[0.0, 0.75], &[2.0 / 9.0, 1.0 / 3.0, 4.0 / 9.0]];
        const ERROR: [f64; 4] = [-5.0 / 72.0, 1.0 / 12.0, 1.0 / 9.0, -1.0 / 8.0];
        for (stage, weights) in STAGES.into_iter().enumerate() {
            for (i, (input, state)) in self.engine.inputs.iter_mut().zip(&self.states).enumerate() {
                *input = *state;
                for (weight, rates) in weights.iter().zip(&self.rates) {
                    let rate = &rates[i];
                    for k in 0..BLOCK {
                        input[k] += weight * self.step[k] * rate[k];
                    }
                }
            }
            self.engine.step(simd);
            std::mem::swap(&mut self.rates[stage + 1], &mut self.engine.motion);
        }

        let (mut errors, mut speeds) = ([0.0; BLOCK], [0.0; BLOCK]);
        for (i, scale) in self.scales.iter().enumerate() {
            let [a, b, c, d] = self.rates.each_ref().map(|rates| &rates[i]);
            for k in 0..BLOCK {
                let error = (ERROR[0] * a[k] + ERROR[1] * b[k] + ERROR[2] * c[k] + ERROR[3] * d[k]) * scale;
                errors[k] += error * error;
                speeds[k] += d[k] * d[k] * scale * scale;
            }
        }
        let (mut elapsed, mut accepted, mut escaped) = ([0.0; BLOCK], [false; BLOCK], [false; BLOCK]);
        for k in 0..BLOCK {
            let step = self.step[k];
            let excess = step * errors[k].sqrt() / (TOLERANCE * (squared_distances[k].sqrt() + 1e-3));
            accepted[k] = excess <= 1.0;
            // Where the dynamics are undefined just ahead, the step shrinks without end.
            escaped[k] = if accepted[k] { !self.engine.safe[k] } else { step < 1e-12 * self.goal.horizon };
            elapsed[k] = if accepted[k] { step } else { 0.0 };
            let longest = (LONGEST_MOVE / speeds[k].sqrt()).min(0.1 * self.goal.horizon);
            let change = if excess.is_nan() { 0.2 } else { (0.85 / excess.sqrt().sqrt()).clamp(0.2, 3.0) };
            self.step[k] = if step == 0.0 { 0.1 * longest } else { (step * change).min(longest) };
        }
        let [first, .., last] = &mut self.rates;
        for (i, state) in self.states.iter_mut().enumerate() {
            let (next, first, last) = (&self.engine.inputs[i], &mut first[i], &last[i]);
            for k in 0..BLOCK {
                state[k] = if accepted[k] { next[k] } else { state[k] };
                first[k] = if accepted[k] { last[k] } else { first[k] };
            }
        }
        (elapsed, escaped)
    }
}
