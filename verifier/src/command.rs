//! The `verify` command, which the programs `roacert` and `roacert-verify` share.

use crate::certificate::{Certificate, CertificateFile, Claim, FileFault, ReadError, read_limited};
use crate::export::{self, Foreign};
use crate::{Budget, Incomplete, Outcome, Piece, Progress, Report, TRUSTED, combine, verify_bytes, verify_piece};
use roacert_model::SystemFile;
use roacert_model::system_file::differences;
use serde_json::{Value, json};
use std::fmt::Display;
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The certificate
    certificate: PathBuf,
    /// Also check that the certificate is for this system file
    #[arg(long, value_name = "SYSTEM.toml")]
    system: Option<PathBuf>,
    /// Also check that this export for firmware (bin, hex, c or rust) comes from the certificate; may be repeated
    #[arg(long = "export", value_name = "FILE")]
    exports: Vec<PathBuf>,
    /// Try this c_max in place of the stored one
    #[arg(long, value_name = "C", allow_negative_numbers = true, conflicts_with = "exports")]
    level: Option<f32>,
    /// Give up, undecided, after this time, such as 90s or 5min
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Prove only piece I of N, such as 3/64, and print its receipt
    #[arg(long, value_name = "I/N", value_parser = piece)]
    piece: Option<Piece>,
    /// In place of a proof, check that these receipts are those of all its pieces
    #[arg(long, value_name = "RECEIPT", num_args = 1.., conflicts_with_all = ["piece", "time"])]
    combine: Vec<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl Arguments {
    /// Whether the proof is spread over several runs.
    pub fn is_in_pieces(&self) -> bool {
        self.piece.is_some() || !self.combine.is_empty()
    }
}

fn piece(text: &str) -> Result<Piece, String> {
    let parsed = text.split_once('/').and_then(|(number, count)| Piece::new(number.parse().ok()?, count.parse().ok()?));
    parsed.ok_or(format!("write I/N, with I from 1 to N, and N at most {}", Piece::MOST))
}

/// How a command ends. Each value is its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Done, proved, or every state inside.
    Yes = 0,
    /// Nothing certifiable, a proof refuted, another system, or a state outside or invalid.
    No = 1,
    /// The command, or a file that it names, can't be used.
    BadInput = 2,
    /// No answer within the budget.
    Undecided = 3,
}

/// What is left to print.
pub struct Ending {
    pub status: Status,
    /// For stdout.
    pub result: String,
    /// For stderr.
    pub error: Option<String>,
}

fn bad_input(message: impl Display) -> Ending {
    Ending { status: Status::BadInput, result: String::new(), error: Some(message.to_string()) }
}

/// A certificate that matches the files that came with it, and is yet to be proved.
pub struct Job {
    pub certificate: Certificate,
    bytes: Vec<u8>,
    arguments: Arguments,
    started: Instant,
}

impl Job {
    pub fn new(arguments: Arguments) -> Result<Self, Ending> {
        let started = Instant::now();
        let file = CertificateFile::read(&arguments.certificate).map_err(|error| match error.cause {
            FileFault::Contents(ReadError::NoEvidence) => {
                bad_input(format!("{error}, and name this file with --export"))
            }
            _ => bad_input(error),
        })?;
        let mut job = Self { certificate: file.certificate.clone(), bytes: file.bytes.clone(), arguments, started };
        job.compare_system()?;
        job.compare_exports(&file)?;
        if let Some(level) = job.arguments.level {
            if !level.is_finite() {
                return Err(bad_input("--level must be a finite f32 number"));
            }
            job.certificate.c_max = level;
            job.bytes = job.certificate.to_bytes();
        }
        Ok(job)
    }

    fn compare_system(&self) -> Result<(), Ending> {
        let Some(path) = &self.arguments.system else { return Ok(()) };
        let differences = differences(&self.certificate.system, &SystemFile::read(path).map_err(bad_input)?.system);
        if differences.is_empty() {
            return Ok(());
        }
        let message =
            format!("the certificate is for another system than {}:\n  {}", path.display(), differences.join("\n  "));
        Err(self.refusal(Status::No, json!({ "result": "another system", "differences": differences }), message))
    }

    fn compare_exports(&self, file: &CertificateFile) -> Result<(), Ending> {
        self.arguments.exports.iter().try_for_each(|path| {
            export::confirm(file, &read_limited(path).map_err(bad_input)?).map_err(|foreign| {
                let message = format!("{} does not come from this certificate: {foreign}", path.display());
                if foreign == Foreign::UnknownForm {
                    return bad_input(message);
                }
                let fields = json!({ "result": "another export", "export": path.to_string_lossy(), "reason": foreign.to_string() });
                self.refusal(Status::No, fields, message)
            })
        })
    }

