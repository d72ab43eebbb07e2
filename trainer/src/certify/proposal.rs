//! Certificates that are not proved yet: how one is drafted from a network, and what it is worth.

use super::cores::Cores;
use super::inner_set;
use super::problem::Problem;
use crate::simulate::Ellipsoid;
use crate::tuning::loss::INNER_LEVEL;
use crate::tuning::proving::{CAUTION, CORE_ROOM, DEAR, DEAR_RETREAT, TRAP_FLOOR};
use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::network::{Function, Network};
use roacert_verifier::{Failure, Retreat, error_bound};

/// A certificate, with its worth.
#[derive(Clone, Debug)]
pub struct Proposal {
    /// It is proved only once it is a prover's best.
    pub certificate: Certificate,
    /// The boxes of its proof, estimated or counted.
    pub boxes: f64,
    /// The volume that the runtime calls inside.
    pub volume: f64,
    /// What proposals are ranked by: the volume, less for a trap with a wide inner set, or if a required state is left out.
    pub worth: f64,
    /// The counterexample that its level last gave way to. It is only reported.
    pub obstacle: Option<Failure>,
    pub retreat: Retreat,
    /// No level below this is worth having.
    pub least: f32,
    /// Whether any inner set lies about a point, and not about a wider attractor.
    pub is_about_a_point: bool,
}

/// Where a proposal's level starts, and how it may give way.
#[derive(Clone, Copy)]
pub struct Levels {
    pub start: f32,
    pub least: f32,
    /// How far it gives way at each counterexample, as a share of itself.
    pub step: f64,
    /// For an inner set about a point.
    pub inner: Option<Inner>,
}

/// Where an inner level starts. A violation below `most` raises it, and one above lowers the set's.
#[derive(Clone, Copy)]
pub struct Inner {
    pub start: f32,
    pub most: f32,
}

impl Proposal {
    /// Nothing is measured yet. A basin has `cores`, which shrink to fit the set, and a trap has none.
    pub fn draft(problem: &Problem, cores: Option<&Cores>, network: &Network, levels: Levels) -> Option<Self> {
        let (function, Levels { start, least, step, inner }) = (network.function(), levels);
        let ceiling = ceiling(problem, &function);
        let (error_bound, c_max) = (error_bound(network, &problem.inner_ranges, ceiling)?, start.min(ceiling));
        let zone = inner.map_or(TRAP_FLOOR, |inner| inner.most);
        let (c_min, witness) = inner_level(problem, &function, error_bound, inner, zone)?;
        let (claim, floor) = match cores {
            Some(cores) => basin_claim(cores, &function, c_max, inner.map(|_| c_min))?,
            None => (Claim::Trap { c_min, witness }, zone),
        };
        let (system, inner_ranges) = (problem.system.clone(), problem.inner_ranges.clone());
        let (method, network) = (problem.options.method.name().into(), network.clone());
        let certificate = Certificate {
            system,
            method,
            network,
            inner_ranges,
            c_max,
            ceiling,
            error_bound,
            claim,
            box_halvings: 0,
            rule: None,
            lemmas: Vec::new(),
        };
        let retreat = Retreat { step, floor: floor.max(least).max(inner.map_or(0.0, |_| c_min)), inner: zone };
        (c_max > retreat.floor).then_some(Self {
            certificate,
            boxes: 0.0,
            volume: 0.0,
            worth: 0.0,
            obstacle: None,
            retreat,
            least,
            is_about_a_point: inner.is_some(),
        })
    }

    /// From 0 for a proof that takes no time, to 1 for a dear one.
    pub fn dearness(&self) -> f64 {
        (self.boxes / DEAR).min(1.0)
    }

