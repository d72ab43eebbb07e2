//! Names what keeps a proved set from being larger.

use super::operations::{nearest_constraint, nearest_singularity, switched_corners};
use crate::certify::problem::Problem;
use crate::certify::prover::Proved;
use crate::certify::{Limit, Place};
use crate::squares::Rooms;
use nalgebra::DVector;
use roacert_verifier::algebra::motion::Loop;
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Failure, Obligation, Point, Retreat, estimate_boxes};

/// A level that no counterexample has cut is raised by these factors, in search of one.
const RAISES: [f32; 3] = [1.05, 2.0, f32::MAX];
/// The boxes that each of those searches may take.
const BOXES: u64 = 30_000;
/// An ellipsoid touches an end that is within this share of its own reach.
const TOUCHING: f64 = 0.02;

/// What stops a set, and where.
pub struct Obstacle {
    pub limit: Limit,
    pub at: Option<Place>,
    /// The state, constraint, operation, limits or dynamics that act there.
    pub names: Vec<String>,
}

impl Obstacle {
    pub fn of(problem: &Problem, Proved { proposal, is_limited_by_cost }: &Proved, budget: &Budget) -> Self {
        let (certificate, nameless) = (&proposal.certificate, |limit| Self { limit, at: None, names: Vec::new() });
        if !certificate.lemmas.is_empty() {
            return Self { names: reached_ends(certificate).unwrap_or_default(), ..nameless(Limit::Ellipsoid) };
        }
        if *is_limited_by_cost {
            return nameless(Limit::ProofCost);
        }
        let failure = proposal.obstacle.clone().or_else(|| next_failure(certificate, proposal.retreat, budget));
        let Some(Failure { obligation, point: Some(Point { state, parameters }), .. }) = failure else {
            return nameless(if certificate.c_max >= certificate.ceiling { Limit::Range } else { Limit::ProofCost });
        };
        let (system, known) = (problem.system, [&state[..], &parameters].concat());
        let point = [&known[..], &problem.plant.middle_parameters()[parameters.len()..]].concat();
        let (limit, names) = match obligation {
            Obligation::Faces => (Limit::Range, vec![nearest_end(problem, &point)]),
            Obligation::Constraints => (Limit::Constraint, Vec::from_iter(nearest_constraint(system, &point))),
            Obligation::Defined => (Limit::Domain, Vec::from_iter(nearest_singularity(system, &point))),
            _ => (Limit::Decrease, nonlinearity(problem, certificate, &point)),
        };
        Self { limit, at: Some(Place::new(system, &known)), names }
    }
}

/// The states whose ranges hold back an ellipsoid with an algebraic proof.
fn reached_ends(certificate: &Certificate) -> Option<Vec<String>> {
    let closed_loop = &Loop::new(&certificate.system)?;
    let set = &Sublevel::of_v(&certificate.network, &closed_loop.ranges, certificate.c_max)?;
    let rooms =
        Rooms { closed_loop, set, paths: &closed_loop.motion(set, certificate.lemmas.first()?.is_cubic)?.paths() };
    let reached = rooms.near_ends().into_iter().filter(|&end| rooms.at(end) < TOUCHING);
    let mut names = Vec::from_iter(reached.map(|(state, _)| certificate.system.states[state].name.clone()));
    names.dedup();
    Some(names)
}

/// The lowest counterexample that a sample of boxes finds above the certificate's level.
fn next_failure(certificate: &Certificate, retreat: Retreat, budget: &Budget) -> Option<Failure> {
    RAISES.into_iter().filter(|_| certificate.c_max < certificate.ceiling).find_map(|raise| {
        let mut raised =
            Certificate { c_max: (raise * certificate.c_max).min(certificate.ceiling), ..certificate.clone() };
        estimate_boxes(&mut raised, retreat, &Budget { boxes: BOXES, ..*budget }).setbacks.pop()
    })
}

/// The state that is furthest towards an end of its range, at the point or else a tick later.
fn nearest_end(Problem { plant, system, .. }: &Problem, point: &[f64]) -> String {
    let motions = plant.motions(point).values;
    let outwardness = |i: &usize| {
        let ([low, high], step) = (plant.ranges[*i], if plant.period.is_some() { motions[*i] } else { 0.0 });
        (point[*i] + step - low.midpoint(high)).abs() / (high - low)
    };
    let state = (0..plant.moving()).max_by(|a, b| outwardness(a).total_cmp(&outwardness(b)));
    system.states[state.unwrap_or(0)].name.clone()
}

/// The limits that have switched since the equilibrium, or else the dynamics whose nonlinear part raises V most.
fn nonlinearity(problem: &Problem, certificate: &Certificate, point: &[f64]) -> Vec<String> {
    let (plant, n) = (&problem.aim.plant, problem.plant.moving());
    let Some(nominal) = problem.nominal().and_then(|nominal| plant.moved_equilibrium(&nominal.state, &point[n..]).ok())
    else {
        return Vec::new();
    };
    let limits = switched_corners(&problem.aim.system, &[&nominal.state, &point[n..]].concat(), point);
    if !limits.is_empty() {
        return limits;
    }
    let (halves, function) = (DVector::from(plant.half_ranges()), certificate.network.function());
    let offset =
        (DVector::from_column_slice(&point[..n]) - DVector::from_column_slice(&nominal.state)).component_div(&halves);
    let excess = DVector::from(plant.motions(point).values) - (&nominal.jacobian * offset).component_mul(&halves);
    let rise = |i: &usize| {
        excess[*i] * function.approximate(point, &Vec::from_iter((0..point.len()).map(|j| f64::from(*i == j)))).1
    };
    let worst = (0..n).filter(|i| rise(i) > 0.0).max_by(|a, b| rise(a).total_cmp(&rise(b)));
    Vec::from_iter(worst.map(|i| format!("dynamics.{}", problem.system.states[i].name)))
}
