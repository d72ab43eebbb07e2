//! Runs a tape over boxes.
//!
//! Each step yields an interval and a Taylor model. The interval is the better of the plain one and
//! the model's range: it decides domains and corners, and the model keeps the cancellation.

use super::layer::Sums;
use super::step::{Step, floored, plain_range};
use super::trail::Trail;
use super::{Instruction, Tape};
use crate::enclosure::interval::{Ball, Interval};
use crate::enclosure::model::Model;
use crate::enclosure::{Boxes, Domain, Lanes, Mask, corner};
use crate::hints::blame;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Evaluates a tape, and owns the scratch space for that.
pub struct Evaluator<'a, S: Simd> {
    simd: S,
    tape: &'a Tape,
    ranges: Vec<Interval<S>>,
    models: Vec<Model<S>>,
    sums: Sums<S>,
    bend: Model<S>,
    trail: Option<Trail<S>>,
    /// For each coordinate, a rough measure of its part in the last models' remainders.
    pub blame: Vec<Lanes<S>>,
}

impl<'a, S: Simd> Evaluator<'a, S> {
    /// For models in `variables` variables.
    pub fn new(simd: S, tape: &'a Tape, variables: usize) -> Self {
        let ranges = vec![Interval::splat(simd, Ball::default()); tape.slots];
        let models = vec![Model::new(simd, variables); tape.slots];
        let (sums, bend) = (Sums::new(simd, tape.widest(), variables), Model::new(simd, variables));
        Self { simd, tape, ranges, models, sums, bend, trail: None, blame: vec![Lanes::splat(simd, 0.0); variables] }
    }

    /// The same, but it leaves a trail: for [`Evaluator::weigh`], and to tighten the outputs of networks.
    pub fn with_trail(self) -> Self {
        Self { trail: Trail::new(self.simd, self.tape, self.blame.len()), ..self }
    }

