//! `roacert verify`: the verifier's own command, with a progress bar and dReal's second opinion.

use super::progress::Bar;
use super::{Failure, Outcome, print, solver};
use crate::verifier;
use crate::verifier::command::{self, Ending, Job};
use serde_json::json;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    verify: command::Arguments,
    #[command(flatten)]
    solver: solver::Arguments,
}

pub fn run(Arguments { verify, solver }: Arguments) -> Outcome {
    let (is_json, is_in_pieces) = (verify.json, verify.is_in_pieces());
    let job = match Job::new(verify) {
        Ok(job) => job,
        Err(ending) => return end(ending),
    };
    let dreal = solver.dreal(&job.certificate.system)?;
    if dreal.is_some() && is_in_pieces {
        return Err(Failure::bad_input("dReal confirms only a whole proof; leave out --piece and --combine"));
    }
    let bar = Bar::new();
    let proof = job.prove(&|progress| bar.show_proof(progress));
    drop(bar);
    let mut report = match proof {
        Ok(report) => report,
        Err(ending) => return end(ending),
    };
    let Some(dreal) = dreal else { return end(job.ending(&report, "builtin")) };

    if report.outcome == verifier::Outcome::Proved {
        report.outcome = match solver::confirm(&dreal, &job.certificate, &job.budget()) {
            Ok(outcome) => outcome,
            Err(Failure { status, message }) => {
                return end(job.refusal(status, json!({ "result": "undecided", "reason": message }), message));
            }
        };
    }
    let mut ending = job.ending(&report, "dreal");
    if report.outcome == verifier::Outcome::Proved && !is_json {
        ending.result += solver::CONFIRMED;
    }
    end(ending)
}

fn end(Ending { status, result, error }: Ending) -> Outcome {
    print(result)?;
    error.map_or(Ok(status), |message| Err(Failure { status, message }))
}
