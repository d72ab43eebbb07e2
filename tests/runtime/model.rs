//! The advisory values: derivatives of V, signals and the next tick.

use super::{DIGITAL, exact_value, load, random_state, seeded, shapes, shipped, widened};
use crate::common::{FOCUS, unit_ball};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::graph::Input;

#[track_caller]
fn assert_near(found: Option<f32>, expected: f64, tolerance: f64) {
    assert!(found.is_some_and(|found| (f64::from(found) - expected).abs() <= tolerance), "{found:?} for {expected}");
}

#[test]
fn gradients_and_slopes_match_the_host() {
    let random = &mut seeded(7);
    for certificate in shapes(random) {
        let bytes = certificate.to_bytes();
        let (state, direction) = (random_state(random, &certificate), random_state(random, &certificate));
        let mut gradient = vec![0.0; state.len()];
        assert_eq!(load(&bytes).gradient(&state, &mut gradient), load(&bytes).value(&state));
        let (value, slope) = certificate.network.approximate(&widened(&state), &widened(&direction));
        let along =
            |t: f64| widened(&state).iter().zip(widened(&direction)).map(|(x, d)| x + t * d).collect::<Vec<_>>();
        let [before, at, after] = [-1e-7, 0.0, 1e-7].map(|t| exact_value(&certificate, &along(t)));
        assert!((value - at).abs() < 1e-9 * (1.0 + at.abs()), "{value} for {at}");
        assert!((slope - (after - before) / 2e-7).abs() < 1e-4 * (1.0 + slope.abs() + at.abs()), "{slope}");
        let tolerance = 1e-2 * (slope.abs() + 0.1 * value.abs() + 0.1);
        assert_near(load(&bytes).v_dot_along(&state, &direction), slope, tolerance);
        assert_near(Some(gradient.iter().zip(&direction).map(|(g, d)| g * d).sum()), slope, tolerance);
        assert_eq!(load(&bytes).gradient(&state, &mut gradient[1..]), None);
        assert_eq!(load(&bytes).v_dot_along(&state, &direction[1..]), None);
    }
}

#[test]
fn v_dot_follows_the_stored_dynamics() {
    let random = &mut seeded(8);
    for (_, bytes) in shipped().into_iter().filter(|(_, bytes)| load(bytes).period().is_none()) {
        let (certificate, loaded) = (Certificate::from_bytes(&bytes).unwrap(), load(&bytes));
        let (system, parameters) = (&certificate.system, certificate.system.parameter_ranges());
        for _ in 0..100 {
            let state = random_state(random, &certificate);
            let rates = system.graph.approximate_at(&system.motions(), |node| match node {
                Input::State(i) => state[usize::from(i)].into(),
                Input::Ranged(i) => parameters[usize::from(i)].iter().sum::<f64>() / 2.0,
                Input::Held(_) => f64::NAN,
            });
            let (_, expected) = certificate.network.approximate(&widened(&state), &rates);
            assert_near(loaded.v_dot(&state), expected, 1e-2 * (1.0 + expected.abs()));
            assert_eq!(loaded.value_and_v_dot(&state).map(|(value, _)| value), loaded.value(&state));
        }
    }
}

#[test]
fn undefined_dynamics_give_no_number() {
    for undefined in ["max(sqrt(theta), 0)", "min(0, ln(theta))", "1/omega"] {
        let bytes = unit_ball(&FOCUS.replace("-theta - omega", undefined), None).to_bytes();
        assert!(load(&bytes).v_dot(&[-0.5, 0.0]).is_none() && load(&bytes).v_dot(&[0.5, 0.5]).is_some());
    }
}

#[test]
fn signals_and_parameters_can_be_read() {
    let bytes = unit_ball(DIGITAL, None).to_bytes();
    let (loaded, x) = (load(&bytes), -0.5f64);
    let odd = x.sin() + x.abs().sqrt() + x.exp() * x.atan() - x.tanh() / (3.0 + x.cos()).ln();
    assert_near(loaded.signal("odd", &[-0.5, 0.0, 0.0]), odd, 1e-6);
    assert_eq!([0.25, 2.0].map(|x| loaded.signal("u", &[x, 0.125, 0.0])), [Some(-0.5), Some(-1.0)]);
    assert_eq!((loaded.signal("v", &[0.0; 3]), loaded.signal("u", &[0.0; 2])), (None, None));
    assert_eq!((loaded.parameter("gain"), loaded.parameter("leak")), (Some(1.5), None));

    for number in ["9.81", "-3e-30", "6.02214076e23", "0.1234567890123456"] {
        let bytes = unit_ball(&format!("{FOCUS}parameters = {{ k = {number} }}"), None).to_bytes();
        let expected: f64 = number.parse().unwrap();
        assert_near(load(&bytes).parameter("k"), expected, 3e-7 * expected.abs());
    }
}

#[test]
fn a_large_graph_is_evaluated_in_full() {
    let sum: String = (1..=100).map(|k| format!(" + {k}*theta")).collect();
    let bytes = unit_ball(&format!("{FOCUS}signals = {{ total = 'omega{sum}' }}"), None).to_bytes();
    assert_eq!(load(&bytes).signal("total", &[1.0, 1.0]), Some(5051.0));
}

/// With the leak at its middle and u held, x' = u - leak x has an exact solution.
#[test]
fn a_digital_v_dot_is_the_change_over_one_tick() {
    for (range, leak) in [("[1, 3]", 2.0f64), ("[100, 300]", 200.0)] {
        let bytes = unit_ball(&DIGITAL.replace("[1, 3]", range), None).to_bytes();
        let (state, mut next) = ([0.25, 0.125, 0.75], [0.0; 3]);
        let x = 0.75 / leak + (0.25 - 0.75 / leak) * (-0.1 * leak).exp();
        assert!(load(&bytes).predict(&state, &mut next).is_some());
        next.into_iter().zip([x, 0.15, -0.5]).for_each(|(found, expected)| assert_near(Some(found), expected, 1e-5));
        assert_near(load(&bytes).v_dot(&state), (x * x + 0.0225 + 0.25 - 0.640625) / 0.1, 1e-4);
        assert!(load(&bytes).predict(&state, &mut next[1..]).is_none());
    }
    assert!(load(&unit_ball(FOCUS, None).to_bytes()).predict(&[0.0; 2], &mut [0.0; 2]).is_none());
}

#[test]
fn a_graph_beyond_the_stack_s_scratch_space_takes_the_caller_s() {
    let sum: String = (1..=2000).map(|k| format!(" + {k}*theta")).collect();
    let text = FOCUS.replace("-theta - omega", "-total") + &format!("signals = {{ total = 'omega{sum}' }}");
    let bytes = unit_ball(&text, None).to_bytes();
    let loaded = load(&bytes);
    assert!(loaded.check(&[0.5, 0.5]).in_basin() && loaded.v_dot(&[1.0, 1.0]).is_none());

    let mut scratch = vec![f32::NAN; loaded.scratch_length().unwrap()];
    assert!(loaded.dynamics(&mut scratch[1..]).is_none());
    let mut dynamics = loaded.dynamics(&mut scratch).unwrap();
    assert_eq!(dynamics.signal("total", &[1.0, 1.0]), Some(2_001_001.0));
    assert_eq!(dynamics.value_and_v_dot(&[1.0, 1.0]), Some((2.0, -4_002_002.0)));
}