    /// What is left of the time limit.
    pub fn budget(&self) -> Budget<'static> {
        Budget { deadline: self.arguments.time.and_then(|time| self.started.checked_add(time)), ..Budget::default() }
    }

    /// Proves the file's own bytes, unless another level was asked for. A receipt ends the command, since it is no proof.
    pub fn prove(&self, progress: &(dyn Fn(Progress) + Sync)) -> Result<Report, Ending> {
        let budget = &Budget { progress: Some(progress), ..self.budget() };
        match self.arguments.piece.map(|piece| verify_piece(&self.bytes, piece, budget)) {
            Some(Ok(receipt)) => {
                Err(Ending { status: Status::Yes, result: format!("{:#}\n", json!(receipt)), error: None })
            }
            Some(Err(report)) => Ok(*report),
            None if self.arguments.combine.is_empty() => Ok(verify_bytes(&self.bytes, budget)),
            None => self.combine(),
        }
    }

    fn combine(&self) -> Result<Report, Ending> {
        let paths = &self.arguments.combine;
        let read = |path: &PathBuf| {
            serde_json::from_slice(&read_limited(path).map_err(bad_input)?).map_err(|error| {
                bad_input(format!("{} is no receipt ({error}). Did its piece fail, or not end?", path.display()))
            })
        };
        combine(&self.bytes, &paths.iter().map(read).collect::<Result<Vec<_>, _>>()?).map_err(|error| {
            let (status, message) = match error {
                Incomplete::Missing { .. } => (Status::Undecided, error.to_string()),
                Incomplete::Foreign { receipt, .. } | Incomplete::Repeated { receipt, .. } => {
                    (Status::BadInput, format!("{}: {error}", paths[receipt].display()))
                }
            };
            self.refusal(status, json!({ "result": "incomplete", "reason": error }), message)
        })
    }

    /// An ending with a message, and with `fields` if JSON was asked for.
    pub fn refusal(&self, status: Status, fields: Value, message: String) -> Ending {
        Ending {
            status,
            result: if self.arguments.json { self.json(fields) } else { String::new() },
            error: Some(message),
        }
    }

    /// The ending after a proof that `solver` had the last word on.
    pub fn ending(&self, Report { outcome, boxes, .. }: &Report, solver: &str) -> Ending {
        let (status, word, failure) = match outcome {
            Outcome::Proved => (Status::Yes, "proved", None),
            Outcome::Refuted(failure) => (Status::No, "refuted", Some(failure)),
            Outcome::Undecided(failure) => (Status::Undecided, "undecided", Some(failure)),
        };
        let Certificate { system, c_max, .. } = &self.certificate;
        let point = failure.and_then(|failure| failure.point.as_ref());
        let exports = self.arguments.exports.iter().map(|path| path.to_string_lossy());
        let receipts = self.arguments.combine.len();
        let result = if self.arguments.json {
            let mut fields =
                json!({ "result": word, "boxes": boxes, "solver": solver, "exports": exports.collect::<Vec<_>>() });
            if let Some(failure) = failure {
                fields["obligation"] = json!(failure.obligation);
                fields["reason"] = failure.reason.into();
                fields[if status == Status::No { "counterexample" } else { "place" }] =
                    json!(point.map(|point| &point.state));
                fields["parameters"] = json!(point.map(|point| &point.parameters));
            }
            if receipts > 0 {
                (fields["receipts"], fields["trusts"]) = (receipts.into(), TRUSTED.into());
            }
            self.json(fields)
        } else if let Some(failure) = failure {
            format!(
                "{word}: {failure}{}\n",
                point.map_or(String::new(), |point| format!("\n  at {}", point.describe(system)))
            )
        } else {
            let claim = self.certificate.claim.name();
            // A certificate's text could hold a terminal's escape codes.
            let (name, seconds) = (system.name.replace(char::is_control, " "), self.started.elapsed().as_secs_f64());
            let exports: String = exports.map(|path| format!("{path} comes from it, byte for byte\n")).collect();
            let how =
                if receipts > 0 { format!("by {receipts} receipts. {TRUSTED}") } else { format!("and {seconds:.3} s") };
            let algebra = if self.certificate.lemmas.is_empty() { "" } else { "by algebra, " };
            format!("proved: a {claim} for {name} with c_max = {c_max:?}, {algebra}in {boxes} boxes {how}\n{exports}")
        };
        Ending { status, result, error: None }
    }

    fn json(&self, mut fields: Value) -> String {
        fields["seconds"] = self.started.elapsed().as_secs_f64().into();
        let Certificate { claim, c_max, .. } = &self.certificate;
        fields["claim"] = claim.name().into();
        fields["c_max"] = json!(c_max);
        fields["c_min"] = json!(self.certificate.c_min());
        fields["epsilon"] = json!(if let Claim::Basin { epsilon, .. } = claim { Some(epsilon) } else { None });
        format!("{fields:#}\n")
    }
}
