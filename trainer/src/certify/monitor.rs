//! Progress reports, and the reasons to stop early.

use super::Options;
use roacert_verifier::{Budget, Progress};
use serde::Serialize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// A schedule may lag the clock by this share of its length before it is hurried. Its first round always lags.
const TOLERATED_LAG: f64 = 0.1;

/// What [`certify`](super::certify) is doing. It serialises as, for example, `{"stage": "learning", "progress": 0.5}`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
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
        /// Its share of the simulated basin, roughly.
        coverage: f64,
    },
}

/// The clock and the listener of one run. Every choice that goes by the clock is made here, so that it
/// can tell whether the run did all that it would have done without a limit.
pub struct Monitor<'a> {
    pub options: &'a Options<'a>,
    started: Instant,
    cut_short: AtomicBool,
}

impl<'a> Monitor<'a> {
    pub fn start(options: &'a Options<'a>) -> Self {
        Self { options, started: Instant::now(), cut_short: AtomicBool::new(false) }
    }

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

    /// The share of the time limit that has passed; zero without one. A choice that goes by it must
    /// pass through [`Monitor::hurries`].
    pub fn time_used(&self) -> f64 {
        self.options.time.map_or(0.0, |time| self.started.elapsed().as_secs_f64() / time.as_secs_f64())
    }

    /// Passes on whether the run does less for want of time, and remembers it.
    pub fn hurries(&self, is_short_of_time: bool) -> bool {
        if is_short_of_time {
            self.cut_short.store(true, Ordering::Relaxed);
        }
        is_short_of_time
    }

    pub fn is_stopped(&self) -> bool {
        self.hurries(self.budget().is_out_of_time())
    }

    /// Whether the run is stopped, or has used `share` of its time limit.
    pub fn is_past(&self, share: f64) -> bool {
        self.is_stopped() || self.hurries(self.time_used() > share)
    }

    /// The boxes that are `wanted`, or those that fit `in_time` if they are fewer.
    pub fn allows(&self, wanted: f64, in_time: f64) -> f64 {
        if self.hurries(in_time < wanted) { in_time } else { wanted }
    }

    /// How far along to be, from 0 to 1, in a schedule that must end by `share` of the time limit.
    pub fn keep_pace(&self, planned: f64, share: f64) -> f64 {
        let by_clock = (self.time_used() / share).min(1.0);
        let is_behind = by_clock > planned + TOLERATED_LAG || by_clock == 1.0 && planned < 1.0;
        if self.hurries(is_behind) { by_clock } else { planned }
    }

    /// Whether the clock or a stop has changed any choice. That includes the verifier's, through the budget.
    pub fn was_cut_short(&self) -> bool {
        self.is_stopped() || self.cut_short.load(Ordering::Relaxed)
    }
}
