//! The network on burn, with its derivatives in the state and in the weights.
//!
//! burn has no higher-order autodiff, and Gauss-Newton needs each point's gradient apart. So
//! derivatives in the state are carried forward through the layers, and pulled back in closed form.

use burn::tensor::{Device, Tensor, TensorData};

/// The widths of the input and of each tanh layer. The weights are one vector: for each layer and
/// neuron its bias and then its weights, and last the output's weights.
#[derive(Clone, Debug)]
pub struct Shape(pub Vec<usize>);

impl Shape {
    /// Each layer's block of `weights` with its row length, then the output's weights.
    pub fn split<'a, T>(&self, mut weights: &'a [T]) -> (Vec<(&'a [T], usize)>, &'a [T]) {
        let layer = |pair: &[usize]| {
            let (block, rest) = weights.split_at((1 + pair[0]) * pair[1]);
            weights = rest;
            (block, 1 + pair[0])
        };
        (self.0.windows(2).map(layer).collect(), weights)
    }
}

/// A derivative of the network's output, to be taken at a batch of points.
#[derive(Clone)]
pub struct Probe {
    /// One row for each point.
    pub points: Tensor<2>,
    /// The directions to differentiate along, one row for each point.
    pub directions: Vec<Tensor<2>>,
    /// With none, the probe is the first derivative along the one direction. Otherwise it is the
    /// sum of the second derivatives along the directions, each times its sign.
    pub signs: Vec<f32>,
}

/// A layer's values, their first derivatives along each direction, and the sum of second derivatives.
#[derive(Clone)]
struct Jet {
    value: Tensor<2>,
    first: Vec<Tensor<2>>,
    second: Option<Tensor<2>>,
}

impl Jet {
    fn times(&self, matrix: &Tensor<2>) -> Self {
        let product = |channel: &Tensor<2>| channel.clone().matmul(matrix.clone());
        Self {
            value: product(&self.value),
            first: self.first.iter().map(product).collect(),
            second: self.second.as_ref().map(product),
        }
    }

    fn channels(&self) -> impl Iterator<Item = Tensor<2>> {
        [&self.value].into_iter().chain(&self.first).chain(&self.second).cloned()
    }

    /// The channel that the probe reads.
    fn highest(&self) -> Tensor<2> {
        self.second.as_ref().unwrap_or(&self.first[0]).clone()
    }
}

/// What the forward pass keeps of one tanh layer.
struct Step {
    input: Jet,
    sum: Jet,
    tanh: Tensor<2>,
    slope: Tensor<2>,
    /// The signed sum of the squared first derivatives of `sum`.
    squares: Option<Tensor<2>>,
}

impl Step {
    fn curvature(&self) -> Tensor<2> {
        self.tanh.clone() * self.slope.clone() * -2.0
    }

    fn output(&self) -> Jet {
        let second = self.squares.clone().map(|squares| {
            let through_sum = self.sum.second.clone().map(|second| second * self.slope.clone());
            through_sum.into_iter().fold(squares * self.curvature(), Tensor::add)
        });
        let first = self.sum.first.iter().map(|first| first.clone() * self.slope.clone()).collect();
        Jet { value: self.tanh.clone(), first, second }
    }

    /// The probe's derivatives in `sum`, from those in [`Self::output`].
    fn pull_back(&self, outer: Jet, signs: &[f32]) -> Jet {
        let (slope, curvature) = (self.slope.clone(), self.curvature());
        let pairs = self.sum.first.iter().zip(&outer.first).chain(self.sum.second.iter().zip(&outer.second));
        let through_slope = total(pairs.map(|(inner, outer)| inner.clone() * outer.clone()));
        let mut value = outer.value * slope.clone();
        value = through_slope.into_iter().fold(value, |value, sum| value + sum * curvature.clone());
        let mut first: Vec<_> = outer.first.into_iter().map(|first| first * slope.clone()).collect();
        if let (Some(second), Some(squares)) = (&outer.second, &self.squares) {
            let third = slope.clone() * (self.tanh.clone().square() * 6.0 - 2.0);
            value = value + third * squares.clone() * second.clone();
            let bend = curvature * second.clone();
            for ((first, inner), sign) in first.iter_mut().zip(&self.sum.first).zip(signs) {
                *first = first.clone() + inner.clone() * bend.clone() * (2.0 * sign);
            }
        }
        Jet { value, first, second: outer.second.map(|second| second * slope) }
    }
}

/// The weights on a device.
pub struct Model {
    /// Each layer's biases as a row, and its weights with a row for each neuron.
    layers: Vec<(Tensor<2>, Tensor<2>)>,
    output: Tensor<2>,
}

impl Model {
    /// Uploads `weights`.
    pub fn new(shape: &Shape, weights: &[f64], device: &Device) -> Self {
        let (layers, output) = shape.split(weights);
        let layer = |(block, row): (&[f64], usize)| {
            let biases = block.iter().step_by(row).copied();
            let weights = block.chunks(row).flat_map(|neuron| &neuron[1..]).copied();
            (matrix(biases, block.len() / row, device), matrix(weights, row - 1, device))
        };
        Self { layers: layers.into_iter().map(layer).collect(), output: matrix(output.iter().copied(), 1, device) }
    }

