//! Stands in for the physical world, and for someone who watches it.

use core::array::from_fn;
use roacert_runtime::{Decision, integer::Place};
use semihosting::{println, process::exit};

/// The state `seconds` later, by one Runge-Kutta step.
pub fn advance<const N: usize>(state: [f32; N], seconds: f32, rates: impl Fn([f32; N]) -> [f32; N]) -> [f32; N] {
    let along = |rate: [f32; N], share: f32| from_fn(|i| state[i] + share * seconds * rate[i]);
    let first = rates(state);
    let second = rates(along(first, 0.5));
    let third = rates(along(second, 0.5));
    let fourth = rates(along(third, 1.0));
    along(from_fn(|i| first[i] + 2.0 * (second[i] + third[i]) + fourth[i]), 1.0 / 6.0)
}

/// Prints each change of controller, and ends the program with status 0 only if the true state never left the set.
pub struct Log {
    period: f32,
    ticks: u32,
    ticks_outside: u32,
    trips: u32,
    decision: Option<Decision>,
}

impl Log {
    /// For a loop with this period.
    pub fn new(period: f32) -> Self {
        Self { period, ticks: 0, ticks_outside: 0, trips: 0, decision: None }
    }

    /// Notes one tick, with the place of the true state.
    pub fn tick(&mut self, decision: Decision, truth: &[f32], place: Place) {
        let before = self.decision.replace(decision);
        if before != Some(decision) {
            println!("{:5.2} s  {decision:?} at {truth:.2?}", self.time());
            self.trips += u32::from(before == Some(Decision::Primary));
        }
        self.ticks += 1;
        self.ticks_outside += u32::from(matches!(place, Place::Invalid | Place::Outside));
    }

    /// Ends with an accident.
    pub fn fail(&self, accident: &str) -> ! {
        println!("{:5.2} s  {accident}", self.time());
        exit(1)
    }

    /// Ends with a summary.
    pub fn finish(self) -> ! {
        println!("trips: {}; ticks outside the set: {} of {}", self.trips, self.ticks_outside, self.ticks);
        exit(i32::from(self.ticks_outside > 0))
    }

    fn time(&self) -> f32 {
        self.ticks as f32 * self.period
    }
}
