//! One function for each obligation of `docs/claims.md`, under the same name.

mod algebraic;
mod core;
mod decrease;
mod device;
mod handover;
mod path;
mod recovery;
mod rounding;
mod safety;

pub(crate) use self::core::cores_contract;
pub use recovery::Band;
pub use rounding::error_bound;

use crate::certificate::{Certificate, Claim};
use crate::enclosure::Boxes;
use crate::enclosure::chart::{Chart, Forms};
use crate::enclosure::flow::Dynamics;
use crate::enclosure::interval::Ball;
use crate::enclosure::model::Model;
use crate::enclosure::value::Value;
use crate::hints::shear::Metric;
use crate::hints::split;
use crate::judge::Judge;
use crate::kernel::batch::Levels;
use crate::kernel::cells::Cells;
use crate::kernel::piece::Piece;
use crate::kernel::{self, Guide, Statement, Task};
use crate::network::Network;
use crate::region::{Ellipsoid, Ranges};
use crate::report::{Failure, Obligation, Proof, Unproved};
use crate::simd::with_simd;
use fearless_simd::{Level, prelude::*};
use roacert_runtime::format::fingerprint;

/// Every obligation, in the order that finds a false certificate soonest.
pub(crate) const ORDER: [Obligation; 10] = {
    use Obligation::*;
    [Form, Device, Defined, Faces, Constraints, Decrease, Settled, Core, Witness, Handover]
};

// An obligation that was left out would never be proved. The match stops compiling when one is added.
const _: () = {
    let (mut seen, mut i) = (0u32, 0);
    while i < ORDER.len() {
        use Obligation::*;
        match ORDER[i] {
            Form | Device | Defined | Faces | Constraints | Decrease | Settled | Core | Witness | Handover => {
                seen |= 1 << ORDER[i] as u32
            }
        }
        i += 1;
    }
    assert!(seen == (1 << ORDER.len()) - 1);
};

/// Proves a piece of the certificate at the start of `bytes`. It begins with the obligation `first`, and goes round
/// them all. Returns a digest of the cubes that it tiled.
pub(crate) fn prove(
    bytes: &[u8],
    piece: Piece,
    first: Obligation,
    simd: Level,
    guide: &mut dyn Guide,
) -> Result<u64, Unproved> {
    let (problem, mut order) = (Problem::new(bytes)?, ORDER);
    order.rotate_left(ORDER.iter().position(|&obligation| obligation == first).unwrap_or(0));
    with_simd!(simd, simd => {
        let prover = &mut Prover { piece, ..Prover::new(simd, levels_of(&problem.certificate), guide) };
        order.into_iter().try_for_each(|obligation| problem.meet(obligation, prover)).map(|()| prover.tiling)
    })
}

pub(crate) fn levels_of(certificate: &Certificate) -> Levels {
    Levels { c_min: certificate.inner_level(), c_max: certificate.c_max }
}

/// Hands statements to the kernel, all at the same levels.
pub(crate) struct Prover<'a, S: Simd> {
    simd: S,
    levels: Levels,
    guide: &'a mut dyn Guide,
    piece: Piece,
    /// A digest of each chart that was tiled so far, and of how finely.
    tiling: u64,
    /// The kernel's, except in [`Problem::show_tasks`].
    cover: fn(&Task, &mut dyn Guide) -> Proof,
}

impl<'a, S: Simd> Prover<'a, S> {
    pub fn new(simd: S, levels: Levels, guide: &'a mut dyn Guide) -> Self {
        Self { simd, levels, guide, piece: Piece::WHOLE, tiling: 0, cover: kernel::cover }
    }

    /// Proves what the closures that `examine` makes put to a judge, on this piece of the statement's chart.
    fn cover<E>(&mut self, statement: Statement, examine: impl Fn() -> E) -> Proof
    where
        E: FnMut(&mut Judge<S>) + Send,
    {
        let simd = self.simd;
        let examiner = &|| Judge::examiner(simd, statement.chart.dimension, examine());
        let tiles = self.tiles(statement);
        (self.cover)(&Task { statement, levels: self.levels, tiles, examiner }, self.guide)
    }

    fn tiles(&mut self, Statement { obligation, chart, .. }: Statement) -> Cells {
        let halvings = self.piece.halvings(chart.dimension, split::fineness(obligation));
        if self.piece != Piece::WHOLE {
            // Printing a float loses no bit of it.
            self.tiling = fingerprint(format!("{} {halvings} {chart:?}", self.tiling).as_bytes());
        }
        self.piece.tiles(chart.dimension, halvings)
    }

