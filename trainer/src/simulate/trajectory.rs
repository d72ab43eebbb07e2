//! Follows many trajectories to their ends.

use super::Plant;
use super::fleet::Fleet;
use super::rows::BLOCK;
use rayon::prelude::*;

/// Where trajectories should go. Distances are in units of half the ranges.
#[derive(Clone, Debug)]
pub struct Goal {
    /// States to come near to; perhaps none.
    pub centres: Vec<Vec<f64>>,
    /// How near.
    pub radius: f64,
    /// A time in which most arrive, in seconds. Those that take longer are waited for.
    pub horizon: f64,
}

/// How a trajectory ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It reached the goal.
    Arrived,
    /// It left the ranges, broke a constraint, or came where the dynamics are undefined.
    Escaped,
    /// It came to rest, or to a lasting oscillation, away from the goal.
    Settled,
    /// None of those yet, so its fate is unknown.
    UnderWay,
    /// The same, because the stop callback ended the simulation.
    Interrupted,
}

impl End {
    /// Whether the trajectory is known never to reach the goal.
    pub fn is_lost(self) -> bool {
        matches!(self, Self::Escaped | Self::Settled)
    }
}

/// What became of a trajectory.
#[derive(Clone, Debug)]
pub struct Fate {
    /// How it ended.
    pub end: End,
    /// Its last state.
    pub state: Vec<f64>,
    /// When it was there, in seconds.
    pub time: f64,
    /// The integral over time of its squared distance from the goal.
    pub cost: f64,
    /// The work that it took, in Runge-Kutta steps.
    pub steps: f64,
}

/// Tells whether to end early. It is asked from every thread.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

impl Plant {
    /// Simulates from each point to its end, on all threads.
    pub(crate) fn follow(&self, points: &[f64], goal: &Goal, stop: Stop) -> Vec<Fate> {
        self.simulate(points, goal, f64::INFINITY, stop)
    }

    /// Simulates from each point for `duration`, on all threads. Those that neither escape nor settle end under way.
    pub(crate) fn advance(&self, points: &[f64], duration: f64, stop: Stop) -> Vec<Fate> {
        self.simulate(points, &Goal { centres: Vec::new(), radius: 0.0, horizon: f64::INFINITY }, duration, stop)
    }

    fn simulate(&self, points: &[f64], goal: &Goal, duration: f64, stop: Stop) -> Vec<Fate> {
        let share = (points.len() / self.width() / 16).clamp(4 * BLOCK, 128 * BLOCK);
        let follow = |points| Fleet::new(self, goal, duration, stop).follow(points, self.width());
        points.par_chunks(share * self.width()).flat_map_iter(follow).collect()
    }
}
