//! Two flash slots outside the program's own image.

use core::ffi::CStr;
use core::sync::atomic::{AtomicBool, Ordering};
use semihosting::fs::File;
use semihosting::io::{self, Read};

const SLOT_WORDS: usize = 8 << 10;
/// What erased flash reads as.
const ERASED: u32 = u32::MAX;

/// 32 KiB of flash. Writing takes `&mut`, so no loaded certificate can outlive its bytes.
pub struct Slot(*mut u32);

/// Both slots. It may be called once.
pub fn slots() -> [Slot; 2] {
    unsafe extern "C" {
        static mut _slots: [u32; 2 * SLOT_WORDS];
    }
    static TAKEN: AtomicBool = AtomicBool::new(false);
    assert!(!TAKEN.load(Ordering::Relaxed));
    TAKEN.store(true, Ordering::Relaxed);
    [0, SLOT_WORDS].map(|offset| Slot((&raw mut _slots).cast::<u32>().wrapping_add(offset)))
}

impl Slot {
    /// The whole slot.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the memory map reserves the slot, and it changes only through `&mut self`.
        unsafe { core::slice::from_raw_parts(self.0.cast(), 4 * SLOT_WORDS) }
    }

    /// The same as words.
    pub fn words(&self) -> &[i32] {
        // SAFETY: as above.
        unsafe { core::slice::from_raw_parts(self.0.cast(), SLOT_WORDS) }
    }

    /// Erases the slot, then copies a file of the host's to word `first` on. It stands in for a UART or a radio.
    pub fn receive(&mut self, path: &str, first: usize) -> io::Result<()> {
        let mut name = [0; 513];
        name[..path.len()].copy_from_slice(path.as_bytes());
        let mut file = File::open(CStr::from_bytes_until_nul(&name).or(Err(io::ErrorKind::InvalidInput))?)?;
        self.erase();
        for index in first..=SLOT_WORDS {
            let mut word = ERASED.to_le_bytes();
            match file.read(&mut word)? {
                0 => return Ok(()),
                _ if index < SLOT_WORDS => self.program(index, u32::from_le_bytes(word)),
                _ => {}
            }
        }
        Err(io::ErrorKind::FileTooLarge.into())
    }

    /// Writes one erased word.
    pub fn program(&mut self, index: usize, word: u32) {
        assert!(index < SLOT_WORDS);
        // SAFETY: the word is within the slot.
        unsafe { controller::write(self.0.add(index), word) }
    }

    fn erase(&mut self) {
        for page in (0..SLOT_WORDS).step_by(controller::PAGE_WORDS) {
            // SAFETY: the slot is a whole number of pages.
            unsafe { controller::erase(self.0.add(page)) }
        }
    }
}

/// The nRF51's flash controller, NVMC.
#[cfg(board = "microbit")]
mod controller {
    use core::sync::atomic::{Ordering, compiler_fence};

    pub const PAGE_WORDS: usize = 256;
    const READY: *mut u32 = 0x4001_E400 as _;
    const CONFIG: *mut u32 = 0x4001_E504 as _;
    const ERASEPAGE: *mut u32 = 0x4001_E508 as _;
    const READ_ONLY: u32 = 0;
    const WRITE_ENABLED: u32 = 1;
    const ERASE_ENABLED: u32 = 2;

    pub unsafe fn write(address: *mut u32, word: u32) {
        unsafe { command(WRITE_ENABLED, address, word) }
    }

    pub unsafe fn erase(page: *mut u32) {
        unsafe { command(ERASE_ENABLED, ERASEPAGE, page as u32) }
    }

    unsafe fn command(mode: u32, address: *mut u32, word: u32) {
        unsafe {
            CONFIG.write_volatile(mode);
            address.write_volatile(word);
            while READY.read_volatile() == 0 {}
            CONFIG.write_volatile(READ_ONLY);
        }
        compiler_fence(Ordering::SeqCst);
    }
}

/// RAM that behaves like flash: writing can only clear bits.
#[cfg(not(board = "microbit"))]
mod controller {
    pub const PAGE_WORDS: usize = 1;

    pub unsafe fn write(address: *mut u32, word: u32) {
        unsafe { address.write_volatile(address.read_volatile() & word) }
    }

    pub unsafe fn erase(page: *mut u32) {
        unsafe { page.write_volatile(super::ERASED) }
    }
}
