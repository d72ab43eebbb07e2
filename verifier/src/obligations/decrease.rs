//! V falls along trajectories, and a trap has somewhere to fall to.

use super::{Problem, Proof, Set, SquaredNorm, contracts, refuted};
use crate::certificate::Claim;
use crate::enclosure::SLACK;
use crate::enclosure::chart::{Chart, Form, Forms, widened};
use crate::enclosure::flow::Flow;
use crate::enclosure::interval::Ball;
use crate::enclosure::value::{Change, Value};
use crate::judge::Judge;
use crate::region::{Ellipsoid, Ranges};
use crate::report::{Budget, Obligation, Outcome};
use crate::search::{Search, Statement};
use fearless_simd::prelude::*;

const DENIAL: &str = "V does not fall there";

impl Problem {
    /// V falls, over time or from tick to tick, on S outside the core's interior; in a trap,
    /// wherever `c_min <= V <= c_max`.
    pub(super) fn decrease<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        let simd = search.simd;
        for (chart, core) in self.decrease_charts() {
            if !core.as_ref().is_some_and(|(core, rate)| self.set_contracts(search, core, *rate)) {
                let statement = Statement { obligation: Obligation::Decrease, denial: DENIAL, chart: &chart };
                search.prove(statement, || self.falls(simd, &chart, core.as_ref().map(|core| &core.0)))?;
            }
        }
        Ok(())
    }

    /// Roughly how many boxes [`Problem::decrease`] takes.
    pub fn estimate_decrease<S: Simd>(&self, search: &mut Search<S>) -> Result<f64, Outcome> {
        let estimate = |(chart, core): (Chart, Option<(Ellipsoid, f64)>)| {
            let statement = Statement { obligation: Obligation::Decrease, denial: DENIAL, chart: &chart };
            search.estimate(statement, self.falls(search.simd, &chart, core.as_ref().map(|core| &core.0)))
        };
        self.decrease_charts().into_iter().map(estimate).sum()
    }

    /// V falls on `cube`, outside the ball of radius `epsilon` about V's centre.
    pub fn falls_on_cube<S: Simd>(&self, search: &mut Search<S>, cube: &[Ball], epsilon: f64) -> Proof {
        let (simd, n, parameters) = (search.simd, cube.len(), &self.ranges.parameters);
        let states = cube.iter().map(|span| [span.low(), span.high()].map(Ball::exact)).collect();
        let chart = &Ranges { states, ..self.ranges.clone() }.chart(parameters, None, None);
        let ball = Ellipsoid {
            centre: self.certificate.network.centre.iter().copied().map(f64::from).collect(),
            shifts: Vec::new(),
            factor: (0..n).map(|i| (0..n).map(|j| f64::from(i == j) / epsilon).collect()).collect(),
            radius: 1.0,
            parameters: Vec::new(),
        };
        let statement = Statement { obligation: Obligation::Decrease, denial: DENIAL, chart };
        search.prove(statement, || self.falls(simd, chart, Some(&ball)))
    }

    /// The ranges, once for each core's part of the parameters.
    fn decrease_charts(&self) -> Vec<(Chart, Option<(Ellipsoid, f64)>)> {
        match self.certificate.claim {
            Claim::Trap { .. } => vec![(self.chart(&self.ranges.parameters, None), None)],
            Claim::Basin { .. } => {
                self.cores().into_iter().map(|core| (self.chart(&core.0.parameters, None), Some(core))).collect()
            }
        }
    }

    fn falls<'a, S: Simd>(
        &'a self,
        simd: S,
        chart: &Chart,
        core: Option<&Ellipsoid>,
    ) -> impl FnMut(&mut Judge<S>) + Send + use<'a, S> {
        let mut set = Set::new(simd, &self.certificate.network, chart);
        let mut flow = Flow::new(simd, &self.dynamics, chart, &[]);
        let mut core = core.map(|core| Forms::new(simd, chart.dimension, core.coordinates(chart)));
        let mut distance = SquaredNorm::new(simd, chart.dimension);
        move |judge| {
            if let Some(coordinates) = core.as_mut().map(|core| core.over(judge.sides())) {
                // A hypothesis may always be left out; this one says nothing far from the core.
                if judge.may_meet_unit_cube(simd, coordinates) {
                    judge.suppose(distance.of(coordinates), -1.0, 1.0);
                }
            }
            if set.suppose(judge, judge.levels.c_min, judge.levels.c_max) {
                flow.enclose(judge);
                set.v.enclose_change(&flow.motion, self.dynamics.change());
                set.v.share_blame(simd, flow.blame());
                judge.require(&set.v.change, 1.0, 0.0, &set.v.blame);
            }
        }
    }

    /// A short proof of the decrease for a quadratic V, which also works where there are too many
    /// states for boxes.
    ///
    /// S lies in an ellipsoid of V's own norm. If the motion contracts that at rate k, and its size
    /// at the centre is under k times `inner`, then the norm falls wherever it is at least `inner`.
    /// The rest must lie inside the core.
    fn set_contracts<S: Simd>(&self, search: &mut Search<S>, core: &Ellipsoid, rate: f64) -> bool {
        let network = &self.certificate.network;
        if !network.layers.is_empty() {
            return false;
        }
        let scaled = |row: &Vec<f64>| row.iter().zip(&network.scale).map(|(r, &scale)| r * f64::from(scale)).collect();
        let set = Ellipsoid {
            centre: network.centre.iter().copied().map(f64::from).collect(),
            shifts: vec![vec![0.0; network.centre.len()]; core.shifts.len()],
            factor: widened(&network.factor).iter().map(scaled).collect(),
            radius: f64::from(search.levels.c_max).sqrt().next_up(),
            parameters: core.parameters.clone(),
        };
        // How far from the core's centre, in its norm, the cube about a ball of V's norm can reach.
        let reach = |radius: f64| {
            let coordinates = core.coordinates(&Ellipsoid { radius, ..set.clone() }.chart());
            coordinates.iter().map(|form| (form.constant.middle.abs() + form.reach()).powi(2)).sum::<f64>().sqrt()
        };
        let inner = 0.5 / reach(1.0);
        let budget = Budget { boxes: search.budget.boxes.min(SHORT_PROOF), progress: None, ..search.budget };
        let mut attempt = Search::new(search.simd, budget, None, search.levels);
        let proved =
            reach(inner) < 1.0 - SLACK && contracts(&mut attempt, &self.certificate.system, &set, rate, inner).is_ok();
        search.boxes += attempt.boxes;
        proved
    }

    /// For a digital trap, `V <= c_min` maps into itself. In continuous time the decrease at
    /// `V = c_min` says so already.
    ///
    /// Raising `c_min` keeps earlier boxes valid: from between the old level and the new, V falls.
    pub(super) fn settled<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        if search.levels.c_min.is_none() || self.dynamics.change() == Change::Rate {
            return Ok(());
        }
        let (simd, chart) = (search.simd, &self.chart(&self.ranges.parameters, None));
        let denial = "the next tick leaves the inner set";
        search.prove(Statement { obligation: Obligation::Settled, denial, chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut flow = Flow::new(simd, &self.dynamics, chart, &[]);
            move |judge: &mut Judge<S>| {
                let c_min = judge.levels.c_min.unwrap_or(f32::NAN);
                if set.suppose(judge, None, c_min) {
                    flow.enclose(judge);
                    set.v.enclose_change(&flow.motion, Change::Step);
                    set.v.change.add(&set.v.value, 1.0);
                    judge.require(&set.v.change, 1.0, c_min.into(), &set.v.blame);
                }
            }
        })
    }

    /// A trap's band is not empty, and its stored point lies in S.
    pub(super) fn witness<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        let Claim::Trap { witness, .. } = &self.certificate.claim else { return Ok(()) };
        let in_ranges = witness.iter().zip(self.ranges.inner()).all(|(x, [low, high])| (low..=high).contains(x));
        if !in_ranges || !search.levels.c_min.is_some_and(|c_min| c_min < search.levels.c_max) {
            return Err(refuted(Obligation::Witness, "the stored point is out of range, or c_min is not below c_max"));
        }
        let states = witness.iter().map(|&x| Form::constant(0, Ball::exact(x.into()))).collect();
        let (simd, chart) = (search.simd, &Chart { dimension: 0, states, parameters: Vec::new(), limits: Vec::new() });
        search.prove(
            Statement { obligation: Obligation::Witness, denial: "the stored point is outside the set", chart },
            || {
                let mut v = Value::new(simd, &self.certificate.network, chart);
                move |judge: &mut Judge<S>| {
                    v.enclose(judge.sides());
                    judge.require(&v.value, 1.0, judge.levels.c_max.into(), &[]);
                }
            },
        )
    }

    /// Wherever V is at most the innermost level, `sign * (state - bound) < 0`.
    pub fn confined<S: Simd>(&self, search: &mut Search<S>, state: usize, sign: f64, bound: f64) -> Proof {
        let (simd, chart) = (search.simd, &self.chart(&[], None));
        search.prove(Statement { obligation: Obligation::Settled, denial: "the set passes the bound", chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut state = Forms::new(simd, chart.dimension, vec![chart.states[state].clone()]);
            move |judge: &mut Judge<S>| {
                if set.suppose(judge, None, judge.levels.c_min.unwrap_or(judge.levels.c_max)) {
                    judge.require(&state.over(judge.sides())[0], sign, bound, &set.v.blame);
                }
            }
        })
    }
}

/// The boxes that the short proof may take before the general one is tried.
const SHORT_PROOF: u64 = 2_000;
