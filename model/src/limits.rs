//! How large a closed loop may be.

pub use roacert_runtime::format::{MAX_HELD, MAX_RANGED, MAX_STATES};

/// Most nodes in the expression graph: room for 100,000 operations, with a number for each.
pub const MAX_NODES: usize = 250_000;

// A node's index for a state or a held value is a u8, also where a tangent doubles their number.
const _: () = assert!(2 * (MAX_STATES + MAX_HELD) <= u8::MAX as usize);
