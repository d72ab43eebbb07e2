//! An estimate that passes the rule leaves the primary controller no way to do harm within a tick.

use super::decrease::Descent;
use super::safety::Start;
use super::{Problem, Prover, Set, ranges, refuted};
use crate::certificate::Certificate;
use crate::enclosure::Boxes;
use crate::enclosure::chart::{Chart, Form, Forms};
use crate::enclosure::flow::Dynamics;
use crate::enclosure::interval::Ball;
use crate::enclosure::value::Value;
use crate::hints::shear::Metric;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::kernel::batch::Levels;
use crate::region::{Ranges, excesses};
use crate::report::{Obligation, Proof, Unproved};
use fearless_simd::prelude::*;
use roacert_model::UnderPrimary;

impl Problem<'_> {
    /// From any true state that such an estimate allows, under any command, the loop keeps the ranges and the constraints
    /// through the tick, and is in S at the next.
    pub(super) fn handover<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let Some(rule) = &self.certificate.rule else { return Ok(()) };
        if !self.are_within_ranges(&rule.ranges) {
            return Err(refuted(Obligation::Handover, "the rule's ranges reach beyond the system's"));
        }
        let UnderPrimary { system, errors } = self.certificate.system.under_primary();
        let (ranges, certificate) = (ranges(&system)?, Certificate { system, ..self.certificate.clone() });
        let (dynamics, metric) = (Dynamics::new(&certificate.system, &ranges), Metric::new(&certificate));
        let commanded = Problem { runtime: self.runtime, certificate, ranges, dynamics, metric };
        if let Some(proof) =
            commanded.by_algebra(prover, Obligation::Handover, |algebra| algebra.handover(rule, &errors))
        {
            return proof;
        }

        // The errors are small, so their sides of a box are seldom halved.
        let states =
            rule.ranges[..self.ranges.states.len()].iter().map(|range| range.map(|end| Ball::exact(end.into())));
        let ranges = Ranges { states: states.collect(), ..commanded.ranges.clone() };
        let slight = errors.iter().map(|[_, error]| rule.ranges.len() + error).collect();
        let estimate = &Chart { slight, ..ranges.chart(&ranges.parameters, None, self.metric.axes(None).as_ref()) };
        let mut truth = estimate.clone();
        for [state, error] in errors {
            truth.states[state] =
                Form::dot(0.0, &[1.0, -1.0], &[estimate.states[state].clone(), estimate.ranged()[error].clone()]);
        }
        let levels = std::mem::replace(&mut prover.levels, Levels { c_min: None, c_max: rule.level });
        let start =
            Start { network: &rule.network, chart: estimate, truth: &truth, obligation: Some(Obligation::Handover) };
        let proof = commanded
            .ends_in_s(prover, start, levels.c_max)
            .and_then(|()| commanded.faces_between_ticks(prover, start))
            .and_then(|()| commanded.constraints_between_ticks(prover, start));
        prover.levels = levels;
        proof.map_err(|mut unproved| {
            let (Unproved::Refuted(failure) | Unproved::Undecided(failure)) = &mut unproved;
            failure
                .point
                .iter_mut()
                .for_each(|point| point.parameters.truncate(self.certificate.system.parameter_count()));
            unproved
        })
    }

    /// The true state is within the ranges, and V at the next tick is below `c_max`.
    fn ends_in_s<S: Simd>(&self, prover: &mut Prover<S>, start: Start, c_max: f32) -> Proof {
        let (simd, Start { network, chart, truth, .. }) = (prover.simd, start);
        let Chart { dimension, states, .. } = truth;
        let excesses: &Vec<_> =
            &self.ranges.states.iter().zip(states).flat_map(|(&ends, x)| excesses(ends, x)).collect();
        let denial = "that estimate passes the rule, but the state may be outside the set at the next tick";
        prover.cover(Statement { obligation: Obligation::Handover, denial, chart }, || {
            let (mut passes, mut excesses) =
                (Set::new(simd, network, chart), Forms::new(simd, *dimension, excesses.clone()));
            let (mut v, mut descent) =
                (Value::new(simd, &self.certificate.network, truth), Descent::new(simd, self, truth));
            move |judge: &mut Judge<S>| {
                if !passes.suppose_in_s(judge) {
                    return;
                }
                for excess in excesses.over(judge.sides()) {
                    judge.require(excess, 1.0, 0.0, &[]);
                }
                v.enclose(judge.sides());
                descent.require(judge, &mut v, 1.0, c_max.into());
            }
        })
    }
}
