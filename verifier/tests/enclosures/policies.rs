//! Layers of a loop's own networks, and the weighing of remainders from the outputs back.

use crate::cases::{Boxes, Random, seeds};
use crate::expressions::EVERY_OP;
use crate::oracle::{Enclosure, Tally, derivative, ends, evaluate, real, within};
use fearless_simd::prelude::*;
use roacert_verifier::enclosure::LANES;
use roacert_verifier::enclosure::chart::Form;
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::enclosure::tape::{Evaluator, Tape};
use roacert_verifier::graph::{Binary, Graph, Id, Input, Node, Stage, Unary};

/// Sums as ONNX gives them, and with what only a hand-built graph has: repeated inputs, shared terms, two biases.
fn layer(random: &mut Random, graph: &mut Graph, inputs: &[Id], width: usize) -> Vec<Id> {
    let mut sums: Vec<Id> = Vec::new();
    for _ in 0..width {
        let mut terms = Vec::new();
        for &input in inputs {
            let weight = graph.push(Node::Single((random.between(-1.0, 1.0) as f32).to_le_bytes()));
            terms.push(graph.binary(Binary::Mul, weight, input));
            while random.chance(0.05) {
                let odd = [weight, input, terms[0], *sums.last().unwrap_or(&input)];
                terms.push(random.pick(&odd));
            }
        }
        terms.push(graph.push(Node::Single((random.between(-0.5, 0.5) as f32).to_le_bytes())));
        sums.extend(terms.into_iter().reduce(|a, b| graph.binary(Binary::Add, a, b)));
    }
    sums
}

/// Two outputs of a network, with expressions before and after it.
fn network(random: &mut Random, graph: &mut Graph, leaves: &[Id]) -> Vec<Id> {
    let mut values = leaves.to_vec();
    values.push(random.expression(graph, leaves, 1, (&[Unary::Sin, Unary::Square], &[Binary::Mul])));
    for _ in 0..random.count(1..4) {
        let (width, zero, kind) = (random.count(2..14), graph.integer(0), random.count(0..5));
        let sums = layer(random, graph, &values, width);
        let activation = |sum| match kind {
            0 => graph.unary(Unary::Tanh, sum),
            1 => graph.unary(Unary::Softplus, sum),
            2 => graph.binary(Binary::Min, sum, zero),
            3 => graph.binary(Binary::Max, sum, zero),
            _ => {
                let gate = graph.sigmoid(sum);
                graph.binary(Binary::Mul, sum, gate)
            }
        };
        values = sums.into_iter().map(activation).collect();
    }
    let outputs = layer(random, graph, &values, 2);
    (0..2).map(|_| random.expression(graph, &outputs, 2, EVERY_OP)).collect()
}

/// What is said of the two outputs on one box.
struct Said {
    models: [Option<Enclosure>; 2],
    plain: Option<[f64; 2]>,
    /// The bounds on the weighted sum of the polynomials' errors, from the remainders and from the trail.
    bounds: [f64; 2],
}

fn enclose<S: Simd>(simd: S, tape: &Tape, boxes: &Boxes, weights: &[Form]) -> Vec<Said> {
    let (inputs, d) = (boxes.models(simd), boxes.chart.dimension);
    let mut evaluator = Evaluator::new(simd, tape, d).with_trail();
    let (is_plain, _) = evaluator.enclose_ranges(simd, &inputs.iter().map(|input| input.range()).collect::<Vec<_>>());
    let (plain, defined) = (evaluator.range(0), evaluator.enclose(&inputs, None).defined.to_bitmask());
    let mut models = vec![Model::affine(simd, d); 2];
    weights.iter().zip(&mut models).for_each(|(form, model)| form.over(model, &boxes.sides(simd)));
    // A second call shows whether the first has left anything behind.
    let [net, again] = [(); 2].map(|()| evaluator.weigh(&models, usize::MAX).unwrap().0);
    assert_eq!((net.simd_eq(again).to_bitmask() & defined), defined);
    let summed = models[0].size() * evaluator.model(0).remainder + models[1].size() * evaluator.model(1).remainder;
    let outputs = [0, 1].map(|i| Enclosure::of(simd, evaluator.model(i), defined));
    let said = |lane: usize| Said {
        models: [0, 1].map(|i| outputs[i][lane].clone()),
        plain: (is_plain.to_bitmask() >> lane & 1 == 1).then(|| ends(plain, lane)),
        bounds: [summed[lane], net[lane]],
    };
    (0..LANES).map(said).collect()
}

/// Returns how often the trail at least halved the bound.
fn check(build: impl Fn(&mut Random, &mut Graph, &[Id]) -> Vec<Id>, differentiate: bool, count: u64) -> Tally {
    let (mut tally, mut gains) = (Tally::default(), Tally::default());
    for (seed, mut random) in seeds(count) {
        let (mut boxes, mut graph) = (Boxes::new(&mut random, 2, 1, 0.7, 0.0), Graph::default());
        let weights = [(); 2].map(|()| random.form(boxes.chart.dimension, 0.0));
        let leaves = [Node::State(0), Node::State(1), Node::Ranged(0)].map(|leaf| graph.push(leaf));
        let roots = build(&mut random, &mut graph, &leaves);
        let rate_of = |leaf| if let Input::State(i) = leaf { Some(leaves[[2, 0][usize::from(i)]]) } else { None };
        let outputs = if differentiate { graph.derivatives(&roots, rate_of) } else { roots.clone() };
        let tape = Tape::new(&graph, &[outputs, roots.clone()].concat(), 2, 1);
        let levels = on_each_level!(simd => enclose(simd, &tape, &boxes, &weights));

        boxes.chart.parameters.extend(weights);
        for (lane, u) in boxes.samples(&mut random, 3) {
            let at = boxes.at(lane, &u);
            let function = |states: &[_]| evaluate(&graph, &roots, [states, &at[2..], &[]]);
            let along = [at[2].clone(), at[0].clone()];
            let truth = if differentiate { derivative(function, &at[..2], &along) } else { function(&at[..2]) };
            for Said { models, plain, bounds } in levels.iter().map(|level| &level[lane]) {
                let case = || format!("seed {seed}, lane {lane}");
                (0..2).for_each(|i| tally.check(&models[i], &u, &truth[i], case));
                assert!(plain.is_none_or(|range| within(range, &truth[0])), "{}", case());
                if let [Some(a), Some(b)] = models {
                    let error = (a.at(&u) - &truth[0]) * &at[3] + (b.at(&u) - &truth[1]) * &at[4];
                    assert!(error.clone().abs() <= real(bounds[1]), "{}: {error:.20} passes {bounds:?}", case());
                    gains.count(bounds[1] < 0.5 * bounds[0]);
                }
            }
        }
    }
    tally.checked_at_least(0.7);
    gains
}

