//! Learns and proves the rule by which a primary controller may act.
//!
//! The rule is a second network, which starts as V. It learns to tell the estimates from which every error, command and
//! disturbance leaves the state in S from those from which some do not.

use super::lower_level;
use super::problem::Problem;
use super::proposal::bounding_ellipsoid;
use super::schedule::{Schedule, Stage};
use crate::learn::batch::{Batch, Role};
use crate::learn::bfgs::Bfgs;
use crate::learn::candidate::Candidate;
use crate::learn::loss::Loss;
use crate::learn::objective::Objective;
use crate::learn::shape::Shape;
use crate::learn::training_set::{Settling, TrainingSet};
use crate::simulate::Plant;
use crate::tuning::handover::*;
use crate::tuning::{between, deadline};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;
use roacert_model::UnderPrimary;
use roacert_runtime::integer::Monitor;
use roacert_verifier::certificate::{Certificate, Rule};
use roacert_verifier::enclosure::value::Change;
use roacert_verifier::network::{Function, Network};
use roacert_verifier::system::Motion;
use roacert_verifier::{Budget, Outcome, export, verify_handover};

/// Gives a proved certificate a proved rule, if it finds one. Returns the share of the set that passes it.
pub fn add_rule(
    problem: &Problem,
    certificate: &mut Certificate,
    schedule: &Schedule,
    random: &mut Pcg64Mcg,
) -> Option<f64> {
    if schedule.is_stopped() {
        return None;
    }
    if !certificate.lemmas.is_empty() {
        // The survey's states all miss a set in many states.
        let states = bounding_ellipsoid(certificate)?.uniform_states(STATES, random);
        let inside = states.chunks(problem.plant.states()).filter(|state| problem.plant.is_in_range(state));
        return keep(
            certificate,
            lower_level::with_rule(certificate, schedule)?,
            &Vec::from_iter(inside.flatten().copied()),
        );
    }
    let training = problem.training_set(Settling::Point(&|_| false));
    let trial = Trial::new(certificate, random);
    let inside = Some(trial.inside(&training)).filter(|states| !states.is_empty())?;
    let ranges = trial.ranges(&inside, certificate);
    let near = trial.highest_estimate(&inside);
    let mut learner = RuleLearner::new(&training, &trial, certificate, &ranges, &inside, random)?;
    let mut proved = None;
    for attempt in 0..ATTEMPTS {
        let first = if attempt == 0 { 0 } else { ROUNDS - 1 };
        let learned = (first..ROUNDS)
            .take_while(|&round| !schedule.is_stopped() && (round == first || !schedule.is_past(deadline::LEARNING)))
            .filter_map(|round| learner.round(round as f64 / (ROUNDS - 1) as f64, random));
        let (network, level) = learned.last()?;
        let level = level * (1.0 - RETREAT * (1 + attempt) as f32);
        let draft =
            Certificate { rule: Some(Rule { network, ranges: ranges.clone(), level, near }), ..certificate.clone() };
        let show = |progress| schedule.show(Stage::Proving(progress));
        let report = verify_handover(&draft, &Budget { boxes: BOXES, progress: Some(&show), ..schedule.budget() });
        let (Outcome::Refuted(failure) | Outcome::Undecided(failure)) = report.outcome else {
            proved = Some(draft);
            break;
        };
        learner.harmful.extend(failure.point.into_iter().flat_map(|point| point.state.repeat(FAILURE_WEIGHT)));
    }
    keep(certificate, proved?, &inside)
}

/// Takes the `proved` certificate, and returns the share of the states `inside` that pass its rule.
fn keep(certificate: &mut Certificate, proved: Certificate, inside: &[f64]) -> Option<f64> {
    let (words, n) = (export::integer::words(&proved).ok()?, proved.inner_ranges.len());
    let monitor = Monitor::load(&words).ok()?;
    let passes = |state: &&[f64]| {
        let scaled = state.iter().zip(monitor.exponents()).map(|(x, exponent)| (x * 2f64.powi(exponent)) as i32);
        let value = monitor.functions().1.and_then(|rule| rule.at(&Vec::from_iter(scaled)));
        value.is_some_and(|value| value < monitor.levels().rule)
    };
    let share = inside.chunks(n).filter(passes).count() as f64 / (inside.len() / n) as f64;
    // A rule that nothing passes is true, and of no use.
    *certificate = (share > 0.0).then_some(proved)?;
    Some(share)
}

