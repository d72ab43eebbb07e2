//! Lookup tables against interpolation by search.

use crate::common::{agree, function, is_refused, system, with_signal};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_model::graph::{Binary, Node};

/// Extends the end segments.
fn extended(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let i = xs.partition_point(|&breakpoint| breakpoint <= x).clamp(1, xs.len() - 1) - 1;
    ys[i] + (ys[i + 1] - ys[i]) * (x - xs[i]) / (xs[i + 1] - xs[i])
}

fn held(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    extended(xs, ys, x.clamp(xs[0], xs[xs.len() - 1]))
}

/// 0 within the table, and undefined beyond.
fn within(xs: &[f64], x: f64) -> f64 {
    if (xs[0]..=xs[xs.len() - 1]).contains(&x) { 0.0 } else { f64::NAN }
}

/// Few distinct steps and values, so that flat and straight stretches are common.
fn breakpoints(random: &mut Pcg64Mcg) -> Vec<f64> {
    let (mut x, count) = (f64::from(random.random_range(-8..2)) / 2.0, random.random_range(2..7));
    let next = |_| {
        x += f64::from(random.random_range(1..3)) / 2.0;
        x
    };
    (0..count).map(next).collect()
}

fn entries(random: &mut Pcg64Mcg, count: usize) -> Vec<f64> {
    (0..count).map(|_| f64::from(random.random_range(-1..2))).collect()
}

/// Every breakpoint, places between them, and places beyond both ends.
fn places() -> impl Iterator<Item = f64> + Clone {
    (-20..32).map(|i| f64::from(i) / 4.0)
}

#[test]
fn random_tables_of_one_dimension() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for _ in 0..300 {
        let xs = breakpoints(&mut random);
        let ys = entries(&mut random, xs.len());
        let table = format!("xs = {xs:?}\nys = {ys:?}");
        let [numpy, matlab, extrap] =
            ["np.interp(x, xs, ys)", "interp1(xs, ys, x)", "interp1(xs, ys', x, 'linear', \"extrap\")"]
                .map(|call| function(&table, call));
        for x in places() {
            assert!(agree(numpy(x, 0.0), held(&xs, &ys, x)), "{table} at {x}");
            assert!(agree(matlab(x, 0.0), extended(&xs, &ys, x) + within(&xs, x)), "{table} at {x}");
            assert!(agree(extrap(x, 0.0), extended(&xs, &ys, x)), "{table} at {x}");
        }
        assert!(agree(numpy(-1e300, 0.0), ys[0]) && agree(numpy(1e300, 0.0), ys[ys.len() - 1]), "{table}");
    }
}

#[test]
fn random_tables_of_two_dimensions() {
    let mut random = Pcg64Mcg::seed_from_u64(2);
    for _ in 0..100 {
        let (xs, ys) = (breakpoints(&mut random), breakpoints(&mut random));
        let rows: Vec<_> = xs.iter().map(|_| entries(&mut random, ys.len())).collect();
        let table = format!("xs = {xs:?}\nys = {ys:?}\nV = {rows:?}");
        let [ours, matlab] =
            ["interp(x, y, xs, ys, V)", "interp2(xs, ys, V', x, y)"].map(|call| function(&table, call));
        for (x, y) in places().step_by(3).flat_map(|x| places().step_by(3).map(move |y| (x, y))) {
            let expected = held(&xs, &rows.iter().map(|row| held(&ys, row, y)).collect::<Vec<_>>(), x);
            assert!(agree(ours(x, y), expected), "{table} at {x}, {y}");
            assert!(agree(matlab(x, y), expected + within(&xs, x) + within(&ys, y)), "{table} at {x}, {y}");
        }
    }
}

#[test]
fn breakpoints_may_be_irrational_and_values_may_vary() {
    let f = function("", "interp(x, deg2rad([-90, 0, 180]), [y, 0, y^2])");
    let xs = [-90f64, 0.0, 180.0].map(f64::to_radians);
    assert!(places().all(|x| agree(f(x, 3.0), held(&xs, &[3.0, 0.0, 9.0], x))));
    assert!(function("", "interp(ln(x), [0, 1], [2, 2])")(-1.0, 0.0).is_nan());
}

#[test]
fn a_table_has_one_corner_for_each_bend() {
    let corners = |call: &str| {
        let system = system(&with_signal("", call));
        let is_corner = |node: &&Node| matches!(node, Node::Binary(Binary::Min | Binary::Max, ..));
        system.graph.nodes().iter().filter(is_corner).count()
    };
    assert_eq!(corners("interp(x, [-2, -1, 1, 2], [-3, -2, 2, 3])"), 4);
    assert_eq!(corners("interp(x, [-0.2, -0.1, 0, 0.1, 0.3], [-0.3, -0.3, 0, 0.3, 0.3])"), 2);
    assert_eq!(corners("interp1([-2, -1, 0, 1, 2], [-3, -2, 0, 2, 3], x)"), 2);
    assert_eq!(corners("interp(x, y, [0, 1, 2], [0, 1, 2], [0 1 2; 5 6 7; 0 2 4])"), 3 + 2);
}

#[test]
fn bad_tables_are_refused() {
    let cases = [
        ("§interp(x, [0, 2, 1], [1, 2, 3])", "must increase, but 2 is followed by 1"),
        ("§interp(x, [0, 0.3, 0.1*3], [1, 2, 3])", "must increase"),
        ("§interp(x, [sqrt(2)^2, 2, 3], [1, 2, 3])", "must increase"),
        ("§interp(x, [2, sqrt(2)^2, 3], [1, 2, 3])", "must increase"),
        ("§interp(x, y, [0, 1], [1, 0], [1 2; 3 4])", "must increase"),
        ("§interp(x, [0, y], [1, 2])", "must be finite constants"),
        ("§interp(x, [0, 1], [1, 2, 3])", "2 breakpoints, but 3 values"),
        ("§interp1(x, [0, 1], [1, 2])", "the order of the arguments"),
        ("§interp(x, y, [0, 1], [0, 1, 2], [1 2; 3 4; 5 6])", "need a 2 by 3 matrix of values, not a 3 by 2"),
        ("§interp2([0, 1], [0, 1, 2], [1 2 3; 4 5 6], x, y)", "need a 3 by 2 matrix"),
        ("§np.interp(x, [0, 1], [1, 2], 0, 0)", "at least two breakpoints"),
        ("§interp1([0, 1], [1, 2], x, 'spline')", "the options of `interp1`"),
    ];
    for (call, cause) in cases {
        is_refused(&with_signal("", call), cause);
    }
}
