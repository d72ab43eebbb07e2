//! How large a closed loop may be.

pub use roacert_runtime::format::{MAX_HELD, MAX_NODES, MAX_RANGED, MAX_STATES};