/// Simulates one tick under the primary controller.
struct Trial {
    plant: Plant,
    errors: Vec<[usize; 2]>,
    /// Choices of the parameters, errors, commands and disturbances, at the ends of their ranges.
    corners: Vec<Vec<f64>>,
    v: Function,
    c_max: f64,
}

impl Trial {
    fn new(certificate: &Certificate, random: &mut Pcg64Mcg) -> Self {
        let UnderPrimary { system, errors } = certificate.system.under_primary();
        let plant = Plant::new(&system);
        let count = plant.parameters.len();
        let corner = |index: usize| {
            let is_high = |j: usize, random: &mut Pcg64Mcg| {
                if count <= CORNER_BITS { index >> j & 1 == 1 } else { random.random() }
            };
            plant.parameters.iter().enumerate().map(|(j, range)| range[usize::from(is_high(j, random))]).collect()
        };
        let corners = (0..1 << count.min(CORNER_BITS)).map(corner).collect();
        Self { plant, errors, corners, v: certificate.network.function(), c_max: certificate.c_max.into() }
    }

    /// The surveyed states that are in S.
    fn inside(&self, training: &TrainingSet) -> Vec<f64> {
        let states =
            training.survey.states.chunks(self.plant.states()).filter(|state| self.v.value(state) <= self.c_max);
        states.take(STATES).flatten().copied().collect()
    }

    /// The true state and the rest of the point, for an estimate at a corner.
    fn point(&self, estimate: &[f64], corner: &[f64]) -> Vec<f64> {
        let mut point = [estimate, corner].concat();
        self.errors.iter().for_each(|&[state, error]| point[state] -= corner[error]);
        point
    }

    /// For each estimate and corner, `judge` gets the state at the next tick, and whether the tick keeps the ranges and constraints.
    fn each_next<T: Send>(
        &self,
        estimates: &[f64],
        judge: impl Fn(&[f64], Vec<(Vec<f64>, bool)>) -> T + Sync,
    ) -> Vec<T> {
        let n = self.plant.states();
        let of_some = |estimates: &[f64]| {
            let points = estimates
                .chunks(n)
                .flat_map(|estimate| self.corners.iter().flat_map(|corner| self.point(estimate, corner)));
            let points: Vec<_> = points.collect();
            let motions = self.plant.motions(&points);
            let ticks = points.chunks(self.plant.width()).zip(motions.values.chunks(n)).zip(&motions.safe);
            let mut ends = ticks.map(|((point, step), &is_safe)| {
                let next = Vec::from_iter(point.iter().zip(step).map(|(x, step)| x + step));
                let is_safe = is_safe && self.plant.is_in_range(&point[..n]) && self.plant.is_in_range(&next);
                (next, is_safe)
            });
            Vec::from_iter(
                estimates.chunks(n).map(|estimate| judge(estimate, ends.by_ref().take(self.corners.len()).collect())),
            )
        };
        estimates.par_chunks(64 * n).flat_map_iter(of_some).collect()
    }

    /// Whether each estimate is safe, with some room for the proof.
    fn are_safe(&self, estimates: &[f64]) -> Vec<bool> {
        self.each_next(estimates, |_, ends| {
            ends.iter().all(|(next, is_safe)| *is_safe && self.v.value(next) < ROOM * self.c_max)
        })
    }

