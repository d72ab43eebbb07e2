//! `roacert certify`

use super::progress::Bar;
use super::verify::levels_json;
use super::{Failure, Outcome, Status, print, solver};
use roacert::certify::{CertifyError, Limit, Stage, short};
use roacert::device::Device;
use roacert::verifier::Budget;
use roacert::verifier::certificate::Claim;
use roacert::{CertificateFile, Certified, Method, Options, SystemFile, certify, check_writable, write_atomically};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Arguments {
    /// The system file
    system: PathBuf,
    /// Where to write the certificate [default: beside the system file, as .cert]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How to find V
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// Prove a trap: for a limit cycle, or a loop that settles near a point but not on it
    #[arg(long)]
    trap: bool,
    /// Start from the network of an earlier certificate
    #[arg(long, value_name = "OLD.cert")]
    from: Option<PathBuf>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// End within this time, such as 90s or 5min, with the best certificate proved by then
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// burn's back end for learning
    #[arg(long, value_enum, default_value_t)]
    device: Device,
    #[command(flatten)]
    solver: solver::Arguments,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn run(arguments: Arguments) -> Outcome {
    let started = Instant::now();
    let file = SystemFile::read(&arguments.system)?;
    let earlier = arguments.from.as_deref().map(CertificateFile::read).transpose()?;
    let output = arguments.output.unwrap_or_else(|| arguments.system.with_extension("cert"));
    if output.canonicalize().is_ok_and(|output| arguments.system.canonicalize().is_ok_and(|system| system == output)) {
        return Err(Failure::bad_input("the certificate would overwrite the system file: choose another with -o"));
    }
    check_writable(&output)?;
    let dreal = arguments.solver.dreal(&file.system)?;
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?;

    let bar = Bar::new();
    let show = |stage| match stage {
        Stage::Simulating => bar.show("simulating", 0.0),
        Stage::Learning { progress } => bar.show("learning", progress),
        Stage::Proving(progress) => bar.show_proof(progress),
        Stage::Proved { coverage } => bar.note(format!("proved so far: {:.1} %", 100.0 * coverage)),
    };
    let Arguments { method, trap, seed, time, device, .. } = arguments;
    let deadline = time.and_then(|time| started.checked_add(time));
    // dReal gets at least half of the time.
    let time = time.map(|time| if dreal.is_some() { time / 2 } else { time });
    let from = earlier.as_ref().map(|earlier| &earlier.certificate);
    let options = Options { method, trap, from, seed, time, stop: Some(&INTERRUPTED), device, progress: Some(&show) };
    let result = certify(&file, &options);
    drop(bar);
    let certified = result.map_err(|error| match error {
        CertifyError::BadRequest(_) => Failure::bad_input(error),
        CertifyError::NotCertifiable(_) => Failure::new(Status::No, error),
        CertifyError::Stopped => Failure::new(Status::Undecided, error),
    })?;

    if let Some(dreal) = &dreal {
        let budget = Budget { deadline, stop: Some(&INTERRUPTED), ..Budget::default() };
        solver::confirm_new(dreal, &certified.certificate, &budget, &output)?;
    }
    let bytes = certified.certificate.to_bytes();
    write_atomically(&output, &bytes)?;
    let summary =
        Summary { certified: &certified, output: &output, size: bytes.len(), seconds: started.elapsed().as_secs_f64() };
    print(if arguments.json { summary.json() } else { summary.text() })?;
    if dreal.is_some() && !arguments.json {
        print(solver::CONFIRMED)?;
    }
    Ok(Status::Yes)
}

struct Summary<'a> {
    certified: &'a Certified,
    output: &'a Path,
    size: usize,
    seconds: f64,
}

impl Summary<'_> {
    fn limit(&self) -> (&'static str, &'static str) {
        match self.certified.limit {
            Limit::Decrease => ("decrease", "just beyond the set, V does not fall"),
            Limit::Range => ("range", "the set reaches the end of a range"),
            Limit::Constraint => ("constraint", "the set reaches a constraint"),
            Limit::Domain => ("domain", "the set reaches where the dynamics are undefined"),
            Limit::ProofCost => ("proof cost", "a larger set would take too long to prove"),
        }
    }

    fn json(&self) -> String {
        let Certified { certificate, volume, coverage, boxes, cut_short, final_bounds, .. } = self.certified;
        let mut summary = levels_json(certificate);
        let more = json!({
            "volume": volume, "coverage": coverage, "limited_by": self.limit().0, "cut_short": cut_short,
            "period": certificate.system.period(), "final_bounds": final_bounds, "boxes": boxes,
            "bytes": self.size, "seconds": self.seconds, "output": self.output.to_string_lossy(),
        });
        summary.extend(more.as_object().cloned().unwrap_or_default());
        format!("{:#}\n", serde_json::Value::from(summary))
    }

    fn text(&self) -> String {
        let Certified { certificate, volume, coverage, cut_short, final_bounds, .. } = self.certified;
        let (system, (limit, why)) = (&certificate.system, self.limit());
        let (claim, whole, inner) = match certificate.claim {
            Claim::Basin { epsilon, .. } => ("basin", "the simulated basin", ("epsilon", epsilon)),
            Claim::Trap { c_min, .. } => ("trap", "the simulated states that stay in range", ("c_min", c_min)),
        };
        let percent =
            if *coverage < 0.001 { format!("{:.1e}", 100.0 * coverage) } else { format!("{:.1}", 100.0 * coverage) };
        let mut rows = vec![
            ("volume", format!("{}, {percent} % of {whole}", short(*volume))),
            ("limited by", format!("{limit}: {why}{}", if *cut_short { "; the run was cut short" } else { "" })),
            ("c_max", short(certificate.c_max.into())),
            (inner.0, short(inner.1.into())),
        ];
        for (state, [low, high]) in system.states.iter().zip(final_bounds.iter().flatten()) {
            rows.push(("ends with", format!("{} <= {} <= {} {}", short(*low), state.name, short(*high), state.unit)));
        }
        rows.push(("size", format!("{} bytes", self.size)));
        rows.push(("time", format!("{:.1} s", self.seconds)));
        let controller = match (system.period(), &system.sampling) {
            (Some(period), Some(sampling)) => {
                format!(
                    "a digital controller with a period of {} s and a delay of {} tick",
                    short(period),
                    sampling.delay
                )
            }
            _ => "a continuous-time controller. For the loop that firmware runs, add [sampling] to the system file"
                .into(),
        };
        let rows: String = rows.iter().map(|(name, text)| format!("  {name:11} {}\n", text.trim_end())).collect();
        format!(
            "proved a {claim} for {}: {}\n{rows}The claim is for {controller}.\n",
            system.name,
            self.output.display()
        )
    }
}
