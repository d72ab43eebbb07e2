//! `roacert landscape`

use super::progress::Bar;
use super::{Failure, Outcome, Status, print};
use roacert::certify::{describe_point, short};
use roacert::device::Device;
use roacert::landscape::{Landscape, LandscapeError, Region};
use roacert::plot::Format;
use roacert::verifier::system::System;
use roacert::{SystemFile, check_writable, write_atomically};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// The text lists no more regions than this.
const LISTED_REGIONS: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// The system file
    system: PathBuf,
    /// Write phi and phi_dot on a grid over the ranges
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the landscape, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// burn's back end for learning
    #[arg(long, value_enum, default_value_t)]
    device: Device,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    let started = Instant::now();
    let system = SystemFile::read(&arguments.system)?.system;
    let format = arguments.plot.as_deref().map(Format::of).transpose()?;
    check_outputs(&arguments, &system)?;

    let bar = Bar::new();
    let learned = Landscape::learn(&system, arguments.device, arguments.seed, &|done| bar.show("learning", done));
    drop(bar);
    let landscape = learned.map_err(|error| match error {
        LandscapeError::NoDivergence => Failure::new(Status::No, error),
        _ => Failure::bad_input(error),
    })?;

    if let Some(path) = &arguments.csv {
        write_atomically(path, &landscape.grid.csv(system.states.iter().map(|state| &*state.name))?)?;
    }
    if let Some((path, format)) = arguments.plot.as_ref().zip(format) {
        write_atomically(path, &landscape.figure(&system).encode(format)?)?;
    }
    let seconds = started.elapsed().as_secs_f64();
    print(if arguments.json { as_json(&landscape, seconds) } else { as_text(&system, &landscape, seconds) })?;
    Ok(Status::Yes)
}

fn check_outputs(arguments: &Arguments, system: &System) -> Result<(), Failure> {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
    let mut taken = vec![resolved(&arguments.system)?];
    for path in arguments.csv.iter().chain(&arguments.plot) {
        check_writable(path)?;
        if taken.contains(&resolved(path)?) {
            return Err(Failure::bad_input(format!("{} is named twice, and would be overwritten", path.display())));
        }
        taken.push(resolved(path)?);
    }
    match system.states.iter().find(|state| ["phi", "phi_dot"].contains(&&*state.name)) {
        Some(state) if arguments.csv.is_some() => Err(Failure::bad_input(format!(
            "the CSV would have two columns called `{}`: rename that state",
            state.name
        ))),
        _ => Ok(()),
    }
}

fn as_json(landscape: &Landscape, seconds: f64) -> String {
    let region = |region: &Region| {
        let Region { bottom, floor, level, joins_at, extent, share, at_edge, .. } = region;
        json!({
            "bottom": bottom, "floor": floor, "level": level, "joins_at": joins_at, "extent": extent, "share": share,
            "at_edge": at_edge,
        })
    };
    let summary = json!({
        "anchor": landscape.anchor, "span": landscape.grid.span(), "rising_share": landscape.grid.rising_share(),
        "regions": landscape.regions.iter().map(region).collect::<Vec<_>>(), "seconds": seconds,
    });
    format!("{summary:#}\n")
}

fn as_text(system: &System, landscape: &Landscape, seconds: f64) -> String {
    let Landscape { anchor, grid, regions, .. } = landscape;
    let [lowest, highest] = grid.span().map(short);
    let mut lines = vec![
        format!("learned a landscape for {} in {seconds:.1} s; nothing about it is proved", system.name),
        format!("  phi runs from {lowest} to {highest}, and is 0 at {}", describe_point(system, anchor)),
        format!("  phi rises at {:.2} % of {} grid points", 100.0 * grid.rising_share(), grid.phi.len()),
    ];
    if !system.ranged.is_empty() {
        lines.push("  ranged parameters are at the middle of their ranges".into());
    }
    lines.push(format!("{} low-potential region{}", regions.len(), if regions.len() == 1 { "" } else { "s" }));
    for (number, region) in (1..).zip(regions).take(LISTED_REGIONS) {
        let joins = region.joins_at.map_or(String::new(), |level| format!("; it joins another at {}", short(level)));
        let edge = if region.at_edge { ", on the edge of the ranges" } else { "" };
        let within = system.states.iter().zip(&region.extent);
        let within: Vec<_> =
            within.map(|(state, ends)| format!("{} <= {} <= {}", short(ends[0]), state.name, short(ends[1]))).collect();
        lines.extend([
            format!("  {number:2}. phi from {} to {}{joins}", short(region.floor), short(region.level)),
            format!("      lowest at {}{edge}", describe_point(system, &region.bottom)),
            format!("      {:.2} % of the ranges, within {}", 100.0 * region.share, within.join(", ")),
        ]);
    }
    if regions.len() > LISTED_REGIONS {
        lines.push("  --json lists the rest".into());
    }
    lines.join("\n") + "\n"
}
