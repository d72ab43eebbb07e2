//! What a caller may ask of [`certify`](super::certify).

use super::{Required, Stage};
use crate::device::Device;
use roacert_verifier::certificate::Certificate;
use serde::Serialize;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// How V is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A small network, learned with the verifier in the loop.
    #[default]
    Default,
    /// The published method: 512 neurons, trained and checked on a 50 by 50 grid.
    Paper,
    /// `x'Px`, with `A'P + PA = -I`.
    Quadratic,
    /// `x'Px`, with `A'P + PA = -Q` for a trained Q.
    OptimizedQuadratic,
}

impl Method {
    /// Every method.
    pub const ALL: &[Self] = &[Self::Default, Self::Paper, Self::Quadratic, Self::OptimizedQuadratic];

    /// Its name on the command line and in a certificate.
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Paper => "paper",
            Self::Quadratic => "quadratic",
            Self::OptimizedQuadratic => "optimized-quadratic",
        }
    }
}

/// What to certify, and how. The defaults need no tuning. Each field has a method that sets it:
///
/// ```
/// use roacert::{Method, Options};
/// use std::time::Duration;
///
/// let options = Options::new().method(Method::Quadratic).seed(3).time(Duration::from_secs(90));
/// assert_eq!((options.seed, options.trap), (3, false));
/// ```
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Options<'a> {
    /// How V is found.
    pub method: Method,
    /// Prove a trap rather than a basin.
    pub trap: bool,
    /// An earlier certificate, whose network learning starts from.
    pub from: Option<&'a Certificate>,
    /// States that the set must contain. The search aims at them, and the result tells what it has left out.
    pub contain: Option<&'a Required>,
    /// Unless a run is cut short, the same seed and thread count give the same bytes on the same machine.
    pub seed: u64,
    /// Ends by then, with the best certificate proved so far.
    pub time: Option<Duration>,
    /// Ends once this is set, with the best certificate proved so far.
    pub stop: Option<&'a AtomicBool>,
    /// Where learning runs.
    pub device: Device,
    /// Told of each stage.
    pub progress: Option<&'a (dyn Fn(Stage) + Sync)>,
}

impl<'a> Options<'a> {
    /// The defaults: a basin, by the default method, on the CPU, with no time limit.
    pub fn new() -> Self {
        Self::default()
    }

    /// Finds V by this method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Proves a trap rather than a basin, if `trap` is true.
    pub fn trap(self, trap: bool) -> Self {
        Self { trap, ..self }
    }

    /// Starts learning from the network of an earlier certificate for the same states.
    pub fn from(self, earlier: impl Into<Option<&'a Certificate>>) -> Self {
        Self { from: earlier.into(), ..self }
    }

    /// Aims at a set that contains these states.
    pub fn contain(self, required: impl Into<Option<&'a Required>>) -> Self {
        Self { contain: required.into(), ..self }
    }

    /// Seeds every random choice.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Ends within this time, with the best certificate proved so far.
    pub fn time(self, time: impl Into<Option<Duration>>) -> Self {
        Self { time: time.into(), ..self }
    }

    /// Ends once `stop` is set, with the best certificate proved so far.
    pub fn stop(self, stop: &'a AtomicBool) -> Self {
        Self { stop: Some(stop), ..self }
    }

    /// Learns on this back end.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Tells `listener` of each stage, from any thread.
    pub fn progress(self, listener: &'a (dyn Fn(Stage) + Sync)) -> Self {
        Self { progress: Some(listener), ..self }
    }
}
