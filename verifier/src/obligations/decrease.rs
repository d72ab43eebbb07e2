//! V falls along trajectories, and a trap has somewhere to fall to.

use super::core::contracts;
use super::path::Hull;
use super::{Problem, Prover, Set, SquaredNorm, refuted};
use crate::certificate::Claim;
use crate::enclosure::Boxes;
use crate::enclosure::ahead::Ahead;
use crate::enclosure::chart::{Chart, Form, Forms, widened};
use crate::enclosure::flow::Flow;
use crate::enclosure::interval::Ball;
use crate::enclosure::value::{Change, Value};
use crate::enclosure::{Lanes, SLACK};
use crate::hints::shear::along_updates;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::region::{Ellipsoid, Ranges};
use crate::report::{Obligation, Proof};
use fearless_simd::prelude::*;

impl Problem<'_> {
    /// V falls, over time or from tick to tick, on S outside the core's interior; with an inner set,
    /// wherever `c_min <= V <= c_max`.
    pub(super) fn decrease<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        if prover.levels.c_min.is_some() {
            return self.falls(prover, &self.noisy_chart(), None);
        }
        for (core, rate) in self.cores() {
            if !self.set_contracts(prover, &core, rate) {
                self.falls(prover, &self.chart(&core.parameters, None), Some(&core))?;
            }
        }
        Ok(())
    }

    /// V falls on `cube`, outside the ball of radius `epsilon` about V's centre.
    pub fn falls_on_cube<S: Simd>(&self, prover: &mut Prover<S>, cube: &[Ball], epsilon: f64) -> Proof {
        let (n, parameters) = (cube.len(), &self.ranges.parameters);
        if n != self.ranges.states.len() {
            return Err(refuted(Obligation::Form, "a cube needs a span for each state"));
        }
        let states = cube.iter().map(|span| [span.low(), span.high()].map(Ball::exact)).collect();
        let chart = &Ranges { states, ..self.ranges.clone() }.chart(parameters, None, None);
        let ball = Ellipsoid {
            centre: self.certificate.network.centre.iter().copied().map(f64::from).collect(),
            shifts: Vec::new(),
            factor: (0..n).map(|i| (0..n).map(|j| f64::from(i == j) / epsilon).collect()).collect(),
            radius: 1.0,
            parameters: Vec::new(),
        };
        self.falls(prover, chart, Some(&ball))
    }

    /// V falls on the chart, between the levels and outside any `core`.
    fn falls<S: Simd>(&self, prover: &mut Prover<S>, chart: &Chart, core: Option<&Ellipsoid>) -> Proof {
        let simd = prover.simd;
        prover.cover(Statement { obligation: Obligation::Decrease, denial: "V does not fall there", chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut descent = Descent::new(simd, self, chart);
            let mut core = core.map(|core| Forms::new(simd, chart.dimension, core.coordinates(chart)));
            let mut distance = SquaredNorm::new(simd, chart.dimension);
            move |judge: &mut Judge<S>| {
                if let Some(coordinates) = core.as_mut().map(|core| core.over(judge.sides())) {
                    // A hypothesis may always be left out; this one says nothing far from the core.
                    if judge.may_meet_unit_cube(simd, coordinates) {
                        judge.suppose(distance.of(coordinates), -1.0, 1.0);
                    }
                }
                if set.suppose(judge, judge.levels.c_min, judge.levels.c_max) {
                    descent.require(judge, &mut set.v, 0.0, 0.0);
                }
            }
        })
    }

    /// A short proof of the decrease for a quadratic V, which also works where there are too many
    /// states for boxes.
    ///
    /// S lies in an ellipsoid of V's own norm. If the motion contracts that at rate k, and its size
    /// at the centre is under k times `inner`, then the norm falls wherever it is at least `inner`.
    /// The rest must lie inside the core.
    fn set_contracts<S: Simd>(&self, prover: &mut Prover<S>, core: &Ellipsoid, rate: f64) -> bool {
        let network = &self.certificate.network;
        if !network.layers.is_empty() || !self.ranges.setpoints.is_empty() {
            return false;
        }
        let scaled = |row: &Vec<f64>| row.iter().zip(&network.scale).map(|(r, &scale)| r * f64::from(scale)).collect();
        let set = Ellipsoid {
            centre: network.centre.iter().copied().map(f64::from).collect(),
            shifts: vec![vec![0.0; network.centre.len()]; core.shifts.len()],
            factor: widened(&network.factor).iter().map(scaled).collect(),
            radius: f64::from(prover.levels.c_max).sqrt().next_up(),
            parameters: core.parameters.clone(),
        };
        // How far from the core's centre, in its norm, the cube about a ball of V's norm can reach.
        let reach = |radius: f64| {
            let coordinates = core.coordinates(&Ellipsoid { radius, ..set.clone() }.chart());
            coordinates.iter().map(|form| (form.constant.middle.abs() + form.reach()).powi(2)).sum::<f64>().sqrt()
        };
        let inner = 0.5 / reach(1.0);
        reach(inner) < 1.0 - SLACK
            && prover.short_cut(|prover| contracts(prover, &self.certificate.system, &set, rate, inner))
    }

    /// For a digital controller, `V <= c_min` maps into itself. In continuous time the decrease at
    /// `V = c_min` says so already.
    pub(super) fn settled<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        if prover.levels.c_min.is_none() || self.dynamics.change() == Change::Rate {
            return Ok(());
        }
        let (simd, chart) = (prover.simd, &self.noisy_chart());
        let denial = "the next tick leaves the inner set";
        prover.cover(Statement { obligation: Obligation::Settled, denial, chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut descent = Descent::new(simd, self, chart);
            move |judge: &mut Judge<S>| {
                let c_min = judge.levels.c_min.unwrap_or(f32::NAN);
                if set.suppose(judge, None, c_min) {
                    descent.require_to_stay(judge, &mut set.v, c_min.into());
                }
            }
        })
    }

    /// A trap's stored point lies in S. That `c_min < c_max`, the runtime has checked.
    pub(super) fn witness<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let Claim::Trap { witness, .. } = &self.certificate.claim else { return Ok(()) };
        let in_ranges = witness.iter().zip(self.ranges.inner()).all(|(x, [low, high])| (low..=high).contains(x));
        if !in_ranges {
            return Err(refuted(Obligation::Witness, "the stored point is out of range"));
        }
        let states = witness.iter().map(|&x| Form::constant(0, Ball::exact(x.into()))).collect();
        let chart = &Chart::of_states(0, states);
        let (denial, level) = ("the stored point is outside the set", prover.levels.c_max.into());
        self.stays_below(prover, Statement { obligation: Obligation::Witness, denial, chart }, level)
    }

    /// At all times in the innermost set, `sign * (state - bound) < 0`. A digital loop is in that set only at
    /// the ticks, so this follows it from each to the next.
    pub fn confined<S: Simd>(&self, prover: &mut Prover<S>, state: usize, sign: f64, bound: f64) -> Proof {
        if state >= self.ranges.states.len() || sign.abs() != 1.0 || !bound.is_finite() {
            return Err(refuted(Obligation::Form, "there is no such state, sign or bound"));
        }
        let level = prover.levels.c_min.unwrap_or(prover.levels.c_max);
        if let Some(proof) =
            self.by_algebra(prover, Obligation::Settled, |algebra| algebra.confined(level, state, sign, bound))
        {
            return proof;
        }
        let is_digital = self.dynamics.change() == Change::Step;
        let (simd, chart) =
            (prover.simd, &self.chart(if is_digital { &self.ranges.parameters } else { self.setpoints() }, None));
        prover.cover(Statement { obligation: Obligation::Settled, denial: "the state passes the bound", chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut at_tick = Forms::new(simd, chart.dimension, vec![chart.states[state].clone()]);
            let mut between = is_digital.then(|| (Flow::new(simd, &self.dynamics, chart, &[]), Hull::new(simd, chart)));
            move |judge: &mut Judge<S>| {
                if !set.suppose(judge, None, judge.levels.c_min.unwrap_or(judge.levels.c_max)) {
                    return;
                }
                judge.require(&at_tick.over(judge.sides())[0], sign, bound, &set.v.blame);
                if let Some((flow, hull)) = &mut between {
                    flow.follow(judge, |judge, substep| {
                        hull.require(judge, &substep.paths[state], sign, bound, &set.v.blame)
                    });
                }
            }
        })
    }
}

