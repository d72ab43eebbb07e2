//! The numbered lines of a log, decoded, with a start that can be read twice.

use super::Cause;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, BufRead, BufReader, Cursor, Read};

/// The header must lie within this many bytes of the start.
pub const MAX_HEAD_BYTES: usize = 256 << 10;
/// The longest row, in bytes.
pub const MAX_ROW_BYTES: usize = 1 << 20;
/// The most lines that one row may span, through line breaks in quoted cells.
pub const MAX_ROW_LINES: usize = 256;

/// A line that is not blank, from the start of a log.
pub(super) struct Line {
    pub number: u64,
    pub text: Vec<u8>,
}

/// The whole lines among a log's first [`MAX_HEAD_BYTES`].
pub(super) struct Head {
    bytes: Vec<u8>,
    pub lines: Vec<Line>,
    /// Whether the log may go on.
    pub is_partial: bool,
}

impl Head {
    /// Reads the head, and returns it with all lines of `input` from the first on.
    pub fn read(input: impl Read + Send + 'static) -> Result<(Self, Lines), Cause> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut bytes = Vec::new();
        text.by_ref().take(MAX_HEAD_BYTES as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        if [&b"PK\x03\x04"[..], b"\xd0\xcf\x11\xe0", b"\x1f\x8b"].iter().any(|magic| bytes.starts_with(magic)) {
            return Err(Cause::Workbook);
        }
        let all = Lines::new(Cursor::new(bytes.clone()).chain(text));
        let is_partial = bytes.len() == MAX_HEAD_BYTES;
        if is_partial {
            bytes.truncate(memchr::memrchr2(b'\n', b'\r', &bytes).unwrap_or(0));
        }
        let mut head = Self { bytes, lines: Vec::new(), is_partial };
        let mut lines = head.again();
        while lines.advance()? {
            if !lines.text.iter().all(|&byte| byte == b' ') {
                head.lines.push(Line { number: lines.number, text: lines.text.clone() });
            }
        }
        Ok((head, all))
    }

    pub fn again(&self) -> Lines {
        Lines::new(Cursor::new(self.bytes.clone()))
    }
}

/// LF, CRLF and CR each end a line, in any mixture.
pub(super) struct Lines {
    input: BufReader<Box<dyn Read + Send>>,
    /// The current line without its end, or several joined by LF.
    pub text: Vec<u8>,
    /// The number of the last line in `text`, from 1.
    pub number: u64,
    ended_in_cr: bool,
}

impl Lines {
    fn new(input: impl Read + Send + 'static) -> Self {
        let input = BufReader::with_capacity(1 << 16, Box::new(input) as _);
        Self { input, text: Vec::new(), number: 0, ended_in_cr: false }
    }

    /// Moves to the next line, if there is one.
    pub fn advance(&mut self) -> Result<bool, Cause> {
        self.text.clear();
        let found = self.append()?;
        // Files that were joined end to end keep their byte-order marks.
        if self.text.starts_with("\u{feff}".as_bytes()) {
            self.text.drain(..'\u{feff}'.len_utf8());
        }
        Ok(found)
    }

    /// Joins the next line to the current one, if there is one.
    pub fn join_next(&mut self) -> Result<bool, Cause> {
        self.text.push(b'\n');
        self.append()
    }

    fn append(&mut self) -> Result<bool, Cause> {
        let start = self.text.len();
        loop {
            let buffer = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map_err(unreadable)?,
            };
            if std::mem::take(&mut self.ended_in_cr) && buffer.starts_with(b"\n") {
                self.input.consume(1);
                continue;
            }
            let (end, available) = (memchr::memchr2(b'\n', b'\r', buffer), buffer.len());
            self.text.extend_from_slice(&buffer[..end.unwrap_or(available)]);
            self.ended_in_cr = end.is_some_and(|end| buffer[end] == b'\r');
            self.input.consume(end.map_or(available, |end| end + 1));
            if self.text.len() > MAX_ROW_BYTES {
                return Err(Cause::RowTooLong);
            }
            if end.is_some() || available == 0 {
                let found = end.is_some() || self.text.len() > start;
                self.number += u64::from(found);
                return Ok(found);
            }
        }
    }
}

pub(super) fn unreadable(error: io::Error) -> Cause {
    Cause::Unreadable { reason: error.to_string() }
}
