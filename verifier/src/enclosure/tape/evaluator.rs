//! Runs a tape over boxes.
//!
//! Each step yields an interval and a Taylor model. The interval is the better of the plain one and
//! the model's range: it decides domains and corners, and the model keeps the cancellation.

use super::step::{Step, floored, plain_range};
use super::{Instruction, Tape};
use crate::enclosure::interval::{Ball, Interval};
use crate::enclosure::model::Model;
use crate::enclosure::{Boxes, Domain, Lanes, Mask};
use crate::hints::blame;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Evaluates a tape, and owns the scratch space for that.
pub struct Evaluator<'a, S: Simd> {
    simd: S,
    tape: &'a Tape,
    ranges: Vec<Interval<S>>,
    models: Vec<Model<S>>,
    /// For each coordinate, a rough measure of its part in the last models' remainders.
    pub blame: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Evaluator<'a, S> {
    /// For models in `variables` variables.
    pub fn new(simd: S, tape: &'a Tape, variables: usize) -> Self {
        let ranges = vec![Interval::splat(simd, Ball::default()); tape.slots];
        let models = vec![Model::new(simd, variables); tape.slots];
        Self { simd, tape, ranges, models, blame: vec![Lanes::splat(simd, 0.0); variables] }
    }

    /// Output `i` of the last [`Evaluator::enclose`].
    pub fn model(&self, i: usize) -> &Model<S> {
        &self.models[self.tape.outputs[i]]
    }

    /// The range of output `i` in the last evaluation.
    #[inline(always)]
    pub fn range(&self, i: usize) -> Interval<S> {
        self.ranges[self.tape.outputs[i]]
    }

    /// Plain intervals only. Returns where all is defined, and where no derivative may jump either.
    #[simd]
    pub fn enclose_ranges(&mut self, simd: S, inputs: &[Interval<S>]) -> (Mask<S>, Mask<S>) {
        let (mut defined, mut jumps) = (Mask::splat(simd, true), Mask::splat(simd, false));
        for &Instruction { step, nonnegative, slot } in &self.tape.instructions {
            let operands = if matches!(step, Step::Input(_)) { inputs } else { &self.ranges };
            let (range, in_domain) = plain_range(
                simd,
                step,
                #[inline(always)]
                |place| operands[place],
            );
            defined &= in_domain & range.is_bounded();
            if matches!(step, Step::Jump(_)) {
                jumps |= range.low.simd_lt(range.high);
            }
            self.ranges[slot] = floored(range, nonnegative);
        }
        (defined, defined & !jumps)
    }

    /// Models and ranges. With `boxes`, a corner that a box straddles takes the side that they
    /// pick, and the results hold only on that side; otherwise it is relaxed.
    pub fn enclose(&mut self, inputs: &[Model<S>], boxes: Option<&mut dyn Boxes<S>>) -> Domain<S> {
        self.enclose_with(self.simd, inputs, boxes)
    }

    #[simd]
    fn enclose_with(&mut self, simd: S, inputs: &[Model<S>], mut boxes: Option<&mut dyn Boxes<S>>) -> Domain<S> {
        let (mut defined, mut undefined) = (Mask::splat(simd, true), Mask::splat(simd, false));
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        self.blame.fill(zero);
        for &Instruction { step, nonnegative, slot } in &self.tape.instructions {
            let (before, rest) = self.models.split_at_mut(slot);
            let (model, after) = rest.split_first_mut().expect("the tape has counted its slots");
            let models = Others { before, after };
            let ranges = &self.ranges;
            let (plain, in_domain) = if let Step::Input(i) = step {
                (inputs[i].range(), defined)
            } else {
                plain_range(
                    simd,
                    step,
                    #[inline(always)]
                    |place| ranges[place],
                )
            };
            match step {
                Step::Constant(_) => model.set_range(floored(plain, nonnegative)),
                Step::Input(i) => model.set(&inputs[i]),
                Step::Scale(a, factor) => model.set_scaled(&models[a], factor),
                Step::Sum(a, b, sign) => model.set_blend(&models[a], &models[b], [one, zero + sign]),
                Step::Product(a, b) => model.set_product(&models[a], &models[b]),
                Step::Square(a) => model.set_product(&models[a], &models[a]),
                Step::Function(a, function) => {
                    undefined |= defined & function.rejects(ranges[a]);
                    let parabola = function.parabola(ranges[a], plain);
                    model.set_function(&models[a], &parabola);
                    blame::of_function(&mut self.blame, &models[a], parabola.error, plain.magnitude());
                }
                Step::Corner { a, b, lead, sign } => {
                    let (above, below) = sides(&models[lead], ranges[lead], &mut boxes);
                    // For any s in [0, 1], max(d, 0) - s d lies between 0 and its value at an end of d's range.
                    let Interval { low, high } = ranges[lead];
                    let s = above.select(one, below.select(zero, (high / (high - low)).max(0.0).min(1.0)));
                    let gap = (above | below).select(zero, (-s * low).max((1.0 - s) * high) * 0.5);
                    model.set_blend(&models[a], &models[b], [s, 1.0 - s]);
                    model.shift(gap * sign, gap);
                    blame::of_function(&mut self.blame, &models[lead], gap, plain.magnitude());
                }
                Step::Jump(a) => {
                    let (above, below) = sides(&models[a], ranges[a], &mut boxes);
                    model.set_range(Interval { low: above.select(one, zero), high: below.select(zero, one) });
                }
            }
            defined &= in_domain & plain.is_bounded() & model.is_bounded();
            self.ranges[slot] = floored(plain.meet(model.range()), nonnegative);
        }
        Domain { defined, undefined }
    }
}

/// Every slot but the one that is being written.
struct Others<'a, T> {
    before: &'a [T],
    after: &'a [T],
}

impl<T> std::ops::Index<usize> for Others<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: usize) -> &T {
        self.before.get(slot).unwrap_or_else(|| &self.after[slot.wrapping_sub(self.before.len() + 1)])
    }
}

/// Where `lead` is, or is supposed to be, above zero, and where below.
#[inline(always)]
fn sides<S: Simd>(lead: &Model<S>, range: Interval<S>, boxes: &mut Option<&mut dyn Boxes<S>>) -> (Mask<S>, Mask<S>) {
    let (above, below) = (range.low.simd_gt(0.0), range.high.simd_lt(0.0));
    let straddling = !(above | below);
    match boxes {
        Some(boxes) if straddling.any_true() => {
            let (supposed_above, supposed_below) = boxes.pick_sides(straddling, lead);
            (above | supposed_above, below | supposed_below)
        }
        _ => (above, below),
    }
}
