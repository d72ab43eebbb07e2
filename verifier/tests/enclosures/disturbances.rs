//! Steps under disturbances that switch within the period, and velocities under any value of them.

use crate::cases::{Boxes, Random, seeds};
use crate::expressions::EVERY_OP;
use crate::flow::{INTEGRATOR_BITS, STEPS, assemble, integrate, lower};
use crate::oracle::{Enclosure, Tally, affine, evaluate, real};
use fearless_simd::prelude::*;
use roacert_verifier::enclosure::LANES;
use roacert_verifier::enclosure::chart::Form;
use roacert_verifier::enclosure::flow::{DEGREE, Dynamics, Flow};
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::enclosure::tape::{Evaluator, Tape};
use roacert_verifier::graph::{Binary::*, Graph, Id, Node, Unary::*};
use roacert_verifier::judge::Judge;
use roacert_verifier::system::{Motion, System, Uncertainty::Disturbance};
use rug::Float;

const CHANNELS: usize = 4;

/// The sum of `leaves`, each times a constant of at most 0.3.
fn blend(random: &mut Random, graph: &mut Graph, leaves: &[Id]) -> Id {
    let terms = Vec::from_iter(leaves.iter().map(|&leaf| {
        let weight = graph.push(Node::Decimal { digits: random.count(0..61) as i64 - 30, exponent: -2 });
        graph.binary(Mul, weight, leaf)
    }));
    terms.into_iter().reduce(|a, b| graph.binary(random.pick(&[Add, Sub]), a, b)).unwrap()
}

/// Two states with rates and one with an update. Half are linear, so that their enclosures have no room to spare.
fn random_system(random: &mut Random) -> System {
    let mut graph = Graph::default();
    let states = [Node::State(0), Node::State(1), Node::State(2), Node::Held(0)].map(|leaf| graph.push(leaf));
    let channels = Vec::from_iter((0..CHANNELS as u8).map(|j| graph.push(Node::Ranged(j))));
    let depth = random.pick(&[0, 2]);
    let mut noisy = |states: &[Id], channels: &[Id]| {
        let sums = [(); 2].map(|()| blend(random, &mut graph, &[states, channels].concat()));
        random.expression(&mut graph, &sums, depth, (&[Neg, Square, Sin, Tanh], &[Add, Sub, Mul]))
    };
    let [update, hold] = [(); 2].map(|()| noisy(&states[..3], &channels));
    let [a, b] = [(); 2].map(|()| noisy(&states, &channels[..2]));
    let rates = [graph.binary(Add, a, states[1]), graph.binary(Sub, b, states[0])].map(Motion::Rate);
    let period = graph.push(Node::Decimal { digits: random.pick(&[1, 10, 30, 100]), exponent: -2 });
    assemble(graph, vec![rates[0], rates[1], Motion::Update(update)], &[Disturbance; CHANNELS], Some([period, hold]))
}

/// What is said of the step on one box.
struct Said {
    /// Each state's step, then its nominal step, then its place halfway through each substep.
    models: Vec<Option<Enclosure>>,
    generators: Vec<Vec<f64>>,
}

fn enclose<S: Simd>(simd: S, dynamics: &Dynamics, boxes: &Boxes) -> Vec<Said> {
    let (mut flow, mut halfway) = (Flow::new(simd, dynamics, &boxes.chart, &[]), Vec::new());
    let (mut judge, powers) =
        (Judge::of_boxes(simd, boxes.sides(simd), 0), (0..=DEGREE).map(|k| 0.5f64.powi(k as i32)));
    flow.follow(&mut judge, |_, substep| {
        for path in substep.paths {
            halfway.push(Model::new(simd, boxes.chart.dimension));
            halfway.last_mut().unwrap().set_combination(simd, 0.0, &Vec::from_iter(powers.clone()), path);
        }
    });
    let models = flow.motion.iter().chain(flow.nominal()).chain(&halfway);
    let models = Vec::from_iter(models.map(|model| Enclosure::of(simd, model, judge.met().to_bitmask())));
    let said = |lane: usize| Said {
        models: models.iter().map(|model| model[lane].clone()).collect(),
        generators: flow
            .generators()
            .map(|generator| generator[..3].iter().map(|entry| entry[lane]).collect())
            .collect(),
    };
    (0..LANES).map(said).collect()
}

/// Values at the tick and for each step: at the ends of their ranges, with a few switches or none.
fn switching(random: &mut Random, steps: usize) -> Vec<Vec<Float>> {
    let (mut values, switches) =
        ([(); CHANNELS].map(|()| random.pick(&[-2.0, 2.0, 2.0, -2.0, 0.5])), random.count(0..4));
    let next = |step: usize| {
        let chance = if step == 1 { 0.5 } else { switches as f64 / steps as f64 };
        values = values.map(|value| if random.chance(chance) { -value } else { value });
        values.map(|value| Float::with_val(INTEGRATOR_BITS, value)).to_vec()
    };
    (0..=steps).map(next).collect()
}

