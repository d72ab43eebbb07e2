//! Quadratic functions: the textbook's, and the best ellipsoid's.

use super::Method;
use super::cores::Cores;
use super::growth::Growth;
use super::inner_set::sampled_levels;
use super::problem::Problem;
use super::proposal::{Levels, Proposal, value};
use super::prover::Prover;
use crate::learn::shape::{Frame, Shape};
use crate::learn::training_set::lean;
use crate::simulate::{Ellipsoid, Equilibrium, Plant};
use crate::tuning::deadline;
use crate::tuning::ellipsoid::*;
use crate::tuning::proving::MOST_EXCESS;
use nalgebra::{DMatrix, DVector};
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
    grow_and_repair(prover, random);
}

/// Proves the largest ellipsoid, and learns it again while its proof finds violations.
fn grow_and_repair(prover: &mut Prover, random: &mut Pcg64Mcg) -> Option<()> {
    let Prover { problem, schedule, .. } = *prover;
    let exempt = |point: &[f64]| problem.is_in_core(point, EXEMPT);
    let mut growth = Growth::new(prover, &exempt, LARGEST, deadline::ELLIPSOID, random)?;
    let mut p = growth.refine()?;
    let mut repairs = 0..REPAIRS;
    while prove(prover, &p)? <= LEVEL_KEPT && !schedule.is_past(deadline::ELLIPSOID) && repairs.next().is_some() {
        p = growth.repair(prover.take_leads().all)?;
    }
    Some(())
}

/// Where boxes have held down the ellipsoid and every network, one that falls faster takes the final proof's boxes.
pub fn prove_further(prover: &mut Prover, random: &mut Pcg64Mcg) {
    let is_plain = |Proposal { certificate, .. }: &Proposal| {
        certificate.network.layers.is_empty() && certificate.lemmas.is_empty()
    };
    if prover.best().is_some_and(is_plain) && prover.is_limited_by_cost() && !prover.schedule.is_stopped() {
        prover.schedule.forget_pace();
        prove_by_rungs(prover, random);
    }
}

/// Proves ever higher levels. So a deep violation is met, and repaired, by a cheap proof, and an early stop keeps more.
fn prove_by_rungs(prover: &mut Prover, random: &mut Pcg64Mcg) -> Option<()> {
    let Prover { problem, schedule, .. } = *prover;
    let exempt = |point: &[f64]| problem.is_in_core(point, EXEMPT);
    let mut growth = Growth::new(prover, &exempt, QUICK_TO_PROVE, schedule.after(deadline::FIT_LENGTH), random)?;
    let (mut p, mut violation) = (growth.refine()?, None);
    for share in RUNGS {
        if violation.is_some_and(|level| level <= LEVEL_KEPT) {
            p = growth.repair(prover.take_leads().all)?;
        }
        violation = prove_within(prover, &p, share, share * deadline::FINAL_QUADRATIC_LENGTH);
    }
    Some(())
}

/// The P of the ellipsoid with these axes.
pub fn metric(problem: &Problem, axes: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let factor = axes.clone().try_inverse()? * DMatrix::from_diagonal(&DVector::from(problem.aim.plant.half_ranges()));
    Some(factor.tr_mul(&factor))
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

/// Proves the highest level of `z'Pz` that is affordable, for z the state's offset from the equilibrium in half-ranges.
/// Returns the level of the violation that stopped it, if one did.
pub fn prove(prover: &mut Prover, p: &DMatrix<f64>) -> Option<f32> {
    // Where no network is likely to follow, it takes all of a run's boxes.
    let Problem { options, plant, .. } = prover.problem;
    if options.method != Method::Default || plant.moving() > MOST_STATES_FOR_NETWORKS {
        prove_within(prover, p, 1.0, deadline::FINAL_QUADRATIC_LENGTH)
    } else {
        prove_within(prover, p, BOXES.0, deadline::QUADRATIC_LENGTH)
    }
}

/// The same with a `share` of the final proof's boxes, and a `length` of the time limit.
fn prove_within(prover: &mut Prover, p: &DMatrix<f64>, share: f64, length: f64) -> Option<f32> {
    let Prover { problem, schedule, .. } = *prover;
    let network = network(problem, p)?;
    let wanted = (problem.effort.boxes * share).max(BOXES.1);
    let allowed = |wanted| schedule.allows(wanted, problem.terms_of_a_box(0), length);
    let mut levels = Levels { start: f32::MAX, least: 0.0, step: problem.effort.quadratic_retreat, inner: None };
    if problem.aim.has_inner_set() {
        let (start, inner) = sampled_levels(problem, &network)?;
        levels = Levels { start, inner: Some(inner), ..levels };
    }
    let mut boxes = allowed(wanted);
    let mut proposal = prover.afford(&network, levels, boxes);
    if proposal.as_ref().is_none_or(|proposal| proposal.worth == 0.0) && prover.worth() == 0.0 && share < 1.0 {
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
