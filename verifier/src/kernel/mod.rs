//! The covering kernel: a statement holds on a chart once the cube is covered by boxes on which it does.
//!
//! The kernel starts from the whole cube, at levels that never change, and succeeds only when no box
//! is left open. A [`Guide`] sets the pace and may end a proof, but sees only copies of the boxes.
//! Workers run in rounds and meet in a fixed order, so the result does not depend on timing.

pub mod batch;
pub mod cells;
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
    /// Whether any box is open.
    pub is_open: bool,
    /// Gives a copy of the open boxes.
    pub open: &'a dyn Fn() -> Cells,
}

/// Everything about a proof that can't make it wrong.
pub trait Guide {
    /// Gives the first round of a task, or ends the proof.
    fn begin(&mut self, task: &Task) -> Result<Round, Unproved>;

    /// Sees each round's result, and gives the next round or ends the proof.
    fn review(&mut self, task: &Task, standing: Standing) -> Result<Round, Unproved>;

    /// Says whether the tasks from here on are a short cut, which is worth only a little work.
    fn set_short_cut(&mut self, is_short_cut: bool);
}

/// Proves the task's statement on its whole chart.
pub fn cover(task: &Task, guide: &mut dyn Guide) -> Proof {
    let dimension = task.statement.chart.dimension;
    let (mut workers, mut round) = (vec![Worker::new(task, Cells::cube(dimension))], guide.begin(task)?);
    while workers.iter().any(|worker| !worker.open.is_empty()) {
        while workers.len() < round.workers {
            workers.push(Worker::new(task, Cells::none(dimension)));
        }
        share_work(&mut workers);
        let (levels, steps) = (task.levels, round.steps);
        let run = |worker: &mut Worker| {
            for _ in 0..steps {
                if worker.open.is_empty() || !worker.stuck.is_empty() {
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
        let stuck = workers.iter_mut().flat_map(|worker| worker.stuck.drain(..)).collect();
        let open = &|| {
            let mut all = Cells::none(dimension);
            workers.iter().flat_map(|worker| worker.open.iter()).for_each(|cell| all.push(cell));
            all
        };
        let is_open = workers.iter().any(|worker| !worker.open.is_empty());
        round = guide.review(task, Standing { examined, stuck, is_open, open })?;
    }
    Ok(())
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
