//! The default candidate for V: its free parameters, and the weights that they give.

use super::batch::SampleLoss;
use super::objective::{Objective, values};
use super::shape::{Frame, Shape};
use crate::tuning::learning::{SHARP_START, SMOOTH_START};
use burn::tensor::{Device, Tensor};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use roacert_verifier::network::{Head, Network};

/// `V = |W (h(z) - h(0))|^2 + |Rz|^2`, or with free offsets in place of `W h(0)`.
///
/// Its parameters are laid out as its [`Shape`]'s weights are, with R in place of P.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Its size.
    pub shape: Shape,
    /// Whether V is tied to zero at the origin, as for a basin.
    pub anchored: bool,
    /// Where its tensors live, with autodiff.
    pub device: Device,
}

impl Candidate {
    /// Random parameters, for samples that mostly lie within the unit ball.
    pub fn random(&self, random: &mut impl RngExt) -> DVector<f64> {
        let Shape { inputs: n, outputs, .. } = self.shape;
        let length = if n <= 2 || !self.anchored { SHARP_START } else { SMOOTH_START };
        let mut normal = |deviation: f64| deviation * random.sample::<f64, _>(StandardNormal);
        let mut parameters = Vec::<f64>::new();
        for (width, inputs) in self.shape.layers() {
            let deviation = |i: usize| if i.is_multiple_of(1 + inputs) { 0.6 } else { length / (inputs as f64).sqrt() };
            parameters.extend((0..width * (1 + inputs)).map(|i| normal(deviation(i))));
        }
        let width = self.shape.width();
        parameters.extend((0..outputs * (width + 1)).map(|_| normal(0.5 / ((width * outputs) as f64).sqrt())));
        parameters.extend((DMatrix::<f64>::identity(n, n) * 0.1).iter());
        DVector::from_vec(parameters)
    }

    /// The shape and parameters of `network / level` in `frame`; none unless it is such a candidate.
    pub fn parameters_of(network: &Network, level: f32, frame: &Frame) -> Option<(Shape, DVector<f64>)> {
        let n = network.scale.len();
        let scale = DMatrix::from_diagonal(&DVector::from_column_slice(&network.scale).cast::<f64>());
        let to_stored = &scale * frame.transform.clone().try_inverse()?;
        let shift = scale * (&frame.origin - DVector::from_column_slice(&network.centre).cast::<f64>());
        let wide = |values: &[f32]| DVector::from_column_slice(values).cast::<f64>();
        let mut parameters = Vec::new();
        for neuron in network.layers.first()? {
            parameters.push(f64::from(neuron[0]) + wide(&neuron[1..]).dot(&shift));
            parameters.extend(&to_stored.tr_mul(&wide(&neuron[1..])));
        }
        parameters.extend(&wide(&network.layers[1..].concat().concat()));
        let gain = f64::from(level).sqrt().recip();
        parameters.extend(&(wide(&[network.output_weights.concat(), network.offsets.clone()].concat()) * gain));
        parameters
            .extend(network.factor.iter().flat_map(|row| (to_stored.tr_mul(&wide(row)) * gain).as_slice().to_vec()));
        let shape =
            Shape { inputs: n, hidden: network.layers.iter().map(Vec::len).collect(), outputs: network.offsets.len() };
        (network.head == Head::Squares && gain.is_finite() && parameters.len() == shape.size())
            .then(|| (shape, parameters.into()))
    }

    /// The weights.
    pub fn weights(&self, parameters: &DVector<f64>) -> Vec<f32> {
        values(self.build(self.tensor(parameters)).0)
    }

    /// The objective's loss plus `thrift` times the logarithm of the network's roughness, with its gradient.
    pub fn evaluate(
        &self,
        parameters: &DVector<f64>,
        objective: &Objective,
        loss: &impl SampleLoss,
        thrift: f64,
    ) -> (f64, DVector<f64>) {
        let parameters = self.tensor(parameters).require_grad();
        let (weights, roughness) = self.build(parameters.clone());
        let (total, stand_in) = objective.evaluate(weights, loss);
        let level = f64::from(values(roughness.clone())[0]);
        let gradients = (stand_in + roughness.mul_scalar(thrift / level)).backward();
        let gradient = parameters.grad(&gradients).expect("the loss depends on the parameters");
        (total + thrift * level.ln(), DVector::from(values(gradient)).cast())
    }

    fn tensor(&self, parameters: &DVector<f64>) -> Tensor<1> {
        Tensor::from_floats(parameters.clone().cast::<f32>().as_slice(), &self.device)
    }

    /// The weights, and the roughness: each neuron's outgoing weights times the square of its incoming
    /// ones. The remainders of the proof, and so its boxes, and the device's rounding all grow with that.
    fn build(&self, parameters: Tensor<1>) -> (Tensor<1>, Tensor<1>) {
        let Shape { inputs: n, outputs, .. } = self.shape;
        let mut parts = parameters.split_with_sizes(self.shape.parts(), 0);
        let depth = self.shape.hidden.len();
        let (mut matrices, mut at_origin) = (Vec::new(), None::<Tensor<2>>);
        for (part, (width, inputs)) in parts.iter().zip(self.shape.layers()) {
            let layer = part.clone().reshape([width, 1 + inputs]);
            let matrix = layer.clone().narrow(1, 1, inputs);
            if self.anchored {
                let from_before = at_origin.map(|before| matrix.clone().matmul(before));
                at_origin = Some(from_before.into_iter().fold(layer.narrow(1, 0, 1), |sum, term| sum + term).tanh());
            }
            matrices.push(matrix);
        }
        matrices.push(parts[depth].clone().reshape([outputs, self.shape.width()]));
        if let Some(at_origin) = at_origin {
            parts[depth + 1] = matrices[depth].clone().matmul(at_origin).reshape([outputs]);
        }
        // The small ridge keeps P positive definite through rounding.
        let factor = parts[depth + 2].clone().reshape([n, n]);
        let ridge = Tensor::from_floats((DMatrix::<f32>::identity(n, n) * 1e-5).as_slice(), &self.device);
        parts[depth + 2] = factor.clone().transpose().matmul(factor).reshape([n * n]) + ridge;

        let squares: Vec<_> = matrices.into_iter().map(|matrix| matrix.square()).collect();
        let layer_roughness = |pair: &[Tensor<2>]| {
            let outgoing = pair[1].clone().sum_dim(0).add_scalar(1e-4).sqrt();
            let incoming = pair[0].clone().sum_dim(1).add_scalar(0.5);
            outgoing.matmul(incoming).reshape([1])
        };
        let roughness = squares.windows(2).map(layer_roughness).reduce(|sum, term| sum + term);
        (Tensor::cat(parts, 0), roughness.expect("the candidate has a layer"))
    }
}
