//! `roacert landscape`

use super::certify::choices;
use super::output::{Kind, Output, print_summary};
use super::progress::Bar;
use super::{Failure, Outcome, Status};
use crate::SystemFile;
use crate::certify::describe_point;
use crate::certify::figures::{bounds, percent, short};
use crate::device::Device;
use crate::landscape::{Landscape, LandscapeError};
use crate::plot::Format;
use crate::verifier::system::System;
use serde::Serialize;
use std::path::PathBuf;
use std::time::Instant;

/// The text lists no more regions than this.
const LISTED_REGIONS: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// The system file
    system: PathBuf,
    /// Write phi and phi_dot on a grid over the ranges, or - for stdout
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the landscape, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// burn's back end for learning
    #[arg(long, value_parser = choices::devices(), default_value = Device::default().name())]
    device: Device,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Outcome {
    let started = Instant::now();
    let system = SystemFile::read(&arguments.system)?.system;
    let format = arguments.plot.as_deref().map(Format::of).transpose()?;
    let output = |path: &Option<PathBuf>, kind| path.as_ref().map(|path| Output::new(path, kind, [&arguments.system]));
    let csv = output(&arguments.csv, Kind::Grid).transpose()?;
    let plot = output(&arguments.plot, if format == Some(Format::Png) { Kind::Png } else { Kind::Svg }).transpose()?;
    if let Some(csv) = &csv {
        plot.iter().try_for_each(|plot| plot.keep_apart_from(csv))?;
        check_columns(&system)?;
    }

    let bar = Bar::new();
    let learned = Landscape::learn(&system, arguments.device, arguments.seed, &|done| bar.show("learning", done));
    drop(bar);
    let landscape = learned.map_err(|error| match error {
        LandscapeError::NoDivergence => Failure::new(Status::No, error),
        LandscapeError::Device(error) => Failure::bad_input(choices::explain_device(&error)),
        _ => Failure::bad_input(error),
    })?;

    if let Some(csv) = &csv {
        csv.write(landscape.grid.csv(system.states.iter().map(|state| &*state.name))?)?;
    }
    if let Some((plot, format)) = plot.as_ref().zip(format) {
        plot.write(landscape.figure(&system).encode(format)?)?;
    }
    let seconds = started.elapsed().as_secs_f64();
    let summary = match arguments.json {
        true => serde_json::to_string_pretty(&Summary { landscape: &landscape, seconds })? + "\n",
        false => as_text(&system, &landscape, seconds),
    };
    print_summary(csv.iter().chain(&plot), summary)?;
    Ok(Status::Yes)
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    landscape: &'a Landscape,
    seconds: f64,
}

fn check_columns(system: &System) -> Result<(), Failure> {
    match system.states.iter().map(|state| &*state.name).find(|name| ["phi", "phi_dot"].contains(name)) {
        Some(name) => {
            Err(Failure::bad_input(format!("the CSV would have two columns called `{name}`: rename that state")))
        }
        None => Ok(()),
    }
}

fn as_text(system: &System, landscape: &Landscape, seconds: f64) -> String {
    let Landscape { anchor, grid, regions, .. } = landscape;
    let [lowest, highest] = grid.span().map(short);
    let mut lines = vec![
        format!("learned a landscape for {} in {seconds:.1} s; nothing about it is proved", system.name),
        format!("  phi runs from {lowest} to {highest}, and is 0 at {}", describe_point(system, anchor)),
        format!("  phi rises at {} of {} grid points", percent(grid.rising_share()), grid.phi.len()),
    ];
    if !system.ranged.is_empty() {
        lines.push("  ranged parameters are at the middle of their ranges".into());
    }
    lines.push(format!("{} low-potential region{}", regions.len(), if regions.len() == 1 { "" } else { "s" }));
    for (number, region) in (1..).zip(regions).take(LISTED_REGIONS) {
        let joins = region.joins_at.map_or(String::new(), |level| format!("; it joins another at {}", short(level)));
        let edge = if region.at_edge { ", on the edge of the ranges" } else { "" };
        let within = system.states.iter().zip(region.extent.iter().copied().map(bounds));
        let within: Vec<_> = within.map(|(state, [low, high])| format!("{low} <= {} <= {high}", state.name)).collect();
        lines.extend([
            format!("  {number:2}. phi from {} to {}{joins}", short(region.floor), short(region.level)),
            format!("      lowest at {}{edge}", describe_point(system, &region.bottom)),
            format!("      {} of the ranges, within {}", percent(region.share), within.join(", ")),
        ]);
    }
    if regions.len() > LISTED_REGIONS {
        lines.push("  --json lists the rest".into());
    }
    lines.join("\n") + "\n"
}
