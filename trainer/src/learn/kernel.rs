//! The network over a batch on the CPU, fused: a block of samples goes forward, through the loss and
//! back without leaving the cache.
//!
//! Beside each value travels its change: the derivative along the sample's motion or, for a
//! digital controller, the exact difference over its step.

use super::batch::{BLOCK, Batch, Role, Row, SampleLoss};
use super::shape::Shape;
use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use roacert_verifier::enclosure::value::Change;

const VECTORS: usize = BLOCK / 8;
/// Less work than this many products is not worth another thread.
const LEAST_SHARE: usize = 600_000;

/// A network with its weights.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    /// Its size.
    pub shape: &'a Shape,
    /// As [`Shape`] lays them out.
    pub weights: &'a [f32],
    /// What the samples' motions are.
    pub change: Change,
}

impl Kernel<'_> {
    /// V and its change at each sample.
    pub fn values(&self, batch: &Batch) -> Vec<[f32; 2]> {
        let (mut values, share) = (vec![[0.0; 2]; batch.len().next_multiple_of(BLOCK)], self.share(batch));
        let parts = batch.rows().par_chunks(share * batch.stride()).zip(values.par_chunks_mut(share * BLOCK));
        parts.for_each(|(rows, part)| {
            dispatch!(Level::new(), simd => Pass::new(simd, *self).values(simd, rows, batch.stride(), part))
        });
        values.truncate(batch.len());
        values
    }

    /// The loss, and its gradient in the weights.
    pub fn gradient(&self, batch: &Batch, loss: &impl SampleLoss) -> (f64, Vec<f32>) {
        let run =
            |rows| dispatch!(Level::new(), simd => Pass::new(simd, *self).gradient(simd, rows, batch.stride(), loss));
        // Summed in order, so that the result does not depend on timing.
        let parts: Vec<_> = batch.rows().par_chunks(self.share(batch) * batch.stride()).map(run).collect();
        let gradient = (0..self.weights.len()).map(|i| parts.iter().map(|part| part.1[i]).sum()).collect();
        (parts.iter().map(|part| part.0).sum(), gradient)
    }

    /// The blocks for one thread.
    fn share(&self, batch: &Batch) -> usize {
        let even = batch.len().div_ceil(BLOCK * rayon::current_num_threads());
        even.max(LEAST_SHARE.div_ceil(BLOCK * self.weights.len()))
    }
}

/// A quantity over one block, or the loss's slope in it: the values, then the changes.
type Pair<S> = [f32x8<S>; 2 * VECTORS];

struct Pass<'a, S: Simd> {
    shape: &'a Shape,
    /// As [`Shape::split`] gives them.
    parts: Vec<&'a [f32]>,
    /// 1 for a step and 0 for a rate: after the motion, a value is `value + step * change`.
    step: f32,
    /// The inputs, then each layer's neurons.
    layers: Vec<Vec<Pair<S>>>,
    outputs: Vec<Pair<S>>,
    /// The loss's slopes in one layer's sums, and in the next one's.
    slopes: [Vec<Pair<S>>; 2],
}

impl<'a, S: Simd> Pass<'a, S> {
    fn new(simd: S, Kernel { shape, weights, change }: Kernel<'a>) -> Self {
        let blank = |count: usize| vec![[f32x8::splat(simd, 0.0); 2 * VECTORS]; count];
        let layers = std::iter::once(&shape.inputs).chain(&shape.hidden).map(|&count| blank(count)).collect();
        let step = f32::from(change == Change::Step);
        Self {
            shape,
            parts: shape.split(weights),
            step,
            layers,
            outputs: blank(shape.outputs),
            slopes: [blank(0), blank(0)],
        }
    }

    #[simd]
    fn values(mut self, simd: S, rows: &[Row], stride: usize, values: &mut [[f32; 2]]) {
        for (block, values) in rows.chunks(stride).zip(values.as_chunks_mut::<BLOCK>().0) {
            let v = self.forward(simd, block);
            *values = std::array::from_fn(|lane| [v[lane / 8][lane % 8], v[VECTORS + lane / 8][lane % 8]]);
        }
    }

