//! The parts of an algebraic proof: intervals, and expressions as polynomials with their facts.

use crate::cases::seeds;
use crate::expressions::EVERY_OP;
use crate::oracle::{Tally, evaluate, real, within};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::algebra::lifting::{Form, Lifting};
use roacert_verifier::algebra::polynomial::{Key, Monomial, Polynomial};
use roacert_verifier::algebra::span::Span;
use roacert_verifier::algebra::sublevel::Sublevel;
use roacert_verifier::graph::{Binary, Graph, Input, Node, Unary};
use roacert_verifier::region::Ellipsoid;
use std::collections::BTreeMap;

#[test]
fn spans_hold_the_values_of_expressions_of_any_size() {
    let (mut tally, mut uniform) = (Tally::default(), Pcg64Mcg::seed_from_u64(0));
    for (seed, mut random) in seeds(6000) {
        let mut graph = Graph::default();
        let leaves = [Node::State(0), Node::State(1), Node::Pi].map(|leaf| graph.push(leaf));
        let depth = random.count(1..4);
        let root = [random.expression(&mut graph, &leaves, depth, EVERY_OP)];
        let mut number =
            || random.pick(&[0.0, 1.0, 1.0, 1.0, 3.0, 1e-170, 1e-320, 1e160, 1e308]) * uniform.random_range(-1.0..1.0);
        let ends = [(); 2]
            .map(|()| [number(), number()])
            .map(|[a, b]: [f64; 2]| if seed % 2 == 0 { [a, a] } else { [a.min(b), a.max(b)] });
        let input = |input| {
            if let Input::State(i) = input { Span::new(ends[i as usize][0], ends[i as usize][1]) } else { panic!() }
        };
        let span = Span::of_graph(&graph, &root, input)[0];
        tally.count(span.is_known());
        for corner in (0..4).filter(|_| span.is_known()) {
            let truth =
                &evaluate(&graph, &root, [&[real(ends[0][corner % 2]), real(ends[1][corner / 2])], &[], &[]])[0];
            let is_tamed = truth.is_nan() && ends.as_flattened().iter().any(|x| x.abs() > 1e100 || x.abs() < 1e-100);
            assert!(is_tamed || within([span.low(), span.high()], truth), "seed {seed}: {truth:.20} escapes {span:?}");
        }
    }
    tally.checked_at_least(0.6);
}

/// A slanted ellipsoid, and offsets within it, most of them on its rim.
fn ellipsoid(n: usize, random: &mut Pcg64Mcg) -> (Sublevel, Vec<Vec<f64>>) {
    let mut entry = |i: usize, j: usize| match j.cmp(&i) {
        std::cmp::Ordering::Less => 0.0,
        std::cmp::Ordering::Equal => random.random_range(0.8..3.0),
        std::cmp::Ordering::Greater => random.random_range(-1.0..1.0),
    };
    let factor = Vec::from_iter((0..n).map(|i| Vec::from_iter((0..n).map(|j| entry(i, j)))));
    let offset = |index: usize| {
        let mut u = Vec::from_iter((0..n).map(|_| random.random_range(-1.0..1.0)));
        let norm =
            factor.iter().map(|row| row.iter().zip(&u).map(|(a, b)| a * b).sum::<f64>().powi(2)).sum::<f64>().sqrt();
        let radius = if index.is_multiple_of(3) { random.random() } else { 1.0 - 1e-12 };
        u.iter_mut().for_each(|x| *x *= radius / norm);
        u
    };
    let offsets = (0..60).map(offset).collect();
    let centre = (0..n).map(|_| f64::from(random.random_range(-1..3)) * 0.5).collect();
    (
        Sublevel::of_core(&Ellipsoid { centre, shifts: Vec::new(), factor, radius: 1.0, parameters: Vec::new() }, 1.0),
        offsets,
    )
}

/// None if it reads a variable that has no value.
fn at(terms: &[(Monomial, Span)], values: &BTreeMap<Key, Span>) -> Option<Span> {
    let term = |(monomial, c): &(Monomial, Span)| {
        monomial.factors().iter().try_fold(*c, |term, key| Some(term * *values.get(key)?))
    };
    terms.iter().map(term).sum()
}

