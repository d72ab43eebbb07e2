//! Enclosures of how the closed loop moves: its velocity, or its exact step over one period.

use super::chart::{Chart, Form, Forms};
use super::drift::{Drift, Sensitivity};
use super::interval::{Ball, Interval};
use super::model::Model;
use super::noise;
use super::tape::{Evaluator, Tape};
use super::value::Change;
use super::{Boxes, Domain, Lanes, Mask, SLACK, TINY};
use crate::graph::{Binary, Graph, Id, Input, Node};
use crate::hints::substeps;
pub use crate::hints::substeps::fastest_rate;
use crate::region::Ranges;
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
    /// The spans of the disturbances, and then of the `noise` values that stand for some at a tick.
    unknowns: Vec<Ball>,
    noise: usize,
    /// Whether the motion reads any disturbance itself.
    is_disturbed: bool,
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
    /// Present with several substeps, or under disturbances.
    sensitivity: Option<Sensitivity>,
}

impl Dynamics {
    /// The loop itself, whose `ranges` these are. Its setpoints count as parameters.
    pub fn new(system: &System, ranges: &Ranges) -> Self {
        let system = &system.with_setpoints_ranged();
        Self::lower(
            system,
            ranges,
            system.graph.clone(),
            system.states.iter().map(|s| s.motion).collect(),
            system.holds().to_vec(),
        )
    }

    /// The loop with as many states again, which follow its linearisation. Their motion is the
    /// (generalised) Jacobian of the loop's motion, times their own values.
    pub fn with_tangent(system: &System, ranges: &Ranges) -> Self {
        let system = &system.with_setpoints_ranged();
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
        Self::lower(system, ranges, graph, motions, holds)
    }

    fn lower(system: &System, ranges: &Ranges, mut graph: Graph, motions: Vec<Motion>, holds: Vec<Id>) -> Self {
        let (states, mut unknowns) = (motions.len(), ranges.disturbances.clone());
        let rate = |i: usize| if let Motion::Rate(node) = motions[i] { Some(node) } else { None };
        let moving: Vec<_> = (0..states).filter(|&i| rate(i).is_some()).collect();
        let mut derivatives: Vec<_> = (0..states).filter_map(rate).collect();
        let Some(period) = ranges.period else {
            let now = Tape::new(&graph, &derivatives, states, system.ranged.len());
            return Self { states, now, is_disturbed: !unknowns.is_empty(), unknowns, noise: 0, plant: None };
        };

        let jump = |(i, motion): (usize, &Motion)| match *motion {
            Motion::Rate(_) => graph.integer(0),
            Motion::Update(next) => {
                let state = graph.push(Node::State(i as u8));
                graph.binary(Binary::Sub, next, state)
            }
        };
        let mut now: Vec<_> = motions.iter().enumerate().map(jump).chain(holds.iter().copied()).collect();
        unknowns.extend(noise::gather(system, &mut graph, &mut now));
        let noise = unknowns.len() - ranges.disturbances.len();
        let parameters = system.ranged.len() + noise;
        let disturbances_of = |outputs: &[Id]| -> Vec<_> {
            let nodes = graph.needed(outputs);
            let is_read = |&j: &usize| nodes.iter().any(|&id| graph.node(id) == Node::Ranged(j as u8));
            (system.parameter_count()..system.ranged.len()).filter(is_read).collect()
        };
        let pushing = disturbances_of(&derivatives);
        let is_disturbed = !(pushing.is_empty() && disturbances_of(&now).is_empty());
        for _ in 1..DEGREE {
            let last = derivatives[derivatives.len() - moving.len()..].to_vec();
            derivatives.extend(graph.derivatives(&last, |input| match input {
                Input::State(i) => rate(i.into()),
                // These are constant from one tick to the next, or else the drift has the rest.
                Input::Ranged(_) | Input::Held(_) => None,
            }));
        }
        let substeps = substeps::count(system, period.middle).max(1) as f64;
        let substep =
            Ball { middle: period.middle / substeps, radius: (period.radius + period.middle * SLACK) / substeps };
        let up_to = |order: usize| Tape::new(&graph, &derivatives[..order * moving.len()], states, parameters);
        let (rates, series, full_series) = (up_to(1), up_to(DEGREE - 1), up_to(DEGREE));
        let sensitivity = (substeps > 1.0 || !unknowns.is_empty()).then(|| {
            let (one, rates) = (graph.integer(1), &derivatives[..moving.len()]);
            let columns = (0..states as u8).map(Input::State).chain((0..holds.len() as u8).map(Input::Held));
            let columns = columns.chain(pushing.iter().map(|&j| Input::Ranged(j as u8)));
            let entries: Vec<_> =
                columns.flat_map(|column| graph.derivatives(rates, |input| (input == column).then_some(one))).collect();
            Sensitivity {
                drifting: (0..states).chain((states + parameters..).take(holds.len())).collect(),
                pushing: pushing.iter().map(|j| states + j).collect(),
                jacobian: Tape::new(&graph, &entries, states, parameters),
                is_disturbed: !unknowns.is_empty(),
            }
        });
        let (holds, substeps) = (holds.len(), substeps as usize);
        let plant = Plant { holds, moving, substeps, substep, rates, series, full_series, sensitivity };
        Self {
            states,
            now: Tape::new(&graph, &now, states, parameters),
            unknowns,
            noise,
            is_disturbed,
            plant: Some(plant),
        }
    }

