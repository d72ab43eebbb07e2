//! A batch's loss as a node of burn's autodiff graph, on any back end.

use super::batch::{BLOCK, Batch, SampleLoss};
use super::kernel::Kernel;
use super::shape::Shape;
use burn::tensor::{Tensor, TensorData};
use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use roacert_verifier::enclosure::value::Change;

/// The loss of a batch, as a function of a network's weights.
pub struct Objective<'a> {
    shape: &'a Shape,
    batch: &'a Batch,
    change: Change,
    /// The samples and their motions on the device, where the fused kernel is not used.
    tensors: Option<[Tensor<2>; 2]>,
}

impl<'a> Objective<'a> {
    /// With a `device`, the network runs there as tensor operations; without, in the fused CPU kernel.
    pub fn new(shape: &'a Shape, batch: &'a Batch, change: Change, device: Option<&burn::tensor::Device>) -> Self {
        let (n, blocks) = (shape.inputs, batch.rows().chunks(batch.stride()));
        let tensor = |device, first: usize| {
            let columns = (first..first + n).flat_map(|i| blocks.clone().flat_map(move |block| block[i]));
            Tensor::from_data(TensorData::new(columns.collect(), [n, blocks.len() * BLOCK]), device)
        };
        Self { shape, batch, change, tensors: device.map(|device| [tensor(device, 0), tensor(device, n)]) }
    }

    /// The loss, and a tensor whose gradient is the loss's gradient. The loss is summed in f64, since
    /// a line search needs more of its digits than a tensor keeps.
    pub fn evaluate(&self, weights: Tensor<1>, loss: &impl SampleLoss) -> (f64, Tensor<1>) {
        let device = weights.device();
        let Some([z, motion]) = self.tensors.clone() else {
            let kernel = Kernel { shape: self.shape, weights: &values(weights.clone()), change: self.change };
            let (total, gradient) = kernel.gradient(self.batch, loss);
            return (total, (weights * Tensor::from_floats(&gradient[..], &device)).sum());
        };
        let v = self.forward(weights, z, motion);
        let mut slopes = values(v.clone());
        let total = dispatch!(Level::new(), simd => self.replace_by_slopes(simd, &mut slopes, loss));
        (total, (v * Tensor::from_floats(&slopes[..], &device)).sum())
    }

    /// V at every sample, then its change at every sample. Samples are columns.
    fn forward(&self, weights: Tensor<1>, z: Tensor<2>, motion: Tensor<2>) -> Tensor<1> {
        let (n, m, stepped) = (self.shape.inputs, self.shape.outputs, self.change == Change::Step);
        let mut parts =
            weights.split_with_sizes(self.shape.parts().into_iter().filter(|&size| size > 0).collect(), 0).into_iter();
        let mut next =
            |rows: usize, columns: usize| parts.next().expect("the shape has this part").reshape([rows, columns]);
        let (mut h, mut dh) = (z.clone(), motion.clone());
        for (width, inputs) in self.shape.layers() {
            let layer = next(width, 1 + inputs);
            let w = layer.clone().narrow(1, 1, inputs);
            let (sum, moved) = (w.clone().matmul(h) + layer.narrow(1, 0, 1), w.matmul(dh));
            h = sum.clone().tanh();
            dh = if stepped {
                ((sum + moved.clone()).tanh() * h.clone()).neg().add_scalar(1.0) * moved.tanh()
            } else {
                h.clone().square().neg().add_scalar(1.0) * moved
            };
        }
        let product = |[a, da]: [Tensor<2>; 2], [b, db]: [Tensor<2>; 2]| {
            let after = if stepped { b.clone() + db.clone() } else { b.clone() };
            Tensor::cat(vec![(a.clone() * b).sum_dim(0), (da * after + a * db).sum_dim(0)], 1).reshape([-1])
        };
        let head = (m > 0).then(|| {
            let rows = next(m, self.shape.width());
            let y = [rows.clone().matmul(h) - next(m, 1), rows.matmul(dh)];
            product(y.clone(), y)
        });
        let p = next(n, n);
        let quadratic = product([z.clone(), motion.clone()], [p.clone().matmul(z), p.matmul(motion)]);
        head.into_iter().fold(quadratic, |sum, term| sum + term)
    }

