//! The covering kernel: a statement holds on a chart once the cube is covered by boxes on which it does.
//!
//! The kernel starts from the whole cube or a [`piece`]'s tiles of it, at levels that never change, and succeeds
//! only when no box is left open. A [`Guide`] sets the pace and may end a proof, but sees only copies of the boxes.
//! Workers run in rounds and meet in a fixed order, so the result does not depend on timing.

pub mod batch;
pub mod cells;
pub mod piece;
pub mod worker;

use crate::enclosure::LANES;
use crate::enclosure::chart::Chart;
use crate::report::{Obligation, Proof, Unproved};
use batch::{Examiner, Levels};
use cells::Cells;
use rayon::prelude::*;
use worker::{Stuck, Worker};

/// What is to be shown, and where.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub obligation: Obligation,
    /// What a counterexample shows.
    pub denial: &'static str,
    pub chart: &'a Chart,
}

/// A statement, with the means to decide it on boxes.
pub struct Task<'a> {
    pub statement: Statement<'a>,
    pub levels: Levels,
    /// The part of the cube to cover.
    pub tiles: Cells,
    /// Makes an examiner for each worker.
    pub examiner: &'a dyn Fn() -> Examiner<'a>,
}

/// How much work to do before the workers meet again.
#[derive(Clone, Copy)]
pub struct Round {
    pub workers: usize,
    /// The most steps of each.
    pub steps: usize,
}

/// What a round has left.
pub struct Standing<'a> {
    /// The boxes examined in it.
    pub examined: u64,
    pub stuck: Vec<Stuck>,
    /// To look at, not to change.
    pub crew: &'a Crew<'a>,
}

/// Everything about a proof that can't make it wrong.
pub trait Guide: Sync {
    /// Gives the first round of a task, or ends the proof.
    fn begin(&mut self, task: &Task) -> Result<Round, Unproved>;

    /// Sees each round's result, and gives the next round or ends the proof.
    fn review(&mut self, task: &Task, standing: Standing) -> Result<Round, Unproved>;

    /// Says whether the tasks from here on are a short cut, which is worth only a little work.
    fn set_short_cut(&mut self, is_short_cut: bool);

    /// Whether to end the round under way.
    fn is_stopped(&self) -> bool;
}

/// Proves the task's statement on its tiles.
pub fn cover(task: &Task, guide: &mut dyn Guide) -> Proof {
    let mut round = guide.begin(task)?;
    let mut crew = Crew::new(task, task.tiles.clone());
    while crew.is_open() {
        let (examined, stuck) = crew.run(task, round, task.levels, &|| guide.is_stopped());
        round = guide.review(task, Standing { examined, stuck, crew: &crew })?;
    }
    Ok(())
}

/// The workers that share some open boxes. There is at least one.
pub struct Crew<'a> {
    workers: Vec<Worker<'a>>,
}

impl<'a> Crew<'a> {
    pub fn new(task: &Task<'a>, open: Cells) -> Self {
        Self { workers: vec![Worker::new(task, open)] }
    }

    pub fn is_open(&self) -> bool {
        self.workers.iter().any(|worker| !worker.open.is_empty())
    }

    /// A copy of the open boxes.
    pub fn open(&self) -> Cells {
        let mut all = self.workers[0].open.clone();
        self.workers[1..].iter().flat_map(|worker| worker.open.iter()).for_each(|cell| all.push(cell));
        all
    }

    /// Runs one round. Returns the number of boxes examined in it, and those at which workers stopped.
    pub fn run(
        &mut self,
        task: &Task<'a>,
        round: Round,
        levels: Levels,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> (u64, Vec<Stuck>) {
        let workers = &mut self.workers;
        while workers.len() < round.workers {
            workers.push(Worker::new(task, Cells::none(task.statement.chart.dimension)));
        }
        share_work(workers);
        let run = |worker: &mut Worker| {
            for _ in 0..round.steps {
                if worker.open.is_empty() || !worker.stuck.is_empty() || stop() {
                    break;
                }
                worker.step(LANES, levels);
            }
        };
        match &mut workers[..] {
            [only] => run(only),
            all => all.par_iter_mut().with_max_len(1).for_each(run),
        }
        let examined = workers.iter_mut().map(|worker| std::mem::take(&mut worker.examined)).sum();
        (examined, workers.iter_mut().flat_map(|worker| worker.stuck.drain(..)).collect())
    }
}

/// Gives each idle worker every other box of the fullest one, so that both get large and small.
fn share_work(workers: &mut [Worker]) {
    for idle in 0..workers.len() {
        let fullest = (0..workers.len()).max_by_key(|&i| workers[i].open.len()).unwrap_or(idle);
        if workers[idle].open.is_empty() && fullest != idle {
            [workers[fullest].open, workers[idle].open] = workers[fullest].open.partition(|index| index % 2 == 1);
        }
    }
}
