//! Loads a roacert certificate in place and tells whether a state is inside its proved set.
//!
//! It needs no allocator, never panics, and gives the same verdicts on every target.
//!
//! ```
//! use roacert_runtime::{Certificate, LoadError};
//!
//! fn can_recover(flash_slot: &[u8], state: &[f32]) -> Result<bool, LoadError> {
//!     // Real firmware loads once, at start-up, and checks in every tick.
//!     let certificate = Certificate::load(flash_slot)?;
//!     Ok(certificate.check(state).in_basin())
//! }
//!
//! assert_eq!(can_recover(&[0xFF; 1024], &[0.1, -0.2]), Err(LoadError::NotACertificate));
//! ```
//!
//! Features: `defmt` formats verdicts and errors; `micromath` makes the stored dynamics cheaper and
//! coarser, and changes no verdict.
#![no_std]

mod boxes;
mod certificate;
mod comparison;
mod cost;
mod dynamics;
pub mod format;
pub mod integer;
mod loops;
pub mod network;
mod operations;
mod slope;
mod supervisor;
mod tanh;
mod validate;
mod verdict;

pub use boxes::MAX_PIECES;
pub use certificate::{Certificate, Kind};
pub use comparison::{Mismatch, NETWORK_TOLERANCE, compare_network};
pub use cost::Cost;
pub use dynamics::{Dynamics, MAX_STACK_SCRATCH};
pub use format::LoadError;
pub use supervisor::{Decision, Settings, SettingsError, Supervisor};
pub use tanh::{TANH_ERROR, tanh};
pub use verdict::Verdict;
