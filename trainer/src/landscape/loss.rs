//! Terms of the loss over sampled points, and their Gauss-Newton model.

use super::jets::{Model, Probe, download, matrix};
use burn::tensor::Device;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// Points in a batch on the CPU, where a batch should stay in cache and each thread take several.
const CPU_BATCH: usize = 256;

/// One point of a term. Its residual is the probe's value there less `target`.
#[derive(Clone, Debug)]
pub struct Row {
    /// The point, then each direction.
    pub vectors: Vec<f64>,
    /// What the probe should give.
    pub target: f64,
    /// The weight of this point's penalty.
    pub weight: f64,
}

/// What a residual costs.
#[derive(Clone, Copy, Debug)]
pub enum Penalty {
    /// Its square.
    Square,
    /// Its positive part, with the corner rounded into a parabola over this width.
    Rise(f64),
}

impl Penalty {
    /// The cost, its slope, and the curvature of a parabola that touches it there.
    fn at(self, residual: f64) -> [f64; 3] {
        match self {
            Self::Square => [residual * residual, 2.0 * residual, 2.0],
            Self::Rise(width) if residual > width => [residual - width / 2.0, 1.0, 1.0 / residual],
            Self::Rise(width) if residual > 0.0 => [residual * residual / (2.0 * width), residual / width, 1.0 / width],
            Self::Rise(_) => [0.0; 3],
        }
    }
}

/// A weighted sum of penalties.
pub struct Term {
    /// Its points.
    pub rows: Vec<Row>,
    /// The probe's [`Probe::signs`].
    pub signs: Vec<f32>,
    /// What each residual costs.
    pub penalty: Penalty,
}

/// The loss near the current weights, to second order.
pub struct Quadratic {
    /// Its gradient.
    pub gradient: DVector<f64>,
    /// Its Gauss-Newton matrix.
    pub curvature: DMatrix<f64>,
}

impl Quadratic {
    /// Zero, in `size` weights.
    pub fn zero(size: usize) -> Self {
        Self { gradient: DVector::zeros(size), curvature: DMatrix::zeros(size, size) }
    }

    /// The Levenberg-Marquardt step; none if `damping` is too small to outweigh the rounding.
    pub fn step(&self, damping: f64) -> Option<DVector<f64>> {
        let mut matrix = self.curvature.clone();
        // The curvature was summed in f32.
        matrix.set_diagonal(&self.curvature.diagonal().map(|entry| entry * (1.0 + 1e-6) + damping));
        Some(-matrix.cholesky()?.solve(&self.gradient))
    }
}

impl Term {
    fn probe<'a>(&self, rows: impl Iterator<Item = &'a Row> + Clone, device: &Device) -> Probe {
        let count = self.signs.len().max(1);
        let n = self.rows[0].vectors.len() / (1 + count);
        let vector = |k: usize| matrix(rows.clone().flat_map(|row| &row.vectors[k * n..][..n]).copied(), n, device);
        Probe { points: vector(0), directions: (1..=count).map(vector).collect(), signs: self.signs.clone() }
    }

    /// Each row's residual.
    pub fn residuals(&self, model: &Model, device: &Device) -> Vec<f64> {
        let batch = |rows: &[Row]| {
            let values = model.values(&self.probe(rows.iter(), device));
            values.into_iter().zip(rows).map(|(value, row)| f64::from(value) - row.target).collect::<Vec<_>>()
        };
        self.rows.par_chunks(batch_size(device)).flat_map_iter(batch).collect()
    }

    /// The term's value.
    pub fn cost(&self, residuals: &[f64]) -> f64 {
        self.rows.iter().zip(residuals).map(|(row, &residual)| row.weight * self.penalty.at(residual)[0]).sum()
    }

    /// Adds the term's gradient and curvature to `sum`.
    pub fn add_to(&self, sum: &mut Quadratic, model: &Model, residuals: &[f64], device: &Device) {
        let weighted = self.rows.iter().zip(residuals).map(|(row, &residual)| {
            let [_, slope, curvature] = self.penalty.at(residual).map(|part| part * row.weight);
            (row, slope, curvature.sqrt())
        });
        let active: Vec<_> = weighted.filter(|&(_, _, factor)| factor > 0.0).collect();
        let batch = |rows: &[(&Row, f64, f64)]| {
            let factors = matrix(rows.iter().map(|row| row.2), 1, device);
            let jacobian = model.jacobian(&self.probe(rows.iter().map(|row| row.0), device), factors);
            let slopes = matrix(rows.iter().map(|row| row.1 / row.2), rows.len(), device);
            [slopes.matmul(jacobian.clone()), jacobian.clone().transpose().matmul(jacobian)].map(download)
        };
        // Summed in order, so that the number of threads doesn't change the result; and a wave at a time,
        // so that each wave reuses the memory of the last.
        let size = batch_size(device);
        for wave in active.chunks(size.saturating_mul(rayon::current_num_threads())) {
            for [gradient, curvature] in wave.par_chunks(size).map(batch).collect::<Vec<_>>() {
                for (sum, part) in [(sum.gradient.as_mut_slice(), gradient), (sum.curvature.as_mut_slice(), curvature)]
                {
                    sum.iter_mut().zip(part).for_each(|(sum, part)| *sum += f64::from(part));
                }
            }
        }
    }
}

fn batch_size(device: &Device) -> usize {
    if *device == Device::flex() { CPU_BATCH } else { usize::MAX }
}
