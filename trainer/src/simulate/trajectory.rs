//! Follows many trajectories to their ends.
//!
//! Each begins with explicit steps. One that needs many goes on with implicit steps for as long as those gain more time
//! for their cost, and then returns for a longer leg. So stiff loops and short periods need not be recognised.

use super::Plant;
use super::engine::Engine;
use super::extrapolation::{Extrapolation, LEVELS};
use super::program::{BLOCK, Row};
use super::settling::History;
use super::stepper::{Attempt, Field, Method, Stepper, add_product, product};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

/// The error of one step, relative to the distance from the goal.
const TOLERANCE: f64 = 5e-5;
/// A trajectory that takes more work than this many Runge-Kutta steps is left undecided.
const MOST_STEPS: f64 = 400_000.0;
/// The first explicit leg costs as much as this many implicit steps. Each later one is four times as long.
const FIRST_LEG: f64 = 64.0;
/// Implicit steps may fall behind explicit ones by the cost of this many at first, and of that many after a good run.
const CREDIT: [f64; 2] = [8.0, 32.0];
/// The operations on a block between two looks at the stop callback: a few milliseconds.
const OPERATIONS_PER_LOOK: f64 = 2e6;

/// Where trajectories should go. Distances are in units of half the ranges.
#[derive(Clone, Debug)]
pub struct Goal {
    /// States to come near to; perhaps none.
    pub centres: Vec<Vec<f64>>,
    /// How near.
    pub radius: f64,
    /// A time in which most arrive, in seconds. Those that take longer are waited for.
    pub horizon: f64,
}

/// How a trajectory ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It reached the goal.
    Arrived,
    /// It left the ranges, broke a constraint, or came where the dynamics are undefined.
    Escaped,
    /// It came to rest, or to a lasting oscillation, away from the goal.
    Settled,
    /// None of those yet, so its fate is unknown.
    UnderWay,
    /// The same, because the stop callback ended the simulation.
    Interrupted,
}

impl End {
    /// Whether the trajectory is known never to reach the goal.
    pub fn is_lost(self) -> bool {
        matches!(self, Self::Escaped | Self::Settled)
    }
}

/// What became of a trajectory.
#[derive(Clone, Debug)]
pub struct Fate {
    /// How it ended.
    pub end: End,
    /// Its last state.
    pub state: Vec<f64>,
    /// When it was there, in seconds.
    pub time: f64,
    /// The integral over time of its squared distance from the goal.
    pub cost: f64,
    /// The work that it took, in Runge-Kutta steps.
    pub steps: f64,
}

/// Tells whether to end early. It is asked from every thread.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

impl Plant {
    /// Simulates from each point to its end, on all threads.
    pub(crate) fn follow(&self, points: &[f64], goal: &Goal, stop: Stop) -> Vec<Fate> {
        self.simulate(points, goal, f64::INFINITY, stop)
    }

    /// Simulates from each point for `duration`, on all threads. Those that neither escape nor settle end under way.
    pub(crate) fn advance(&self, points: &[f64], duration: f64, stop: Stop) -> Vec<Fate> {
        self.simulate(points, &Goal { centres: Vec::new(), radius: 0.0, horizon: f64::INFINITY }, duration, stop)
    }

    fn simulate(&self, points: &[f64], goal: &Goal, duration: f64, stop: Stop) -> Vec<Fate> {
        let share = (points.len() / self.width() / 16).clamp(4 * BLOCK, 128 * BLOCK);
        let follow = |points| Fleet::new(self, goal, duration, stop).follow(points, self.width());
        points.par_chunks(share * self.width()).flat_map_iter(follow).collect()
    }
}

/// A trajectory between legs.
#[derive(Default)]
struct Trajectory {
    end: Option<End>,
    point: Vec<f64>,
    time: f64,
    cost: f64,
    steps: f64,
    /// The seconds that an explicit step gained on its last leg.
    pace: f64,
    /// When the present window ends, and each variable's lowest and highest value in it so far.
    window_end: f64,
    bounds: Vec<[f64; 2]>,
    history: History,
}

