//! Regions of states and parameters, as affine images of the cube `[-1, 1]^d`.

use super::interval::Ball;
use super::model::Model;
use super::{Lanes, SLACK, TINY};
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// One side of each of eight boxes within the cube.
#[derive(Clone, Copy, Debug)]
pub struct Side<S: Simd> {
    /// Its middle.
    pub middle: Lanes<S>,
    /// Half its length.
    pub radius: Lanes<S>,
}

/// An affine function on the cube. The one that it stands for is within `constant.radius` of it.
#[derive(Clone, Debug)]
pub struct Form {
    /// Its value at the cube's centre.
    pub constant: Ball,
    /// Its weight for each coordinate.
    pub weights: Vec<f64>,
}

impl Form {
    /// A constant.
    pub fn constant(dimension: usize, constant: Ball) -> Self {
        Self { constant, weights: vec![0.0; dimension] }
    }

    /// Runs over all of `span` as coordinate `axis` runs from -1 to 1.
    pub fn spanning(dimension: usize, axis: usize, span: Ball) -> Self {
        let mut form = Self::constant(dimension, Ball::exact(span.middle));
        form.weights[axis] = span.radius;
        form
    }

    /// A bound on the distance from `constant.middle`, anywhere on the cube.
    pub fn reach(&self) -> f64 {
        (self.weights.iter().map(|weight| weight.abs()).sum::<f64>() + self.constant.radius) * (1.0 + SLACK)
    }

    /// `constant + sum of weight * form`. Each weight may be a few roundings off.
    pub fn sum<'a>(dimension: usize, constant: Ball, terms: impl IntoIterator<Item = (f64, &'a Self)>) -> Self {
        let mut sum = Self::constant(dimension, constant);
        let mut size = constant.middle.abs() + constant.radius;
        for (factor, form) in terms {
            sum.constant.middle += factor * form.constant.middle;
            sum.constant.radius += factor.abs() * form.constant.radius;
            size += factor.abs() * (form.constant.middle.abs() + form.reach());
            for (weight, other) in sum.weights.iter_mut().zip(&form.weights) {
                *weight += factor * other;
            }
        }
        sum.constant.radius += size * SLACK + TINY;
        sum
    }

    /// `factor * self + constant`.
    pub fn scaled(&self, factor: f64, constant: Ball) -> Self {
        Self::sum(self.weights.len(), constant, [(factor, self)])
    }

    /// `constant + sum of row[j] * forms[j]`, for at least one form.
    pub fn dot(constant: f64, row: &[f64], forms: &[Self]) -> Self {
        Self::sum(forms[0].weights.len(), Ball::exact(constant), row.iter().copied().zip(forms))
    }

    /// The solution x of `factor * x = right`, for an upper triangular factor.
    pub fn solve(factor: &[Vec<f64>], mut right: Vec<Self>) -> Vec<Self> {
        for (i, row) in factor.iter().enumerate().rev() {
            let weight = |j: usize| if j == i { 1.0 / row[i] } else { -row[j] / row[i] };
            right[i] = Self::dot(0.0, &(i..row.len()).map(weight).collect::<Vec<_>>(), &right[i..]);
        }
        right
    }

    /// The value at `point`, rounded.
    pub fn at(&self, point: &[f64]) -> f64 {
        self.constant.middle + self.weights.iter().zip(point).map(|(weight, u)| weight * u).sum::<f64>()
    }

    /// Writes this function over the boxes into `model`, whose Q must be zero already.
    #[simd]
    pub fn over<S: Simd>(&self, model: &mut Model<S>, sides: &[Side<S>]) {
        let zero = Lanes::splat(model.remainder.simd, 0.0);
        let (mut middle, mut linear, mut size) = (zero + self.constant.middle, zero, self.constant.middle.abs());
        for ((slope, side), &weight) in model.terms[1..].iter_mut().zip(sides).zip(&self.weights) {
            middle = side.middle.mul_add(weight, middle);
            *slope = side.radius * weight;
            linear += slope.abs();
            // Boxes lie in the cube, so each weight enters at most once in full.
            size += weight.abs();
        }
        model.terms[0] = middle;
        model.linear = linear * (1.0 + SLACK);
        model.finish(zero + self.constant.radius, zero + size);
    }
}

/// The states and ranged parameters, as functions on the cube.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The number of the cube's coordinates.
    pub dimension: usize,
    /// Each state.
    pub states: Vec<Form>,
    /// Each setpoint, and then each ranged parameter.
    pub parameters: Vec<Form>,
    /// How many of those are setpoints.
    pub setpoints: usize,
    /// How many of the last stand for [the noise at a tick](super::flow::Dynamics::noise) instead: none, or all of it.
    pub noise: usize,
    /// Functions that are at most zero on the region, where the cube's image goes beyond it.
    pub limits: Vec<Form>,
    /// Coordinates that move so little that a box may stay long along them. No proof depends on it.
    pub slight: Vec<usize>,
}

impl Chart {
    /// States alone, with no limits.
    pub fn of_states(dimension: usize, states: Vec<Form>) -> Self {
        Self {
            dimension,
            states,
            parameters: Vec::new(),
            setpoints: 0,
            noise: 0,
            limits: Vec::new(),
            slight: Vec::new(),
        }
    }

    /// What V reads: the states, and then the setpoints.
    pub fn arguments(&self) -> impl Iterator<Item = &Form> {
        self.states.iter().chain(&self.parameters[..self.setpoints])
    }

    /// The forms of the ranged parameters.
    pub fn ranged(&self) -> &[Form] {
        &self.parameters[self.setpoints..self.parameters.len() - self.noise]
    }

    /// What a tape reads but for held values: the states, any `tangents`, the setpoints, the parameters, and then
    /// `unknowns`. Each of those is some number in its span, unless it is noise that has a coordinate.
    pub fn inputs(&self, tangents: &[Form], unknowns: &[Ball]) -> Vec<Form> {
        let (parameters, noise) = self.parameters.split_at(self.parameters.len() - self.noise);
        let unknowns = unknowns[..unknowns.len() - self.noise].iter().map(|&span| Form::constant(self.dimension, span));
        [&self.states, tangents, parameters, &Vec::from_iter(unknowns), noise].concat()
    }
}

/// Affine functions, each with a model to hold it over the current boxes.
pub struct Forms<S: Simd> {
    /// The functions.
    pub forms: Vec<Form>,
    /// The functions over the boxes last given to [`Forms::over`].
    pub models: Vec<Model<S>>,
}

impl<S: Simd> Forms<S> {
    /// Room for `forms`, which are functions of `dimension` coordinates.
    pub fn new(simd: S, dimension: usize, forms: Vec<Form>) -> Self {
        Self { models: vec![Model::new(simd, dimension); forms.len()], forms }
    }

    /// The functions over the boxes.
    pub fn over(&mut self, sides: &[Side<S>]) -> &[Model<S>] {
        for (form, model) in self.forms.iter().zip(&mut self.models) {
            form.over(model, sides);
        }
        &self.models
    }
}

/// A stored matrix, exactly, in f64.
pub fn widened(rows: &[Vec<f32>]) -> Vec<Vec<f64>> {
    rows.iter().map(|row| row.iter().copied().map(f64::from).collect()).collect()
}
