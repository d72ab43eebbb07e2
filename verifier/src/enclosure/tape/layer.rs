//! A network's weighted sums, enclosed as one matrix product.

use crate::enclosure::interval::Interval;
use crate::enclosure::model::Model;
use crate::enclosure::{Lanes, SLACK, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// `biases + rows * inputs`, with exact weights.
#[derive(Clone, Debug)]
pub(super) struct Layer {
    /// The places of earlier results.
    pub inputs: Vec<usize>,
    biases: Vec<f64>,
    rows: Vec<Vec<f64>>,
    /// The same weights by input, which only a trail reads.
    pub columns: Vec<Vec<f64>>,
    /// The largest size of a weight or a bias.
    heaviest: f64,
}

impl Layer {
    pub fn new(inputs: Vec<usize>, biases: Vec<f64>, rows: Vec<Vec<f64>>) -> Self {
        let columns = (0..inputs.len()).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
        let heaviest = rows.iter().flatten().chain(&biases).fold(0.0, |most: f64, weight| most.max(weight.abs()));
        Self { inputs, biases, rows, columns, heaviest }
    }

    /// Whether it has so few sums, as a network's last layer has, that each is worth following its errors back.
    pub fn is_narrow(&self) -> bool {
        4 * self.rows.len() <= self.inputs.len()
    }

    pub fn width(&self) -> usize {
        self.inputs.len().max(self.rows.len())
    }
}

/// Room for one layer at a time. A plain range is a model in no variables.
pub(super) struct Sums<S: Simd> {
    inputs: Vec<Model<S>>,
    plain_inputs: Vec<Model<S>>,
    /// Each sum of the last layer that was enclosed.
    pub models: Vec<Model<S>>,
    pub plain: Vec<Model<S>>,
    /// At least the size of the terms of any of those sums.
    size: Lanes<S>,
}

impl<S: Simd> Sums<S> {
    pub fn new(simd: S, width: usize, variables: usize) -> Self {
        let [models, plain] = [variables, 0].map(|variables| vec![Model::new(simd, variables); width]);
        Self { inputs: models.clone(), plain_inputs: plain.clone(), models, plain, size: Lanes::splat(simd, 0.0) }
    }

    #[simd]
    pub fn enclose_ranges(&mut self, simd: S, layer: &Layer, ranges: &[Interval<S>]) {
        for (input, &place) in self.plain_inputs.iter_mut().zip(&layer.inputs) {
            input.set_range(ranges[place]);
        }
        Model::set_combinations(
            simd,
            &mut self.plain[..layer.rows.len()],
            &layer.biases,
            &layer.rows,
            &self.plain_inputs,
        );
    }

    #[simd]
    pub fn enclose(&mut self, simd: S, layer: &Layer, models: &[Model<S>]) {
        let mut sizes = Lanes::splat(simd, 1.0);
        for (input, &place) in self.inputs.iter_mut().zip(&layer.inputs) {
            input.set(&models[place]);
            sizes += input.size();
        }
        self.size = sizes * layer.heaviest;
        Model::set_combinations(simd, &mut self.models[..layer.rows.len()], &layer.biases, &layer.rows, &self.inputs);
    }

    /// A bound on what a sum adds to its inputs' errors, which is only its rounding.
    #[inline(always)]
    pub fn rounding(&self) -> Lanes<S> {
        self.size.mul_add(2.0 * SLACK, TINY)
    }
}
