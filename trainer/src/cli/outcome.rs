//! How a command ends.

use std::fmt::Display;
use std::io::{self, Write};

pub use crate::verifier::command::Status;

/// An end with a message for stderr. `?` turns any error into one with [`Status::BadInput`].
#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

/// What every subcommand returns.
pub type Outcome = Result<Status, Failure>;

impl Failure {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Status::BadInput, message)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::bad_input(error)
    }
}

/// Writes a result to stdout, where `println!` would panic on a closed pipe. A reader that has
/// left is no failure: the command goes on to its own status.
pub fn print(result: impl AsRef<[u8]>) -> Result<(), Failure> {
    print_if_read(result.as_ref()).map(drop)
}

/// Like [`print`], and tells whether anything is still reading.
pub fn print_if_read(result: &[u8]) -> Result<bool, Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(result).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::bad_input(format!("can't write the output: {error}"))),
    }
}
