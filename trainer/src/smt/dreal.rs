//! Asks a dReal executable to confirm a certificate's obligations.

use super::query::Query;
use super::{Unsupported, obligations, process, text};
use rayon::prelude::*;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Failure, Obligation, Outcome};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

/// A piece that dReal doesn't settle in this time is halved [`HALVINGS`] times over.
const SLICE: Duration = Duration::from_secs(2);
const HALVINGS: u32 = 4;
/// Cutting stops once a query has this many pieces for each thread. dReal halves its boxes itself, so more
/// would only add its set-up time; these are enough to share the work and to show progress.
const PIECES_PER_THREAD: usize = 64;

/// How to run dReal.
#[derive(Clone, Debug)]
pub struct Dreal {
    /// The executable: a path, or a name to look for in PATH.
    pub program: PathBuf,
    /// dReal's delta. A smaller one costs nothing while the answer is unsat.
    pub precision: f64,
    /// The time for all the queries together.
    pub time_limit: Duration,
}

impl Default for Dreal {
    fn default() -> Self {
        Self { program: "dreal".into(), precision: 1e-12, time_limit: Duration::from_secs(3600) }
    }
}

/// Why dReal gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum DrealError {
    /// The certificate has no queries.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The executable didn't start.
    #[error("can't run dReal as `{}`: {cause}; put `dreal` on PATH, or name it with --dreal", program.display())]
    Missing {
        /// What was tried.
        program: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// It crashed, or printed something that is no answer.
    #[error("dReal {0}")]
    Failed(String),
    /// A time limit passed, or a stop was asked for.
    #[error("dReal was stopped after {seconds:.1} s with {:.0} % confirmed: it needs a longer time limit", 100.0 * done)]
    OutOfTime {
        /// How long it had.
        seconds: f64,
        /// The share that was confirmed, by the measure of [`Dreal::confirm`].
        done: f64,
    },
}

impl Dreal {
    /// Fails now, before any long work, if the executable can't be started.
    pub fn check_installed(&self) -> Result<(), DrealError> {
        self.run("", || true).map(drop)
    }

    /// [`Outcome::Proved`] if dReal answers unsat on every piece of every query. That covers the
    /// obligations that [`super::export`] names, so it adds to the verifier's proof and doesn't replace it.
    ///
    /// Runs one dReal on each of rayon's threads, within `budget`'s deadline and stop as well. `progress` is told the share of the queries' volume
    /// that is confirmed.
    pub fn confirm(
        &self,
        certificate: &Certificate,
        budget: &Budget,
        progress: &(dyn Fn(f64) + Sync),
    ) -> Result<Outcome, DrealError> {
        let queries = obligations::queries(certificate)?;
        let job =
            Job { dreal: self, budget, started: Instant::now(), done: Mutex::new(0.0), progress, end: OnceLock::new() };
        // A query over a face or a core is a small part of the work beside the decrease.
        let weight = |query: &Query| if query.obligation == Obligation::Decrease { 100.0 } else { 1.0 };
        let total: f64 = queries.iter().map(weight).sum();
        queries.iter().par_bridge().for_each(|query| {
            let piece = Piece { bounds: query.bounds(), share: weight(query) / total, one_of: 1 };
            job.settle(query, &(text::PRELUDE.to_owned() + &text::statement(query, text::Dialect::Dreal)), &piece);
        });
        job.end.into_inner().unwrap_or(Ok(Outcome::Proved))
    }

    /// What dReal printed, unless `give_up` said so first.
    fn run(&self, input: &str, give_up: impl Fn() -> bool) -> Result<Option<String>, DrealError> {
        let mut command = Command::new(&self.program);
        command.args(["--in", "--model", "--precision", &format!("{:e}", self.precision)]);
        let missing = |cause| DrealError::Missing { program: self.program.clone(), cause };
        match process::run(command, input, give_up).map_err(missing)? {
            Some((status, output)) if !status.success() => {
                Err(DrealError::Failed(format!("failed ({status}), having printed {}", excerpt(&output))))
            }
            finished => Ok(finished.map(|(_, output)| output)),
        }
    }
}

