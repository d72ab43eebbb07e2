//! Reads states from a table of text, as spreadsheets and loggers save it, in constant memory.
//!
//! Every row of data gives a state or an error. `docs/logs.md` lists the forms that are read.

mod cells;
mod columns;
mod error;
mod header;
mod lines;
mod numbers;
mod remarks;
mod survey;
mod units;

pub use columns::Column;
pub use error::{Cause, Doubt, DoubtKind, NumberFault, StateLogError};
pub use lines::{MAX_HEAD_BYTES, MAX_ROW_BYTES, MAX_ROW_LINES};
pub use numbers::parse_state;

use cells::{Cells, SPACES};
use columns::Wanted;
use error::{Fault, excerpt};
use header::Table;
use lines::{Head, Lines};
use numbers::Mark;
use remarks::{Remark, Remarks};
use roacert_verifier::system::State;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

/// What a log doesn't say for itself. The default suits a log whose header names the states.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// States by name, each with its column. Any other state is looked for under its own name.
    pub columns: Vec<(String, Column)>,
    /// The header's line, from 1. Nothing above it is read.
    pub header_line: Option<u64>,
}

/// The rows of a log, each as one state.
pub struct StateLog {
    lines: Lines,
    cells: Cells,
    table: Table,
    names: Vec<String>,
    mark: Mark,
    remarks: Remarks,
    has_rows: bool,
    follows_header: bool,
    /// Rows of separators alone. They are states without values, unless they end the log.
    empty_rows: Range<u64>,
    /// What followed them, and waits for its turn.
    held: Option<(Next, Vec<f32>)>,
}

type Next = Result<Option<u64>, Fault>;

impl StateLog {
    /// Opens the file at `path`, or standard input for `-`, and finds the column of each of `states`.
    pub fn open(path: &Path, states: &[State]) -> Result<Self, StateLogError> {
        Self::open_with(path, states, &Layout::default())
    }

    /// Like [`open`](Self::open) for any input, which messages call `label`.
    pub fn new(label: &str, input: impl Read + Send + 'static, states: &[State]) -> Result<Self, StateLogError> {
        Self::new_with(label, input, states, &Layout::default())
    }

    /// Like [`open`](Self::open), for a log with other names or no header.
    pub fn open_with(path: &Path, states: &[State], layout: &Layout) -> Result<Self, StateLogError> {
        if path == "-" {
            return Self::new_with("standard input", std::io::stdin(), states, layout);
        }
        let label = path.display().to_string();
        let file = File::open(path).map_err(|error| refuse(&label, (None, lines::unreadable(error))))?;
        Self::new_with(&label, file, states, layout)
    }

    /// Like [`new`](Self::new), for a log with other names or no header.
    pub fn new_with(
        label: &str,
        input: impl Read + Send + 'static,
        states: &[State],
        layout: &Layout,
    ) -> Result<Self, StateLogError> {
        let wanted = Wanted::all(states, &layout.columns).map_err(|cause| refuse(label, (None, cause)))?;
        let (head, lines) = Head::read(input).map_err(|cause| refuse(label, (None, cause)))?;
        Self::start(label, &head, lines, &wanted, layout.header_line).map_err(|fault| refuse(label, fault))
    }

    /// Calls `listener` with each doubt: at once for those so far, and later as rows are read.
    pub fn on_doubt(mut self, mut listener: impl FnMut(&Doubt) + Send + 'static) -> Self {
        self.remarks.doubts.iter().for_each(&mut listener);
        self.remarks.listener = Box::new(listener);
        self
    }

    /// The first doubt of each kind about the lines read so far. Show them to the user.
    pub fn doubts(&self) -> &[Doubt] {
        &self.remarks.doubts
    }

    /// Appends the next state to `values`, with NaN for a missing value, and returns its line in the
    /// file; `None` at the end. A log without any state is an error.
    pub fn read(&mut self, values: &mut Vec<f32>) -> Result<Option<u64>, StateLogError> {
        self.next_state(values).map_err(|fault| refuse(&self.remarks.label, fault))
    }

    fn start(
        label: &str,
        head: &Head,
        lines: Lines,
        wanted: &[Wanted],
        header_line: Option<u64>,
    ) -> Result<Self, Fault> {
        let table = Table::find(head, wanted, header_line)?;
        let mark = survey::decimal_mark(head, &table);
        let reader_of = |mut lines: Lines| {
            while lines.number < table.start && lines.advance().map_err(|cause| (None, cause))? {}
            Ok(Self {
                lines,
                cells: Cells::new(table.separator),
                table: table.clone(),
                names: wanted.iter().map(|wanted| wanted.state.clone()).collect(),
                mark,
                remarks: Remarks::new(label, &table, wanted),
                has_rows: false,
                follows_header: true,
                empty_rows: 0..0,
                held: None,
            })
        };
        let mut log = reader_of(lines)?;
        let mut findings = vec![survey::row_names(head, &table)?];
        if header_line.is_none() {
            findings.push(survey::rows_above(head, &table)?);
            let top = table.header.as_ref().map_or(table.start + 1, |header| header.line);
            for line in head.lines.iter().take_while(|line| line.number < top) {
                log.remarks.read_above(line.number, &line.text).map_err(|cause| (Some(line.number), cause))?;
            }
        }
        findings.into_iter().flatten().for_each(|(line, kind)| log.remarks.doubt(line, kind));

        // A second header puts the rows above it in doubt too, so it is looked for before any is answered.
        let (mut trial, mut values) = (reader_of(head.again())?, Vec::new());
        match std::iter::from_fn(|| trial.next_row(&mut values).transpose()).find_map(Result::err) {
            Some(fault @ (_, Cause::SecondHeader { .. })) => Err(fault),
            _ => Ok(log),
        }
    }