    /// Tries a proof that is worth only a little work. It is never in pieces, since the others may go the long way.
    fn short_cut(&mut self, proof: impl FnOnce(&mut Self) -> Proof) -> bool {
        let piece = std::mem::replace(&mut self.piece, Piece::WHOLE);
        self.guide.set_short_cut(true);
        let is_proved = proof(self).is_ok();
        self.guide.set_short_cut(false);
        self.piece = piece;
        is_proved
    }
}

/// A certificate, with what its obligations share.
pub(crate) struct Problem<'a> {
    /// The bytes as a device sees them.
    runtime: roacert_runtime::Certificate<'a>,
    certificate: Certificate,
    ranges: Ranges,
    dynamics: Dynamics,
    metric: Metric,
}

impl<'a> Problem<'a> {
    /// Starts from the bytes, so that what is proved is what the runtime loads.
    pub fn new(bytes: &'a [u8]) -> Result<Self, Unproved> {
        let loaded = roacert_runtime::Certificate::load(bytes).ok().zip(Certificate::from_bytes(bytes).ok());
        let (runtime, certificate) = loaded.ok_or(refuted(Obligation::Form, "the certificate is malformed"))?;
        let ranges = ranges(&certificate.system)?;
        let (dynamics, metric) = (Dynamics::new(&certificate.system, &ranges), Metric::new(&certificate));
        Ok(Self { runtime, certificate, ranges, dynamics, metric })
    }

    /// Shows the guide the tasks that decide a proof's cost, and proves none. Tells whether it let them all begin.
    pub fn show_tasks(&self, simd: Level, guide: &mut dyn Guide) -> bool {
        use Obligation::*;
        with_simd!(simd, simd => {
            let cover = |task: &Task, guide: &mut dyn Guide| guide.begin(task).map(drop);
            let prover = &mut Prover { cover, ..Prover::new(simd, levels_of(&self.certificate), guide) };
            [Defined, Faces, Constraints, Decrease].into_iter().all(|obligation| self.meet(obligation, prover).is_ok())
        })
    }

    pub fn meet<S: Simd>(&self, obligation: Obligation, prover: &mut Prover<S>) -> Proof {
        let Levels { c_min, c_max } = prover.levels;
        let by_algebra = match obligation {
            Obligation::Defined => self.by_algebra(prover, obligation, |algebra| algebra.defined(c_max)),
            Obligation::Faces => self.by_algebra(prover, obligation, |algebra| algebra.faces(c_max)),
            Obligation::Constraints => self.by_algebra(prover, obligation, |algebra| algebra.constraints(c_max)),
            Obligation::Decrease => self.by_algebra(prover, obligation, |algebra| algebra.decrease(c_min, c_max)),
            Obligation::Settled => self.by_algebra(prover, obligation, |algebra| algebra.settled(c_min, c_max)),
            Obligation::Form | Obligation::Device | Obligation::Core | Obligation::Handover | Obligation::Witness => {
                None
            }
        };
        by_algebra.unwrap_or_else(|| self.by_boxes(obligation, prover))
    }

    fn by_boxes<S: Simd>(&self, obligation: Obligation, prover: &mut Prover<S>) -> Proof {
        match obligation {
            // No problem is made without it.
            Obligation::Form => Ok(()),
            Obligation::Device => self.device(prover),
            Obligation::Defined => self.defined(prover),
            Obligation::Faces => self.faces(prover),
            Obligation::Constraints => self.constraints(prover),
            Obligation::Decrease => self.decrease(prover),
            Obligation::Settled => self.settled(prover),
            Obligation::Core => self.core(prover),
            Obligation::Handover => self.handover(prover),
            Obligation::Witness => self.witness(prover),
        }
    }

    /// The ranges or one of their faces, for `parameters`.
    fn chart(&self, parameters: &[Ball], face: Option<(usize, usize)>) -> Chart {
        self.ranges.chart(parameters, face, self.metric.axes(face.map(|(fixed, _)| fixed)).as_ref())
    }

    /// The ranges for all parameters, with a coordinate for each value of the noise at a tick.
    fn noisy_chart(&self) -> Chart {
        let noise = self.dynamics.noise();
        Chart { noise: noise.len(), ..self.chart(&[&self.ranges.parameters, noise].concat(), None) }
    }

    /// The spans of the setpoints, which V reads too.
    fn setpoints(&self) -> &[Ball] {
        &self.ranges.parameters[..self.ranges.setpoints.len()]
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
fn ranges(system: &crate::system::System) -> Result<Ranges, Unproved> {
    Ranges::new(system).ok_or(refuted(Obligation::Form, "a range is empty or undefined, or the period is not positive"))
}

fn refuted(obligation: Obligation, reason: &'static str) -> Unproved {
    Unproved::Refuted(Failure { obligation, reason, point: None })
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
