//! Steps a block of trajectories at a time, and chooses how.
//!
//! Each begins with explicit steps. One that needs many goes on with implicit steps for as long as those gain more time
//! for their cost, and then returns for a longer leg. So stiff loops and short periods need not be recognised.

use super::Plant;
use super::engine::Engine;
use super::extrapolation::{Extrapolation, LEVELS};
use super::rows::{BLOCK, Flags, Row, at_most, lanes, row, select, undefined};
use super::settling::History;
use super::stepper::{Attempt, Field, Method, Stepper};
use super::trajectory::{End, Fate, Goal, Stop};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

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
/// A sum of steps may fall short of the time that it aims at by a rounding, which this factor makes good.
const SURELY: f64 = 1.0 + 1e-9;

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
pub struct Fleet<'a> {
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
    /// These are the same as in a [`Trajectory`].
    cost: Row,
    steps: Row,
    pace: Row,
    window_end: Row,
    /// Each variable's lowest and highest value in the present window.
    bounds: Vec<[Row; 2]>,
}

impl<'a> Fleet<'a> {
    pub fn new(plant: &Plant, goal: &'a Goal, duration: f64, stop: Stop<'a>) -> Self {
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
            steps: zero,
            pace: zero,
            window_end: zero,
            bounds: vec![[zero; 2]; n],
        }
    }

    /// The fate of each point, which has `width` numbers.
    pub fn follow(mut self, points: &[f64], width: usize) -> Vec<Fate> {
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
        let mut slots: [Option<&mut Trajectory>; BLOCK] = Default::default();
        let (mut busy, mut freed): (Flags, _) = (0, Flags::MAX);
        loop {
            while freed != 0 {
                let mut fresh = 0;
                for lane in lanes(freed) {
                    slots[lane] = waiting.next();
                    match &slots[lane] {
                        Some(trajectory) => self.load(lane, trajectory, credit),
                        // An idle lane must be quick to integrate, and what is undefined is given up at once.
                        None => self.stepper.states.iter_mut().for_each(|state| state[lane] = f64::NAN),
                    }
                    fresh |= Flags::from(slots[lane].is_some()) << lane;
                }
                busy = busy & !freed | fresh;
                freed = if fresh == 0 { 0 } else { fresh & !self.start(simd, fresh, method) };
                lanes(freed).for_each(|lane| slots[lane].iter_mut().for_each(|lost| lost.end = Some(End::Escaped)));
            }
            if busy == 0 {
                return true;
            }

            let attempt = self.attempt(simd, method);
            let stopped = self.is_stopped();
            let spent = if stopped { Flags::MAX } else { self.charge(simd, method, &attempt) };
            for lane in lanes(busy & (spent | self.eventful(simd, &attempt))) {
                let Some(trajectory) = &mut slots[lane] else { continue };
                trajectory.end = self.end(lane, trajectory, &attempt);
                if trajectory.end.is_some() || spent >> lane & 1 == 1 {
                    if method == Method::Explicit {
                        trajectory.pace = (self.stepper.time[lane] - trajectory.time) / credit;
                    }
                    self.unload(lane, trajectory);
                    freed |= 1 << lane;
                }
            }
            if stopped {
                return false;
            }
        }
    }

    /// Chooses a first step for the lanes that were just loaded, and returns where the states are allowed.
    #[inline(always)]
    fn start<S: Simd>(&mut self, simd: S, fresh: Flags, method: Method) -> Flags {
        let safe = self.stepper.restart(simd, &mut self.engine);
        let speeds = self.stepper.lengths(&self.stepper.rates);
        self.distance = self.distances();
        let first = match method {
            Method::Explicit => row(|k| 0.02 * self.distance[k].min(1.0) / speeds[k]),
            Method::Implicit => row(|k| self.pace[k] * self.implicit_cost),
        };
        self.stepper.step = select(simd, fresh, &first, &self.stepper.step);
        safe
    }

    fn load(&mut self, lane: usize, trajectory: &Trajectory, credit: f64) {
        self.engine.load(&mut self.stepper.states, lane, &trajectory.point);
        (self.stepper.time[lane], self.cost[lane]) = (trajectory.time, trajectory.cost);
        (self.steps[lane], self.pace[lane]) = (trajectory.steps, trajectory.pace);
        (self.window_end[lane], self.credit[lane]) = (trajectory.window_end, credit);
        for (i, [low, high]) in self.bounds.iter_mut().enumerate() {
            [low[lane], high[lane]] = trajectory.bounds.get(i).copied().unwrap_or([trajectory.point[i]; 2]);
        }
    }

    fn unload(&self, lane: usize, trajectory: &mut Trajectory) {
        trajectory.point.iter_mut().zip(&self.stepper.states).for_each(|(x, state)| *x = state[lane]);
        (trajectory.time, trajectory.cost) = (self.stepper.time[lane], self.cost[lane]);
        (trajectory.steps, trajectory.window_end) = (self.steps[lane], self.window_end[lane]);
        if trajectory.end.is_none() {
            trajectory.bounds = self.bounds.iter().map(|[low, high]| [low[lane], high[lane]]).collect();
        }
    }

    /// Tries a step in every lane.
    #[inline(always)]
    fn attempt<S: Simd>(&mut self, simd: S, method: Method) -> Attempt {
        let (Stepper { step, time, .. }, before) = (&self.stepper, self.distance);
        // At rest any step would do, but a window must hold at least one.
        self.stepper.step = row(|k| step[k].min(time[k].max(self.goal.horizon / 8.0)).min(self.duration - time[k]));
        let (size, evaluations) = (row(|k| before[k] + self.goal.radius), self.engine.evaluations());
        let attempt = self.stepper.attempt(simd, &mut self.engine, method, TOLERANCE, &size);

        let algebra = if method == Method::Implicit { Extrapolation::cost(self.scales.len())[1] } else { 0 };
        let operations = (self.engine.evaluations() - evaluations) as f64 * self.evaluation_cost + algebra as f64;
        self.operations_since_look += operations;
        self.steps = row(|k| self.steps[k] + operations / (4.0 * self.evaluation_cost));
        self.distance = self.distances();
        self.cost = row(|k| self.cost[k] + 0.5 * attempt.elapsed[k] * (before[k].powi(2) + self.distance[k].powi(2)));
        for (([low, high], state), turn) in self.bounds.iter_mut().zip(&self.stepper.states).zip(&self.stepper.turns) {
            (*low, *high) = (row(|k| low[k].min(state[k].min(turn[k]))), row(|k| high[k].max(state[k].max(turn[k]))));
        }
        attempt
    }

    fn is_stopped(&mut self) -> bool {
        let due = self.operations_since_look > OPERATIONS_PER_LOOK;
        if due {
            self.operations_since_look = 0.0;
        }
        due && (self.stop)()
    }

    /// From the nearest centre; 1 when there is none.
    #[inline(always)]
    fn distances(&self) -> Row {
        let mut nearest = [if self.goal.centres.is_empty() { 1.0 } else { f64::MAX }; BLOCK];
        for centre in &self.goal.centres {
            let mut sum = [0.0; BLOCK];
            for ((state, middle), scale) in self.stepper.states.iter().zip(centre).zip(&self.scales) {
                sum = row(|k| sum[k] + ((state[k] - middle) * scale).powi(2));
            }
            nearest = row(|k| if sum[k] < nearest[k] { sum[k] } else { nearest[k] });
        }
        row(|k| nearest[k].sqrt())
    }

    /// The lanes in which [`Self::end`] has anything to do.
    #[inline(always)]
    fn eventful<S: Simd>(&self, simd: S, attempt: &Attempt) -> Flags {
        let due = row(|k| self.window_end[k].min(self.duration));
        (attempt.escaped | attempt.blocked | undefined(simd, &self.stepper.rates[0]))
            | at_most(simd, &self.distance, &[self.goal.radius; BLOCK])
            | at_most(simd, &due, &row(|k| self.stepper.time[k] * SURELY))
            | at_most(simd, &[MOST_STEPS; BLOCK], &self.steps)
    }

    /// How the trajectory in `lane` has ended with this attempt, if it has.
    #[inline(always)]
    fn end(&mut self, lane: usize, trajectory: &mut Trajectory, attempt: &Attempt) -> Option<End> {
        let time = self.stepper.time[lane];
        if (attempt.escaped | attempt.blocked) >> lane & 1 == 1 {
            Some(End::Escaped)
        } else if self.distance[lane] < self.goal.radius {
            Some(End::Arrived)
        } else if time * SURELY >= self.duration
            || self.steps[lane] >= MOST_STEPS
            // The engine gave up on a period.
            || self.stepper.rates[0][lane].is_nan()
        {
            Some(End::UnderWay)
        } else {
            (time >= self.window_end[lane] && self.close_window(lane, trajectory)).then_some(End::Settled)
        }
    }

    /// Starts the next window, and tells whether the trajectory has settled.
    #[cold]
    fn close_window(&mut self, lane: usize, trajectory: &mut Trajectory) -> bool {
        self.window_end[lane] = 2.0 * self.stepper.time[lane];
        let variables = self.bounds.iter_mut().zip(&self.stepper.states).zip(&self.scales);
        let take = |((bounds, state), scale): ((&mut [Row; 2], &Row), &f64)| {
            bounds.each_mut().map(|bound| std::mem::replace(&mut bound[lane], state[lane]) * scale)
        };
        trajectory.history.settled_after(variables.map(take).collect(), self.distance[lane])
    }

    /// Charges each lane for an attempt, and returns those whose leg is over.
    #[inline(always)]
    fn charge<S: Simd>(&mut self, simd: S, method: Method, attempt: &Attempt) -> Flags {
        let (Self { credit, pace, implicit_cost: cost, .. }, mut too_short) = (&*self, 0);
        self.credit = match method {
            Method::Explicit => row(|k| credit[k] - 1.0),
            Method::Implicit => {
                too_short = at_most(simd, &self.stepper.step, &[LEVELS as f64 * self.engine.period(); BLOCK]);
                row(|k| (credit[k] + attempt.elapsed[k] / pace[k] - cost).min(CREDIT[1] * cost))
            }
        };
        too_short | at_most(simd, &self.credit, &[0.0; BLOCK])
    }
}
