//! One step of the branch and bound: a box gives way to boxes that hold all that is not proved of it.

use super::Task;
use super::batch::{Batch, Examiner, Findings, Levels, MOST_CORNERS, Row};
use super::cells::{Cells, Paths};
use crate::enclosure::LANES;
use crate::hints::split;

/// A box that can be neither proved nor divided. It stays open.
pub struct Stuck {
    /// Whether its centre fails a goal. If not, the box is too close to call.
    pub fails: bool,
    /// Whether that makes it a counterexample.
    pub refuted: bool,
    /// Its centre in the cube.
    pub centre: Vec<f64>,
    /// The ends of V at the counterexample, or over the box.
    pub value: [f64; 2],
}

pub struct Worker<'a> {
    slight: &'a [usize],
    /// The statement holds on all that this worker was given, outside these boxes.
    pub open: Cells,
    pub stuck: Vec<Stuck>,
    /// How many boxes it has examined.
    pub examined: u64,
    examiner: Examiner<'a>,
    taken: Cells,
    batch: Batch,
    findings: Findings,
    scratch: Vec<[f64; 2]>,
}

impl<'a> Worker<'a> {
    pub fn new(task: &Task<'a>, open: Cells) -> Self {
        let dimension = task.statement.chart.dimension;
        let rows = vec![[[0.0; LANES]; 2]; dimension];
        Self {
            slight: &task.statement.chart.slight,
            open,
            stuck: Vec::new(),
            examined: 0,
            examiner: (task.examiner)(),
            taken: Cells::none(dimension),
            batch: Batch { levels: task.levels, sides: rows.clone(), path: [0.0; LANES], picks: [0.0; LANES] },
            findings: Findings { remaining: rows, blame: vec![[0.0; LANES]; dimension], ..Findings::default() },
            scratch: vec![[0.0; 2]; dimension],
        }
    }

    /// Examines up to `count` boxes from the top of the stack, and at least one. Depth first keeps it small.
    pub fn step(&mut self, count: usize, levels: Levels) {
        self.open.pop_into(count.min(LANES), &mut self.taken);
        self.batch.levels = levels;
        for lane in 0..LANES {
            let (sides, paths) = self.taken.get(lane.min(self.taken.len() - 1));
            self.batch.path[lane] = paths.next.into();
            self.batch.picks[lane] = if paths.count == 0 { 0.0 } else { MOST_CORNERS.into() };
            for ([middle, radius], [low, high]) in self.batch.sides.iter_mut().zip(sides) {
                // Sides lie in [-1, 1], so each of these operations is off by under 2^-53.
                (middle[lane], radius[lane]) = (0.5 * (low + high), 0.5 * (high - low) + f64::EPSILON);
            }
        }
        (self.examiner)(&self.batch, &mut self.findings);
        self.examined += self.taken.len() as u64;

        let Findings { empty, proved, refuted, .. } = self.findings;
        for lane in (0..self.taken.len()).filter(|lane| empty >> lane & 1 == 0) {
            if proved >> lane & 1 == 1 {
                self.take_next_path(lane);
            } else if refuted >> lane & 1 == 1 {
                self.give_up(lane, true);
            } else {
                self.divide(lane);
            }
        }
    }

    /// The [`Findings::strain`] of the last step.
    pub fn strains(&self) -> Row {
        self.findings.strain
    }

    /// The box is proved on one combination of its corners' sides, and stays open for any others.
    fn take_next_path(&mut self, lane: usize) {
        let (sides, Paths { next, count }) = self.taken.get(lane);
        let count = count.max(1 << self.findings.corners[lane] as u8);
        if next + 1 < count {
            self.open.push((sides, Paths { next: next + 1, count }));
        }
    }

    /// Trims the box to what is still in doubt, and halves it or picks the sides of its corners.
    fn divide(&mut self, lane: usize) {
        let (whole, remaining) = (self.taken.get(lane).0, &self.findings.remaining);
        for (i, trimmed) in self.scratch.iter_mut().enumerate() {
            let ([middle, radius], [from, to]) = (at(&self.batch.sides[i], lane), at(&remaining[i], lane));
            if from > to {
                return;
            }
            // The margins cover two roundings of numbers in [-1, 1].
            let [low, high] = whole[i];
            *trimmed = [low.max(middle + radius * from - f64::EPSILON), high.min(middle + radius * to + f64::EPSILON)];
        }
        if self.batch.picks[lane] == 0.0 && split::is_worth_picking(&self.scratch, self.findings.relaxed[lane]) {
            return self.open.push((&self.scratch, Paths::ALL));
        }
        let blame = |i: usize| self.findings.blame[i][lane] * (remaining[i][1][lane] - remaining[i][0][lane]);
        let Some(axis) = split::axis(&self.scratch, self.slight, blame) else { return self.give_up(lane, false) };
        let [low, high] = self.scratch[axis];
        for half in [[low, 0.5 * (low + high)], [0.5 * (low + high), high]] {
            self.scratch[axis] = half;
            self.open.push((&self.scratch, Paths::RELAXED));
        }
    }

    fn give_up(&mut self, lane: usize, fails: bool) {
        self.open.push(self.taken.get(lane));
        let centre = self.batch.sides.iter().map(|[middle, _]| middle[lane]).collect();
        let (refuted, value) =
            (fails && self.findings.is_conclusive, at(&self.findings.value[usize::from(fails)], lane));
        self.stuck.push(Stuck { fails, refuted, centre, value });
    }
}

fn at(rows: &[[f64; LANES]; 2], lane: usize) -> [f64; 2] {
    [rows[0][lane], rows[1][lane]]
}
