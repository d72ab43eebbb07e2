//! What disturbances add to V at the next tick.
//!
//! With p the nominal next state and e its drift, `V(p + e) - V(p)` is e times the mean of V's gradient from p to
//! `p + e`. That gradient is enclosed by an affine function on a box of its own, so the neurons still cancel in it. Its
//! mean is then within its remainder of its value at `p + e / 2`. The gradient of V's polynomial on that box serves as well,
//! give or take V's own remainder at both ends. That is closer where e is as large as the box.

use super::chart::{Chart, Side};
use super::flow::Flow;
use super::interval::Interval;
use super::model::Model;
use super::value::Value;
use super::{Domain, Lanes, Mask, SLACK};
use crate::network::Network;
use crate::region::Ellipsoid;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Bounds that from above, over the boxes of one chart.
pub struct Ahead<S: Simd> {
    /// V's own chart has the coordinates `rows * (x - centre)`.
    rows: Vec<Vec<f64>>,
    centre: Vec<f64>,
    v: Value<S>,
    sides: Vec<Side<S>>,
    /// The nominal next state less the centre, and each coordinate of `p + e / 2` within its side.
    next: Vec<Model<S>>,
    places: Vec<Model<S>>,
    spare: Model<S>,
    /// Half of the gradient in the states, within those sides, and half of the polynomial's slope along each side.
    gradient: Vec<Model<S>>,
    slopes: Vec<Model<S>>,
    /// A generator's weight: within those sides, and on the boxes.
    slope: Model<S>,
    weight: Model<S>,
}

impl<S: Simd> Ahead<S> {
    /// The cube of `frame`, whose radius is 1, should hold the ranges with room to spare.
    pub fn new(simd: S, network: &Network, frame: &Ellipsoid, chart: &Chart) -> Self {
        let (n, d, zero) = (frame.centre.len(), chart.dimension, Lanes::splat(simd, 0.0));
        Self {
            rows: frame.factor.clone(),
            centre: frame.centre.clone(),
            v: Value::new(simd, network, &Ellipsoid { radius: 1.0, ..frame.clone() }.chart()),
            sides: vec![Side { middle: zero, radius: zero }; n],
            next: vec![Model::new(simd, d); n],
            places: vec![Model::affine(simd, d); n],
            spare: Model::new(simd, d),
            gradient: vec![Model::affine(simd, n); n],
            slopes: vec![Model::affine(simd, n); n],
            slope: Model::affine(simd, n),
            weight: Model::affine(simd, d),
        }
    }

    /// After [`Flow::enclose`], adds the bound to `change`. That means nothing where the domain is not defined.
    #[simd]
    pub fn add_to(&mut self, simd: S, change: &mut Model<S>, flow: &Flow<S>) -> Domain<S> {
        let (zero, states) = (Lanes::splat(simd, 0.0), flow.motion.len());
        let defined = self.place(simd, flow);
        self.v.enclose(&self.sides);
        change.shift(zero, self.choose_gradient(simd, flow));
        for generator in flow.generators() {
            self.slope.set_range(Interval { low: zero, high: zero });
            for (gradient, entry) in self.gradient.iter().zip(&generator[..states]) {
                if !entry.simd_eq(0.0).all_true() {
                    self.slope.add_scaled(gradient, *entry);
                }
            }
            self.weight.set_range(self.slope.at_centre());
            for (place, slope) in self.places.iter().zip(self.slope.slopes()) {
                self.weight.add_scaled(place, *slope);
            }
            change.add_absolute(&self.weight, zero + 2.0);
        }
        Domain { defined, undefined: Mask::splat(simd, false) }
    }

    /// Takes the closer of the two gradients for each box, and returns the error that comes with it.
    #[inline(always)]
    fn choose_gradient(&mut self, simd: S, flow: &Flow<S>) -> Lanes<S> {
        let (zero, one) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 1.0));
        let mut error = zero;
        for generator in flow.generators() {
            for (gradient, entry) in self.v.half_gradient().iter().zip(&generator[..flow.motion.len()]) {
                error = gradient.remainder.mul_add(entry.abs(), error);
            }
        }
        let by_polynomial = self.v.value.remainder.simd_lt(error);
        for (j, slope) in self.slopes.iter_mut().enumerate() {
            slope.set_half_slope(&self.v.value, j);
        }
        for (i, (gradient, enclosed)) in self.gradient.iter_mut().zip(self.v.half_gradient()).enumerate() {
            gradient.set_blend(enclosed, enclosed, [by_polynomial.select(zero, one), zero]);
            for ((slope, row), side) in self.slopes.iter().zip(&self.rows).zip(&self.sides) {
                gradient.add_scaled(slope, by_polynomial.select(row[i] / side.radius, zero));
            }
        }
        by_polynomial.select(self.v.value.remainder * 2.0, zero)
    }

    /// Finds the sides and the places, and returns where those are within the cube.
    #[inline(always)]
    fn place(&mut self, simd: S, flow: &Flow<S>) -> Mask<S> {
        let (zero, states, mut within) = (Lanes::splat(simd, 0.0), flow.motion.len(), Mask::splat(simd, true));
        for (i, next) in self.next.iter_mut().enumerate() {
            next.set(&flow.start()[i]);
            next.shift(zero - self.centre[i], zero);
            // A setpoint has no motion.
            if let Some(step) = flow.nominal().get(i) {
                next.add(step, 1.0);
            }
        }
        for ((row, side), place) in self.rows.iter().zip(&mut self.sides).zip(&mut self.places) {
            let mut reach = zero;
            for generator in flow.generators() {
                let (mut sum, mut size) = (zero, zero);
                for (entry, &weight) in generator[..states].iter().zip(row) {
                    (sum, size) = (entry.mul_add(weight, sum), entry.abs().mul_add(weight.abs(), size));
                }
                reach += size.mul_add(2.0 * SLACK, sum.abs());
            }
            self.spare.set_combination(simd, 0.0, row, &self.next);
            (side.middle, side.radius) = self.spare.range().widened(reach).centred();
            within &= (side.middle.abs() + side.radius).simd_lt(1.0);
            self.spare.shift(-side.middle, reach * 0.5);
            self.weight.set_affine_part(&self.spare);
            place.set_blend(&self.weight, &self.weight, [1.0 / side.radius, zero]);
        }
        within
    }
}