    /// The same with a level that its proof is less likely to have to lower.
    pub fn cautious(self, problem: &Problem) -> Self {
        let (dearness, retreat, c_max) = (self.dearness(), self.retreat, self.certificate.c_max);
        let lowered = |share: f64| Self {
            certificate: Certificate { c_max: c_max * (1.0 - share) as f32, ..self.certificate.clone() },
            ..self.clone()
        };
        // Where V is flat at the rim, a small share of the level is a large one of the volume.
        let leverage = ((1.0 - lowered(CAUTION).measured(problem).volume / self.volume) / CAUTION).max(1.0);
        let lower = lowered(CAUTION * dearness / leverage);
        let may_lower = c_max < self.certificate.ceiling
            && lower.certificate.c_max > retreat.floor.max(self.certificate.inner_level().unwrap_or(0.0));
        let retreat = Retreat { step: retreat.step.max(DEAR_RETREAT * dearness / leverage), ..retreat };
        Self { retreat, ..if may_lower { lower } else { self } }
    }

    /// The same, except that its proof fails rather than lower the level below `share` of itself.
    pub fn insisting(self, share: f32) -> Self {
        let floor = self.retreat.floor.max(share * self.certificate.c_max);
        Self { retreat: Retreat { floor, ..self.retreat }, least: floor, ..self }
    }

    /// If a basin's level has come down to its core's rim, the levels at which a smaller core lets it go on.
    pub fn below_the_core(&self) -> Option<Levels> {
        let is_blocked = matches!(self.certificate.claim, Claim::Basin { .. }) && self.retreat.floor > self.least;
        is_blocked.then(|| Levels { least: self.least, ..self.levels(self.retreat.floor) })
    }

    /// Its own levels, but for a new `start`.
    pub fn levels(&self, start: f32) -> Levels {
        let inner = self.certificate.inner_level().filter(|_| self.is_about_a_point);
        let inner = inner.map(|level| Inner { start: level, most: self.retreat.inner.min(start) });
        Levels { start, least: 0.0, step: self.retreat.step, inner }
    }

    /// Raises the ceiling past V at `peak`, which samples have missed.
    pub fn raise_ceiling(&mut self, peak: &[f64]) {
        self.set_ceiling(1.2 * value(&self.certificate.network, peak).max(self.certificate.ceiling));
    }

    /// Sets the ceiling, and the error bound that follows from it.
    pub fn set_ceiling(&mut self, ceiling: f32) {
        let certificate = &mut self.certificate;
        certificate.ceiling = ceiling;
        let bound = error_bound(&certificate.network, &certificate.inner_ranges, certificate.ceiling);
        certificate.error_bound = bound.unwrap_or(f32::NAN);
    }

    /// Measures it with the runtime's own verdicts.
    pub fn measured(self, problem: &Problem) -> Self {
        const STATES: usize = 4096;
        const FEWEST_INSIDE: f64 = 32.0;
        let (certificate, survey, bytes) = (&self.certificate, &problem.survey, self.certificate.to_bytes());
        let Ok(runtime) = roacert_runtime::Certificate::load(&bytes) else { return self };
        let count_inside = |states: &[f64]| super::measure::count_inside(&runtime, states) as f64;
        let is_small = |ellipsoid: &Ellipsoid| ellipsoid.volume() < 0.1 * survey.cell * survey.costs.len() as f64;
        let volume = match bounding_ellipsoid(certificate).filter(is_small) {
            Some(small) => {
                small.volume() * count_inside(&small.uniform_states(STATES, &mut Pcg64Mcg::seed_from_u64(0)))
                    / STATES as f64
            }
            None => match count_inside(&survey.states) {
                ..FEWEST_INSIDE => super::measure::rough_volume(&runtime),
                count => survey.cell * count,
            },
        };
        let looseness = match certificate.c_min() {
            Some(c_min) if self.is_about_a_point => inner_set::looseness(problem, &certificate.network, c_min),
            Some(c_min) => 1.0 + 3.0 * inner_reach(problem, &certificate.network, c_min),
            None => 1.0,
        };
        let worth = volume * problem.demands.merit(&runtime) / looseness;
        Self { volume, worth, ..self }
    }
}

