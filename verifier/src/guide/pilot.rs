//! The kernel's guide: it sets the pace, keeps the budget, reports progress, and scouts when a proof sticks.

use super::Retreat;
use super::scout::{SAMPLE, Scout};
use crate::kernel::batch::Levels;
use crate::kernel::{Guide, Round, Standing, Task};
use crate::report::{Budget, Failure, Progress, Unproved};
use std::time::Instant;

/// The steps of each worker in the first round, which has one worker, and in the longest.
const FIRST_STEPS: usize = 16;
const MOST_STEPS: usize = 256;
/// In a long proof. Boxes differ in cost, so with one worker each, threads would wait for each other.
const WORKERS_FOR_A_THREAD: usize = 12;
/// Proofs smaller than this are not scouted.
const LONG_PROOF: u64 = 500_000;
/// The boxes that a short cut may take before the general proof is tried.
const SHORT_CUT: u64 = 2_000;
/// After a counterexample, the levels are taken to be right once they have stood for this many boxes.
const PATIENCE: u64 = 50_000;
const OUT_OF_BUDGET: &str = "the budget ran out";

pub struct Pilot<'a> {
    budget: Budget<'a>,
    retreats: bool,
    /// It proposes the levels for the next try.
    pub scout: Scout<'a>,
    /// The boxes that the kernel has examined.
    pub boxes: u64,
    /// During a short cut, the count of boxes at which it is given up.
    short_cut_ends: Option<u64>,
    steps: usize,
    /// The count of boxes when the task began, and the task's own at which it is next scouted.
    began: u64,
    next_estimate: u64,
    /// When the task began.
    started: Instant,
    /// For the whole task; zero before the first estimate.
    expected: u64,
}

impl<'a> Pilot<'a> {
    pub fn new(budget: &Budget<'a>, retreat: Option<Retreat>, levels: Levels) -> Self {
        let (budget, retreats, scout) = (*budget, retreat.is_some(), Scout::new(*budget, retreat, levels));
        Self {
            budget,
            retreats,
            scout,
            boxes: 0,
            short_cut_ends: None,
            steps: 0,
            began: 0,
            next_estimate: 0,
            started: Instant::now(),
            expected: 0,
        }
    }

    /// Finds a counterexample where the kernel is only stuck, or the levels that leave out the whole violation.
    fn investigate(&mut self, task: &Task, standing: Standing) {
        standing.stuck.into_iter().for_each(|stuck| self.scout.give_way(task, stuck));
        // Depth first can follow the very edge of a violation. Breadth first then finds its inside.
        match self.scout.end.take() {
            Some(Unproved::Undecided(edge)) if !self.retreats && self.short_cut_ends.is_none() => {
                self.scout.estimate(task, standing.crew.open(), SAMPLE);
                let inside = self.scout.end.take().filter(|end| matches!(end, Unproved::Refuted(_)));
                self.scout.end = inside.or(Some(Unproved::Undecided(edge)));
            }
            Some(end) => self.scout.end = Some(end),
            None => {
                self.scout.estimate(task, standing.crew.open(), SAMPLE);
                self.scout.dig(task, standing.crew.open(), Round { workers: 1, steps: 1 }, PATIENCE);
                // Starting again costs what is done, so it is worth as much again to find the next violation first.
                let (done, workers) = (self.boxes - self.began, WORKERS_FOR_A_THREAD * rayon::current_num_threads());
                if done > LONG_PROOF {
                    self.scout.dig(task, standing.crew.open(), Round { workers, steps: MOST_STEPS }, done);
                }
            }
        }
    }

    /// Estimates what is left. With a retreat it looks harder once, as a late counterexample wastes more.
    fn look_ahead(&mut self, task: &Task, standing: &Standing) {
        let (done, spent) = (self.boxes - self.began, self.started.elapsed().as_secs_f64());
        let left = self.scout.estimate(task, standing.crew.open(), SAMPLE) as u64;
        let time_left = self.budget.deadline.map(|end| end.saturating_duration_since(Instant::now()).as_secs_f64());
        if time_left.is_some_and(|time_left| spent * left as f64 > time_left * done as f64) {
            // It would be lost whole at the deadline, and a smaller proof may still fit.
            self.scout.end.get_or_insert(undecided(task, OUT_OF_BUDGET));
        } else if self.retreats && self.expected == 0 {
            self.scout.estimate(task, standing.crew.open(), (left as usize / 1500).clamp(SAMPLE, 32 * SAMPLE));
        }
        (self.expected, self.next_estimate) =
            (done.saturating_add(left), done + (left / 2).min(done).max(4 * LONG_PROOF));
        // Only the search for a level ends on a scout's word, so that showing progress changes no outcome.
        self.scout.end.take_if(|_| !self.retreats);
    }
}

impl Guide for Pilot<'_> {
    fn begin(&mut self, task: &Task) -> Result<Round, Unproved> {
        if self.budget.is_out_of_time() {
            return Err(undecided(task, OUT_OF_BUDGET));
        }
        (self.scout.levels, self.started) = (task.levels, Instant::now());
        (self.steps, self.began, self.next_estimate, self.expected) = (FIRST_STEPS, self.boxes, LONG_PROOF, 0);
        Ok(Round { workers: 1, steps: self.steps })
    }

    fn review(&mut self, task: &Task, standing: Standing) -> Result<Round, Unproved> {
        self.boxes += standing.examined;
        let (obligation, done, is_open) = (task.statement.obligation, self.boxes - self.began, standing.crew.is_open());
        if !standing.stuck.is_empty() {
            self.investigate(task, standing);
        } else if is_open && done >= self.next_estimate && (self.retreats || self.budget.progress.is_some()) {
            self.look_ahead(task, &standing);
        }
        if let Some(end) = self.scout.end.take_if(|_| self.short_cut_ends.is_some()).or(self.scout.end.clone()) {
            return Err(end);
        }
        let most = self.short_cut_ends.unwrap_or(u64::MAX).min(self.budget.boxes);
        if is_open && (self.boxes >= most || self.budget.is_out_of_time()) {
            return Err(undecided(task, OUT_OF_BUDGET));
        }
        if self.scout.levels != task.levels {
            return Err(undecided(task, "the levels have to move"));
        }
        if let Some(report) = self.budget.progress.filter(|_| done >= LONG_PROOF) {
            report(Progress { obligation, boxes: done, expected_boxes: self.expected.max(done) });
        }
        let workers = rayon::current_num_threads() * if self.steps == MOST_STEPS { WORKERS_FOR_A_THREAD } else { 1 };
        self.steps = (self.steps + self.steps / 4).min(MOST_STEPS);
        Ok(Round { workers, steps: self.steps })
    }

    fn set_short_cut(&mut self, is_short_cut: bool) {
        self.short_cut_ends = is_short_cut.then_some(self.boxes + SHORT_CUT);
    }

    fn is_stopped(&self) -> bool {
        self.budget.is_out_of_time()
    }
}

pub fn undecided(task: &Task, reason: &'static str) -> Unproved {
    Unproved::Undecided(Failure { obligation: task.statement.obligation, reason, point: None })
}
