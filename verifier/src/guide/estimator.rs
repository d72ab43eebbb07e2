//! A guide that scouts each task in place of the kernel.

use super::pilot::undecided;
use super::scout::{SAMPLE, Scout};
use crate::kernel::{Guide, Round, Standing, Task};
use crate::report::{Obligation, Point, Unproved};

pub struct Estimator<'a> {
    pub scout: Scout<'a>,
    /// The sum of the estimates so far.
    pub boxes: f64,
    pub tight_spots: Vec<Point>,
    is_short_cut: bool,
}

impl<'a> Estimator<'a> {
    pub fn new(scout: Scout<'a>) -> Self {
        Self { scout, boxes: 0.0, tight_spots: Vec::new(), is_short_cut: false }
    }
}

impl Guide for Estimator<'_> {
    fn begin(&mut self, task: &Task) -> Result<Round, Unproved> {
        // Samples can't tell whether a short cut holds.
        if self.is_short_cut {
            return Err(undecided(task, "a short cut is not estimated"));
        }
        let (before, cube) = (self.scout.examined, task.tiles.clone());
        // The other obligations have many tasks, and a small part of the boxes.
        let sample = if task.statement.obligation == Obligation::Decrease { SAMPLE } else { SAMPLE / 4 };
        self.boxes += self.scout.estimate(task, cube, sample);
        if self.scout.examined - before > SAMPLE as u64 / 4 {
            self.tight_spots.extend(self.scout.tight_spots.drain(..));
        }
        if self.scout.may_go_on() {
            Ok(Round { workers: 0, steps: 0 })
        } else {
            Err(undecided(task, "the estimate ended"))
        }
    }

    fn review(&mut self, task: &Task, _: Standing) -> Result<Round, Unproved> {
        Err(undecided(task, "an estimate proves nothing"))
    }

    fn set_short_cut(&mut self, is_short_cut: bool) {
        self.is_short_cut = is_short_cut;
    }

    fn is_stopped(&self) -> bool {
        true
    }
}
