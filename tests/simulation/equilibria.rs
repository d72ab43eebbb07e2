//! Equilibria and their eigenvalues.

use super::{fault, plant, sampled, system};
use roacert::simulate::{Equilibrium, Stability};

const UNIT: [f64; 2] = [-2.0, 2.0];

fn rest(text: &str, guess: &[f64]) -> Equilibrium {
    plant(text).equilibrium(guess, &[]).unwrap_or_else(|error| panic!("{error} for {text}"))
}

#[track_caller]
fn assert_poles(found: &Equilibrium, expected: &[[f64; 2]], tolerance: f64) {
    let mut poles = found.poles();
    poles.sort_by(|a, b| b.partial_cmp(a).unwrap());
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs();
    assert!(poles.len() == expected.len() && poles.concat().iter().zip(&expected.concat()).all(close), "{found:?}");
}

#[test]
fn eigenvalues_do_not_depend_on_ranges_units_or_offsets() {
    assert_poles(&rest(&fault("wide-range"), &[0.0]), &[[-1.0, 0.0]], 1e-12);
    for (width, offset, unit) in [(1e-6, 0.0, 1.0), (1e9, 0.0, 1.0), (2.0, 101_300.0, 1.0), (1e3, 5.0, 1e-9)] {
        // A damped pendulum, whose speed is in its own unit.
        let (x, v) = (format!("v*{unit:e}"), format!("(-5*sin(x - {offset}) - 2*v*{unit:e})/{unit:e}"));
        let text = system(&[("x", [offset - width, offset + width], &x), ("v", [-1.0, 3.0], &v)]);
        let found = rest(&text, &[offset + 0.2 * f64::min(width, 1.0), 0.1]);
        assert_eq!((&found.state[..], found.stability), (&[offset, 0.0][..], Stability::Stable), "{text}");
        assert_poles(&found, &[[-1.0, 2.0], [-1.0, -2.0]], 1e-10);
    }
}

#[test]
fn a_slow_mode_is_told_from_none() {
    let slow = rest(&system(&[("x", UNIT, "-1e-12*x - x^3")]), &[0.5]);
    assert_poles(&slow, &[[-1e-12, 0.0]], 1e-9);
    let stiff = rest(&system(&[("x", UNIT, "1e-4*x"), ("y", UNIT, "1e6*(x - y)")]), &[0.5, 0.0]);
    assert_poles(&stiff, &[[1e-4, 0.0], [-1e6, 0.0]], 1e-9);
    assert_eq!([slow.stability, stiff.stability], [Stability::Stable, Stability::Unstable]);
}

#[test]
fn an_eigenvalue_below_its_resolution_is_zero() {
    let flat = ["-x^3", "-x^5", "x^2", "-x*abs(x)", "sin(x) - x", "tanh(x) - x", "0*x", "0.1*x + 0.2*x - 0.3*x"];
    for rate in flat.into_iter().chain(["-x^3 + 3*x^2 - 3*x + 1", "-(x - 0.3)^3"]) {
        for guess in [0.0, 0.7, 1.0] {
            let found = rest(&system(&[("x", UNIT, rate)]), &[guess]);
            assert_eq!((found.poles(), found.stability), (vec![[0.0; 2]], Stability::Marginal), "{rate}: {found:?}");
        }
    }
    assert_eq!(rest(&fault("cubic"), &[0.7]).state, [0.0]);

    let centre = rest(&system(&[("x", UNIT, "0.3*x + v"), ("v", UNIT, "-4.09*x - 0.3*v - v^3")]), &[0.3, 0.1]);
    assert_poles(&centre, &[[0.0, 2.0], [0.0, -2.0]], 1e-12);
    // A double integrator in slanted coordinates: rounding moves its eigenvalues by its own square root.
    let double = rest(&system(&[("x", UNIT, "0.3*x + 0.1*v"), ("v", UNIT, "-0.9*x - 0.3*v")]), &[0.0, 0.0]);
    assert_eq!(double.poles(), [[0.0; 2]; 2]);
}

