//! The `--solver` options of `verify` and `certify`.

use super::progress::Bar;
use super::{Failure, Status};
use crate::smt::{self, Dreal, DrealError};
use crate::verifier::certificate::Certificate;
use crate::verifier::system::System;
use crate::verifier::{Budget, Outcome};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Follows the report of a proof.
pub const CONFIRMED: &str = "dReal confirms it: every query is unsat.\n";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Solver {
    /// roacert's own verifier
    #[default]
    Builtin,
    /// The same, and then dReal's confirmation
    Dreal,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Who has to agree that the certificate holds
    #[arg(long, value_enum, default_value_t)]
    solver: Solver,
    /// The dReal executable [default: dreal, from PATH]
    #[arg(long, value_name = "PATH")]
    dreal: Option<PathBuf>,
    /// dReal's precision [default: 1e-12]
    #[arg(long, value_name = "DELTA", allow_negative_numbers = true)]
    dreal_precision: Option<f64>,
    /// The time limit for dReal's whole confirmation [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    dreal_time: Option<Duration>,
}

impl Arguments {
    /// dReal, if it was asked for. Whatever would keep it from starting on `system` is refused now.
    pub fn dreal(&self, system: &System) -> Result<Option<Dreal>, Failure> {
        if self.solver == Solver::Builtin {
            return match self.dreal.is_some() || self.dreal_precision.is_some() || self.dreal_time.is_some() {
                true => Err(Failure::bad_input("--dreal, --dreal-precision and --dreal-time need --solver dreal")),
                false => Ok(None),
            };
        }
        let default = Dreal::default();
        let dreal = Dreal {
            program: self.dreal.clone().unwrap_or(default.program),
            precision: self.dreal_precision.unwrap_or(default.precision),
            time_limit: self.dreal_time.unwrap_or(default.time_limit),
        };
        if !(dreal.precision.is_normal() && dreal.precision > 0.0) {
            return Err(Failure::bad_input("--dreal-precision must be a positive number"));
        }
        smt::check_supported(system)?;
        dreal.check_installed()?;
        Ok(Some(dreal))
    }
}

/// Asks dReal about a certificate that the verifier has proved, and shows its progress.
pub fn confirm(dreal: &Dreal, certificate: &Certificate, budget: &Budget) -> Result<Outcome, Failure> {
    let bar = Bar::new();
    dreal.confirm(certificate, budget, &|done| bar.show("asking dReal", done)).map_err(|error| match error {
        DrealError::Unsupported(_) | DrealError::Missing { .. } => Failure::bad_input(error),
        DrealError::Failed(_) | DrealError::OutOfTime { .. } => Failure::new(Status::Undecided, error),
    })
}

/// As [`confirm`], for a certificate about to be written to `output`. If dReal can't decide, the
/// certificate is kept beside that path, so that the learning is not lost.
pub fn confirm_new(dreal: &Dreal, certificate: &Certificate, budget: &Budget, output: &Path) -> Result<(), Failure> {
    let Failure { status, message } = match confirm(dreal, certificate, budget) {
        Ok(Outcome::Proved) => return Ok(()),
        Ok(Outcome::Refuted(failure)) => {
            let place: String = failure.point.iter().map(|point| point.describe(&certificate.system)).collect();
            return Err(Failure::new(Status::No, format!("dReal refutes the certificate: {failure}, at {place}")));
        }
        Ok(Outcome::Undecided(failure)) => Failure::new(Status::Undecided, failure),
        Err(failure) => failure,
    };
    let kept = output.with_extension("unconfirmed.cert");
    crate::write_atomically(&kept, &certificate.to_bytes())?;
    Err(Failure::new(
        status,
        format!("{message}\nOnly the built-in solver accepts the certificate; it is kept as {}", kept.display()),
    ))
}
