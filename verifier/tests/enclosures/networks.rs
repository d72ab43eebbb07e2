//! V, its rate and its step, and the bound on the runtime's error.

use crate::cases::{Boxes, Random, seeds};
use crate::flow::system;
use crate::oracle::{Enclosure, Tally, derivative, real, value};
use fearless_simd::prelude::*;
use roacert_runtime::TANH_ERROR;
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::enclosure::value::{Change, Value};
use roacert_verifier::error_bound;
use roacert_verifier::network::{Head, Network};

fn random_network(random: &mut Random, states: usize, wild: f64) -> Network {
    let widths: Vec<_> = (0..random.count(0..4)).map(|_| random.count(1..8)).collect();
    let head = if !widths.is_empty() && random.chance(0.3) { Head::Linear } else { Head::Squares };
    let outputs = if head == Head::Linear { 1 } else { random.count(1..5) * widths.len().min(1) };
    let rows = if widths.is_empty() || random.chance(0.7) { states } else { 0 };
    let mut weights = |count: usize| -> Vec<f32> {
        (0..count).map(|_| Some(random.number(wild) as f32).filter(|w| w.is_finite()).unwrap_or(f32::MAX)).collect()
    };
    let fan_ins = std::iter::once(&states).chain(&widths);
    Network {
        centre: weights(states),
        scale: weights(states).iter().map(|scale| scale.abs().max(1e-45)).collect(),
        layers: widths.iter().zip(fan_ins).map(|(&width, n)| (0..width).map(|_| weights(n + 1)).collect()).collect(),
        head,
        offsets: weights(outputs),
        output_weights: (0..outputs).map(|_| weights(widths[widths.len() - 1])).collect(),
        factor: (0..rows).map(|i| [vec![0.0; i], weights(states - i)].concat()).collect(),
    }
}

/// V, its rate and its step, when each state moves by `pace` times itself times its parameter.
fn enclose<S: Simd>(simd: S, network: &Network, boxes: &Boxes, pace: Ball) -> [Vec<Option<Enclosure>>; 3] {
    let (inputs, zero) = (boxes.models(simd), Model::new(simd, boxes.chart.dimension));
    let (states, parameters) = inputs.split_at(network.centre.len());
    let (mut motion, mut product) = (vec![zero.clone(); states.len()], zero);
    for ((motion, state), parameter) in motion.iter_mut().zip(states).zip(parameters) {
        product.set_product(state, parameter);
        motion.set_scaled(&product, pace);
    }
    let mut v = Value::new(simd, network, &boxes.chart);
    v.enclose(&boxes.sides(simd));
    let [rate, step] = [Change::Rate, Change::Step].map(|kind| {
        v.enclose_change(&motion, kind);
        Enclosure::of(simd, &v.change, u64::MAX)
    });
    [Enclosure::of(simd, &v.value, u64::MAX), rate, step]
}

fn check_networks(wild: f64) -> Tally {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(80) {
        let (n, middle) = (random.count(1..5), random.size(1e-6, 1.0));
        let pace = Ball { middle, radius: middle * random.pick(&[0.0, 0.3]) };
        let (network, boxes) = (random_network(&mut random, n, wild), Boxes::new(&mut random, n, n, 1.0, wild));
        let levels = on_each_level!(simd => enclose(simd, &network, &boxes, pace));
        for (lane, u) in boxes.samples(&mut random, 3) {
            let at = boxes.at(lane, &u);
            // Each state takes its own end of the pace, which is the worst that the motion's remainder allows.
            let mut end = || real(pace.middle) + random.pick(&[-pace.radius, pace.radius]);
            let motion: Vec<_> = (0..n).map(|i| end() * &at[i] * &at[n + i]).collect();
            let next: Vec<_> = motion.iter().zip(&at).map(|(step, x)| step.clone() + x).collect();
            let (here, rate) = (value(&network, &at[..n]), derivative(|x| vec![value(&network, x)], &at[..n], &motion));
            let truths = [here.clone(), rate[0].clone(), value(&network, &next) - here];
            for (k, (enclosures, truth)) in levels.iter().flat_map(|level| level.iter().zip(&truths).enumerate()) {
                tally.check(&enclosures[lane], &u, truth, || format!("seed {seed}, {}", ["V", "rate", "step"][k]));
            }
        }
    }
    tally
}

#[test]
fn networks_hold_their_values_rates_and_steps() {
    check_networks(0.0).checked_at_least(0.99);
}

#[test]
fn networks_of_huge_or_tiny_weights_hold_them_or_are_unbounded() {
    check_networks(0.1).checked_at_least(0.5);
}