/// A box within a query's bounds.
#[derive(Clone)]
struct Piece {
    bounds: Vec<[f64; 2]>,
    /// Its share of the whole job.
    share: f64,
    /// How many of its size fill the query's bounds.
    one_of: usize,
}

impl Piece {
    /// Closed parts that cover it, made by halving the widest side as dReal would.
    fn parts(&self) -> Vec<Self> {
        let mut parts = vec![Self { one_of: self.one_of << HALVINGS, ..self.clone() }];
        for _ in 0..HALVINGS {
            let widths = parts[0].bounds.iter().map(|[low, high]| high - low);
            let Some((axis, _)) = widths.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let half = |whole: &Self, end: usize| {
                let mut half = Self { share: whole.share / 2.0, ..whole.clone() };
                half.bounds[axis][end] = whole.bounds[axis][0].midpoint(whole.bounds[axis][1]);
                half
            };
            parts = parts.iter().flat_map(|whole| [half(whole, 1), half(whole, 0)]).collect();
        }
        parts
    }
}

struct Job<'a> {
    dreal: &'a Dreal,
    budget: &'a Budget<'a>,
    started: Instant,
    done: Mutex<f64>,
    progress: &'a (dyn Fn(f64) + Sync),
    /// The first result other than unsat, which stops every other run.
    end: OnceLock<Result<Outcome, DrealError>>,
}

impl Job<'_> {
    /// On return, either the whole piece is unsat or `end` is set.
    fn settle(&self, query: &Query, statement: &str, piece: &Piece) {
        if self.end.get().is_some() {
            return;
        }
        let began = Instant::now();
        let may_cut = piece.one_of < PIECES_PER_THREAD * rayon::current_num_threads();
        let is_late = || self.started.elapsed() >= self.dreal.time_limit || self.budget.is_out_of_time();
        let give_up = || self.end.get().is_some() || is_late() || may_cut && began.elapsed() >= SLICE;
        let answer = self.dreal.run(&(statement.to_owned() + &text::question(query, &piece.bounds)), give_up);
        let done = |share: f64| {
            let mut done = self.done.lock().expect("no holder panics");
            *done += share;
            *done
        };
        let end = match answer {
            Ok(Some(output)) if output.trim() == "unsat" => return (self.progress)(done(piece.share)),
            Ok(Some(output)) if output.starts_with("delta-sat") => Ok(judge(query, &output)),
            Ok(Some(output)) => Err(DrealError::Failed(format!("gave no answer; it printed {}", excerpt(&output)))),
            Ok(None) if is_late() => {
                Err(DrealError::OutOfTime { seconds: self.started.elapsed().as_secs_f64(), done: done(0.0) })
            }
            Ok(None) => {
                return piece.parts().par_iter().with_max_len(1).for_each(|part| self.settle(query, statement, part));
            }
            Err(error) => Err(error),
        };
        self.end.get_or_init(|| end);
    }
}

/// Delta-sat refutes an obligation only if the middle of dReal's box is certainly a counterexample.
fn judge(query: &Query, model: &str) -> Outcome {
    let values: Option<Vec<_>> = query.variables.iter().map(|variable| middle(model, &variable.name)).collect();
    let failure = |reason, point| Failure { obligation: query.obligation, reason, point };
    match values.map(|values| query.examine(&values)) {
        Some((point, true)) => Outcome::Refuted(failure(query.denial, Some(point))),
        unconfirmed => Outcome::Undecided(failure(
            "dReal answered delta-sat, with no point that is certainly a counterexample",
            unconfirmed.map(|(point, _)| point),
        )),
    }
}

/// From a line such as `z0 : [0.25, 0.5]`.
fn middle(model: &str, name: &str) -> Option<f64> {
    let range = model.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" : "))?;
    let (low, high) = range.trim_matches(['[', ']', ' ']).split_once(',')?;
    Some(f64::midpoint(low.trim().parse().ok()?, high.trim().parse().ok()?)).filter(|middle| middle.is_finite())
}

fn excerpt(output: &str) -> String {
    match output.trim() {
        "" => "nothing".into(),
        output => format!("{:?}", output.chars().take(300).collect::<String>()),
    }
}
