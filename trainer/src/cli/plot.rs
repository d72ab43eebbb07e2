//! `roacert plot`

use super::log_options::LogOptions;
use super::output::{Kind, Output, print_summary};
use super::{Failure, Outcome, Status};
use crate::plot::{Format, PlotOptions, Trajectory, certificate_figure};
use crate::{CertificateFile, suggestion};
use roacert_verifier::system::System;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_group("LogOptions", |group| group.requires("trajectory")))]
pub struct Arguments {
    /// One certificate, or several for one system to overlay
    #[arg(required = true, value_name = "FILE.cert")]
    certificates: Vec<PathBuf>,
    /// The picture to write, or - for an SVG on stdout
    #[arg(short, long, value_name = "FILE.svg|FILE.png")]
    output: PathBuf,
    /// Draw the plane of these two states [default: every pair]
    #[arg(long, value_name = "X,Y")]
    slice: Option<String>,
    /// Fix other states at these values [default: at the equilibrium]
    #[arg(long, value_name = "NAME=VALUE,...", value_delimiter = ',')]
    at: Vec<String>,
    /// Lay a logged trajectory over the set, and mark where it left
    #[arg(long, visible_alias = "states", value_name = "FILE.csv")]
    trajectory: Option<PathBuf>,
    #[command(flatten)]
    log: LogOptions,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (output, format) = picture_output(&arguments)?;
    let read = |path: &PathBuf| CertificateFile::read(path).map(|file| (path.display().to_string(), file));
    let files = arguments.certificates.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let (_, first) = &files[0];
    let system = &first.certificate.system;
    let follow = |path: PathBuf| -> Result<_, Failure> {
        Ok(Trajectory::read(arguments.log.open(&path, &system.states)?, &first.runtime())?)
    };
    let options = PlotOptions {
        slice: arguments.slice.map(|text| plane(system, &text)).transpose()?,
        at: arguments.at.iter().map(|text| setting(system, text)).collect::<Result<_, _>>()?,
        trajectory: arguments.trajectory.map(follow).transpose()?,
    };
    output.write(certificate_figure(&files, &options)?.encode(format)?)?;
    if let Some(trajectory) = &options.trajectory {
        print_summary([&output], trajectory.summary() + "\n")?;
    }
    Ok(Status::Yes)
}

/// A file's name must tell the format. A stream whose name does not gets SVG.
fn picture_output(arguments: &Arguments) -> Result<(Output, Format), Failure> {
    let named = Format::of(&arguments.output);
    let kind = if matches!(named, Ok(Format::Png)) { Kind::Png } else { Kind::Svg };
    let output = Output::new(&arguments.output, kind, arguments.certificates.iter().chain(&arguments.trajectory))?;
    let format = if output.file().is_some() { named? } else { named.unwrap_or(Format::Svg) };
    Ok((output, format))
}

fn plane(system: &System, text: &str) -> Result<[usize; 2], Failure> {
    match text.split(',').collect::<Vec<_>>()[..] {
        [x, y] => Ok([state(system, x)?, state(system, y)?]),
        _ => Err(Failure::bad_input(format!("--slice takes two states' names with a comma between, not `{text}`"))),
    }
}

fn setting(system: &System, text: &str) -> Result<(usize, f64), Failure> {
    let parts = text.split_once('=').and_then(|(name, value)| Some((name, value.trim().parse().ok()?)));
    let (name, value) = parts.ok_or_else(|| Failure::bad_input(format!("--at takes NAME=NUMBER, not `{text}`")))?;
    Ok((state(system, name)?, value))
}

fn state(system: &System, name: &str) -> Result<usize, Failure> {
    let (name, names) = (name.trim(), system.states.iter().map(|state| state.name.as_str()));
    let unknown = || Failure::bad_input(format!("no state is called `{name}`{}", suggestion(name, names.clone())));
    names.clone().position(|known| known == name).ok_or_else(unknown)
}
