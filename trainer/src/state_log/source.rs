//! The bytes of a log: decoded, with a start that can be read twice, and a bound on each row.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Cursor, Read};

/// The header must lie within this many bytes of the start.
pub(super) const HEAD_BYTES: usize = 256 << 10;
/// The longest row, give or take the CSV reader's buffer.
const MAX_ROW_BYTES: usize = 1 << 20;

pub(super) struct Source {
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read + Send>,
    /// Lines end in `\r` alone, as in Excel's "CSV (Macintosh)".
    carriage_returns: bool,
    row_bytes: usize,
    exhausted: bool,
}

impl Source {
    pub fn new(input: impl Read + Send + 'static) -> io::Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let carriage_returns = !head.contains(&b'\n');
        if carriage_returns {
            to_line_feeds(&mut head);
        }
        let rest = Box::new(text.chain(&b"\n"[..]));
        Ok(Self { head: Cursor::new(head), rest, carriage_returns, row_bytes: 0, exhausted: false })
    }

    /// The unread part of the start.
    pub fn head(&self) -> &[u8] {
        &self.head.get_ref()[self.head.position() as usize..]
    }

    pub fn skip(&mut self, position: u64) {
        self.head.set_position(position);
    }

    pub fn start_row(&mut self) {
        self.row_bytes = 0;
    }

    pub fn is_exhausted(&self) -> bool {
        self.exhausted
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes > MAX_ROW_BYTES {
            let limit = MAX_ROW_BYTES >> 20;
            return Err(io::Error::other(format!("a row may be at most {limit} MiB long; is a quote left open?")));
        }
        let count = (&mut self.head).chain(&mut self.rest).read(buffer)?;
        if self.carriage_returns {
            to_line_feeds(&mut buffer[..count]);
        }
        self.row_bytes += count;
        self.exhausted = count == 0;
        Ok(count)
    }
}

fn to_line_feeds(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
}