/// A block of trajectories under way. One that ends its leg hands its lane to the next.
struct Fleet<'a> {
    engine: Engine,
    stepper: Stepper,
    goal: &'a Goal,
    duration: f64,
    stop: Stop<'a>,
    /// The reciprocals of half the ranges.
    scales: Vec<f64>,
    /// The cost of an evaluation of the rates, in operations on a block, with its share of a Runge-Kutta step.
    evaluation_cost: f64,
    /// The cost of an implicit step, in explicit ones.
    implicit_cost: f64,
    operations_since_look: f64,
    /// What each lane may still spend on this leg, in explicit steps.
    credit: Row,
    distance: Row,
    cost: Row,
    /// Each variable's lowest and highest value in the present window.
    bounds: Vec<[Row; 2]>,
}

impl<'a> Fleet<'a> {
    fn new(plant: &Plant, goal: &'a Goal, duration: f64, stop: Stop<'a>) -> Self {
        let (engine, n, zero) = (Engine::new(&plant.dynamics, plant.period), plant.states(), [0.0; BLOCK]);
        let evaluation_cost = (engine.operations() + 10 * n) as f64;
        let [evaluations, algebra] = Extrapolation::cost(n).map(|count| count as f64);
        // A tick is one evaluation of the loop's field, and takes at least five of the plant's.
        let (per_step, field_cost) = if plant.period.is_some() { (1.0, 5.0) } else { (4.0, 1.0) };
        Self {
            engine,
            stepper: Stepper::new(&plant.ranges),
            goal,
            duration,
            stop,
            scales: plant.half_ranges().iter().map(|half| 1.0 / half).collect(),
            evaluation_cost,
            implicit_cost: (evaluations + algebra / (field_cost * evaluation_cost)) / per_step,
            operations_since_look: 0.0,
            credit: zero,
            distance: zero,
            cost: zero,
            bounds: vec![[zero; 2]; n],
        }
    }

    fn follow(mut self, points: &[f64], width: usize) -> Vec<Fate> {
        let window_end = self.goal.horizon / 8.0;
        let begin = |point: &[f64]| Trajectory { point: point.into(), window_end, ..Trajectory::default() };
        let mut trajectories: Vec<_> = points.chunks_exact(width).map(begin).collect();
        let explicit = std::iter::successors(Some(FIRST_LEG), |length| Some(4.0 * length));
        for (method, length) in explicit.flat_map(|length| [(Method::Explicit, length), (Method::Implicit, CREDIT[0])])
        {
            let credit = length * self.implicit_cost;
            if trajectories.iter().all(|trajectory| trajectory.end.is_some())
                || !dispatch!(Level::new(), simd => self.leg(simd, &mut trajectories, method, credit))
            {
                break;
            }
        }
        let fate = |Trajectory { end, mut point, time, cost, steps, .. }| {
            point.truncate(self.scales.len());
            Fate { end: end.unwrap_or(End::Interrupted), state: point, time, cost, steps }
        };
        trajectories.into_iter().map(fate).collect()
    }

    /// Takes each open trajectory on until it ends or has spent `credit`. Returns false if it was stopped.
    #[simd]
    fn leg<S: Simd>(&mut self, simd: S, trajectories: &mut [Trajectory], method: Method, credit: f64) -> bool {
        let mut waiting = trajectories.iter_mut().filter(|trajectory| trajectory.end.is_none());
        let mut lanes: [Option<&mut Trajectory>; BLOCK] = Default::default();
        let mut vacant = true;
        loop {
            if vacant {
                vacant = !self.fill(simd, &mut lanes, &mut waiting, method, credit);
                if lanes.iter().all(Option::is_none) && !vacant {
                    return true;
                }
            }
            let (attempt, steps) = self.attempt(simd, method);
            self.operations_since_look += 4.0 * steps * self.evaluation_cost;
            let look = self.operations_since_look > OPERATIONS_PER_LOOK;
            let stopped = look && (self.stop)();
            self.operations_since_look *= f64::from(!look);

            for (lane, slot) in lanes.iter_mut().enumerate() {
                let Some(trajectory) = slot else { continue };
                trajectory.steps += steps;
                trajectory.end = self.end(lane, trajectory, &attempt);
                if !self.goes_on(lane, method, attempt.elapsed[lane] / trajectory.pace)
                    || trajectory.end.is_some()
                    || stopped
                {
                    if method == Method::Explicit {
                        trajectory.pace = (self.stepper.time[lane] - trajectory.time) / credit;
                    }
                    self.unload(lane, trajectory);
                    (*slot, vacant) = (None, true);
                }
            }
            if stopped {
                return false;
            }
        }
    }

