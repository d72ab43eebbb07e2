//! A certificate in the forms that firmware builds, flash programmers and analysis scripts take.
//!
//! The same certificate always gives the same text. Exporting proves nothing.

mod constants;
mod hex;
mod json;
mod source;

pub use hex::hex;
pub use json::json;
pub use source::{c, rust};

/// Why a certificate can't be exported as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExportError {
    /// The certificate would run past the end of a 32-bit address space.
    #[error("{length} bytes at {address:#010x} would run past the last 32-bit address")]
    Address {
        /// Where it was to start.
        address: u32,
        /// Its length.
        length: usize,
    },
    /// The prefix can't start an identifier.
    #[error("the prefix {0:?} must start with an ASCII letter, and go on with letters, digits and `_`")]
    Prefix(String),
    /// Two states or parameters would get the same constant.
    #[error("two states or parameters would both be called {0} in source code: rename one")]
    NameClash(String),
}
