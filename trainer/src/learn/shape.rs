//! A network's size, and its weights as one flat list.

use nalgebra::{DMatrix, DVector};
use roacert_verifier::network::{Head, Network};

/// The size of a network with a sum-of-squares head.
///
/// Its *weights* are one list: each layer's rows (bias, then inputs), the output rows, the offsets,
/// then the symmetric P in full.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of states.
    pub inputs: usize,
    /// The width of each tanh layer; none for a quadratic.
    pub hidden: Vec<usize>,
    /// The number of squared outputs; zero for a quadratic.
    pub outputs: usize,
}

/// The coordinates `z = transform * (x - origin)` in which a network learns.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The state at `z = 0`; each entry is an f32 value.
    pub origin: DVector<f64>,
    /// Invertible.
    pub transform: DMatrix<f64>,
}

impl Shape {
    /// Each layer's width and number of inputs.
    pub fn layers(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.hidden.iter().copied().zip(std::iter::once(self.inputs).chain(self.hidden.iter().copied()))
    }

    /// The width of the last layer.
    pub fn width(&self) -> usize {
        self.hidden.last().copied().unwrap_or(0)
    }

    /// The length of each part of the weights: the layers, the output rows, the offsets, P.
    pub fn parts(&self) -> Vec<usize> {
        let head = [self.outputs * self.width(), self.outputs, self.inputs * self.inputs];
        self.layers().map(|(width, inputs)| width * (1 + inputs)).chain(head).collect()
    }

    /// The number of weights.
    pub fn size(&self) -> usize {
        self.parts().iter().sum()
    }

    /// `weights` cut into [`Shape::parts`].
    pub fn split<'a, T>(&self, mut weights: &'a [T]) -> Vec<&'a [T]> {
        self.parts().into_iter().filter_map(|length| weights.split_off(..length)).collect()
    }

    /// The same function as a stored network, whose inputs are scaled by `half_ranges`; none unless
    /// P is positive definite and everything is finite.
    pub fn network(&self, weights: &[f32], frame: &Frame, half_ranges: &[f64]) -> Option<Network> {
        let (n, parts) = (self.inputs, self.split(weights));
        let (layers, [outputs, offsets, p]) = parts.split_last_chunk()?;
        let scale: Vec<_> = half_ranges.iter().map(|half| (1.0 / half) as f32).collect();
        let from_stored = DMatrix::from_fn(n, n, |i, j| frame.transform[(i, j)] / f64::from(scale[j]));
        let rows = |values: &[f32], length: usize| values.chunks(length.max(1)).map(Vec::from).collect::<Vec<_>>();
        let mut layers: Vec<_> =
            layers.iter().zip(self.layers()).map(|(values, (_, inputs))| rows(values, 1 + inputs)).collect();
        for neuron in layers.iter_mut().take(1).flatten() {
            let turned = from_stored.tr_mul(&DVector::from_column_slice(&neuron[1..]).cast());
            neuron[1..].copy_from_slice(turned.cast().as_slice());
        }
        let p = from_stored.tr_mul(&DMatrix::from_row_slice(n, n, p).cast()) * &from_stored;
        let factor = p.cholesky()?.l().cast::<f32>();
        weights.iter().all(|weight| weight.is_finite()).then(|| Network {
            centre: frame.origin.iter().map(|&x| x as f32).collect(),
            scale,
            layers,
            head: Head::Squares,
            offsets: offsets.to_vec(),
            output_weights: rows(outputs, self.width()),
            factor: rows(factor.as_slice(), n),
        })
    }
}
