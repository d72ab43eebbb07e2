//! How large a closed loop may be.

pub use roacert_runtime::format::{
    MAX_DELAY, MAX_HELD, MAX_NETWORK_INPUTS, MAX_NETWORK_OUTPUTS, MAX_RANGED, MAX_STATES,
};

/// Most disturbances. Each state may have an error besides.
pub const MAX_DISTURBANCES: usize = 32;

/// Most nodes in the expression graph: room for 100,000 operations, with a number for each.
pub const MAX_NODES: usize = 250_000;

/// Most weights in a network. Each takes three nodes: itself, a product and a sum.
pub const MAX_WEIGHTS: usize = 80_000;
/// The largest ONNX file, in bytes. It may hold more than the network that is used, such as a critic.
pub const MAX_ONNX_BYTES: u64 = 16 << 20;

// A node's index for a state or a held value is a u8, also where a tangent doubles their number.
const _: () = assert!(2 * (MAX_STATES + MAX_HELD) <= u8::MAX as usize);
const _: () = assert!(MAX_RANGED + MAX_DISTURBANCES + MAX_STATES <= u8::MAX as usize);
