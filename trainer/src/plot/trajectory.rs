//! A logged trajectory, judged against a certificate and drawn over it.

use super::axis::Axis;
use super::figure::Key;
use super::panel::Panel;
use super::style::{Area, INK, Marker, Pen, VERMILION};
use crate::state_log::{StateLog, StateLogError};
use rayon::prelude::*;
use roacert_runtime::{Certificate, Verdict};

/// A longer log is thinned to about this many rows in each panel.
const MOST_DRAWN: usize = 8000;
const INSIDE: Pen = Pen::solid(INK, 1.4);
const OUTSIDE: Pen = Pen::solid(VERMILION, 2.2);
const START: Marker = Marker::Square(INK);
const EXIT: Marker = Marker::Cross(VERMILION);

/// The rows of a state log, with the runtime's verdict on each.
#[derive(Clone, Debug)]
pub struct Trajectory {
    /// The values in each row.
    pub(super) width: usize,
    states: Vec<f32>,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    line: u64,
    v: f32,
    /// `None` for an invalid state.
    inside: Option<bool>,
}

impl Trajectory {
    /// Reads all of `log`, which was opened for the states of `certificate`.
    pub fn read(mut log: StateLog, certificate: &Certificate) -> Result<Self, StateLogError> {
        let (mut states, mut lines) = (Vec::new(), Vec::new());
        while let Some(line) = log.read(&mut states)? {
            lines.push(line);
        }
        let width = states.len().checked_div(lines.len()).unwrap_or(0);
        let judge = |(state, line): (&[f32], u64)| {
            let verdict = certificate.check(state);
            let inside = (verdict != Verdict::Invalid).then_some(verdict.margin().is_some());
            Row { line, v: certificate.value(state).unwrap_or(f32::NAN), inside }
        };
        Ok(Self { width, rows: states.par_chunks(width.max(1)).zip(lines).map(judge).collect(), states })
    }

    /// One sentence on where it left the certified set.
    pub fn summary(&self) -> String {
        let count = |inside| self.rows.iter().filter(|row| row.inside == inside).count();
        let (total, outside, invalid) = (self.rows.len(), count(Some(false)), count(None));
        let course = match self.exit() {
            Some(row) => format!("first leaves the certified set at line {}", self.rows[row].line),
            None if outside + invalid == total => "is never in the certified set".into(),
            None if outside > 0 => "starts outside the certified set, enters it and stays".into(),
            None => "stays in the certified set".into(),
        };
        let invalid = if invalid > 0 { format!(", and {invalid} invalid") } else { String::new() };
        format!("The log {course}: {outside} of {total} rows are outside{invalid}.")
    }

    /// The first row that is outside after one that was inside.
    fn exit(&self) -> Option<usize> {
        let entry = self.rows.iter().position(|row| row.inside == Some(true))?;
        (entry..self.rows.len()).find(|&row| self.rows[row].inside == Some(false))
    }

    /// The last state inside before the first exit, and its line.
    pub(super) fn before_exit(&self) -> Option<(Vec<f64>, u64)> {
        let row = self.rows[..self.exit()?].iter().rposition(|row| row.inside == Some(true))?;
        Some(((0..self.width).map(|state| self.value(row, state)).collect(), self.rows[row].line))
    }

    pub(super) fn value(&self, row: usize, state: usize) -> f64 {
        self.states[row * self.width + state].into()
    }

    pub(super) fn legend(&self) -> Vec<(Key, String)> {
        let any = |inside| self.rows.iter().any(|row| row.inside == Some(inside));
        let entries = [
            Some((Key::Marker(START), "start of the log".into())),
            any(true).then(|| (Key::Line(INSIDE), "log, inside".into())),
            any(false).then(|| (Key::Line(OUTSIDE), "log, outside".into())),
            self.exit().map(|row| (Key::Marker(EXIT), format!("first exit, line {}", self.rows[row].line))),
        ];
        entries.into_iter().flatten().collect()
    }

    /// Draws each valid row at `place(row)`.
    pub(super) fn draw(&self, panel: &mut Panel, place: impl Fn(usize) -> [f64; 2]) {
        let drawn = self.thinned(&place);
        // A step counts as inside only if both its ends are.
        let is_inside = |step: &[usize; 2]| step.iter().all(|&row| self.rows[row].inside == Some(true));
        for (inside, pen) in [(true, INSIDE), (false, OUTSIDE)] {
            let ends =
                |step: &[usize; 2]| if is_inside(step) == inside { step.map(&place) } else { [[f64::NAN; 2]; 2] };
            panel.curve(drawn.array_windows().flat_map(ends), pen);
        }
        for (row, marker) in [(drawn.first().copied(), START), (self.exit(), EXIT)] {
            row.into_iter().for_each(|row| panel.mark(place(row), marker));
        }
    }

    /// Of each stretch of rows, its ends and those furthest in each direction, so that no spike is lost.
    fn thinned(&self, place: impl Fn(usize) -> [f64; 2]) -> Vec<usize> {
        const KEPT: usize = 7;
        let valid: Vec<usize> = (0..self.rows.len()).filter(|&row| self.rows[row].inside.is_some()).collect();
        if valid.len() <= MOST_DRAWN {
            return valid;
        }
        let landmarks = |stretch: &[usize]| {
            let furthest = |(axis, sign): (usize, f64)| {
                stretch.iter().max_by(|&&a, &&b| (sign * place(a)[axis]).total_cmp(&(sign * place(b)[axis])))
            };
            let outside = stretch.iter().find(|&&row| self.rows[row].inside == Some(false));
            let extremes = [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)].map(furthest);
            [stretch.first(), stretch.last(), outside]
                .into_iter()
                .chain(extremes)
                .flatten()
                .copied()
                .collect::<Vec<_>>()
        };
        let mut kept: Vec<usize> = valid.chunks(valid.len().div_ceil(MOST_DRAWN / KEPT)).flat_map(landmarks).collect();
        kept.extend(self.exit());
        kept.sort_unstable();
        kept.dedup();
        kept
    }

    /// V row by row, which shows the exit whatever the number of states.
    pub(super) fn history(&self, c_max: f64, set: Area) -> Panel {
        let lines = [self.rows[0], self.rows[self.rows.len() - 1]].map(|row| row.line as f64);
        let values = self.rows.iter().map(|row| f64::from(row.v));
        let (low, high) = values.fold((c_max.min(0.0), c_max), |(low, high), v| (low.min(v), high.max(v)));
        let depth = Some(c_max - low).filter(|&depth| depth > 0.0).unwrap_or(1.0);
        let levels = [low, high.min(c_max + 2.0 * depth) + 0.1 * depth];
        let lines = [lines[0], lines[1].max(lines[0] + 1.0)];
        let axes = [Axis { label: "line of the log".into(), range: lines }, Axis { label: "V".into(), range: levels }];
        let mut panel = Panel::new("V along the log", &axes);
        panel.rectangle([[lines[0], low], [lines[1], c_max]], Area { outline: None, ..set });
        set.outline.into_iter().for_each(|pen| panel.curve(lines.map(|line| [line, c_max]), pen));
        self.draw(&mut panel, |row| [self.rows[row].line as f64, self.rows[row].v.into()]);
        panel
    }
}