    /// Gives each empty lane a waiting trajectory. Returns false if one of those escaped at once, and left its lane empty.
    #[inline(always)]
    fn fill<'t, S: Simd>(
        &mut self,
        simd: S,
        lanes: &mut [Option<&'t mut Trajectory>; BLOCK],
        waiting: &mut impl Iterator<Item = &'t mut Trajectory>,
        method: Method,
        credit: f64,
    ) -> bool {
        let mut fresh = [false; BLOCK];
        for (lane, slot) in lanes.iter_mut().enumerate().filter(|(_, slot)| slot.is_none()) {
            *slot = waiting.next();
            match slot {
                Some(trajectory) => self.load(lane, trajectory),
                // An idle lane must be quick to integrate, and what is undefined is given up at once.
                None => self.stepper.states.iter_mut().for_each(|state| state[lane] = f64::NAN),
            }
            (fresh[lane], self.credit[lane]) = (slot.is_some(), credit);
        }
        if fresh == [false; BLOCK] {
            return true;
        }
        let safe = self.stepper.restart(simd, &mut self.engine);
        let (speeds, mut all_safe) = (self.stepper.lengths(&self.stepper.rates), true);
        self.distance = self.distances();
        for (lane, slot) in lanes.iter_mut().enumerate().filter(|&(lane, _)| fresh[lane]) {
            let Some(trajectory) = slot else { continue };
            self.stepper.step[lane] = match method {
                Method::Explicit => 0.02 * self.distance[lane].min(1.0) / speeds[lane],
                Method::Implicit => trajectory.pace * self.implicit_cost,
            };
            if !safe[lane] {
                (trajectory.end, all_safe) = (Some(End::Escaped), false);
                *slot = None;
            }
        }
        all_safe
    }

    fn load(&mut self, lane: usize, trajectory: &Trajectory) {
        self.engine.load(&mut self.stepper.states, lane, &trajectory.point);
        (self.stepper.time[lane], self.cost[lane]) = (trajectory.time, trajectory.cost);
        for (i, [low, high]) in self.bounds.iter_mut().enumerate() {
            [low[lane], high[lane]] = trajectory.bounds.get(i).copied().unwrap_or([trajectory.point[i]; 2]);
        }
    }

    fn unload(&self, lane: usize, trajectory: &mut Trajectory) {
        trajectory.point.iter_mut().zip(&self.stepper.states).for_each(|(x, state)| *x = state[lane]);
        (trajectory.time, trajectory.cost) = (self.stepper.time[lane], self.cost[lane]);
        if trajectory.end.is_none() {
            trajectory.bounds = self.bounds.iter().map(|[low, high]| [low[lane], high[lane]]).collect();
        }
    }