    /// The ranges, less what the errors and a tick can add towards each face. A network could not follow so thin a rim.
    fn ranges(&self, inside: &[f64], certificate: &Certificate) -> Vec<[f32; 2]> {
        let n = self.plant.states();
        let side = |i: usize, end: usize| {
            let ([low, high], outward) = (self.plant.ranges[i], [-1.0, 1.0][end]);
            let is_near = |state: &&[f64]| (state[i] - [low, high][end]).abs() < FACE_ZONE * (high - low);
            let near: Vec<_> = inside.chunks(n).filter(is_near).take(FACE_STATES).flatten().copied().collect();
            let travel = self.each_next(&near, |estimate, ends| {
                ends.iter().map(|(next, _)| outward * (next[i] - estimate[i])).fold(0.0, f64::max)
            });
            let is_stored = matches!(certificate.system.states[i].motion, Motion::Update(_));
            let error =
                self.errors.iter().filter(|[state, _]| *state == i).map(|&[_, error]| self.plant.parameters[error][1]);
            let margin = travel.into_iter().filter(|_| !is_stored).chain(error).fold(0.0, f64::max) * FACE_ROOM
                + LEAST_MARGIN * (high - low);
            if i < self.plant.moving() {
                ([low, high][end] - outward * margin.min(0.4 * (high - low))) as f32
            } else {
                certificate.inner_ranges[i][end]
            }
        };
        (0..n).map(|i| [side(i, 0), side(i, 1)]).collect()
    }

    /// Somewhat above V at any estimate of a state in S.
    fn highest_estimate(&self, inside: &[f64]) -> f32 {
        let n = self.plant.states();
        let rise = |state: &[f64]| {
            let estimates = self.corners.iter().map(|corner| self.v.value(&self.point(state, corner)).sqrt());
            estimates.fold(0.0, f64::max) - self.v.value(state).sqrt()
        };
        let outer = inside.par_chunks(n).filter(|state| self.v.value(state) > 0.5 * self.c_max);
        (self.c_max.sqrt() + NEAR_ROOM * outer.map(rise).reduce(|| 0.0, f64::max)).powi(2).max(1.01 * self.c_max) as f32
    }
}

/// The rule's network in training.
struct RuleLearner<'a> {
    training: &'a TrainingSet<'a>,
    trial: &'a Trial,
    ranges: &'a [[f32; 2]],
    candidate: Candidate,
    optimiser: Bfgs,
    /// Estimates in and about S, as samples.
    pool: Batch,
    /// The unsafe ones among them, and those that were found deep in the rule's set.
    unsafe_ones: Vec<f64>,
    harmful: Vec<f64>,
}

impl<'a> RuleLearner<'a> {
    fn new(
        training: &'a TrainingSet<'a>,
        trial: &'a Trial,
        certificate: &Certificate,
        ranges: &'a [[f32; 2]],
        inside: &[f64],
        random: &mut Pcg64Mcg,
    ) -> Option<Self> {
        let (n, device) = (trial.plant.states(), crate::device::Device::Cpu.burn().ok()?.autodiff());
        let earlier = Candidate::parameters_of(&certificate.network, certificate.c_max, &training.frame);
        let shape = earlier
            .as_ref()
            .map_or(Shape { inputs: n, hidden: vec![WIDTH], outputs: OUTPUTS }, |(shape, _)| shape.clone());
        let candidate = Candidate { shape, anchored: false, device };
        let optimiser = Bfgs::new(earlier.map_or_else(|| candidate.random(random), |(_, parameters)| parameters));
        let mut learner = Self {
            training,
            trial,
            ranges,
            candidate,
            optimiser,
            pool: Batch::new(n),
            unsafe_ones: Vec::new(),
            harmful: Vec::new(),
        };
        let mut estimates = [inside, inside, &trial.plant.uniform_states(inside.len() / n / 4, random)].concat();
        learner.scatter(&mut estimates[inside.len()..], SCATTER, random);
        estimates.chunks_mut(n).for_each(|estimate| learner.confine(estimate));
        let (are_safe, weight) = (trial.are_safe(&estimates), n as f32 / inside.len() as f32);
        let role = |index: usize| match are_safe[index] {
            true => Role { share: weight * f32::from(index * n < inside.len()), ..Role::default() },
            false => forbidden(weight),
        };
        learner.pool = training.still(&estimates, role);
        learner.unsafe_ones = estimates
            .chunks(n)
            .zip(&are_safe)
            .filter(|(_, is_safe)| !**is_safe)
            .flat_map(|(x, _)| x)
            .copied()
            .collect();
        Some(learner)
    }

