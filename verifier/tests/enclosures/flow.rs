//! The step from one tick to the next, its path and its Jacobian.

use crate::cases::{Boxes, Random, postfix, seeds};
use crate::oracle::{Enclosure, Tally, derivative, evaluate, real};
use fearless_simd::prelude::*;
use roacert_verifier::enclosure::chart::Form;
use roacert_verifier::enclosure::flow::{DEGREE, Dynamics, Flow};
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::enclosure::model::Model;
use roacert_verifier::graph::{Binary::*, Graph, Id, Node, Unary::*};
use roacert_verifier::judge::Judge;
use roacert_verifier::region::Ranges;
use roacert_verifier::system::{Motion, Ranged, Sampling, State, System, Uncertainty};
use rug::Float;

/// Steps of the oracle's integrator in each substep. Its error is 10^-6 of the enclosure's last term.
pub const STEPS: usize = 32;
pub const INTEGRATOR_BITS: u32 = 192;
/// The direction in which the Jacobian is checked.
const TANGENT: [f64; 3] = [1.0, -0.5, 0.25];

/// A system with these rates and, if it is digital, this period and held value, all in postfix.
pub fn system(rates: &[&str], sampling: Option<[&str; 2]>) -> System {
    let mut graph = Graph::default();
    let motions = rates.iter().map(|rate| Motion::Rate(postfix(&mut graph, rate))).collect();
    let sampling = sampling.map(|texts| texts.map(|text| postfix(&mut graph, text)));
    assemble(graph, motions, &[], sampling)
}

/// Every range is from -2 to 2.
pub fn assemble(mut graph: Graph, motions: Vec<Motion>, ranged: &[Uncertainty], sampling: Option<[Id; 2]>) -> System {
    let range = [-2, 2].map(|end| graph.integer(end));
    let state = |motion| State { name: String::new(), unit: String::new(), range, motion };
    System {
        networks: Vec::new(),
        name: String::new(),
        graph,
        states: motions.into_iter().map(state).collect(),
        setpoints: 0,
        ranged: ranged.iter().map(|&kind| Ranged { name: String::new(), range, kind, unit: String::new() }).collect(),
        constants: Vec::new(),
        signals: Vec::new(),
        constraints: Vec::new(),
        sampling: sampling.map(|[period, hold]| Sampling { period, delay: 0, holds: vec![hold], primary: Vec::new() }),
    }
}

/// Two states with rates, one with an update, a ranged parameter and a held signal.
fn random_system(random: &mut Random, corners: bool) -> System {
    let mut graph = Graph::default();
    let leaves = [Node::State(0), Node::State(1), Node::State(2), Node::Ranged(0), Node::Held(0)];
    let leaves = leaves.map(|leaf| graph.push(leaf));
    let smooth: (&[_], &[_]) = (&[Neg, Square, Sin, Cos, Atan, Tanh], &[Add, Sub, Mul]);
    let rough: (&[_], &[_]) = (&[Neg, Abs, Sin], &[Add, Sub, Mul, Min, Max]);
    let [update, hold] = [(); 2].map(|()| random.expression(&mut graph, &leaves[..4], 2, rough));
    let rates = [1, 4].map(|coupled| {
        let term = random.expression(&mut graph, &leaves, 2, if corners { rough } else { smooth });
        Motion::Rate(graph.binary(Sub, term, leaves[coupled]))
    });
    let period = graph.push(Node::Decimal { digits: random.pick(&[1, 20, 100, 300, 600]), exponent: -3 });
    assemble(graph, vec![rates[0], rates[1], Motion::Update(update)], &[Uncertainty::Parameter], Some([period, hold]))
}

/// The states at each half of a substep, by the classical Runge-Kutta method in MPFR. `ranged` has the values at the tick,
/// and then those of each step, for as long as they change.
pub fn integrate(system: &System, start: &[Float], ranged: &[Vec<Float>], substeps: usize) -> Vec<Vec<Float>> {
    let (sampling, motions) = (system.sampling.as_ref().unwrap(), system.motions());
    let moves = |i: usize| matches!(system.states[i].motion, Motion::Rate(_));
    let held = evaluate(&system.graph, &sampling.holds, [start, &ranged[0], &[]]);
    let rates =
        |x: &[Float], step: usize| evaluate(&system.graph, &motions, [x, &ranged[step.min(ranged.len() - 1)], &held]);
    let h = evaluate(&system.graph, &[sampling.period], [start, &[], &[]]).remove(0) / (STEPS * substeps) as u32;
    let advance = |x: &[Float], rate: &[Float], parts: u32| -> Vec<_> {
        (0..x.len()).map(|i| if moves(i) { h.clone() / parts * &rate[i] + &x[i] } else { x[i].clone() }).collect()
    };
    let updated =
        rates(start, 0).into_iter().enumerate().map(|(i, next)| if moves(i) { start[i].clone() } else { next });
    let (mut x, mut states) = (updated.collect::<Vec<_>>(), Vec::new());
    for step in 1..=STEPS * substeps {
        let k1 = rates(&x, step);
        let k2 = rates(&advance(&x, &k1, 2), step);
        let k3 = rates(&advance(&x, &k2, 2), step);
        let k4 = rates(&advance(&x, &k3, 1), step);
        x = [(k1, 6), (k2, 3), (k3, 3), (k4, 6)].iter().fold(x, |x, (rate, parts)| advance(&x, rate, *parts));
        if step % (STEPS / 2) == 0 {
            states.push(x.clone());
        }
    }
    states
}

