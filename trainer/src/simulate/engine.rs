//! The closed loop's motion for a block of states: its velocity, or its step from one tick to the next.

use super::program::Program;
use super::rows::{BLOCK, Flags, Row, add_product, at_most, row, select, within};
use super::stepper::{Field, Method, Stepper};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use roacert_verifier::enclosure::flow::fastest_rate;
use roacert_verifier::graph::{Input, Node};
use roacert_verifier::system::{Motion, System};

/// The estimated error of a step between ticks, as a share of the way since the tick. The true error is far smaller.
const TOLERANCE: f64 = 3e-4;
/// A plant that needs more explicit steps than this in one period is stiff, and goes on with implicit ones.
const EXPLICIT_STEPS: usize = 64;
/// A period that takes more steps is given up.
const MOST_STEPS: usize = 20_000;
/// A disturbance may switch this often in each of the plant's time constants, and all together so often in a period.
const SLICES_PER_TIME_CONSTANT: f64 = 2.0;
const MOST_SLICED: usize = 16;

/// A system's expressions, lowered. A clone shares their steps.
#[derive(Clone, Debug)]
pub struct Dynamics {
    ranges: Vec<[f64; 2]>,
    parameters: usize,
    /// Each state's rate, which is zero if it has an update, then the constraints with held values.
    rates: Program,
    /// Each state after its update, the held values, then the constraints computed afresh.
    tick: Program,
    holds: usize,
    slices: Slices,
}

/// How disturbances switch within a period. Further ranged values stand for them in each slice after the first.
#[derive(Clone, Debug, Default)]
pub struct Slices {
    /// The disturbances that the plant reads.
    channels: Vec<usize>,
    later: usize,
}

impl Slices {
    /// Adds those values to the system, if its plant is fast enough to tell a switch from a mean.
    pub fn added_to(system: &mut System) -> Self {
        let Some(period) = system.period().filter(|_| system.is_disturbed()) else { return Self::default() };
        let rate = |motion| if let Motion::Rate(rate) = motion { Some(rate) } else { None };
        let plant = system.graph.needed(&Vec::from_iter(system.states.iter().filter_map(|state| rate(state.motion))));
        let is_read = |&j: &usize| plant.iter().any(|&id| system.graph.node(id) == Node::Ranged(j as u8));
        let channels: Vec<_> = (system.parameter_count()..system.ranged.len()).filter(is_read).collect();
        let most = MOST_SLICED / channels.len().max(1);
        let later = ((SLICES_PER_TIME_CONSTANT * period * fastest_rate(system)) as usize).min(most);
        for &j in channels.iter().cycle().take(later * channels.len()) {
            system.ranged.push(system.ranged[j].clone());
        }
        Self { later: if channels.is_empty() { 0 } else { later }, channels }
    }
}

impl Dynamics {
    pub fn new(system: &System, slices: &Slices) -> Self {
        let mut graph = system.graph.clone();
        let (mut rates, mut tick): (Vec<_>, Vec<_>) = (0..)
            .zip(&system.states)
            .map(|(i, state)| match state.motion {
                Motion::Rate(rate) => (rate, graph.push(Node::State(i))),
                Motion::Update(update) => (graph.integer(0), update),
            })
            .unzip();
        let holds = system.holds();
        rates.extend(system.constraints.iter().map(|constraint| constraint.holding));
        tick.extend(holds.iter().copied().chain(system.constraints.iter().map(|constraint| constraint.fresh)));
        Self {
            ranges: system.state_ranges(),
            parameters: system.ranged.len(),
            rates: Program::new(system, &graph, &rates),
            tick: Program::new(system, &graph, &tick),
            holds: holds.len(),
            slices: slices.clone(),
        }
    }

