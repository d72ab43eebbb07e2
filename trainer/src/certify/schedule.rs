//! The clock of a run, its progress reports, and the reasons to stop early.

use super::Options;
use crate::tuning::deadline::{FOR_A_RULE, HURRY, OF_TIME_LEFT, SECONDS_PER_TERM, TOLERATED_LAG};
use roacert_verifier::{Budget, Estimate, Progress};
use serde::Serialize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// In a smaller sample of boxes, setting up takes most of the time.
const TIMED_BOXES: u64 = 20_000;
/// What the summary's own proofs may take once the run has been stopped.
const GRACE: Duration = Duration::from_millis(300);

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

/// The only reader of the clock. Every choice that goes by it is made here, so that the schedule can tell
/// whether the run did all that it would have done without a limit.
pub struct Schedule<'a> {
    options: &'a Options<'a>,
    started: Instant,
    cut_short: AtomicBool,
    /// Whether the time limit is shortened for now, to leave some for a hand-over rule.
    is_reserving: AtomicBool,
    /// The seconds that the last estimate took for each box.
    pace: Mutex<Option<f64>>,
    /// The highest coverage that the listener has been told of.
    shown: Mutex<f64>,
}

impl<'a> Schedule<'a> {
    pub fn start(options: &'a Options<'a>) -> Self {
        let [cut_short, is_reserving] = Default::default();
        Self { options, started: Instant::now(), cut_short, is_reserving, pace: None.into(), shown: 0.0.into() }
    }

    /// Holds back a part of the time limit for a hand-over rule, or releases it.
    pub fn reserve(&self, is_reserving: bool) {
        self.is_reserving.store(is_reserving, Ordering::Relaxed);
    }

    pub fn show(&self, stage: Stage) {
        if let Stage::Proved { coverage } = stage {
            let mut shown = self.shown.lock().expect("no holder panics");
            if coverage < *shown {
                return;
            }
            *shown = coverage;
        }
        if let Some(listener) = self.options.progress {
            listener(stage);
        }
    }

    /// A budget that ends with the run.
    pub fn budget(&self) -> Budget<'a> {
        let deadline = self.limit().and_then(|time| self.started.checked_add(time));
        Budget { deadline, stop: self.options.stop, ..Budget::default() }
    }

    /// The same, or one of a moment from now if the run has been stopped.
    pub fn last_budget(&self) -> Budget<'a> {
        if self.is_stopped() {
            Budget { deadline: Some(Instant::now() + GRACE), ..Budget::default() }
        } else {
            self.budget()
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.hurries(self.budget().is_out_of_time())
    }

    /// Whether the run is stopped, or has used `share` of its time limit.
    pub fn is_past(&self, share: f64) -> bool {
        self.is_stopped() || self.hurries(self.time_used() > share)
    }

    /// The share of the time limit at which a step that starts now, and takes `length` of it, ends.
    pub fn after(&self, length: f64) -> f64 {
        self.time_used() + length
    }

    /// How far along to be, from 0 to 1, in rounds that must end by `share` of the time limit.
    pub fn keep_pace(&self, planned: f64, share: f64) -> f64 {
        let by_clock = (self.time_used() / share).min(1.0);
        let is_behind = by_clock > planned + TOLERATED_LAG || by_clock == 1.0 && planned < 1.0;
        if self.hurries(is_behind) { by_clock.powf(HURRY) } else { planned }
    }

    /// Runs an estimate, and notes how long its boxes take.
    pub fn timed(&self, estimate: impl FnOnce(&Budget) -> Estimate) -> Estimate {
        let (started, estimate) = (Instant::now(), estimate(&self.budget()));
        if estimate.examined > TIMED_BOXES {
            *self.pace.lock().expect("no holder panics") =
                Some(started.elapsed().as_secs_f64() / estimate.examined as f64);
        }
        estimate
    }

    /// Forgets how long boxes take, when those of another V come next.
    pub fn forget_pace(&self) {
        *self.pace.lock().expect("no holder panics") = None;
    }

    /// Roughly the share of the time limit that `boxes` take, if each computes so many `terms`; zero without a limit.
    pub fn length_of(&self, boxes: f64, terms: f64) -> f64 {
        let guess = SECONDS_PER_TERM * terms / rayon::current_num_threads() as f64;
        let pace = self.pace.lock().expect("no holder panics").unwrap_or(guess);
        self.limit().map_or(0.0, |time| boxes * pace / time.as_secs_f64())
    }

    /// The `wanted` boxes, or those that fit in `length` of the time limit and in the time left, if they are fewer.
    pub fn allows(&self, wanted: f64, terms: f64, length: f64) -> f64 {
        let (needed, allowed) =
            (self.length_of(wanted, terms), length.min(OF_TIME_LEFT * (1.0 - self.time_used()).max(0.0)));
        if self.hurries(needed > allowed) { wanted * allowed / needed } else { wanted }
    }

    /// A proof ran out of its budget. Under a time limit, it may have given up because it would not have ended in time.
    pub fn note_a_spent_budget(&self) {
        self.hurries(self.options.time.is_some());
    }

    /// Whether the clock or a stop has changed any choice. That includes the verifier's, through the budget.
    pub fn was_cut_short(&self) -> bool {
        self.is_stopped() || self.cut_short.load(Ordering::Relaxed)
    }

    fn limit(&self) -> Option<Duration> {
        self.options
            .time
            .map(|time| if self.is_reserving.load(Ordering::Relaxed) { time - time / FOR_A_RULE } else { time })
    }

    /// The share of the time limit that has passed; zero without one.
    fn time_used(&self) -> f64 {
        self.limit().map_or(0.0, |time| self.started.elapsed().as_secs_f64() / time.as_secs_f64())
    }

    /// Passes on whether the run does less for want of time, and remembers it.
    fn hurries(&self, is_short_of_time: bool) -> bool {
        if is_short_of_time {
            self.cut_short.store(true, Ordering::Relaxed);
        }
        is_short_of_time
    }
}