/// For each way to take the corners' sides: each state's step, then its place halfway through each substep.
type Enclosed = Vec<Vec<Vec<Option<Enclosure>>>>;

fn enclose<S: Simd>(simd: S, dynamics: &Dynamics, boxes: &Boxes, tangents: &[Form]) -> Enclosed {
    let mut flow = Flow::new(simd, dynamics, &boxes.chart, tangents);
    let powers: Vec<_> = (0..=DEGREE).map(|k| 0.5f64.powi(k as i32)).collect();
    let on_sides = |path| {
        let (mut judge, mut halfway) = (Judge::of_boxes(simd, boxes.sides(simd), path), Vec::new());
        flow.follow(&mut judge, |_, substep| {
            for path in substep.paths {
                halfway.push(Model::new(simd, boxes.chart.dimension));
                halfway.last_mut().unwrap().set_combination(simd, 0.0, &powers, path);
            }
        });
        flow.motion.iter().chain(&halfway).map(|model| Enclosure::of(simd, model, judge.met().to_bitmask())).collect()
    };
    (0..64).map(on_sides).collect()
}

/// Some choice of sides must hold all of `truths`, which are the outputs from `first` on, or give up.
fn check(
    tally: &mut Tally,
    levels: &[Enclosed],
    (lane, u): &(usize, Vec<f64>),
    first: usize,
    truths: &[Float],
) -> bool {
    levels.iter().all(|choices| {
        let defined = choices.iter().all(|outputs| outputs.iter().all(|output| output[*lane].is_some()));
        let holds = |(output, truth): (&Vec<Option<Enclosure>>, _)| output[*lane].as_ref().unwrap().holds(u, truth);
        tally.count(defined);
        !defined || choices.iter().any(|outputs| outputs[first..].iter().zip(truths).all(holds))
    })
}

pub fn lower(system: &System, tangent: bool) -> Dynamics {
    let ranges = &Ranges::new(system).unwrap();
    if tangent { Dynamics::with_tangent(system, ranges) } else { Dynamics::new(system, ranges) }
}

fn check_random_systems(corners: bool, tangent: bool) {
    let mut tally = Tally::default();
    for (seed, mut random) in seeds(if tangent { 15 } else { 30 }) {
        let (system, boxes) = (random_system(&mut random, corners), Boxes::new(&mut random, 3, 1, 0.2, 0.0));
        let tangents = TANGENT.map(|entry| Form::constant(boxes.chart.dimension, Ball::exact(entry)));
        let (dynamics, tangents) = (lower(&system, tangent), &tangents[..if tangent { 3 } else { 0 }]);
        let levels = on_each_level!(simd => enclose(simd, &dynamics, &boxes, tangents));
        let substeps = levels[0][0].len() / (3 + tangents.len()) - 1;
        for sample in boxes.samples(&mut random, 1) {
            let at: Vec<_> =
                boxes.at(sample.0, &sample.1).iter().map(|x| Float::with_val(INTEGRATOR_BITS, x)).collect();
            let outputs = |start: &[Float]| -> Vec<_> {
                let states = integrate(&system, start, &[at[3..].to_vec()], substeps);
                let step = states[states.len() - 1].iter().zip(start).map(|(end, start)| real(0) + end - start);
                step.chain(states.iter().step_by(2).flatten().cloned()).collect()
            };
            let truths =
                if tangent { derivative(outputs, &at[..3], &TANGENT.map(real))[..3].into() } else { outputs(&at[..3]) };
            assert!(check(&mut tally, &levels, &sample, tangents.len(), &truths), "seed {seed} at {sample:?}");
        }
    }
    tally.checked_at_least(0.6);
}

#[test]
fn smooth_plants_hold_their_steps_and_paths() {
    check_random_systems(false, false);
}

