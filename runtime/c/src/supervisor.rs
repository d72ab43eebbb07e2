//! The supervisor.

use crate::certificate::{RoacertCertificate, RoacertKind, RoacertStatus, loaded};
use crate::storage::{Stored, slice};
use roacert_runtime::{Decision, Kind, MAX_PIECES, Settings, SettingsError, Supervisor};

/// Room for a supervisor. It has its own copy of the radii and of the `RoacertCertificate`, but not of
/// the certificate's bytes.
#[repr(C)]
pub struct RoacertSupervisor {
    opaque: [usize; 136],
}

/// How a supervisor decides.
#[repr(C)]
pub struct RoacertSettings {
    /// The claim that the firmware relies on: ROACERT_KIND_BASIN or ROACERT_KIND_TRAP.
    pub kind: u32,
    /// For each state, how far the true state at the next tick can be from the box's centre.
    /// Each must be at least the error of that state's estimate.
    pub radii: *const f32,
    /// The number of radii.
    pub count: usize,
    /// The primary controller gets control back only with V at most this, which must be below c_max.
    pub rearm_level: f32,
    /// For how many ticks in a row that must have held first.
    pub dwell: u32,
    /// Caps the time of a tick, as in `roacert_check_box_within`. Zero is no cap.
    pub max_pieces: usize,
}

/// Which controller acts in this tick. Compare it with each value: as a truth value it means nothing.
#[repr(u32)]
pub enum RoacertDecision {
    /// The estimate is invalid, or further outside the proved set than its error explains. The proof no longer
    /// applies: raise an alarm. The certified controller may still be the best one to run.
    Lost = 0,
    /// The certified controller. The estimate is in the proved set, or within about three radii of it.
    Recovery,
    /// The primary controller. The estimate is in the proved set, and so is the whole box of next states.
    Primary,
}

/// Sets up a supervisor, which starts tripped. After a failure it always answers ROACERT_DECISION_LOST.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_supervisor_init(
    supervisor: *mut RoacertSupervisor,
    certificate: *const RoacertCertificate,
    settings: *const RoacertSettings,
) -> RoacertStatus {
    let (value, status) = match unsafe { new(certificate, settings) } {
        Ok(value) => (Some(value), RoacertStatus::Ok),
        Err(status) => (None, status),
    };
    if unsafe { Stored::put(supervisor, value) } { status } else { RoacertStatus::BadArgument }
}

unsafe fn new<'a>(
    certificate: *const RoacertCertificate,
    settings: *const RoacertSettings,
) -> Result<Supervisor<'a>, RoacertStatus> {
    let (certificate, settings) =
        unsafe { loaded(certificate).zip(settings.as_ref()) }.ok_or(RoacertStatus::BadArgument)?;
    let &RoacertSettings { kind, radii, count, rearm_level, dwell, max_pieces } = settings;
    let max_pieces = if max_pieces == 0 { MAX_PIECES } else { max_pieces };
    let kind = match kind {
        kind if kind == RoacertKind::Basin as u32 => Kind::Basin,
        kind if kind == RoacertKind::Trap as u32 => Kind::Trap,
        _ => return Err(RoacertStatus::WrongKind),
    };
    let settings = Settings { kind, radii: unsafe { slice(radii, count) }, rearm_level, dwell, max_pieces };
    Supervisor::new(*certificate, settings).map_err(|error| match error {
        SettingsError::Kind => RoacertStatus::WrongKind,
        SettingsError::Radii => RoacertStatus::BadRadii,
        SettingsError::RearmLevel => RoacertStatus::BadRearmLevel,
    })
}

/// From now on, a decision of ROACERT_DECISION_LOST is repeated, whatever the state, until
/// `roacert_supervisor_reset`. That includes the last decision. Call it after `roacert_supervisor_init`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_supervisor_latch_lost(supervisor: *mut RoacertSupervisor) -> RoacertStatus {
    let done = unsafe { Stored::get_mut(supervisor) }.map(Supervisor::latch_lost);
    done.map_or(RoacertStatus::BadArgument, |()| RoacertStatus::Ok)
}

/// Clears a latched ROACERT_DECISION_LOST and starts again, tripped. The next one is latched too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_supervisor_reset(supervisor: *mut RoacertSupervisor) -> RoacertStatus {
    let done = unsafe { Stored::get_mut(supervisor) }.map(Supervisor::reset);
    done.map_or(RoacertStatus::BadArgument, |()| RoacertStatus::Ok)
}

/// Decides one tick, with the box centred on `state`: the radii must cover the estimate's error and a
/// period's motion.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_supervisor_update(
    supervisor: *mut RoacertSupervisor,
    state: *const f32,
    count: usize,
) -> RoacertDecision {
    unsafe { roacert_supervisor_update_ahead(supervisor, state, state, count) }
}

/// Decides one tick, with the box centred on `predicted`, the next state if the primary controller acts:
/// the radii must cover the estimate's error, as a period can grow it, and the prediction's own error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn roacert_supervisor_update_ahead(
    supervisor: *mut RoacertSupervisor,
    state: *const f32,
    predicted: *const f32,
    count: usize,
) -> RoacertDecision {
    let (supervisor, state, predicted) =
        unsafe { (Stored::<Supervisor>::get_mut(supervisor), slice(state, count), slice(predicted, count)) };
    match supervisor.map(|supervisor| supervisor.update_ahead(state, predicted)) {
        None | Some(Decision::Lost) => RoacertDecision::Lost,
        Some(Decision::Recovery) => RoacertDecision::Recovery,
        Some(Decision::Primary) => RoacertDecision::Primary,
    }
}
