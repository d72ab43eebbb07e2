//! The paper's candidate: `V = (phi(z) - phi(0))^2 + z'Pz`, with `phi = W2 tanh(W1 z + b)`.

use super::count::Family;
use crate::learn::objective::values;
use crate::learn::shape::Shape;
use burn::tensor::Tensor;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Alpha over its lower bound. V stays within a factor `1 +- 1/BETA` of a fixed quadratic, so the nearer
/// to 1 the better. What is left keeps P positive definite through rounding.
pub const BETA: f64 = 1.001;

/// The candidates with `P = alpha P1 - gg'`, where g is phi's gradient at the equilibrium.
///
/// The parameters are each neuron's bias and row of W1, then W2.
pub struct Composite {
    shape: Shape,
    /// P1 over its least eigenvalue.
    p1: DMatrix<f32>,
}

impl Composite {
    pub fn new(p1: &DMatrix<f64>, neurons: usize) -> Self {
        let shape = Shape { inputs: p1.nrows(), hidden: vec![neurons], outputs: 1 };
        Self { shape, p1: (p1 / p1.symmetric_eigenvalues().min()).cast() }
    }

    /// Random parameters, for a basin of about unit radius. Alpha grows with `|W1| |W2|`, so the network
    /// has a say in V only where its slope comes near that product: W2 starts in line with W1.
    pub fn random(&self, random: &mut impl RngExt) -> Vec<f32> {
        let n = self.shape.inputs;
        let mut normal = |deviation: f64| (deviation * random.sample::<f64, _>(StandardNormal)) as f32;
        let direction = DVector::from_fn(n, |_, _| normal(1.0)).normalize();
        let (mut layer, mut outputs) = (Vec::new(), Vec::new());
        for _ in 0..self.shape.width() {
            let row = DVector::from_fn(n, |_, _| normal(0.7));
            layer.push(normal(0.7));
            layer.extend(&row);
            outputs.push(0.5 * row.dot(&direction) + normal(0.1));
        }
        [layer, outputs].concat()
    }

    /// Parameters of nearly the same V, up to scale, as those of a narrower network: copies of its neurons, shaken apart.
    pub fn widened(&self, narrow: &[f32], random: &mut impl RngExt) -> Vec<f32> {
        let neurons = narrow.len() / (self.shape.inputs + 2);
        let (layer, outputs) = narrow.split_at(narrow.len() - neurons);
        let copies = [layer, outputs].map(|part| part.repeat(self.shape.width() / neurons)).concat();
        copies.into_iter().map(|weight| weight + 0.05 * random.sample::<f32, _>(StandardNormal)).collect()
    }

    /// The operator norm of W1, and the direction that it stretches most. `weights` start with the layer.
    pub fn stretch(&self, weights: &[f32]) -> (f64, DVector<f64>) {
        let n = self.shape.inputs;
        let w1 = DMatrix::from_fn(self.shape.width(), n, |j, i| f64::from(weights[j * (1 + n) + 1 + i]));
        let eigen = w1.tr_mul(&w1).symmetric_eigen();
        let (top, square) = eigen.eigenvalues.argmax();
        (square.sqrt(), eigen.eigenvectors.column(top).into())
    }
}

impl Family for Composite {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn weights(&self, parameters: Tensor<1>) -> Tensor<1> {
        let (n, width, device) = (self.shape.inputs, self.shape.width(), parameters.device());
        let constant = |entries: &[f32]| Tensor::<1>::from_floats(entries, &device);
        let layer = parameters.clone().narrow(0, 0, width * (1 + n)).reshape([width, 1 + n]);
        let w2 = parameters.clone().narrow(0, width * (1 + n), width).reshape([width, 1]);
        let (at_origin, w1) = (layer.clone().narrow(1, 0, 1).tanh(), layer.narrow(1, 1, n));

        let offset = (w2.clone() * at_origin.clone()).sum();
        let g = (w2.clone() * at_origin.square().neg().add_scalar(1.0)).transpose().matmul(w1.clone());
        // A maximum has the gradient of the term that attains it, so the direction counts as a constant.
        let direction = self.stretch(&values(parameters.clone())).1.cast::<f32>();
        let norms = w1.matmul(constant(direction.as_slice()).reshape([n, 1])).square().sum() * w2.square().sum();
        let p = constant((&self.p1 * BETA as f32).as_slice()) * norms - (g.clone().transpose() * g).reshape([n * n]);
        Tensor::cat(vec![parameters, offset, p], 0)
    }
}
