//! The motion is defined on S, and keeps the ranges and the constraints.

use super::path::{Hull, SLICES, set_slice};
use super::{Problem, Prover, Set};
use crate::enclosure::Boxes;
use crate::enclosure::Lanes;
use crate::enclosure::chart::{Chart, Forms};
use crate::enclosure::flow::{Flow, Substep};
use crate::enclosure::tape::{Evaluator, Tape};
use crate::enclosure::value::Change;
use crate::graph::Id;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::network::Network;
use crate::report::{Obligation, Proof};
use crate::system::Constraint;
use fearless_simd::prelude::*;

/// The states from which a tick starts: those of `truth`, wherever `network` is at most `c_max` on `chart`. Both charts are on one cube.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub network: &'a Network,
    pub chart: &'a Chart,
    pub truth: &'a Chart,
    /// What a failure counts against, if not the statement's own.
    pub obligation: Option<Obligation>,
}

impl Problem<'_> {
    /// All of S.
    fn start_in_s<'a>(&'a self, chart: &'a Chart) -> Start<'a> {
        Start { network: &self.certificate.network, chart, truth: chart, obligation: None }
    }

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
            return self.faces_between_ticks(prover, self.start_in_s(&self.chart(&self.ranges.parameters, None)));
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

    /// From a tick to the next, every state keeps its range. It must be in range at the tick itself.
    pub(super) fn faces_between_ticks<S: Simd>(&self, prover: &mut Prover<S>, start: Start) -> Proof {
        let (simd, Start { network, chart, truth, obligation }) = (prover.simd, start);
        let denial = "a trajectory from there leaves a range by the next tick";
        prover.cover(Statement { obligation: obligation.unwrap_or(Obligation::Faces), denial, chart }, || {
            let mut set = Set::new(simd, network, chart);
            let (mut flow, mut hull) = (Flow::new(simd, &self.dynamics, truth, &[]), Hull::new(simd, chart));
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
        let fresh = &self.lower_constraints(|constraint| constraint.fresh);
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
                    self.require_constraints(judge, &evaluator, &set.v.blame);
                }
            }
        })?;
        if self.dynamics.change() == Change::Rate {
            return Ok(());
        }
        self.constraints_between_ticks(prover, self.start_in_s(chart))
    }

    fn lower_constraints(&self, node: fn(&Constraint) -> Id) -> Tape {
        let system = &self.certificate.system;
        Tape::new(
            &system.graph,
            &Vec::from_iter(system.constraints.iter().map(node)),
            system.states.len(),
            system.ranged.len(),
        )
    }

    fn require_constraints<S: Simd>(&self, judge: &mut Judge<S>, evaluator: &Evaluator<S>, hints: &[Lanes<S>]) {
        for i in 0..self.certificate.system.constraints.len() {
            judge.require_nonnegative(evaluator.model(i), evaluator.range(i), hints);
        }
    }

    /// The constraints hold from a tick to the next, with the held signals as they are applied.
    pub(super) fn constraints_between_ticks<S: Simd>(&self, prover: &mut Prover<S>, start: Start) -> Proof {
        if self.certificate.system.constraints.is_empty() {
            return Ok(());
        }
        let (simd, Start { network, chart, truth, obligation }) = (prover.simd, start);
        let (holding, denial) = (
            &self.lower_constraints(|constraint| constraint.holding),
            "a constraint is broken between that tick and the next",
        );
        prover.cover(Statement { obligation: obligation.unwrap_or(Obligation::Constraints), denial, chart }, || {
            let mut set = Set::new(simd, network, chart);
            let mut flow = Flow::new(simd, &self.dynamics, truth, &[]);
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
                        self.require_constraints(judge, &evaluator, &set.v.blame);
                    }
                });
            }
        })
    }
}
