//! From a system to a proved certificate.

mod certified;
mod cores;
mod diagnosis;
mod error;
mod extent;
pub mod figures;
mod measure;
mod monitor;
mod neural;
mod optimized;
mod options;
mod paper;
mod place;
mod prover;
mod quadratic;
mod reason;
mod request;
mod setting;
mod waiting;

pub use certified::{Certified, Limit};
pub use error::CertifyError;
pub use figures::short;
pub use measure::{Sampled, volume};
pub use monitor::Stage;
pub use options::{Method, Options};
pub use place::{Coordinate, Place, describe_point};
pub use reason::{Eigenvalue, Linearisation, NewRange, Reason};
pub use request::BadRequest;

use crate::SystemFile;
use crate::learn::effort::Effort;
use crate::simulate::{Plant, Survey};
use monitor::Monitor;
use nalgebra::DMatrix;
use prover::{Aim, Prover};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use setting::Setting;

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
    let (system, monitor) = (&file.system, &Monitor::start(options));
    let inner_ranges = request::check(file, options)?;
    let (plant, mut random) = (&Plant::new(system), Pcg64Mcg::seed_from_u64(options.seed));
    let effort = Effort::new(plant, options.trap);
    let paper = (options.method == Method::Paper).then(|| paper::Paper::new(file, plant)).transpose()?;

    monitor.show(Stage::Simulating);
    let setting = if options.trap {
        Setting::trap(file, plant, monitor, &mut random)
    } else {
        Setting::basin(file, plant, monitor)
    };
    let Setting { aim, goals, nominal } = setting.map_err(|reason| unless_cut_short(reason, monitor))?;
    let count = if options.method == Method::Default { effort.survey } else { effort.survey / 4 };
    let survey = &Survey::new(plant, &goals, count, &mut random, || monitor.is_past(0.1));
    let (method, counterexamples) = (options.method.name(), Vec::new());
    let mut prover = Prover {
        system,
        plant,
        survey,
        inner_ranges,
        method,
        aim,
        monitor,
        best: None,
        counterexamples,
        failure: None,
        pace: None,
    };

    let quadratic_boxes =
        quadratic::Allowance { wanted: (0.2 * effort.boxes).max(1e5), in_time: prover.boxes_in(0.15, 0) };
    if let Some(paper) = paper {
        paper.learn(&mut prover, &mut random)?;
    } else if let Some(nominal) = &nominal {
        let identity = DMatrix::identity(plant.states(), plant.states());
        let balanced = plant.lyapunov(&nominal.jacobian, &identity).filter(|_| options.method == Method::Default);
        for p in quadratic::classical(plant, nominal).iter().chain(&balanced) {
            quadratic::prove(&mut prover, nominal, p, quadratic_boxes);
        }
        prover.counterexamples.clear();
    }
    if options.method == Method::Default && !monitor.is_stopped() {
        neural::search(&mut prover, nominal.as_ref(), &goals, &effort, &mut random)?;
    }
    // With many states no network may be cheap enough to prove, and a better quadratic is the next best.
    let networks_cost_too_much = options.method == Method::Default
        && prover
            .best
            .as_ref()
            .is_some_and(|best| best.certificate.network.layers.is_empty() && best.limit == Limit::ProofCost);
    if let Some(nominal) = nominal.filter(|_| networks_cost_too_much || options.method == Method::OptimizedQuadratic) {
        optimized::learn(&mut prover, &nominal, quadratic_boxes, &mut random);
        prover.best.iter_mut().filter(|_| networks_cost_too_much).for_each(|best| best.limit = Limit::ProofCost);
    }

    let Some(best) = prover.best.take() else {
        return Err(unless_cut_short(no_proof(&prover), monitor));
    };
    let final_bounds = extent::final_bounds(&best.certificate, plant, monitor.budget());
    let cut_short = monitor.was_cut_short();
    let (volume, coverage) = measure::against_survey(&best.certificate.to_bytes(), survey);
    Ok(Certified {
        certificate: best.certificate,
        volume: volume.value,
        volume_error: volume.error,
        coverage: coverage.value,
        coverage_error: coverage.error,
        limit: best.limit,
        boxes: best.boxes as u64,
        cut_short,
        final_bounds,
    })
}

/// A search that was cut short shows nothing by finding nothing.
fn unless_cut_short(reason: Reason, monitor: &Monitor) -> CertifyError {
    let rests_on_a_search = matches!(
        reason,
        Reason::NothingTraps | Reason::NoCore { .. } | Reason::NoFunction { .. } | Reason::ParametersTooWide { .. }
    );
    if rests_on_a_search && monitor.was_cut_short() { CertifyError::Stopped } else { reason.into() }
}

fn no_proof(prover: &Prover) -> Reason {
    let point = prover.failure.as_ref().and_then(|failure| failure.point.as_ref());
    match &prover.aim {
        Aim::Basin(cores) if cores.moving => Reason::ParametersTooWide { moves: true },
        aim => Reason::NoFunction {
            trap: matches!(aim, Aim::Trap),
            failure: prover.failure.as_ref().map(ToString::to_string),
            at: point.map(|point| Place::new(prover.system, &[&point.state[..], &point.parameters].concat())),
        },
    }
}