/// Gives values to the new variables, from equations in which each is the only one without. Then checks the equations, the
/// ranges and every fact that it can. Returns how many facts those were.
#[track_caller]
fn check(lifting: &Lifting, mut equations: Vec<(Polynomial, Span)>, offsets: &[f64], case: &str) -> usize {
    equations.extend(lifting.equalities.iter().map(|[gap, _]| (lifting.facts[gap].clone(), Span::ZERO)));
    let mut values = BTreeMap::from_iter((1..).zip(offsets.iter().map(|&u| Span::from(u))));
    for (polynomial, truth) in equations.iter().cycle().take(3 * equations.len()) {
        let (known, unknown): (Vec<_>, Vec<_>) =
            polynomial.terms().iter().partition(|term| at(&[**term], &values).is_some());
        let gap = *truth - at(&known, &values).unwrap();
        match unknown[..] {
            [] => assert!(gap.low() <= 0.0 && gap.high() >= 0.0, "{case}: {gap:?} at {offsets:?}"),
            [(monomial, c)] if monomial.degree() == 1 && c.recip().is_known() => {
                _ = values.insert(monomial.newest(), gap * c.recip())
            }
            _ => {}
        }
    }
    assert!(
        values.iter().all(|(key, value)| value.meet(lifting.ranges[key]).is_known()),
        "{case}: a range, at {offsets:?}"
    );
    let facts = Vec::from_iter(lifting.facts.values().filter_map(|fact| at(fact.terms(), &values)));
    assert!(facts.iter().all(|fact| fact.high() >= 0.0), "{case}: {facts:?} at {offsets:?}");
    facts.len()
}

fn check_expressions(is_cubic: bool, operations: (&[Unary], &[Binary])) {
    let (mut uniform, mut checked, mut all) = (Pcg64Mcg::seed_from_u64(0), 0, 0);
    for (seed, mut random) in seeds(500) {
        let ((set, offsets), mut graph) = (ellipsoid(3, &mut uniform), Graph::default());
        let leaves = [0, 1, 2].map(|i| graph.push(Node::State(i)));
        let depth = random.count(1..5);
        let root = random.expression(&mut graph, &leaves, depth, operations);
        let state = |i: u8| {
            let polynomial =
                &Polynomial::constant(set.centre[usize::from(i)]) + &Polynomial::variable(Key::from(i) + 1);
            Form::new(polynomial, set.span(i.into()))
        };
        let (nodes, mut lifting) = (graph.needed(&[root]), Lifting::new(&set, is_cubic));
        let input = |input| if let Input::State(i) = input { state(i) } else { panic!() };
        let Some(forms) = lifting.forms(&graph, &nodes, input) else { continue };
        let short = lifting.shortened(&forms[forms.len() - 1].polynomial, 2 + seed as usize % 2);
        for u in &offsets[..20] {
            let state = Vec::from_iter(u.iter().zip(&set.centre).map(|(&u, centre)| real(u) + centre.low()));
            let truths = evaluate(&graph, &nodes, [&state, &[], &[]]);
            let case = format!("seed {seed}, {:?}", graph.nodes());
            assert!(
                forms.iter().zip(&truths).all(|(form, truth)| within([form.range.low(), form.range.high()], truth)),
                "{case}"
            );
            let truths = Vec::from_iter(
                truths.iter().map(|truth| Span::new(truth.to_f64().next_down(), truth.to_f64().next_up())),
            );
            let equations = forms.iter().map(|form| form.polynomial.clone()).zip(truths.iter().copied());
            checked +=
                check(&lifting, equations.chain([(short.clone(), truths[truths.len() - 1])]).collect(), u, &case);
            all += lifting.facts.len();
        }
    }
    assert!(checked > 3000 && 2 * checked > all, "{checked} of {all}");
}

#[test]
fn the_facts_of_sectors_hold() {
    check_expressions(false, EVERY_OP);
}

#[test]
fn the_facts_of_cubics_hold() {
    use {Binary::*, Unary::*};
    check_expressions(true, EVERY_OP);
    check_expressions(true, (&[Square, Sin, Cos, Exp, Atan, Tanh], &[Add, Mul, Mul, Div]));
    check_expressions(true, (&[Neg, Abs], &[Sub, Mul, Min, Max]));
}

#[test]
fn the_bounds_on_terms_of_high_degree_hold() {
    let random = &mut Pcg64Mcg::seed_from_u64(1);
    for case in 0..200 {
        let n = 2 + case % 5;
        let (set, offsets) = ellipsoid(n, random);
        let term = |_| {
            let factors = Vec::from_iter(
                (0..random.random_range(4..6)).map(|_| Monomial::of([random.random_range(1..=n as Key), 0])),
            );
            (
                factors.iter().fold(Monomial::ONE, |all, one| all.times(one).unwrap()),
                random.random_range(-1.0..1.0f64).into(),
            )
        };
        let (polynomial, mut lifting) = (Polynomial::from_iter((0..1 + case % 4).map(term)), Lifting::new(&set, true));
        let short = lifting.shortened(&polynomial, 3);
        for u in offsets {
            let truth = at(polynomial.terms(), &(1..).zip(u.iter().map(|&u| u.into())).collect()).unwrap();
            assert_eq!(check(&lifting, vec![(short.clone(), truth)], &u, &format!("case {case}")), lifting.facts.len());
        }
    }
}

#[test]
fn a_span_that_holds_zero_has_no_reciprocal() {
    for [low, high] in [[-1.0, 2.0], [0.0, 1.0], [-1.0, 0.0]] {
        assert!(!Span::new(low, high).recip().is_known());
    }
}
