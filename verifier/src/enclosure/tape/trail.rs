//! Follows errors from the last step back to the first.
//!
//! Write e for a result less its polynomial. Each step's e is a linear combination of its operands', plus an error of
//! its own. A remainder adds up the sizes of those terms. Going backwards keeps their signs, so an error that reaches
//! a result by several paths, as through a layer of neurons or into several rates, counts only by its net effect.

use super::step::Step;
use super::{Instruction, Tape};
use crate::enclosure::model::Model;
use crate::enclosure::{Lanes, SLACK, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// A longer tape leaves no trail, which would take too much memory.
const MOST_STEPS: usize = 8192;

const _: () = assert!((2 * MOST_STEPS) as f64 * f64::EPSILON <= 4.0 * SLACK);

/// What a step did to errors.
#[derive(Clone, Copy)]
struct Mark<S: Simd> {
    /// The factor of each operand's e, in the order of [`Step::map`]. Those of a layer are its weights.
    gains: [Lanes<S>; 3],
    /// A bound on its own error.
    error: Lanes<S>,
    /// Whether that is all of its e, so that the trail ends here.
    is_whole: bool,
}

/// What an evaluation leaves behind.
pub(super) struct Trail<S: Simd> {
    marks: Vec<Mark<S>>,
    /// For each step and coordinate, that coordinate's share in the step's error. No bound depends on this.
    pub shares: Vec<Lanes<S>>,
    /// For each slot, the weight of its result's e: as a number, and as an affine model.
    weights: [Weights<S>; 2],
}

struct Weights<S: Simd> {
    of_slots: Vec<Model<S>>,
    /// The same for a layer's sums, and for its inputs.
    of_sums: Vec<Model<S>>,
    of_inputs: Vec<Model<S>>,
    own: Model<S>,
    zero: Model<S>,
    /// The inputs from this one on are disturbances, whose errors add at most `push`.
    first_disturbance: usize,
    push: Model<S>,
}

impl<S: Simd> Trail<S> {
    pub fn new(simd: S, tape: &Tape, variables: usize) -> Option<Self> {
        let (none, count) = (Lanes::splat(simd, 0.0), tape.instructions.len());
        let weights = |zero: Model<S>| {
            let [of_slots, of_sums] = [tape.slots, tape.widest()].map(|count| vec![zero.clone(); count]);
            let (of_inputs, own, push) = (of_sums.clone(), zero.clone(), zero.clone());
            Weights { of_slots, of_inputs, of_sums, own, zero, first_disturbance: usize::MAX, push }
        };
        (count <= MOST_STEPS).then(|| Self {
            marks: vec![Mark { gains: [none; 3], error: none, is_whole: false }; count],
            shares: vec![none; count * variables],
            weights: [0, variables].map(|variables| weights(Model::affine(simd, variables))),
        })
    }

    /// Notes a step whose `remainder` is at least its own error plus `carried`, the sum of its gains' sizes times the
    /// operands' remainders. Both are a few roundings off.
    #[inline(always)]
    pub fn note(&mut self, index: usize, gains: [Lanes<S>; 3], remainder: Lanes<S>, carried: Lanes<S>) {
        self.marks[index] = Mark { gains, error: remainder.mul_add(1.0 + SLACK, -carried), is_whole: false };
    }

    /// Lowers the remainder of the `result` of step `index` to what its errors come to, and ends later trails there.
    #[simd]
    pub fn tighten(&mut self, simd: S, tape: &Tape, index: usize, result: &mut Model<S>) {
        let (zero, n) = (Lanes::splat(simd, 0.0), result.slopes().len());
        let (earlier, blame) = self.shares[..(index + 1) * n].split_at_mut(index * n);
        self.weights[0].of_slots[tape.instructions[index].slot].shift(zero + 1.0, zero);
        let total = self.weights[0].walk(simd, tape, &self.marks[..=index], earlier, blame);
        for blame in blame {
            *blame /= total;
        }
        // A NaN fails the comparison.
        result.remainder = total.simd_lt(result.remainder).select(total, result.remainder);
        self.marks[index] = Mark { error: result.remainder, is_whole: true, ..self.marks[index] };
    }

    /// A bound on the sum of `weight * e` over the outputs, as a number and the disturbances' part. The number is NaN or
    /// infinite if a step was unbounded.
    pub fn weigh(
        &mut self,
        simd: S,
        tape: &Tape,
        weights: &[Model<S>],
        first_disturbance: usize,
        blame: &mut [Lanes<S>],
    ) -> (Lanes<S>, &Model<S>) {
        let walker = &mut self.weights[1];
        for (&slot, weight) in tape.outputs.iter().zip(weights) {
            walker.of_slots[slot].add(weight, 1.0);
        }
        walker.first_disturbance = first_disturbance;
        walker.push.set(&walker.zero);
        (walker.walk(simd, tape, &self.marks, &self.shares, blame), &walker.push)
    }
}

impl<S: Simd> Weights<S> {
    /// Sums each step's own error times the size of its weight, from the last of `marks` back. Each coordinate's part in
    /// that goes to `blame`. A slot's weight is cleared at the step that wrote it, so all end as zero.
    #[simd]
    fn walk(
        &mut self,
        simd: S,
        tape: &Tape,
        marks: &[Mark<S>],
        shares: &[Lanes<S>],
        blame: &mut [Lanes<S>],
    ) -> Lanes<S> {
        let (n, mut total, mut has_sums) = (blame.len(), Lanes::splat(simd, 0.0), false);
        blame.fill(total);
        for (index, (&Instruction { step, slot, .. }, mark)) in tape.instructions.iter().zip(marks).enumerate().rev() {
            // Any operation leaves a remainder, so only a weight that was never written has none.
            if !self.of_slots[slot].remainder.simd_eq(0.0).all_true() {
                std::mem::swap(&mut self.own, &mut self.of_slots[slot]);
                self.of_slots[slot].set(&self.zero);
                if matches!(step, Step::Input(i) if i >= self.first_disturbance) {
                    self.push.add_absolute(&self.own, mark.error);
                    continue;
                }
                let part = self.own.size() * mark.error;
                total += part;
                for (blame, share) in blame.iter_mut().zip(&shares[index * n..]) {
                    *blame = share.mul_add(part, *blame);
                }
                let (operands, count) = step.operands();
                for (&operand, gain) in operands[..count].iter().zip(&mark.gains) {
                    self.of_slots[operand].add_scaled(&self.own, *gain);
                }
                if let (Step::Neuron { row, .. }, false) = (step, mark.is_whole) {
                    self.of_sums[row].set(&self.own);
                    has_sums = true;
                }
            }
            if let Step::Neuron { layer, row: 0 } = step
                && std::mem::take(&mut has_sums)
            {
                let layer = &tape.layers[layer];
                let of_inputs = &mut self.of_inputs[..layer.inputs.len()];
                Model::set_combinations(simd, of_inputs, &[], &layer.columns, &self.of_sums);
                for (&input, weight) in layer.inputs.iter().zip(&*of_inputs) {
                    self.of_slots[input].add(weight, 1.0);
                }
                for sum in &mut self.of_sums[..layer.columns[0].len()] {
                    sum.set(&self.zero);
                }
            }
        }
        total.mul_add(1.0 + 8.0 * SLACK, TINY)
    }
}
