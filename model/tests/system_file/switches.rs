//! Functions that jump, disturbances, errors, setpoints and long delays.

use crate::common::{agree, function, is_refused, motions, system, with_signal};
use roacert_model::system::{System, Uncertainty};
use std::f64::consts::{PI, TAU};

#[test]
fn each_function_that_jumps_has_numpy_s_value() {
    type Truth = fn(f64, f64) -> f64;
    let cases: [(&str, Truth); 14] = [
        ("sign(x)", |x, _| f64::from(x > 0.0) - f64::from(x < 0.0)),
        ("np.copysign(y, x - 0.01)", |x, y| y.copysign(x - 0.01)),
        ("heaviside(x - 0.01)", |x, _| f64::from(x > 0.01)),
        ("where(x >= y, 1 + x, y)", |x, y| if x >= y { 1.0 + x } else { y }),
        ("where(x > y, 1 + x, y)", |x, y| if x > y { 1.0 + x } else { y }),
        ("where((x > 0) & ~(y > 0), 1, 2)", |x, y| if x > 0.0 && y <= 0.0 { 1.0 } else { 2.0 }),
        ("where(x < -1 or 0 < y <= 1, 1, 2)", |x, y| if x < -1.0 || 0.0 < y && y <= 1.0 { 1.0 } else { 2.0 }),
        ("where(x > 0.1, ln(x), 0)", |x, _| if x > 0.1 { x.ln() } else { 0.0 }),
        ("Piecewise((x, x < 0), (y, y < 0), (3, True))", |x, y| [x, y].into_iter().find(|&a| a < 0.0).unwrap_or(3.0)),
        ("np.arctan2(y, x - 0.01)", |x, y| y.atan2(x - 0.01)),
        ("floor(x) + 10*ceil(y)", |x, y| x.floor() + 10.0 * y.ceil()),
        ("round(x + 0.01)", |x, _| (x + 0.01).round()),
        ("mod(x, 0.7)", |x, _| x.rem_euclid(0.7)),
        ("wrap(3*x)", |x, _| (3.0 * x + PI).rem_euclid(TAU) - PI),
    ];
    for (text, truth) in cases {
        let f = function("", text);
        for (x, y) in (-8..=8).flat_map(|i| (-8..=8).map(move |j| (f64::from(i) / 4.0, f64::from(j) / 4.0))) {
            assert!(agree(f(x, y), truth(x, y)), "{text} at {x}, {y}: {}", f(x, y));
        }
    }
}

#[test]
fn a_remainder_whose_sign_depends_on_the_language_is_refused() {
    for f in ["§fmod(x, 1)", "§rem(x, 1)", "§remainder(x, 1)"] {
        is_refused(&with_signal("", f), "mod");
    }
}

const LOOP: &str = r#"name = "a"
states = [{ name = "x", range = [-1, 1], error = 0.01 }]
parameters.load.range = [1, 2]
disturbances.gust = { range = [-3, 3], unit = "N" }
setpoints.r.range = [-0.5, 0.5]
signals.u = "r - x"
dynamics.x = "u - load*x + gust"
sampling = { period = 0.1, delay = 3, held = [{ name = "u", range = [-2, 2] }] }
"#;

#[test]
fn delays_and_setpoints_are_the_last_states_and_only_the_controller_reads_an_error() {
    let stored = system(LOOP).to_bytes();
    for system in [system(LOOP), System::from_bytes("a", &stored).unwrap()] {
        assert_eq!(Vec::from_iter(system.states.iter().map(|state| &*state.name)), ["x", "u", "u_in_1", "u_in_2", "r"]);
        let ranged = Vec::from_iter(system.ranged.iter().map(|ranged| (&*ranged.name, ranged.kind, &*ranged.unit)));
        let (gust, error) = (("gust", Uncertainty::Disturbance, "N"), ("x_error", Uncertainty::Error(0), ""));
        assert_eq!((system.setpoints, ranged), (1, vec![("load", Uncertainty::Parameter, ""), gust, error]));
        let motions = motions(&system);
        assert!(!motions[0].contains("x_error") && motions[3].contains("x_error"), "{motions:?}");
        assert_eq!([&motions[1], &motions[2], &motions[4]], ["u_in_1", "u_in_2", "0"]);
    }
}

#[test]
fn misplaced_disturbances_errors_setpoints_and_delays_are_refused_at_their_place() {
    let cases = [
        ("delay = 3", "delay = §5", "4"),
        ("error = 0.01", "error = §-0.01", "error"),
        ("[-2, 2] }", "[-2, 2], primary = §[-2, 1] }", "strictly within"),
        ("[-2, 2] }", "[-2, 2], primary = §[1, -1] }", "empty"),
        ("[-3, 3]", "§[3, -3]", "range"),
        ("dynamics.x =", "dynamics.§r = 0\ndynamics.x =", "r"),
        ("[-1, 1]", "[-1, '§gust']", "must be a constant"),
    ];
    for (good, bad, cause) in cases {
        let text = LOOP.replace(good, bad);
        let error = roacert_model::SystemFile::parse(&text.replace('§', "")).map(drop).expect_err(bad);
        let line = 1 + text.split('§').next().unwrap().matches('\n').count();
        assert!(error.message.contains(cause) && error.position.unwrap().0 == line, "{bad}: {error}");
    }
    is_refused(LOOP.split("sampling").next().unwrap(), "sampling");
}

#[test]
fn an_observer_reads_the_value_that_is_applied() {
    let text = LOOP.replace("\"r - x\"", "\"r - x - 0.1*applied(u)\"");
    let (system, state) = (system(&text), [0.0, 1.0, 2.0, 4.0, 0.5]);
    let input = |node| if let roacert_model::graph::Input::State(i) = node { state[usize::from(i)] } else { 0.0 };
    assert!(agree(system.graph.approximate_at(&system.motions()[3..4], input)[0], 0.4));
}
