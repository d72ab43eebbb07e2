//! Quadratic functions: the textbook's, and the best ellipsoid's.

use super::Method;
use super::cores::Cores;
use super::inner_set::sampled_levels;
use super::problem::Problem;
use super::proposal::{Levels, Proposal, value};
use super::prover::Prover;
use crate::learn::ellipsoid::EllipsoidLearner;
use crate::learn::shape::{Frame, Shape};
use crate::learn::training_set::{Settling, lean};
use crate::simulate::{Ellipsoid, Equilibrium, Plant};
use crate::tuning::deadline;
use crate::tuning::ellipsoid::*;
use crate::tuning::proving::MOST_EXCESS;
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::network::Network;

/// The P of `A'P + PA = -I` in the file's units (per tick for a digital controller), for states in half-ranges.
pub fn classical(plant: &Plant, nominal: &Equilibrium) -> Option<DMatrix<f64>> {
    plant.lyapunov(
        &nominal.jacobian,
        &DMatrix::from_diagonal(&DVector::from(plant.half_ranges()).map(|half| half * half)),
    )
}

/// Proves the textbook's quadratic, if it is better than what is proved.
pub fn prove_classical(prover: &mut Prover) {
    if let Some(p) = prover.problem.nominal().and_then(|nominal| classical(&prover.problem.aim.plant, nominal)) {
        prove(prover, &p);
    }
}

/// Proves the core's own quadratic, which takes moments, and then grows it into the best ellipsoid and proves that.
pub fn prove_best(prover: &mut Prover, random: &mut Pcg64Mcg) {
    let problem = prover.problem;
    match problem.nominal().and_then(|nominal| metric(problem, &first_axes(problem, nominal)?)) {
        Some(p) if problem.aim.has_inner_set() => _ = prove(prover, &p),
        p => p.into_iter().for_each(|p| prove_as_a_core(prover, &p, problem.cores())),
    }
    grow(prover, MARGINS, deadline::ELLIPSOID, is_final(problem), random);
}

/// Where boxes have held down the ellipsoid and every network, one that falls faster takes the final proof's boxes.
pub fn prove_further(prover: &mut Prover, random: &mut Pcg64Mcg) {
    let is_plain = |Proposal { certificate, .. }: &Proposal| {
        certificate.network.layers.is_empty() && certificate.lemmas.is_empty()
    };
    if prover.best().is_some_and(is_plain) && prover.is_limited_by_cost() && !prover.schedule.is_stopped() {
        prover.schedule.forget_pace();
        grow(prover, WIDE_MARGINS, prover.schedule.after(deadline::FIT_LENGTH), true, random);
    }
}

/// The P of the ellipsoid with these axes.
fn metric(problem: &Problem, axes: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let factor = axes.clone().try_inverse()? * DMatrix::from_diagonal(&DVector::from(problem.aim.plant.half_ranges()));
    Some(factor.tr_mul(&factor))
}

/// Grows the largest ellipsoid whose V falls by the `margins`, until the `deadline` at most, and proves it.
fn grow(prover: &mut Prover, margins: [f32; 2], deadline: f64, is_final: bool, random: &mut Pcg64Mcg) -> Option<()> {
    let Prover { problem, schedule, .. } = *prover;
    let (nominal, halves) = (problem.nominal()?, problem.aim.plant.half_ranges());
    let exempt = |point: &[f64]| problem.is_in_core(point, SLOWEST_SHARES[0] / 2.0);
    // Along a setpoint the set has no end, so it is no ellipsoid.
    let training = (problem.plant.setpoints == 0).then(|| problem.training_set(Settling::Point(&exempt)));
    let training = training?.reframed(first_axes(problem, nominal)?)?;

    let jacobian = nominal.jacobian.map_with_location(|i, j, entry| entry * halves[i] / halves[j]);
    let mut learner = EllipsoidLearner::new(training, jacobian, margins, Pcg64Mcg::seed_from_u64(random.random()));
    let has_time = || !schedule.is_past(deadline);
    let mut volumes = Vec::new();
    while volumes.len() < GROWING_ROUNDS && is_growing(&volumes) && has_time() {
        volumes.push(learner.round(0.0, || !has_time()).1);
    }
    let refining = (0..REFINING_ROUNDS).map(|round| round as f64 / (REFINING_ROUNDS - 1) as f64);
    let mut rounds = Vec::from_iter(refining);
    for _ in 0..=REPAIRS {
        // The first round is always run, since it is what hands over the ellipsoid.
        let timely = rounds.iter().enumerate().take_while(|(round, _)| *round == 0 || has_time());
        let learned: Vec<(Ellipsoid, f64)> =
            timely.map(|(_, &progress)| learner.round(progress, || schedule.is_stopped())).collect();
        // Early rounds look better than they are, since few of their violations are known yet.
        let best = learned.iter().rev().take(REPAIR_ROUNDS).max_by(|a, b| a.1.total_cmp(&b.1));
        let level = prove_as(prover, &metric(problem, &best?.0.axes)?, is_final)?;
        if level > LEVEL_KEPT || !has_time() {
            break;
        }
        learner.heed(prover.take_leads().all);
        rounds = vec![1.0; REPAIR_ROUNDS + 1];
    }
    Some(())
}

