//! The branch and bound that serves every obligation: it covers a chart's cube with boxes on which
//! the judge proves the statement.
//!
//! Workers run in rounds and meet in a fixed order, so the result does not depend on timing.

use crate::enclosure::LANES;
use crate::enclosure::chart::Chart;
use crate::judge::{Judge, Levels};
use crate::report::{Budget, Failure, Obligation, Outcome, Point, Progress};
use fearless_simd::prelude::*;
use rayon::prelude::*;
use roacert_runtime::format::{MAX_RANGED, MAX_STATES};
use std::collections::VecDeque;

/// A box with no side longer than this is too close to call.
const SMALLEST_SIDE: f64 = 1.0 / (1 << 26) as f64;
/// No side is halved while another is this many times longer, whatever the judge blames.
const MOST_ASPECT: f64 = 256.0;
/// Batches of boxes that a worker examines in a round, at most.
const LONGEST_ROUND: usize = 256;
/// In a long search. Boxes differ in cost, so with one worker each, threads would wait for each other.
const WORKERS_FOR_A_THREAD: usize = 12;
/// Boxes kept in each generation when the size of a search is estimated.
const SAMPLE: usize = 2048;
/// The boxes that an estimate reports.
const TIGHT_SPOTS: usize = 192;
/// Searches smaller than this report no progress.
const LONG_SEARCH: u64 = 500_000;

/// How levels give way to a counterexample. Boxes proved before stay proved, since the set that
/// their hypotheses describe only shrinks.
#[derive(Clone, Copy, Debug)]
pub struct Retreat {
    /// How far past the counterexample's value a level moves, as a share of that value.
    pub step: f64,
    /// `c_max` never falls below this.
    pub floor: f32,
    /// In a trap, a failure to fall where V is below this raises `c_min` instead.
    pub inner: f32,
}

/// What a search proves.
#[derive(Clone, Copy)]
pub(crate) struct Statement<'a> {
    pub obligation: Obligation,
    /// What a counterexample shows.
    pub denial: &'static str,
    pub chart: &'a Chart,
}

/// A box in the cube, with the sides of its corners that are still to be tried.
#[derive(Clone, Copy)]
struct Cell {
    sides: [[f64; 2]; MAX_STATES + MAX_RANGED],
    path: u8,
    /// 2 to the most corners met so far. A corner shows up at the latest on the path that takes
    /// the sides leading to it and zeros after, so counting up to this tries every combination.
    paths: u8,
}

impl Cell {
    const CUBE: Self = Self { sides: [[-1.0, 1.0]; _], path: 0, paths: 1 };
}

/// The state of one proof, across its searches.
pub(crate) struct Search<'a, S: Simd> {
    pub simd: S,
    pub budget: Budget<'a>,
    pub retreat: Option<Retreat>,
    pub levels: Levels,
    pub boxes: u64,
    pub setbacks: Vec<Failure>,
    /// The centres of the smallest boxes that estimates met.
    pub tight_spots: Vec<Point>,
}

impl<'a, S: Simd> Search<'a, S> {
    pub fn new(simd: S, budget: Budget<'a>, retreat: Option<Retreat>, levels: Levels) -> Self {
        Self { simd, budget, retreat, levels, boxes: 0, setbacks: Vec::new(), tight_spots: Vec::new() }
    }

    /// Proves what `examiner`'s closures put to the judge, on the whole cube.
    pub fn prove<E>(&mut self, statement: Statement, examiner: impl Fn() -> E) -> Result<(), Outcome>
    where
        E: FnMut(&mut Judge<S>) + Send,
    {
        self.prove_with(statement, &|| Box::new(examiner()))
    }

