//! Hands control to the certified controller before the state can leave the proved set.

use crate::format::MAX_STATES;
use crate::loops::fill;
use crate::{Certificate, Kind};
use heapless::Vec;

/// How a [`Supervisor`] decides. `docs/firmware.md` shows how to choose these.
#[derive(Clone, Copy, Debug)]
pub struct Settings<'a> {
    /// The claim that the firmware relies on. A certificate of the other kind is refused.
    pub kind: Kind,
    /// For each state, how far the true state at the next tick can be from the box's centre.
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
    /// The state is outside or invalid, so the proof no longer applies: use the last resort.
    Lost,
    /// The certified controller. The state is in the proved set.
    Recovery,
    /// The primary controller. Wherever it takes the state within the box, recovery is still proved.
    Primary,
}

/// Lets a primary controller act only while the box of possible next states is in the proved set.
///
/// It starts tripped, and arms itself like after any other trip.
#[derive(Clone, Debug)]
pub struct Supervisor<'a> {
    certificate: Certificate<'a>,
    radii: Vec<f32, MAX_STATES>,
    rearm_level: f32,
    dwell: u32,
    max_pieces: usize,
    /// Calm ticks still to wait for; `None` when armed.
    waiting: Option<u32>,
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
        let mut supervisor =
            Self { certificate, radii: Vec::new(), rearm_level, dwell, max_pieces, waiting: Some(dwell) };
        fill(&mut supervisor.radii, radii.iter().copied());
        Ok(supervisor)
    }

    /// The certificate in force.
    pub fn certificate(&self) -> &Certificate<'a> {
        &self.certificate
    }

    /// Decides one tick, with the box centred on `state`: the radii must cover a period's motion.
    #[inline(always)]
    pub fn update(&mut self, state: &[f32]) -> Decision {
        self.update_ahead(state, state)
    }

    /// Decides one tick, with the box centred on `predicted`, the next state if the primary controller
    /// acts: the radii need only cover that prediction's error.
    // Inlined for the same reason as the box check.
    #[inline(always)]
    pub fn update_ahead(&mut self, state: &[f32], predicted: &[f32]) -> Decision {
        let may_arm = self.waiting.is_none_or(|ticks| ticks == 0);
        let is_safe_ahead =
            may_arm && self.certificate.check_box_within(predicted, &self.radii, self.max_pieces).margin().is_some();
        self.decide(state, is_safe_ahead)
    }

    fn decide(&mut self, state: &[f32], is_safe_ahead: bool) -> Decision {
        let certificate = &self.certificate;
        if self.waiting.is_none() && is_safe_ahead && certificate.is_valid(state) {
            return Decision::Primary;
        }
        // Whatever breaks the calm starts the dwell afresh.
        let waiting = self.waiting.replace(self.dwell);
        let Some(margin) = certificate.check(state).margin() else { return Decision::Lost };
        match waiting.filter(|_| certificate.c_max() - margin <= self.rearm_level) {
            None => {}
            Some(0) if is_safe_ahead => {
                self.waiting = None;
                return Decision::Primary;
            }
            Some(ticks) => self.waiting = Some(ticks.saturating_sub(1)),
        }
        Decision::Recovery
    }
}
