//! Tells when a trajectory has settled, on a point, a cycle or anything else, without knowing how long that should take.
//!
//! Time is cut into windows, each as long as all before it, and each variable's lowest and highest value in a window is
//! compared with those in the window before. A variable that drifts, however slowly, moves them further each time. One
//! that has settled moves them little, and less each time.

/// A change is little if it is under this share of the variable's swing within the window,
const OF_SWING: f64 = 3e-3;
/// plus this share of the distance from the goal.
const OF_DISTANCE: f64 = 1e-6;
/// A change under this share of the swing may be the error of the steps, and so may grow.
const NOISE: f64 = 1e-4;

/// What is remembered of a trajectory's last windows.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Each variable's lowest and highest value in the last window.
    bounds: Vec<[f64; 2]>,
    /// How far those were from the ones before.
    changes: Vec<f64>,
}

impl History {
    /// Adds a window with these bounds, and tells whether the trajectory has settled. Everything is in half-ranges.
    pub fn settled_after(&mut self, bounds: Vec<[f64; 2]>, distance: f64) -> bool {
        let change = |(old, new): (&[f64; 2], &[f64; 2])| (new[0] - old[0]).abs().max((new[1] - old[1]).abs());
        let changes: Vec<_> = self.bounds.iter().zip(&bounds).map(change).collect();
        let calm = |((&earlier, &change), [low, high]): ((&f64, &f64), &[f64; 2])| {
            let rounding = 1e-14 * (distance + high.abs());
            earlier <= OF_SWING * (high - low) + OF_DISTANCE * distance + rounding
                && change <= earlier.max(NOISE * (high - low) + rounding)
        };
        let settled = !self.changes.is_empty() && self.changes.iter().zip(&changes).zip(&bounds).all(calm);
        *self = Self { bounds, changes };
        settled
    }
}
