//! The function V.

pub use roacert_runtime::format::Head;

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
    /// Roughly how much each neuron of the first layer can move V's outputs.
    pub fn importance(&self) -> Vec<f64> {
        let through = |rows: Vec<&[f32]>, weights: Vec<f64>| -> Vec<f64> {
            let column =
                |j: usize| rows.iter().zip(&weights).map(|(row, w)| (f64::from(row[j]) * w).powi(2)).sum::<f64>();
            (0..rows.first().map_or(0, |row| row.len())).map(|j| column(j).sqrt()).collect()
        };
        let last = through(self.output_weights.iter().map(Vec::as_slice).collect(), vec![1.0; self.offsets.len()]);
        let inner = self.layers.iter().skip(1).rev();
        inner.fold(last, |weights, layer| through(layer.iter().map(|neuron| &neuron[1..]).collect(), weights))
    }

    /// V and its derivative along `direction`, to about f64 precision but with no guarantee.
    pub fn approximate(&self, state: &[f64], direction: &[f64]) -> (f64, f64) {
        let scaled = |i: usize| {
            let scale = f64::from(self.scale[i]);
            ((state[i] - f64::from(self.centre[i])) * scale, direction[i] * scale)
        };
        let affine = |bias: f32, weights: &[f32], inputs: &[(f64, f64)]| {
            let terms = weights.iter().map(|&weight| f64::from(weight)).zip(inputs);
            terms.fold((f64::from(bias), 0.0), |sum, (w, input)| (sum.0 + w * input.0, sum.1 + w * input.1))
        };
        let z: Vec<_> = (0..self.centre.len()).map(scaled).collect();
        let hidden = self.layers.iter().fold(z.clone(), |inputs, layer| {
            let sums = layer.iter().map(|neuron| affine(neuron[0], &neuron[1..], &inputs));
            sums.map(|(a, rate)| (a.tanh(), rate / a.cosh().powi(2))).collect()
        });
        let square = |(y, rate): (f64, f64)| (y * y, 2.0 * y * rate);
        let outputs = self.offsets.iter().zip(&self.output_weights);
        outputs
            .map(|(offset, weights)| affine(-offset, weights, &hidden))
            .map(|y| if self.head == Head::Squares { square(y) } else { y })
            .chain(self.factor.iter().map(|row| square(affine(0.0, row, &z))))
            .fold((0.0, 0.0), |sum, term| (sum.0 + term.0, sum.1 + term.1))
    }
}
