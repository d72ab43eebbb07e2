//! Reads states from a CSV file, as spreadsheets and loggers save it, in constant memory.

mod header;
mod numbers;
mod source;

pub use numbers::parse_state;

use csv::ByteRecord;
use header::Header;
use numbers::{Mark, trimmed};
use roacert_verifier::system::State;
use source::Source;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Why a log was refused. The message names the log, and the line where there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StateLogError(String);

/// The rows of a CSV whose header names the states. `docs/cli.md` lists the forms that it takes.
pub struct StateLog {
    label: String,
    reader: csv::Reader<Source>,
    record: ByteRecord,
    header: Header,
    mark: Mark,
    rows: u64,
}

impl StateLog {
    /// Opens the file at `path`, or standard input for `-`, and finds the column of each of `states`.
    pub fn open(path: &Path, states: &[State]) -> Result<Self, StateLogError> {
        if path == "-" {
            return Self::new("standard input", std::io::stdin(), states);
        }
        let label = path.display().to_string();
        let file = File::open(path).map_err(|error| StateLogError(format!("{label}: can't be read: {error}")))?;
        Self::new(&label, file, states)
    }

    /// Like [`open`](Self::open) for any input, which messages call `label`.
    pub fn new(label: &str, input: impl Read + Send + 'static, states: &[State]) -> Result<Self, StateLogError> {
        let refuse = |cause| StateLogError(format!("{label}: {cause}"));
        let mut source = Source::new(input).map_err(|error| refuse(format!("can't be read: {error}")))?;
        let header = Header::find(source.head(), states).map_err(refuse)?;
        source.skip(header.end);
        let mark = decimal_mark(source.head(), &header);
        let reader = dialect(header.separator).buffer_capacity(1 << 16).from_reader(source);
        Ok(Self { label: label.into(), reader, record: ByteRecord::new(), header, mark, rows: 0 })
    }

    /// Appends the next state to `values`, with NaN for a missing value, and returns its line in the
    /// file; `None` at the end. A log without any state is an error.
    pub fn read(&mut self, values: &mut Vec<f32>) -> Result<Option<u64>, StateLogError> {
        let start = values.len();
        while let Some(line) = self.next_record()? {
            let is_remark = matches!(self.record.as_slice(), [b'#' | b'%', b' ', ..]) && may_be_comment(&self.record);
            if is_remark || self.record.iter().all(|cell| trimmed(cell).is_empty()) {
                continue;
            }
            let Err(cause) = self.parse_record(values) else {
                self.rows += 1;
                return Ok(Some(line));
            };
            values.truncate(start);
            let gives_units = self.rows == 0 && self.header.has_units_in(&self.record);
            if !gives_units && !self.header.is_repeated_in(&self.record) && !may_be_comment(&self.record) {
                return Err(self.refuse(line, &cause));
            }
        }
        match self.rows {
            0 => Err(self.refuse(self.header.line, "no states follow this header")),
            _ => Ok(None),
        }
    }

    fn next_record(&mut self) -> Result<Option<u64>, StateLogError> {
        let first = self.header.line + self.reader.position().line();
        self.reader.get_mut().start_row();
        match self.reader.read_byte_record(&mut self.record) {
            Err(error) => Err(self.refuse(first, &error.to_string())),
            Ok(false) => Ok(None),
            // The source ends in a line break, which ends any row that has no open quote.
            Ok(true) if self.reader.get_ref().is_exhausted() => Err(self.refuse(first, "a quote is never closed")),
            Ok(true) => Ok(Some(self.header.line + self.reader.position().line() - 1)),
        }
    }

    fn parse_record(&mut self, values: &mut Vec<f32>) -> Result<(), String> {
        self.header.check_width(&self.record)?;
        for column in &self.header.columns {
            let cell = &self.record[column.index];
            let in_column = |cause| format!("{} in the column `{}` {cause}", quoted(cell), column.name);
            values.push(self.mark.parse(cell).map_err(in_column)?);
        }
        Ok(())
    }

    fn refuse(&self, line: u64, cause: &str) -> StateLogError {
        StateLogError(format!("{}, line {line}: {cause}", self.label))
    }
}

/// The mark that the states' cells in the first rows show, or else any other cell there.
fn decimal_mark(rows: &[u8], header: &Header) -> Mark {
    let shown = |counts: &dyn Fn(usize) -> bool| {
        dialect(header.separator).from_reader(rows).byte_records().map_while(Result::ok).find_map(|row| {
            row.iter()
                .enumerate()
                .filter(|&(index, _)| counts(index))
                .find_map(|(_, cell)| Mark::shown_by(trimmed(cell)))
        })
    };
    let by_states = shown(&|index| header.columns.iter().any(|column| column.index == index));
    // A spreadsheet turns to semicolons because its commas are decimal marks.
    by_states.or_else(|| shown(&|_| true)).unwrap_or(Mark::Unknown { comma_is_decimal: header.separator == b';' })
}

/// Data may start with `#` too: `#N/A`, `#12` or `#run1`. A line break means that a quote has swallowed rows.
fn may_be_comment(record: &ByteRecord) -> bool {
    let marked = match trimmed(&record[0]) {
        [b'#', next, ..] => !next.is_ascii_digit() && !numbers::is_missing(trimmed(&record[0])),
        [b'#' | b'%', ..] => true,
        _ => false,
    };
    marked && !record.as_slice().contains(&b'\n')
}

/// Rows end at `\n` alone, so that the reader counts lines; a `\r` before it is trimmed like a space.
fn dialect(separator: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).terminator(csv::Terminator::Any(b'\n')).has_headers(false).flexible(true);
    builder
}

/// The start of a cell or a line, for a message.
fn quoted(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(trimmed(text));
    let shown: String = text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().count() > 60 { "..." } else { "" })
}
