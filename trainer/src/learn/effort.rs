//! How large a network to learn and how hard to try, from the size of the system alone.

use super::shape::Shape;
use crate::simulate::Plant;

/// The sizes of one run.
#[derive(Clone, Debug)]
pub struct Effort {
    /// The networks to try, smallest first.
    pub shapes: Vec<Shape>,
    /// How many of each to learn side by side. Small batches gain more from that than from sharing out one.
    pub rivals: usize,
    /// States to simulate.
    pub survey: usize,
    /// Samples drawn from those in each round.
    pub batch: usize,
    /// Hard samples that are kept from round to round.
    pub hard: usize,
    /// Steps of each climb towards a violation.
    pub climb: usize,
    /// Rounds of learning.
    pub rounds: usize,
    /// The boxes that the final proof should take.
    pub boxes: f64,
    /// How far a level gives way at a counterexample, as a share of it. Less costs more boxes.
    pub retreat: f64,
}

impl Effort {
    /// For a basin, or a trap.
    pub fn new(plant: &Plant, trap: bool) -> Self {
        let n = plant.states();
        let (hidden, outputs, survey, batch, rounds, boxes): (&[&[usize]], _, _, _, _, _) = match n {
            ..=2 if trap => (&[&[14, 14]], 2, 40_000, 5_000, 50, 5e5),
            ..=2 => (&[&[16], &[14, 14]], 4, 30_000, 2_500, 30, 3e4),
            3 if trap => (&[&[20, 20]], 4, 80_000, 10_000, 50, 5e7),
            3 => (&[&[24]], 5, 60_000, 6_000, 40, 1.5e6),
            4 => (&[&[32]], 6, 120_000, 12_000, 50, 3e6),
            5 => (&[&[32]], 7, 160_000, 16_000, 60, 2e7),
            6 => (&[&[32]], 8, 240_000, 24_000, 60, 8e7),
            // Boxes multiply with each state, and with the network's freedom.
            _ => (&[&[16]], 8, 240_000, 24_000, 60, 8e7),
        };
        let spread = 1 + plant.parameters.len().min(2);
        Self {
            shapes: hidden.iter().map(|hidden| Shape { inputs: n, hidden: hidden.to_vec(), outputs }).collect(),
            rivals: if n > 2 {
                1
            } else if trap {
                4
            } else {
                2
            },
            survey,
            batch: batch * spread,
            hard: batch * spread / 2,
            climb: 10 * plant.width(),
            rounds,
            boxes: f64::min(boxes * 8f64.powi(plant.parameters.len() as i32), 8e7),
            retreat: if plant.width() <= 2 { 5e-4 } else { 3e-3 },
        }
    }
}
