//! The answer to "is this state inside?".

use crate::Certificate;
use crate::loops::{rolled, with_room_for};
use crate::network::{Input, Plain};

/// Where a state, or a whole box of states, lies.
///
/// A basin and a trap answer with different variants, so code that waits for one never accepts the other.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Verdict {
    /// A NaN, an infinity, a negative radius or the wrong number of states.
    Invalid,
    /// Not known to be in the proved set.
    Outside,
    /// In the proved set of a basin: the loop converges to its equilibrium from here.
    InBasin {
        /// How far V is below `c_max`, after allowing for rounding. Never negative.
        margin: f32,
    },
    /// In the proved set of a trap: the loop enters `V <= c_min` and stays there.
    InTrap {
        /// How far V is below `c_max`, after allowing for rounding. Never negative.
        margin: f32,
        /// Whether `V <= c_min` is certain already.
        reached: bool,
    },
}

impl Verdict {
    /// Whether the loop is proved to converge to its equilibrium. Never true of a trap.
    pub fn in_basin(self) -> bool {
        matches!(self, Self::InBasin { .. })
    }

    /// Whether the loop is proved to enter a trap's inner set. Never true of a basin.
    pub fn in_trap(self) -> bool {
        matches!(self, Self::InTrap { .. })
    }

    /// The margin in either kind of proved set; `None` when outside or invalid.
    pub fn margin(self) -> Option<f32> {
        match self {
            Self::InBasin { margin } | Self::InTrap { margin, .. } => Some(margin),
            Self::Invalid | Self::Outside => None,
        }
    }
}

/// The greatest computed values of V that prove `V <= c_max` and `V <= c_min`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thresholds {
    outer: f32,
    inner: Option<f32>,
}

impl Thresholds {
    pub(crate) fn new(c_max: f32, c_min: Option<f32>, error_bound: f32) -> Self {
        // One step down undoes a rounding up. The last term changes only a level near zero, where it
        // covers an FPU that flushes the operands here, or those of the later comparison.
        let below = |level: f32| (level - error_bound).next_down() - 8.0 * f32::MIN_POSITIVE;
        Self { outer: below(c_max), inner: c_min.map(below) }
    }

    /// The verdict on states within the ranges whose computed V is at most `value`.
    pub(crate) fn judge(self, value: f32) -> Verdict {
        let margin = self.outer - value;
        match self.inner {
            _ if !(value <= self.outer && margin.is_finite()) => Verdict::Outside,
            None => Verdict::InBasin { margin },
            Some(inner) => Verdict::InTrap { margin, reached: value <= inner },
        }
    }
}

impl Certificate<'_> {
    /// Whether `state` is in the proved set. "In" is exact: no rounding can make it wrong.
    #[inline(never)]
    pub fn check(&self, state: &[f32]) -> Verdict {
        if state.len() != self.state_count() {
            return Verdict::Invalid;
        }
        with_room_for(state.len(), |z| {
            for (input, &x) in rolled(self.network.inputs().zip(state)) {
                // The ranges are finite, so this also stops a NaN or an infinity.
                if !input.holds(x) {
                    return if self.is_valid(state) { Verdict::Outside } else { Verdict::Invalid };
                }
                let _ = z.push(input.scaled(Plain, x));
            }
            self.thresholds.judge(self.network.value_at_scaled(z))
        })
    }
}

impl Input {
    fn holds(self, x: f32) -> bool {
        (rank(self.low)..=rank(self.high)).contains(&rank(x))
    }

    /// Whether the range holds all that can round to `from` or `to`, since rounding keeps order.
    pub(crate) fn holds_strictly(self, from: f32, to: f32) -> bool {
        rank(self.low) < rank(from) && rank(to) < rank(self.high)
    }
}

/// Orders floats as integers, because an FPU that flushes would compare -1e-40 equal to a range end of 0.
fn rank(x: f32) -> i32 {
    let bits = x.to_bits().cast_signed();
    if bits < 0 { i32::MIN.wrapping_sub(bits) } else { bits }
}