    fn next_state(&mut self, values: &mut Vec<f32>) -> Next {
        if self.held.is_none() {
            let (start, next) = (values.len(), self.next_row(values));
            if self.empty_rows.is_empty() {
                return next;
            }
            if next == Ok(None) {
                self.remarks.doubt(std::mem::take(&mut self.empty_rows).start, DoubtKind::EmptyRowsAtEnd);
                return next;
            }
            self.held = Some((next, values.split_off(start)));
        }
        if let Some(line) = self.empty_rows.next() {
            values.extend(self.names.iter().map(|_| f32::NAN));
            return Ok(Some(line));
        }
        let (next, state) = self.held.take().unwrap_or((Ok(None), Vec::new()));
        values.extend(state);
        next
    }

    /// The next row that has any text in it.
    fn next_row(&mut self, values: &mut Vec<f32>) -> Next {
        let start = values.len();
        loop {
            let line = self.lines.number + 1;
            let at_line = |cause| (Some(line), cause);
            if !self.lines.advance().map_err(at_line)? {
                let header = self.table.header.as_ref().map(|header| header.line);
                return if self.has_rows { Ok(None) } else { Err((header, Cause::NoRows)) };
            }
            let mut broken = None;
            if !cells::is_comment(&self.lines.text) {
                self.split_row().map_err(at_line)?;
                if self.cells.iter().all(<[u8]>::is_empty) {
                    self.note_empty_row(line);
                    continue;
                }
                let Err(cause) = self.parse_row(values) else {
                    (self.has_rows, self.follows_header) = (true, false);
                    return Ok(Some(line));
                };
                values.truncate(start);
                broken = Some(cause);
            }
            let remark = self.remarks.read(line, &self.lines.text, self.has_rows, self.follows_header);
            match (remark.map_err(at_line)?, broken) {
                (Remark::BrokenRow, Some(cause)) => return Err(at_line(cause)),
                (remark, _) => self.follows_header |= remark == Remark::Header,
            }
        }
    }

    /// A quoted cell may go on over further lines, as long as those are not rows themselves.
    fn split_row(&mut self) -> Result<(), Cause> {
        let first = self.lines.number;
        while self.cells.split(&self.lines.text).is_open {
            if self.lines.number - first + 1 >= MAX_ROW_LINES as u64 || !self.lines.join_next()? {
                return Err(Cause::OpenQuote);
            }
        }
        if self.lines.number > first {
            if cells::swallows_rows(&self.lines.text, self.table.separator, *self.table.width.start()) {
                return Err(Cause::OpenQuote);
            }
            self.remarks.doubt(first, DoubtKind::LineBreakInQuotes);
        }
        Ok(())
    }

    fn note_empty_row(&mut self, line: u64) {
        let (text, width) = (&self.lines.text, *self.table.width.start());
        if self.cells.len() > 1 || text.contains(&b'"') {
            self.empty_rows = if self.empty_rows.is_empty() {
                line..line + 1
            } else {
                self.empty_rows.start..self.empty_rows.end + 1
            };
        } else if width == 1 || self.table.separator == SPACES && text.len() + 1 == width {
            self.remarks.doubt(line, DoubtKind::BlankLine);
        }
    }

    /// A cell too many or too few could shift a state into another column.
    fn parse_row(&mut self, values: &mut Vec<f32>) -> Result<(), Cause> {
        let (width, widest, cells) = (*self.table.width.start(), *self.table.width.end(), self.cells.len());
        if cells < width {
            return Err(Cause::ShortRow { width, cells });
        }
        if cells > widest && self.cells.iter().skip(widest).any(|cell| !cell.is_empty()) {
            return Err(Cause::LongRow { width, cells, separator: self.table.separator.into() });
        }
        for (&index, state) in self.table.indices.iter().zip(&self.names) {
            let cell = self.cells.get(index);
            let cause = |fault| Cause::Number { state: state.clone(), text: excerpt(cell), fault };
            values.push(self.mark.parse(cell).map_err(cause)?);
        }
        Ok(())
    }
}

fn refuse(label: &str, (line, cause): Fault) -> StateLogError {
    StateLogError { log: Some(label.into()), line, cause }
}
