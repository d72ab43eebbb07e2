//! Enclosures of V, and of its change along a motion.

use super::Lanes;
use super::chart::{Chart, Form, Side, widened};
use super::flow::Flow;
use super::gradient::Pullback;
use super::interval::{Ball, Interval};
use super::model::Model;
use super::smooth::{Parabola, neuron};
use crate::hints::blame::NetworkBlame;
use crate::network::{Head, Network};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Beside the rest of a rate's remainder, a smaller part than this is not worth a closer look. Any share is sound.
const WORTH_WEIGHING: f64 = 0.1;

/// What is known of the change of V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Its derivative along a velocity.
    Rate,
    /// `V(x + step) - V(x)`.
    Step,
}

/// Rows of `bias + weights * inputs`.
#[derive(Clone)]
struct Dense {
    biases: Vec<f64>,
    weights: Vec<Vec<f64>>,
}

struct Layer<S: Simd> {
    /// In the first layer, these act on the states themselves, for changes only.
    dense: Dense,
    sums: Vec<Model<S>>,
    values: Vec<Model<S>>,
    slopes: Vec<Parabola<S>>,
    changes: Vec<Model<S>>,
    /// The remainders that were taken from `changes`.
    change_errors: Vec<Lanes<S>>,
    /// Half of V's gradient in the neurons.
    gradient: Pullback<S>,
}

/// Encloses V over the boxes of one chart.
///
/// V is `|y|^2` for y the outputs followed by the quadratic term's rows; a linear head's output is added, not
/// squared. The last layer's remainders stay out of y, and are weighed by V's gradient.
pub struct Value<S: Simd> {
    simd: S,
    /// How many of the outputs are not squared.
    signed: usize,
    first_sums: Vec<Form>,
    layers: Vec<Layer<S>>,
    /// The remainders of the last layer's values.
    value_errors: Vec<Lanes<S>>,
    output: Dense,
    /// R, acting on the states, and its rows as functions on the chart.
    factor: Vec<Vec<f64>>,
    quadratic: Vec<Form>,
    y: Vec<Model<S>>,
    /// How y moves, and y in the middle of a step.
    moved: Vec<Model<S>>,
    midway: Vec<Model<S>>,
    /// The motion, and the remainders that were taken from it.
    motion: Vec<Model<S>>,
    motion_errors: Vec<Lanes<S>>,
    /// Half of what those add to a rate.
    of_motion: Lanes<S>,
    /// Half of V's gradient in the states, and the change of that in the last layer's neurons.
    gradient: Pullback<S>,
    gradient_change: Pullback<S>,
    /// Affine models for a pullback to read, and a spare one.
    weights: Vec<Model<S>>,
    slope: Model<S>,
    scratch: [Model<S>; 4],
    cubic: Vec<Lanes<S>>,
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
        let offsets: Vec<_> = chart.arguments().zip(&network.centre).map(centred).collect();
        // A product of two f32 values is exact in f64.
        let scaled = |row: &Vec<f64>| row.iter().zip(&network.scale).map(|(w, &s)| w * f64::from(s)).collect();

        let dense = |stored: &Vec<Vec<f32>>| {
            let (biases, weights) = widened(stored).iter().map(|n| (n[0], n[1..].to_vec())).unzip();
            Dense { biases, weights }
        };
        let mut hidden: Vec<_> = network.layers.iter().map(dense).collect();
        for first in hidden.iter_mut().take(1) {
            first.weights = first.weights.iter().map(scaled).collect();
        }
        let biases = network.offsets.iter().map(|&offset| -f64::from(offset)).collect();
        let output = Dense { biases, weights: widened(&network.output_weights) };
        let factor: Vec<Vec<f64>> = widened(&network.factor).iter().map(scaled).collect();

