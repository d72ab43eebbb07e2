//! The cells of a row.

use super::numbers::{is_missing, is_number, trimmed};
use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use std::ops::Range;

/// Stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';
/// Those that can't be part of a number come first.
pub(super) const SEPARATORS: [u8; 5] = [b';', b'\t', b'|', b',', SPACES];

/// Splits rows at one separator, and holds the cells of the last.
pub(super) struct Cells {
    pub separator: u8,
    /// Whether the row ends inside quotes.
    pub is_open: bool,
    reader: csv_core::Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    spans: Vec<Range<usize>>,
}

impl Cells {
    pub fn new(separator: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        Self { separator, is_open: false, reader, bytes: Vec::new(), ends: Vec::new(), spans: Vec::new() }
    }

    pub fn split(&mut self, row: &[u8]) -> &Self {
        if self.separator == SPACES && row.contains(&b'\t') {
            return self.split(&row.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect::<Vec<_>>());
        }
        // There is room for every byte and a cell after each, so the reader never stops early.
        if self.bytes.len() < row.len() + 2 {
            self.bytes.resize(row.len() + 2, 0);
            self.ends.resize(row.len() + 2, 0);
        }
        self.reader.reset();
        let (mut length, mut count) = (0, 0);
        let mut feed = |input: &[u8]| {
            let (result, _, bytes, ends) =
                self.reader.read_record(input, &mut self.bytes[length..], &mut self.ends[count..]);
            (length, count) = (length + bytes, count + ends);
            result == ReadRecordResult::Record
        };
        // Only an open quote keeps a line break from ending the row. Empty input then ends it.
        self.is_open = !row.is_empty() && !feed(row) && !feed(b"\n") && feed(b"");
        self.spans.clear();
        let mut start = 0;
        for &end in &self.ends[..count] {
            if end > start || self.separator != SPACES {
                self.spans.push(start..end);
            }
            start = end;
        }
        self
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Nothing, for a cell beyond the last.
    pub fn get(&self, index: usize) -> &[u8] {
        self.spans.get(index).map_or(&[], |span| &self.bytes[span.clone()])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|span| trimmed(&self.bytes[span.clone()]))
    }

    /// The cells as text. Between spaces, a unit in brackets belongs to the name before it.
    pub fn texts(&self) -> Vec<String> {
        let is_bracketed = |text: &str| text.starts_with(['(', '[']);
        let mut texts: Vec<String> = Vec::new();
        for text in self.iter().map(String::from_utf8_lossy) {
            match texts.last_mut() {
                Some(name) if self.separator == SPACES && is_bracketed(&text) && !is_bracketed(name) => {
                    *name = format!("{name} {text}");
                }
                _ => texts.push(text.into()),
            }
        }
        texts
    }

    pub fn count_numbers(&self) -> usize {
        self.iter().filter(|cell| is_number(cell)).count()
    }
}

/// Whether more than one line of `row` would be a row of `width` cells by itself, if quotes meant nothing.
pub(super) fn swallows_rows(row: &[u8], separator: u8, width: usize) -> bool {
    let mut cells = Cells::new(separator);
    let is_row = |line: &&[u8]| {
        cells.split(&unquoted(line));
        cells.len() >= width && cells.iter().any(|cell| is_number(cell) || is_missing(cell))
    };
    row.split(|&byte| byte == b'\n').filter(is_row).count() > 1
}

pub(super) fn unquoted(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|&byte| byte != b'"').collect()
}

/// What follows a line's leading `#` or `%`, which a spreadsheet may have put in quotes.
fn after_mark(line: &[u8]) -> Option<&[u8]> {
    match line {
        [b'"', b'#' | b'%', rest @ ..] | [b'#' | b'%', rest @ ..] => Some(rest),
        [b' ', ..] => after_mark(&line[line.iter().take_while(|&&byte| byte == b' ').count()..]),
        _ => None,
    }
}

/// Whether a line starts with `#` or `%`. Data may too: `#N/A`, `#12` or `#run1`.
pub(super) fn is_marked(line: &[u8]) -> bool {
    after_mark(line).is_some()
}

/// Whether a line is a comment, whatever else it holds.
pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(after_mark(line), Some([] | [b' ', ..]))
}

/// A line without its comment mark, nor a label after that, as in `# columns: t theta omega`.
pub(super) fn unmarked(line: &[u8]) -> Vec<u8> {
    let Some(rest) = after_mark(line) else { return line.into() };
    let quote = if line.trim_ascii_start().starts_with(b"\"") { &b"\""[..] } else { &[] };
    let rest = &rest[rest.iter().take_while(|byte| b"#% ".contains(byte)).count()..];
    let label = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    [quote, rest[label..].strip_prefix(b": ").unwrap_or(rest)].concat()
}
