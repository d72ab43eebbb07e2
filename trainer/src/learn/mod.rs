//! Learning V on burn. Nothing here is trusted: the verifier proves what comes out.

pub mod batch;
pub mod bfgs;
pub mod candidate;
pub mod effort;
pub mod ground;
mod hunt;
pub mod kernel;
pub mod learner;
pub mod objective;
pub mod shape;