    /// The system with as many states again, which follow its linearisation: their motion is the Jacobian of the
    /// system's motion, times their own values.
    pub fn with_tangent(system: &System, slices: &Slices) -> Self {
        let (mut doubled, n) = (system.clone(), system.states.len());
        let holds = system.holds();
        let graph = &mut doubled.graph;
        let states: Vec<_> = (n..2 * n).map(|i| graph.push(Node::State(i as u8))).collect();
        let held: Vec<_> = (holds.len()..2 * holds.len()).map(|i| graph.push(Node::Held(i as u8))).collect();
        let derivatives = graph.derivatives(&[&system.motions(), holds].concat(), |leaf| match leaf {
            Input::State(i) => Some(states[usize::from(i)]),
            Input::Held(i) => Some(held[usize::from(i)]),
            Input::Ranged(_) => None,
        });
        for (mut tangent, &derivative) in system.states.iter().cloned().zip(&derivatives) {
            let (Motion::Rate(node) | Motion::Update(node)) = &mut tangent.motion;
            *node = derivative;
            doubled.states.push(tangent);
        }
        doubled.sampling.iter_mut().for_each(|sampling| sampling.holds.extend(&derivatives[n..]));
        doubled.constraints.clear();
        Self::new(&doubled, slices)
    }
}

/// The motion in continuous time, which for a digital controller is that between ticks.
struct Flow {
    program: Program,
    /// The ranged parameters, then the held values.
    fixed: Vec<Row>,
    evaluations: usize,
}

impl Field for Flow {
    #[inline(always)]
    fn rates<S: Simd>(&mut self, simd: S, states: &[Row], rates: &mut [Row]) -> Flags {
        self.evaluations += 1;
        self.program.run_joined(simd, states, &self.fixed);
        let (mut outputs, mut safe) = (self.program.outputs(), Flags::MAX);
        for (rate, output) in rates.iter_mut().zip(&mut outputs) {
            *rate = *output;
            safe &= within(simd, rate, [f64::MIN, f64::MAX]);
        }
        for constraint in outputs {
            safe &= within(simd, constraint, [0.0, f64::MAX]);
        }
        safe
    }

    fn period(&self) -> f64 {
        0.0
    }
}

/// The scratch space to move one block of points. As a field, a digital controller's rates are its mean rates over a
/// period. They are NaN, though allowed, where the period was given up.
pub struct Engine {
    flow: Flow,
    parameters: usize,
    ticks: Option<Ticks>,
}

struct Ticks {
    period: f64,
    slices: Slices,
    program: Program,
    stepper: Stepper,
    tolerance: f64,
    /// The tolerance is a share of at least this way, in half-ranges.
    least_way: f64,
    /// Whether anyone asks if the ranges and constraints are kept.
    watched: bool,
}

impl Engine {
    pub fn new(dynamics: &Dynamics, period: Option<f64>) -> Self {
        let fixed = vec![[0.0; BLOCK]; dynamics.parameters + dynamics.holds];
        let ticks = period.map(|period| Ticks {
            period,
            slices: dynamics.slices.clone(),
            program: dynamics.tick.clone(),
            stepper: Stepper::new(&dynamics.ranges),
            tolerance: TOLERANCE,
            least_way: 1e-10,
            watched: true,
        });
        let flow = Flow { program: dynamics.rates.clone(), fixed, evaluations: 0 };
        Self { flow, parameters: dynamics.parameters, ticks }
    }

    /// The same for finding rates alone, with another tolerance between ticks.
    pub fn unwatched(mut self, tolerance: f64) -> Self {
        self.ticks.iter_mut().for_each(|ticks| (ticks.watched, ticks.tolerance) = (false, tolerance));
        self
    }

    /// The same with its rounding errors magnified: see [`Program::jitter`].
    pub fn jittered(mut self) -> Self {
        self.flow.program.jitter();
        if let Some(ticks) = &mut self.ticks {
            ticks.program.jitter();
            // For a state that stays put, the tolerance would be one on the jitter alone, which no step can meet.
            ticks.least_way = 1e-4;
        }
        self
    }

