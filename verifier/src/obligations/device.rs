//! The runtime says "inside" only for states in S.

use super::{Problem, Prover, refuted, rounding};
use crate::enclosure::Boxes;
use crate::enclosure::chart::{Chart, Form};
use crate::enclosure::interval::Ball;
use crate::enclosure::value::Value;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::report::{Obligation, Proof};
use fearless_simd::prelude::*;

impl Problem<'_> {
    /// The runtime's ranges lie within the exact ones, and its V is within the stored error bound.
    pub(super) fn device<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let certificate = &self.certificate;
        if !self.are_within_ranges(&certificate.inner_ranges) {
            return Err(refuted(Obligation::Device, "the runtime's ranges reach beyond the system's"));
        }
        let needed = rounding::bound(self.runtime.network(), certificate.ceiling);
        if !needed.is_some_and(|needed| needed <= certificate.error_bound) {
            return Err(refuted(Obligation::Device, "the stored error bound is too small"));
        }
        let (denial, chart) = ("V passes its stored ceiling there", &self.ranges.chart(self.setpoints(), None, None));
        self.stays_below(
            prover,
            Statement { obligation: Obligation::Device, denial, chart },
            certificate.ceiling.into(),
        )
    }

    pub(super) fn are_within_ranges(&self, stored: &[[f32; 2]]) -> bool {
        stored.iter().zip(self.ranges.inner()).all(|(stored, widest)| widest[0] <= stored[0] && stored[1] <= widest[1])
    }

    /// V is below `level` on all of the statement's chart.
    pub(super) fn stays_below<S: Simd>(&self, prover: &mut Prover<S>, statement: Statement, level: f64) -> Proof {
        let simd = prover.simd;
        prover.cover(statement, || {
            let mut v = Value::new(simd, &self.certificate.network, statement.chart);
            move |judge: &mut Judge<S>| {
                v.enclose(judge.sides());
                judge.require(&v.value, 1.0, level, &v.blame);
            }
        })
    }

    /// The box lies within the runtime's ranges, and V on it is so far below `c_max` that the runtime's V passes too.
    pub fn called_inside<S: Simd>(&self, prover: &mut Prover<S>, ends: &[[f64; 2]]) -> Proof {
        let (certificate, n) = (&self.certificate, ends.len());
        let fits = |([low, high], range): (&[f64; 2], &[f32; 2])| {
            f64::from(range[0]) <= *low && low <= high && *high <= range[1].into()
        };
        if n != certificate.inner_ranges.len() || !ends.iter().zip(&certificate.inner_ranges).all(fits) {
            return Err(refuted(Obligation::Device, "the box is not within the ranges"));
        }
        // The runtime's V is one error bound off at most, and its threshold is one below `c_max`, rounded down.
        let level = f64::from((certificate.c_max - certificate.error_bound).next_down().next_down())
            - f64::from(certificate.error_bound);
        let wide: Vec<_> = (0..n).filter(|&i| ends[i][0] < ends[i][1]).collect();
        let state = |(i, &[low, high]): (usize, &[f64; 2])| match wide.binary_search(&i) {
            Ok(axis) => Form::spanning(wide.len(), axis, Ball::spanning(low, high)),
            Err(_) => Form::constant(wide.len(), Ball::exact(low)),
        };
        let states = ends.iter().enumerate().map(state).collect();
        let chart = &Chart::of_states(wide.len(), states);
        let denial = "that state may be called outside";
        self.stays_below(prover, Statement { obligation: Obligation::Device, denial, chart }, level)
    }
}
