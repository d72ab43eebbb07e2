//! Enclosures of how the closed loop moves: its velocity, or its exact step over one period.

use super::chart::{Chart, Form, Forms};
use super::drift::Drift;
use super::interval::{Ball, Interval};
use super::model::Model;
use super::tape::{Evaluator, Tape};
use super::value::Change;
use super::{Boxes, Domain, Lanes, Mask, SLACK, TINY};
use crate::graph::{Binary, Graph, Id, Input, Node};
use crate::hints::substeps;
pub use crate::hints::substeps::fastest_rate;
use crate::system::{Motion, System};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// The degree of the flow's Taylor series in time.
pub const DEGREE: usize = 5;

/// The closed loop, lowered.
pub struct Dynamics {
    states: usize,
    /// The velocity; for a digital controller, the jump of each state at a tick, then the holds.
    now: Tape,
    plant: Option<Plant>,
}

/// What acts between ticks.
struct Plant {
    holds: usize,
    /// The states that have a rate.
    moving: Vec<usize>,
    substeps: usize,
    /// The length of a substep, to about one part in 10^11.
    substep: Ball,
    rates: Tape,
    /// Time derivatives 1 to `DEGREE - 1` of each moving state.
    series: Tape,
    /// The same up to `DEGREE`.
    full_series: Tape,
    /// With several substeps, the Jacobian of the rates in the moving states, by columns.
    jacobian: Option<Tape>,
}

impl Dynamics {
    /// The loop itself. `period` holds the system's, if it has one.
    pub fn new(system: &System, period: Option<Ball>) -> Self {
        Self::lower(
            system,
            period,
            system.graph.clone(),
            system.states.iter().map(|s| s.motion).collect(),
            system.holds().to_vec(),
        )
    }

    /// The loop with as many states again, which follow its linearisation. Their motion is the
    /// (generalised) Jacobian of the loop's motion, times their own values.
    pub fn with_tangent(system: &System, period: Option<Ball>) -> Self {
        let (mut graph, mut holds, n) = (system.graph.clone(), system.holds().to_vec(), system.states.len());
        let tangents: Vec<_> = (n..2 * n).map(|i| graph.push(Node::State(i as u8))).collect();
        let held_tangents: Vec<_> = (holds.len()..2 * holds.len()).map(|i| graph.push(Node::Held(i as u8))).collect();
        let derivatives = graph.derivatives(&[system.motions(), holds.clone()].concat(), |leaf| match leaf {
            Input::State(i) => Some(tangents[usize::from(i)]),
            Input::Held(i) => Some(held_tangents[usize::from(i)]),
            Input::Ranged(_) => None,
        });
        let mut motions: Vec<_> = system.states.iter().map(|state| state.motion).collect();
        motions.extend(system.states.iter().zip(&derivatives).map(|(state, &node)| match state.motion {
            Motion::Rate(_) => Motion::Rate(node),
            Motion::Update(_) => Motion::Update(node),
        }));
        holds.extend(&derivatives[n..]);
        Self::lower(system, period, graph, motions, holds)
    }

    fn lower(system: &System, period: Option<Ball>, mut graph: Graph, motions: Vec<Motion>, holds: Vec<Id>) -> Self {
        let (states, parameters) = (motions.len(), system.ranged.len());
        let rate = |i: usize| if let Motion::Rate(node) = motions[i] { Some(node) } else { None };
        let moving: Vec<_> = (0..states).filter(|&i| rate(i).is_some()).collect();
        let mut derivatives: Vec<_> = (0..states).filter_map(rate).collect();
        let Some(period) = period else {
            return Self { states, now: Tape::new(&graph, &derivatives, states, parameters), plant: None };
        };

        let jump = |(i, motion): (usize, &Motion)| match *motion {
            Motion::Rate(_) => graph.integer(0),
            Motion::Update(next) => {
                let state = graph.push(Node::State(i as u8));
                graph.binary(Binary::Sub, next, state)
            }
        };
        let now: Vec<_> = motions.iter().enumerate().map(jump).chain(holds.iter().copied()).collect();
        for _ in 1..DEGREE {
            let last = derivatives[derivatives.len() - moving.len()..].to_vec();
            derivatives.extend(graph.derivatives(&last, |input| match input {
                Input::State(i) => rate(i.into()),
                // Both are constant from one tick to the next.
                Input::Ranged(_) | Input::Held(_) => None,
            }));
        }
        let substeps = substeps::count(system, period.middle).max(1) as f64;
        let substep =
            Ball { middle: period.middle / substeps, radius: (period.radius + period.middle * SLACK) / substeps };
        let up_to = |order: usize| Tape::new(&graph, &derivatives[..order * moving.len()], states, parameters);
        let (rates, series, full_series) = (up_to(1), up_to(DEGREE - 1), up_to(DEGREE));
        let jacobian = (substeps > 1.0).then(|| {
            let (one, rates) = (graph.integer(1), &derivatives[..moving.len()]);
            let column = |&j: &usize| graph.derivatives(rates, |input| (input == Input::State(j as u8)).then_some(one));
            let entries: Vec<_> = moving.iter().flat_map(column).collect();
            Tape::new(&graph, &entries, states, parameters)
        });
        let (holds, substeps) = (holds.len(), substeps as usize);
        let plant = Plant { holds, moving, substeps, substep, rates, series, full_series, jacobian };
        Self { states, now: Tape::new(&graph, &now, states, parameters), plant: Some(plant) }
    }

