//! A long step through a stiff flow, or over many ticks: the linearly implicit Euler method, extrapolated.
//!
//! For a field f with Jacobian J and period T, a substep of length h adds `h (I - (h - T) J)^-1 f`. It is stable
//! however fast the field's modes die, and at h = T it is exactly one tick. So the step is taken in one, two, three and
//! four substeps, and a polynomial in h through the four results is read at h = T, which for a flow is zero.
//! The order is four even with a rough J, so differences serve for it.

use super::rows::{BLOCK, Row, add, add_product, lengths, product, row, select, within};
use super::stepper::Field;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// The most substeps in a step, which therefore spans at least as many ticks.
pub const LEVELS: usize = 4;

/// Scratch space, which is allocated at the first step.
#[derive(Default)]
pub struct Extrapolation {
    /// Matrices are stored column by column.
    jacobian: Vec<Row>,
    factors: Vec<Row>,
    point: Vec<Row>,
    substep: Vec<Row>,
    sum: Vec<Row>,
    error: Vec<Row>,
    bend: Vec<Row>,
}

impl Extrapolation {
    /// What a step costs with `n` states: evaluations of the field, and other operations.
    pub fn cost(n: usize) -> [usize; 2] {
        [n + 8, LEVELS * n * n * n / 3 + 16 * n * n + 60 * n]
    }

    /// Writes the `change` over `step` from `states`, where the field is `rates`, and returns the length of its error.
    /// The field's features are taken to be of about `size`. `scales` turns each variable into the unit of lengths.
    #[simd]
    pub fn step<S: Simd, F: Field>(
        &mut self,
        simd: S,
        field: &mut F,
        start: [&[Row]; 2],
        scales: &[f64],
        spans: [&Row; 2],
        change: &mut [Row],
    ) -> Row {
        let ([states, rates], [step, size], period) = (start, spans, field.period());
        for rows in [&mut self.point, &mut self.substep, &mut self.sum, &mut self.error, &mut self.bend] {
            rows.clear();
            rows.resize(states.len(), [0.0; BLOCK]);
        }
        change.fill([0.0; BLOCK]);
        self.differentiate(simd, field, start, scales, size);

        for level in 1..=LEVELS {
            let length = product(step, &[1.0 / level as f64; BLOCK]);
            self.factorise(&length, period);
            self.sum.fill([0.0; BLOCK]);
            // The last level looks one substep further, or a corner in its last quarter would pass unseen.
            for index in 0..level + usize::from(level == LEVELS) {
                if index == 0 {
                    self.substep.copy_from_slice(rates);
                } else {
                    add(&mut self.point, states, &self.sum);
                    field.rates(simd, &self.point, &mut self.substep);
                }
                self.solve();
                for (i, substep) in self.substep.iter().enumerate() {
                    let moved = product(substep, &length);
                    if index < level {
                        add_product(&mut self.sum[i], &moved, &[1.0; BLOCK]);
                    }
                    if level == LEVELS {
                        // A third difference: on a smooth path it is of the fourth power of the step, like the error.
                        add_product(&mut self.bend[i], &moved, &[[0.0, -1.0, 3.0, -3.0, 1.0][index]; BLOCK]);
                    }
                }
            }
            let (weight, rougher) = (weight(level, LEVELS, step, period), weight(level, LEVELS - 1, step, period));
            for ((change, error), sum) in change.iter_mut().zip(&mut self.error).zip(&self.sum) {
                add_product(change, &weight, sum);
                add_product(error, &row(|k| weight[k] - rougher[k]), sum);
            }
        }
        let mut errors = lengths(&self.error, scales);
        add_product(&mut errors, &lengths(&self.bend, scales), &[0.5; BLOCK]);
        errors
    }

    #[inline(always)]
    fn differentiate<S: Simd>(
        &mut self,
        simd: S,
        field: &mut impl Field,
        [states, rates]: [&[Row]; 2],
        scales: &[f64],
        size: &Row,
    ) {
        let n = states.len();
        self.jacobian.resize(n * n, [0.0; BLOCK]);
        self.point.copy_from_slice(states);
        for (j, column) in self.jacobian.chunks_mut(n).enumerate() {
            let (state, scale) = (&states[j], scales[j]);
            let nudged = row(|k| state[k] + (1e-7 * size[k] / scale + 1e-12 * state[k].abs()));
            let reciprocal = row(|k| 1.0 / (nudged[k] - state[k]));
            self.point[j] = nudged;
            field.rates(simd, &self.point, column);
            self.point[j] = states[j];
            for (entry, rate) in column.iter_mut().zip(rates) {
                let slope = row(|k| (entry[k] - rate[k]) * reciprocal[k]);
                *entry = select(simd, within(simd, &slope, [f64::MIN, f64::MAX]), &slope, &[0.0; BLOCK]);
            }
        }
    }

    /// Gaussian elimination of `I - (length - period) J`, which keeps the pivots' reciprocals and the multipliers'
    /// negatives. Every lane must do the same, so no rows are swapped: a bad pivot fails the error test, and a
    /// shorter step brings the matrix nearer to I.
    #[inline(always)]
    fn factorise(&mut self, length: &Row, period: f64) {
        let (n, mut lag) = (self.point.len(), [period; BLOCK]);
        add_product(&mut lag, length, &[-1.0; BLOCK]);
        self.factors.resize(n * n, [0.0; BLOCK]);
        for (factor, slope) in self.factors.iter_mut().zip(&self.jacobian) {
            *factor = product(slope, &lag);
        }
        for j in 0..n {
            let (column, later) = self.factors[j * n..].split_at_mut(n);
            for pivot in &mut column[j] {
                *pivot = 1.0 / (1.0 + *pivot);
            }
            let negated = product(&column[j], &[-1.0; BLOCK]);
            for entry in &mut column[j + 1..] {
                *entry = product(entry, &negated);
            }
            for other in later.chunks_mut(n) {
                let top = other[j];
                for (entry, multiplier) in other[j + 1..].iter_mut().zip(&column[j + 1..]) {
                    add_product(entry, multiplier, &top);
                }
            }
        }
    }

    /// Divides `substep` by the factorised matrix.
    #[inline(always)]
    fn solve(&mut self) {
        let (n, values) = (self.substep.len(), &mut self.substep);
        for (j, column) in self.factors.chunks(n).enumerate() {
            let known = values[j];
            for (value, multiplier) in values[j + 1..].iter_mut().zip(&column[j + 1..]) {
                add_product(value, multiplier, &known);
            }
        }
        for (j, column) in self.factors.chunks(n).enumerate().rev() {
            values[j] = product(&values[j], &column[j]);
            let negated = product(&values[j], &[-1.0; BLOCK]);
            for (value, entry) in values[..j].iter_mut().zip(column) {
                add_product(value, entry, &negated);
            }
        }
    }
}

/// Lagrange's weight for the result of `level` substeps, among those of 1 to `levels`, at a substep of `period`.
#[inline(always)]
fn weight(level: usize, levels: usize, step: &Row, period: f64) -> Row {
    let mut weight = [f64::from(level <= levels); BLOCK];
    let share = if period > 0.0 { row(|k| period / step[k]) } else { [0.0; BLOCK] };
    for other in (1..=levels).filter(|&other| other != level).map(|other| 1.0 / other as f64) {
        let scale = 1.0 / (1.0 / level as f64 - other);
        weight = row(|k| weight[k] * (share[k] - other) * scale);
    }
    weight
}
