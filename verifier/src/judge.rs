//! Decides a statement of the form "wherever these hypotheses hold, these goals do" on eight boxes.

use crate::enclosure::chart::Side;
use crate::enclosure::interval::Interval;
use crate::enclosure::maximum::Maximiser;
use crate::enclosure::model::Model;
use crate::enclosure::{Boxes, Domain, Lanes, Mask, SLACK};
use crate::hints::blame;
use crate::hints::multipliers::{self, Newton};
use crate::kernel::batch::{Batch, Examiner, Findings, Levels, MOST_CORNERS, Row};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// What is known of the current boxes. An obligation states its hypotheses, then its goals.
pub struct Judge<S: Simd> {
    simd: S,
    /// The levels in force.
    pub(crate) levels: Levels,
    sides: Vec<Side<S>>,
    /// The first `supposed` are at most zero on the part of the box that matters.
    hypotheses: Vec<Model<S>>,
    supposed: usize,
    /// Bit k says which side of the k-th straddled corner to take.
    path: Lanes<S>,
    /// The bits of `path` not yet used.
    choices: Lanes<S>,
    /// How many straddled corners may have a side picked, how many had, and how many were relaxed.
    picks: Lanes<S>,
    corners: Lanes<S>,
    relaxed: Lanes<S>,
    /// Where no point of the box meets the hypotheses, whatever the sides.
    empty: Mask<S>,
    /// Where no point of the box is on the picked sides.
    off_sides: Mask<S>,
    /// Where some goal is not proved.
    open: Mask<S>,
    centre_counts: Mask<S>,
    centre_fails: Mask<S>,
    /// Whether a centre that fails is a counterexample.
    is_conclusive: bool,
    /// For each coordinate, the part of [-1, 1] that the hypotheses leave, and that the goals leave open.
    possible: Vec<Interval<S>>,
    doubtful: Vec<Interval<S>>,
    /// For each coordinate, how much halving it should help.
    blame: Vec<Lanes<S>>,
    strain: Lanes<S>,
    /// V over the box, and at its centre.
    value: [Interval<S>; 2],
    lagrangian: Model<S>,
    maximiser: Maximiser<S>,
    goal: Model<S>,
    multipliers: Vec<Lanes<S>>,
    newton: Newton<S>,
    scratch: Vec<Lanes<S>>,
}

impl<S: Simd> Judge<S> {
    fn new(simd: S, dimension: usize) -> Self {
        let (zero, no) = (Lanes::splat(simd, 0.0), Mask::splat(simd, false));
        let point = Interval { low: zero, high: zero };
        Self {
            simd,
            levels: Levels { c_min: None, c_max: f32::NAN },
            sides: vec![Side { middle: zero, radius: zero }; dimension],
            hypotheses: Vec::new(),
            supposed: 0,
            path: zero,
            choices: zero,
            picks: zero + f64::from(MOST_CORNERS),
            corners: zero,
            relaxed: zero,
            empty: no,
            off_sides: no,
            open: no,
            centre_counts: no,
            centre_fails: no,
            is_conclusive: true,
            possible: vec![point; dimension],
            doubtful: vec![point; dimension],
            blame: vec![zero; dimension],
            strain: zero,
            value: [point; 2],
            lagrangian: Model::new(simd, dimension),
            goal: Model::new(simd, dimension),
            multipliers: Vec::new(),
            newton: Newton::new(),
            maximiser: Maximiser::new(simd, dimension),
            scratch: vec![zero; dimension],
        }
    }

