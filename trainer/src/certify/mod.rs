//! From a system to a proved certificate.

mod aim;
mod algebraic;
mod box_check;
mod centring;
mod certified;
mod cores;
mod diagnosis;
mod error;
mod extent;
pub mod figures;
mod funnel;
mod growth;
mod handover;
mod inner_set;
mod lower_level;
mod measure;
mod neural;
mod optimized;
mod options;
mod paper;
mod pending;
mod place;
mod problem;
mod proposal;
mod prover;
mod quadratic;
mod reach;
mod reason;
mod recovery;
mod request;
mod required;
mod schedule;

pub use certified::{Certified, Limit, PerState};
pub use error::CertifyError;
pub(crate) use extent::final_bounds_of;
pub use figures::short;
pub use measure::{Sampled, volume};
pub use options::{Method, Options};
pub use place::{Coordinate, Place, describe_point};
pub(crate) use reach::reach_of;
pub use reason::{Eigenvalue, Linearisation, NewRange, Reason};
pub use recovery::{Recovery, recovery};
pub use request::BadRequest;
pub use required::{LeftOut, Required};
pub use schedule::Stage;

use crate::SystemFile;
use crate::simulate::Plant;
use crate::tuning::ellipsoid::{ALGEBRA_FIRST, ALGEBRA_STEPS_IN, MOST_STATES_FOR_BOXES, MOST_STATES_FOR_NETWORKS};
use diagnosis::Obstacle;
use paper::Paper;
use problem::Problem;
use prover::{Proved, Prover};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::Failure;
use schedule::Schedule;

/// Learns V and proves a basin or a trap for it. Runs on rayon's threads.
///
/// ```
/// use roacert::{Options, SystemFile, certify, verifier};
///
/// let file = SystemFile::parse(
///     r#"name = "cubic"
///        states = [{ name = "x", range = [-2, 2] }]
///        dynamics = { x = "-x + x^3" }"#,
/// )?;
/// let bytes = certify(&file, &Options::default())?.certificate.to_bytes();
///
/// let stored = verifier::certificate::Certificate::from_bytes(&bytes).expect("it was just written");
/// assert_eq!(verifier::verify(&stored, &Default::default()).outcome, verifier::Outcome::Proved);
///
/// let on_device = roacert::runtime::Certificate::load(&bytes).expect("it was just written");
/// assert!(on_device.check(&[0.9]).in_basin() && !on_device.check(&[1.0]).in_basin());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn certify(file: &SystemFile, options: &Options) -> Result<Certified, CertifyError> {
    let (schedule, random) = (&Schedule::start(options), &mut Pcg64Mcg::seed_from_u64(options.seed));
    let inner_ranges = request::check(file, options)?;
    let (plant, is_commanded) = (&Plant::new(&file.system), !file.system.commands().is_empty());
    schedule.reserve(is_commanded);
    let paper = (options.method == Method::Paper).then(|| Paper::new(file, plant, schedule)).transpose()?;

    schedule.show(Stage::Simulating);
    let problem = &Problem::new(file, plant, inner_ranges, options, schedule, random)
        .map_err(|reason| unless_cut_short(reason, schedule))?;
    let simulated_reach = reach::simulated(problem, schedule);

    let mut prover = Prover::new(problem, schedule);
    match (paper, options.method) {
        (Some(paper), _) => paper.learn(&mut prover, random)?,
        (None, Method::Quadratic) => quadratic::prove_classical(&mut prover),
        (None, Method::OptimizedQuadratic) => optimized::learn(&mut prover, random),
        (None, _) => default_method(&mut prover, random)?,
    }
    let mut proved = prover.finish().map_err(|failure| unless_cut_short(no_proof(problem, failure), schedule))?;
    let certificate = &mut proved.proposal.certificate;
    box_check::choose_pieces(certificate, &problem.survey);
    schedule.reserve(false);
    let primary_share = is_commanded.then(|| handover::add_rule(problem, certificate, schedule, random).unwrap_or(0.0));
    Ok(Certified { primary_share, ..summary(problem, proved, simulated_reach, schedule) })
}

