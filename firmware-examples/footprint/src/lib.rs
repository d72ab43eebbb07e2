//! Programs that hold nothing but the runtime. They are linked and measured, never run.
//!
//! That they link shows two things. They have no allocator, so nothing allocates; and their panic handler
//! calls a function that does not exist, so no path to a panic is left.
#![no_std]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn a_panic_path_was_linked() -> !;
    }
    a_panic_path_was_linked()
}

/// Inputs that the compiler can know nothing of.
pub struct Inputs {
    pub slot: &'static [u8],
    pub name: &'static str,
    pub state: &'static [f32],
    pub other: &'static [f32],
    pub output: &'static mut [f32],
}

/// Keeps the code that computes `result`.
pub fn keep<T>(result: T) {
    core::hint::black_box(result);
}
