//! Learns and proves regions of attraction, and writes certificates that a microcontroller can check.

pub mod device;
mod examples;
mod files;
mod names;
pub mod state_log;
pub mod system_file;

pub use examples::EXAMPLES;
pub use files::{CertificateFile, CertificateFileError, check_writable, write_atomically};
pub use names::suggestion;
pub use system_file::{SystemFile, SystemFileError};
