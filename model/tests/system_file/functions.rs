//! Each function against the standard library's, over its whole domain and just beyond.

use crate::common::{agree, function, is_refused, motions, system, with_signal};

/// Ends of domains and their neighbours, and values at which a careless formula overflows.
fn points() -> Vec<f64> {
    let special = [0.0, 1e-200, 1e-9, 1f64.next_down(), 1.0, 1f64.next_up(), 40.0, 700.0, 800.0, 1e150];
    special.into_iter().chain((1..60).map(|i| f64::from(i) / 17.0)).flat_map(|x| [x, -x]).collect()
}

#[test]
fn functions_of_one_argument_equal_their_oracles() {
    type Oracle = fn(f64) -> f64;
    let cases: [(&str, Oracle); 18] = [
        ("asin(x)", f64::asin),
        ("np.arccos(x)", f64::acos),
        ("sinh(x)", f64::sinh),
        ("cosh(x)", f64::cosh),
        ("sigmoid(x)", |x| 1.0 / (1.0 + (-x).exp())),
        ("relu(x)", |x| x.max(0.0)),
        ("deadzone(x, 0.5)", |x| x.signum() * (x.abs() - 0.5).max(0.0)),
        ("dead_zone(x, -1, 2)", |x| (x + 1.0).min(0.0) + (x - 2.0).max(0.0)),
        ("cot(x)", |x| 1.0 / x.tan()),
        ("sec(x)", |x| x.cos().recip()),
        ("csc(x)", |x| x.sin().recip()),
        ("log2(x)", f64::log2),
        ("log10(x)", f64::log10),
        ("log(x, 3)", |x| x.log(3.0)),
        ("np.deg2rad(x)", f64::to_radians),
        ("degrees(x)", f64::to_degrees),
        ("Abs(x(t)) + Rational(1, 4)*sp.E", |x| x.abs() + std::f64::consts::E / 4.0),
        ("Max(-1, Min(1, x, x**3), 2*x)", |x| x.min(1.0).min(x * x * x).max(-1.0).max(2.0 * x)),
    ];
    for (text, oracle) in cases {
        let f = function("", text);
        for x in points() {
            assert!(agree(f(x, 0.0), oracle(x)), "{text} at {x}: {} for {}", f(x, 0.0), oracle(x));
        }
    }
}

#[test]
fn hypot_and_norm_equal_their_oracle() {
    for text in ["hypot(x, y)", "np.linalg.norm([x, y])"] {
        let f = function("", text);
        for (x, y) in points().into_iter().zip(points().into_iter().cycle().skip(7)) {
            assert!(agree(f(x, y), x.hypot(y)), "{text} at {x}, {y}");
        }
    }
}

/// The verifier gives up on a step that overflows, even where a later one would hide it.
#[test]
fn no_step_of_a_sigmoid_overflows() {
    let system = system(&with_signal("", "sigmoid(x)"));
    let steps = system.graph.needed(&[system.signals[0].node]);
    for x in [-1e30, 1e30] {
        assert!(crate::common::values(&system, &steps, &[x]).iter().all(|value| value.abs() <= 1e30));
    }
}

#[test]
fn a_dead_zone_has_a_width() {
    is_refused(&with_signal("", "§deadzone(x, -0.5)"), "wrong order");
}

#[test]
fn a_number_may_have_the_name_of_a_function() {
    let names =
        "sin asin acos hypot sinh cosh sigmoid relu deadzone interp sum norm dot sec Max E e t T end sign dtype";
    for name in names.split(' ') {
        let state = format!("name = 'a'\nstates = [{{ name = '{name}', range = [-1, 1] }}]");
        let system = system(&format!("{state}\ndynamics.{name} = 'relu({name}) - 2^{name}'"));
        assert_eq!(motions(&system), [format!("max({name}, 0) - exp({name}*ln(2))")]);
        assert_eq!(function(&format!("{name} = 3"), &format!("sum([{name} {name}]) + sinh(0)*x"))(1.0, 0.0), 6.0);
    }
    is_refused(&with_signal("§relu = [1, 2]", "relu(1)"), "needs another name");
    is_refused(&with_signal("t = 2", "§x(t)"), "ambiguous");
}
