//! Seeded numbers, boxes and expressions.

use crate::oracle::{affine, real};
use fearless_simd::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::enclosure::chart::{Chart, Form, Forms, Side};
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::enclosure::{HUGE, LANES, Lanes, TINY};
use roacert_verifier::graph::{Binary, Graph, Id, Node, Unary};
use rug::Float;
use std::f64::consts::{FRAC_PI_2, LN_2};
use std::ops::Range;

/// The seeds of a test: `usual` of them, times `ROACERT_TEST_SCALE` if that is set.
pub fn seeds(usual: u64) -> impl Iterator<Item = (u64, Random)> {
    let scale = std::env::var("ROACERT_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    (0..usual * scale).map(|seed| (seed, Random(Pcg64Mcg::seed_from_u64(seed))))
}

pub struct Random(Pcg64Mcg);

impl Random {
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.0.random_range(low..high)
    }

    pub fn count(&mut self, range: Range<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.count(0..items.len())]
    }

    /// Positive, and uniform in its logarithm.
    pub fn size(&mut self, least: f64, most: f64) -> f64 {
        self.between(least.ln(), most.ln()).exp()
    }

    /// Of any size, and often where some function changes its behaviour. It is within `HUGE / 4`.
    pub fn awkward(&mut self) -> f64 {
        let size = match self.count(0..8) {
            0 => self.pick(&[0.0, 5e-324, 1e-310, f64::MIN_POSITIVE, TINY, 2.0 * TINY, 1.0, 150.0, 300.0, HUGE / 4.0]),
            1 => self.size(1e-320, HUGE / 4.0),
            2 => self.size(1e-20, 1e20),
            3 => self.size(1.0, 1e17).round() * FRAC_PI_2,
            4 => self.size(1.0, 900.0).round() * self.pick(&[FRAC_PI_2, 0.5 * LN_2]),
            5 => self.size(1e-3, 400.0),
            _ => self.between(0.0, 4.0),
        };
        size * self.pick(&[-1.0, 1.0])
    }

    /// Of moderate size, but with probability `wild` awkward, beyond `HUGE` or not finite.
    pub fn number(&mut self, wild: f64) -> f64 {
        match (self.chance(wild), self.chance(0.15)) {
            (false, _) => self.between(-2.0, 2.0),
            (true, false) => self.awkward(),
            (true, true) => self.pick(&[HUGE, 1e160, f64::MAX, f64::INFINITY, f64::NAN]) * self.pick(&[-1.0, 1.0]),
        }
    }

    /// A point of the cube. Enclosures are tightest at its corners and at the Chebyshev extremes.
    pub fn point(&mut self, dimension: usize) -> Vec<f64> {
        let kind = self.count(0..8);
        let coordinate = |_| match kind {
            0 => 0.0,
            1..4 => self.pick(&[-1.0, 1.0]),
            4..6 => self.pick(&[-1.0, -0.5, 0.0, 0.5, 1.0]),
            _ => self.between(-1.0, 1.0),
        };
        (0..dimension).map(coordinate).collect()
    }

    pub fn form(&mut self, dimension: usize, wild: f64) -> Form {
        let weights = (0..dimension).map(|_| if self.chance(0.3) { 0.0 } else { self.number(wild) }).collect();
        Form { constant: Ball::exact(self.number(wild)), weights }
    }

    /// Adds an expression of `leaves`, with operations from the given lists.
    pub fn expression(&mut self, graph: &mut Graph, leaves: &[Id], depth: usize, ops: (&[Unary], &[Binary])) -> Id {
        if depth == 0 || self.chance(0.1) {
            let constant = Node::Decimal { digits: self.count(0..60) as i64 - 30, exponent: -1 };
            return if self.chance(0.25) { graph.push(constant) } else { self.pick(leaves) };
        }
        let a = self.expression(graph, leaves, depth - 1, ops);
        if self.chance(0.45) {
            return graph.unary(self.pick(ops.0), a);
        }
        let b = self.expression(graph, leaves, depth - 1, ops);
        graph.binary(self.pick(ops.1), a, b)
    }
}

