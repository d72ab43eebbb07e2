//! The motion is defined on S, and keeps the ranges and the constraints.

use super::{Problem, Proof, Set};
use crate::enclosure::Lanes;
use crate::enclosure::chart::Forms;
use crate::enclosure::flow::{DEGREE, Flow, Substep};
use crate::enclosure::model::Model;
use crate::enclosure::tape::{Evaluator, Tape};
use crate::enclosure::value::Change;
use crate::judge::Judge;
use crate::report::Obligation;
use crate::search::{Search, Statement};
use crate::system::{Constraint, Motion};
use fearless_simd::prelude::*;

/// Constraints are checked on this many slices of each substep.
const SLICES: usize = 8;

impl Problem {
    /// The motion is defined on S. Every operation is continuous where it is defined, so the motion is too.
    pub(super) fn defined<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        let (simd, chart) = (search.simd, &self.chart(&self.ranges.parameters, None));
        let denial = "the dynamics are undefined there";
        search.prove(Statement { obligation: Obligation::Defined, denial, chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut flow = Flow::new(simd, &self.dynamics, chart, &[]);
            move |judge: &mut Judge<S>| {
                if set.suppose_in_s(judge) {
                    flow.enclose(judge);
                }
            }
        })
    }

    /// Wherever S touches a face of the ranges, the velocity points strictly inward.
    pub(super) fn faces<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        if self.dynamics.change() == Change::Step {
            return self.faces_between_ticks(search);
        }
        let (simd, denial) =
            (search.simd, "the set reaches the end of a range there, and the flow does not point inward");
        for state in 0..self.ranges.states.len() {
            for (end, outward) in [(0, -1.0), (1, 1.0)] {
                let chart = &self.chart(&self.ranges.parameters, Some((state, end)));
                search.prove(Statement { obligation: Obligation::Faces, denial, chart }, || {
                    let mut set = Set::new(simd, &self.certificate.network, chart);
                    let mut flow = Flow::new(simd, &self.dynamics, chart, &[]);
                    move |judge: &mut Judge<S>| {
                        if set.suppose_in_s(judge) {
                            flow.enclose(judge);
                            judge.require(&flow.motion[state], outward, 0.0, &set.v.blame);
                        }
                    }
                })?;
            }
        }
        Ok(())
    }

    /// From a tick in S to the next tick, every state keeps its range.
    ///
    /// A polynomial path lies in the convex hull of its Bernstein control points. The first is
    /// where the path starts, which is in range already.
    fn faces_between_ticks<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        let (simd, chart) = (search.simd, &self.chart(&self.ranges.parameters, None));
        let denial = "a trajectory from there may leave a range by the next tick";
        // Control point j weighs coefficient k by C(j, k) / C(DEGREE, k).
        let weights = |j: usize| -> Vec<f64> {
            (0..=j).map(|k| (0..k).map(|i| (j - i) as f64 / (DEGREE - i) as f64).product()).collect()
        };
        let control_points: &Vec<_> = &(1..=DEGREE).map(weights).collect();
        search.prove(Statement { obligation: Obligation::Faces, denial, chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut flow = Flow::new(simd, &self.dynamics, chart, &[]);
            let mut point = Model::new(simd, chart.dimension);
            move |judge: &mut Judge<S>| {
                if !set.suppose_in_s(judge) {
                    return;
                }
                flow.follow(judge, |judge, Substep { paths, .. }| {
                    for ((path, [low, high]), state) in
                        paths.iter().zip(&self.ranges.states).zip(&self.certificate.system.states)
                    {
                        // An updated state stays put, so its control points are all alike.
                        let count = if matches!(state.motion, Motion::Rate(_)) { DEGREE } else { 1 };
                        for weights in &control_points[..count] {
                            point.set_combination(simd, 0.0, weights, path);
                            judge.require(&point, -1.0, low.high(), &set.v.blame);
                            judge.require(&point, 1.0, high.low(), &set.v.blame);
                        }
                    }
                });
            }
        })
    }

    /// The constraints hold on S, and for a digital controller also until the next tick.
    pub(super) fn constraints<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        let system = &self.certificate.system;
        if system.constraints.is_empty() {
            return Ok(());
        }
        let (simd, chart) = (search.simd, &self.chart(&self.ranges.parameters, None));
        let lower = |node: fn(&Constraint) -> _| {
            let nodes: Vec<_> = system.constraints.iter().map(node).collect();
            Tape::new(&system.graph, &nodes, system.states.len(), system.ranged.len())
        };
        let (fresh, holding) = (&lower(|c| c.fresh), &lower(|c| c.holding));
        let require_all = |judge: &mut Judge<S>, evaluator: &Evaluator<S>, hints: &[Lanes<S>]| {
            for i in 0..system.constraints.len() {
                judge.require_nonnegative(evaluator.model(i), evaluator.range(i), hints);
            }
        };

        let statement =
            Statement { obligation: Obligation::Constraints, denial: "a constraint is broken there", chart };
        search.prove(statement, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut inputs = Forms::new(simd, chart.dimension, [&chart.states[..], &chart.parameters].concat());
            let mut evaluator = Evaluator::new(simd, fresh, chart.dimension);
            move |judge: &mut Judge<S>| {
                if set.suppose_in_s(judge) {
                    let domain = evaluator.enclose(inputs.over(judge.sides()), Some(judge));
                    judge.require_defined(domain);
                    require_all(judge, &evaluator, &set.v.blame);
                }
            }
        })?;
        if self.dynamics.change() == Change::Rate {
            return Ok(());
        }

        search.prove(Statement { denial: "a constraint is broken between that tick and the next", ..statement }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut flow = Flow::new(simd, &self.dynamics, chart, &[]);
            let mut evaluator = Evaluator::new(simd, holding, chart.dimension);
            let mut sliced = Vec::new();
            move |judge: &mut Judge<S>| {
                if !set.suppose_in_s(judge) {
                    return;
                }
                flow.follow(judge, |judge, Substep { paths, inputs }| {
                    inputs.clone_into(&mut sliced);
                    for slice in 0..SLICES {
                        for (state, path) in sliced.iter_mut().zip(paths) {
                            set_slice(simd, state, path, slice);
                        }
                        let domain = evaluator.enclose(&sliced, None);
                        judge.require_defined(domain);
                        require_all(judge, &evaluator, &set.v.blame);
                    }
                });
            }
        })
    }
}

/// Encloses a path over one slice of its substep: on [0, 1], `s^k` has slope at most k.
fn set_slice<S: Simd>(simd: S, state: &mut Model<S>, path: &[Model<S>], slice: usize) {
    let half_slice = 0.5 / SLICES as f64;
    let middle = (2 * slice + 1) as f64 * half_slice;
    let powers: [f64; DEGREE + 1] = std::array::from_fn(|k| std::iter::repeat_n(middle, k).product());
    state.set_combination(simd, 0.0, &powers, path);
    for (k, term) in path.iter().enumerate().skip(1) {
        state.shift(Lanes::splat(simd, 0.0), term.size() * (k as f64 * half_slice));
    }
}