    fn prove_with<'e>(
        &mut self,
        statement: Statement<'e>,
        examiner: &dyn Fn() -> Examiner<'e, S>,
    ) -> Result<(), Outcome> {
        let mut workers = vec![self.worker(statement, examiner(), vec![Cell::CUBE])];
        let (start, mut round, mut next_estimate, mut expected_boxes) = (self.boxes, 16, LONG_SEARCH, 0);
        loop {
            match &mut workers[..] {
                [only] => only.run(round),
                all => all.par_iter_mut().with_max_len(1).for_each(|worker| worker.run(round)),
            }
            let scout = |search: &Self, workers: &[Worker<S>]| {
                search.worker(statement, examiner(), workers.iter().flat_map(|w| &w.stack).copied().collect())
            };
            if let Err(end) = self.meet(&mut workers) {
                // Depth first can follow the very edge of a violation. Breadth first then finds its inside.
                let mut scout = scout(self, &workers);
                if matches!(end, Outcome::Undecided(_)) && self.retreat.is_none() {
                    scout.estimate(SAMPLE, &self.budget);
                }
                return Err(scout.end.filter(|found| matches!(found, Outcome::Refuted(_))).unwrap_or(end));
            }
            if workers.iter().all(|worker| worker.stack.is_empty()) {
                return Ok(());
            }
            if self.boxes >= self.budget.boxes || self.budget.is_out_of_time() {
                let (obligation, reason) = (statement.obligation, "the budget ran out");
                return Err(Outcome::Undecided(Failure { obligation, reason, point: None }));
            }
            let for_each_thread = if round == LONGEST_ROUND { WORKERS_FOR_A_THREAD } else { 1 };
            while workers.len() < for_each_thread * rayon::current_num_threads() {
                workers.push(self.worker(statement, examiner(), Vec::new()));
            }
            share_work(&mut workers);
            round = (round + round / 4).min(LONGEST_ROUND);

            let boxes = self.boxes - start;
            if boxes >= next_estimate && (self.retreat.is_some() || self.budget.progress.is_some()) {
                let mut scouts = [scout(self, &workers)];
                let left = scouts[0].estimate(SAMPLE, &self.budget) as u64;
                if self.retreat.is_some() {
                    // Scouts find the depth of a violation, whose edge would hold the workers for long.
                    self.meet(&mut scouts)?;
                    if expected_boxes == 0 {
                        scouts = [scout(self, &workers)];
                        scouts[0].estimate((left as usize / 1500).clamp(SAMPLE, 16 * SAMPLE), &self.budget);
                        self.meet(&mut scouts)?;
                    }
                    self.meet(&mut workers)?;
                }
                (expected_boxes, next_estimate) = (boxes + left, boxes + (left / 2).min(boxes).max(4 * LONG_SEARCH));
            }
            if let Some(report) = self.budget.progress.filter(|_| boxes >= LONG_SEARCH) {
                report(Progress { obligation: statement.obligation, boxes, expected_boxes: expected_boxes.max(boxes) });
            }
        }
    }

    /// Estimates how many boxes [`Search::prove`] would examine. It proves nothing, but the levels
    /// retreat from any counterexample that it meets.
    pub fn estimate<E>(&mut self, statement: Statement, examine: E) -> Result<f64, Outcome>
    where
        E: FnMut(&mut Judge<S>) + Send,
    {
        let mut scouts = [self.worker(statement, Box::new(examine), vec![Cell::CUBE])];
        let boxes = scouts[0].estimate(SAMPLE, &self.budget);
        let centre = |cell: &Cell| {
            cell.sides[..statement.chart.dimension].iter().map(|[low, high]| low.midpoint(*high)).collect::<Vec<_>>()
        };
        self.tight_spots.extend(scouts[0].smallest.iter().map(|cell| point(statement.chart, &centre(cell))));
        self.meet(&mut scouts).map(|()| boxes)
    }

    fn worker<'e>(&self, statement: Statement<'e>, examine: Examiner<'e, S>, stack: Vec<Cell>) -> Worker<'e, S> {
        let judge = Judge::new(self.simd, statement.chart.dimension, self.levels);
        let (batch, setbacks) = (Vec::new(), Vec::new());
        Worker {
            simd: self.simd,
            statement,
            retreat: self.retreat,
            examine,
            judge,
            stack,
            batch,
            smallest: VecDeque::new(),
            boxes: 0,
            setbacks,
            end: None,
        }
    }

    /// Gathers a round's results, and gives every worker the tightest levels.
    fn meet(&mut self, workers: &mut [Worker<S>]) -> Result<(), Outcome> {
        for worker in workers.iter_mut() {
            self.boxes += std::mem::take(&mut worker.boxes);
            self.setbacks.append(&mut worker.setbacks);
            self.levels.c_max = self.levels.c_max.min(worker.judge.levels.c_max);
            self.levels.c_min = self.levels.c_min.zip(worker.judge.levels.c_min).map(|(a, b)| a.max(b));
        }
        for worker in workers.iter_mut() {
            worker.judge.levels = self.levels;
        }
        let ends = workers.iter_mut().filter_map(|worker| worker.end.take());
        ends.min_by_key(|end| !matches!(end, Outcome::Refuted(_))).map_or(Ok(()), Err)
    }
}

