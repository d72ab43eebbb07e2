//! The command line: one module for each subcommand, each with its `Arguments` and its `run`.

mod certify;
mod check;
mod example;
mod export;
mod inspect;
mod landscape;
mod log_options;
mod outcome;
mod output;
mod plot;
mod progress;
mod report;
mod solver;
mod verify;

pub use certify::summary_text;

use clap::{Parser, Subcommand};
use outcome::{Failure, Outcome, Status, print};
use std::ffi::OsString;
use std::io::Write;

/// Proves regions of attraction with neural Lyapunov functions, for checking on a microcontroller.
#[derive(Parser)]
#[command(name = "roacert", version, after_help = "Exit status: 0 yes, 1 no, 2 bad input, 3 undecided.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Number of worker threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// List the built-in systems, or print one to start from
    Example(example::Arguments),
    /// Learn a Lyapunov function, prove a set for it, and write the certificate
    Certify(certify::Arguments),
    /// Prove a certificate again, from its bytes alone
    Verify(verify::Arguments),
    /// Tell whether states are inside a certificate's set, exactly as the device would
    Check(check::Arguments),
    /// Show what a certificate holds, without proving it
    Inspect(inspect::Arguments),
    /// Write a certificate as source code, Intel HEX, JSON or SMT-LIB
    Export(export::Arguments),
    /// Learn a potential that falls along the flow, and find its valleys
    Landscape(landscape::Arguments),
    /// Draw certified sets as SVG or PNG
    Plot(plot::Arguments),
    /// Prove a certificate, and write it up as one HTML page for an assessor
    Report(report::Arguments),
}

fn run(cli: Cli) -> Outcome {
    // Otherwise the pool starts on first use, which a quick command never pays for.
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match cli.command {
        Command::Certify(arguments) => certify::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Example(arguments) => example::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Landscape(arguments) => landscape::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Plot(arguments) => plot::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Export(arguments) => export::run(arguments),
    }
}

/// Runs a command line, and returns its exit status. For help or a slip in the options, it ends the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let status = run(Cli::parse_from(arguments)).unwrap_or_else(|Failure { status, message }| {
        // With stderr closed as well, the status is all that is left to report.
        let _ = writeln!(std::io::stderr(), "error: {message}");
        status
    });
    status as u8
}