/// Somewhat above V at some states and corners of the ranges.
fn ceiling(problem: &Problem, function: &Function) -> f32 {
    let (plant, n) = (problem.plant, problem.plant.states());
    let mut states = plant.uniform_states(256, &mut Pcg64Mcg::seed_from_u64(0));
    for (x, [low, high]) in states[..64 * n].iter_mut().zip(plant.ranges.iter().cycle()) {
        *x = if *x - low < high - *x { *low } else { *high };
    }
    let highest = states.chunks(n).map(|state| function.value(state) as f32).fold(0.0, f32::max);
    highest * if n <= 3 { 1.1 } else { 1.5 }
}

/// The claim with the largest cores that lie well inside the set, and a level that is just above them.
pub fn basin_claim(cores: &Cores, function: &Function, c_max: f32, inner: Option<f32>) -> Option<(Claim, f32)> {
    let rim =
        |share| 1.1 * cores.rim(share).iter().map(|state| function.value(state.as_slice()) as f32).fold(0.0, f32::max);
    let shares = (1..).map(|k| CORE_ROOM.powi(k)).take_while(|&share| share >= cores.least_share());
    let (share, rim) = shares.map(|share| (share, rim(share))).find(|&(_, rim)| rim < CORE_ROOM as f32 * c_max)?;
    Some((cores.claim(share, inner), rim))
}

/// Where an inner level would start, and a state below it. Parts of the attractor above `zone` are left out.
fn inner_level(
    problem: &Problem,
    function: &Function,
    error_bound: f32,
    inner: Option<Inner>,
    zone: f32,
) -> Option<(f32, Vec<f32>)> {
    let values = problem.survey.attractor.iter().map(|state| (function.value(state) as f32, state));
    let (_, lowest) = values.clone().min_by(|a, b| a.0.total_cmp(&b.0))?;
    let highest = values.map(|(value, _)| value).filter(|&value| value < zone).fold(0.0, f32::max);
    // The runtime must be able to tell that the attractor is reached. Its V may be high by the bound, and it allows for one that is as low.
    let visible = highest + 2.0 * error_bound;
    // V was trained to fall only above the inner level. Finding out how far below is cheap in the plane alone.
    let trained = inner.map_or(INNER_LEVEL * f32::from(problem.plant.dimension() > 2), |inner| inner.start);
    let in_range = |(&x, &[low, high]): (&f64, &[f32; 2])| (x as f32).clamp(low, high);
    Some((visible.max(trained), lowest.iter().zip(&problem.inner_ranges).map(in_range).collect()))
}

/// Roughly how far `V <= c_min` reaches from the attractor, in half-ranges.
fn inner_reach(Problem { plant, survey, .. }: &Problem, network: &Network, c_min: f32) -> f64 {
    let (mut random, halves, function) =
        (Pcg64Mcg::seed_from_u64(0), DVector::from(plant.half_ranges()), network.function());
    let reach = |(index, centre): (usize, &Vec<f64>)| {
        let around = Ellipsoid { centre: centre.clone().into(), axes: DMatrix::from_diagonal(&halves) };
        let state = around.state_at(0.5 * 0.999f64.powi(index as i32), &mut random);
        (function.value(state.as_slice()) <= c_min.into())
            .then(|| plant.distance_to(state.as_slice(), &survey.attractor))
    };
    survey.attractor.iter().cycle().take(5000).enumerate().filter_map(reach).fold(0.0, f64::max)
}

/// V at a state.
pub fn value(network: &Network, state: &[f64]) -> f32 {
    network.function().value(state) as f32
}

/// Where the quadratic term alone is at most `c_max`. With a sum-of-squares head, S lies in it.
pub fn bounding_ellipsoid(certificate: &Certificate) -> Option<Ellipsoid> {
    let (network, n) = (&certificate.network, certificate.network.scale.len());
    let factor = DMatrix::from_fn(n, n, |i, j| f64::from(network.factor[i][j]) * f64::from(network.scale[j]));
    let axes = factor.try_inverse()? * f64::from(certificate.c_max).sqrt();
    Some(Ellipsoid { centre: DVector::from_column_slice(&network.centre).cast(), axes })
}