    /// Tries a step in every lane. Also returns the work that it took, in Runge-Kutta steps.
    #[inline(always)]
    fn attempt<S: Simd>(&mut self, simd: S, method: Method) -> (Attempt, f64) {
        let (stepper, size) = (&mut self.stepper, self.distance.map(|distance| distance + self.goal.radius));
        for k in 0..BLOCK {
            // At rest any step would do, but a window must hold at least one.
            let longest = stepper.time[k].max(self.goal.horizon / 8.0).min(self.duration - stepper.time[k]);
            stepper.step[k] = stepper.step[k].min(longest);
        }
        let evaluations = self.engine.evaluations();
        let attempt = stepper.attempt(simd, &mut self.engine, method, TOLERANCE, &size);
        let algebra = if method == Method::Implicit { Extrapolation::cost(self.scales.len())[1] } else { 0 };
        let work = (self.engine.evaluations() - evaluations) as f64 + algebra as f64 / self.evaluation_cost;

        let before = self.distance;
        self.distance = self.distances();
        for distance in [&before, &self.distance] {
            add_product(&mut self.cost, &product(&attempt.elapsed, &[0.5; BLOCK]), &product(distance, distance));
        }
        for (([low, high], state), turn) in self.bounds.iter_mut().zip(&self.stepper.states).zip(&self.stepper.turns) {
            for k in 0..BLOCK {
                (low[k], high[k]) = (low[k].min(state[k].min(turn[k])), high[k].max(state[k].max(turn[k])));
            }
        }
        (attempt, work / 4.0)
    }

    /// From the nearest centre; 1 when there is none.
    #[inline(always)]
    fn distances(&self) -> Row {
        let mut nearest = [if self.goal.centres.is_empty() { 1.0 } else { f64::MAX }; BLOCK];
        for centre in &self.goal.centres {
            let mut sum = [0.0; BLOCK];
            for ((state, middle), scale) in self.stepper.states.iter().zip(centre).zip(&self.scales) {
                for k in 0..BLOCK {
                    let offset = (state[k] - middle) * scale;
                    sum[k] += offset * offset;
                }
            }
            for k in 0..BLOCK {
                nearest[k] = if sum[k] < nearest[k] { sum[k] } else { nearest[k] };
            }
        }
        for square in &mut nearest {
            *square = square.sqrt();
        }
        nearest
    }

    /// How the trajectory in `lane` has ended with this attempt, if it has.
    #[inline(always)]
    fn end(&mut self, lane: usize, trajectory: &mut Trajectory, attempt: &Attempt) -> Option<End> {
        let time = self.stepper.time[lane];
        if attempt.escaped[lane] || attempt.blocked[lane] {
            Some(End::Escaped)
        } else if self.distance[lane] < self.goal.radius {
            Some(End::Arrived)
        } else if time >= (1.0 - 1e-9) * self.duration
            || trajectory.steps >= MOST_STEPS
            // The engine gave up on a period.
            || self.stepper.rates[0][lane].is_nan()
        {
            Some(End::UnderWay)
        } else {
            (time >= trajectory.window_end && self.close_window(lane, trajectory)).then_some(End::Settled)
        }
    }

    /// Starts the next window, and tells whether the trajectory has settled.
    #[cold]
    fn close_window(&mut self, lane: usize, trajectory: &mut Trajectory) -> bool {
        trajectory.window_end = 2.0 * self.stepper.time[lane];
        let variables = self.bounds.iter_mut().zip(&self.stepper.states).zip(&self.scales);
        let take = |((bounds, state), scale): ((&mut [Row; 2], &Row), &f64)| {
            bounds.each_mut().map(|bound| std::mem::replace(&mut bound[lane], state[lane]) * scale)
        };
        trajectory.history.settled_after(variables.map(take).collect(), self.distance[lane])
    }

    /// Charges `lane` for an attempt that gained as much time as `gain` explicit steps, and tells whether its leg goes on.
    #[inline(always)]
    fn goes_on(&mut self, lane: usize, method: Method, gain: f64) -> bool {
        let credit = &mut self.credit[lane];
        match method {
            Method::Explicit => *credit -= 1.0,
            Method::Implicit if self.stepper.step[lane] < LEVELS as f64 * self.engine.period() => *credit = 0.0,
            Method::Implicit => *credit = (*credit + gain - self.implicit_cost).min(CREDIT[1] * self.implicit_cost),
        }
        *credit > 0.0
    }
}
