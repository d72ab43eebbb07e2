//! A certificate in the forms that firmware builds, flash programmers and analysis scripts take.
//!
//! The same certificate always gives the same text. Exporting proves nothing.

mod json;

pub use json::json;
pub use roacert_verifier::export::{ExportError, Firmware, Foreign, c, confirm, hex, integer, plain_c, rust};
