//! The pictures of `roacert plot`.

use super::scene::{Detail, Scene};
use super::style::number;
use super::{Figure, PlotError, Slice, Trajectory};
use crate::CertificateFile;
use crate::system_file::differences;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::system::System;

/// More sets than this can't be told apart.
const MOST_CERTIFICATES: usize = 8;

/// What to draw beyond the certificates themselves.
#[derive(Clone, Debug, Default)]
pub struct PlotOptions {
    /// The indices of the horizontal and the vertical state. Otherwise every pair gets a panel.
    pub slice: Option<[usize; 2]>,
    /// Indices and values of states that every slice passes through.
    pub at: Vec<(usize, f64)>,
    /// A log to lay over the sets, read against the first certificate.
    pub trajectory: Option<Trajectory>,
}

/// The picture of one certificate, or of several for one system. Each comes with its file's name.
pub fn certificate_figure(files: &[(String, CertificateFile)], options: &PlotOptions) -> Result<Figure, PlotError> {
    check_comparable(files)?;
    let certificate = &files[0].1.certificate;
    let (system, trajectory) = (&certificate.system, options.trajectory.as_ref());
    let n = system.states.len();
    let plane = options.slice.or((n == 2).then_some([0, 1]));
    check_options(system, plane, &options.at)?;
    let (through, anchor) = anchor(certificate, options);
    let mut scene = Scene::new(files, trajectory);
    let rows = match plane {
        None if n == 1 => vec![scene.profiles()],
        None => {
            let detail = Detail::for_panels(n * (n - 1) / 2);
            let mut panel = |states| scene.portrait("", &Slice::new(system, states, &through), detail);
            (1..n).map(|row| (0..row).map(|column| panel([column, row])).collect()).collect()
        }
        Some(states) => vec![scene.plane(&Slice::new(system, states, &through))],
    };
    let mut notes = vec![claim(files)];
    if n > 2 {
        let fixed = (0..n).filter(|index| !plane.is_some_and(|plane| plane.contains(index)));
        let fixed: Vec<_> = fixed.map(|index| setting(system, index, through[index])).collect();
        let heading = if plane.is_some() { "The slice" } else { "Slices" };
        notes.push(format!("{heading} through {anchor}{}.", fixed.join(", ")));
    }
    notes.extend(trajectory.map(Trajectory::summary));
    let shared_axes = plane.is_none() && n > 1;
    Ok(Figure { title: system.name.clone(), notes, rows, shared_axes, legend: scene.legend() })
}

fn check_comparable(files: &[(String, CertificateFile)]) -> Result<(), PlotError> {
    let Some(((first_name, first), rest)) = files.split_first().filter(|_| files.len() <= MOST_CERTIFICATES) else {
        return Err(PlotError(format!("a picture takes from 1 to {MOST_CERTIFICATES} certificates")));
    };
    for (name, file) in rest {
        let (ours, theirs) = (&first.certificate, &file.certificate);
        if let Some(difference) = differences(&ours.system, &theirs.system).first() {
            let difference = difference.replace("the certificate", "the first").replace("the file", "the second");
            return Err(PlotError(format!("{first_name} and {name} are for different systems: {difference}")));
        }
        if first.runtime().kind() != file.runtime().kind() {
            return Err(PlotError(format!(
                "of {first_name} and {name}, one is a basin and one a trap; plot them apart"
            )));
        }
    }
    Ok(())
}

