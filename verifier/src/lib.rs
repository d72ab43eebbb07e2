//! Proves what a roacert certificate claims, from its bytes alone.
//!
//! `docs/claims.md` states the claims and the obligations that imply them. The module `obligations`
//! has one function for each, and all of them use one branch and bound over [`enclosure`]s.
//!
//! ```no_run
//! use roacert_verifier::{Budget, Outcome, certificate::Certificate, verify};
//!
//! let certificate = Certificate::from_bytes(&std::fs::read("pendulum.cert")?).expect("a certificate");
//! assert_eq!(verify(&certificate, &Budget::default()).outcome, Outcome::Proved);
//! # Ok::<(), std::io::Error>(())
//! ```

pub mod certificate;
pub mod enclosure;
pub mod judge;
pub mod network;
mod obligations;
pub mod region;
mod report;
mod search;

pub use obligations::error_bound;
pub use report::{Budget, Estimate, Failure, Obligation, Outcome, Point, Progress, Report};
pub use roacert_model::{graph, system};
pub use search::Retreat;

use certificate::{Certificate, Claim, Core};
use enclosure::interval::Ball;
use fearless_simd::{Simd, dispatch};
use judge::Levels;
use obligations::Problem;
use rayon::prelude::*;
use region::Ellipsoid;
use search::Search;
use system::System;

/// Proves every obligation of the certificate, or says which one fails. Runs on rayon's threads.
pub fn verify(certificate: &Certificate, budget: &Budget) -> Report {
    run(Task::Prove(certificate), budget, None).report
}

/// As [`verify`], but moves the certificate's levels past each counterexample and goes on. If the
/// outcome is [`Outcome::Proved`], that holds for the certificate as this leaves it.
pub fn tighten(certificate: &mut Certificate, retreat: Retreat, budget: &Budget) -> Report {
    let run = run(Task::Prove(certificate), budget, Some(retreat));
    set_levels(certificate, run.levels);
    run.report
}

/// Estimates the cost of the decrease's proof from a small sample of its boxes. This proves nothing.
/// As in [`tighten`], the levels move past each setback.
pub fn estimate_boxes(certificate: &mut Certificate, retreat: Retreat, budget: &Budget) -> Estimate {
    let run = run(Task::Estimate(certificate), budget, Some(retreat));
    set_levels(certificate, run.levels);
    Estimate {
        boxes: run.estimate,
        examined: run.report.boxes,
        setbacks: run.report.setbacks,
        tight_spots: run.tight_spots,
    }
}

/// Proves the part of the core obligation that needs no V: each core contracts and keeps its trajectories.
pub fn verify_contraction(system: &System, parts: &[u8], cores: &[Core], budget: &Budget) -> Report {
    run(Task::Contract(system, parts, cores), budget, None).report
}

/// Proves `sign * (x[state] - bound) < 0` on a trap's inner set, or on a basin's S.
pub fn verify_bound(certificate: &Certificate, state: usize, sign: f64, bound: f64, budget: &Budget) -> Report {
    run(Task::Bound(certificate, state, sign, bound), budget, None).report
}

/// The first of `cubes`, each a span for every state, on which V is not proved to fall wherever the state
/// is `epsilon` or more from V's centre. They are checked in parallel, each within `budget`. Levels play
/// no part, and no claim rests on this.
pub fn first_unproved_cube(
    certificate: &Certificate,
    cubes: &[Vec<Ball>],
    epsilon: f64,
    budget: &Budget,
) -> Option<usize> {
    let Ok(problem) = Problem::new(certificate) else { return Some(0) };
    let levels = Levels { c_min: None, c_max: f32::MAX };
    cubes.par_iter().enumerate().by_exponential_blocks().find_map_first(|(index, cube)| {
        dispatch!(budget.simd, simd => {
            let mut search = Search::new(simd, *budget, None, levels);
            problem.falls_on_cube(&mut search, cube, epsilon).err().map(|_| index)
        })
    })
}

#[derive(Clone, Copy)]
enum Task<'a> {
    Prove(&'a Certificate),
    Estimate(&'a Certificate),
    Contract(&'a System, &'a [u8], &'a [Core]),
    Bound(&'a Certificate, usize, f64, f64),
}

struct Run {
    report: Report,
    levels: Levels,
    estimate: Option<f64>,
    tight_spots: Vec<Point>,
}

fn run(task: Task, budget: &Budget, retreat: Option<Retreat>) -> Run {
    dispatch!(budget.simd, simd => run_with(simd, task, *budget, retreat))
}

fn run_with<S: Simd>(simd: S, task: Task, budget: Budget, retreat: Option<Retreat>) -> Run {
    let levels = match task {
        Task::Prove(certificate) | Task::Estimate(certificate) | Task::Bound(certificate, ..) => {
            let c_min = if let Claim::Trap { c_min, .. } = certificate.claim { Some(c_min) } else { None };
            Levels { c_min, c_max: certificate.c_max }
        }
        Task::Contract(..) => Levels { c_min: None, c_max: 0.0 },
    };
    let mut search = Search::new(simd, budget, retreat, levels);
    let mut estimate = None;
    let proof = (|| match task {
        Task::Prove(certificate) => Problem::new(certificate)?.prove(&mut search),
        Task::Estimate(certificate) => {
            Problem::new(certificate)?.estimate_decrease(&mut search).map(|boxes| estimate = Some(boxes))
        }
        Task::Bound(certificate, state, sign, bound) => {
            Problem::new(certificate)?.confined(&mut search, state, sign, bound)
        }
        Task::Contract(system, parts, cores) => cores.iter().enumerate().try_for_each(|(index, core)| {
            let ellipsoid = Ellipsoid::of_core(core, obligations::ranges(system)?.part(parts, index));
            obligations::contracts(&mut search, system, &ellipsoid, core.rate.into(), ellipsoid.radius)
        }),
    })();
    let report =
        Report { outcome: proof.err().unwrap_or(Outcome::Proved), boxes: search.boxes, setbacks: search.setbacks };
    Run { report, levels: search.levels, estimate, tight_spots: search.tight_spots }
}

fn set_levels(certificate: &mut Certificate, levels: Levels) {
    certificate.c_max = levels.c_max;
    if let (Claim::Trap { c_min, .. }, Some(raised)) = (&mut certificate.claim, levels.c_min) {
        *c_min = raised;
    }
}