/// Bounds V's change along the motion.
pub(super) struct Descent<'a, S: Simd> {
    simd: S,
    kind: Change,
    is_disturbed: bool,
    flow: Flow<'a, S>,
    /// Present for a digital controller under disturbances.
    ahead: Option<Ahead<S>>,
    /// The blame for V's remainder and its change's together.
    hints: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Descent<'a, S> {
    pub fn new(simd: S, problem: &'a Problem, chart: &Chart) -> Self {
        let (flow, kind) = (Flow::new(simd, &problem.dynamics, chart, &[]), problem.dynamics.change());
        let ahead = (flow.is_disturbed() && kind == Change::Step).then(|| {
            let shear = problem.metric.shear(None).map(|shear| along_updates(shear, &problem.certificate.system));
            Ahead::new(simd, &problem.certificate.network, &problem.ranges.frame(shear), chart)
        });
        Self { simd, kind, is_disturbed: !problem.ranges.disturbances.is_empty(), flow, ahead, hints: Vec::new() }
    }

    /// After `v` is enclosed, requires that its change plus `weight * V` is below `level`, whatever the disturbances do.
    pub fn require(&mut self, judge: &mut Judge<S>, v: &mut Value<S>, weight: f64, level: f64) {
        self.hints.clear();
        self.hints.extend(v.blame.iter().map(|blame| *blame * weight.abs()));
        self.bound_change(judge, v);
        if weight != 0.0 {
            v.change.add(&v.value, weight);
        }
        self.hints.iter_mut().zip(&*v.blame).for_each(|(hint, blame)| *hint += *blame);
        judge.require(&v.change, 1.0, level, if weight == 0.0 { &v.blame } else { &self.hints });
    }

    /// Where `V <= level` is supposed, requires that V is below that at the next tick too.
    ///
    /// For any w from 0 to 1, `change + w (V - level) < 0` implies it. With a short period the change is small beside
    /// V's remainder, which a small w keeps out of the way. It is large enough that only a true counterexample fails at a box's centre.
    pub fn require_to_stay(&mut self, judge: &mut Judge<S>, v: &mut Value<S>, level: f64) {
        self.bound_change(judge, v);
        let (zero, depth) = (Lanes::splat(self.simd, 0.0), -v.value.terms[0] + level);
        let for_the_centre = depth.simd_gt(0.0).select(v.change.at_centre().high * 2.0 / depth, zero);
        let w = (v.change.size() * (8.0 / level)).max(for_the_centre);
        let w = (w.simd_ge(0.0) & w.simd_lt(1.0)).select(w, zero + 1.0);
        v.change.add_scaled(&v.value, w);
        v.change.shift(w * -level, w * (level.abs() * SLACK));
        judge.require(&v.change, 1.0, 0.0, &v.blame);
    }

    fn bound_change(&mut self, judge: &mut Judge<S>, v: &mut Value<S>) {
        self.flow.enclose(judge);
        v.enclose_change_along(self.simd, &mut self.flow, self.kind);
        if let Some(ahead) = &mut self.ahead {
            judge.require_defined(ahead.add_to(self.simd, &mut v.change, &self.flow));
        }
        if self.is_disturbed {
            judge.admit_doubt();
        }
    }
}
