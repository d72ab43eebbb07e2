//! Compares the firmware's own inference with the network that was certified.

use crate::certificate::{RoacertStatus, refusal};
use crate::evaluate::string;
use crate::storage::slice;
use core::ffi::{c_char, c_void};
use roacert_runtime::{Mismatch, compare_network};

/// Computes a network. It gets a state and the network's inputs there, writes the outputs, and may use `context`.
pub type RoacertInference =
    Option<unsafe extern "C" fn(state: *const f32, inputs: *const f32, outputs: *mut f32, context: *mut c_void)>;

/// Has `infer` compute the network called `name`, a NUL-terminated string, at each probe of the export in `slot`.
/// `input_count` and `output_count` are what `infer` reads and writes: it is not called for a network of other sizes,
/// nor for a system without `state_count` states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_compare_network(
    slot: *const u8,
    slot_size: usize,
    name: *const c_char,
    state_count: usize,
    input_count: usize,
    output_count: usize,
    infer: RoacertInference,
    context: *mut c_void,
) -> RoacertStatus {
    let (Some(name), Some(infer), false) = (unsafe { string(name) }, infer, slot.is_null()) else {
        return RoacertStatus::BadArgument;
    };
    let compared = compare_network(unsafe { slice(slot, slot_size) }, name, |state, inputs, outputs| {
        if [state.len(), inputs.len(), outputs.len()] == [state_count, input_count, output_count] {
            // SAFETY: the arrays have the lengths that the caller has named.
            unsafe { infer(state.as_ptr(), inputs.as_ptr(), outputs.as_mut_ptr(), context) };
        }
    });
    match compared {
        Ok(()) => RoacertStatus::Ok,
        Err(Mismatch::Load(error)) => refusal(error),
        Err(Mismatch::NoSuchNetwork) => RoacertStatus::NoSuchNetwork,
        Err(Mismatch::Output { .. }) => RoacertStatus::OtherNetwork,
    }
}
