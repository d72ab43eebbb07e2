//! One function for each obligation of `docs/claims.md`, under the same name.

mod core;
mod decrease;
mod device;
mod safety;

pub(crate) use self::core::contracts;
pub use device::error_bound;

use crate::certificate::{Certificate, Claim};
use crate::enclosure::chart::{Chart, Forms};
use crate::enclosure::flow::Dynamics;
use crate::enclosure::interval::Ball;
use crate::enclosure::model::Model;
use crate::enclosure::value::Value;
use crate::judge::Judge;
use crate::network::Network;
use crate::region::{Ellipsoid, Ranges, metric};
use crate::report::{Failure, Obligation, Outcome};
use crate::search::Search;
use fearless_simd::prelude::*;
use nalgebra::DMatrix;

/// An obligation holds, or this is how the proof ends.
pub(crate) type Proof = Result<(), Outcome>;

/// A certificate, with what its obligations share.
pub(crate) struct Problem {
    pub certificate: Certificate,
    pub ranges: Ranges,
    dynamics: Dynamics,
    metric: Option<DMatrix<f64>>,
}

impl Problem {
    /// Takes the certificate through its bytes, so that what is proved is what the runtime loads.
    pub fn new(certificate: &Certificate) -> Result<Self, Outcome> {
        let stored = Certificate::from_bytes(&certificate.to_bytes());
        let certificate = stored.map_err(|_| refuted(Obligation::Form, "the runtime refuses the certificate"))?;
        let ranges = ranges(&certificate.system)?;
        let (dynamics, metric) = (Dynamics::new(&certificate.system, ranges.period), metric(&certificate));
        Ok(Self { dynamics, metric, certificate, ranges })
    }

    /// Every obligation. Those that a retreat of the levels could undo come after those that retreat.
    pub fn prove<S: Simd>(&self, search: &mut Search<S>) -> Proof {
        self.device(search)?;
        self.defined(search)?;
        self.faces(search)?;
        self.constraints(search)?;
        self.decrease(search)?;
        self.settled(search)?;
        search.retreat = None;
        self.core(search)?;
        self.witness(search)
    }

    /// The ranges or one of their faces, for `parameters`.
    fn chart(&self, parameters: &[Ball], face: Option<(usize, usize)>) -> Chart {
        self.ranges.chart(parameters, face, self.metric.as_ref())
    }

    /// Each core with its rate; none for a trap.
    fn cores(&self) -> Vec<(Ellipsoid, f64)> {
        let Claim::Basin { parts, cores, .. } = &self.certificate.claim else { return Vec::new() };
        let placed = cores.iter().enumerate();
        placed
            .map(|(index, core)| (Ellipsoid::of_core(core, self.ranges.part(parts, index)), core.rate.into()))
            .collect()
    }
}

/// A system's ranges, if they are proper.
pub(crate) fn ranges(system: &crate::system::System) -> Result<Ranges, Outcome> {
    Ranges::new(system).ok_or(refuted(Obligation::Form, "a range is empty or undefined, or the period is not positive"))
}

fn refuted(obligation: Obligation, reason: &'static str) -> Outcome {
    Outcome::Refuted(Failure { obligation, reason, point: None })
}

/// The hypothesis that most obligations share: the state is in the ranges, with V between two levels.
struct Set<S: Simd> {
    limits: Forms<S>,
    v: Value<S>,
}

impl<S: Simd> Set<S> {
    fn new(simd: S, network: &Network, chart: &Chart) -> Self {
        Self { limits: Forms::new(simd, chart.dimension, chart.limits.clone()), v: Value::new(simd, network, chart) }
    }

    /// Supposes it, and tells whether any box still needs its goals.
    fn suppose(&mut self, judge: &mut Judge<S>, low: Option<f32>, high: f32) -> bool {
        for limit in self.limits.over(judge.sides()) {
            judge.suppose(limit, 1.0, 0.0);
        }
        if !judge.is_settled() {
            self.v.enclose(judge.sides());
            judge.suppose_value(&self.v.value, low, high);
        }
        !judge.is_settled()
    }

    /// Supposes that the state is in S.
    fn suppose_in_s(&mut self, judge: &mut Judge<S>) -> bool {
        self.suppose(judge, None, judge.levels.c_max)
    }
}

/// Encloses sums of squares.
struct SquaredNorm<S: Simd> {
    sum: Model<S>,
    square: Model<S>,
}

impl<S: Simd> SquaredNorm<S> {
    fn new(simd: S, dimension: usize) -> Self {
        Self { sum: Model::new(simd, dimension), square: Model::new(simd, dimension) }
    }

    fn of(&mut self, vector: &[Model<S>]) -> &Model<S> {
        self.sum.set_product(&vector[0], &vector[0]);
        for component in &vector[1..] {
            self.square.set_product(component, component);
            self.sum.add(&self.square, 1.0);
        }
        &self.sum
    }
}
