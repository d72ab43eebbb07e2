//! System files: TOML in, an exact expression graph out. `docs/system-file.md` specifies them.

mod array;
mod builder;
mod compare;
mod document;
mod draft;
mod elements;
mod error;
mod exact;
mod expression;
mod functions;
mod held;
mod lower;
mod networks;
mod operations;
mod parser;
mod print;
mod scope;
mod switches;
mod tables;
mod tokens;

pub use builder::{SystemBuilder, Value, Variable};
pub use compare::differences;
pub use error::{Item, SystemFileError};
pub use print::{Printer, expression_text, expression_text_by_signals};

use crate::system::System;
use encoding_rs_io::DecodeReaderBytesBuilder;
use error::Fault;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The largest system file, in bytes.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// A system file, read and checked.
///
/// ```
/// let file = roacert_model::SystemFile::parse(
///     r#"
///     name = "decay"
///     states = [{ name = "x", range = [-1, "pi/3"] }]
///     dynamics = { x = "-x + x^3" }
///     "#,
/// )?;
/// assert_eq!(file.system.states[0].name, "x");
/// # Ok::<(), roacert_model::SystemFileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SystemFile {
    /// The closed loop, as a certificate stores it.
    pub system: System,
    /// Free text, or nothing.
    pub description: String,
    /// A guess at the equilibrium, one value for each state of `system`.
    pub guess: Vec<f64>,
}

impl SystemFile {
    /// Reads the text of a system file. The path of a network is relative to the working directory.
    pub fn parse(text: &str) -> Result<Self, SystemFileError> {
        Self::parse_in(text, Path::new(""))
    }

    /// The same, with that path relative to `folder`.
    pub fn parse_in(text: &str, folder: &Path) -> Result<Self, SystemFileError> {
        if text.len() > MAX_FILE_BYTES {
            return Err(too_large());
        }
        let text = text.trim_start_matches('\u{feff}');
        document::read(text, folder).and_then(|document| lower::lower(&document)).map_err(|fault| fault.locate(text))
    }

    /// Reads a file in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self, SystemFileError> {
        let folder = path.parent().unwrap_or(path);
        read_text(path).and_then(|text| Self::parse_in(&text, folder)).map_err(|error| error.in_file(path))
    }
}

/// The text of a system file, in any encoding that [`SystemFile::read`] takes.
pub fn read_text(path: &Path) -> Result<String, SystemFileError> {
    let mut bytes = Vec::new();
    File::open(path)
        .map(|file| DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file))
        .and_then(|text| text.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| SystemFileError::new(format!("can't be read: {error}")))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    if bytes.starts_with(&roacert_runtime::format::MAGIC) {
        return Err(SystemFileError::new("this is a certificate, where a system file (TOML) is expected"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let at = error.utf8_error().valid_up_to();
        let fault = Fault::new(at..at, "this is not UTF-8 text; save the file with the UTF-8 encoding");
        fault.locate(&String::from_utf8_lossy(error.as_bytes()))
    })
}

fn too_large() -> SystemFileError {
    SystemFileError::new(format!("a system file may be at most {} MiB", MAX_FILE_BYTES >> 20))
}
