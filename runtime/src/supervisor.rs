//! Hands control to the certified controller before the state can leave the proved set.

use crate::format::MAX_STATES;
use crate::loops::{fill, rolled};
use crate::{Certificate, Kind};
use heapless::Vec;

/// How many radii an estimate may lie outside the set before the state counts as lost. One is the estimate's own
/// error. The rest is for the recovery controller, which acts on that error, and for the curvature of V.
const TOLERANCE: f32 = 3.0;
/// A state that is computed to be within this many radii of a box's centre is in the box, whatever the rounding.
const WITHIN_BOX: f32 = 0.999;

/// How a [`Supervisor`] decides. `docs/radii.md` shows how to choose these.
#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    /// The claim that the firmware relies on. A certificate of the other kind is refused.
    pub kind: Kind,
    /// For each state, how far the true state at the next tick can be from the box's centre.
    /// Each must be at least the error of that state's estimate.
    pub radii: &'a [f32],
    /// The primary controller gets control back only with V at most this, which must be below `c_max`.
    pub rearm_level: f32,
    /// For how many ticks in a row that must have held first.
    pub dwell: u32,
    /// Caps the time of a tick, as in [`Certificate::check_box_within`]. [`MAX_PIECES`](crate::MAX_PIECES) is no cap.
    pub max_pieces: usize,
}

/// Why [`Settings`] were refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum SettingsError {
    /// The certificate is of the other kind.
    Kind,
    /// There is not one finite, non-negative radius for each state.
    Radii,
    /// The re-arm level is not a finite number below `c_max`.
    RearmLevel,
}

impl core::fmt::Display for SettingsError {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str(match self {
            Self::Kind => "the certificate is of the other kind",
            Self::Radii => "each state needs one finite, non-negative radius",
            Self::RearmLevel => "the re-arm level must be finite and below c_max",
        })
    }
}

impl core::error::Error for SettingsError {}

/// Which controller acts in this tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Decision {
    /// The estimate is invalid, or further outside the proved set than its error explains. The proof no longer
    /// applies: raise an alarm. The certified controller may still be the best one to run.
    Lost,
    /// The certified controller. The estimate is in the proved set, or within about three radii of it.
    Recovery,
    /// The primary controller. The estimate is in the proved set, and so is the whole box of next states.
    Primary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The last decision was `Primary`.
    Armed,
    /// So many calm ticks must still pass before the primary controller may act.
    Waiting(u32),
    /// The last decision was `Lost`.
    Lost,
}

/// Lets a primary controller act only while the state and the box of possible next states are in the proved set.
///
/// It starts tripped, and arms itself like after any other trip.
#[derive(Clone, Debug)]
pub struct Supervisor<'a> {
    certificate: Certificate<'a>,
    radii: Vec<f32, MAX_STATES>,
    /// While armed, the centre of the box that the last tick found to be in the set.
    vouched: Vec<f32, MAX_STATES>,
    rearm_level: f32,
    dwell: u32,
    max_pieces: usize,
    phase: Phase,
    latches: bool,
}

impl<'a> Supervisor<'a> {
    /// Checks the settings against the certificate.
    pub fn new(certificate: Certificate<'a>, settings: Settings) -> Result<Self, SettingsError> {
        let Settings { kind, radii, rearm_level, dwell, max_pieces } = settings;
        if kind != certificate.kind() {
            return Err(SettingsError::Kind);
        }
        if !certificate.are_valid_radii(radii) {
            return Err(SettingsError::Radii);
        }
        if !(rearm_level.is_finite() && rearm_level < certificate.c_max()) {
            return Err(SettingsError::RearmLevel);
        }
        let mut supervisor = Self {
            certificate,
            radii: Vec::new(),
            vouched: Vec::new(),
            rearm_level,
            dwell,
            max_pieces,
            phase: Phase::Waiting(dwell),
            latches: false,
        };
        fill(&mut supervisor.radii, radii.iter().copied());
        Ok(supervisor)
    }

