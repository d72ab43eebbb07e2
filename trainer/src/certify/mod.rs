//! From a system to a proved certificate.

mod cores;
mod error;
mod extent;
mod monitor;
mod neural;
mod optimized;
mod paper;
mod prover;
mod quadratic;
mod waiting;

pub use error::{CertifyError, describe_point, short};
pub use monitor::Stage;

use crate::SystemFile;
use crate::device::Device;
use crate::learn::effort::Effort;
use crate::simulate::{Equilibrium, Goal, Plant, Survey};
use cores::Cores;
use error::stable_equilibrium;
use monitor::Monitor;
use nalgebra::DMatrix;
use prover::{Aim, Prover};
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::region::Ranges;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

/// How V is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// A small network, learned with the verifier in the loop
    #[default]
    Default,
    /// The published method: 512 neurons, trained and checked on a 50 by 50 grid
    Paper,
    /// x'Px, with A'P + PA = -I
    Quadratic,
    /// x'Px, with A'P + PA = -Q for a trained Q
    OptimizedQuadratic,
}

impl Method {
    /// Its name on the command line and in a certificate.
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Paper => "paper",
            Self::Quadratic => "quadratic",
            Self::OptimizedQuadratic => "optimized-quadratic",
        }
    }
}

/// What to certify, and how. The defaults need no tuning.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// How V is found.
    pub method: Method,
    /// Prove a trap rather than a basin.
    pub trap: bool,
    /// An earlier certificate, whose network learning starts from.
    pub from: Option<&'a Certificate>,
    /// Without `time`, the same seed and thread count give the same bytes on the same machine.
    pub seed: u64,
    /// Ends by then, with the best certificate proved so far.
    pub time: Option<Duration>,
    /// Ends once this is set, with the best certificate proved so far.
    pub stop: Option<&'a AtomicBool>,
    /// Where learning runs.
    pub device: Device,
    /// Told of each stage.
    pub progress: Option<&'a (dyn Fn(Stage) + Sync)>,
}

/// What keeps a proved set from being larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Just beyond it, V does not fall.
    Decrease,
    /// It reaches the end of a range where the flow leaves.
    Range,
    /// It reaches a constraint.
    Constraint,
    /// It reaches a place where the dynamics are undefined.
    Domain,
    /// A larger one would take too long to prove.
    ProofCost,
}

/// A proved certificate, with its measure.
#[derive(Clone, Debug)]
pub struct Certified {
    /// [`Certificate::to_bytes`] gives its file.
    pub certificate: Certificate,
    /// The volume that the runtime calls inside, in the file's units, by sampling.
    pub volume: f64,
    /// That volume as a share of the simulated basin's.
    pub coverage: f64,
    /// What keeps it from being larger.
    pub limit: Limit,
    /// The boxes that its proof took.
    pub boxes: u64,
    /// Whether the time limit or a stop cut the run short.
    pub cut_short: bool,
    /// For a trap, proved bounds on each state once the inner set is reached.
    pub final_bounds: Option<Vec<[f64; 2]>>,
}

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
    let (system, monitor) = (&file.system, &Monitor { options, started: Instant::now() });
    let inner_ranges = check_request(file, options)?;
    let (plant, mut random) = (&Plant::new(system), Pcg64Mcg::seed_from_u64(options.seed));
    let effort = Effort::new(plant, options.trap);
    let paper = (options.method == Method::Paper).then(|| paper::Paper::new(file, plant)).transpose()?;

    monitor.show(Stage::Simulating);
    let Setting { aim, goals, nominal } =
        if options.trap { trap_setting(file, plant, monitor, &mut random)? } else { basin_setting(file, plant)? };
    let count = if options.method == Method::Default { effort.survey } else { effort.survey / 4 };
    let survey = &Survey::new(plant, &goals, count, &mut random, || monitor.is_stopped() || monitor.time_used() > 0.1);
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
        hurried: false,
    };

    let quadratic_boxes = (0.2 * effort.boxes).max(1e5).min(prover.boxes_in(0.15, 0));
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
        return Err(if monitor.is_stopped() { CertifyError::Stopped } else { no_proof(&prover) });
    };
    let coverage = prover.coverage(best.volume);
    let cut_short = prover.hurried || monitor.is_stopped() || monitor.time_used() > 0.65;
    let final_bounds = extent::final_bounds(&best.certificate, plant, monitor.budget());
    Ok(Certified {
        final_bounds,
        certificate: best.certificate,
        volume: best.volume,
        coverage,
        limit: best.limit,
        boxes: best.boxes as u64,
        cut_short,
    })
}

