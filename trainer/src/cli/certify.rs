//! `roacert certify`

pub(super) mod choices;
mod contain;
mod kept;
mod refusal;
pub(super) mod summary;

use super::output::{Kind, Output, print_summary};
use super::progress::Bar;
use super::{Outcome, Status, solver};
use crate::certify::Stage;
use crate::device::Device;
use crate::verifier::Budget;
use crate::{CertificateFile, Method, Options, SystemFile, certify};
use kept::Kept;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use summary::Summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// The system file
    system: PathBuf,
    /// Where to write the certificate, or - for stdout [default: beside the system file, as .cert]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How to find V
    #[arg(long, value_parser = choices::methods(), default_value = Method::default().name())]
    method: Method,
    /// Prove a trap: for a limit cycle, or a loop that settles near a point but not on it
    #[arg(long)]
    trap: bool,
    /// Start from the network of an earlier certificate
    #[arg(long, value_name = "OLD.cert")]
    from: Option<PathBuf>,
    #[command(flatten)]
    contain: contain::Arguments,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// End within this time, such as 90s or 5min, with the best certificate proved by then
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// burn's back end for learning
    #[arg(long, value_parser = choices::devices(), default_value = Device::default().name())]
    device: Device,
    #[command(flatten)]
    solver: solver::Arguments,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The summary of a run that writes no file.
pub fn summary_text(certified: &crate::Certified, time: Duration) -> String {
    Summary::new(certified, None, None, time).text()
}

pub fn run(arguments: Arguments) -> Outcome {
    let started = Instant::now();
    let file = SystemFile::read(&arguments.system)?;
    let earlier = arguments.from.as_deref().map(CertificateFile::read).transpose()?;
    let inputs = || arguments.from.iter().chain(arguments.contain.log()).chain([&arguments.system]);
    let beside_the_system = arguments.system.with_extension("cert");
    let mut output = Output::new(arguments.output.as_ref().unwrap_or(&beside_the_system), Kind::Certificate, inputs())?;
    let required = arguments.contain.read(&file.system.states)?;
    let dreal = arguments.solver.dreal(&file.system)?;
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?;

    let bar = Bar::new();
    let show = |stage| match stage {
        Stage::Simulating => bar.show("simulating", 0.0),
        Stage::Learning { progress } => bar.show("learning", progress),
        Stage::Proving(progress) => bar.show_proof(progress),
        Stage::Proved { coverage } => bar.note_coverage(coverage),
    };
    let options = Options::new()
        .method(arguments.method)
        .trap(arguments.trap)
        .from(earlier.as_ref().map(|earlier| &earlier.certificate))
        .contain(&required)
        .seed(arguments.seed)
        // dReal gets at least half of the time.
        .time(arguments.time.map(|time| if dreal.is_some() { time / 2 } else { time }))
        .stop(&INTERRUPTED)
        .device(arguments.device)
        .progress(&show);
    let result = certify(&file, &options);
    drop(bar);
    let certified = result.map_err(|error| refusal::explain(&error, &arguments))?;

    if let Some(dreal) = &dreal {
        let deadline = arguments.time.and_then(|time| started.checked_add(time));
        let budget = Budget { deadline, stop: Some(&INTERRUPTED), ..Budget::default() };
        solver::confirm_new(dreal, &certified.certificate, &budget, output.file().unwrap_or(&beside_the_system))?;
    }
    if let Some(path) = output.file().filter(|_| certified.left_out.is_some()) {
        output = Output::new(path.with_extension("left-out.cert"), Kind::Certificate, inputs())?;
    }
    let kept = output.file().and_then(|path| Kept::at(path, &certified, earlier.as_ref()));
    if let Some(kept) = &kept {
        output = Output::new(kept.place_beside(&certified, earlier.as_ref()), Kind::Certificate, inputs())?;
    }
    output.write(certified.certificate.to_bytes())?;

    let summary = Summary::new(&certified, Some(output.to_string()), kept.as_ref(), started.elapsed());
    print_summary([&output], if arguments.json { summary.json()? } else { summary.text() })?;
    if dreal.is_some() && !arguments.json {
        print_summary([&output], solver::CONFIRMED)?;
    }
    let lacks_a_rule = certified.primary_share.is_some() && certified.certificate.rule.is_none();
    Ok(if certified.left_out.is_some() || lacks_a_rule {
        Status::No
    } else {
        kept.map_or(Status::Yes, |kept| kept.status())
    })
}
