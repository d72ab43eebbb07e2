//! Enclosures of V, and of its change along a motion.

use super::Lanes;
use super::chart::{Chart, Form, Forms, Side, widened};
use super::interval::Ball;
use super::model::Model;
use super::smooth::neuron;
use crate::hints::blame::NetworkBlame;
use crate::network::{Head, Network};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// What is known of the change of V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Its derivative along a velocity.
    Rate,
    /// `V(x + step) - V(x)`.
    Step,
}

/// Rows of `bias + weights * inputs`.
struct Dense {
    biases: Vec<f64>,
    weights: Vec<Vec<f64>>,
}

struct Layer<S: Simd> {
    /// In the first layer, these act on the states themselves, for changes only.
    dense: Dense,
    sums: Vec<Model<S>>,
    values: Vec<Model<S>>,
    /// Parabolas for each neuron's slope, with a bound on it.
    slopes: Vec<(super::smooth::Parabola<S>, Lanes<S>)>,
    changes: Vec<Model<S>>,
}

/// Encloses V over the boxes of one chart.
pub struct Value<S: Simd> {
    simd: S,
    head: Head,
    first_sums: Vec<Form>,
    layers: Vec<Layer<S>>,
    output: Dense,
    outputs: Vec<Model<S>>,
    /// R, acting on the states.
    factor: Vec<Vec<f64>>,
    quadratic: Forms<S>,
    /// How the outputs move, then the quadratic term's rows.
    moved: Vec<Model<S>>,
    scratch: [Model<S>; 4],
    /// V over the boxes last given to [`Value::enclose`].
    pub value: Model<S>,
    /// The result of [`Value::enclose_change`].
    pub change: Model<S>,
    /// For each coordinate, a rough measure of its part in the last result's remainder.
    pub(crate) blame: NetworkBlame<S>,
}

impl<S: Simd> Value<S> {
    /// Prepares `network` for `chart`.
    pub fn new(simd: S, network: &Network, chart: &Chart) -> Self {
        let (d, zero) = (chart.dimension, Model::new(simd, chart.dimension));
        let centred = |(x, &centre): (&Form, &f32)| x.scaled(1.0, Ball::exact(-f64::from(centre)));
        let offsets: Vec<_> = chart.states.iter().zip(&network.centre).map(centred).collect();
        // A product of two f32 values is exact in f64.
        let scaled = |row: &Vec<f64>| row.iter().zip(&network.scale).map(|(w, &s)| w * f64::from(s)).collect();

        let mut layers: Vec<Layer<S>> = Vec::new();
        for stored in &network.layers {
            let (biases, mut weights): (_, Vec<_>) = widened(stored).iter().map(|n| (n[0], n[1..].to_vec())).unzip();
            let mut sum = zero.clone();
            if layers.is_empty() {
                (weights, sum) = (weights.iter().map(scaled).collect(), Model::affine(simd, d));
            }
            layers.push(Layer {
                dense: Dense { biases, weights },
                sums: vec![sum; stored.len()],
                values: vec![zero.clone(); stored.len()],
                slopes: Vec::new(),
                changes: vec![zero.clone(); stored.len()],
            });
        }
        let first = layers.iter().take(1).flat_map(|layer| layer.dense.biases.iter().zip(&layer.dense.weights));
        let biases = network.offsets.iter().map(|&offset| -f64::from(offset)).collect();
        let factor: Vec<Vec<f64>> = widened(&network.factor).iter().map(scaled).collect();
        Self {
            simd,
            head: network.head,
            first_sums: first.map(|(&bias, row)| Form::dot(bias, row, &offsets)).collect(),
            layers,
            output: Dense { biases, weights: widened(&network.output_weights) },
            outputs: vec![zero.clone(); network.offsets.len()],
            quadratic: Forms::new(simd, d, factor.iter().map(|row| Form::dot(0.0, row, &offsets)).collect()),
            moved: vec![zero.clone(); network.offsets.len() + factor.len()],
            factor,
            scratch: std::array::from_fn(|_| zero.clone()),
            value: zero.clone(),
            change: zero,
            blame: NetworkBlame::new(simd, network, d),
        }
    }

    /// Encloses V over the boxes, in [`Value::value`].
    pub fn enclose(&mut self, sides: &[Side<S>]) {
        self.enclose_with(self.simd, sides);
    }

