//! Turns networks into certificates, has them proved, and keeps the best.

use super::cores::Cores;
use super::{Limit, Monitor, Stage};
use crate::learn::learner::INNER_LEVEL;
use crate::simulate::{Ellipsoid, Plant, Survey};
use nalgebra::{DMatrix, DVector};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::network::Network;
use roacert_verifier::system::System;
use roacert_verifier::{
    Budget, Estimate, Failure, Obligation, Outcome, Point, Retreat, error_bound, estimate_boxes, tighten,
};
use std::time::Instant;

/// A trap's S has a level near 1. Below this, a violation raises the inner level instead.
const TRAP_FLOOR: f32 = 0.2;

/// What is to be claimed.
#[derive(Clone, Debug)]
pub enum Aim {
    /// A basin, with these cores.
    Basin(Cores),
    /// A trap.
    Trap,
}

/// A certificate, with its worth.
#[derive(Clone, Debug)]
pub struct Offer {
    /// It is proved only once it is [`Prover::best`].
    pub certificate: Certificate,
    /// The boxes of its proof, estimated or counted.
    pub boxes: f64,
    /// The volume that the runtime calls inside.
    pub volume: f64,
    /// What offers are ranked by: the volume, less for a trap with a wide inner set.
    pub worth: f64,
    /// What kept its level from being higher.
    pub limit: Limit,
    retreat: Retreat,
    /// No level below this is worth having.
    least: f32,
}

impl Offer {
    pub fn limited_by(self, limit: Limit) -> Self {
        Self { limit, ..self }
    }

    /// The same, except that its proof fails rather than lower the level below `share` of itself.
    pub fn insisting(self, share: f32) -> Self {
        let floor = self.retreat.floor.max(share * self.certificate.c_max);
        Self { retreat: Retreat { floor, ..self.retreat }, least: floor, ..self }
    }
}

/// Proves networks for one system.
#[derive(Clone)]
pub struct Prover<'a> {
    /// The closed loop.
    pub system: &'a System,
    /// The same, for simulation.
    pub plant: &'a Plant,
    /// Simulated states, to measure sets by.
    pub survey: &'a Survey,
    /// The runtime's ranges.
    pub inner_ranges: Vec<[f32; 2]>,
    /// The name to store for the method.
    pub method: &'static str,
    /// The kind of claim.
    pub aim: Aim,
    /// Progress, and when to stop.
    pub monitor: &'a Monitor<'a>,
    /// The best proved so far.
    pub best: Option<Offer>,
    /// Counterexamples, until a learner takes them.
    pub counterexamples: Vec<f64>,
    /// Why the last proof that failed did.
    pub failure: Option<Failure>,
    /// The seconds that one thread last took for a box. Only a run with a time limit goes by it.
    pub pace: Option<f64>,
}

