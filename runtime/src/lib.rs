//! Loads a roacert certificate in place and tells whether a state is inside its proved set.
#![no_std]

mod certificate;
pub mod format;

pub use certificate::Certificate;
pub use format::LoadError;

/// Bounds |runtime tanh - exact tanh| over every f32 input.
pub const TANH_ERROR: f32 = 5e-7;
