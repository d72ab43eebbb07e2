//! What a proof may spend, and how it ends.

use fearless_simd::Level;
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
    /// The instruction set; by default the best that the processor has.
    pub simd: Level,
}

impl Default for Budget<'_> {
    fn default() -> Self {
        Self { boxes: 10_000_000_000, deadline: None, stop: None, progress: None, simd: Level::new() }
    }
}

impl Budget<'_> {
    /// Whether the deadline has passed, or a stop was asked for.
    pub fn is_out_of_time(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
            || self.deadline.is_some_and(|end| Instant::now() >= end)
    }
}

/// How far a long search has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being proved.
    pub obligation: Obligation,
    /// Boxes examined so far.
    pub boxes: u64,
    /// The estimated number when done.
    pub expected_boxes: u64,
}

/// One of the statements that together imply a certificate's claim: see `docs/claims.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obligation {
    /// The certificate is well formed, and its ranges and period are proper constants.
    Form,
    /// The motion is defined on S.
    Defined,
    /// The core lies in S, contracts, and keeps its trajectories.
    Core,
    /// A trap's stored point lies in S.
    Witness,
    /// A digital trap's inner set maps into itself.
    Settled,
    /// V falls on S, outside the core or the inner set.
    Decrease,
    /// No trajectory leaves S through the end of a range.
    Faces,
    /// The constraints hold on S.
    Constraints,
    /// The runtime says "inside" only in S.
    Device,
}

impl fmt::Display for Obligation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A state, with values for the ranged parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    /// In the file's units.
    pub state: Vec<f64>,
    /// In the order of [`System::ranged`](crate::system::System::ranged).
    pub parameters: Vec<f64>,
}

/// An obligation that was not proved.
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// Every obligation holds.
    Proved,
    /// An obligation is false.
    Refuted(Failure),
    /// The budget ran out, or a place was too close to call.
    Undecided(Failure),
}

/// The result of a proof.
#[derive(Clone, Debug)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// How many boxes it examined.
    pub boxes: u64,
    /// What made [`tighten`](crate::tighten) move a level, in order.
    pub setbacks: Vec<Failure>,
}

/// What a sample of a proof's boxes shows.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// Roughly how many boxes the proof takes; none if it fails.
    pub boxes: Option<f64>,
    /// The size of the sample.
    pub examined: u64,
    /// The counterexamples that the levels gave way to.
    pub setbacks: Vec<Failure>,
    /// Places that take the smallest boxes, where V may barely fall.
    pub tight_spots: Vec<Point>,
}
