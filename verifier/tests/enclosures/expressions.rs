//! Random expressions and their derivatives, and constants.

use crate::cases::{Boxes, postfix, seeds};
use crate::oracle::{Enclosure, Tally, derivative, ends, evaluate, real, within};
use fearless_simd::prelude::*;
use roacert_verifier::enclosure::LANES;
use roacert_verifier::enclosure::tape::{Evaluator, Tape};
use roacert_verifier::graph::{Binary, Binary::*, Graph, Input, Node, Unary, Unary::*};

pub const EVERY_OP: (&[Unary], &[Binary]) = (
    &[Neg, Square, Abs, Sqrt, Exp, Ln, Sin, Cos, Atan, Tanh, Softplus, Switch, Floor],
    &[Add, Sub, Mul, Div, Min, Max],
);

/// What is said of a tape's only output on one box.
struct Said {
    model: Option<Enclosure>,
    /// The ranges that come with the model and without, each where it is said to be defined.
    ranges: Vec<[f64; 2]>,
    undefined: bool,
}

fn enclose<S: Simd>(simd: S, tape: &Tape, boxes: &Boxes) -> Vec<Said> {
    let (inputs, mut evaluator) = (boxes.models(simd), Evaluator::new(simd, tape, boxes.chart.dimension));
    let (plain, _) = evaluator.enclose_ranges(simd, &inputs.iter().map(|input| input.range()).collect::<Vec<_>>());
    let plain = (plain.to_bitmask(), evaluator.range(0));
    let domain = evaluator.enclose(&inputs, None);
    let ranges = [plain, (domain.defined.to_bitmask(), evaluator.range(0))];
    let models = Enclosure::of(simd, evaluator.model(0), domain.defined.to_bitmask());
    let said = |(lane, model)| Said {
        model,
        ranges: ranges.iter().filter(|(valid, _)| valid >> lane & 1 == 1).map(|range| ends(range.1, lane)).collect(),
        undefined: domain.undefined.to_bitmask() >> lane & 1 == 1,
    };
    (0..LANES).zip(models).map(said).collect()
}

fn check_expressions(differentiate: bool, wild: f64) -> Tally {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(600) {
        let (boxes, mut graph) = (Boxes::new(&mut random, 2, 1, 1.0, wild), Graph::default());
        let leaves = [Node::State(0), Node::State(1), Node::Ranged(0)].map(|leaf| graph.push(leaf));
        let depth = random.count(1..5);
        let root = [random.expression(&mut graph, &leaves, depth, EVERY_OP)];
        // Along x' = p, y' = x.
        let rate_of = |leaf| if let Input::State(i) = leaf { Some(leaves[[2, 0][usize::from(i)]]) } else { None };
        let output = if differentiate { graph.derivatives(&root, rate_of)[0] } else { root[0] };
        let tape = Tape::new(&graph, &[output, root[0]], 2, 1);
        let levels = on_each_level!(simd => enclose(simd, &tape, &boxes));

        for (lane, u) in boxes.samples(&mut random, 3) {
            let at = boxes.at(lane, &u);
            let function = |states: &[_]| evaluate(&graph, &root, [states, &at[2..], &[]]);
            let along = [at[2].clone(), at[0].clone()];
            let truth = if differentiate { derivative(function, &at[..2], &along) } else { function(&at[..2]) };
            let case = || format!("seed {seed}, lane {lane}, {:?}", graph.nodes());
            for said in levels.iter().map(|level| &level[lane]) {
                tally.check(&said.model, &u, &truth[0], case);
                assert!(said.ranges.iter().all(|&range| within(range, &truth[0])), "{}", case());
                assert!(!said.undefined || truth[0].is_nan(), "{}", case());
            }
        }
    }
    tally
}

#[test]
fn expressions_hold_their_values() {
    check_expressions(false, 0.0).checked_at_least(0.7);
}

#[test]
fn expressions_hold_their_derivatives() {
    check_expressions(true, 0.0).checked_at_least(0.7);
}

#[test]
fn expressions_of_huge_tiny_or_non_finite_numbers_hold_their_values_or_are_not_defined() {
    check_expressions(false, 0.4).checked_at_least(0.4);
}

#[test]
fn constants_hold_their_exact_values() {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(4000) {
        let mut graph = Graph::default();
        let mut leaves = vec![graph.push(Node::Pi)];
        for _ in 0..3 {
            let digits = random.size(1.0, 9e18) as i64 * random.pick(&[-1, 1]);
            let exponent = random.pick(&[-400, -330, -30, -22, -3, -1, 0, 0, 1, 5, 22, 30, 400]);
            leaves.push(graph.push(Node::Decimal { digits, exponent }));
        }
        let depth = random.count(0..3);
        let root = random.expression(&mut graph, &leaves, depth, EVERY_OP);
        // A literal is enclosed at any size, and refused only where it is used.
        let ball = Tape::constant(&graph, root).filter(|ball| ball.middle.is_finite());
        if let Some(ball) = ball {
            let truth = &evaluate(&graph, &[root], [&[real(0)], &[], &[]])[0];
            assert!(within([ball.low(), ball.high()], truth), "seed {seed}: {truth:.20} escapes {ball:?}");
        }
        tally.count(ball.is_some());
    }
    tally.checked_at_least(0.6);
}

#[test]
fn a_corner_does_not_drop_an_operand_that_overflows() {
    for text in ["1e400 1 max", "1 1e400 max", "-1e400 1 min", "1 -1e400 min"] {
        let mut graph = Graph::default();
        let root = postfix(&mut graph, text);
        assert_eq!(Tape::constant(&graph, root), None, "{text}");
    }
}
