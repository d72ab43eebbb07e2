//! The runtime says "inside" only for states in S.

use super::{Problem, Prover, refuted, rounding};
use crate::enclosure::Boxes;
use crate::enclosure::value::Value;
use crate::judge::Judge;
use crate::kernel::Statement;
use crate::report::{Obligation, Proof};
use fearless_simd::prelude::*;

impl Problem<'_> {
    /// The runtime's ranges lie within the exact ones, and its V is within the stored error bound.
    pub(super) fn device<S: Simd>(&self, prover: &mut Prover<S>) -> Proof {
        let certificate = &self.certificate;
        let mut ranges = certificate.inner_ranges.iter().zip(self.ranges.inner());
        if !ranges.all(|(stored, widest)| widest[0] <= stored[0] && stored[1] <= widest[1]) {
            return Err(refuted(Obligation::Device, "the runtime's ranges reach beyond the system's"));
        }
        let needed = rounding::bound(self.runtime.network(), certificate.ceiling);
        if !needed.is_some_and(|needed| needed <= certificate.error_bound) {
            return Err(refuted(Obligation::Device, "the stored error bound is too small"));
        }
        let (simd, chart) = (prover.simd, &self.ranges.chart(&[], None, None));
        prover.cover(
            Statement { obligation: Obligation::Device, denial: "V passes its stored ceiling there", chart },
            || {
                let mut v = Value::new(simd, &certificate.network, chart);
                move |judge: &mut Judge<S>| {
                    v.enclose(judge.sides());
                    judge.require(&v.value, 1.0, certificate.ceiling.into(), &v.blame);
                }
            },
        )
    }
}
