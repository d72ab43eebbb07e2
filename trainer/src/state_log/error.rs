//! What a reader says of a log: errors, which end it, and doubts, which don't.

use super::lines::{MAX_HEAD_BYTES, MAX_ROW_BYTES};
use serde::Serialize;

/// Why a log, or one typed state, was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}{cause}", place(log.as_deref(), *line))]
pub struct StateLogError {
    /// The log's label; `None` for a typed state.
    pub log: Option<String>,
    /// The line at fault, from 1, if it is one line.
    pub line: Option<u64>,
    /// What is wrong.
    pub cause: Cause,
}

/// What is wrong with a log. Columns count from 1, and text from the log is cut to 120 characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant and its fields mean")]
#[non_exhaustive]
pub enum Cause {
    #[error("can't be read: {reason}")]
    Unreadable { reason: String },
    #[error("the file is empty")]
    Empty,
    #[error("this is a workbook or an archive; save the sheet as CSV")]
    Workbook,
    #[error("this is not UTF-8 text; save the file with the UTF-8 encoding")]
    Encoding,
    #[error("a row may be at most {} MiB long", MAX_ROW_BYTES >> 20)]
    RowTooLong,

    #[error("a log is read for at least one state")]
    NoStates,
    #[error("no state is called `{name}`{}", roacert_model::names::suggestion(name, states.iter().map(|name| &**name)))]
    UnknownState { name: String, states: Vec<String> },
    #[error("`{state}` is given two columns")]
    MappedTwice { state: String },
    #[error("`{}` and `{}` would both be read from column {column}", states[0], states[1])]
    SharedColumn { states: [String; 2], column: usize },

    #[error(
        "no header{} names the states {}; the log starts with `{start}`",
        if *is_partial { format!(" in the first {} KiB", MAX_HEAD_BYTES >> 10) } else { String::new() },
        listed(names)
    )]
    NoHeader { names: Vec<String>, start: String, is_partial: bool },
    #[error("this line is empty or beyond the first {} KiB, so it can't be the header", MAX_HEAD_BYTES >> 10)]
    NoHeaderLine,
    #[error("the header `{header}` has no column for {}", listed(names))]
    MissingColumns { names: Vec<String>, header: String },
    #[error("the columns {} and {} are both called `{name}`", columns[0], columns[1])]
    DuplicateColumn { name: String, columns: [usize; 2] },
    #[error("the column `{column}` may count time or rows, so it is not taken for the state `{state}`")]
    CounterColumn { column: String, state: String },
    #[error("no row has numbers in the columns {columns:?}")]
    NoNumbers { columns: Vec<usize> },
    #[error("`{text}` is either two cells or one number with a decimal comma; give the log a header")]
    AmbiguousSeparator { text: String },
    #[error("this header differs from the one in line {first}, so the log may hold two tables")]
    SecondHeader { first: u64 },
    #[error("this looks like a row of data, but it stands above the header in line {header}")]
    RowAboveHeader { header: u64 },
    #[error(
        "the column `{state}` is in {written:?}, and the certificate's unit is {unit:?}; \
         convert the values if need be, and correct the unit in the log"
    )]
    Unit { state: String, written: String, unit: String },

    #[error("no states follow this header")]
    NoRows,
    #[error("a quote is never closed in this row, and would swallow the rows below it")]
    OpenQuote,
    #[error("the table has {width} columns, and this row has {cells}; the row is cut short, or a separator is missing")]
    ShortRow { width: usize, cells: usize },
    #[error(
        "the table has {width} columns, and this row has {cells}; give every column a name in the header{}",
        if *separator == ',' { " or, if the numbers have decimal commas, separate them with semicolons" } else { "" }
    )]
    LongRow { width: usize, cells: usize, separator: char },
    #[error(
        "the rows have one cell more than the header, which is either a row name at their start or an empty cell \
         at their end; add a separator to that side of the header"
    )]
    RowNames,
    #[error("`{text}` for `{state}` {fault}")]
    Number { state: String, text: String, fault: NumberFault },
    #[error("the state `{text}` needs {} values, in the order {}", states.len(), states.join(","))]
    ValueCount { text: String, states: Vec<String> },
}

/// Why a cell has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub enum NumberFault {
    /// It is neither a number nor a known way to write a missing value.
    #[error("is not a number; write it like -1234.5, with no unit or thousands separator")]
    NotANumber,
    /// It has a comma in a log of decimal points.
    #[error("has a comma, but other numbers here have a decimal point")]
    Comma,
    /// It has a point in a log of decimal commas.
    #[error("has a point, but other numbers here have a decimal comma")]
    Point,
    /// It is like `1,234`, and no other number shows what a comma means.
    #[error("is ambiguous, as its comma may group thousands; save the log with decimal points")]
    Ambiguous,
}

/// A place where the log could mean something else than what was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}{kind}", place(Some(log), Some(*line)))]
pub struct Doubt {
    /// The log's label.
    pub log: String,
    /// The first line that raised this doubt.
    pub line: u64,
    /// What was assumed.
    pub kind: DoubtKind,
}

/// What a reader assumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant and its fields mean")]
#[non_exhaustive]
pub enum DoubtKind {
    #[error("the column `{column}` is taken for the state `{state}`")]
    LooseName { column: String, state: String },
    #[error("this mentions `{word}`, but the values of `{state}` are taken as they stand, in the certificate's unit")]
    OtherUnit { word: String, state: String },
    #[error("this comment is skipped, like any other, although it has cells like a row, a header or units")]
    CommentLikeRow,
    #[error("this looks like a row, but is skipped as part of another table above the header")]
    RowAboveHeader,
    #[error("the rows have one cell more than the header; it is taken as an empty last cell, not as a row name")]
    ExtraCell,
    #[error("a quoted cell goes on in the next line, which is taken as part of this row")]
    LineBreakInQuotes,
    #[error("blank lines are skipped, although in this log one could be a row of missing values")]
    BlankLine,
    #[error("the empty rows from here to the end are skipped, as a spreadsheet's padding")]
    EmptyRowsAtEnd,
}

/// A cause, and its line if it has one.
pub(super) type Fault = (Option<u64>, Cause);

fn place(log: Option<&str>, line: Option<u64>) -> String {
    match (log, line) {
        (Some(log), Some(line)) => format!("{log}, line {line}: "),
        (Some(log), None) => format!("{log}: "),
        (None, _) => String::new(),
    }
}

fn listed(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// The start of a cell or a line, for a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text.trim_ascii());
    let shown: String = text.chars().take(120).map(|c| if c.is_control() { ' ' } else { c }).collect();
    shown + if text.chars().count() > 120 { "..." } else { "" }
}
