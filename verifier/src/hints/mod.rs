//! Choices that a proof is sound for whatever they are: they change only how long it takes, or whether it ends.
//!
//! None of this is trusted. Each function only reads what the trusted code shows it.

pub mod axes;
pub mod bend;
pub mod blame;
pub mod multipliers;
pub mod shear;
pub mod split;
pub mod substeps;
