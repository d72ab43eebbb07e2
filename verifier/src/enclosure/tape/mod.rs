//! Expressions lowered to a list of steps, and their enclosure.
//!
//! [`lower`] turns nodes into steps. This file gives each result a slot, which a later one reuses, so that
//! a graph of any size needs only the memory of the results that are in use at once.

mod evaluator;
mod layer;
mod lower;
mod step;
mod trail;

pub use evaluator::Evaluator;

use super::HUGE;
use super::interval::Ball;
use crate::graph::{Graph, Id};
use layer::Layer;
use lower::Lowered;
use step::Step;

/// A step whose operands are slots. Its own slot is none of theirs.
#[derive(Clone, Copy, Debug)]
struct Instruction {
    step: Step,
    /// Whether its form alone makes it at least zero.
    nonnegative: bool,
    slot: usize,
}

/// A program for some nodes of a graph. Its inputs are the states, then the ranged parameters,
/// then the held values.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    instructions: Vec<Instruction>,
    layers: Vec<Layer>,
    slots: usize,
    /// The slot of each output.
    outputs: Vec<usize>,
}

impl Tape {
    /// Lowers `outputs`, folding constants.
    pub fn new(graph: &Graph, outputs: &[Id], states: usize, parameters: usize) -> Self {
        let Lowered { steps, mut layers, outputs } = Lowered::new(graph, outputs, states, parameters);
        // How often each result is still to be read. An output's count never comes down to zero.
        let mut reads = vec![0usize; steps.len()];
        let operands =
            steps.iter().map(|(step, _)| step.operands()).flat_map(|(all, count)| all.into_iter().take(count));
        let inputs = layers.iter().flat_map(|layer| &layer.inputs);
        outputs.iter().chain(inputs).copied().chain(operands).for_each(|place| reads[place] += 1);

        let (mut tape, mut slot_of, mut free) = (Self::default(), vec![usize::MAX; steps.len()], Vec::new());
        for (place, &(step, nonnegative)) in steps.iter().enumerate() {
            // It was folded into its users. Any other step runs, since it may be undefined or too large.
            if reads[place] == 0
                && matches!(step, Step::Constant(value) if value.middle.abs() + value.radius < HUGE / 2.0)
            {
                continue;
            }
            slot_of[place] = free.pop().unwrap_or(tape.slots);
            tape.slots = tape.slots.max(slot_of[place] + 1);
            let mut read = |operand: usize| {
                reads[operand] -= 1;
                free.extend((reads[operand] == 0).then_some(slot_of[operand]));
                slot_of[operand]
            };
            if let Step::Neuron { layer, row: 0 } = step {
                layers[layer].inputs.iter_mut().for_each(|input| *input = read(*input));
            }
            let step = step.map(read);
            tape.instructions.push(Instruction { step, nonnegative, slot: slot_of[place] });
        }
        Self { outputs: outputs.iter().map(|&place| slot_of[place]).collect(), layers, ..tape }
    }

    /// The most inputs or sums of any layer; zero without one.
    pub(super) fn widest(&self) -> usize {
        self.layers.iter().map(Layer::width).max().unwrap_or(0)
    }

    /// The value of a constant node; none if it is not constant, or cannot be shown to be defined.
    pub fn constant(graph: &Graph, id: Id) -> Option<Ball> {
        let lowered = Lowered::new(graph, &[id], 0, 0);
        lowered.known(lowered.outputs[0])
    }
}