    fn confine(&self, estimate: &mut [f64]) {
        estimate.iter_mut().zip(self.ranges).for_each(|(x, &[low, high])| *x = x.clamp(low.into(), high.into()));
    }

    /// Moves each estimate by a random step, of up to about `length` in the learning coordinates.
    fn scatter(&self, estimates: &mut [f64], length: f64, random: &mut Pcg64Mcg) {
        for estimate in estimates.chunks_mut(self.ranges.len()) {
            let mut point = self.training.with_parameters(estimate, random);
            self.training.nudge(&mut point, between([length, 0.02 * length], random.random()), random);
            estimate.copy_from_slice(&point[..estimate.len()]);
            self.confine(estimate);
        }
    }

    /// Learns, `progress` of the way through, and returns the network with the lowest value at which an unsafe estimate is known.
    fn round(&mut self, progress: f64, random: &mut Pcg64Mcg) -> Option<(Network, f32)> {
        let [blur, penalty, onset] = [BLUR, PENALTY, ONSET].map(|ends| between(ends, progress) as f32);
        let loss = Loss {
            fit: 0.0,
            reward: 1.0,
            blur,
            penalty,
            onset,
            margins: [0.0; 2],
            prop: 0.0,
            flatten: 0.0,
            inner: None,
            fade: 0.0,
            firmness: 1.0,
        };
        let mut batch = self.pool.clone();
        batch.append(&self.training.still(&self.harmful, |_| forbidden(HARM)));
        let objective = Objective::new(&self.candidate.shape, &batch, Change::Rate, None);
        self.optimiser.minimise(
            EVALUATIONS,
            |parameters| self.candidate.evaluate(parameters, &objective, &loss, THRIFT),
            || false,
        );
        let weights = self.candidate.weights(&self.optimiser.position);
        let network = self.candidate.shape.network(&weights, &self.training.frame, &self.trial.plant.half_ranges())?;
        let level = self.falsify(&network.function(), random);
        Some((network, level.min(HIGHEST_LEVEL) as f32))
    }

    /// Walks the lowest unsafe estimates further down, keeps them, and returns the lowest value of all.
    fn falsify(&mut self, rule: &Function, random: &mut Pcg64Mcg) -> f64 {
        let n = self.ranges.len();
        let known = self.unsafe_ones.par_chunks(n).chain(self.harmful.par_chunks(n));
        let mut lowest: Vec<_> = known.map(|estimate| (rule.value(estimate), estimate.to_vec())).collect();
        lowest.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Half are drawn from a wider choice, so that not all lie in one pit.
        let mut walkers: Vec<_> =
            lowest.iter().take(WALKERS / 2).chain(lowest.iter().step_by(8).take(WALKERS / 2)).cloned().collect();
        for _ in 0..STEPS {
            let mut moved: Vec<_> = walkers.iter().flat_map(|(_, estimate)| estimate).copied().collect();
            self.scatter(&mut moved, SCATTER, random);
            for ((walker, estimate), is_safe) in
                walkers.iter_mut().zip(moved.chunks(n)).zip(self.trial.are_safe(&moved))
            {
                if let Some(value) = Some(rule.value(estimate)).filter(|&value| !is_safe && value < walker.0) {
                    *walker = (value, estimate.into());
                }
            }
        }
        self.harmful.extend(walkers.iter().flat_map(|(_, estimate)| estimate));
        walkers.iter().map(|(value, _)| *value).fold(f64::MAX, f64::min)
    }
}

fn forbidden(vigilance: f32) -> Role {
    Role { vigilance, bias: Role::FORBIDDEN, ..Role::default() }
}
