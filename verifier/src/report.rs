//! What a proof may spend, and how it ends.

use crate::system::System;
use fearless_simd::Level;
use serde::Serialize;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// Limits on a proof. One that reaches a limit is undecided.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    /// The most boxes to examine.
    pub boxes: u64,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// Gives up once this is set.
    pub stop: Option<&'a AtomicBool>,
    /// Called now and then during a long search.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Uses only the vector instructions that every processor of this family has, not the best that this one has.
    pub baseline_simd: bool,
}

impl Default for Budget<'_> {
    fn default() -> Self {
        Self { boxes: 10_000_000_000, deadline: None, stop: None, progress: None, baseline_simd: false }
    }
}

impl Budget<'_> {
    /// Whether the deadline has passed, or a stop was asked for.
    pub fn is_out_of_time(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
            || self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    pub(crate) fn simd(&self) -> Level {
        if self.baseline_simd { Level::baseline() } else { Level::new() }
    }
}

/// How far a long search has come.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Progress {
    /// What is being proved.
    pub obligation: Obligation,
    /// Boxes examined so far.
    pub boxes: u64,
    /// The estimated number when done.
    pub expected_boxes: u64,
}

/// One of the statements that together imply a certificate's claim: see `docs/claims.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Obligation {
    /// The certificate is well formed, and its ranges and period are proper constants.
    Form,
    /// The motion is defined on S.
    Defined,
    /// The core lies in S, contracts, and keeps its trajectories.
    Core,
    /// A trap's stored point lies in S.
    Witness,
    /// A digital controller's inner set maps into itself.
    Settled,
    /// V falls on S, outside the core or the inner set.
    Decrease,
    /// No trajectory leaves S through the end of a range.
    Faces,
    /// The constraints hold on S.
    Constraints,
    /// The runtime says "inside" only in S.
    Device,
    /// An estimate that passes the hand-over rule leads into S, whatever a primary controller commands.
    Handover,
}

impl fmt::Display for Obligation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A state, with values for the ranged parameters.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Point {
    /// In the file's units, with any setpoints.
    pub state: Vec<f64>,
    /// In the order of [`System::ranged`](crate::system::System::ranged), without the disturbances.
    pub parameters: Vec<f64>,
}

impl Point {
    /// `name = value` for each state and ranged parameter, with all the digits that f32 has.
    pub fn describe(&self, system: &System) -> String {
        let states = system.states.iter().map(|state| &state.name).zip(&self.state);
        let values = states.chain(system.ranged.iter().map(|ranged| &ranged.name).zip(&self.parameters));
        values.map(|(name, &value)| format!("{name} = {:?}", value as f32)).collect::<Vec<_>>().join(", ")
    }
}

/// An obligation that was not proved.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    /// Which one.
    pub obligation: Obligation,
    /// What went wrong, as a phrase.
    pub reason: &'static str,
    /// The counterexample, or the place where the proof stuck.
    pub point: Option<Point>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.obligation, self.reason)
    }
}

/// How a proof ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum Outcome {
    /// Every obligation holds.
    Proved,
    /// An obligation is false.
    Refuted(Failure),
    /// The budget ran out, or a place was too close to call.
    Undecided(Failure),
}

/// Every [`Outcome`] but success, so that no error can pass for a proof.
#[derive(Clone, Debug)]
pub(crate) enum Unproved {
    Refuted(Failure),
    Undecided(Failure),
}

/// An obligation holds, or this is how the proof ends.
pub(crate) type Proof = Result<(), Unproved>;

impl Outcome {
    pub(crate) fn of(proof: Proof) -> Self {
        match proof {
            Ok(()) => Self::Proved,
            Err(Unproved::Refuted(failure)) => Self::Refuted(failure),
            Err(Unproved::Undecided(failure)) => Self::Undecided(failure),
        }
    }
}

/// The result of a proof.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// How many boxes it examined at the final levels.
    pub boxes: u64,
    /// What made [`tighten`](crate::tighten) move a level, in order.
    pub setbacks: Vec<Failure>,
}

/// What a sample of a proof's boxes shows.
#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    /// Roughly how many boxes the proof takes; none if it fails.
    pub boxes: Option<f64>,
    /// The counterexample that the levels could not give way to, if there was one.
    pub failure: Option<Failure>,
    /// The size of the sample.
    pub examined: u64,
    /// The counterexamples that the levels gave way to.
    pub setbacks: Vec<Failure>,
    /// Places that take the smallest boxes, where V may barely fall.
    pub tight_spots: Vec<Point>,
}
