//! Where the equilibrium moves, finds cores whose own norms fall on all of a proposal's inner set.

use super::cores::Cores;
use super::inner_set::rim;
use super::problem::Problem;
use super::proposal::{Proposal, basin_claim};
use super::schedule::Schedule;
use crate::learn::bfgs::Bfgs;
use crate::tuning::funnel::*;
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Failure, Outcome, verify_cores};

/// The cores that served last, and the points at which any have failed.
#[derive(Clone, Default)]
pub struct Funnel {
    cores: Option<Cores>,
    failures: Vec<f64>,
}

impl Funnel {
    /// Gives the proposal such cores, or tells why the last try failed.
    pub fn fit(
        &mut self,
        problem: &Problem,
        proposal: &mut Proposal,
        schedule: &Schedule,
    ) -> Result<(), Option<Failure>> {
        let (function, certificate) = (proposal.certificate.network.function(), &mut proposal.certificate);
        let (Some(nominal), Some(first), Some(level)) = (problem.nominal(), problem.cores(), certificate.inner_level())
        else {
            return Ok(());
        };
        // Lemmas are about the cores that they came with.
        if !certificate.lemmas.is_empty() {
            return Ok(());
        }
        // The proof may yet raise the level.
        let raised = (ROOM * level).min(level.midpoint(certificate.c_max));
        let budget = Budget { boxes: (BOXES * problem.effort.boxes) as u64 + LEAST_BOXES, ..schedule.budget() };
        let (mut cores, mut failure, mut samples) = (self.cores.clone().unwrap_or_else(|| first.clone()), None, None);
        for _ in 0..TRIES {
            let claim = |level| basin_claim(&cores, &function, certificate.c_max, Some(level));
            if let Some(((claim, floor), (wider, _))) = claim(level).zip(claim(raised)) {
                let report = verify_cores(&Certificate { claim: wider, ..certificate.clone() }, &budget);
                match report.outcome {
                    Outcome::Proved => {
                        (certificate.claim, self.cores) = (claim, Some(cores));
                        proposal.retreat.floor = proposal.retreat.floor.max(floor);
                        return Ok(());
                    }
                    Outcome::Refuted(found) | Outcome::Undecided(found) => {
                        self.failures
                            .extend(found.point.iter().flat_map(|point| point.state.iter().chain(&point.parameters)));
                        failure = Some(found);
                    }
                }
            }
            let samples = samples.get_or_insert_with(|| inner_points(problem, certificate, raised));
            let inside =
                self.failures.chunks(problem.plant.width()).filter(|point| function.value(point) <= raised.into());
            let points: Vec<_> =
                inside.flat_map(|point| point.repeat(FAILURE_WEIGHT)).chain(samples.iter().copied()).collect();
            let metric = metric(problem, &cores, &points);
            match Cores::find(&problem.aim.system, &problem.aim.plant, nominal, Some(&metric), schedule) {
                Some(found) => cores = found,
                None => break,
            }
        }
        Err(failure)
    }
}

/// Points of the inner set, each with its own parameters: on its rim, within it, and where trajectories go from there.
fn inner_points(Problem { plant, aim, rate, .. }: &Problem, certificate: &Certificate, level: f32) -> Vec<f64> {
    let (function, mut random) = (certificate.network.function(), Pcg64Mcg::seed_from_u64(0));
    let rims = [1.0, 0.4]
        .map(|share| rim(plant, &aim.spine, &function, share * level))
        .map(|rim| [rim.even, rim.outermost].concat());
    let mut points = Vec::new();
    for state in rims.concat().chunks(plant.states()) {
        let value = |&[low, high]: &[f64; 2]| low + (high - low) * random.random_range(-0.5..1.5f64).clamp(0.0, 1.0);
        points.extend(state.iter().copied().chain(plant.parameters.iter().map(value)));
    }
    let starts = points.clone();
    for share in HORIZONS {
        for (fate, start) in plant.advance(&starts, share / rate, &|| false).iter().zip(starts.chunks(plant.width())) {
            points.extend(fate.state.iter().chain(&start[fate.state.len()..]));
        }
    }
    points
}

/// The metric, for states in half-ranges, in which the distance from the equilibrium comes nearest to falling at all points.
fn metric(Problem { aim, rate, .. }: &Problem, cores: &Cores, points: &[f64]) -> DMatrix<f64> {
    let (plant, n) = (&aim.plant, aim.plant.states());
    let (frame, motions) = (cores.offset(&points[..plant.width()]).1, plant.motions(points).values);
    let (midway, time) = plant.period.map_or((0.0, 1.0), |period| (0.5, period));
    // In the frame of one core: each offset at length 1, that offset half way through its step, and the motion.
    let sample = |(point, motion): (&[f64], &[f64])| {
        let (offset, motion) = (frame * cores.offset(point).0, frame * DVector::from_column_slice(motion));
        let length = Some(offset.norm()).filter(|&length| length > WITHIN_CORE && motion.norm().is_finite())?;
        Some([&offset / length, (&offset + &motion * midway) / length, motion / (length * time * rate)])
    };
    let samples: Vec<_> = points.chunks(plant.width()).zip(motions.chunks(n)).filter_map(sample).collect();
    let [offsets, middles, motions] = [0, 1, 2].map(|k| DMatrix::from_fn(n, samples.len(), |i, j| samples[j][k][i]));
    let objective = |entries: &DVector<f64>| {
        let root = DMatrix::from_column_slice(n, n, entries.as_slice());
        let [mut y, mut middle, mut moved] = [&offsets, &middles, &motions].map(|columns| &root * columns);
        let mut loss = 0.0;
        for j in 0..samples.len() {
            let square = y.column(j).norm_squared();
            let growth = middle.column(j).dot(&moved.column(j)) / square;
            let excess = (growth + MARGIN).max(0.0);
            let slope = 2.0 * excess / square;
            loss += excess * excess;
            y.column_mut(j).scale_mut(-2.0 * growth * slope);
            middle.column_mut(j).scale_mut(slope);
            moved.column_mut(j).scale_mut(slope);
        }
        let gradient = y * offsets.transpose() + middle * motions.transpose() + moved * middles.transpose();
        (loss, DVector::from_column_slice(gradient.as_slice()))
    };
    let mut optimiser = Bfgs::new(DVector::from_column_slice(DMatrix::identity(n, n).as_slice()));
    optimiser.minimise(EVALUATIONS, objective, || false);
    let halves = DMatrix::from_diagonal(&DVector::from(plant.half_ranges()));
    let factor = DMatrix::from_column_slice(n, n, optimiser.position.as_slice()) * frame * halves;
    factor.tr_mul(&factor)
}