    #[simd]
    fn gradient(mut self, simd: S, rows: &[Row], stride: usize, loss: &impl SampleLoss) -> (f64, Vec<f32>) {
        let zero = f32x8::splat(simd, 0.0);
        let (mut total, mut gradient) = (0.0, vec![zero; self.shape.size()]);
        for block in rows.chunks(stride) {
            let (mut v, mut sum) = (self.forward(simd, block), zero);
            for k in 0..VECTORS {
                let mut role = [zero; Role::FIELDS];
                for (field, row) in role.iter_mut().zip(&block[2 * self.shape.inputs..]) {
                    *field = f32x8::from_slice(simd, &row[8 * k..8 * k + 8]);
                }
                let [part, by_value, by_change] = loss.at(v[k], v[VECTORS + k], role);
                (sum, v[k], v[VECTORS + k]) = (sum + part, by_value, by_change);
            }
            total += f64::from(sum.reduce_sum());
            self.backward(simd, &v, &mut gradient);
        }
        let mut sums = Vec::with_capacity(gradient.len());
        for lanes in gradient {
            sums.push(lanes.reduce_sum());
        }
        (total, sums)
    }

    #[simd]
    fn forward(&mut self, simd: S, block: &[Row]) -> Pair<S> {
        let (n, depth) = (self.shape.inputs, self.shape.hidden.len());
        for (i, input) in self.layers[0].iter_mut().enumerate() {
            for k in 0..VECTORS {
                input[k] = f32x8::from_slice(simd, &block[i][8 * k..8 * k + 8]);
                input[VECTORS + k] = f32x8::from_slice(simd, &block[n + i][8 * k..8 * k + 8]);
            }
        }
        for l in 0..depth {
            let ([.., inputs], [neurons, ..]) = self.layers.split_at_mut(l + 1) else { break };
            for (neuron, row) in neurons.iter_mut().zip(self.parts[l].chunks_exact(1 + inputs.len())) {
                let sum = combine(simd, row[0], &row[1..], 1, inputs);
                for k in 0..VECTORS {
                    let (value, moved) = (tanh(sum[k]), sum[VECTORS + k]);
                    neuron[k] = value;
                    neuron[VECTORS + k] = if self.step == 0.0 {
                        (1.0 - value * value) * moved
                    } else {
                        (1.0 - value * tanh(sum[k] + moved)) * tanh(moved)
                    };
                }
            }
        }

        let mut v = [f32x8::splat(simd, 0.0); 2 * VECTORS];
        let last = &self.layers[depth];
        for (k, output) in self.outputs.iter_mut().enumerate() {
            *output = combine(simd, -self.parts[depth + 1][k], &self.parts[depth][k * last.len()..], 1, last);
            add_product(&mut v, output, output, self.step);
        }
        for (z, row) in self.layers[0].iter().zip(self.parts[depth + 2].chunks_exact(n)) {
            add_product(&mut v, z, &combine(simd, 0.0, row, 1, &self.layers[0]), self.step);
        }
        v
    }

    /// Adds this block's gradient, given the loss's slopes in V and its change.
    #[simd]
    fn backward(&mut self, simd: S, by_v: &Pair<S>, gradient: &mut [f32x8<S>]) {
        let (n, depth, step) = (self.shape.inputs, self.shape.hidden.len(), self.step);
        let (rest, by_p) = gradient.split_at_mut(gradient.len() - n * n);
        for (z, row) in self.layers[0].iter().zip(by_p.chunks_exact_mut(n)) {
            add_dots(row, &half_square_slope(by_v, z, step), &self.layers[0]);
        }

        let (rest, by_offsets) = rest.split_at_mut(rest.len() - self.outputs.len());
        let last = &self.layers[depth];
        let (mut rest, by_rows) = rest.split_at_mut(rest.len() - self.outputs.len() * last.len());
        let [later, sums] = &mut self.slopes;
        later.clear();
        for ((output, by_offset), row) in self.outputs.iter().zip(by_offsets).zip(by_rows.chunks_exact_mut(last.len()))
        {
            let mut slope = half_square_slope(by_v, output, step);
            for vector in &mut slope {
                *vector *= 2.0;
            }
            *by_offset -= value_sum(&slope);
            add_dots(row, &slope, last);
            later.push(slope);
        }

        for l in (0..depth).rev() {
            let (inputs, neurons) = (&self.layers[l], &self.layers[l + 1]);
            // Only a hidden layer's rows start with a bias.
            let skip = usize::from(l + 1 < depth);
            let by_rows;
            (rest, by_rows) = rest.split_at_mut(rest.len() - self.parts[l].len());
            sums.clear();
            for (j, (neuron, row)) in neurons.iter().zip(by_rows.chunks_exact_mut(1 + inputs.len())).enumerate() {
                let mut slope = combine(simd, 0.0, &self.parts[l + 1][skip + j..], skip + neurons.len(), later);
                for k in 0..VECTORS {
                    let (value, change, by_change) = (neuron[k], neuron[VECTORS + k], slope[VECTORS + k]);
                    let after = change.mul_add(step, value);
                    slope[k] = slope[k] * (1.0 - value * value) - by_change * change * (value + after);
                    slope[VECTORS + k] = by_change * (1.0 - after * after);
                }
                row[0] += value_sum(&slope);
                add_dots(&mut row[1..], &slope, inputs);
                sums.push(slope);
            }
            std::mem::swap(later, sums);
        }
    }
}