    /// After [`Evaluator::enclose`], a bound on the sum of each affine weight times the error of its output's polynomial.
    /// It is often far below what the remainders give, and it says whom to blame. None without a trail.
    ///
    /// The errors of the inputs from `first_disturbance` on are left out. Their most is the function that comes with it.
    pub fn weigh(&mut self, weights: &[Model<S>], first_disturbance: usize) -> Option<(Lanes<S>, &Model<S>)> {
        Some(self.trail.as_mut()?.weigh(self.simd, self.tape, weights, first_disturbance, &mut self.blame))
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
            let (range, in_domain) =
                if let Step::Input(i) = step { (inputs[i], defined) } else { self.plain_range(simd, step) };
            defined &= in_domain & range.is_bounded();
            if matches!(step, Step::Jump(_) | Step::Floor(_)) {
                jumps |= range.low.simd_lt(range.high);
            }
            self.ranges[slot] = floored(range, nonnegative);
        }
        (defined, defined & !jumps)
    }

    /// For any step but an input.
    #[inline(always)]
    fn plain_range(&mut self, simd: S, step: Step) -> (Interval<S>, Mask<S>) {
        if let Step::Neuron { layer, row: 0 } = step {
            self.sums.enclose_ranges(simd, &self.tape.layers[layer], &self.ranges);
        }
        plain_range(
            simd,
            step,
            #[inline(always)]
            |place| {
                if matches!(step, Step::Neuron { .. }) { self.sums.plain[place].range() } else { self.ranges[place] }
            },
        )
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
        for (index, &Instruction { step, nonnegative, slot }) in self.tape.instructions.iter().enumerate() {
            let (plain, in_domain) =
                if let Step::Input(i) = step { (inputs[i].range(), defined) } else { self.plain_range(simd, step) };
            if let Step::Neuron { layer, row: 0 } = step {
                self.sums.enclose(simd, &self.tape.layers[layer], &self.models);
            }
            let (before, rest) = self.models.split_at_mut(slot);
            let (model, after) = rest.split_first_mut().expect("the tape has counted its slots");
            let (models, ranges, mut gains) = (Others { before, after }, &self.ranges, [zero; 3]);
            match step {
                Step::Constant(_) => model.set_range(floored(plain, nonnegative)),
                Step::Input(i) => model.set(&inputs[i]),
                Step::Neuron { row, .. } => std::mem::swap(model, &mut self.sums.models[row]),
                Step::Scale(a, factor) => {
                    gains[0] += factor.middle;
                    model.set_scaled(&models[a], factor);
                }
                Step::Sum(a, b, sign) => {
                    gains = [one, zero + sign, zero];
                    model.set_blend(&models[a], &models[b], [gains[0], gains[1]]);
                }
                Step::Product(a, b) => {
                    gains = [models[b].middle(), models[a].middle(), zero];
                    model.set_product(&models[a], &models[b]);
                }
                Step::Square(a) => {
                    gains[0] = models[a].middle() * 2.0;
                    model.set_product(&models[a], &models[a]);
                }
                Step::Function(a, function) => {
                    undefined |= defined & function.rejects(ranges[a]);
                    let parabola = function.parabola(ranges[a], plain);
                    gains[0] = model.set_function(&models[a], &parabola);
                    blame::of_function(&mut self.blame, &models[a], parabola.error, plain.magnitude());
                }
                Step::Corner { a, b, lead, sign } => {
                    let (above, below) = sides(&models[lead], ranges[lead], &mut boxes);
                    let Interval { low, high } = ranges[lead];
                    let s = above.select(one, below.select(zero, (high / (high - low)).max(0.0).min(1.0)));
                    gains = [s, 1.0 - s, zero];
                    model.set_blend(&models[a], &models[b], [gains[0], gains[1]]);
                    if !(above | below).all_true() {
                        // The corner is that blend plus `sign * (max(lead, 0) - s * lead)`.
                        let parabola = corner::relaxed(&models[lead], ranges[lead], s, !(above | below));
                        gains[2] = self.bend.set_function(&models[lead], &parabola) * sign;
                        model.add(&self.bend, sign);
                        blame::of_function(&mut self.blame, &models[lead], parabola.error, plain.magnitude());
                    }
                }
                Step::Jump(a) => {
                    let (above, below) = sides(&models[a], ranges[a], &mut boxes);
                    model.set_range(Interval { low: above.select(one, zero), high: below.select(zero, one) });
                }
                Step::Floor(a) => {
                    // Across one whole number it is a jump. Across several it is `a`, less a number from 0 to 1.
                    let (is_fine, jumps) = ((plain.high - plain.low).simd_gt(1.0), plain.high.simd_gt(plain.low));
                    self.bend.set(&models[a]);
                    self.bend.shift(-plain.high, zero);
                    let lead = Interval { low: (jumps & !is_fine).select(-one, one), high: one };
                    let (above, below) = sides(&self.bend, lead, &mut boxes);
                    let side = Interval {
                        low: above.select(plain.high, plain.low),
                        high: below.select(plain.low, plain.high),
                    };
                    let (middle, radius) = Interval { low: -one, high: zero }.or(is_fine, side).centred();
                    gains[0] = is_fine.select(one, zero);
                    model.set_blend(&models[a], &models[a], [gains[0], zero]);
                    model.shift(middle, radius);
                }
            }
            if let Some(trail) = &mut self.trail {
                let ((operands, count), mut carried) = (step.operands(), zero);
                for (&operand, gain) in operands[..count].iter().zip(&gains) {
                    carried = gain.abs().mul_add(models[operand].remainder, carried);
                }
                let bound = if matches!(step, Step::Neuron { .. }) { self.sums.rounding() } else { model.remainder };
                trail.note(index, gains, bound, carried);
                let shares = &mut trail.shares[index * self.blame.len()..][..self.blame.len()];
                if let Step::Function(a, _) | Step::Square(a) | Step::Corner { lead: a, .. } = step {
                    blame::share(shares, [&models[a]; 2]);
                } else if let Step::Product(a, b) = step {
                    blame::share(shares, [&models[a], &models[b]]);
                }
                if matches!(step, Step::Neuron { layer, .. } if self.tape.layers[layer].is_narrow()) {
                    trail.tighten(simd, self.tape, index, model);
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