#[test]
fn the_runtime_stays_within_the_error_bound() {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(400) {
        let wild = random.pick(&[0.0, 0.1]);
        let (network, inner_ranges) = (random_network(&mut random, 2, wild), vec![[-2.0, 2.0]; 2]);
        let bytes = Certificate {
            box_halvings: 0,
            rule: None,
            lemmas: Vec::new(),
            system: system(&["x", "y"], None),
            method: String::new(),
            network: network.clone(),
            inner_ranges: inner_ranges.clone(),
            c_max: 1.0,
            ceiling: 0.0,
            error_bound: 0.0,
            claim: Claim::Trap { c_min: 0.0, witness: vec![0.0; 2] },
        }
        .to_bytes();
        let runtime = roacert_runtime::Certificate::load(&bytes).unwrap();
        for _ in 0..20 {
            let state = [(); 2].map(|()| random.between(-2.0, 2.0) as f32);
            let truth = value(&network, &state.map(real));
            // The bound is at its least for ranges and a ceiling that only just hold this state.
            let bound = error_bound(&network, &state.map(|x| [x, x.next_up()]), truth.to_f32().next_up());
            if let Some(bound) = bound {
                let found = runtime.value(&state).unwrap_or(f32::NAN);
                assert!((real(found) - &truth).abs() <= bound, "seed {seed}: {found:e} for {truth:.12}, by {bound:e}");
            }
            tally.count(bound.is_some());
        }
    }
    tally.checked_at_least(0.7);
}

fn one_state(scale: f32, factor: f32) -> Network {
    let (layers, offsets, output_weights) = (Vec::new(), Vec::new(), Vec::new());
    let (centre, scale, factor) = (vec![0.0], vec![scale], vec![vec![factor]]);
    Network { centre, scale, layers, head: Head::Squares, offsets, output_weights, factor }
}

/// Real errors stay well under the worst case, so sampling would not miss a term that was left out.
#[test]
fn the_error_bound_has_every_term_of_the_first_order_analysis() {
    let (u, ceiling) = (f64::from(f32::EPSILON) / 2.0, 49.0);
    // V = head(3 tanh(0.5 + 0.25 z) - 1) + (0.5 z)^2, with z = 2 (x - 1) and x in [-2, 2].
    // Each operation adds u times the largest result that it can have.
    let z = 2.0 * 3.0 * u + 6.0 * u;
    let neuron = 0.25 * z + 1.5 * u + 1.0 * u + f64::from(TANH_ERROR);
    let (output, quadratic) = (3.0 * neuron + 3.0 * u + 4.0 * u, 0.5 * z + 3.0 * u);
    let of_squares = 2.0 * 7.0 * output.hypot(quadratic) + 3.0 * u * ceiling;
    let of_linear = output + 2.0 * (ceiling + 4.0).sqrt() * quadratic + 2.0 * u * (ceiling + 8.0);
    for (head, expected) in [(Head::Squares, of_squares), (Head::Linear, of_linear)] {
        let (layers, offsets, output_weights) = (vec![vec![vec![0.5, 0.25]]], vec![1.0], vec![vec![3.0]]);
        let network = Network { centre: vec![1.0], layers, head, offsets, output_weights, ..one_state(2.0, 0.5) };
        let ratio = f64::from(error_bound(&network, &[[-2.0, 2.0]], ceiling as f32).unwrap()) / expected;
        assert!((1.0..1.001).contains(&ratio), "{head:?}: {ratio}");
    }
}

#[test]
fn the_error_bound_allows_for_flushed_subnormals_and_refuses_an_overflow() {
    // A subnormal scale, or a subnormal state: V is 1 at the range's end, and 0 on an FPU that flushes.
    assert!(error_bound(&one_state(1e-38, 1e21), &[[0.0, 1e17]], 1.001).unwrap() >= 1.0);
    assert!(error_bound(&one_state(1e30, 1e8), &[[0.0, 1e-38]], 1.001).unwrap() >= 1.0);
    // V is at most 1, but the scaled state overflows.
    assert_eq!(error_bound(&one_state(1e30, 1e-39), &[[0.0, 1e9]], 1.001), None);
    // A huge state is no overflow while it is near its centre.
    let far = Network { centre: vec![2e18], ..one_state(1e-18, 1.0) };
    assert!(error_bound(&far, &[[1.5e18, 2.5e18]], 1.0).is_some_and(|bound| bound < 1e-6));
}

#[test]
fn the_error_bound_holds_the_square_of_an_output_s_error() {
    // The neurons cancel, so V is zero, but each may be off by the error of tanh.
    let network = Network {
        centre: vec![0.0],
        scale: vec![1.0],
        layers: vec![vec![vec![0.0, 1.0]; 2]],
        head: Head::Squares,
        offsets: vec![0.0],
        output_weights: vec![vec![1e6, -1e6]],
        factor: Vec::new(),
    };
    assert!(error_bound(&network, &[[-1.0, 1.0]], 0.0).unwrap() >= (2e6 * roacert_runtime::TANH_ERROR).powi(2));
}