    /// The spans of a few values that stand for the noise at a tick. A chart may give each a coordinate.
    pub fn noise(&self) -> &[Ball] {
        &self.unknowns[self.unknowns.len() - self.noise..]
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
    /// A place for each state, then the ranged values and the held ones.
    pub inputs: &'a [Model<S>],
}

/// Encloses the motion over the boxes of one chart.
pub struct Flow<'a, S: Simd> {
    simd: S,
    chart: Forms<S>,
    /// The first of the inputs that is a disturbance, if any is a remainder.
    first_disturbance: Option<usize>,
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
    /// The same inputs without their drift and disturbance, and the step that leaves those out.
    nominal_inputs: Vec<Model<S>>,
    nominal: Vec<Model<S>>,
    step: Model<S>,
    drift: Option<Drift<'a, S>>,
}

impl<'a, S: Simd> Flow<'a, S> {
    /// `tangents` are the further states of [`Dynamics::with_tangent`], if it has any.
    pub fn new(simd: S, dynamics: &'a Dynamics, chart: &Chart, tangents: &[Form]) -> Self {
        let (d, zero) = (chart.dimension, Model::new(simd, chart.dimension));
        let forms = chart.inputs(tangents, &dynamics.unknowns);
        let is_disturbed = dynamics.is_disturbed || chart.noise < dynamics.noise;
        let first_disturbance = is_disturbed.then(|| forms.len() - dynamics.unknowns.len());
        let between = dynamics.plant.as_ref().map(|plant| {
            let ranges = vec![zero.range(); forms.len() + plant.holds];
            Between {
                plant,
                rates: Evaluator::new(simd, &plant.rates, 0),
                series: Evaluator::new(simd, &plant.series, d),
                full_series: Evaluator::new(simd, &plant.full_series, 0),
                inputs: vec![zero.clone(); ranges.len()],
                nominal_inputs: vec![zero.clone(); ranges.len()],
                nominal: vec![zero.clone(); dynamics.states],
                starts: ranges.clone(),
                tube: ranges,
                paths: vec![vec![zero.clone(); DEGREE + 1]; dynamics.states],
                step: zero.clone(),
                drift: plant.sensitivity.as_ref().map(|slopes| Drift::new(simd, slopes, &plant.moving, plant.substep)),
            }
        });
        let now = Evaluator::new(simd, &dynamics.now, d);
        let now = if dynamics.now.widest() > 0 || first_disturbance.is_some() && between.is_none() {
            now.with_trail()
        } else {
            now
        };
        Self {
            simd,
            chart: Forms::new(simd, d, forms),
            first_disturbance,
            now,
            between,
            motion: vec![zero; dynamics.states],
        }
    }

    /// For each coordinate, a rough measure of its part in the motion's remainder.
    pub fn blame(&self) -> &[Lanes<S>] {
        let between = self.between.as_ref().filter(|between| !between.plant.moving.is_empty());
        between.map_or(&self.now.blame, |between| &between.series.blame)
    }

    /// For a velocity, [`Evaluator::weigh`] of its rates.
    pub fn weigh(&mut self, weights: &[Model<S>]) -> Option<(Lanes<S>, &Model<S>)> {
        self.now.weigh(weights, self.first_disturbance.unwrap_or(usize::MAX))
    }