impl Prover<'_> {
    /// Drafts a certificate with a level from `levels[0]` down to `levels[1]`, and samples its proof for
    /// counterexamples and cost. A level gives way by `step` of itself at each counterexample.
    pub fn assess(&mut self, network: &Network, levels: [f32; 2], step: f64) -> Option<Offer> {
        let mut level = levels[0];
        loop {
            let mut offer = self.draft(network, [level, levels[1]], step)?;
            let mut estimate = self.estimate(&mut offer);
            // An estimate that met counterexamples has counted the digging for them.
            for _ in 0..2 {
                if estimate.boxes.is_some_and(|boxes| boxes > 1e5) && !estimate.setbacks.is_empty() {
                    estimate = self.estimate(&mut offer);
                }
            }
            if let Some(boxes) = estimate.boxes.filter(|_| !self.monitor.is_stopped()) {
                offer.boxes = boxes;
                return Some(self.measured(offer));
            }
            // The level came down to the core's rim. A smaller core lets it go on.
            let blocked = matches!(self.aim, Aim::Basin(_)) && offer.retreat.floor > levels[1];
            level = Some(offer.retreat.floor).filter(|_| blocked && !self.monitor.is_stopped())?;
        }
    }

    fn estimate(&mut self, offer: &mut Offer) -> Estimate {
        let started = Instant::now();
        let estimate = estimate_boxes(&mut offer.certificate, offer.retreat, &self.monitor.budget());
        // In a small sample, setting up takes most of the time.
        if estimate.examined > 20_000 {
            self.pace = Some(started.elapsed().as_secs_f64() / estimate.examined as f64);
        }
        self.note(offer, &estimate.setbacks);
        estimate.tight_spots.iter().for_each(|point| self.keep(point));
        estimate
    }

    /// As [`Prover::assess`], lowering the level further until the proof should take at most `boxes`.
    pub fn afford(&mut self, network: &Network, [mut level, least]: [f32; 2], step: f64, boxes: f64) -> Option<Offer> {
        let mut too_dear: Option<(f32, f64)> = None;
        for _ in 0..12 {
            let offer = self.assess(network, [level, least], step)?;
            if offer.boxes <= boxes {
                return Some(Offer { limit: too_dear.map_or(offer.limit, |_| Limit::ProofCost), ..offer });
            }
            if offer.worth <= self.worth() {
                break;
            }
            // The cost goes as a power of the level, which is steepest just below a violation.
            let c_max = offer.certificate.c_max;
            let power = too_dear.map_or(20.0, |(last, cost)| (cost / offer.boxes).ln() / f64::from(last / c_max).ln());
            level = c_max * (0.9 * boxes / offer.boxes).powf(1.0 / power.clamp(2.0, 20.0)).clamp(0.6, 0.99) as f32;
            too_dear = Some((c_max, offer.boxes));
        }
        None
    }

    /// Roughly how many boxes fit in `share` of the time limit, for a network of `weights` weights.
    pub fn boxes_in(&self, share: f64, weights: usize) -> f64 {
        let Some(time) = self.monitor.options.time else { return f64::MAX };
        let terms = ((self.plant.width() + 1) * (self.plant.width() + 2) / 2 + 10) as f64;
        let guess = 1.2e-10 * (weights + 200) as f64 * terms * if self.plant.period.is_some() { 3.0 } else { 1.0 };
        share * time.as_secs_f64() * rayon::current_num_threads() as f64 / self.pace.unwrap_or(guess)
    }

    /// Proves an offer within `boxes`, and keeps it if it is the best. Tells whether it was proved.
    pub fn prove(&mut self, mut offer: Offer, boxes: f64) -> bool {
        let show = |progress| self.monitor.show(Stage::Proving(progress));
        let budget = Budget { boxes: boxes as u64, progress: Some(&show), ..self.monitor.budget() };
        let report = loop {
            let report = tighten(&mut offer.certificate, offer.retreat, &budget);
            match &report.outcome {
                // Samples missed V's peak. This obligation comes first, so little is lost.
                Outcome::Refuted(Failure { obligation: Obligation::Device, point: Some(peak), .. })
                | Outcome::Undecided(Failure { obligation: Obligation::Device, point: Some(peak), .. }) => {
                    let certificate = &mut offer.certificate;
                    certificate.ceiling = 1.2 * value(&certificate.network, &peak.state).max(certificate.ceiling);
                    let bound = error_bound(&certificate.network, &certificate.inner_ranges, certificate.ceiling);
                    certificate.error_bound = bound.unwrap_or(f32::NAN);
                }
                // The level came down to the core's rim. A smaller core lets it go on.
                Outcome::Refuted(Failure { obligation, point: Some(_), .. })
                | Outcome::Undecided(Failure { obligation, point: Some(_), .. })
                    if matches!(obligation, Obligation::Defined | Obligation::Faces | Obligation::Constraints) =>
                {
                    let Retreat { step, floor, .. } = offer.retreat;
                    let blocked = matches!(self.aim, Aim::Basin(_)) && floor > offer.least;
                    match self.draft(&offer.certificate.network, [floor, offer.least], step).filter(|_| blocked) {
                        Some(smaller) => offer = smaller,
                        None => break report,
                    }
                }
                _ => break report,
            }
        };
        self.note(&mut offer, &report.setbacks);
        if let Outcome::Refuted(failure) | Outcome::Undecided(failure) = report.outcome {
            self.note(&mut offer, std::slice::from_ref(&failure));
            self.failure = Some(failure);
            return false;
        }
        let offer = self.measured(Offer { boxes: report.boxes as f64, ..offer });
        if offer.worth > self.worth() {
            self.monitor.show(Stage::Proved { coverage: self.coverage(offer.volume) });
            self.best = Some(offer);
        }
        true
    }

    /// The worth of the best proved.
    pub fn worth(&self) -> f64 {
        self.best.as_ref().map_or(0.0, |best| best.worth)
    }

    /// A volume as a share of the simulated basin's.
    pub fn coverage(&self, volume: f64) -> f64 {
        volume / self.survey.volume.max(volume)
    }

    /// A certificate at level `start`, whose proof may lower that to `least`. Nothing is measured yet.
    pub fn draft(&self, network: &Network, [start, least]: [f32; 2], step: f64) -> Option<Offer> {
        let n = self.plant.states();
        let mut states = self.plant.uniform_states(256, &mut Pcg64Mcg::seed_from_u64(0));
        for (x, [low, high]) in states[..64 * n].iter_mut().zip(self.plant.ranges.iter().cycle()) {
            *x = if *x - low < high - *x { *low } else { *high };
        }
        let function = network.function();
        let value = |state: &[f64]| function.value(state) as f32;
        let ceiling = if n <= 3 { 1.1 } else { 1.5 } * states.chunks(n).map(value).fold(0.0, f32::max);
        let error_bound = error_bound(network, &self.inner_ranges, ceiling)?;
        let c_max = start.min(ceiling);

        let (claim, floor) = match &self.aim {
            Aim::Basin(cores) => {
                let rim =
                    |share| 1.1 * cores.rim(share).iter().map(|state| value(state.as_slice())).fold(0.0, f32::max);
                let (smallest, room) = if cores.moving { (0.5, 1.0) } else { (1e-4, 0.7f64) };
                let shares = (0..).map(|k| room * room.min(0.9f64).powi(k)).take_while(|&share| share >= smallest);
                let (share, rim) =
                    shares.map(|share| (share, rim(share))).find(|&(_, rim)| rim < room as f32 * c_max)?;
                (cores.claim(share), rim.max(least))
            }
            Aim::Trap => {
                let lowest = self.survey.attractor.iter().min_by(|a, b| value(a).total_cmp(&value(b)))?;
                let highest = self
                    .survey
                    .attractor
                    .iter()
                    .map(|state| value(state))
                    .filter(|&v| v < TRAP_FLOOR)
                    .fold(0.0, f32::max);
                // The runtime must be able to tell that the attractor is reached, despite its error.
                let visible = highest + 3.0 * error_bound;
                // V was trained to fall only above the inner level. Finding out how far below is cheap in the plane alone.
                let c_min = if self.plant.width() <= 2 { visible } else { visible.max(INNER_LEVEL) };
                (Claim::Trap { c_min, witness: lowest.iter().map(|&x| x as f32).collect() }, TRAP_FLOOR.max(least))
            }
        };
        let (system, method, inner_ranges) = (self.system.clone(), self.method.into(), self.inner_ranges.clone());
        let certificate =
            Certificate { system, method, network: network.clone(), inner_ranges, c_max, ceiling, error_bound, claim };
        let limit = if start < ceiling { Limit::Decrease } else { Limit::Range };
        (c_max > floor).then_some(Offer {
            certificate,
            boxes: 0.0,
            volume: 0.0,
            worth: 0.0,
            limit,
            retreat: Retreat { step, floor, inner: TRAP_FLOOR },
            least,
        })
    }

    /// Keeps a point for the learner.
    fn keep(&mut self, Point { state, parameters }: &Point) {
        // A face's exact end may be a rounding away from the simulated one.
        let snapped = |(&x, &[low, high]): (&f64, &[f64; 2])| match (x - low) / (high - low) {
            ..1e-9 => low,
            0.999_999_999.. => high,
            _ => x,
        };
        if state.len() + parameters.len() == self.plant.width() {
            let ranges = self.plant.ranges.iter().chain(&self.plant.parameters);
            self.counterexamples.extend(state.iter().chain(parameters).zip(ranges).map(snapped));
        }
    }

    fn note(&mut self, offer: &mut Offer, setbacks: &[Failure]) {
        setbacks.iter().rev().take(64).filter_map(|setback| setback.point.as_ref()).for_each(|point| self.keep(point));
        offer.limit = match setbacks.last().map(|setback| setback.obligation) {
            Some(Obligation::Faces) => Limit::Range,
            Some(Obligation::Constraints) => Limit::Constraint,
            Some(Obligation::Defined) => Limit::Domain,
            Some(_) => Limit::Decrease,
            None => offer.limit,
        };
    }

    /// Measures an offer with the runtime's own verdicts.
    fn measured(&self, offer: Offer) -> Offer {
        let (certificate, n) = (&offer.certificate, self.plant.states());
        let bytes = certificate.to_bytes();
        let Ok(runtime) = roacert_runtime::Certificate::load(&bytes) else { return offer };
        let count_inside = |states: &[f64]| {
            let states: Vec<_> = states.iter().map(|&x| x as f32).collect();
            states.chunks(n).filter(|state| runtime.check(state).margin().is_some()).count() as f64
        };
        let volume = match bounding_ellipsoid(certificate)
            .filter(|ellipsoid| ellipsoid.volume() < 0.1 * self.survey.cell * self.survey.costs.len() as f64)
        {
            Some(small) => {
                small.volume() * count_inside(&small.uniform_states(4096, &mut Pcg64Mcg::seed_from_u64(0))) / 4096.0
            }
            None => self.survey.cell * count_inside(&self.survey.states),
        };
        let worth = match certificate.claim {
            Claim::Basin { .. } => volume,
            Claim::Trap { c_min, .. } => volume / (1.0 + 3.0 * self.inner_reach(&certificate.network, c_min)),
        };
        Offer { volume, worth, ..offer }
    }

    /// Roughly how far `V <= c_min` reaches from the attractor, in half-ranges.
    fn inner_reach(&self, network: &Network, c_min: f32) -> f64 {
        let (mut random, halves) = (Pcg64Mcg::seed_from_u64(0), DVector::from(self.plant.half_ranges()));
        let function = network.function();
        let reach = |(index, centre): (usize, &Vec<f64>)| {
            let around = Ellipsoid { centre: centre.clone().into(), axes: DMatrix::from_diagonal(&halves) };
            let state = around.state_at(0.5 * 0.999f64.powi(index as i32), &mut random);
            (function.value(state.as_slice()) <= c_min.into())
                .then(|| self.plant.distance_to(state.as_slice(), &self.survey.attractor))
        };
        self.survey.attractor.iter().cycle().take(5000).enumerate().filter_map(reach).fold(0.0, f64::max)
    }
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
