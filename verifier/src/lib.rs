//! Proves what a roacert certificate claims, from its bytes alone.
//!
//! ```no_run
//! use roacert_verifier::{Budget, Outcome, verify_bytes};
//!
//! let bytes = std::fs::read("pendulum.cert")?;
//! assert_eq!(verify_bytes(&bytes, &Budget::default()).outcome, Outcome::Proved);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! `docs/claims.md` states the claims and the obligations that imply them, and `docs/architecture.md`
//! lists the modules that must be right for a proof to be.

pub mod certificate;
mod entry;
pub mod export;
mod guide;
mod hints;
mod kernel;
pub mod network;
mod obligations;
mod receipt;
mod report;
mod simd;

// These serve roacert's own programs and tests. They are no part of the API, and may change in any release.
#[doc(hidden)]
pub mod algebra;
#[doc(hidden)]
pub mod command;
#[doc(hidden)]
pub mod enclosure;
#[doc(hidden)]
pub mod judge;
#[doc(hidden)]
pub mod region;
#[doc(hidden)]
pub use guide::first_unproved_cube;

pub use entry::{
    verify, verify_bound, verify_bytes, verify_contraction, verify_cores, verify_crossing, verify_each,
    verify_handover, verify_inside, verify_settled,
};
pub use guide::{Retreat, estimate_boxes, tighten};
pub use kernel::piece::Piece;
pub use obligations::{Band, error_bound};
pub use receipt::{Incomplete, Receipt, TRUSTED, combine, verify_piece};
pub use report::{Budget, Estimate, Failure, Obligation, Outcome, Point, Progress, Report};
pub use roacert_model::{graph, system};
