//! Loads a roacert certificate in place and tells whether a state is inside its proved set.
#![no_std]

mod certificate;
mod dynamics;
pub mod format;
mod network;
mod slope;
mod tanh;
mod validate;
mod verdict;

pub use certificate::{Certificate, Kind};
pub use format::LoadError;
pub use tanh::{TANH_ERROR, tanh};
pub use verdict::Verdict;
