//! Random programs of Taylor-model operations. Every result is checked, with its range and `upper`.

use crate::cases::{Boxes, Random, seeds};
use crate::intervals::FUNCTIONS;
use crate::oracle::{Enclosure, Tally, affine, real, smooth, tamed};
use fearless_simd::prelude::*;
use roacert_verifier::enclosure::Lanes;
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::enclosure::smooth::Smooth;
use rug::Float;

const INPUTS: usize = 3;

/// Operands are the positions of earlier results.
#[derive(Clone, Copy, Debug)]
enum Op {
    Shift(usize, Ball),
    Scale(usize, Ball),
    Add(usize, usize, f64),
    Blend(usize, usize, [f64; 2]),
    /// Of the results from this one on.
    Combination(usize, f64, [f64; INPUTS]),
    Product(usize, usize),
    /// Of the results from the one on with those from the other on.
    Dot(usize, usize),
    Function(usize, Smooth),
    Flatten(usize),
}

fn random_op(random: &mut Random, earlier: usize, wild: f64) -> Op {
    let [a, b] = [(); 2].map(|()| random.count(0..earlier));
    let weights = [(); INPUTS].map(|()| random.number(wild));
    let ball = Ball { middle: weights[0], radius: weights[1].abs() * random.pick(&[0.0, 1e-6, 0.3]) };
    match random.count(0..14) {
        0 => Op::Shift(a, ball),
        1 => Op::Scale(a, ball),
        2 => Op::Add(a, b, weights[0]),
        3 => Op::Blend(a, b, [weights[0], weights[1]]),
        4 => Op::Combination(a.min(earlier - INPUTS), random.number(wild), weights),
        5 => Op::Flatten(a),
        6..9 => Op::Product(a, b),
        9..11 => Op::Dot(a.min(earlier - 2), b.min(earlier - 2)),
        _ => Op::Function(a, random.pick(&FUNCTIONS)),
    }
}

fn enclose<S: Simd>(simd: S, boxes: &Boxes, program: &[Op]) -> Vec<Vec<Option<Enclosure>>> {
    let (mut models, lanes) = (boxes.models(simd), |x: f64| Lanes::splat(simd, x));
    // Only a function's domain is tracked here: a NaN or an overflow must show in the model itself.
    let mut in_domain = vec![u64::MAX; INPUTS];
    for &op in program {
        let mut result = Model::new(simd, boxes.chart.dimension);
        let valid = match op {
            Op::Shift(a, ball) => {
                result.set(&models[a]);
                result.shift(lanes(ball.middle), lanes(ball.radius));
                in_domain[a]
            }
            Op::Scale(a, ball) => {
                result.set_scaled(&models[a], ball);
                in_domain[a]
            }
            Op::Add(a, b, weight) => {
                result.set(&models[a]);
                result.add(&models[b], weight);
                in_domain[a] & in_domain[b]
            }
            Op::Blend(a, b, weights) => {
                result.set_blend(&models[a], &models[b], weights.map(lanes));
                in_domain[a] & in_domain[b]
            }
            Op::Combination(a, constant, weights) => {
                result.set_combination(simd, constant, &weights, &models[a..]);
                in_domain[a] & in_domain[a + 1] & in_domain[a + 2]
            }
            Op::Product(a, b) => {
                result.set_product(&models[a], &models[b]);
                in_domain[a] & in_domain[b]
            }
            Op::Dot(a, b) => {
                result.set_dot(simd, &models[a..a + 2], &models[b..b + 2], &mut Vec::new());
                in_domain[a] & in_domain[a + 1] & in_domain[b] & in_domain[b + 1]
            }
            Op::Function(a, function) => {
                let (x, values) = (models[a].range(), function.range(models[a].range()));
                result.set_function(&models[a], &function.parabola(x, values));
                in_domain[a] & (x.is_bounded() & function.accepts(x) & values.is_bounded()).to_bitmask()
            }
            Op::Flatten(a) => {
                result.set_range(models[a].range());
                in_domain[a]
            }
        };
        models.push(result);
        in_domain.push(valid);
    }
    models.iter().zip(in_domain).map(|(model, valid)| Enclosure::of(simd, model, valid)).collect()
}

/// Each ball takes one of its ends, which is the worst that a remainder must allow for.
fn truths(random: &mut Random, mut values: Vec<Float>, program: &[Op]) -> Vec<Float> {
    for &op in program {
        let mut end = |ball: Ball| real(ball.middle) + random.pick(&[-ball.radius, ball.radius]);
        values.push(match op {
            Op::Shift(a, ball) => end(ball) + &values[a],
            Op::Scale(a, ball) => end(ball) * &values[a],
            Op::Add(a, b, weight) => real(weight) * &values[b] + &values[a],
            Op::Blend(a, b, weights) => affine(0.0, &weights, &[values[a].clone(), values[b].clone()]),
            Op::Combination(a, constant, weights) => affine(constant, &weights, &values[a..]),
            Op::Product(a, b) => values[a].clone() * &values[b],
            Op::Dot(a, b) => values[a].clone() * &values[b] + values[a + 1].clone() * &values[b + 1],
            Op::Function(a, function) => smooth(function, tamed(values[a].clone())),
            Op::Flatten(a) => values[a].clone(),
        });
    }
    values
}

fn check_programs(wild: f64) -> Tally {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(100) {
        let boxes = Boxes::new(&mut random, INPUTS, 0, 1.0, wild);
        let program: Vec<_> = (INPUTS..INPUTS + 12).map(|earlier| random_op(&mut random, earlier, wild)).collect();
        let levels = on_each_level!(simd => enclose(simd, &boxes, &program));
        for (lane, u) in boxes.samples(&mut random, 6) {
            let truths = truths(&mut random, boxes.at(lane, &u), &program);
            for (k, (enclosures, truth)) in levels.iter().flat_map(|level| level.iter().zip(&truths).enumerate()) {
                tally.check(&enclosures[lane], &u, truth, || format!("seed {seed}, result {k} of {program:?}"));
            }
        }
    }
    tally
}

#[test]
fn models_hold_their_functions() {
    check_programs(0.0).checked_at_least(0.8);
}

#[test]
fn models_of_huge_tiny_or_non_finite_numbers_hold_them_or_are_unbounded() {
    check_programs(0.3).checked_at_least(0.4);
}

#[test]
fn a_product_of_squares_and_an_underflow_are_held() {
    let _ = on_each_level!(simd => {
        let [mut u, mut line, mut square, mut result] = [(); 4].map(|()| Model::new(simd, 1));
        u.terms[1] += 1.0;
        line.add(&u, 1.0);
        square.set_product(&line, &line);
        result.set_product(&square, &square);
        let polynomial = result.terms[0][0] + 0.75 * result.terms[1][0] + 0.5625 * result.terms[2][0];
        assert!((polynomial - 0.5625 * 0.5625).abs() <= result.remainder[0]);

        let mut tiny = Model::new(simd, 1);
        tiny.terms[0] += 1e-200;
        result.set_scaled(&tiny, roacert_verifier::enclosure::interval::Ball::exact(1e-200));
        assert!(result.range().high[0] > 0.0);
    });
}
