//! The `roacert-verify` program: `roacert verify` without the trainer.

use clap::Parser;
use roacert_verifier::Progress;
use roacert_verifier::command::{Arguments, Ending, Job, Status};
use std::io::{ErrorKind, Write, stderr, stdout};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How often a long proof writes a line, for the log of a build.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// Proves a roacert certificate from its bytes alone.
#[derive(Parser)]
#[command(name = "roacert-verify", version, after_help = "Exit status: 0 proved, 1 no, 2 bad input, 3 undecided.")]
struct Cli {
    #[command(flatten)]
    arguments: Arguments,
    /// Number of worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn run(Cli { arguments, threads }: Cli) -> Ending {
    if let Err(error) = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build_global() {
        return Ending { status: Status::BadInput, result: String::new(), error: Some(error.to_string()) };
    }
    let logged = Mutex::new(Instant::now());
    let log = |Progress { obligation, boxes, expected_boxes }| {
        if let Some(mut logged) = logged.lock().ok().filter(|logged| logged.elapsed() > LOG_EVERY) {
            *logged = Instant::now();
            // Progress that nobody reads is no failure.
            let _ = writeln!(stderr(), "proving {obligation}: {} %", 100 * boxes / expected_boxes);
        }
    };
    Job::new(arguments).and_then(|job| Ok(job.ending(&job.prove(&log)?, "builtin"))).unwrap_or_else(|ending| ending)
}

fn main() -> ExitCode {
    let Ending { mut status, result, mut error } = run(Cli::parse());
    // A reader that has left is no failure.
    if let Some(failure) = stdout().write_all(result.as_bytes()).err().filter(|e| e.kind() != ErrorKind::BrokenPipe) {
        (status, error) = (Status::BadInput, Some(format!("can't write the output: {failure}")));
    }
    if let Some(message) = error {
        let _ = writeln!(stderr(), "error: {message}");
    }
    ExitCode::from(status as u8)
}