#[test]
fn steps_lie_in_their_zonotopes_however_the_disturbances_switch() {
    let (mut tally, mut tight) = (Tally::default(), Tally::default());
    for (seed, mut random) in seeds(40) {
        let (system, boxes) = (random_system(&mut random), Boxes::new(&mut random, 3, 0, 0.2, 0.0));
        let dynamics = lower(&system, false);
        let levels = on_each_level!(simd => enclose(simd, &dynamics, &boxes));
        let substeps = levels[0][0].models.len() / 3 - 2;
        for (lane, u) in boxes.samples(&mut random, 2) {
            let start = Vec::from_iter(boxes.at(lane, &u).iter().map(|x| Float::with_val(INTEGRATOR_BITS, x)));
            let states = integrate(&system, &start, &switching(&mut random, STEPS * substeps), substeps);
            let step =
                Vec::from_iter(states[states.len() - 1].iter().zip(&start).map(|(end, start)| real(0) + end - start));
            for Said { models, generators } in levels.iter().map(|level| &level[lane]) {
                let pairs =
                    models[..3].iter().zip(&step).chain(models[6..].iter().zip(states.iter().step_by(2).flatten()));
                pairs.for_each(|(model, truth)| tally.check(model, &u, truth, || format!("seed {seed}, lane {lane}")));
                let Some(nominal) = models[3..6].iter().cloned().collect::<Option<Vec<_>>>() else { continue };
                let drift =
                    Vec::from_iter(nominal.iter().zip(&step).map(|(nominal, step)| step.clone() - nominal.at(&u)));
                let shares = (0..64).map(|_| {
                    let way = [(); 3].map(|()| random.between(-1.0, 1.0) * random.size(1e-3, 1.0));
                    let along = |vector: &Vec<f64>| (0..3).map(|i| way[i] * vector[i]).sum::<f64>().abs();
                    let loose: f64 = (0..3).map(|i| way[i].abs() * nominal[i].remainder).sum();
                    affine(0.0, &way, &drift).to_f64().abs() / (generators.iter().map(along).sum::<f64>() + loose)
                });
                let most = shares.fold(0.0, f64::max);
                assert!(most <= 1.0 + 1e-12, "seed {seed}, lane {lane}: {most}");
                tight.count(most > 0.9);
            }
        }
    }
    tally.checked_at_least(0.7);
    tight.checked_at_least(0.03);
}

/// On each box: the outputs, the most that the disturbance adds to their weighted sum, and the bound on the rest.
type Weighed = ([Option<Enclosure>; 3], f64);

fn weigh<S: Simd>(simd: S, tape: &Tape, boxes: &Boxes, weights: &[Form], size: f64) -> Vec<Weighed> {
    let (mut inputs, d) = (boxes.models(simd), boxes.chart.dimension);
    inputs[2].remainder += size;
    let (mut evaluator, mut models) = (Evaluator::new(simd, tape, d).with_trail(), vec![Model::affine(simd, d); 2]);
    let defined = evaluator.enclose(&inputs, None).defined.to_bitmask();
    weights.iter().zip(&mut models).for_each(|(form, model)| form.over(model, &boxes.sides(simd)));
    let [a, b] = [0, 1].map(|i| Enclosure::of(simd, evaluator.model(i), defined));
    let (rest, push) = evaluator.weigh(&models, 2).unwrap();
    let mut full = Model::new(simd, d);
    full.add(push, 1.0);
    let push = Enclosure::of(simd, &full, defined);
    (0..LANES).map(|lane| ([&a, &b, &push].map(|model| model[lane].clone()), rest[lane])).collect()
}

#[test]
fn weighing_back_bounds_what_a_disturbance_adds_to_any_expressions() {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(600) {
        let (mut boxes, mut graph) = (Boxes::new(&mut random, 2, 1, 0.7, 0.0), Graph::default());
        let (weights, size) = ([(); 2].map(|()| random.form(boxes.chart.dimension, 0.0)), random.size(1e-3, 1.0));
        let leaves = [Node::State(0), Node::State(1), Node::Ranged(0)].map(|leaf| graph.push(leaf));
        let roots = [(); 2].map(|()| random.expression(&mut graph, &leaves, 3, EVERY_OP));
        let tape = Tape::new(&graph, &roots, 2, 1);
        let levels = on_each_level!(simd => weigh(simd, &tape, &boxes, &weights, size));

        boxes.chart.parameters.extend(weights);
        for (lane, u) in boxes.samples(&mut random, 3) {
            let at = boxes.at(lane, &u);
            let disturbance = at[2].clone() + size * random.point(1)[0];
            let truth = evaluate(&graph, &roots, [&at[..2], &[disturbance], &[]]);
            for (models, rest) in levels.iter().map(|level| &level[lane]) {
                tally.count(models.iter().all(Option::is_some));
                let [Some(a), Some(b), Some(push)] = models else { continue };
                let added = (truth[0].clone() - a.at(&u)) * &at[3] + (truth[1].clone() - b.at(&u)) * &at[4];
                assert!(added <= push.at(&u) + push.remainder + rest, "seed {seed}, lane {lane}: {added:.20}");
            }
        }
    }
    tally.checked_at_least(0.5);
}
