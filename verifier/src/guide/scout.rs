//! Looks ahead of the kernel on copies of its boxes: for their cost, and for counterexamples.

use super::Retreat;
use super::generation::Generation;
use crate::enclosure::LANES;
use crate::enclosure::chart::Chart;
use crate::kernel::batch::Levels;
use crate::kernel::cells::{Cell, Cells, Paths};
use crate::kernel::worker::{Stuck, Worker};
use crate::kernel::{Crew, Round, Statement, Task};
use crate::report::{Budget, Failure, Point, Unproved};
use rayon::prelude::*;
use std::collections::VecDeque;

/// Boxes kept in each generation when the size of a proof is estimated.
pub const SAMPLE: usize = 1024;
/// One in this many of a thinned generation's boxes has its centre examined alone.
const PROBE_SPACING: usize = 8;
/// Fewer boxes are not worth another thread.
const LEAST_SHARE: usize = 16 * LANES;
/// The boxes that an estimate reports.
const TIGHT_SPOTS: usize = 192;

/// What scouting has found so far.
pub struct Scout<'a> {
    budget: Budget<'a>,
    retreat: Option<Retreat>,
    /// Levels that leave out every counterexample met, as far as the retreat allows.
    pub levels: Levels,
    /// What made them move, in order.
    pub setbacks: Vec<Failure>,
    /// A failure that the levels could not give way to.
    pub end: Option<Unproved>,
    pub examined: u64,
    /// The centres of some boxes from each of the latest estimate's last generations.
    pub tight_spots: VecDeque<Point>,
}

impl<'a> Scout<'a> {
    pub fn new(budget: Budget<'a>, retreat: Option<Retreat>, levels: Levels) -> Self {
        Self { budget, retreat, levels, setbacks: Vec::new(), end: None, examined: 0, tight_spots: VecDeque::new() }
    }

    /// Roughly how many boxes the proof of `open` takes. It goes breadth first, and thins each generation
    /// to about `sample` boxes, which then stand for more.
    pub fn estimate(&mut self, task: &Task, open: Cells, sample: usize) -> f64 {
        let (chart, mut generation) = (task.statement.chart, Generation::whole(open));
        let none = || Cells::none(chart.dimension);
        let (mut workers, mut total, mut is_thinned) = (Vec::new(), 0.0, false);
        self.tight_spots.clear();
        while !generation.cells.is_empty() && self.may_go_on() {
            total += generation.count();
            if generation.cells.len() > sample {
                generation.thin(sample, total.ln());
                is_thinned = true;
            }
            let open = &generation.cells;
            for (sides, _) in open.iter().step_by(open.len().div_ceil(LANES).max(1)) {
                let centre: Vec<_> = sides.iter().map(|[low, high]| low.midpoint(*high)).collect();
                self.tight_spots.push_back(point(chart, &centre));
            }
            self.tight_spots.drain(..self.tight_spots.len().saturating_sub(TIGHT_SPOTS));

            let threads = rayon::current_num_threads().min(open.len().div_ceil(LEAST_SHARE));
            workers.resize_with(threads.max(workers.len()), || Worker::new(task, none()));
            let examine = |(thread, worker): (usize, &mut Worker)| {
                let (firsts, mut next) =
                    ((thread * LANES..open.len()).step_by(threads * LANES), Generation::whole(none()));
                for first in firsts.take_while(|_| !self.budget.is_out_of_time()) {
                    generation.step(first..open.len().min(first + LANES), worker, self.levels, &mut next);
                }
                if is_thinned {
                    probe_centres(worker, open.iter().skip(thread).step_by(threads * PROBE_SPACING), self.levels);
                }
                next
            };
            let parts: Vec<_> = workers[..threads].par_iter_mut().enumerate().map(examine).collect();
            generation = Generation::whole(none());
            parts.into_iter().for_each(|part| generation.append(part));
            for worker in &mut workers {
                worker.stuck.drain(..).for_each(|stuck| self.give_way(task, stuck));
                self.examined += std::mem::take(&mut worker.examined);
            }
        }
        total
    }

    /// Goes on depth first, as the kernel would, until the levels have stood for `patience` boxes.
    pub fn dig(&mut self, task: &Task, open: Cells, round: Round, patience: u64) {
        let (mut crew, mut until) = (Crew::new(task, open), self.examined + patience);
        let most = self.examined.saturating_add(self.budget.boxes);
        while crew.is_open() && self.examined < until.min(most) && self.may_go_on() {
            let (examined, stuck) = crew.run(task, round, self.levels, &|| self.budget.is_out_of_time());
            self.examined += examined;
            if !stuck.is_empty() {
                until = self.examined + patience;
            }
            stuck.into_iter().for_each(|stuck| self.give_way(task, stuck));
        }
    }

    pub fn may_go_on(&self) -> bool {
        self.end.is_none() && self.examined < self.budget.boxes.saturating_mul(2) && !self.budget.is_out_of_time()
    }

    /// Moves a level past a counterexample, or past a box too close to call, or else notes the end.
    pub fn give_way(&mut self, task: &Task, Stuck { fails, refuted, centre, value }: Stuck) {
        let Statement { obligation, denial, .. } = task.statement;
        let doubt = if fails { "the disturbances may be too strong there" } else { "too close to call" };
        let reason = if refuted { denial } else { doubt };
        let failure = Failure { obligation, reason, point: Some(point(task.statement.chart, &centre)) };
        match self.retreat.and_then(|retreat| retreat.past(obligation, value, self.levels)) {
            Some(levels) if levels == self.levels => {}
            Some(levels) => {
                self.setbacks.push(failure);
                self.levels = levels;
            }
            None if matches!(self.end, Some(Unproved::Refuted(_))) => {}
            None if refuted => self.end = Some(Unproved::Refuted(failure)),
            None => _ = self.end.get_or_insert(Unproved::Undecided(failure)),
        }
    }
}

/// Examines the centres of these boxes as points. One that can't be proved makes the worker stick, long before the
/// boxes have shrunk to it. So a region on which a goal is exactly zero, as where every actuator saturates, is soon found.
fn probe_centres<'a>(worker: &mut Worker, boxes: impl Iterator<Item = Cell<'a>>, levels: Levels) {
    let centre = |(sides, _): Cell| sides.iter().map(|[low, high]| [low.midpoint(*high); 2]).collect();
    let centres: Vec<Vec<_>> = boxes.map(centre).collect();
    for batch in centres.chunks(LANES) {
        batch.iter().for_each(|centre| worker.open.push((centre, Paths::ALL)));
        worker.step(batch.len(), levels);
        worker.open.clear();
    }
}

fn point(chart: &Chart, place: &[f64]) -> Point {
    let parameters = chart.ranged().iter().map(|form| form.at(place)).collect();
    Point { state: chart.arguments().map(|form| form.at(place)).collect(), parameters }
}