/// A chart, and eight boxes in its cube.
#[derive(Debug)]
pub struct Boxes {
    pub chart: Chart,
    /// For each coordinate, the middles and the radii.
    sides: Vec<[[f64; LANES]; 2]>,
}

impl Boxes {
    /// Its radii run from `widest` down to almost nothing.
    pub fn new(random: &mut Random, states: usize, parameters: usize, widest: f64, wild: f64) -> Self {
        let dimension = random.count(1..6);
        let mut forms = |count| (0..count).map(|_| random.form(dimension, wild)).collect();
        let chart = Chart::of_states(dimension, forms(states));
        let chart = Chart { parameters: forms(parameters), ..chart };
        let sizes = [1.0, 0.5, 0.2, 0.1, 0.03, 1e-2, 1e-4, 1e-12].map(|size| size * widest);
        let side = |_| {
            let radii = sizes.map(|size| size * random.between(0.2, 1.0));
            [radii.map(|radius| random.between(radius - 1.0, 1.0 - radius)), radii]
        };
        Self { chart, sides: (0..dimension).map(side).collect() }
    }

    pub fn sides<S: Simd>(&self, simd: S) -> Vec<Side<S>> {
        let lanes = |values: &[f64; LANES]| Lanes::from_slice(simd, values);
        self.sides.iter().map(|[middle, radius]| Side { middle: lanes(middle), radius: lanes(radius) }).collect()
    }

    fn forms(&self) -> Vec<Form> {
        [&self.chart.states[..], &self.chart.parameters].concat()
    }

    /// The states, then the parameters.
    pub fn models<S: Simd>(&self, simd: S) -> Vec<Model<S>> {
        Forms::new(simd, self.chart.dimension, self.forms()).over(&self.sides(simd)).to_vec()
    }

    /// The same exactly, at the point `u` of one box.
    pub fn at(&self, lane: usize, u: &[f64]) -> Vec<Float> {
        let coordinate = |([middle, radius], &u): (&[[f64; LANES]; 2], &f64)| real(radius[lane]) * u + middle[lane];
        let in_cube: Vec<_> = self.sides.iter().zip(u).map(coordinate).collect();
        self.forms().iter().map(|form| affine(form.constant.middle, &form.weights, &in_cube)).collect()
    }

    /// `count` points in each box.
    pub fn samples(&self, random: &mut Random, count: usize) -> Vec<(usize, Vec<f64>)> {
        (0..LANES * count).map(|k| (k % LANES, random.point(self.chart.dimension))).collect()
    }
}

/// Adds an expression in postfix notation, of the states `x` and `y`, the held value `u`, and decimals
/// such as `2` or `25e-2`.
pub fn postfix(graph: &mut Graph, text: &str) -> Id {
    let mut stack = Vec::new();
    for word in text.split_whitespace() {
        let mut pop = || stack.pop().unwrap();
        let binary = [("+", Binary::Add), ("-", Binary::Sub), ("*", Binary::Mul), ("/", Binary::Div)];
        let binary = binary.into_iter().chain([("min", Binary::Min), ("max", Binary::Max)]).find(|op| op.0 == word);
        let node = match (word, binary) {
            (_, Some((_, op))) => {
                let (b, a) = (pop(), pop());
                Node::Binary(op, a, b)
            }
            ("switch", _) => Node::Unary(Unary::Switch, pop()),
            ("x", _) => Node::State(0),
            ("y", _) => Node::State(1),
            ("u", _) => Node::Held(0),
            _ => {
                let (digits, exponent) = word.split_once('e').unwrap_or((word, "0"));
                Node::Decimal { digits: digits.parse().unwrap(), exponent: exponent.parse().unwrap() }
            }
        };
        stack.push(graph.push(node));
    }
    stack[0]
}