/// Each step has the set of the one before to beat, so an early stop keeps a useful one.
fn default_method(prover: &mut Prover, random: &mut Pcg64Mcg) -> Result<(), CertifyError> {
    let states = prover.problem.plant.moving();
    if states >= ALGEBRA_FIRST {
        algebraic::prove(prover, states > MOST_STATES_FOR_NETWORKS);
    }
    let is_worth_trying =
        |prover: &Prover, most| (states <= most || prover.worth() == 0.0) && !prover.schedule.is_stopped();
    if is_worth_trying(prover, MOST_STATES_FOR_BOXES) || states < ALGEBRA_FIRST {
        quadratic::prove_best(prover, random);
        quadratic::prove_classical(prover);
    }
    // Each neuron is a nonlinearity of its own to algebra, so there it takes longer than boxes.
    let is_too_dear = prover.is_limited_by_cost() && !prover.problem.plant.has_networks;
    if (ALGEBRA_STEPS_IN..ALGEBRA_FIRST).contains(&states) && (is_too_dear || prover.worth() == 0.0) {
        algebraic::prove(prover, false);
    }
    if is_worth_trying(prover, MOST_STATES_FOR_NETWORKS) {
        neural::search(prover, random)?;
        quadratic::prove_further(prover, random);
    }
    Ok(())
}

fn summary(
    problem: &Problem,
    proved: Proved,
    simulated_reach: Option<Vec<[f64; 2]>>,
    schedule: &Schedule,
) -> Certified {
    let (system, certificate) = (problem.system, &proved.proposal.certificate);
    let reach = reach::proved(problem, certificate, &schedule.last_budget());
    let left_out = required::left_out(problem, certificate, &schedule.last_budget());
    let final_bounds = extent::final_bounds(certificate, problem.plant, schedule.budget());
    let is_quick = proved.proposal.boxes <= recovery::QUICK
        && certificate.lemmas.iter().all(|lemma| !lemma.is_cubic)
        && problem.options.method == Method::Default;
    let recovery = || recovery::within(certificate, problem.plant, &schedule.budget(), proved.proposal.boxes);
    let (recovery, (volume, coverage)) = rayon::join(
        || is_quick.then(recovery).flatten(),
        || measure::against_survey(&certificate.to_bytes(), &problem.survey),
    );
    let Obstacle { limit, at, names } = Obstacle::of(problem, &proved, &schedule.budget());
    Certified {
        volume: volume.value,
        volume_error: volume.error,
        coverage: coverage.value,
        coverage_error: coverage.error,
        equilibrium: problem.equilibrium().map(|rest| PerState::new(system, rest.into())),
        reach: reach.map(|reach| PerState::new(system, reach)),
        simulated_reach: simulated_reach.map(|reach| PerState::new(system, reach)),
        left_out,
        limit,
        blocked_at: at,
        blocked_by: names,
        boxes: proved.proposal.boxes as u64,
        cut_short: schedule.was_cut_short(),
        final_bounds,
        recovery,
        primary_share: None,
        least_coverage: (system.setpoints > 0)
            .then(|| measure::least_coverage(&certificate.to_bytes(), &problem.survey)),
        certificate: proved.proposal.certificate,
    }
}

/// A search that was cut short shows nothing by finding nothing.
fn unless_cut_short(reason: Reason, schedule: &Schedule) -> CertifyError {
    let rests_on_a_search = matches!(
        reason,
        Reason::NothingTraps | Reason::NoCore { .. } | Reason::NoFunction { .. } | Reason::ParametersTooWide { .. }
    );
    if rests_on_a_search && schedule.was_cut_short() { CertifyError::Stopped } else { reason.into() }
}

fn no_proof(problem: &Problem, failure: Option<Failure>) -> Reason {
    let point = failure.as_ref().and_then(|failure| failure.point.as_ref());
    Reason::NoFunction {
        trap: problem.cores().is_none(),
        failure: failure.as_ref().map(ToString::to_string),
        at: point.map(|point| Place::new(problem.system, &[&point.state[..], &point.parameters].concat())),
    }
}
