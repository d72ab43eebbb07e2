//! The function V.

pub use roacert_runtime::format::Head;

use crate::certificate::Packed;
use roacert_runtime::network::{Arithmetic, Network as Stored};

/// `V(x) = head(y) + |Rz|^2`, with `z = (x - centre) * scale`, `h` the last tanh layer over `z`,
/// and `y = W h - offsets`. It is a function over the real numbers, with the exact tanh.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    /// Subtracted from each state.
    pub centre: Vec<f32>,
    /// Multiplies each state after that.
    pub scale: Vec<f32>,
    /// For each layer and each of its neurons: the bias, then one weight for each input.
    pub layers: Vec<Vec<Vec<f32>>>,
    /// The kind of head.
    pub head: Head,
    /// One for each output; none without a layer.
    pub offsets: Vec<f32>,
    /// For each output, one weight for each neuron of the last layer.
    pub output_weights: Vec<Vec<f32>>,
    /// The rows of the upper triangular R, in full; none for no quadratic term.
    pub factor: Vec<Vec<f32>>,
}

impl Network {
    /// V in f64, for use at many states.
    pub fn function(&self) -> Function {
        Function(Packed::new(self, &vec![[f32::MIN, f32::MAX]; self.centre.len()]))
    }

    /// [`Function::approximate`] at one state.
    pub fn approximate(&self, state: &[f64], direction: &[f64]) -> (f64, f64) {
        self.function().approximate(state, direction)
    }
}

/// A network laid out for the runtime's evaluator, which this runs in f64.
#[derive(Clone, Debug)]
pub struct Function(Packed);

impl Function {
    /// V and its derivative along `direction`, to about f64 precision but with no guarantee. Both are
    /// NaN for a network that no certificate could hold, or a state that is too short.
    pub fn approximate(&self, state: &[f64], direction: &[f64]) -> (f64, f64) {
        let is_covered = |network: &Stored| network.inputs().len() <= state.len().min(direction.len());
        let Some(network) = self.0.load().filter(is_covered) else { return (f64::NAN, f64::NAN) };
        let inputs = network.inputs().zip(state.iter().zip(direction));
        network
            .evaluate(Slopes, &inputs.map(|(input, (&x, &rate))| input.scaled(Slopes, (x, rate))).collect::<Vec<_>>())
    }

    /// V alone.
    pub fn value(&self, state: &[f64]) -> f64 {
        self.approximate(state, state).0
    }
}

/// Values with their derivatives along one direction.
#[derive(Clone, Copy)]
struct Slopes;

impl Arithmetic for Slopes {
    type Number = (f64, f64);

    fn constant(self, value: f32) -> (f64, f64) {
        (value.into(), 0.0)
    }

    fn add_product(self, sum: (f64, f64), weight: f32, input: (f64, f64)) -> (f64, f64) {
        (sum.0 + f64::from(weight) * input.0, sum.1 + f64::from(weight) * input.1)
    }

    fn tanh(self, (sum, rate): (f64, f64)) -> (f64, f64) {
        let value = sum.tanh();
        (value, rate * (1.0 - value * value))
    }

    fn add_square(self, total: (f64, f64), (term, rate): (f64, f64)) -> (f64, f64) {
        (total.0 + term * term, total.1 + 2.0 * term * rate)
    }
}