    /// An examiner that puts each batch to a judge of its own, by way of `examine`.
    pub(crate) fn examiner<'a>(
        simd: S,
        dimension: usize,
        mut examine: impl FnMut(&mut Self) + Send + 'a,
    ) -> Examiner<'a> {
        let mut judge = Self::new(simd, dimension);
        Box::new(move |batch, findings| {
            judge.load(simd, batch);
            examine(&mut judge);
            judge.report(simd, findings);
        })
    }

    /// A judge of these boxes outside any proof. The bits of `path` pick the sides of corners.
    pub fn of_boxes(simd: S, sides: Vec<Side<S>>, path: u8) -> Self {
        let mut judge = Self::new(simd, sides.len());
        (judge.sides, judge.path) = (sides, Lanes::splat(simd, path.into()));
        judge.reset(simd);
        judge
    }

    /// Where all that was required so far holds.
    pub fn met(&self) -> Mask<S> {
        !self.open
    }

    #[simd]
    fn load(&mut self, simd: S, batch: &Batch) {
        for (side, [middle, radius]) in self.sides.iter_mut().zip(&batch.sides) {
            *side = Side { middle: Lanes::from_slice(simd, middle), radius: Lanes::from_slice(simd, radius) };
        }
        (self.levels, self.path) = (batch.levels, Lanes::from_slice(simd, &batch.path));
        self.picks = Lanes::from_slice(simd, &batch.picks);
        self.reset(simd);
    }

    /// Forgets the last boxes.
    #[simd]
    fn reset(&mut self, simd: S) {
        let (zero, no) = (Lanes::splat(simd, 0.0), Mask::splat(simd, false));
        (self.supposed, self.corners, self.relaxed, self.choices) = (0, zero, zero, self.path);
        (self.empty, self.off_sides, self.open, self.centre_counts, self.centre_fails) = (no, no, no, !no, no);
        self.possible.fill(Interval { low: zero - 1.0, high: zero + 1.0 });
        self.doubtful.fill(Interval { low: zero + 1.0, high: zero - 1.0 });
        self.blame.fill(zero);
        self.strain = zero;
        self.value = [Interval { low: zero + f64::NAN, high: zero + f64::NAN }; 2];
    }

    /// Whether the hypotheses have ruled out every box, so that goals need not be computed.
    pub fn is_settled(&self) -> bool {
        self.empty.all_true()
    }

    #[simd]
    fn report(&self, _: S, findings: &mut Findings) {
        findings.empty = self.empty.to_bitmask();
        findings.proved = (self.off_sides | !self.open).to_bitmask();
        findings.refuted = (self.centre_counts & self.centre_fails).to_bitmask();
        findings.is_conclusive = self.is_conclusive;
        self.corners.store_slice(&mut findings.corners);
        self.relaxed.store_slice(&mut findings.relaxed);
        self.strain.store_slice(&mut findings.strain);
        for (i, remaining) in findings.remaining.iter_mut().enumerate() {
            // Where sides were picked, the goals were bounded on those sides only.
            store(self.possible[i].or(self.corners.simd_gt(0.0), self.possible[i].meet(self.doubtful[i])), remaining);
            self.blame[i].store_slice(&mut findings.blame[i]);
        }
        for (value, ends) in self.value.iter().zip(&mut findings.value) {
            store(*value, ends);
        }
    }

    /// Supposes `low <= V <= high`, where there is such an end.
    pub fn suppose_value(&mut self, value: &Model<S>, low: Option<f32>, high: f32) {
        self.value = [value.range(), value.at_centre()];
        self.suppose(value, 1.0, high.into());
        if let Some(low) = low {
            self.suppose(value, -1.0, low.into());
        }
    }

    /// Supposes `sign * (model - level) <= 0`. Call it before any side is picked.
    #[simd]
    pub fn suppose(&mut self, model: &Model<S>, sign: f64, level: f64) {
        let range = model.range();
        let holds = if sign > 0.0 { range.high.simd_le(level) } else { range.low.simd_ge(level) };
        if (holds | self.empty).all_true() {
            return;
        }
        let zero = Lanes::splat(self.simd, 0.0);
        let excess = self.add_hypothesis(model, zero + sign, level);
        self.empty |= excess.simd_lt(0.0);
        // The lagrangian is minus the hypothesis, so what it proves negative is ruled out.
        for (possible, slope) in self.possible.iter_mut().zip(self.lagrangian.slopes()) {
            *possible = possible.meet(not_negative(&self.lagrangian, *slope));
        }
    }

    /// Stores `sign * (model - level)`, leaves its negation in `lagrangian`, and bounds that from above.
    /// A sign of zero, or an unbounded model, gives a hypothesis that says nothing.
    #[simd]
    fn add_hypothesis(&mut self, model: &Model<S>, sign: Lanes<S>, level: f64) -> Lanes<S> {
        let zero = Lanes::splat(self.simd, 0.0);
        if self.supposed == self.hypotheses.len() {
            self.hypotheses.push(self.lagrangian.clone());
        }
        let hypothesis = &mut self.hypotheses[self.supposed];
        self.supposed += 1;
        hypothesis.set_blend(model, model, [sign, zero]);
        hypothesis.shift(sign * -level, zero);
        let (unused, bounded) = (sign.simd_eq(0.0), hypothesis.is_bounded());
        self.centre_counts &= unused | hypothesis.at_centre().high.simd_le(0.0);
        if (unused | !bounded).any_true() {
            hypothesis.set_range_where(unused | !bounded, Interval { low: zero - 1.0, high: zero - 1.0 });
        }
        self.lagrangian.set_blend(hypothesis, hypothesis, [zero - 1.0, zero]);
        self.maximiser.peak.fill(zero);
        let rough = self.maximiser.upper(self.simd, &self.lagrangian);
        // A second try, from a better peak, may rule out a box whose centre fails the hypothesis.
        let may_be_ruled_out = rough.simd_ge(0.0) & self.lagrangian.terms[0].simd_lt(0.0);
        if may_be_ruled_out.any_true() { rough.min(self.maximiser.upper(self.simd, &self.lagrangian)) } else { rough }
    }

    /// Has the same expressions, evaluated again on the same boxes, take the same sides. It picks them even on a first
    /// try, which then is the first combination: a Jacobian jumps at a corner, and relaxing that never gets tighter.
    pub fn repeat_sides(&mut self) {
        self.picks = Lanes::splat(self.simd, MOST_CORNERS.into());
        (self.choices, self.corners) = (self.path, Lanes::splat(self.simd, 0.0));
    }

    /// Requires `sign * (model - level) < 0`. `hints` may say how each coordinate adds to its remainder.
    ///
    /// Where each hypothesis H is at most zero, the goal is at most `goal - sum of m H` for any
    /// multipliers `m >= 0`. These are fitted so that its bound is low.
    #[simd]
    pub fn require(&mut self, model: &Model<S>, sign: f64, level: f64, hints: &[Lanes<S>]) {
        let range = model.range();
        let holds = if sign > 0.0 { range.high.simd_lt(level) } else { range.low.simd_gt(level) };
        let moot = self.empty | self.off_sides | (holds & model.is_bounded());
        if moot.all_true() {
            return;
        }
        let (zero, one) = (Lanes::splat(self.simd, 0.0), Lanes::splat(self.simd, 1.0));
        self.goal.set_blend(model, model, [zero + sign, zero]);
        self.goal.shift(zero - sign * level, zero);
        self.centre_fails |= self.goal.at_centre().low.simd_ge(0.0);

        let (goal, hypotheses, mut proved) = (&mut self.lagrangian, &self.hypotheses[..self.supposed], moot);
        self.multipliers.clear();
        self.multipliers.resize(hypotheses.len(), zero);
        self.maximiser.peak.fill(zero);
        for step in 0..multipliers::STEPS + 2 {
            // The first two tries only find the peak.
            if step >= 2 {
                self.newton.step(self.simd, &self.maximiser, hypotheses, &mut self.multipliers);
            }
            goal.set(&self.goal);
            for (hypothesis, multiplier) in hypotheses.iter().zip(&self.multipliers) {
                // A NaN fails the comparison.
                if multiplier.simd_gt(0.0).any_true() {
                    goal.add_scaled(hypothesis, multiplier.simd_gt(0.0).select(-*multiplier, zero));
                }
            }
            proved |= self.maximiser.upper(self.simd, goal).simd_lt(0.0) & goal.is_bounded();
            if proved.all_true() {
                return;
            }
        }
        self.open |= !proved;
        self.strain = self.strain.max(proved.select(zero, goal.remainder / goal.terms[0].abs()));
        for (doubtful, slope) in self.doubtful.iter_mut().zip(goal.slopes()) {
            let left = not_negative(goal, *slope).meet(Interval { low: -one, high: one });
            *doubtful =
                doubtful.or(proved, Interval { low: doubtful.low.min(left.low), high: doubtful.high.max(left.high) });
        }
        blame::of_goal(
            goal,
            goal.polynomial_at(&self.maximiser.peak),
            !proved,
            hints,
            &mut self.blame,
            &mut self.scratch,
        );
    }

    /// As [`Judge::require`], for a goal that is enough for the statement but stronger than it. A point
    /// that fails it is then no counterexample.
    #[simd]
    pub fn require_as_a_means(&mut self, model: &Model<S>, sign: f64, level: f64, hints: &[Lanes<S>]) {
        let centre_fails = self.centre_fails;
        self.require(model, sign, level, hints);
        self.centre_fails = centre_fails;
    }

    /// Says that the goals are only bounds on the true ones. Where one fails the proof ends, but refutes nothing.
    pub fn admit_doubt(&mut self) {
        self.is_conclusive = false;
    }

    /// Requires `model >= 0`, given its range too. Only the range can show it where it may be zero.
    #[simd]
    pub fn require_nonnegative(&mut self, model: &Model<S>, range: Interval<S>, hints: &[Lanes<S>]) {
        let (holds, open, centre_fails) = (range.low.simd_ge(0.0), self.open, self.centre_fails);
        self.require(model, -1.0, 0.0, hints);
        self.open &= open | !holds;
        self.centre_fails &= centre_fails | !holds;
    }

    /// Whether some box may hold a point at which all of `coordinates` are within [-1, 1].
    #[simd]
    pub fn may_meet_unit_cube(&self, _: S, coordinates: &[Model<S>]) -> bool {
        let mut meets = !self.empty;
        for coordinate in coordinates {
            meets &= coordinate.range().distance_from_zero().simd_le(1.0);
        }
        meets.any_true()
    }
}

