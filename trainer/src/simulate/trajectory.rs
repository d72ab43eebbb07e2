//! Follows many trajectories to their ends.

use super::fleet::Fleet;
use super::rows::BLOCK;
use super::{Ellipsoid, Plant};
use nalgebra::DMatrix;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

/// The radii that a goal may be widened to, in half-ranges, and the states that are tried on each rim.
const RADII: [f64; 3] = [0.05, 0.015, 0.005];
const RIM_STATES: usize = 256;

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

    /// The goal with a wider radius, if all states on that rim go on to arrive. Where a core is tiny, most of a
    /// trajectory's steps would be spent on its way from there.
    pub(super) fn widened(&self, goal: &Goal, parameters: &[f64], stop: Stop) -> Goal {
        let [centre] = &goal.centres[..] else { return goal.clone() };
        let moving = |(i, half): (usize, f64)| if i < self.moving() { half } else { 0.0 };
        let halves = Vec::from_iter(self.half_ranges().into_iter().enumerate().map(moving));
        let ball = Ellipsoid { centre: centre.clone().into(), axes: DMatrix::from_diagonal(&halves.into()) };
        let arrives_from = |&radius: &f64| {
            let random = &mut Pcg64Mcg::seed_from_u64(0);
            let on_rim = |_| {
                let state = ball.state_at(1.0, random);
                let share = radius / self.distance(state.as_slice(), centre);
                Vec::from(ball.centre.lerp(&state, share).data)
            };
            let rim = Vec::from_iter((0..RIM_STATES).flat_map(on_rim));
            self.follow(&self.points(&rim, parameters), goal, stop).iter().all(|fate| fate.end == End::Arrived)
        };
        let radius = RADII.into_iter().filter(|&radius| radius > 2.0 * goal.radius).find(arrives_from);
        Goal { radius: radius.unwrap_or(goal.radius), ..goal.clone() }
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