    /// Whether the motion is a velocity or a step.
    pub fn change(&self) -> Change {
        if self.plant.is_some() { Change::Step } else { Change::Rate }
    }
}

/// One substep of the flow. State `i` is `sum of paths[i][k] * s^k` at the share `s` of the substep.
pub struct Substep<'a, S: Simd> {
    /// For each state, `DEGREE + 1` coefficients. Those of a state without a rate are zero after the first.
    pub paths: &'a [Vec<Model<S>>],
    /// A place for each state, then the ranged parameters and the held values.
    pub inputs: &'a [Model<S>],
}

/// Encloses the motion over the boxes of one chart.
pub struct Flow<'a, S: Simd> {
    simd: S,
    chart: Forms<S>,
    now: Evaluator<'a, S>,
    between: Option<Between<'a, S>>,
    /// The velocity of each state, or its step from one tick to the next.
    pub motion: Vec<Model<S>>,
}

struct Between<'a, S: Simd> {
    plant: &'a Plant,
    rates: Evaluator<'a, S>,
    series: Evaluator<'a, S>,
    full_series: Evaluator<'a, S>,
    inputs: Vec<Model<S>>,
    starts: Vec<Interval<S>>,
    tube: Vec<Interval<S>>,
    paths: Vec<Vec<Model<S>>>,
    step: Model<S>,
    drift: Option<Drift<'a, S>>,
}

impl<'a, S: Simd> Flow<'a, S> {
    /// `tangents` are the further states of [`Dynamics::with_tangent`], if it has any.
    pub fn new(simd: S, dynamics: &'a Dynamics, chart: &Chart, tangents: &[Form]) -> Self {
        let (d, zero) = (chart.dimension, Model::new(simd, chart.dimension));
        let forms = [&chart.states, tangents, &chart.parameters].concat();
        let between = dynamics.plant.as_ref().map(|plant| {
            let ranges = vec![zero.range(); forms.len() + plant.holds];
            Between {
                plant,
                rates: Evaluator::new(simd, &plant.rates, 0),
                series: Evaluator::new(simd, &plant.series, d),
                full_series: Evaluator::new(simd, &plant.full_series, 0),
                inputs: vec![zero.clone(); ranges.len()],
                starts: ranges.clone(),
                tube: ranges,
                paths: vec![vec![zero.clone(); DEGREE + 1]; dynamics.states],
                step: zero.clone(),
                drift: plant.jacobian.as_ref().map(|jacobian| Drift::new(simd, jacobian, &plant.moving, plant.substep)),
            }
        });
        let now = Evaluator::new(simd, &dynamics.now, d);
        let now = if dynamics.now.widest() > 0 { now.with_trail() } else { now };
        Self { simd, chart: Forms::new(simd, d, forms), now, between, motion: vec![zero; dynamics.states] }
    }

    /// For each coordinate, a rough measure of its part in the motion's remainder.
    pub fn blame(&self) -> &[Lanes<S>] {
        let between = self.between.as_ref().filter(|between| !between.plant.moving.is_empty());
        between.map_or(&self.now.blame, |between| &between.series.blame)
    }

    /// For a velocity, [`Evaluator::weigh`] of its rates.
    pub fn weigh(&mut self, weights: &[Model<S>]) -> Option<Lanes<S>> {
        self.now.weigh(weights)
    }

    /// Replaces the tangents.
    pub fn set_tangents(&mut self, tangents: &[Form]) {
        self.chart.forms[tangents.len()..][..tangents.len()].clone_from_slice(tangents);
    }

    /// Encloses the motion in [`Flow::motion`], and requires that it is defined on the boxes.
    pub fn enclose(&mut self, boxes: &mut impl Boxes<S>) {
        self.follow(boxes, |_, _| {});
    }