    /// Whether the motion has disturbances that are no coordinates.
    pub fn is_disturbed(&self) -> bool {
        self.first_disturbance.is_some()
    }

    /// The states at the start, and then the setpoints.
    pub fn start(&self) -> &[Model<S>] {
        &self.chart.models
    }

    /// The motion. Of a disturbed step it leaves out the sum of the [generators](Flow::generators), each times a number
    /// from -1 to 1.
    pub fn nominal(&self) -> &[Model<S>] {
        self.between.as_ref().filter(|_| self.is_disturbed()).map_or(&self.motion, |between| &between.nominal)
    }

    /// Each has an entry for each state, and may have more.
    pub fn generators(&self) -> impl Iterator<Item = &[Lanes<S>]> {
        let drift = self.between.as_ref().and_then(|between| between.drift.as_ref()).filter(|_| self.is_disturbed());
        drift.into_iter().flat_map(Drift::generators)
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
        let (simd, zero) = (self.simd, Lanes::splat(self.simd, 0.0));
        between.drift.iter_mut().for_each(|drift| drift.clear(simd));
        for _ in 0..between.plant.substeps {
            between.separate(simd);
            let domain = between.expand(simd);
            boxes.require_defined(domain);
            // Without a drift this is the only substep.
            for &i in &between.plant.moving {
                between.step.set_combination(simd, 0.0, &[1.0; DEGREE], &between.paths[i][1..]);
                let total = if between.drift.is_some() { &mut between.nominal_inputs[i] } else { &mut self.motion[i] };
                total.add(&between.step, 1.0);
            }
            if let Some(drift) = &between.drift {
                for (&i, speed) in between.plant.moving.iter().zip(&drift.speeds) {
                    between.paths[i][1].shift(zero, *speed * between.plant.substep.high());
                }
            }
            visit(boxes, Substep { paths: &between.paths, inputs: &between.inputs });
            if between.drift.is_some() {
                std::mem::swap(&mut between.inputs, &mut between.nominal_inputs);
            }
        }
        let Some(drift) = &mut between.drift else { return };
        drift.gather(simd);
        for (i, (nominal, motion)) in between.nominal.iter_mut().zip(&mut self.motion).enumerate() {
            nominal.set(&between.inputs[i]);
            nominal.add(&inputs[i], -1.0);
            motion.set(nominal);
            motion.shift(zero, drift.hull[i]);
        }
    }
}

impl<S: Simd> Between<'_, S> {
    /// With a drift, moves the inputs' remainders into it. The nominal inputs are then the polynomials, and the inputs
    /// hold the true values.
    #[simd]
    fn separate(&mut self, simd: S) {
        let Some((drift, sensitivity)) = self.drift.as_mut().zip(self.plant.sensitivity.as_ref()) else { return };
        drift.take_from(simd, &mut self.inputs);
        for (nominal, input) in self.nominal_inputs.iter_mut().zip(&self.inputs) {
            nominal.set(input);
        }
        for (&i, hull) in sensitivity.drifting.iter().zip(&drift.hull) {
            self.inputs[i].remainder = *hull;
        }
    }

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
    /// Where a corner or a jump may lie in the tube that does not apply, and the path is a straight line at an
    /// unknown mean of f over the tube. That holds of Filippov's solutions too.
    #[simd]
    fn expand(&mut self, simd: S) -> Domain<S> {
        let found = self.find_tube(simd);
        let (_, no_corner) = self.full_series.enclose_ranges(simd, &self.tube);
        let smooth = match self.drift.as_mut().zip(self.plant.sensitivity.as_ref()) {
            None => no_corner & self.series.enclose(&self.inputs, None).defined,
            Some((drift, Sensitivity { pushing, .. })) => {
                pushing.iter().for_each(|&i| _ = self.nominal_inputs[i].take_remainder());
                let defined = self.series.enclose(&self.nominal_inputs, None).defined;
                pushing.iter().for_each(|&i| self.nominal_inputs[i].remainder = self.inputs[i].remainder);
                defined & drift.advance(simd, &self.inputs, &self.tube, found & no_corner)
            }
        };
        let rough = !smooth;
        let (h, count) = (self.plant.substep, self.plant.moving.len());
        for (path, start) in self.paths.iter_mut().zip(&self.inputs) {
            path[0].set(start);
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
