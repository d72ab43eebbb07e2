//! The sizes of networks, samples and proofs.

use super::ellipsoid;
use super::learning::{EVALUATIONS, FIRM_FIT, Fit, GENTLE_FIT, LAST_EVALUATIONS, NO_FIT};
use crate::learn::shape::Shape;
use crate::simulate::Plant;

/// The sizes of one run, which go by the size of the system alone.
#[derive(Clone, Debug)]
pub struct Effort {
    /// The networks to try, smallest first.
    pub shapes: Vec<Shape>,
    /// How many of each to learn side by side. Small batches gain more from that than from sharing out one.
    pub starts: usize,
    /// The first fits, which the starts take in turn.
    pub fits: &'static [Fit],
    /// States to simulate.
    pub survey: usize,
    /// Samples drawn from those for each batch.
    pub batch: usize,
    /// Batches in a round. With more states, one is sooner overfitted.
    pub batches: usize,
    /// Evaluations of the loss on each, in the first round and the last.
    pub evaluations: [f64; 2],
    /// Hard samples that are kept from round to round.
    pub hard: usize,
    /// Steps of each climb towards a violation.
    pub climb: usize,
    /// Rounds of learning.
    pub rounds: usize,
    /// Further rounds for a set that is still small. With more states, the proof needs that time.
    pub more_rounds: usize,
    /// Learning ends at this coverage. Samples can't measure what is left or, with a policy, its rounds are too dear for that.
    pub complete: f64,
    /// The loss's blur and onset in the first round and the last. Sharp ones need dense samples, so few states.
    pub blur: [f64; 2],
    pub onset: [f64; 2],
    /// How far below 1 violations may keep the level before hard samples weigh more, in the first round and the last.
    pub shortfall: [f64; 2],
    /// The most coverage that a batch's violations may cost. Under a sharp onset, one deep violation would cost more than the whole
    /// set is worth, and learning would give the set up. With more states, violations never cost so little.
    pub most_penalty: Option<f64>,
    /// At first, the coverage to give up for a network that is e times smoother. Beyond the plane, less than this
    /// can make learning collapse.
    pub thrift: f64,
    /// The boxes that the final proof should take.
    pub boxes: f64,
    /// How far a network's level gives way at a counterexample, as a share of it. Less costs more boxes.
    pub retreat: f64,
    /// The same for a quadratic's.
    pub quadratic_retreat: f64,
}

impl Effort {
    /// For a loop that settles at or near a point, or for a `trap` about a wider set.
    pub fn new(plant: &Plant, trap: bool) -> Self {
        let (n, is_planar, parameters) = (plant.moving(), plant.dimension() <= 2, plant.dimension() - plant.moving());
        let (hidden, outputs, survey, batch, rounds, boxes): (&[&[usize]], _, _, _, _, _) = match n {
            ..=2 if trap => (&[&[14, 14]], 2, 40_000, 5_000, 50, 5e5),
            ..=2 if plant.has_networks => (&[&[14, 14]], 4, 18_000, 2_500, 14, 3e4),
            ..=2 => (&[&[16], &[14, 14]], 4, 18_000, 2_500, 20, 3e4),
            3 if trap => (&[&[24, 24]], 4, 80_000, 10_000, 50, 5e6),
            3 => (&[&[24]], 5, 60_000, 6_000, 40, 3e5),
            4 => (&[&[32]], 6, 120_000, 12_000, 24, 1e6),
            5 => (&[&[32]], 7, 160_000, 16_000, 30, 6e6),
            6 => (&[&[32]], 8, 240_000, 24_000, 24, 1.6e7),
            // An ellipsoid's survey only measures it.
            _ if n > ellipsoid::MOST_STATES_FOR_NETWORKS && !trap => (&[&[16]], 8, 24_000, 24_000, 30, 1.6e7),
            // Boxes multiply with each state, and with the network's freedom.
            _ => (&[&[16]], 8, 240_000, 24_000, 16, 1.6e7),
        };
        // A learned policy's basin is too bent for one layer, and a device that runs one can afford two.
        let hidden: &[&[usize]] = match n {
            3..=4 if plant.has_networks => &[&[24, 24]],
            _ => hidden,
        };
        let is_crowded = n < 7 && plant.dimension() >= 8;
        // A network of half the size leaves time for twice the boxes, which setpoints and parameters need.
        let (hidden, boxes): (&[&[usize]], _) = if is_crowded { (&[&[16]], 3e7) } else { (hidden, boxes) };
        let (blur, onset, shortfall, retreat) = match plant.dimension() {
            ..=2 => (0.005, 0.002, 0.05, 5e-4),
            3..=4 => (0.015, 0.008, 0.025, 2e-3),
            _ => (0.03, 0.02, 0.05, 1e-2),
        };
        // The noise that a digital controller reads is one more side of each box.
        let is_noisy = plant.period.is_some() && plant.disturbances > 0;
        let batch = batch * (1 + parameters.min(2));
        let batches = match n {
            ..=2 if trap => 1,
            ..=2 => 2,
            3..=6 => 4,
            _ => 8,
        };
        let evaluations = EVALUATIONS / batches;
        Self {
            shapes: hidden
                .iter()
                .map(|hidden| Shape { inputs: plant.states(), hidden: hidden.to_vec(), outputs })
                .collect(),
            starts: match (n, trap) {
                (..=2, true) => 4,
                (..=2, false) => 2,
                _ => 1,
            },
            fits: match plant.states() {
                ..=2 if trap => &[FIRM_FIT, GENTLE_FIT],
                ..=2 if is_planar && plant.disturbances == 0 => &[NO_FIT],
                ..=2 => &[GENTLE_FIT],
                _ => &[FIRM_FIT],
            },
            survey,
            batch,
            batches,
            evaluations: [evaluations, if n >= 5 { LAST_EVALUATIONS } else { evaluations }].map(|count| count as f64),
            hard: batch / 2,
            climb: 10 * plant.width(),
            rounds,
            more_rounds: match n {
                ..=2 if !trap => 30,
                3..=4 => 50,
                _ => 0,
            },
            complete: if plant.has_networks { 0.99 } else { 0.998 },
            blur: [0.1, blur],
            onset: [0.1, onset],
            shortfall: [0.3, shortfall],
            most_penalty: (is_planar && !trap).then_some(0.025),
            thrift: if is_planar { 1e-3 } else { 1e-2 },
            boxes: f64::min(boxes * 3f64.powi(parameters as i32 + is_noisy as i32), boxes.max(1e7)),
            retreat,
            quadratic_retreat: if is_planar { 2e-5 } else { 5e-3 },
        }
    }
}
