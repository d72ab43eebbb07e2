//! The pictures of `roacert plot`.

use super::axis::Axis;
use super::error::PlotError;
use super::field::{Slice, check_length, check_plane};
use super::figure::Figure;
use super::scene::{Detail, Scene};
use super::style::number;
use super::subject::Subject;
use super::trajectory::Trajectory;
use crate::CertificateFile;
use crate::certify::figures::{down, magnitude, up};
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
    let subjects: Vec<_> = files.iter().map(Subject::new).collect();
    check_comparable(&subjects)?;
    let (system, trajectory) = (&subjects[0].certificate.system, options.trajectory.as_ref());
    let n = system.states.len();
    let plane = options.slice.or((n == 2).then_some([0, 1]));
    check_options(system, plane, &options.at)?;
    trajectory.map_or(Ok(()), |trajectory| check_length(trajectory.width, n))?;
    let (through, anchor) = anchor(&subjects[0], options);
    let mut scene = Scene::new(&subjects, trajectory);
    let rows = match plane {
        None if n == 1 => vec![scene.profiles()],
        None => {
            let detail = Detail::for_panels(n * (n - 1) / 2);
            let mut panel = |states| scene.portrait("", &Slice::new(system, states, &through), detail);
            (1..n).map(|row| (0..row).map(|column| panel([column, row])).collect()).collect()
        }
        Some(states) => vec![scene.plane(&Slice::new(system, states, &through))],
    };
    let mut notes = vec![claim(&subjects)];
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

fn check_comparable(subjects: &[Subject]) -> Result<(), PlotError> {
    let Some((first, rest)) = subjects.split_first().filter(|_| subjects.len() <= MOST_CERTIFICATES) else {
        return Err(PlotError::CertificateCount { given: subjects.len(), most: MOST_CERTIFICATES });
    };
    for other in rest {
        let names = [first.name, other.name].map(String::from);
        if let Some(difference) = differences(&first.certificate.system, &other.certificate.system).first() {
            let difference = difference.replace("the certificate", "the first").replace("the file", "the second");
            return Err(PlotError::DifferentSystems { names, difference });
        }
        if first.runtime.kind() != other.runtime.kind() {
            return Err(PlotError::DifferentClaims { names });
        }
    }
    Ok(())
}

fn check_options(system: &System, plane: Option<[usize; 2]>, at: &[(usize, f64)]) -> Result<(), PlotError> {
    let (ranges, count) = (system.state_ranges(), system.states.len());
    // Loading takes a certificate's exact ranges on trust; only `verify` compares them with the device's.
    (0..count).try_for_each(|index| Axis::of_state(system, index).check())?;
    plane.map_or(Ok(()), |plane| check_plane(plane, count))?;
    for (position, &(index, value)) in at.iter().enumerate() {
        let range = *ranges.get(index).ok_or(PlotError::NoSuchState { index, count })?;
        let state = system.states[index].name.clone();
        if count == 1 || plane.is_some_and(|plane| plane.contains(&index)) {
            return Err(PlotError::FixedAxis { state });
        } else if at[..position].iter().any(|&(earlier, _)| earlier == index) {
            return Err(PlotError::FixedTwice { state });
        } else if !(range[0]..=range[1]).contains(&value) {
            return Err(PlotError::FixedOutOfRange { state, value, range });
        }
    }
    Ok(())
}

/// The state that slices pass through, and what to call it. Through a log's last state inside, each
/// slice shows the rim where the log crosses it.
fn anchor(subject: &Subject, options: &PlotOptions) -> (Vec<f64>, String) {
    let (mut state, name) = match options.trajectory.as_ref().and_then(Trajectory::before_exit) {
        Some((state, line)) => (state, format!("line {line} of the log: ")),
        None if matches!(subject.certificate.claim, Claim::Basin { .. }) => {
            (super::centre(&subject.certificate), "the equilibrium: ".into())
        }
        None => (super::centre(&subject.certificate), String::new()),
    };
    for &(index, value) in &options.at {
        state[index] = value;
    }
    (state, if options.at.is_empty() { name } else { String::new() })
}

fn setting(system: &System, index: usize, value: f64) -> String {
    let state = &system.states[index];
    // No-break spaces keep a setting on one line.
    format!("{} = {} {}", state.name, number(value, 3), state.unit).trim_end().replace(' ', "\u{a0}")
}

/// Four digits that don't exceed `value`, so that a caption claims no more than was proved.
fn at_most(value: f64) -> String {
    number(down(value, magnitude(value) - 3), 4)
}

fn at_least(value: f64) -> String {
    number(up(value, magnitude(value) - 3), 4)
}

fn claim(subjects: &[Subject]) -> String {
    let Certificate { system, claim, c_max, .. } = &subjects[0].certificate;
    let set = match (claim, subjects.len()) {
        (Claim::Basin { .. }, 1) => format!("Certified basin V ≤ {}", at_most(f64::from(*c_max))),
        (Claim::Trap { c_min, .. }, 1) => {
            format!("Certified trap V ≤ {}, ending in V ≤ {}", at_most(f64::from(*c_max)), at_least(f64::from(*c_min)))
        }
        (Claim::Basin { .. }, _) => "Certified basins".into(),
        (Claim::Trap { .. }, _) => "Certified traps".into(),
    };
    let timing = match system.sampling.as_ref().zip(system.period()) {
        None => "in continuous time".into(),
        Some((sampling, period)) => {
            let delay = match sampling.delay {
                0 => String::new(),
                1 => " and a tick of delay".into(),
                ticks => format!(" and {ticks} ticks of delay"),
            };
            format!("with a period of {} s{delay}", number(period, 4))
        }
    };
    let ranged = system.ranged.iter().zip(system.parameter_ranges());
    let ranged =
        ranged.map(|(ranged, [low, high])| format!(", {} from {} to {}", ranged.name, at_least(low), at_most(high)));
    let middle = if system.ranged.is_empty() { "" } else { " Any rate or flow is for the middle values." };
    format!("{set}, {timing}{}.{middle}", ranged.collect::<String>())
}
