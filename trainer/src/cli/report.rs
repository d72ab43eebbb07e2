//! `roacert report`

use super::inspect::summary_text;
use super::output::{Kind, Output};
use super::{Outcome, Status};
use crate::CertificateFile;
use crate::report::report;
use roacert_verifier::{Budget, Outcome as Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The certificate
    #[arg(value_name = "FILE.cert")]
    certificate: PathBuf,
    /// The page to write, or - for stdout [default: beside the certificate]
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { certificate, output }: Arguments) -> Outcome {
    let file = CertificateFile::read(&certificate)?;
    let output = Output::new(output.unwrap_or(certificate.with_extension("html")), Kind::Report, [&certificate])?;
    let (name, model) = (certificate.file_name().unwrap_or_default().to_string_lossy(), summary_text(file.image()));
    let (page, outcome) = report(&name, file, &model, &Budget::default());
    output.write(page)?;
    Ok(match outcome {
        Result::Proved => Status::Yes,
        Result::Refuted(_) => Status::No,
        Result::Undecided(_) => Status::Undecided,
    })
}