    /// As [`Flow::enclose`], showing each substep between two ticks to `visit`.
    pub fn follow<B: Boxes<S>>(&mut self, boxes: &mut B, mut visit: impl FnMut(&mut B, Substep<S>)) {
        let inputs = self.chart.over(boxes.sides());
        let domain = self.now.enclose(inputs, Some(boxes));
        boxes.require_defined(domain);
        for (i, motion) in self.motion.iter_mut().enumerate() {
            motion.set(self.now.model(i));
        }
        let Some(between) = &mut self.between else { return };

        let n = self.motion.len();
        for (i, input) in between.inputs.iter_mut().enumerate() {
            input.set(inputs.get(i).unwrap_or_else(|| self.now.model(n + i - inputs.len())));
        }
        for (state, jump) in between.inputs.iter_mut().zip(&self.motion) {
            state.add(jump, 1.0);
        }
        for _ in 0..between.plant.substeps {
            let domain = between.expand(self.simd);
            boxes.require_defined(domain);
            visit(boxes, Substep { paths: &between.paths, inputs: &between.inputs });
            for &i in &between.plant.moving {
                between.step.set_combination(self.simd, 0.0, &[1.0; DEGREE], &between.paths[i][1..]);
                between.inputs[i].add(&between.step, 1.0);
                self.motion[i].add(&between.step, 1.0);
            }
            if let Some(drift) = &between.drift {
                drift.add_to(self.simd, &mut between.inputs);
            }
        }
        // The steps left out the drift, which the states hold.
        for &i in between.plant.moving.iter().filter(|_| between.drift.is_some()) {
            self.motion[i].set(&between.inputs[i]);
            self.motion[i].add(&inputs[i], -1.0);
        }
    }
}

impl<S: Simd> Between<'_, S> {
    /// Finds a box that no solution leaves during the substep, and returns where there is one.
    ///
    /// If `start + [0, h] * f(tube)` lies strictly inside `tube`, no solution can reach the tube's
    /// boundary by time h. Afterwards `rates` holds f over the tube.
    #[simd]
    fn find_tube(&mut self, simd: S) -> Mask<S> {
        let times = Interval { low: Lanes::splat(simd, 0.0), high: Lanes::splat(simd, self.plant.substep.high()) };
        for (start, input) in self.starts.iter_mut().zip(&self.inputs) {
            *start = input.range();
        }
        self.tube.copy_from_slice(&self.starts);
        let mut found = Mask::splat(simd, false);
        // A change takes one round to pass from a state to those that it drives.
        for _ in 0..self.plant.moving.len() + 8 {
            (found, _) = self.rates.enclose_ranges(simd, &self.tube);
            for (k, &i) in self.plant.moving.iter().enumerate() {
                let reached = self.starts[i].plus(times.times(self.rates.range(k)));
                found &= reached.low.simd_gt(self.tube[i].low) & reached.high.simd_lt(self.tube[i].high);
            }
            if found.all_true() {
                break;
            }
            for (k, &i) in self.plant.moving.iter().enumerate() {
                let travel = times.times(self.rates.range(k));
                let roomy = self.starts[i].plus(travel.widened(travel.magnitude().mul_add(0.1, TINY)));
                self.tube[i] = self.tube[i].or(found, roomy.widened(roomy.magnitude() * SLACK));
            }
        }
        found
    }

    /// Writes the path over one substep, by Taylor's theorem with Lagrange's remainder in the tube.
    ///
    /// Where a corner may lie in the tube that does not apply, and the path is a straight line at an
    /// unknown mean of f over the tube.
    #[simd]
    fn expand(&mut self, simd: S) -> Domain<S> {
        let found = self.find_tube(simd);
        let (_, no_corner) = self.full_series.enclose_ranges(simd, &self.tube);
        if let Some(drift) = &mut self.drift {
            drift.take_from(simd, &mut self.inputs, &self.tube, found & no_corner);
        }
        let rough = !(no_corner & self.series.enclose(&self.inputs, None).defined);
        let (h, count) = (self.plant.substep, self.plant.moving.len());
        for (path, start) in self.paths.iter_mut().zip(&self.inputs) {
            path[0].set(start);
        }
        if let Some(drift) = &self.drift {
            drift.add_to_paths(simd, &mut self.paths);
        }
        let mut factor = Ball::exact(1.0);
        for order in 1..=DEGREE {
            // h^order / order!, by the rule for a product of two positive balls.
            let middle = factor.middle * h.middle / order as f64;
            let radius = (factor.radius * h.high() + factor.middle * h.radius) / order as f64;
            factor = Ball { middle, radius: radius + (middle + radius) * SLACK + TINY };
            for (k, &i) in self.plant.moving.iter().enumerate() {
                let (term, output) = (&mut self.paths[i][order], (order - 1) * count + k);
                if order < DEGREE {
                    term.set_scaled(self.series.model(output), factor);
                } else {
                    term.set_range(self.full_series.range(output).times(Interval::splat(simd, factor)));
                }
                if rough.any_true() {
                    let length = if order == 1 { h } else { Ball::default() };
                    term.set_range_where(rough, self.rates.range(k).times(Interval::splat(simd, length)));
                }
            }
        }
        Domain { defined: found, undefined: Mask::splat(simd, false) }
    }
}
