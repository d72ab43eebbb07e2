//! What the examples share: start-up, flash slots, a meter and a simulated plant.
#![no_std]

pub mod flash;
pub mod meter;
pub mod plant;
pub mod record;

#[cfg(target_arch = "arm")]
pub use cortex_m_rt::entry;
#[cfg(target_arch = "riscv32")]
pub use riscv_rt::entry;

use semihosting::experimental::env::{Args, args};

/// The arguments given to QEMU. The first is the program's name.
pub fn arguments() -> Args<512> {
    args().expect("the arguments fit in 512 bytes")
}

/// Whether the argument `--unsupervised` was given. Any other is refused.
pub fn is_unsupervised() -> bool {
    (&arguments()).skip(1).flatten().inspect(|&argument| assert_eq!(argument, "--unsupervised")).count() > 0
}

/// A seeded xorshift generator, for test states and sensor noise.
pub struct Random(u32);

impl Default for Random {
    fn default() -> Self {
        Self(0x2545_F491)
    }
}

impl Random {
    /// Uniform from -1 to 1.
    pub fn signed(&mut self) -> f32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0.cast_signed() as f32 / i32::MAX as f32
    }
}

/// A fault ends the emulation with a failure instead of hanging it.
#[cfg(target_arch = "arm")]
#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    panic!("hard fault at {:#x}", frame.pc())
}

#[cfg(target_arch = "riscv32")]
#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception(_: &riscv_rt::TrapFrame) -> ! {
    panic!("exception")
}
