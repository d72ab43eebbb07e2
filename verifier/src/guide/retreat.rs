//! How levels give way to a counterexample.

use crate::kernel::batch::Levels;
use crate::report::Obligation;

/// An inner level rises by at least this share. Closer to its violation, V would take long to fall to it.
const INNER_STEP: f64 = 0.02;

/// How levels give way to a counterexample.
#[derive(Clone, Copy, Debug)]
pub struct Retreat {
    /// How far past the counterexample's value a level moves, as a share of that value.
    pub step: f64,
    /// `c_max` never falls below this.
    pub floor: f32,
    /// In a trap, a failure to fall where V is below this raises `c_min` instead.
    pub inner: f32,
}

impl Retreat {
    /// Levels that leave out a place where V is between `low` and `high`, if such are allowed.
    pub(super) fn past(self, obligation: Obligation, [low, high]: [f64; 2], levels: Levels) -> Option<Levels> {
        if !((low + high).is_finite() && self.step >= 0.0) {
            return None;
        }
        let inner = obligation == Obligation::Settled || obligation == Obligation::Decrease && high < self.inner.into();
        let moved = match levels.c_min {
            Some(c_min) if inner => {
                // A trap's inner set must map into itself, so it has to grow past where it is now.
                let past = if obligation == Obligation::Settled { high.max(c_min.into()) } else { high };
                Levels {
                    c_min: Some(c_min.max(((past + (10.0 * self.step).max(INNER_STEP) * past.abs()) as f32).next_up())),
                    ..levels
                }
            }
            _ => Levels { c_max: levels.c_max.min(((low - self.step * low.abs()) as f32).next_down()), ..levels },
        };
        (moved.c_max >= self.floor && moved.c_min.is_none_or(|c_min| c_min < moved.c_max)).then_some(moved)
    }
}