/// What a run sets out from.
struct Setting {
    aim: Aim,
    /// Where trajectories should go, for some choices of the parameters.
    goals: Vec<(Vec<f64>, Goal)>,
    /// For a basin, the equilibrium in the middle of the parameter ranges.
    nominal: Option<Equilibrium>,
}

const MOVES_TOO_FAR: &str =
    "the ranged parameters may move the equilibrium too far for any core. Narrow them, or use --trap";

fn basin_setting(file: &SystemFile, plant: &Plant) -> Result<Setting, CertifyError> {
    let nominal = stable_equilibrium(&file.system, plant, &file.guess, &plant.middle_parameters())?;
    let corners = plant.corners();
    let ends = corners.iter().map(|corner| stable_equilibrium(&file.system, plant, &nominal.state, corner));
    let ends = ends.collect::<Result<Vec<_>, _>>()?;
    let cores = Cores::find(&file.system, plant, &nominal, None).ok_or_else(|| {
        let reason = if ends.iter().any(|end| plant.distance(&end.state, &nominal.state) > 1e-6) {
            MOVES_TOO_FAR
        } else if plant.parameters.is_empty() {
            "the dynamics may not be Lipschitz there, or not stable on every side of a corner. Try --trap"
        } else {
            "it may be unstable within the parameter ranges, or the dynamics not Lipschitz there. Try --trap"
        };
        CertifyError::NotCertifiable(format!("no region about the equilibrium could be proved to contract: {reason}"))
    })?;
    let radius = cores.inner_radius(plant).min(0.05);
    let goals = corners.into_iter().zip(ends).map(|(corner, end)| (corner, end.goal(radius))).collect();
    Ok(Setting { aim: Aim::Basin(cores), goals, nominal: Some(nominal) })
}

fn trap_setting(
    file: &SystemFile,
    plant: &Plant,
    monitor: &Monitor,
    random: &mut Pcg64Mcg,
) -> Result<Setting, CertifyError> {
    let goal = |corner: Vec<f64>| {
        let goal = plant.attractor(&file.guess, &corner, random, || monitor.is_stopped() || monitor.time_used() > 0.05);
        let reason = "nothing traps: every simulated trajectory leaves the ranges or breaks a constraint";
        goal.map(|goal| (corner, goal)).ok_or(CertifyError::NotCertifiable(reason.into()))
    };
    Ok(Setting {
        aim: Aim::Trap,
        goals: plant.corners().into_iter().map(goal).collect::<Result<_, _>>()?,
        nominal: None,
    })
}

/// Refuses what can't be honoured, and returns the runtime's ranges.
fn check_request(file: &SystemFile, options: &Options) -> Result<Vec<[f32; 2]>, CertifyError> {
    let refuse = |reason: &str| Err(CertifyError::BadRequest(reason.into()));
    options.device.burn()?;
    if options.method != Method::Default && (options.trap || options.from.is_some()) {
        return refuse("--trap and --from work only with the default method");
    }
    if let Some(old) = options.from {
        let names = |system: &roacert_verifier::system::System| {
            system.states.iter().map(|state| state.name.clone()).collect::<Vec<_>>()
        };
        if names(&old.system) != names(&file.system) {
            return refuse(&format!("the earlier certificate has other states: {}", names(&old.system).join(", ")));
        }
        if old.method != Method::Default.name() || old.network.layers.is_empty() {
            return refuse("the earlier certificate holds no network of the default method to start from");
        }
    }
    match Ranges::new(&file.system).map(|ranges| ranges.inner()) {
        Some(inner) if inner.iter().all(|[low, high]| low < high && (high - low).is_finite()) => Ok(inner),
        _ => refuse("a range is too narrow or too wide for f32"),
    }
}

fn no_proof(prover: &Prover) -> CertifyError {
    let reason = match (&prover.aim, &prover.failure) {
        (Aim::Basin(cores), _) if cores.moving => MOVES_TOO_FAR.into(),
        (_, Some(failure)) => format!("the last attempt failed at {failure}"),
        (Aim::Trap, None) => "no function was found that falls all round the set where trajectories settle".into(),
        (Aim::Basin(_), None) => "no function was found that falls all round the core".into(),
    };
    CertifyError::NotCertifiable(format!("nothing could be proved: {reason}"))
}