    /// Replaces V and its change by the loss's slopes in them, and returns the loss.
    #[inline(always)]
    fn replace_by_slopes<S: Simd>(&self, simd: S, both: &mut [f32], loss: &impl SampleLoss) -> f64 {
        let (values, changes) = both.split_at_mut(both.len() / 2);
        let mut total = 0.0;
        for (k, (value, change)) in values.chunks_mut(8).zip(changes.chunks_mut(8)).enumerate() {
            let role = &self.batch.rows()[8 * k / BLOCK * self.batch.stride() + 2 * self.shape.inputs..];
            let role = std::array::from_fn(|i| f32x8::from_slice(simd, &role[i][8 * k % BLOCK..][..8]));
            let [part, by_value, by_change] =
                loss.at(f32x8::from_slice(simd, value), f32x8::from_slice(simd, change), role);
            by_value.store_slice(value);
            by_change.store_slice(change);
            total += f64::from(part.reduce_sum());
        }
        total
    }
}

/// A tensor's entries on the host.
pub fn values(tensor: Tensor<1>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("the back end can read its own tensor")
}

#[cfg(test)]
mod tests {
    use super::super::batch::Role;
    use super::super::candidate::Candidate;
    use super::super::loss::Loss;
    use super::*;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn tensors_and_the_fused_kernel_give_the_slope_of_the_same_loss() {
        let (mut random, device) = (rand_pcg::Pcg64Mcg::seed_from_u64(0), burn::tensor::Device::flex().autodiff());
        let mut batch = Batch::new(3);
        for k in 0..70 {
            let sample: Vec<f32> = (0..6).map(|_| random.random_range(-1.0..1.0)).collect();
            let (intrusion, bias) = [(0.0, 0.0), (0.01, 0.0), (-0.01, 0.0), (0.0, Role::FORBIDDEN)][k % 4];
            batch.push(
                sample,
                Role {
                    gain: 1.0,
                    softness: 0.7,
                    bias,
                    vigilance: 0.01,
                    share: 0.01,
                    target: 0.5,
                    intrusion,
                    demand: 0.01,
                },
            );
        }
        for (change, hidden, inner) in [(Change::Rate, vec![5], None), (Change::Step, vec![4, 5], Some(0.1))] {
            let shape = Shape { inputs: 3, hidden, outputs: 2 };
            let candidate = Candidate { shape: shape.clone(), anchored: inner.is_none(), device: device.clone() };
            let (margins, parameters) = ([0.1, 0.8], candidate.random(&mut random));
            let loss = Loss {
                fit: 1.0,
                reward: 1.0,
                blur: 0.3,
                penalty: 1.0,
                onset: 0.3,
                margins,
                prop: 0.3,
                flatten: 0.1,
                inner,
                fade: inner.unwrap_or(0.0),
                firmness: 1.0,
            };
            let objectives = [None, Some(&device)].map(|device| Objective::new(&shape, &batch, change, device));
            let [(value, gradient), by_tensors] =
                [0, 1].map(|i| candidate.evaluate(&parameters, &objectives[i], &loss, 0.01));
            assert!((value - by_tensors.0).abs() < 1e-4 * value.abs(), "{value} against {}", by_tensors.0);
            assert!((&gradient - by_tensors.1).norm() < 1e-3 * gradient.norm());

            let step = gradient.normalize() * 1e-3;
            let [up, down] = [&parameters + &step, &parameters - &step]
                .map(|at| candidate.evaluate(&at, &objectives[0], &loss, 0.01).0);
            assert!((0.5 * (up - down) / gradient.dot(&step) - 1.0).abs() < 0.02, "{change:?}");
        }
    }
}
