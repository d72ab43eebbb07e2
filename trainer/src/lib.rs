//! Learns and proves regions of attraction, and writes certificates that a microcontroller can check.

pub mod certify;
// It serves the two packages that install the command. It is no part of the API.
#[doc(hidden)]
pub mod cli;
pub mod device;
mod examples;
pub mod export;
pub mod files;
pub mod landscape;
mod learn;
pub mod plot;
pub mod report;
pub mod simulate;
pub mod smt;
pub mod state_log;
// The tests set its solver against the verifier. It is no part of the API.
#[doc(hidden)]
pub mod squares;
mod tuning;

pub use certify::{Certified, Method, Options, certify};
pub use examples::EXAMPLES;
pub use files::{check_writable, write_atomically};
pub use roacert_model::names::suggestion;
pub use roacert_model::{SystemFile, SystemFileError, system_file};
pub use roacert_verifier::certificate::{CertificateFile, CertificateFileError};
pub use {roacert_model as model, roacert_runtime as runtime, roacert_verifier as verifier};
