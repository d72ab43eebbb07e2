//! Rust values in memory that C owns, and C's arrays as slices.

use core::mem::MaybeUninit;

/// A value that may be missing. All zeros, as in an untouched C static, mean that it is.
#[repr(C)]
pub(crate) struct Stored<T> {
    tag: u32,
    value: MaybeUninit<T>,
}

/// Unlikely in memory that was never initialised.
const PRESENT: u32 = 0x524F_4143;

impl<T> Stored<T> {
    fn within<S>(storage: *const S) -> *mut Self {
        const { assert!(size_of::<Self>() <= size_of::<S>() && align_of::<Self>() <= align_of::<S>()) };
        storage.cast_mut().cast()
    }

    /// Replaces the value, and tells whether there was storage for it.
    pub(crate) unsafe fn put<S>(storage: *mut S, value: Option<T>) -> bool {
        let stored = match value {
            Some(value) => Self { tag: PRESENT, value: MaybeUninit::new(value) },
            None => Self { tag: 0, value: MaybeUninit::uninit() },
        };
        if !storage.is_null() {
            // SAFETY: the caller's storage is valid, and `within` has checked its size and alignment.
            unsafe { Self::within(storage).write(stored) };
        }
        !storage.is_null()
    }

    pub(crate) unsafe fn get<'a, S>(storage: *const S) -> Option<&'a T> {
        // SAFETY: as in `put`, which alone writes the tag, and only with a value.
        unsafe {
            Self::within(storage).as_ref().filter(|stored| stored.tag == PRESENT).map(|s| s.value.assume_init_ref())
        }
    }

    pub(crate) unsafe fn get_mut<'a, S>(storage: *mut S) -> Option<&'a mut T> {
        // SAFETY: as in `get`.
        unsafe {
            Self::within(storage).as_mut().filter(|stored| stored.tag == PRESENT).map(|s| s.value.assume_init_mut())
        }
    }
}

/// Null gives an empty slice, which is never a valid state or certificate.
pub(crate) unsafe fn slice<'a, T>(data: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's array has this length.
    if data.is_null() { &[] } else { unsafe { core::slice::from_raw_parts(data, length) } }
}