fn check_options(system: &System, plane: Option<[usize; 2]>, at: &[(usize, f64)]) -> Result<(), PlotError> {
    let ranges = system.state_ranges();
    // Loading takes a certificate's exact ranges on trust; only `verify` compares them with the device's.
    if !ranges.iter().all(|&[low, high]| (low as f32) < high as f32 && (high - low).is_finite()) {
        return Err(PlotError("the certificate has an empty or undefined range".into()));
    }
    if plane.is_some_and(|[x, y]| x == y || x.max(y) >= ranges.len()) || at.iter().any(|at| at.0 >= ranges.len()) {
        return Err(PlotError("a slice needs two different states of the system".into()));
    }
    for (position, &(index, value)) in at.iter().enumerate() {
        let (name, [low, high]) = (&system.states[index].name, ranges[index]);
        let problem = if ranges.len() == 1 || plane.is_some_and(|plane| plane.contains(&index)) {
            "it is an axis of the picture".into()
        } else if at[..position].iter().any(|&(earlier, _)| earlier == index) {
            "it is fixed already".into()
        } else if !(low..=high).contains(&value) {
            format!("its range is [{low}, {high}]")
        } else {
            continue;
        };
        return Err(PlotError(format!("can't fix `{name}` at {value}: {problem}")));
    }
    Ok(())
}

/// The state that slices pass through, and what to call it. Through a log's last state inside, each
/// slice shows the rim where the log crosses it.
fn anchor(certificate: &Certificate, options: &PlotOptions) -> (Vec<f64>, String) {
    let (mut state, name) = match options.trajectory.as_ref().and_then(Trajectory::before_exit) {
        Some((state, line)) => (state, format!("line {line} of the log: ")),
        None if matches!(certificate.claim, Claim::Basin { .. }) => (centre(certificate), "the equilibrium: ".into()),
        None => (centre(certificate), String::new()),
    };
    for &(index, value) in &options.at {
        state[index] = value;
    }
    (state, if options.at.is_empty() { name } else { String::new() })
}

/// A basin's equilibrium in the middle of the parameter ranges, or a trap's stored state.
pub(super) fn centre(certificate: &Certificate) -> Vec<f64> {
    let ranges = certificate.system.state_ranges();
    let coordinate = |(i, [low, high]): (usize, [f64; 2])| {
        let value = match &certificate.claim {
            Claim::Trap { witness, .. } => witness[i].into(),
            Claim::Basin { cores, .. } => {
                cores.iter().map(|core| f64::from(core.centre[i])).sum::<f64>() / cores.len() as f64
            }
        };
        // What Newton's method leaves of a zero would only clutter the caption.
        if value.abs() < 1e-7 * (high - low) { 0.0 } else { value }
    };
    ranges.into_iter().enumerate().map(coordinate).collect()
}

fn setting(system: &System, index: usize, value: f64) -> String {
    let state = &system.states[index];
    // No-break spaces keep a setting on one line.
    format!("{} = {} {}", state.name, number(value, 3), state.unit).trim_end().replace(' ', "\u{a0}")
}

fn claim(files: &[(String, CertificateFile)]) -> String {
    let Certificate { system, claim, c_max, .. } = &files[0].1.certificate;
    let level = |level: f32| number(level.into(), 4);
    let set = match (claim, files.len()) {
        (Claim::Basin { .. }, 1) => format!("Certified basin V ≤ {}", level(*c_max)),
        (Claim::Trap { c_min, .. }, 1) => {
            format!("Certified trap V ≤ {}, ending in V ≤ {}", level(*c_max), level(*c_min))
        }
        (Claim::Basin { .. }, _) => "Certified basins".into(),
        (Claim::Trap { .. }, _) => "Certified traps".into(),
    };
    let timing = match system.sampling.as_ref().zip(system.period()) {
        None => "in continuous time".into(),
        Some((sampling, period)) => {
            let delay = if sampling.delay == 0 { "" } else { " and a tick of delay" };
            format!("with a period of {} s{delay}", number(period, 4))
        }
    };
    let ranged = system.ranged.iter().zip(system.parameter_ranges());
    let ranged =
        ranged.map(|(ranged, [low, high])| format!(", {} from {} to {}", ranged.name, number(low, 4), number(high, 4)));
    let middle = if system.ranged.is_empty() { "" } else { " Any rate or flow is for the middle values." };
    format!("{set}, {timing}{}.{middle}", ranged.collect::<String>())
}
