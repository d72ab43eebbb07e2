//! Affine forms, and the charts that must cover the ranges.

use crate::cases::{postfix, seeds};
use crate::flow::system;
use crate::oracle::{affine, evaluate, real};
use roacert_verifier::enclosure::chart::Form;
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::region::{Axes, Ranges};
use roacert_verifier::system::Ranged;
use rug::Float;

fn at(form: &Form, u: &[Float]) -> Float {
    affine(form.constant.middle, &form.weights, u)
}

fn holds(form: &Form, u: &[Float], truth: &Float) -> bool {
    (at(form, u) - truth).abs() <= form.constant.radius
}

#[test]
fn sums_and_solutions_of_forms_hold_the_exact_ones() {
    for (seed, mut random) in seeds(2000) {
        let (n, wild) = (random.count(1..5), random.pick(&[0.0, 0.2]));
        let mut forms: Vec<_> = (0..n).map(|_| random.form(3, wild)).collect();
        forms[0].constant.radius = random.pick(&[0.0, 0.1]);
        let u: Vec<_> = random.point(3).into_iter().map(real).collect();
        let end = random.pick(&[-1.0, 1.0]);
        let mut values: Vec<_> = forms.iter().map(|form| at(form, &u) + end * form.constant.radius).collect();
        let factor: Vec<Vec<_>> = (0..n).map(|_| (0..n).map(|_| random.number(wild)).collect()).collect();

        let mut pairs = vec![(Form::dot(0.3, &factor[0], &forms), affine(0.3, &factor[0], &values))];
        for (i, row) in factor.iter().enumerate().rev() {
            values[i] = (values[i].clone() - affine(0.0, &row[i + 1..], &values[i + 1..])) / row[i];
        }
        pairs.extend(Form::solve(&factor, forms).into_iter().zip(values));
        for (form, truth) in pairs {
            let in_reach = (truth.clone() - form.constant.middle).abs() <= form.reach();
            let unbounded = wild > 0.0 && !form.reach().is_finite();
            assert!(unbounded || holds(&form, &u, &truth) && in_reach, "seed {seed}: {truth:.20} escapes {form:?}");
        }
    }
}

#[test]
fn charts_cover_the_exact_ranges_and_the_runtime_s_ranges_lie_within_them() {
    for (seed, mut random) in seeds(300) {
        let mut system = system(&["0"; 3], None);
        for state in &mut system.states {
            let (low, exponent) = (random.count(0..200) as i64 - 150, random.count(0..8) as i64 - 5);
            let ends = [low, low + random.count(1..200) as i64];
            let suffix = random.pick(&["", " 3 /"]);
            state.range = ends.map(|end| postfix(&mut system.graph, &format!("{end}e{exponent}{suffix}")));
        }
        let exact = |i: usize| evaluate(&system.graph, &system.states[i].range, [&[real(0)], &[], &[]]);
        let ranges = Ranges::new(&system).unwrap();
        for (i, [low, high]) in ranges.inner().into_iter().enumerate() {
            assert!(exact(i)[0] <= low && exact(i)[1] >= high, "seed {seed}");
        }

        // Nothing about axes is trusted: their matrices may be each other's inverse, or have nothing in common.
        let [mut edges, mut coordinates]: [Vec<Vec<_>>; 2] =
            [(); 2].map(|()| (0..3).map(|_| (0..3).map(|_| random.between(-2.0, 2.0)).collect()).collect());
        if random.chance(0.5) {
            let [a, b] = [edges[0][0], edges[0][1]];
            edges = vec![vec![1.0, 0.0, b], vec![-a, 1.0, -a * b], vec![0.0, 0.0, 1.0]];
            coordinates = vec![vec![1.0, a, 0.0], vec![0.0, 1.0, 0.0], vec![-b, 0.0, 1.0]];
        }
        let axes = Axes { edges, coordinates };
        let (chart, upright) = (ranges.chart(&[], None, Some(&axes)), ranges.chart(&[], None, None).states);
        for corner in 0..8 {
            let state: Vec<_> = (0..3).map(|i| exact(i).remove(corner >> i & 1)).collect();
            let offsets: Vec<_> =
                state.iter().zip(&upright).map(|(x, form)| x.clone() - form.constant.middle).collect();
            assert!((0..3).all(|j| offsets[j].clone().abs() <= upright[j].weights[j]), "seed {seed}");
            let coordinate = |j: usize| {
                let length = real(chart.states[j].weights[j]) / axes.edges[j][j];
                (affine(0.0, &axes.coordinates[j], &offsets) / length).clamp(&-1, &1)
            };
            let u: Vec<_> = (0..3).map(coordinate).collect();
            assert!(chart.states.iter().zip(&state).all(|(form, x)| holds(form, &u, x)), "seed {seed}");
            assert!(chart.limits.iter().all(|limit| at(limit, &u) <= limit.constant.radius), "seed {seed}");
        }
    }
}

#[test]
fn the_parts_of_a_parameter_s_range_leave_no_gap() {
    let mut system = system(&["0"], None);
    let range = ["-1e-1", "7e-1"].map(|end| postfix(&mut system.graph, end));
    system.ranged = vec![Ranged { name: String::new(), range, kind: Default::default(), unit: String::new() }; 2];
    let (ranges, exact) = (Ranges::new(&system).unwrap(), evaluate(&system.graph, &range, [&[real(0)], &[], &[]]));
    for count in 1..=u8::MAX {
        for (parameter, parts, stride) in [(0, [count, 3], 1), (1, [3, count], 3)] {
            let mut covered = exact[0].clone();
            for index in 0..usize::from(count) {
                let Ball { middle, radius } = ranges.part(&parts, index * stride)[parameter];
                assert!(real(middle) - radius <= covered, "part {index} of {count}");
                covered = real(middle) + radius;
            }
            assert!(covered >= exact[1], "{count} parts");
        }
    }
}

#[test]
fn axes_that_are_no_numbers_leave_a_chart_unbounded() {
    let ranges = Ranges::new(&system(&["0"; 2], None)).unwrap();
    let identity = vec![vec![1.0, 0.0], vec![0.0, 1.0]];
    for wild in [f64::NAN, f64::INFINITY] {
        let broken = vec![vec![wild, 0.0], vec![0.0, 1.0]];
        for [edges, coordinates] in [[broken.clone(), identity.clone()], [identity.clone(), broken]] {
            let chart = ranges.chart(&[], None, Some(&Axes { edges, coordinates }));
            assert!(!chart.states[0].reach().is_finite(), "{:?}", chart.states[0]);
        }
    }
}