/// `bias + sum of weights[i * stride] * inputs[i]`.
#[inline(always)]
fn combine<S: Simd>(simd: S, bias: f32, weights: &[f32], stride: usize, inputs: &[Pair<S>]) -> Pair<S> {
    let mut sum = [f32x8::splat(simd, 0.0); 2 * VECTORS];
    sum[..VECTORS].fill(f32x8::splat(simd, bias));
    for (i, input) in inputs.iter().enumerate() {
        let weight = weights[i * stride];
        for k in 0..2 * VECTORS {
            sum[k] = input[k].mul_add(weight, sum[k]);
        }
    }
    sum
}

/// Adds to each weight's gradient the slope times that weight's input.
#[inline(always)]
fn add_dots<S: Simd>(gradient: &mut [f32x8<S>], slope: &Pair<S>, inputs: &[Pair<S>]) {
    for (total, input) in gradient.iter_mut().zip(inputs) {
        let (mut values, mut changes) = (slope[0].mul_add(input[0], *total), slope[VECTORS] * input[VECTORS]);
        for k in 1..VECTORS {
            values = slope[k].mul_add(input[k], values);
            changes = slope[VECTORS + k].mul_add(input[VECTORS + k], changes);
        }
        *total = values + changes;
    }
}

#[inline(always)]
fn value_sum<S: Simd>(pair: &Pair<S>) -> f32x8<S> {
    (pair[0] + pair[1]) + (pair[2] + pair[3])
}

#[inline(always)]
fn add_product<S: Simd>(sum: &mut Pair<S>, a: &Pair<S>, b: &Pair<S>, step: f32) {
    for k in 0..VECTORS {
        let (da, db) = (a[VECTORS + k], b[VECTORS + k]);
        sum[k] = a[k].mul_add(b[k], sum[k]);
        sum[VECTORS + k] += da.mul_add(db.mul_add(step, b[k]), a[k] * db);
    }
}

/// The loss's slopes in one factor of a product in V, whose other factor is `other`.
#[inline(always)]
fn half_square_slope<S: Simd>(by_v: &Pair<S>, other: &Pair<S>, step: f32) -> Pair<S> {
    let mut slope = *other;
    for k in 0..VECTORS {
        let (by_change, change) = (by_v[VECTORS + k], other[VECTORS + k]);
        slope[k] = by_v[k].mul_add(other[k], by_change * change);
        slope[VECTORS + k] = by_change * change.mul_add(step, other[k]);
    }
    slope
}

/// The [11/10] Padé approximant, which keeps its relative accuracy near zero, as short steps need.
#[inline(always)]
fn tanh<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    const ABOVE: [f32; 5] = [2145.0, 675_675.0, 64_324_260.0, 1_964_187_225.0, 13_749_310_575.0];
    const BELOW: [f32; 5] = [45_045.0, 7_567_560.0, 413_513_100.0, 6_547_290_750.0, 13_749_310_575.0];
    let x = x.max(-6.5).min(6.5);
    let (square, mut above, mut below) = (x * x, f32x8::splat(x.simd, 1.0), f32x8::splat(x.simd, 66.0));
    for i in 0..5 {
        (above, below) = (above.mul_add(square, ABOVE[i]), below.mul_add(square, BELOW[i]));
    }
    x * above / below
}