#[test]
fn plants_with_corners_hold_their_steps_and_paths() {
    check_random_systems(true, false);
}

#[test]
fn steps_hold_their_jacobians() {
    check_random_systems(false, true);
    check_random_systems(true, true);
}

/// The state after one period, from the state before.
type Solution = fn(&[Float]) -> Vec<Float>;

/// Checks the step against `solution`, and returns the largest remainder on the smallest box.
fn check_solution(rates: &[&str], sampling: [&str; 2], solution: Solution, share: f64) -> f64 {
    let (dynamics, mut tally, mut remainder) = (lower(&system(rates, Some(sampling)), false), Tally::default(), 0f64);
    for (seed, mut random) in seeds(10) {
        let boxes = Boxes::new(&mut random, rates.len(), 0, 0.3, 0.0);
        let levels = on_each_level!(simd => enclose(simd, &dynamics, &boxes, &[]));
        for sample in boxes.samples(&mut random, 4) {
            let start = boxes.at(sample.0, &sample.1);
            let step: Vec<_> = solution(&start).into_iter().zip(&start).map(|(end, start)| end - start).collect();
            assert!(check(&mut tally, &levels, &sample, 0, &step), "{rates:?}, seed {seed} at {sample:?}");
        }
        remainder = remainder.max(levels[0][0][0][7].as_ref().map_or(0.0, |smallest| smallest.remainder));
    }
    tally.checked_at_least(share);
    remainder
}

#[test]
fn linear_plants_hold_their_exact_solutions_tightly() {
    let held_input: Solution = |x| vec![(real(1.0 / 64.0).exp() * -1.5 + 2.5) * &x[0]];
    assert!(check_solution(&["x u +"], ["15625e-6", "x -25e-1 *"], held_input, 0.99) < 1e-10);
    // Three radians in one period, which takes a dozen substeps.
    let rotation: Solution = |x| {
        let (sin, cos) = real(3).sin_cos(real(0));
        vec![cos.clone() * &x[0] + sin.clone() * &x[1], cos * &x[1] - sin * &x[0]]
    };
    assert!(check_solution(&["y", "0 x -"], ["3", "0"], rotation, 0.99) < 1e-3);
}

#[test]
fn a_plant_that_is_fast_for_its_period_is_enclosed_tightly() {
    // Forty time constants of x, which drives y.
    let lagged: Solution = |x| {
        let decay = real(-40).exp();
        vec![(decay.clone() * 1.5 - 0.5) * &x[0], (real(1.5) * (1 - decay) / 40 - 0.5) * &x[0] + &x[1]]
    };
    assert!(check_solution(&["u x - 40 *", "x"], ["1", "x -5e-1 *"], lagged, 0.99) < 1e-4);
    // The remainders of x' = -x^3 - 8x are large enough to show in a drift that is too small.
    let cubic: Solution = |x| {
        vec![
            x[0].clone()
                / ((x[0].clone().square() / 8u32 + 1u32) * real(16).exp() - x[0].clone().square() / 8u32).sqrt(),
        ]
    };
    check_solution(&["0 x x * 8 + x * -"], ["1", "0"], cubic, 0.7);
}

#[test]
fn a_solution_that_blows_up_within_the_period_is_never_enclosed() {
    // From 1 or more, x' = x^2 has no solution at time 1.
    let solution: Solution = |x| vec![if x[0] < 1 { x[0].clone() / (1 - x[0].clone()) } else { real(f64::NAN) }];
    check_solution(&["x x *"], ["1", "0"], solution, 0.1);
}

#[test]
fn a_solution_that_crosses_a_corner_between_ticks_is_held() {
    // x' = max(x, 0) + 1 climbs at unit speed to zero, and exponentially from there.
    let solution: Solution = |x| {
        let waited = (-x[0].clone()).clamp(&0, &0.75);
        vec![(x[0].clone() + &waited + 1) * (real(0.75) - waited).exp() - 1]
    };
    check_solution(&["x 0 max 1 +"], ["75e-2", "0"], solution, 0.99);
}

#[test]
fn a_solution_that_meets_a_jump_between_ticks_is_held() {
    // x' = 1 below zero, and 2 above.
    let crossing: Solution = |x| vec![x[0].clone() + 1.5 - (-x[0].clone()).clamp(&0, &0.75)];
    check_solution(&["x switch 1 +"], ["75e-2", "0"], crossing, 0.99);
    // x' = -sign(x), which slides along zero once it is there.
    let sliding: Solution = |x| vec![x[0].clone() - x[0].clone().clamp(&-0.75, &0.75)];
    check_solution(&["1 x switch 2 * -"], ["75e-2", "0"], sliding, 0.99);
}