/// Gives each idle worker every other box of the fullest one, so that both get large and small.
fn share_work<S: Simd>(workers: &mut [Worker<S>]) {
    for idle in 0..workers.len() {
        if workers[idle].stack.is_empty() {
            let fullest = (0..workers.len()).max_by_key(|&i| workers[i].stack.len()).unwrap_or(idle);
            let cells = std::mem::take(&mut workers[fullest].stack);
            workers[idle].stack = cells.iter().skip(1).step_by(2).copied().collect();
            workers[fullest].stack.extend(cells.iter().step_by(2));
        }
    }
}

type Examiner<'e, S> = Box<dyn FnMut(&mut Judge<S>) + Send + 'e>;

struct Worker<'e, S: Simd> {
    simd: S,
    statement: Statement<'e>,
    retreat: Option<Retreat>,
    examine: Examiner<'e, S>,
    judge: Judge<S>,
    /// Depth first, so that memory stays small.
    stack: Vec<Cell>,
    batch: Vec<Cell>,
    /// Some boxes from each of an estimate's last generations.
    smallest: VecDeque<Cell>,
    boxes: u64,
    setbacks: Vec<Failure>,
    end: Option<Outcome>,
}

impl<S: Simd> Worker<'_, S> {
    fn run(&mut self, batches: usize) {
        for _ in 0..batches {
            if self.stack.is_empty() || self.end.is_some() {
                return;
            }
            self.batch.clear();
            self.batch.extend(self.stack.drain(self.stack.len().saturating_sub(LANES)..));
            self.examine_batch();
        }
    }

    /// Goes breadth first and thins each generation to about `sample` boxes, which then stand for more.
    fn estimate(&mut self, sample: usize, budget: &Budget) -> f64 {
        let (mut total, mut weight) = (0.0, 1.0);
        while !self.stack.is_empty() && self.end.is_none() && !budget.is_out_of_time() {
            let mut generation = std::mem::take(&mut self.stack);
            total += weight * generation.len() as f64;
            if generation.len() > sample {
                // Steps of the golden ratio keep clear of the order in which halves are pushed.
                let (count, kept) = (generation.len() as f64, sample as f64 / generation.len() as f64);
                let mut position = total.ln();
                generation.retain(|_| {
                    position = (position + 0.618_033_988_749_895).fract();
                    position < kept
                });
                weight *= count / generation.len() as f64;
            }
            self.smallest.extend(generation.iter().step_by(generation.len().div_ceil(LANES)));
            self.smallest.drain(..self.smallest.len().saturating_sub(TIGHT_SPOTS));
            for batch in generation.chunks(LANES) {
                self.batch = batch.into();
                self.examine_batch();
            }
        }
        total
    }

    /// Replaces the boxes of the batch by what is left to prove of them, on the stack.
    fn examine_batch(&mut self) {
        for lane in 0..LANES {
            let cell = &self.batch[lane.min(self.batch.len() - 1)];
            self.judge.path[lane] = cell.path.into();
            for (side, &[low, high]) in self.judge.sides.iter_mut().zip(&cell.sides) {
                let middle = 0.5 * (low + high);
                // Sides lie in [-1, 1], so each of these operations is off by under 2^-53.
                (side.middle[lane], side.radius[lane]) = (middle, 0.5 * (high - low) + f64::EPSILON);
            }
        }
        self.judge.reset(self.simd);
        (self.examine)(&mut self.judge);
        self.boxes += self.batch.len() as u64;

        let [empty, proved, refuted] = self.judge.verdicts(self.simd);
        for lane in (0..self.batch.len()).filter(|lane| empty >> lane & 1 == 0) {
            let cell = self.batch[lane];
            if proved >> lane & 1 == 1 {
                let paths = cell.paths.max(1 << self.judge.corners[lane] as u8);
                if cell.path + 1 < paths {
                    self.stack.push(Cell { path: cell.path + 1, paths, ..cell });
                }
            } else if refuted >> lane & 1 == 1 {
                self.give_way(lane, true);
            } else {
                self.divide(lane);
            }
        }
    }

    /// Trims the box to what is still in doubt, and halves it.
    fn divide(&mut self, lane: usize) {
        let mut cell = Cell { path: 0, paths: 1, ..self.batch[lane] };
        let (mut blamed, mut longest) = ((0, 0.0), (0, 0.0));
        for (i, side) in self.judge.sides.iter().enumerate() {
            let [from, to] = self.judge.remaining(i, lane);
            if from > to {
                return;
            }
            let (middle, radius, [low, high]) = (side.middle[lane], side.radius[lane], cell.sides[i]);
            // The margins cover two roundings of numbers in [-1, 1].
            cell.sides[i] =
                [low.max(middle + radius * from - f64::EPSILON), high.min(middle + radius * to + f64::EPSILON)];
            let (length, blame) = (radius * (to - from), self.judge.blame[i][lane] * (to - from));
            if length > longest.1 {
                longest = (i, length);
            }
            if blame > blamed.1 {
                blamed = (i, blame);
            }
        }
        if longest.1 < SMALLEST_SIDE {
            return self.give_way(lane, false);
        }
        let [low, high] = cell.sides[blamed.0];
        let axis = if blamed.1 > 0.0 && (high - low) * MOST_ASPECT > longest.1 { blamed.0 } else { longest.0 };
        let [low, high] = cell.sides[axis];
        for half in [[low, 0.5 * (low + high)], [0.5 * (low + high), high]] {
            cell.sides[axis] = half;
            self.stack.push(cell);
        }
    }

    /// Moves a level past a counterexample, or past a box too close to call, or else ends the search.
    fn give_way(&mut self, lane: usize, refuted: bool) {
        let Statement { obligation, denial, chart } = self.statement;
        let centre: Vec<_> = self.judge.sides.iter().map(|side| side.middle[lane]).collect();
        let reason = if refuted { denial } else { "too close to call" };
        let failure = Failure { obligation, reason, point: Some(point(chart, &centre)) };

        let value = self.judge.value[usize::from(refuted)];
        let value = [value.low[lane], value.high[lane]];
        match self.retreat.and_then(|retreat| retreat.from(obligation, value, self.judge.levels)) {
            Some(levels) => {
                if levels != self.judge.levels {
                    self.setbacks.push(failure);
                }
                self.judge.levels = levels;
                self.stack.push(self.batch[lane]);
            }
            None if refuted => self.end = Some(Outcome::Refuted(failure)),
            None => _ = self.end.get_or_insert(Outcome::Undecided(failure)),
        }
    }
}

fn point(chart: &Chart, place: &[f64]) -> Point {
    let [state, parameters] =
        [&chart.states, &chart.parameters].map(|forms| forms.iter().map(|f| f.at(place)).collect());
    Point { state, parameters }
}

impl Retreat {
    /// Levels that leave out a place where V is between `low` and `high`, if such are allowed.
    fn from(self, obligation: Obligation, [low, high]: [f64; 2], levels: Levels) -> Option<Levels> {
        if !(low + high).is_finite() {
            return None;
        }
        let inner = obligation == Obligation::Settled || obligation == Obligation::Decrease && high < self.inner.into();
        let moved = match levels.c_min {
            Some(c_min) if inner => {
                // A trap's inner set must map into itself, so it has to grow past where it is now.
                let past = if obligation == Obligation::Settled { high.max(c_min.into()) } else { high };
                Levels { c_min: Some(c_min.max(((past + 10.0 * self.step * past.abs()) as f32).next_up())), ..levels }
            }
            _ => Levels { c_max: levels.c_max.min(((low - self.step * low.abs()) as f32).next_down()), ..levels },
        };
        (moved.c_max >= self.floor && moved.c_min.is_none_or(|c_min| c_min < moved.c_max)).then_some(moved)
    }
}
