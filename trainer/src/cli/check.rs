//! `roacert check`

use super::log_options::LogOptions;
use super::outcome::print_if_read;
use super::output::{self, Output};
use super::{Outcome, Status, print};
use crate::state_log::{StateLog, StateLogError, parse_state};
use rayon::prelude::*;
use roacert_runtime::{Certificate, Kind, Verdict};
use roacert_verifier::certificate::Image;
use roacert_verifier::system::{Motion, State};
use std::path::PathBuf;

/// Rows in memory at once, and rows in each thread's task.
const BATCH_ROWS: usize = 16_384;
const TASK_ROWS: usize = 512;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("input").required(true)))]
pub struct Arguments {
    /// The certificate, or an export of it as bytes
    #[arg(value_name = "FILE.cert")]
    certificate: PathBuf,
    /// One state, in the certificate's order and units, such as 0.1,-0.2
    #[arg(long, group = "input", allow_hyphen_values = true, value_name = "X1,X2,...", conflicts_with = "LogOptions")]
    state: Option<String>,
    /// A log with one state in each row, such as a CSV whose header names the states; - for standard input
    #[arg(long, group = "input", value_name = "FILE.csv")]
    states: Option<PathBuf>,
    #[command(flatten)]
    log: LogOptions,
}

pub fn run(arguments: Arguments) -> Outcome {
    let image = Image::read(&arguments.certificate)?;
    let certificate = image.runtime();
    // A log is matched by names and units alone, which are all that an export may have.
    let state = |(name, unit): (&str, &str)| State {
        name: name.into(),
        unit: unit.into(),
        range: [0; 2],
        motion: Motion::Rate(0),
    };
    let states: &Vec<_> = &certificate.state_names().zip(certificate.state_units()).map(state).collect();
    // Verdicts that were appended to the log would be read back as rows.
    Output::new("-", output::Kind::Verdicts, arguments.states.iter().chain([&arguments.certificate]))?;
    if let Some(path) = &arguments.states {
        return check_log(&certificate, arguments.log.open(path, states)?);
    }
    let rows = judge(&certificate, &parse_state(&arguments.state.unwrap_or_default(), states)?);
    print([header(&certificate), &rows.text].concat())?;
    Ok(if rows.all_inside { Status::Yes } else { Status::No })
}

/// Reads each batch while the one before is judged. Rows before a bad line are still answered.
fn check_log(certificate: &Certificate, mut log: StateLog) -> Outcome {
    let (mut batch, mut next) = (Vec::new(), Vec::new());
    let mut more = read_batch(&mut log, &mut batch);
    let (mut status, task) = (Status::Yes, TASK_ROWS * certificate.state_count());
    if !batch.is_empty() {
        print(header(certificate))?;
    }
    loop {
        let is_last = !matches!(more, Ok(true));
        let judge_all = || batch.par_chunks(task).map(|states| judge(certificate, states)).collect();
        let answers: Vec<Rows> = match is_last {
            // A short log doesn't wait for threads to start.
            true if batch.len() <= task => vec![judge(certificate, &batch)],
            true => judge_all(),
            false => rayon::join(|| more = read_batch(&mut log, &mut next), judge_all).1,
        };
        if !answers.iter().all(|rows| rows.all_inside) {
            status = Status::No;
        }
        let is_read = print_if_read(&answers.into_iter().map(|rows| rows.text).collect::<Vec<_>>().concat())?;
        if is_last {
            return more.map(|_| status).map_err(Into::into);
        }
        if !is_read {
            // The rest of the log goes unchecked, so this can't be a yes.
            return Ok(if status == Status::No { status } else { Status::Undecided });
        }
        std::mem::swap(&mut batch, &mut next);
    }
}

/// Whether rows may remain.
fn read_batch(log: &mut StateLog, batch: &mut Vec<f32>) -> Result<bool, StateLogError> {
    batch.clear();
    for _ in 0..BATCH_ROWS {
        if log.read(batch)?.is_none() {
            return Ok(false);
        }
    }
    Ok(true)
}

struct Rows {
    text: Vec<u8>,
    all_inside: bool,
}

fn header(certificate: &Certificate) -> &'static [u8] {
    match certificate.kind() {
        Kind::Basin => b"verdict,v,v_dot,margin\n",
        Kind::Trap => b"verdict,v,v_dot,margin,reached\n",
    }
}

fn judge(certificate: &Certificate, states: &[f32]) -> Rows {
    let mut rows = Rows { text: Vec::with_capacity(TASK_ROWS * 56), all_inside: true };
    let (mut digits, mut scratch) = (zmij::Buffer::new(), vec![0.0; certificate.scratch_length().unwrap_or(0)]);
    let mut dynamics = certificate.dynamics(&mut scratch);
    for state in states.chunks_exact(certificate.state_count()) {
        let verdict = certificate.check(state);
        let (v, v_dot) = dynamics.as_mut().and_then(|dynamics| dynamics.value_and_v_dot(state)).unzip();
        rows.all_inside &= verdict.margin().is_some();
        rows.text.extend_from_slice(match verdict {
            Verdict::Invalid => b"invalid",
            Verdict::Outside => b"outside",
            Verdict::InBasin { .. } | Verdict::InTrap { .. } => b"inside",
        });
        for number in [v.or_else(|| certificate.value(state)), v_dot, verdict.margin()] {
            rows.text.push(b',');
            rows.text.extend_from_slice(digits.format(number.unwrap_or(f32::NAN)).as_bytes());
        }
        rows.text.extend_from_slice(match (certificate.kind(), verdict) {
            (Kind::Basin, _) => b"\n",
            (Kind::Trap, Verdict::InTrap { reached: true, .. }) => b",true\n",
            (Kind::Trap, _) => b",false\n",
        });
    }
    rows
}
