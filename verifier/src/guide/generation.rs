//! The open boxes at one depth of a proof, or a weighted sample of them.

use crate::kernel::batch::Levels;
use crate::kernel::cells::{Cell, Cells};
use crate::kernel::worker::Worker;
use std::ops::Range;

/// The boxes that a box leads to go roughly as this power of its parent's strain, within these ends. A sample goes by that,
/// since an even one loses the few boxes that lead to most.
const STRAIN_POWER: f64 = 1.5;
const STRAINS: [f64; 2] = [0.3, 1e3];
/// Passes that share out the part of a sample that boxes which are certain to be kept can't use.
const PASSES: usize = 4;

pub struct Generation {
    pub cells: Cells,
    shares: Vec<Share>,
}

#[derive(Clone, Copy)]
struct Share {
    /// How many boxes of the whole generation this one stands for.
    weight: f64,
    strain: f64,
}

impl Generation {
    pub fn whole(cells: Cells) -> Self {
        Self { shares: vec![Share { weight: 1.0, strain: 0.0 }; cells.len()], cells }
    }

    /// The boxes that these stand for.
    pub fn count(&self) -> f64 {
        self.shares.iter().map(|share| share.weight).sum()
    }

    pub fn append(&mut self, other: Self) {
        other.cells.iter().for_each(|cell| self.cells.push(cell));
        self.shares.extend(other.shares);
    }

    /// Keeps about `sample` boxes, evenly spaced in their chances from `start` on. Each then stands for more.
    pub fn thin(&mut self, sample: usize, start: f64) {
        let promise = |share: &Share| share.weight * (share.strain + STRAINS[0]).min(STRAINS[1]).powf(STRAIN_POWER);
        let mut chances: Vec<_> = self.shares.iter().map(promise).collect();
        for pass in 0..=PASSES {
            let scale = sample as f64 / chances.iter().map(|&c| if pass == 0 { c } else { c.min(1.0) }).sum::<f64>();
            chances.iter_mut().for_each(|chance| *chance *= scale);
        }
        let (shares, mut position) = (std::mem::take(&mut self.shares), start.fract());
        [_, self.cells] = self.cells.partition(|index| {
            let (share, chance) = (shares[index], chances[index].min(1.0));
            let is_kept = position + chance >= 1.0;
            position = (position + chance).fract();
            self.shares.extend(is_kept.then_some(Share { weight: share.weight / chance, ..share }));
            is_kept
        });
    }

    /// Has an idle worker examine a batch of these boxes, and adds what is left of them to `next`.
    pub fn step(&self, batch: Range<usize>, worker: &mut Worker, levels: Levels, next: &mut Self) {
        batch.clone().for_each(|index| worker.open.push(self.cells.get(index)));
        worker.step(batch.len(), levels);
        // What is left comes in the batch's order, and each part lies in the box that it is left of.
        let mut parents = batch.zip(worker.strains()).peekable();
        for part in worker.open.iter() {
            while parents.next_if(|(index, _)| !holds(self.cells.get(*index), part)).is_some() {}
            let Some(&(index, strain)) = parents.peek() else { break };
            // A box that only goes on to other sides of its corners has had no failure.
            let strain = if strain == 0.0 { self.shares[index].strain } else { strain };
            next.cells.push(part);
            next.shares.push(Share { strain, ..self.shares[index] });
        }
        worker.open.clear();
    }
}

fn holds((whole, _): Cell, (part, _): Cell) -> bool {
    whole.iter().zip(part).all(|(whole, part)| whole[0] <= part[0] && part[1] <= whole[1])
}
