//! Learns and proves regions of attraction, and writes certificates that a microcontroller can check.

pub mod certify;
pub mod device;
mod examples;
pub mod export;
mod files;
pub mod landscape;
mod learn;
mod names;
pub mod plot;
pub mod simulate;
pub mod smt;
pub mod state_log;
pub mod system_file;

pub use certify::{Certified, Method, Options, certify};
pub use examples::EXAMPLES;
pub use files::{CertificateFile, CertificateFileError, check_writable, write_atomically};
pub use names::suggestion;
pub use system_file::{SystemFile, SystemFileError};
pub use {roacert_runtime as runtime, roacert_verifier as verifier};
