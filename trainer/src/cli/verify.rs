//! `roacert verify`

use super::progress::Bar;
use super::{Failure, Outcome, Status, print, solver};
use roacert::certify::{describe_point, short};
use roacert::system_file::differences;
use roacert::verifier::certificate::{Certificate, Claim};
use roacert::verifier::{self, Budget, Report, verify};
use roacert::{CertificateFile, SystemFile};
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Arguments {
    /// The certificate
    certificate: PathBuf,
    /// Also check that the certificate is for this system file
    #[arg(long, value_name = "SYSTEM.toml")]
    system: Option<PathBuf>,
    /// Try this c_max in place of the stored one
    #[arg(long, value_name = "C", allow_negative_numbers = true)]
    level: Option<f32>,
    /// Give up, undecided, after this time, such as 90s or 5min
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    #[command(flatten)]
    solver: solver::Arguments,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    let started = Instant::now();
    let mut certificate = CertificateFile::read(&arguments.certificate)?.certificate;
    if let Some(path) = &arguments.system {
        let differences = differences(&certificate.system, &SystemFile::read(path)?.system);
        if !differences.is_empty() {
            let message = format!(
                "the certificate is for another system than {}:\n  {}",
                path.display(),
                differences.join("\n  ")
            );
            if arguments.json {
                print_json(&certificate, json!({ "result": "another system", "differences": differences }), started)?;
            }
            return Err(Failure::new(Status::No, message));
        }
    }
    if let Some(level) = arguments.level {
        if !level.is_finite() {
            return Err(Failure::bad_input("--level must be a finite f32 number"));
        }
        certificate.c_max = level;
    }

    let dreal = arguments.solver.dreal(&certificate.system)?;
    let bar = Bar::new();
    let deadline = arguments.time.and_then(|time| started.checked_add(time));
    let Report { mut outcome, boxes, .. } = verify(
        &certificate,
        &Budget { deadline, progress: Some(&|progress| bar.show_proof(progress)), ..Budget::default() },
    );
    drop(bar);
    if let Some(dreal) = dreal.as_ref().filter(|_| outcome == verifier::Outcome::Proved) {
        outcome = match solver::confirm(dreal, &certificate, &Budget { deadline, ..Budget::default() }) {
            Err(failure) if arguments.json => {
                print_json(&certificate, json!({ "result": "undecided", "reason": failure.message }), started)?;
                return Err(failure);
            }
            answer => answer?,
        };
    }

    let (status, result, failure) = match &outcome {
        verifier::Outcome::Proved => (Status::Yes, "proved", None),
        verifier::Outcome::Refuted(failure) => (Status::No, "refuted", Some(failure)),
        verifier::Outcome::Undecided(failure) => (Status::Undecided, "undecided", Some(failure)),
    };
    let point = failure.and_then(|failure| failure.point.as_ref());
    if arguments.json {
        let mut fields =
            json!({ "result": result, "boxes": boxes, "solver": if dreal.is_some() { "dreal" } else { "builtin" } });
        if let Some(failure) = failure {
            fields["obligation"] = failure.obligation.to_string().into();
            fields["reason"] = failure.reason.into();
            fields[if status == Status::No { "counterexample" } else { "place" }] =
                json!(point.map(|point| &point.state));
            fields["parameters"] = json!(point.map(|point| &point.parameters));
        }
        print_json(&certificate, fields, started)?;
    } else if let Some(failure) = failure {
        let place =
            point.map(|point| describe_point(&certificate.system, &[&point.state[..], &point.parameters].concat()));
        print(format!("{result}: {failure}{}\n", place.map_or(String::new(), |place| format!("\n  at {place}"))))?;
    } else {
        let claim = if matches!(certificate.claim, Claim::Trap { .. }) { "trap" } else { "basin" };
        let (name, level, seconds) =
            (&certificate.system.name, short(certificate.c_max.into()), started.elapsed().as_secs_f64());
        print(format!("proved: a {claim} for {name} with c_max = {level}, in {boxes} boxes and {seconds:.3} s\n"))?;
        if dreal.is_some() {
            print(solver::CONFIRMED)?;
        }
    }
    Ok(status)
}

/// The claim and its levels, as every JSON summary gives them.
pub fn levels_json(certificate: &Certificate) -> Map<String, Value> {
    let (claim, epsilon, c_min) = match certificate.claim {
        Claim::Basin { epsilon, .. } => ("basin", Some(epsilon), None),
        Claim::Trap { c_min, .. } => ("trap", None, Some(c_min)),
    };
    let fields = [
        ("claim", json!(claim)),
        ("c_max", json!(certificate.c_max)),
        ("c_min", json!(c_min)),
        ("epsilon", json!(epsilon)),
    ];
    fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn print_json(certificate: &Certificate, mut fields: Value, started: Instant) -> Result<(), Failure> {
    fields["seconds"] = started.elapsed().as_secs_f64().into();
    for (name, value) in levels_json(certificate) {
        fields[name] = value;
    }
    print(format!("{fields:#}\n"))
}
