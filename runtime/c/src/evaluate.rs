//! Verdicts and values at a state.

use crate::certificate::{RoacertCertificate, loaded};
use crate::storage::slice;
use core::ffi::{CStr, c_char};
use roacert_runtime::format::MAX_STATES;
use roacert_runtime::{Certificate, MAX_PIECES, Verdict};

/// Where a state, or a whole box of states, lies. Compare it with the one value that you need.
#[repr(u32)]
pub enum RoacertPlace {
    /// A NaN, an infinity, a negative radius, the wrong number of states, or no certificate.
    Invalid = 0,
    /// Not known to be in the proved set.
    Outside,
    /// In the proved set of a basin: the loop converges to its equilibrium from here.
    InBasin,
    /// In the proved set of a trap: the loop enters V <= c_min and stays there.
    InTrap,
}

/// The answer of a check. It is a struct so that `if (roacert_check(...))` does not compile.
#[repr(C)]
pub struct RoacertVerdict {
    /// Zero is never inside.
    pub place: RoacertPlace,
    /// How far V is below c_max, after allowing for rounding; NaN when outside or invalid.
    pub margin: f32,
    /// Whether V <= c_min is certain. Only ever true in a trap.
    pub reached: bool,
}

fn verdict(verdict: Option<Verdict>) -> RoacertVerdict {
    let (place, margin, reached) = match verdict {
        None | Some(Verdict::Invalid) => (RoacertPlace::Invalid, f32::NAN, false),
        Some(Verdict::Outside) => (RoacertPlace::Outside, f32::NAN, false),
        Some(Verdict::InBasin { margin }) => (RoacertPlace::InBasin, margin, false),
        Some(Verdict::InTrap { margin, reached }) => (RoacertPlace::InTrap, margin, reached),
    };
    RoacertVerdict { place, margin, reached }
}

/// Whether `state` is in the proved set. "In" is exact: no rounding can make it wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_check(
    certificate: *const RoacertCertificate,
    state: *const f32,
    count: usize,
) -> RoacertVerdict {
    verdict(unsafe { loaded(certificate).map(|loaded| loaded.check(slice(state, count))) })
}

/// Whether every state within `radii` of `centre` is in the proved set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_check_box(
    certificate: *const RoacertCertificate,
    centre: *const f32,
    radii: *const f32,
    count: usize,
) -> RoacertVerdict {
    unsafe { roacert_check_box_within(certificate, centre, radii, count, MAX_PIECES) }
}

/// `roacert_check_box` in at most `max_pieces` pieces, and at least one. Fewer pieces are just as sound,
/// take less time and accept fewer boxes.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn roacert_check_box_within(
    certificate: *const RoacertCertificate,
    centre: *const f32,
    radii: *const f32,
    count: usize,
    max_pieces: usize,
) -> RoacertVerdict {
    let (loaded, centre, radii) = unsafe { (loaded(certificate), slice(centre, count), slice(radii, count)) };
    verdict(loaded.map(|loaded| loaded.check_box_within(centre, radii, max_pieces)))
}

/// How many pieces `roacert_check_box` evaluates for these radii, which sets its cost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_box_pieces(
    certificate: *const RoacertCertificate,
    radii: *const f32,
    count: usize,
) -> usize {
    unsafe { loaded(certificate).map_or(0, |loaded| loaded.box_pieces(slice(radii, count))) }
}

/// V at `state`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_value(certificate: *const RoacertCertificate, state: *const f32, count: usize) -> f32 {
    unsafe { loaded(certificate).and_then(|loaded| loaded.value(slice(state, count))) }.unwrap_or(f32::NAN)
}

/// dV/dt by the stored dynamics or, for a digital controller, (V(next tick) - V(state)) / period. It is
/// advisory. V itself goes to `value`, unless that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_v_dot(
    certificate: *const RoacertCertificate,
    state: *const f32,
    count: usize,
    value: *mut f32,
) -> f32 {
    let both = unsafe { loaded(certificate).and_then(|loaded| loaded.value_and_v_dot(slice(state, count))) };
    let (v, v_dot) = both.unwrap_or((f32::NAN, f32::NAN));
    if !value.is_null() {
        unsafe { value.write(v) };
    }
    v_dot
}

/// dV/dt along a measured `derivative` of the state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_v_dot_along(
    certificate: *const RoacertCertificate,
    state: *const f32,
    derivative: *const f32,
    count: usize,
) -> f32 {
    unsafe { loaded(certificate).and_then(|loaded| loaded.v_dot_along(slice(state, count), slice(derivative, count))) }
        .unwrap_or(f32::NAN)
}

/// Writes V's gradient, and tells whether it could. `gradient` may be `state` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_gradient(
    certificate: *const RoacertCertificate,
    state: *const f32,
    gradient: *mut f32,
    count: usize,
) -> bool {
    unsafe { map_state(certificate, state, gradient, count, |loaded, x, out| loaded.gradient(x, out).is_some()) }
}

/// Writes the state one tick later under a digital controller, and tells whether it could. It is
/// advisory. `next` may be `state` itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_predict(
    certificate: *const RoacertCertificate,
    state: *const f32,
    next: *mut f32,
    count: usize,
) -> bool {
    unsafe { map_state(certificate, state, next, count, |loaded, x, out| loaded.predict(x, out).is_some()) }
}

/// Goes through a buffer, since C's output may overlap the input, and must be left alone on failure.
unsafe fn map_state(
    certificate: *const RoacertCertificate,
    state: *const f32,
    output: *mut f32,
    count: usize,
    map: impl FnOnce(&Certificate, &[f32], &mut [f32]) -> bool,
) -> bool {
    let mut buffer = [0.0; MAX_STATES];
    let (Some(loaded), Some(buffer)) = (unsafe { loaded(certificate) }, buffer.get_mut(..count)) else { return false };
    let done = !output.is_null() && map(loaded, unsafe { slice(state, count) }, buffer);
    if done {
        unsafe { output.copy_from_nonoverlapping(buffer.as_ptr(), count) };
    }
    done
}

/// The value at `state` of the system file's signal called `name`, a NUL-terminated string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_signal(
    certificate: *const RoacertCertificate,
    name: *const c_char,
    state: *const f32,
    count: usize,
) -> f32 {
    unsafe { loaded(certificate).and_then(|loaded| loaded.signal(string(name)?, slice(state, count))) }
        .unwrap_or(f32::NAN)
}

/// The value of the system file's constant parameter called `name`, a NUL-terminated string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_parameter(certificate: *const RoacertCertificate, name: *const c_char) -> f32 {
    unsafe { loaded(certificate).and_then(|loaded| loaded.parameter(string(name)?)) }.unwrap_or(f32::NAN)
}

pub(crate) unsafe fn string<'a>(text: *const c_char) -> Option<&'a str> {
    if text.is_null() { None } else { unsafe { CStr::from_ptr(text) }.to_str().ok() }
}
