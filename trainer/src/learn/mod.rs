//! Learning V on burn. Nothing here is trusted: the verifier proves what comes out.

pub mod batch;
pub mod bfgs;
pub mod candidate;
pub mod ellipsoid;
mod falsify;
pub mod inner;
pub mod kernel;
pub mod learner;
pub mod loss;
pub mod objective;
pub mod shape;
pub mod training_set;