    fn forward(&self, probe: &Probe) -> (Vec<Step>, Jet) {
        let mut jet = Jet { value: probe.points.clone(), first: probe.directions.clone(), second: None };
        let mut steps = Vec::new();
        for (biases, weights) in &self.layers {
            let sum = jet.times(&weights.clone().transpose());
            // tanh by way of exp, which is several times quicker on the CPU.
            let tanh = (((sum.value.clone() + biases.clone()) * 2.0).exp() + 1.0).recip() * -2.0 + 1.0;
            let slope = tanh.clone().square().neg() + 1.0;
            let squares = total(sum.first.iter().zip(&probe.signs).map(|(first, &sign)| first.clone().square() * sign));
            let step = Step { input: jet, sum, tanh, slope, squares };
            jet = step.output();
            steps.push(step);
        }
        (steps, jet)
    }

    /// The probe's value at each point.
    pub fn values(&self, probe: &Probe) -> Vec<f32> {
        download(self.forward(probe).1.highest().matmul(self.output.clone()))
    }

    /// The probe's derivatives in the weights: a row for each point, times that point's `factor`.
    pub fn jacobian(&self, probe: &Probe, factors: Tensor<2>) -> Tensor<2> {
        let (steps, last) = self.forward(probe);
        let [count, _] = factors.dims();
        let seed = factors.clone().matmul(self.output.clone().transpose());
        let zero = seed.zeros_like();
        let mut outer = match last.second {
            None => Jet { value: zero, first: vec![seed], second: None },
            Some(_) => Jet { first: vec![zero.clone(); last.first.len()], value: zero, second: Some(seed) },
        };
        let mut blocks = vec![last.highest() * factors];
        for (step, (_, weights)) in steps.iter().zip(&self.layers).rev() {
            let inner = step.pull_back(outer, &probe.signs);
            // A bias is the weight of an input that is 1 and has no derivative.
            let one = Tensor::ones([count, 1], &weights.device());
            let leads = [one.clone()].into_iter().chain(std::iter::repeat(one.zeros_like()));
            let inputs = leads.zip(step.input.channels()).map(|(lead, channel)| Tensor::cat(vec![lead, channel], 1));
            let (left, right): (Vec<_>, Vec<_>) = inner.channels().zip(inputs).unzip();
            let products = Tensor::stack::<3>(left, 1).swap_dims(1, 2).matmul(Tensor::stack(right, 1));
            blocks.insert(0, products.flatten(1, 2));
            outer = inner.times(weights);
        }
        Tensor::cat(blocks, 1)
    }
}

fn total(terms: impl Iterator<Item = Tensor<2>>) -> Option<Tensor<2>> {
    terms.reduce(Tensor::add)
}

/// Uploads values, row after row.
pub fn matrix(values: impl Iterator<Item = f64>, columns: usize, device: &Device) -> Tensor<2> {
    let values: Vec<f32> = values.map(|value| value as f32).collect();
    let rows = values.len() / columns;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

/// A tensor's values, row after row.
pub fn download(tensor: Tensor<2>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("the device returns what it computed")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::landscape::train::{initial_weights, network};
    use rand::SeedableRng;

    const POINT: [f64; 2] = [0.3, -0.6];
    const DIRECTIONS: [[f64; 2]; 2] = [[0.8, 0.5], [-0.2, 1.1]];

    /// The probe in f64, by differences of the verifier's evaluation.
    fn reference(shape: &Shape, weights: &[f64], signs: &[f32]) -> f64 {
        let network = network(shape, weights, &[[-1.0, 1.0]; 2], 1.0);
        let slope = |d: [f64; 2], t: f64| network.approximate(&[POINT[0] + t * d[0], POINT[1] + t * d[1]], &d).1;
        let second = |(&sign, d): (&f32, [f64; 2])| f64::from(sign) * (slope(d, 1e-5) - slope(d, -1e-5)) / 2e-5;
        if signs.is_empty() { slope(DIRECTIONS[0], 0.0) } else { signs.iter().zip(DIRECTIONS).map(second).sum() }
    }

    #[test]
    fn values_and_jacobians_match_differences() {
        let (shape, device) = (Shape(vec![2, 4, 3]), Device::flex());
        let mut weights = initial_weights(&shape, &mut rand_pcg::Pcg64::seed_from_u64(1));
        let last = weights.len() - 3;
        weights[last..].copy_from_slice(&[0.7, -1.2, 0.4]);
        let model = Model::new(&shape, &weights, &device);
        for signs in [vec![], vec![1.0, -1.0]] {
            let row = |row: &[f64; 2]| matrix(row.iter().copied(), 2, &device);
            let directions = DIRECTIONS[..signs.len().max(1)].iter().map(row).collect();
            let probe = Probe { points: row(&POINT), directions, signs: signs.clone() };
            assert!((f64::from(model.values(&probe)[0]) - reference(&shape, &weights, &signs)).abs() < 1e-5);
            let jacobian = download(model.jacobian(&probe, matrix([2.0].into_iter(), 1, &device)));
            assert_eq!(jacobian.len(), weights.len());
            for (i, found) in jacobian.into_iter().enumerate() {
                let moved = |by: f64| {
                    let mut weights = weights.clone();
                    weights[i] += by;
                    reference(&shape, &weights, &signs)
                };
                let expected = 2.0 * (moved(2e-3) - moved(-2e-3)) / 4e-3;
                assert!((f64::from(found) - expected).abs() < 2e-3, "weight {i}: {found} against {expected}");
            }
        }
    }
}