    #[simd]
    fn enclose_with(&mut self, simd: S, sides: &[Side<S>]) {
        self.blame.clear(simd);
        let mut inputs: &[Model<S>] = &[];
        for (depth, layer) in self.layers.iter_mut().enumerate() {
            layer.slopes.clear();
            if depth > 0 {
                Model::set_combinations(simd, &mut layer.sums, &layer.dense.biases, &layer.dense.weights, inputs);
            }
            for (j, sum) in layer.sums.iter_mut().enumerate() {
                if depth == 0 {
                    self.first_sums[j].over(sum, sides);
                }
                let (tanh, slope, steepest) = neuron(sum.range());
                layer.values[j].set_function(sum, &tanh);
                layer.slopes.push((slope, steepest));
                if depth == 0 {
                    self.blame.of_neuron(j, sum, steepest);
                }
            }
            inputs = &layer.values;
        }
        Model::set_combinations(simd, &mut self.outputs, &self.output.biases, &self.output.weights, inputs);
        self.value.set_combination(simd, 0.0, &[], &[]);
        let (signed, squared) = self.outputs.split_at(usize::from(self.head == Head::Linear));
        for y in signed {
            self.value.add(y, 1.0);
        }
        for y in squared.iter().chain(self.quadratic.over(sides)) {
            self.scratch[0].set_product(y, y);
            self.value.add(&self.scratch[0], 1.0);
        }
    }

    /// After [`Value::enclose`], encloses V's change when the states move by `motion`, in
    /// [`Value::change`].
    ///
    /// A step's change is carried through the layers, never found by subtracting two values of V,
    /// whose remainders would swamp it: `tanh(a + d) - tanh a = tanh d * (1 - tanh a * tanh(a + d))`,
    /// and `(y + d)^2 - y^2 = d (2y + d)`.
    pub fn enclose_change(&mut self, motion: &[Model<S>], kind: Change) {
        self.enclose_change_with(self.simd, motion, kind);
    }

    #[simd]
    fn enclose_change_with(&mut self, simd: S, motion: &[Model<S>], kind: Change) {
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        self.blame.clear(simd);
        let [moved, slope, first, second] = &mut self.scratch;
        let mut inputs = motion;
        for (depth, layer) in self.layers.iter_mut().enumerate() {
            // Each place holds how the neuron's sum moves, until its own change replaces that.
            Model::set_combinations(simd, &mut layer.changes, &[], &layer.dense.weights, inputs);
            for (j, change) in layer.changes.iter_mut().enumerate() {
                let sum = &layer.sums[j];
                std::mem::swap(moved, change);
                if kind == Change::Rate {
                    slope.set_function(sum, &layer.slopes[j].0);
                    change.set_product(slope, moved);
                } else {
                    first.set(moved);
                    first.add(sum, 1.0);
                    set_tanh(second, first);
                    first.set_product(second, &layer.values[j]);
                    slope.set_scaled(first, Ball::exact(-1.0));
                    slope.shift(one, zero);
                    set_tanh(first, moved);
                    change.set_product(slope, first);
                }
                if depth == 0 {
                    self.blame.of_change(j, sum, moved, layer.slopes[j].1);
                }
            }
            inputs = &layer.changes;
        }

        self.change.set_combination(simd, 0.0, &[], &[]);
        let (of_outputs, of_quadratic) = self.moved.split_at_mut(self.outputs.len());
        Model::set_combinations(simd, of_outputs, &[], &self.output.weights, inputs);
        Model::set_combinations(simd, of_quadratic, &[], &self.factor, motion);
        for (k, (moved, y)) in self.moved.iter().zip(self.outputs.iter().chain(&self.quadratic.models)).enumerate() {
            if k == 0 && self.head == Head::Linear {
                self.change.add(moved, 1.0);
                continue;
            }
            if kind == Change::Rate {
                second.set_product(moved, y);
            } else {
                first.set_blend(y, moved, [one, one * 0.5]);
                second.set_product(moved, first);
            }
            self.change.add(second, 2.0);
        }
    }
}

#[simd]
fn set_tanh<S: Simd>(result: &mut Model<S>, argument: &Model<S>) {
    result.set_function(argument, &neuron(argument.range()).0);
}