        let (none, affine) = (Lanes::splat(simd, 0.0), Model::affine(simd, d));
        let layer = |(depth, dense): (usize, &Dense)| {
            let width = dense.biases.len();
            Layer {
                dense: dense.clone(),
                sums: vec![if depth == 0 { affine.clone() } else { zero.clone() }; width],
                values: vec![zero.clone(); width],
                slopes: Vec::new(),
                changes: vec![zero.clone(); width],
                change_errors: vec![none; width],
                gradient: Pullback::new(simd, d, width, &hidden.get(depth + 1).unwrap_or(&output).weights),
            }
        };
        let first = hidden.iter().take(1).flat_map(|dense| dense.biases.iter().zip(&dense.weights));
        let of_states: Vec<_> = first.clone().map(|(_, row)| row).chain(&factor).cloned().collect();
        let (n, last) = (offsets.len(), network.layers.last().map_or(0, Vec::len));
        let y = vec![zero.clone(); output.biases.len() + factor.len()];
        let widest = network.layers.iter().map(Vec::len).max().unwrap_or(0);
        Self {
            simd,
            signed: usize::from(network.head == Head::Linear),
            first_sums: first.map(|(&bias, row)| Form::dot(bias, row, &offsets)).collect(),
            layers: hidden.iter().enumerate().map(layer).collect(),
            value_errors: vec![none; last],
            quadratic: factor.iter().map(|row| Form::dot(0.0, row, &offsets)).collect(),
            factor,
            moved: y.clone(),
            midway: y.clone(),
            motion: vec![zero.clone(); n],
            motion_errors: vec![none; n],
            of_motion: none,
            gradient: Pullback::new(simd, d, n, &of_states),
            gradient_change: Pullback::new(simd, d, last, &output.weights),
            weights: vec![affine.clone(); widest + y.len()],
            slope: affine,
            y,
            output,
            scratch: std::array::from_fn(|_| zero.clone()),
            cubic: Vec::new(),
            value: zero.clone(),
            change: zero,
            blame: NetworkBlame::new(simd, d),
        }
    }

    /// Encloses V over the boxes, in [`Value::value`].
    pub fn enclose(&mut self, sides: &[Side<S>]) {
        self.enclose_with(self.simd, sides);
    }

    #[simd]
    fn enclose_with(&mut self, simd: S, sides: &[Side<S>]) {
        let (zero, outputs) = (Lanes::splat(simd, 0.0), self.output.biases.len());
        let mut inputs: &mut [Model<S>] = &mut [];
        for (depth, layer) in self.layers.iter_mut().enumerate() {
            layer.slopes.clear();
            if depth > 0 {
                Model::set_combinations(simd, &mut layer.sums, &layer.dense.biases, &layer.dense.weights, inputs);
            }
            for (j, sum) in layer.sums.iter_mut().enumerate() {
                if depth == 0 {
                    self.first_sums[j].over(sum, sides);
                }
                let (tanh, slope, _) = neuron(sum.range());
                layer.values[j].set_function(sum, &tanh);
                layer.slopes.push(slope);
            }
            inputs = &mut layer.values;
        }
        take_remainders(inputs, &mut self.value_errors);
        Model::set_combinations(simd, &mut self.y[..outputs], &self.output.biases, &self.output.weights, inputs);
        for (value, error) in inputs.iter_mut().zip(&self.value_errors) {
            value.remainder = *error;
        }
        for (row, y) in self.quadratic.iter().zip(&mut self.y[outputs..]) {
            row.over(y, sides);
        }

        let (signed, squared) = self.y.split_at(self.signed);
        self.value.set_dot(simd, squared, squared, &mut self.cubic);
        for y in signed {
            self.value.add(y, 1.0);
        }
        self.enclose_gradient(simd);
        self.blame.clear(simd);
        if let (Some(first), Some(last)) = (self.layers.first(), self.layers.last()) {
            // The gradient holds all the way from the polynomials to the true values, so this is the mean value theorem.
            self.value.shift(zero, last.gradient.weigh(simd, &self.value_errors) * 2.0);
            for ((sum, value), gradient) in first.sums.iter().zip(&first.values).zip(&first.gradient.models) {
                self.blame.of_neuron(sum, value.remainder * gradient.size());
            }
        }
    }

    /// The chain rule, from the outputs back to the states.
    #[simd]
    fn enclose_gradient(&mut self, simd: S) {
        let outputs = self.output.biases.len();
        set_output_weights(simd, &mut self.weights, &self.y[..outputs], &self.output.weights, &self.value_errors);
        for signed in &mut self.weights[..self.signed] {
            signed.set_range(Interval::splat(simd, Ball::exact(0.5)));
        }
        for layer in self.layers.iter_mut().rev() {
            layer.gradient.pull(simd, &self.weights);
            for (j, weight) in self.weights[..layer.sums.len()].iter_mut().enumerate() {
                self.scratch[0].set_function(&layer.sums[j], &layer.slopes[j]);
                self.slope.set_affine_part(&self.scratch[0]);
                weight.set(&layer.gradient.models[j]);
                weight.multiply_affine(&self.slope);
            }
        }
        for (weight, y) in self.weights[self.first_sums.len()..].iter_mut().zip(&self.y[outputs..]) {
            weight.set_affine_part(y);
        }
        self.gradient.pull(simd, &self.weights);
    }

    /// After [`Value::enclose`], encloses V's change when the states move by `motion`, in
    /// [`Value::change`].
    ///
    /// A step's change is carried through the layers, never found by subtracting two values of V,
    /// whose remainders would swamp it: `tanh(a + d) - tanh a = tanh d * (1 - tanh a * tanh(a + d))`,
    /// and `(y + d)^2 - y^2 = d (2y + d)`.
    pub fn enclose_change(&mut self, motion: &[Model<S>], kind: Change) {
        self.enclose_change_with(self.simd, motion, kind);
        if kind == Change::Rate {
            self.change.shift(Lanes::splat(self.simd, 0.0), self.of_motion * 2.0);
        }
    }

    /// After [`Value::enclose`], affine models of half of V's gradient.
    pub fn half_gradient(&self) -> &[Model<S>] {
        &self.gradient.models
    }

    /// The same for the flow's motion. Where a velocity's remainders matter, the flow itself weighs them.
    ///
    /// Under disturbances, a rate is only a bound from above, and a step is [the nominal one](Flow::nominal).
    #[simd]
    pub fn enclose_change_along(&mut self, simd: S, flow: &mut Flow<S>, kind: Change) {
        let is_disturbed = flow.is_disturbed();
        self.enclose_change_with(simd, flow.nominal(), kind);
        if kind == Change::Rate {
            if (is_disturbed || self.of_motion.simd_gt(self.change.remainder * WORTH_WEIGHING).any_true())
                && let Some((net, push)) = flow.weigh(&self.gradient.models)
            {
                // A NaN fails the comparison.
                self.of_motion =
                    if is_disturbed { net } else { net.simd_lt(self.of_motion).select(net, self.of_motion) };
                self.change.add(push, 2.0);
            }
            self.change.shift(Lanes::splat(simd, 0.0), self.of_motion * 2.0);
        }
        self.blame.inherit(simd, flow.blame(), self.of_motion);
    }

    /// A rate is linear in the motion and in each layer's changes, with V's gradient as its weights. So their
    /// remainders are taken out, and weighed by that; the motion's part is left to the caller. For a step this holds of the last layer alone.
    #[simd]
    fn enclose_change_with(&mut self, simd: S, motion: &[Model<S>], kind: Change) {
        let (zero, one, is_rate) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0), kind == Change::Rate);
        for ((own, error), given) in self.motion.iter_mut().zip(&mut self.motion_errors).zip(motion) {
            own.set(given);
            *error = if is_rate { own.take_remainder() } else { own.remainder };
        }
        self.blame.clear(simd);
        self.of_motion = self.gradient.weigh(simd, &self.motion_errors);

        // Half of the error that the polynomials' change leaves.
        let mut error = zero;
        let ([moved, slope, first, second], last) = (&mut self.scratch, self.layers.len().saturating_sub(1));
        let mut inputs = &self.motion;
        for (depth, layer) in self.layers.iter_mut().enumerate() {
            // Each place holds how the neuron's sum moves, until its own change replaces that.
            Model::set_combinations(simd, &mut layer.changes, &[], &layer.dense.weights, inputs);
            for (j, change) in layer.changes.iter_mut().enumerate() {
                let sum = &layer.sums[j];
                std::mem::swap(moved, change);
                if is_rate {
                    slope.set_function(sum, &layer.slopes[j]);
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
                    self.blame.of_change(sum, moved, change.remainder * layer.gradient.models[j].size());
                }
            }
            if is_rate || depth == last {
                take_remainders(&mut layer.changes, &mut layer.change_errors);
                error += layer.gradient.weigh(simd, &layer.change_errors);
            }
            inputs = &layer.changes;
        }
        let (of_outputs, of_quadratic) = self.moved.split_at_mut(self.output.biases.len());
        Model::set_combinations(simd, of_outputs, &[], &self.output.weights, inputs);
        Model::set_combinations(simd, of_quadratic, &[], &self.factor, &self.motion);

        // With p and q for the polynomials of y and its change d, `y d - p q = y (d - q) + q (y - p)`. That first
        // term is weighed above. A step adds `(d^2 - q^2) / 2 = (d - q) (d + q) / 2`.
        if let Some(last) = self.layers.last().filter(|_| self.signed == 0) {
            set_output_weights(simd, &mut self.weights, of_outputs, &self.output.weights, &last.change_errors);
            self.gradient_change.pull(simd, &self.weights);
            error += self.gradient_change.weigh(simd, &self.value_errors);
            if !is_rate {
                error += self.gradient_change.weigh(simd, &last.change_errors);
            }
            if let [only] = &self.layers[..] {
                for ((sum, error), weight) in only.sums.iter().zip(&self.value_errors).zip(&self.gradient_change.models)
                {
                    self.blame.of_neuron(sum, *error * weight.size());
                }
            }
        }
        if !is_rate {
            for ((midway, y), moved) in self.midway.iter_mut().zip(&self.y).zip(&self.moved) {
                midway.set_blend(y, moved, [one, one * 0.5]);
            }
        }
        let (factors, (signed, squared)) =
            (if is_rate { &self.y } else { &self.midway }, self.moved.split_at(self.signed));
        first.set_dot(simd, &factors[self.signed..], squared, &mut self.cubic);
        first.shift(zero, error);
        self.change.set_scaled(first, Ball::exact(2.0));
        for moved in signed {
            self.change.add(moved, 1.0);
        }
    }
}

#[inline(always)]
fn take_remainders<S: Simd>(models: &mut [Model<S>], errors: &mut [Lanes<S>]) {
    for (model, error) in models.iter_mut().zip(errors) {
        *error = model.take_remainder();
    }
}

/// Affine models that hold `outputs` both as they are and with `errors` in the neurons, which `rows` combine.
#[simd]
fn set_output_weights<S: Simd>(
    simd: S,
    weights: &mut [Model<S>],
    outputs: &[Model<S>],
    rows: &[Vec<f64>],
    errors: &[Lanes<S>],
) {
    for ((weight, output), row) in weights.iter_mut().zip(outputs).zip(rows) {
        let (zero, mut spread) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 0.0));
        for (error, entry) in errors.iter().zip(row) {
            spread = error.mul_add(entry.abs(), spread);
        }
        weight.set_affine_part(output);
        weight.shift(zero, spread);
    }
}

#[simd]
fn set_tanh<S: Simd>(result: &mut Model<S>, argument: &Model<S>) {
    result.set_function(argument, &neuron(argument.range()).0);
}
