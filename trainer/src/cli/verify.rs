//! `roacert verify`: the verifier's own command, with a progress bar, dReal's second opinion and the recovery time.

use super::certify::summary::{recovery_rows, rows_text};
use super::progress::Bar;
use super::{Failure, Outcome, Status, print, solver};
use crate::certify::recovery;
use crate::verifier;
use crate::verifier::command::{self, Ending, Job};
use serde_json::json;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    verify: command::Arguments,
    #[command(flatten)]
    solver: solver::Arguments,
    /// Also prove how long a recovery takes at most, which takes a few times as long
    #[arg(long, conflicts_with_all = ["piece", "combine"])]
    recovery_time: bool,
}

pub fn run(Arguments { verify, solver, recovery_time }: Arguments) -> Outcome {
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
    if let Some(dreal) = dreal.as_ref().filter(|_| report.outcome == verifier::Outcome::Proved) {
        report.outcome = match solver::confirm(dreal, &job.certificate, &job.budget()) {
            Ok(outcome) => outcome,
            Err(Failure { status, message }) => {
                return end(job.refusal(status, json!({ "result": "undecided", "reason": message }), message));
            }
        };
    }
    let mut ending = job.ending(&report, if dreal.is_some() { "dreal" } else { "builtin" });
    if report.outcome == verifier::Outcome::Proved && dreal.is_some() && !is_json {
        ending.result += solver::CONFIRMED;
    }
    if ending.status == Status::Yes && recovery_time {
        add_recovery(&mut ending, &job, is_json)?;
    }
    end(ending)
}

fn add_recovery(ending: &mut Ending, job: &Job, is_json: bool) -> Result<(), Failure> {
    let found = recovery(&job.certificate, &job.budget());
    if is_json {
        let mut fields: serde_json::Value = serde_json::from_str(&ending.result)?;
        fields["recovery"] = json!(found);
        ending.result = format!("{fields:#}\n");
    } else if let Some(found) = &found {
        ending.result += &rows_text(&recovery_rows(&job.certificate.system, found));
    }
    if found.is_none() {
        let message = "the certificate holds, but no recovery time was proved within the budget";
        (ending.status, ending.error) = (Status::Undecided, Some(message.into()));
    }
    Ok(())
}

fn end(Ending { status, result, error }: Ending) -> Outcome {
    print(result)?;
    error.map_or(Ok(status), |message| Err(Failure { status, message }))
}