impl<S: Simd> Boxes<S> for Judge<S> {
    fn sides(&self) -> &[Side<S>] {
        &self.sides
    }

    /// The kernel comes back for every other choice.
    #[simd]
    fn pick_sides(&mut self, straddling: Mask<S>, lead: &Model<S>) -> (Mask<S>, Mask<S>) {
        let (zero, one) = (Lanes::splat(self.simd, 0.0), Lanes::splat(self.simd, 1.0));
        let picked = straddling & self.corners.simd_lt(self.picks);
        self.relaxed += (straddling & !picked).select(one, zero);
        if !picked.any_true() {
            return (picked, picked);
        }
        let later_choices = (self.choices * 0.5).floor();
        let above = picked & self.choices.simd_gt(later_choices * 2.0);
        let below = picked & !above;
        self.choices = picked.select(later_choices, self.choices);
        self.corners += picked.select(one, zero);
        let excess = self.add_hypothesis(lead, above.select(-one, below.select(one, zero)), 0.0);
        self.off_sides |= excess.simd_lt(0.0);
        (above, below)
    }

    #[simd]
    fn require_defined(&mut self, domain: Domain<S>) {
        self.centre_fails |= domain.undefined;
        self.centre_counts &= domain.defined | domain.undefined;
        self.open |= !domain.defined;
        self.off_sides &= domain.defined;
        for doubtful in &mut self.doubtful {
            let one = Lanes::splat(self.simd, 1.0);
            *doubtful = doubtful.or(domain.defined, Interval { low: -one, high: one });
        }
    }
}

#[inline(always)]
fn store<S: Simd>(range: Interval<S>, [low, high]: &mut [Row; 2]) {
    range.low.store_slice(low);
    range.high.store_slice(high);
}

/// A range of one coordinate, whose slope is given, outside which `model` is certainly negative.
///
/// At distance t from the end that the slope favours, the model is at most `high - |slope| t`.
#[inline(always)]
fn not_negative<S: Simd>(model: &Model<S>, slope: Lanes<S>) -> Interval<S> {
    let one = Lanes::splat(slope.simd, 1.0);
    let depth = model.range().high / slope.abs();
    // The margin covers the rounding, and keeps what is left from being a sliver.
    let end = 1.0 - depth.max(0.0).mul_add(1.0 + SLACK, 1.0 / 64.0);
    let cuts = depth.simd_lt(2.0) & model.is_bounded();
    Interval { low: (cuts & slope.simd_gt(0.0)).select(end, -one), high: (cuts & slope.simd_lt(0.0)).select(-end, one) }
}
