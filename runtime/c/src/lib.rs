//! The roacert runtime for C and C++. `include/roacert.h` is generated from these files.
//!
//! # Safety
//!
//! Every function has the same contract, which heads the header: each pointer is null, or valid for
//! the length given with it.
#![cfg_attr(target_os = "none", no_std)]
#![allow(clippy::missing_safety_doc, reason = "stated once, above")]

mod certificate;
mod comparison;
mod evaluate;
mod storage;
mod supervisor;

/// Nothing calls this, as the link test shows, but a bare-metal library must have one.
#[cfg(target_os = "none")]
#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
