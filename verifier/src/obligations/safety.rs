//! The motion is defined on S, and keeps the ranges and the constraints.

use super::path::{Hull, SLICES, set_slice};
use super::{Problem, Prover, Set};
use crate::enclosure::Boxes;
use crate::enclosure::Lanes;
use crate::enclosure::chart::Forms;
use crate::enclosure::flow::{Flow, Substep};
use crate::enclosure::tape::{Evaluator, Tape};
use crate::enclosure::value::Change;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::report::{Obligation, Proof};
use crate::system::Constraint;
use fearless_simd::prelude::*;

impl Problem<'_> {
    /// The motion is defined on S. Every operation is continuous where it is defined, but at its jumps.
    pub(super) fn defined<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let (simd, chart) = (prover.simd, &self.chart(&self.ranges.parameters, None));
        let denial = "the dynamics are undefined there";
        prover.cover(Statement { obligation: Obligation::Defined, denial, chart }, || {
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
    pub(super) fn faces<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        if self.dynamics.change() == Change::Step {
            return self.faces_between_ticks(prover);
        }
        let (simd, denial) =
            (prover.simd, "the set reaches the end of a range there, and the flow does not point inward");
        for state in 0..self.ranges.states.len() {
            for (end, outward) in [(0, -1.0), (1, 1.0)] {
                let chart = &self.chart(&self.ranges.parameters, Some((state, end)));
                prover.cover(Statement { obligation: Obligation::Faces, denial, chart }, || {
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

    /// From a tick in S to the next tick, every state keeps its range. It is in range at the tick itself.
    fn faces_between_ticks<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let (simd, chart) = (prover.simd, &self.chart(&self.ranges.parameters, None));
        let denial = "a trajectory from there leaves a range by the next tick";
        prover.cover(Statement { obligation: Obligation::Faces, denial, chart }, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let (mut flow, mut hull) = (Flow::new(simd, &self.dynamics, chart, &[]), Hull::new(simd, chart));
            move |judge: &mut Judge<S>| {
                if !set.suppose_in_s(judge) {
                    return;
                }
                flow.follow(judge, |judge, Substep { paths, .. }| {
                    for (path, [low, high]) in paths.iter().zip(&self.ranges.states) {
                        hull.require(judge, path, -1.0, low.high(), &set.v.blame);
                        hull.require(judge, path, 1.0, high.low(), &set.v.blame);
                    }
                });
            }
        })
    }

    /// The constraints hold on S, and for a digital controller also until the next tick.
    pub(super) fn constraints<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let system = &self.certificate.system;
        if system.constraints.is_empty() {
            return Ok(());
        }
        let (simd, chart) = (prover.simd, &self.chart(&self.ranges.parameters, None));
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
        prover.cover(statement, || {
            let mut set = Set::new(simd, &self.certificate.network, chart);
            let mut inputs = Forms::new(simd, chart.dimension, chart.inputs(&[], &self.ranges.disturbances));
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

        prover.cover(Statement { denial: "a constraint is broken between that tick and the next", ..statement }, || {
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