#[test]
fn networks_hold_their_values_and_weighing_back_often_halves_their_error() {
    check(network, false, 150).checked_at_least(0.05);
}

#[test]
fn networks_hold_their_derivatives() {
    check(network, true, 60);
}

#[test]
fn weighing_back_bounds_the_error_of_any_expressions() {
    let sharing = |random: &mut Random, graph: &mut Graph, leaves: &[Id]| {
        let shared = [(); 2].map(|()| random.expression(graph, leaves, 2, EVERY_OP));
        (0..2).map(|_| random.expression(graph, &shared, 2, EVERY_OP)).collect()
    };
    check(sharing, false, 1000).checked_at_least(0.01);
}

/// A corner's own error hides a small wrong gain from the oracle, but not from the corner's mirror image.
#[test]
fn a_minimum_passes_on_errors_as_the_mirrored_maximum_does() {
    let mut compared = Tally::default();
    for (seed, mut random) in seeds(100) {
        let (boxes, mut graph) = (Boxes::new(&mut random, 2, 1, 0.7, 0.0), Graph::default());
        let weights = [(); 2].map(|()| random.form(boxes.chart.dimension, 0.0));
        let [a, b] = [0, 1].map(|i| graph.push(Node::State(i))).map(|state| graph.unary(Unary::Tanh, state));
        let [minus_a, minus_b] = [a, b].map(|operand| graph.unary(Unary::Neg, operand));
        let maximum = graph.binary(Binary::Max, minus_a, minus_b);
        let [direct, mirrored] = [graph.binary(Binary::Min, a, b), graph.unary(Unary::Neg, maximum)].map(|minimum| {
            let tape = Tape::new(&graph, &[minimum, a], 2, 1);
            on_each_level!(simd => enclose(simd, &tape, &boxes, &weights))
        });
        for (direct, mirrored) in direct.iter().flatten().zip(mirrored.iter().flatten()) {
            let [direct, mirrored] = [direct, mirrored].map(|said| said.bounds[1]);
            compared.count(direct > 1e-4);
            assert!(direct <= 1e-4 || (direct / mirrored - 1.0).abs() < 1e-6, "seed {seed}: {direct} and {mirrored}");
        }
    }
    compared.checked_at_least(0.05);
}

#[test]
fn where_layers_cancel_exactly_their_rounding_is_left() {
    let cancelling = |random: &mut Random, graph: &mut Graph, leaves: &[Id]| {
        let mut sum = |weights: &[f32], inputs: &[Id]| {
            let terms = Vec::from_iter(weights.iter().zip(inputs).map(|(weight, &input)| {
                let weight = graph.push(Node::Single(weight.to_le_bytes()));
                graph.binary(Binary::Mul, weight, input)
            }));
            terms.into_iter().reduce(|a, b| graph.binary(Binary::Add, a, b)).unwrap()
        };
        let mut rows = Vec::new();
        for _ in 0..3 {
            let [a, b] = [(); 2].map(|()| [(); 3].map(|()| random.count(1..1 << 20) as f32 / 1024.0));
            rows.extend([a, b, [0, 1, 2].map(|j| -a[j] - b[j])]);
        }
        let sums = Vec::from_iter(rows.iter().map(|row| sum(row, leaves)));
        [[1.5, 2.5, 3.5], [-4.5, 5.5, 6.5]]
            .map(|weights| sum(weights.map(|weight| [weight; 3]).as_flattened(), &sums))
            .into()
    };
    check(cancelling, false, 20);
}

#[test]
fn a_dense_layer_is_one_stage_also_in_its_derivative() {
    let (mut graph, mut random) = (Graph::default(), seeds(1).next().unwrap().1);
    let inputs = [0, 1, 2].map(|i| graph.push(Node::State(i)));
    let mut sum = |graph: &mut Graph| {
        let terms = inputs.map(|input| {
            let weight = graph.push(Node::Single((random.between(-1.0, 1.0) as f32).to_le_bytes()));
            graph.binary(Binary::Mul, weight, input)
        });
        terms.into_iter().reduce(|a, b| graph.binary(Binary::Add, a, b)).unwrap()
    };
    let sums = [(); 5].map(|()| sum(&mut graph));
    let rates = graph
        .derivatives(&sums, |leaf| if let Input::State(i) = leaf { Some(inputs[2 - usize::from(i)]) } else { None });
    for outputs in [&sums[..], &rates] {
        let stages = graph.stages(outputs);
        assert!(matches!(&stages[3..], [Stage::Layer(layer)] if layer.weights.len() == 5), "{stages:?}");
    }
}