#[test]
fn a_corner_has_the_mean_of_its_slopes_wherever_it_lies() {
    for (corner, guess) in [(0.0, 0.0), (0.0, 0.4), (0.1, -1.0), (0.1, 0.9)] {
        let rate = format!("-min(3*x - 3*{corner}, 0) - 7*max(x - {corner}, 0)");
        assert_poles(&rest(&system(&[("x", UNIT, &rate)]), &[guess]), &[[-5.0, 0.0]], 1e-12);
    }
    // Quadratic drag is smooth at rest, though its square root is not.
    let drag = system(&[("x", UNIT, "-x - x*sqrt(x^2 + y^2)"), ("y", UNIT, "-2*y - y*sqrt(x^2 + y^2)")]);
    assert_poles(&rest(&drag, &[0.0, 0.0]), &[[-1.0, 0.0], [-2.0, 0.0]], 1e-12);
}

#[test]
fn a_sampled_loop_has_the_eigenvalues_of_its_exact_step() {
    for (rate, period) in [(1.0, 0.5), (-3.0, 1e-7), (-2e3, 0.01), (-1e8, 1.0f64)] {
        let gain = -0.5 * f64::abs(rate) - rate.max(0.0);
        let found =
            rest(&sampled(&[("x", [-1e5, 1e5], &format!("{rate}*x + u"))], &format!("{gain}*x"), period), &[1.0]);
        let step = (rate * period).exp_m1() * (1.0 + gain / rate);
        assert!((found.poles()[0][0] - 1.0 - step).abs() < 1e-7 * step.abs(), "{found:?} for {step}");
        assert_eq!(found.stability, Stability::Stable);
    }
    // The integrator's own damping must not pass for the loop's.
    let undamped = sampled(&[("x", UNIT, "v"), ("v", UNIT, "-x + u")], "-v^3", 0.7);
    assert_eq!(rest(&undamped, &[0.1, 0.0]).stability, Stability::Marginal);
}

#[test]
fn the_distinct_equilibria_in_the_ranges_are_listed() {
    use Stability::{Marginal, Stable, Unstable};
    let list = |text: &str| -> Vec<_> {
        plant(text)
            .equilibria(&[])
            .iter()
            .map(|found| ((found.state[0] * 1e9).round() / 1e9, found.stability))
            .collect()
    };
    assert_eq!(list(&fault("two-wells")), [(-1.0, Stable), (0.0, Unstable), (1.0, Stable)]);
    assert_eq!(list(&fault("wide-range")), [(-1.0, Unstable), (0.0, Stable), (1.0, Unstable)]);
    let motor =
        sampled(&[("w", [-100.0, 100.0], "100*i"), ("i", [-10.0, 10.0], "1000*u - 2000*i - 50*w")], "-0.1*w", 0.01);
    assert_eq!(list(&motor), [(0.0, Stable)]);
    assert_eq!(list(&fault("cubic")), [(0.0, Marginal)]);
    assert_eq!(list(&fault("edge")), [(0.0, Stable)]);
    assert_eq!(list(&system(&[("x", [-0.5, 2.0], "x - x^3")])), [(0.0, Unstable), (1.0, Stable)]);
    assert_eq!(list(&system(&[("x", [-1e3, 1e3], "clamp(100*(700 - x), -1, 1)")])), [(700.0, Stable)]);
    assert_eq!(list(&system(&[("x", UNIT, "1 + x^2")])), []);
}

#[test]
fn points_of_the_wrong_length_cause_no_panic() {
    let plant = plant(&fault("stiff"));
    assert!(plant.equilibrium(&[0.0], &[]).is_err() && plant.equilibrium(&[f64::NAN, 0.0], &[]).is_err());
    assert!(plant.equilibria(&[1.0]).is_empty() && plant.basin(&[], 100, || false).is_none());
    assert_eq!(plant.motions(&[0.0; 3]).safe, [true]);
}
