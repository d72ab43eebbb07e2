//! Progress reports, and the reasons to stop early.

use super::Options;
use roacert_verifier::{Budget, Progress};
use std::time::Instant;

/// What [`certify`](super::certify) is doing.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// Simulating states to find the true basin.
    Simulating,
    /// Learning V.
    Learning {
        /// From 0 to 1.
        progress: f64,
    },
    /// In a long proof.
    Proving(Progress),
    /// A better certificate has just been proved.
    Proved {
        /// Its share of the simulated basin.
        coverage: f64,
    },
}

/// The clock and the listener of one run.
pub struct Monitor<'a> {
    pub options: &'a Options<'a>,
    pub started: Instant,
}

impl<'a> Monitor<'a> {
    pub fn show(&self, stage: Stage) {
        if let Some(listener) = self.options.progress {
            listener(stage);
        }
    }

    /// A budget that ends with the run.
    pub fn budget(&self) -> Budget<'a> {
        let deadline = self.options.time.and_then(|time| self.started.checked_add(time));
        Budget { deadline, stop: self.options.stop, ..Budget::default() }
    }

    pub fn is_stopped(&self) -> bool {
        self.budget().is_out_of_time()
    }

    /// The share of the time limit that has passed; zero without one.
    pub fn time_used(&self) -> f64 {
        self.options.time.map_or(0.0, |time| self.started.elapsed().as_secs_f64() / time.as_secs_f64())
    }
}