    /// Sets one lane of `states` and of the parameters.
    pub fn load(&mut self, states: &mut [Row], lane: usize, point: &[f64]) {
        for (row, &value) in states.iter_mut().chain(&mut self.flow.fixed[..self.parameters]).zip(point) {
            row[lane] = value;
        }
    }

    /// How often the rates in continuous time have been evaluated.
    pub fn evaluations(&self) -> usize {
        self.flow.evaluations
    }

    /// The operations in each of those evaluations.
    pub fn operations(&self) -> usize {
        self.flow.program.operations()
    }
}

impl Field for Engine {
    #[inline(always)]
    fn rates<S: Simd>(&mut self, simd: S, states: &[Row], rates: &mut [Row]) -> Flags {
        match &mut self.ticks {
            Some(ticks) => ticks.mean_rates(simd, &mut self.flow, self.parameters, states, rates),
            None => self.flow.rates(simd, states, rates),
        }
    }

    fn period(&self) -> f64 {
        self.ticks.as_ref().map_or(0.0, |ticks| ticks.period)
    }
}

impl Ticks {
    /// Runs the controller, and then the plant for one period.
    #[simd]
    fn mean_rates<S: Simd>(
        &mut self,
        simd: S,
        flow: &mut Flow,
        parameters: usize,
        states: &[Row],
        rates: &mut [Row],
    ) -> Flags {
        let (stepper, period) = (&mut self.stepper, self.period);
        self.program.run_joined(simd, states, &flow.fixed);
        let mut outputs = self.program.outputs();
        for (row, output) in stepper.states.iter_mut().chain(&mut flow.fixed[parameters..]).zip(&mut outputs) {
            *row = *output;
        }
        let mut safe = stepper.restart(simd, flow);
        for constraint in outputs {
            safe &= within(simd, constraint, [0.0, f64::MAX]);
        }

        // The way is summed apart from the states, whose rounding would swamp that of a short period.
        let way = rates;
        for ((way, updated), state) in way.iter_mut().zip(&stepper.states).zip(states) {
            *way = row(|k| updated[k] - state[k]);
        }
        let (Slices { channels, later }, mut size, mut lost) = (&self.slices, [self.least_way; BLOCK], 0);
        let exchange = |flow: &mut Flow, slice: usize| {
            for (k, &channel) in channels.iter().enumerate().filter(|_| slice > 0) {
                flow.fixed.swap(channel, parameters - slice * channels.len() + k);
            }
        };
        let length = period / (later + 1) as f64;
        for slice in 0..=*later {
            exchange(flow, slice);
            if slice > 0 {
                safe &= stepper.restart(simd, flow);
            }
            (stepper.step, stepper.time) = ([length; BLOCK], [0.0; BLOCK]);
            let (mut open, mut blocked) = (Flags::MAX, 0);
            for count in 0..MOST_STEPS {
                stepper.watched = if self.watched { safe } else { 0 };
                let method = if count < EXPLICIT_STEPS { Method::Explicit } else { Method::Implicit };
                let attempt = stepper.attempt(simd, flow, method, self.tolerance, &size);
                for (way, change) in way.iter_mut().zip(&stepper.change) {
                    add_product(way, change, &[1.0; BLOCK]);
                }
                blocked |= open & attempt.blocked;
                safe &= !(open & attempt.escaped | blocked);
                let left = row(|k| length - stepper.time[k]);
                open = !blocked & at_most(simd, &[1e-12 * length; BLOCK], &left);
                if open == 0 {
                    break;
                }
                stepper.step = select(simd, open, &row(|k| stepper.step[k].min(left[k])), &[0.0; BLOCK]);
                add_product(&mut size, &stepper.lengths(&stepper.change), &[1.0; BLOCK]);
            }
            lost |= open | blocked;
            exchange(flow, slice);
        }
        let frequency = 1.0 / period;
        for way in way {
            *way = select(simd, lost, &[f64::NAN; BLOCK], &row(|k| way[k] * frequency));
        }
        safe
    }
}
