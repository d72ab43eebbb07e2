//! Counts a call's instructions and stack, under the `qemu` script's clock. Instructions are not cycles.

use core::arch::asm;
use core::hint::black_box;

const PAINT: u32 = 0xC5C5_5C5C;

/// What a call took.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Instructions executed, within 2.
    pub instructions: u32,
    /// Bytes of stack, down to the lowest word written.
    pub stack: usize,
}

impl Cost {
    /// The larger of each.
    pub fn max(self, other: Self) -> Self {
        Self { instructions: self.instructions.max(other.instructions), stack: self.stack.max(other.stack) }
    }
}

/// The cost of `task`, less the instructions of calling one that does nothing.
pub fn measure(task: &mut dyn FnMut()) -> Cost {
    let idle = measure_with_overhead(black_box(&mut || {}));
    let cost = measure_with_overhead(black_box(task));
    Cost { instructions: cost.instructions.saturating_sub(idle.instructions), ..cost }
}

#[inline(never)]
fn measure_with_overhead(task: &mut dyn FnMut()) -> Cost {
    unsafe extern "C" {
        static mut __sheap: u32;
    }
    let bottom = &raw mut __sheap;
    let top: *mut u32;
    // SAFETY: these programs have no heap and no interrupts, so nothing lives between the statics and the
    // stack pointer; this function calls nothing while it paints there.
    unsafe {
        #[cfg(target_arch = "arm")]
        asm!("mov {}, sp", out(reg) top);
        #[cfg(target_arch = "riscv32")]
        asm!("mv {}, sp", out(reg) top);
        let mut word = bottom;
        while word < top {
            word.write_volatile(PAINT);
            word = word.wrapping_add(1);
        }
        let instructions = count(task);
        word = bottom;
        while word < top && word.read_volatile() == PAINT {
            word = word.wrapping_add(1);
        }
        assert!(word > bottom, "the stack overflowed");
        Cost { instructions, stack: top.addr() - word.addr() }
    }
}

/// SysTick runs at the board's clock, and the script's `-icount` gives each instruction a fixed time.
#[cfg(target_arch = "arm")]
#[inline(always)]
fn count(task: &mut dyn FnMut()) -> u32 {
    const MEGAHERTZ: u32 = if cfg!(board = "microbit") { 16 } else { 25 };
    const NANOSECONDS: u32 = if cfg!(board = "microbit") { 32 } else { 64 };
    const CONTROL: *mut u32 = 0xE000_E010_usize as _;
    const RELOAD: *mut u32 = 0xE000_E014_usize as _;
    const CURRENT: *mut u32 = 0xE000_E018_usize as _;
    const ENABLED_ON_CORE_CLOCK: u32 = 0b101;
    const WRAPPED: u32 = 1 << 16;
    // SAFETY: these are SysTick's registers, which nothing else here uses.
    unsafe {
        RELOAD.write_volatile(0x00FF_FFFF);
        CURRENT.write_volatile(0);
        CONTROL.write_volatile(ENABLED_ON_CORE_CLOCK);
        while CURRENT.read_volatile() == 0 {}
        CONTROL.read_volatile();
        let start = CURRENT.read_volatile();
        task();
        let ticks = start - CURRENT.read_volatile();
        assert!(CONTROL.read_volatile() & WRAPPED == 0, "too long for SysTick to count");
        ticks * 125 / (NANOSECONDS / 8 * MEGAHERTZ)
    }
}

#[cfg(target_arch = "riscv32")]
#[inline(always)]
fn count(task: &mut dyn FnMut()) -> u32 {
    let (start, end): (u32, u32);
    // SAFETY: reading a counter has no other effect.
    unsafe { asm!("csrr {}, minstret", out(reg) start) };
    task();
    // SAFETY: as above.
    unsafe { asm!("csrr {}, minstret", out(reg) end) };
    end.wrapping_sub(start)
}
