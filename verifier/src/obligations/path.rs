//! Bounds on a state's path over one substep, which is a polynomial in the share s of that substep.

use crate::enclosure::chart::Chart;
use crate::enclosure::flow::DEGREE;
use crate::enclosure::model::Model;
use crate::enclosure::{Lanes, SLACK};
use crate::judge::Judge;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Constraints are checked on this many slices of each substep.
pub const SLICES: usize = 8;
/// A piece of a substep is halved at most this often. Each halving brings its hull four times closer.
const MOST_HALVINGS: u32 = 8;

// The ends of pieces and slices are short binary fractions, so products of `DEGREE` of them, and sums
// of up to 2^DEGREE such products, are exact.
const _: () = assert!((MOST_HALVINGS + 1) * DEGREE as u32 <= f64::MANTISSA_DIGITS);
const _: () = assert!(SLICES.is_power_of_two() && 2 * SLICES <= 1 << MOST_HALVINGS);

/// Over any piece of the substep, a path lies in the convex hull of its Bernstein control points for that piece.
pub struct Hull<S: Simd> {
    simd: S,
    points: [Model<S>; DEGREE + 1],
}

impl<S: Simd> Hull<S> {
    pub fn new(simd: S, chart: &Chart) -> Self {
        Self { simd, points: std::array::from_fn(|_| Model::new(simd, chart.dimension)) }
    }

    /// Requires `sign * (path - level) < 0` for every s > 0. The caller must know that it is at most zero at
    /// s = 0, unless the path stays put.
    pub fn require(&mut self, judge: &mut Judge<S>, path: &[Model<S>], sign: f64, level: f64, hints: &[Lanes<S>]) {
        if !is_clear(self.simd, path, sign, level) {
            self.require_on([0.0, 1.0], judge, path, [sign, level], hints);
        }
    }

    fn require_on(
        &mut self,
        [from, to]: [f64; 2],
        judge: &mut Judge<S>,
        path: &[Model<S>],
        goal: [f64; 2],
        hints: &[Lanes<S>],
    ) {
        for (j, point) in self.points.iter_mut().enumerate() {
            point.set_combination(self.simd, 0.0, &control_weights(j, from, to), path);
        }
        let [sign, level] = goal;
        if to - from > 0.5f64.powi(MOST_HALVINGS as i32) && overshoots(self.simd, &self.points, sign, level) {
            self.require_on([from, 0.5 * (from + to)], judge, path, goal, hints);
            return self.require_on([0.5 * (from + to), to], judge, path, goal, hints);
        }
        // The first point is where the piece starts, and so where the one before it ended. Only that and the
        // last are on the path, so no other can be a counterexample.
        for point in &self.points[1..DEGREE] {
            judge.require_as_a_means(point, sign, level, hints);
        }
        judge.require(&self.points[DEGREE], sign, level, hints);
    }
}

/// Whether the whole path certainly keeps the level on every box, since `s^k` is at most 1.
#[simd]
fn is_clear<S: Simd>(_: S, path: &[Model<S>], sign: f64, level: f64) -> bool {
    let mut travel = Lanes::splat(path[0].remainder.simd, 0.0);
    for term in &path[1..] {
        travel += term.size();
    }
    let range = path[0].range().widened(travel * (1.0 + SLACK));
    (range.is_bounded() & if sign > 0.0 { range.high.simd_lt(level) } else { range.low.simd_gt(level) }).all_true()
}

/// Whether, on some box, a control point passes both ends of its piece and may pass the level: the path turns
/// round there, and a shorter piece has a closer hull. Either answer is sound.
#[simd]
fn overshoots<S: Simd>(_: S, points: &[Model<S>; DEGREE + 1], sign: f64, level: f64) -> bool {
    let ends = (points[0].terms[0] * sign).max(points[DEGREE].terms[0] * sign);
    for point in &points[1..DEGREE] {
        let (range, excess) = (point.range(), point.terms[0] * sign - ends);
        let may_pass = if sign > 0.0 { range.high.simd_ge(level) } else { range.low.simd_le(level) };
        // An excess that is small beside the box's own spread is not what keeps it from being proved.
        if (may_pass & (excess * 16.0).simd_gt(range.high - range.low)).any_true() {
            return true;
        }
    }
    false
}

/// The weight of each power of s in control point `j` of the piece. It is that power's blossom: the mean of all
/// products of so many of `DEGREE` numbers, of which `j` are `to` and the others `from`.
fn control_weights(j: usize, from: f64, to: f64) -> [f64; DEGREE + 1] {
    let (mut sums, mut counts) = ([0.0; DEGREE + 1], [0.0; DEGREE + 1]);
    (sums[0], counts[0]) = (1.0, 1.0);
    for i in 0..DEGREE {
        for k in (1..=DEGREE).rev() {
            sums[k] += sums[k - 1] * if i < j { to } else { from };
            counts[k] += counts[k - 1];
        }
    }
    std::array::from_fn(|k| sums[k] / counts[k])
}

/// Encloses a path over one slice of its substep: on [0, 1], `s^k` has slope at most k.
pub fn set_slice<S: Simd>(simd: S, state: &mut Model<S>, path: &[Model<S>], slice: usize) {
    let half_slice = 0.5 / SLICES as f64;
    let middle = (2 * slice + 1) as f64 * half_slice;
    let powers: [f64; DEGREE + 1] = std::array::from_fn(|k| std::iter::repeat_n(middle, k).product());
    state.set_combination(simd, 0.0, &powers, path);
    for (k, term) in path.iter().enumerate().skip(1) {
        state.shift(Lanes::splat(simd, 0.0), term.size() * (k as f64 * half_slice));
    }
}