    /// The certificate in force.
    pub fn certificate(&self) -> &Certificate<'a> {
        &self.certificate
    }

    /// From now on, a decision of [`Lost`](Decision::Lost) is repeated, whatever the state, until
    /// [`reset`](Self::reset). That includes the last decision, if it was `Lost`.
    pub fn latch_lost(&mut self) {
        self.latches = true;
    }

    /// Clears a latched [`Lost`](Decision::Lost) and starts again, tripped. The next `Lost` is latched too.
    pub fn reset(&mut self) {
        self.phase = Phase::Waiting(self.dwell);
    }

    /// Decides one tick, with the box centred on `state`: the radii must cover the estimate's error and a
    /// period's motion.
    #[inline(always)]
    pub fn update(&mut self, state: &[f32]) -> Decision {
        self.update_ahead(state, state)
    }

    /// Decides one tick, with the box centred on `predicted`, the next state if the primary controller acts: the
    /// radii must cover the estimate's error, as a period can grow it, and the prediction's own error.
    // Inlined for the same reason as the box check.
    #[inline(always)]
    pub fn update_ahead(&mut self, state: &[f32], predicted: &[f32]) -> Decision {
        if let Some(decision) = self.rule_out_primary(state, core::ptr::eq(state, predicted)) {
            return decision;
        }
        let is_safe_ahead =
            self.certificate.check_box_within(predicted, &self.radii, self.max_pieces).margin().is_some();
        if is_safe_ahead {
            self.vouched.clear();
            fill(&mut self.vouched, predicted.iter().copied());
            self.phase = Phase::Armed;
            return Decision::Primary;
        }
        if self.phase == Phase::Armed {
            self.reset();
        }
        Decision::Recovery
    }

    /// The decision, if the present state settles it. Otherwise the box ahead does, and the state is not lost: it
    /// is in the set or, if it `is_centre` of that box, will be checked with it.
    #[inline(never)]
    fn rule_out_primary(&mut self, state: &[f32], is_centre: bool) -> Option<Decision> {
        let waiting = match self.phase {
            Phase::Armed if self.is_near_vouched(state, if is_centre { TOLERANCE } else { WITHIN_BOX }) => return None,
            Phase::Armed => None,
            Phase::Waiting(ticks) => Some(ticks),
            Phase::Lost if self.latches => return Some(Decision::Lost),
            Phase::Lost => Some(self.dwell),
        };
        let Some(margin) = self.certificate.check(state).margin() else {
            if waiting.is_none() && self.is_near_vouched(state, TOLERANCE) || self.is_near_set(state) {
                self.reset();
                return Some(Decision::Recovery);
            }
            self.phase = Phase::Lost;
            return Some(Decision::Lost);
        };
        let ticks = waiting?;
        // Whatever breaks the calm starts the dwell afresh.
        let is_calm = self.certificate.c_max() - margin <= self.rearm_level;
        self.phase = Phase::Waiting(if is_calm { ticks.saturating_sub(1) } else { self.dwell });
        (!is_calm || ticks > 0).then_some(Decision::Recovery)
    }

    /// Whether `state` is within `reach` radii of the vouched box's centre. An invalid one never is.
    fn is_near_vouched(&self, state: &[f32], reach: f32) -> bool {
        let mut sides = rolled(state.iter().zip(&self.vouched).zip(&self.radii));
        state.len() == self.vouched.len() && sides.all(|((x, centre), radius)| (x - centre).abs() <= reach * radius)
    }

    /// Whether moving `state` by up to [`TOLERANCE`] radii can bring it into the ranges and, by V's tangent, down
    /// to `c_max`. It proves nothing, so it chooses only between `Recovery` and `Lost`.
    #[cold]
    #[inline(never)]
    fn is_near_set(&self, state: &[f32]) -> bool {
        let mut slopes = self.radii.clone();
        let Some(mut lowest) = self.certificate.gradient(state, &mut slopes) else { return false };
        let sides = state.iter().zip(self.certificate.state_ranges()).zip(&self.radii).zip(&slopes);
        for (((x, [low, high]), radius), slope) in rolled(sides) {
            let reach = TOLERANCE * radius;
            if x + reach < low || x - reach > high {
                return false;
            }
            lowest -= reach * slope.abs();
        }
        lowest <= self.certificate.c_max()
    }
}
