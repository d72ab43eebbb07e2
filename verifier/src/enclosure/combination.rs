//! Weighted sums of Taylor models, on which a network's enclosure spends most of its time.

use super::Lanes;
use super::model::Model;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Sums that share one pass over their inputs, which are too large for the first cache.
const ROWS: usize = 4;

impl<S: Simd> Model<S> {
    /// Becomes `constant + sum of weights[j] * inputs[j]`.
    #[simd]
    pub fn set_combination(&mut self, simd: S, constant: f64, weights: &[f64], inputs: &[Self]) {
        let (result, weights) = (std::array::from_mut(self), [&weights[..weights.len().min(inputs.len())]]);
        match result[0].terms.len() {
            ..3 => combine::<S, 1, 1>(simd, result, [constant], weights, inputs),
            3..10 => combine::<S, 1, 3>(simd, result, [constant], weights, inputs),
            21 | 28 if S::f64s::LEN >= 8 => combine::<S, 1, 7>(simd, result, [constant], weights, inputs),
            _ => combine::<S, 1, 5>(simd, result, [constant], weights, inputs),
        }
    }

    /// [`Model::set_combination`] for each of `results`, with its row of `weights` and its constant, or none.
    #[simd]
    pub fn set_combinations(simd: S, results: &mut [Self], constants: &[f64], weights: &[Vec<f64>], inputs: &[Self]) {
        let constant = |row: usize| constants.get(row).copied().unwrap_or(0.0);
        let (groups, rest) = results.as_chunks_mut::<ROWS>();
        for (index, group) in groups.iter_mut().enumerate() {
            let constants = std::array::from_fn(|row| constant(ROWS * index + row));
            let rows = std::array::from_fn(|row| &weights[ROWS * index + row][..]);
            // As many sums as stay in registers.
            if S::f64s::LEN >= 8 && group[0].terms.len() >= 3 {
                combine::<S, ROWS, 3>(simd, group, constants, rows, inputs);
            } else {
                combine::<S, ROWS, 1>(simd, group, constants, rows, inputs);
            }
        }
        for (row, result) in (ROWS * groups.len()..).zip(rest) {
            result.set_combination(simd, constant(row), &weights[row], inputs);
        }
    }
}

/// `R` combinations, `T` terms at a time. The models have at least `T` terms, and the rows one length.
#[inline(always)]
fn combine<S: Simd, const R: usize, const T: usize>(
    simd: S,
    results: &mut [Model<S>; R],
    constants: [f64; R],
    mut rows: [&[f64]; R],
    inputs: &[Model<S>],
) {
    let (zero, terms, inputs) = (Lanes::splat(simd, 0.0), results[0].terms.len(), &inputs[..rows[0].len()]);
    for row in &mut rows {
        *row = &row[..inputs.len()];
    }
    // The last block may overlap the one before, and writes the same sums again.
    for first in (0..terms).step_by(T).map(|first| first.min(terms - T)) {
        let mut sums = [[zero; T]; R];
        for (j, input) in inputs.iter().enumerate() {
            let block = &input.terms[first..first + T];
            for r in 0..R {
                for t in 0..T {
                    sums[r][t] = block[t].mul_add(rows[r][j], sums[r][t]);
                }
            }
        }
        for r in 0..R {
            results[r].terms[first..first + T].copy_from_slice(&sums[r]);
        }
    }
    let (mut errors, mut sizes) = ([zero; R], [zero; R]);
    for (j, input) in inputs.iter().enumerate() {
        let size = input.size();
        for r in 0..R {
            errors[r] = input.remainder.mul_add(rows[r][j].abs(), errors[r]);
            sizes[r] = size.mul_add(rows[r][j].abs(), sizes[r]);
        }
    }
    for (r, result) in results.iter_mut().enumerate() {
        result.terms[0] += constants[r];
        result.measure();
        result.finish(errors[r], sizes[r] + constants[r].abs());
    }
}