/// The axes of a core, or of the linearised loop's ellipsoid. With an inner set, the attractor lies well within that.
pub fn first_axes(problem: &Problem, nominal: &Equilibrium) -> Option<DMatrix<f64>> {
    let halves = &DMatrix::from_diagonal(&DVector::from(problem.aim.plant.half_ranges()));
    let (plant, identity) = (&problem.aim.plant, DMatrix::identity(halves.nrows(), halves.nrows()));
    let linear = || {
        Some(
            halves
                * plant
                    .lyapunov(&nominal.jacobian, &identity)?
                    .normalize()
                    .cholesky()?
                    .l()
                    .transpose()
                    .try_inverse()?
                * 1e-3,
        )
    };
    let first =
        Ellipsoid { centre: nominal.state.clone().into(), axes: problem.cores().map(Cores::axes).or_else(linear)? };
    let (gauge, n) = (first.gauge(), plant.states());
    let farthest =
        problem.survey.attractor.iter().map(|state| gauge(&state[..n]).powf(1.0 / n as f64)).fold(0.0, f64::max);
    Some(
        first.axes
            * if problem.aim.has_inner_set() { (2.0 * farthest / f64::from(INNER_LEVEL).sqrt()).max(1.0) } else { 1.0 },
    )
}

fn is_growing(volumes: &[f64]) -> bool {
    let (earlier, latest) = volumes.split_at(volumes.len().saturating_sub(GROWTH_ROUNDS));
    let most = |volumes: &[f64]| volumes.iter().copied().fold(0.0, f64::max);
    most(latest) >= GROWTH * most(earlier)
}

/// Proves the highest level of `z'Pz` that is affordable, for z the state's offset from the equilibrium in half-ranges.
/// Returns the level of the violation that stopped it, if one did.
pub fn prove(prover: &mut Prover, p: &DMatrix<f64>) -> Option<f32> {
    prove_as(prover, p, is_final(prover.problem))
}

/// Whether no network is likely to follow a quadratic.
fn is_final(Problem { options, plant, .. }: &Problem) -> bool {
    options.method != Method::Default || plant.moving() > MOST_STATES_FOR_NETWORKS
}

/// The same with all of a run's boxes if it `is_final`, and else with a few.
fn prove_as(prover: &mut Prover, p: &DMatrix<f64>, is_final: bool) -> Option<f32> {
    let Prover { problem, schedule, .. } = *prover;
    let network = network(problem, p)?;
    let (share, length) =
        if is_final { (1.0, deadline::FINAL_QUADRATIC_LENGTH) } else { (BOXES.0, deadline::QUADRATIC_LENGTH) };
    let wanted = (problem.effort.boxes * share).max(BOXES.1);
    let allowed = |wanted| schedule.allows(wanted, problem.terms_of_a_box(0), length);
    let mut levels = Levels { start: f32::MAX, least: 0.0, step: problem.effort.quadratic_retreat, inner: None };
    if problem.aim.has_inner_set() {
        let (start, inner) = sampled_levels(problem, &network)?;
        levels = Levels { start, inner: Some(inner), ..levels };
    }
    let mut boxes = allowed(wanted);
    let mut proposal = prover.afford(&network, levels, boxes);
    if proposal.as_ref().is_none_or(|proposal| proposal.worth == 0.0) && prover.worth() == 0.0 && !is_final {
        boxes = allowed(FOR_A_FIRST_SET * wanted);
        proposal = prover.afford(&network, levels, boxes);
    }
    let mut obstacle = proposal.as_ref().and_then(|proposal| proposal.obstacle.clone());
    match proposal {
        Some(proposal) if proposal.worth <= prover.worth() => {}
        Some(proposal) if prover.prove(proposal.clone(), MOST_EXCESS * boxes + BOXES.1) => {
            let own = prover.best().filter(|best| best.certificate.network == network);
            obstacle = own.and_then(|best| best.obstacle.clone());
        }
        _ => prove_as_a_core(prover, p, None),
    }
    Some(value(&network, &obstacle?.point?.state))
}

/// Proves a set that contracts as a whole, which is all that can be proved with many states. That is nearly the
/// largest core in the metric P: one of `cores` if they have that metric.
fn prove_as_a_core(prover: &mut Prover, p: &DMatrix<f64>, cores: Option<&Cores>) {
    let Prover { problem, schedule, .. } = *prover;
    let proposal = problem.nominal().filter(|_| !problem.aim.has_inner_set()).and_then(|nominal| {
        let cores =
            cores.cloned().or_else(|| Cores::find(problem.system, problem.plant, nominal, Some(p), schedule))?;
        let network = network(problem, p)?;
        let start =
            0.98 * cores.rim(1.0).iter().map(|state| value(&network, state.as_slice())).fold(f32::MAX, f32::min);
        Proposal::draft(
            problem,
            Some(&cores),
            &network,
            Levels { start, least: 0.0, step: problem.effort.quadratic_retreat, inner: None },
        )
    });
    if let Some(proposal) = proposal.map(|proposal| proposal.measured(problem)).filter(|one| one.worth > prover.worth())
    {
        prover.prove(proposal, BOXES.1);
    }
}

/// The function `z'Pz`, where z follows a straight line through the equilibria of the setpoints.
pub fn network(Problem { plant, aim, .. }: &Problem, p: &DMatrix<f64>) -> Option<Network> {
    let (halves, n, all) = (plant.half_ranges(), plant.moving(), plant.states());
    let origin = DVector::from_column_slice(aim.rest()?).cast::<f32>().cast();
    // Its factor goes into the frame, which is in f64, so that a badly conditioned P survives.
    let scales = DMatrix::from_diagonal(&DVector::from(halves.clone()).map(f64::recip));
    let mut factor = DMatrix::identity(all, all) * ALONG_SETPOINTS * p.norm().sqrt();
    factor.view_mut((0, 0), (n, n)).copy_from(&p.clone().cholesky()?.l().transpose());
    let factor = factor * (DMatrix::identity(all, all) * 2.0 - lean(plant, &aim.spine, &origin));
    let shape = Shape { inputs: all, hidden: Vec::new(), outputs: 0 };
    shape.network(DMatrix::<f32>::identity(all, all).as_slice(), &Frame { origin, transform: factor * scales }, &halves)
}
