//! Loading a certificate, and what it says of itself.

use crate::storage::{Stored, slice};
use core::ffi::c_char;
use roacert_runtime::{Certificate, Kind, LoadError};

/// Room for a loaded certificate. It points into the certificate's bytes, and may be copied.
#[repr(C)]
pub struct RoacertCertificate {
    opaque: [usize; 64],
}

/// How loading or setting up ended.
#[repr(u32)]
pub enum RoacertStatus {
    /// Done.
    Ok = 0,
    /// The magic bytes are missing: erased flash, or another kind of file.
    NotACertificate,
    /// The format version is not one that this release reads.
    UnknownVersion,
    /// The bytes end before the certificate does.
    Truncated,
    /// The CRC does not match.
    Corrupt,
    /// The content is non-finite, inconsistent or beyond a limit.
    Malformed,
    /// A pointer is null, or the certificate is not loaded.
    BadArgument,
    /// The certificate is of the other kind.
    WrongKind,
    /// There is not one finite, non-negative radius for each state.
    BadRadii,
    /// The re-arm level is not a finite number below c_max.
    BadRearmLevel,
    /// The export holds no probe of a network of that name.
    NoSuchNetwork,
    /// The firmware's network has other sizes or outputs than the certified one.
    OtherNetwork,
}

/// What a certificate proves of its set.
#[repr(u32)]
pub enum RoacertKind {
    /// No certificate is loaded.
    None = 0,
    /// Trajectories converge to an equilibrium.
    Basin,
    /// Trajectories enter an inner set and stay there, perhaps on a cycle.
    Trap,
}

/// UTF-8 inside the certificate's bytes, with no NUL after it: print it with "%.*s".
#[repr(C)]
pub struct RoacertText {
    /// Never null.
    pub data: *const c_char,
    /// In bytes.
    pub length: usize,
}

fn text(text: Option<&str>) -> RoacertText {
    // An empty literal may have no address that C could read.
    let text = text.unwrap_or(&"\0"[..0]);
    RoacertText { data: text.as_ptr().cast(), length: text.len() }
}

pub(crate) unsafe fn loaded<'a>(certificate: *const RoacertCertificate) -> Option<&'a Certificate<'a>> {
    // SAFETY: the header's contract, and `roacert_load` stores this type.
    unsafe { Stored::get(certificate) }
}

/// Validates the certificate at the start of `slot`, which may be longer and have any alignment. Its bytes
/// must stay in place, unchanged, while `certificate` is in use. A failure leaves `certificate` unloaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_load(
    certificate: *mut RoacertCertificate,
    slot: *const u8,
    slot_size: usize,
) -> RoacertStatus {
    let result = Certificate::load(unsafe { slice(slot, slot_size) });
    let stored = unsafe { Stored::put(certificate, result.ok()) };
    match result {
        _ if !stored || slot.is_null() => RoacertStatus::BadArgument,
        Ok(_) => RoacertStatus::Ok,
        Err(error) => refusal(error),
    }
}

pub(crate) fn refusal(error: LoadError) -> RoacertStatus {
    match error {
        LoadError::NotACertificate => RoacertStatus::NotACertificate,
        LoadError::UnknownVersion => RoacertStatus::UnknownVersion,
        LoadError::Truncated => RoacertStatus::Truncated,
        LoadError::Corrupt => RoacertStatus::Corrupt,
        LoadError::Malformed => RoacertStatus::Malformed,
    }
}

/// Whether this is a basin or a trap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_kind(certificate: *const RoacertCertificate) -> RoacertKind {
    match unsafe { loaded(certificate) }.map(Certificate::kind) {
        None => RoacertKind::None,
        Some(Kind::Basin) => RoacertKind::Basin,
        Some(Kind::Trap) => RoacertKind::Trap,
    }
}

/// A hash of the closed loop, which certifying the same file again keeps. `roacert export` prints it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_fingerprint(certificate: *const RoacertCertificate) -> u64 {
    unsafe { loaded(certificate) }.map_or(0, Certificate::fingerprint)
}

/// The system's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_name(certificate: *const RoacertCertificate) -> RoacertText {
    text(unsafe { loaded(certificate) }.map(Certificate::name))
}

/// The length of a state, counting the states that a delay adds, and then the setpoints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_state_count(certificate: *const RoacertCertificate) -> usize {
    unsafe { loaded(certificate) }.map_or(0, Certificate::state_count)
}

/// How many of the last entries of a state are setpoints.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_setpoint_count(certificate: *const RoacertCertificate) -> usize {
    unsafe { loaded(certificate) }.map_or(0, Certificate::setpoint_count)
}

/// The most that one call takes, for firmware to compare with its budget before it accepts an upload.
#[repr(C)]
pub struct RoacertCost {
    /// The multiplications of `roacert_check`, to which its time is nearly proportional.
    pub products: usize,
    /// The same for `roacert_check_box`, with radii of 1 % of the ranges.
    pub box_products: usize,
    /// The operations of the stored dynamics.
    pub operations: usize,
    /// Bytes of stack for any call, on a 32-bit target.
    pub stack: usize,
}

/// What a certificate's calls take at most. Without a certificate, each is `SIZE_MAX`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_cost(certificate: *const RoacertCertificate) -> RoacertCost {
    let cost = unsafe { loaded(certificate) }.map(Certificate::cost);
    let [products, box_products, operations, stack] =
        cost.map_or([usize::MAX; 4], |cost| [cost.products, cost.box_products, cost.operations, cost.stack]);
    RoacertCost { products, box_products, operations, stack }
}

/// The name of the state at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_state_name(certificate: *const RoacertCertificate, index: usize) -> RoacertText {
    text(unsafe { loaded(certificate) }.and_then(|loaded| loaded.state_names().nth(index)))
}

/// The unit of the state at `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_state_unit(certificate: *const RoacertCertificate, index: usize) -> RoacertText {
    text(unsafe { loaded(certificate) }.and_then(|loaded| loaded.state_units().nth(index)))
}

/// The low end of the range of the state at `index`, rounded up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_state_low(certificate: *const RoacertCertificate, index: usize) -> f32 {
    unsafe { loaded(certificate) }.and_then(|loaded| loaded.state_ranges().nth(index)).map_or(f32::NAN, |[low, _]| low)
}

/// The high end of the range of the state at `index`, rounded down.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_state_high(certificate: *const RoacertCertificate, index: usize) -> f32 {
    unsafe { loaded(certificate) }
        .and_then(|loaded| loaded.state_ranges().nth(index))
        .map_or(f32::NAN, |[_, high]| high)
}

/// The level of the proved set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_c_max(certificate: *const RoacertCertificate) -> f32 {
    unsafe { loaded(certificate) }.map_or(f32::NAN, Certificate::c_max)
}

/// A trap's inner level; NaN for a basin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_c_min(certificate: *const RoacertCertificate) -> f32 {
    unsafe { loaded(certificate) }.and_then(Certificate::c_min).unwrap_or(f32::NAN)
}

/// The sampling period in seconds; NaN for a continuous-time controller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_period(certificate: *const RoacertCertificate) -> f32 {
    unsafe { loaded(certificate) }.and_then(Certificate::period).unwrap_or(f32::NAN)
}

/// Ticks between reading the state and applying the output; -1 for a continuous-time controller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_delay(certificate: *const RoacertCertificate) -> i32 {
    unsafe { loaded(certificate) }.and_then(Certificate::delay).map_or(-1, i32::from)
}
