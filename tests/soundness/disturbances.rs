//! Inputs that may change at any instant. Each trap's inner set is the ball of radius 1/2.

use super::escape::escape;
use super::twins::{Twins, budget, failure, twins};
use roacert_verifier::Obligation::{Constraints, Decrease, Defined, Faces, Form, Settled};
use roacert_verifier::{Outcome, verify_bound};

fn pushed(states: &str, rest: &str) -> Twins {
    twins(states, &format!("disturbances.w.range = [-1, 1]\n{rest}")).trap(0.25)
}

fn noisy(rest: &str) -> Twins {
    Twins::of_file(&format!("states = [{{ name = 'x', range = [-2, 2], error = 'K' }}]\n{rest}")).trap(0.25)
}

#[test]
fn a_disturbance_acts_from_either_end_of_its_range() {
    for range in ["['-K', 0.3]", "[-0.1, 'K']"] {
        let rest = format!("disturbances.w.range = {range}\ndynamics.x = '-x + w'");
        twins("x", &rest).trap(0.25).differ(0.499, &[0.501], Decrease);
    }
    // Its effect is weighed by V's slope, which is greatest along (3, 4).
    pushed("x y", "dynamics = { x = '-x + 0.6*K*w', y = '-y + 0.8*K*w' }").differ(0.495, &[0.501], Decrease);
}

#[test]
fn a_disturbance_that_does_nothing_at_the_ends_of_its_range() {
    for push in ["(1 - w^2)", "sin(pi*w)", "exp(-1e6*(w - 0.3)^2)", "w*(1 - abs(w))*4"] {
        pushed("x", &format!("dynamics.x = '-x + K*{push}'")).differ(0.05, &[0.501], Decrease);
        pushed("x:-9,9", &format!("updates.x = '0.5*(x + K*{push})'")).differ(0.05, &[0.501], Decrease);
    }
}

#[test]
fn a_disturbance_that_multiplies_a_state() {
    pushed("x", "dynamics.x = '-x + K*w*x^3'").differ(0.99, &[1.001], Decrease);
}

#[test]
fn a_disturbance_that_breaks_a_face_a_constraint_or_the_domain() {
    pushed("x:-2,0.3 y", "dynamics = { x = '-x + K*w', y = '-y' }").differ(0.299, &[0.301], Faces);
    pushed("x", "constraints = ['x + K*w <= 1.5']\ndynamics.x = '-x'").differ(0.499, &[0.501], Constraints);
    pushed("x", "dynamics.x = '-x + 0*sqrt(1 + K*w)'").differ(0.9, &[1.001], Defined);
}

#[test]
fn a_basin_is_never_proved_under_a_disturbance() {
    let calm = twins("x", "disturbances.w.range = [-1, 1]\ndynamics.x = '-x + 1e-9*w'").certificate(0.0);
    assert_eq!(failure(&calm, &budget()), Some(Form));
}

#[test]
fn a_dozen_channels_add_up() {
    let sum = |term: &dyn Fn(usize) -> String| (0..12).map(term).collect::<Vec<_>>().join(" + ");
    let channels = Vec::from_iter((0..12).map(|j| format!("disturbances.w{j}.range = [-1, 1]"))).join("\n");
    let alternating = sum(&|j| format!("({})*w{j}", [1, -1][j % 2]));
    let bent = sum(&|j| format!("clamp(w{j}, -1, 1)"));
    for total in [alternating, bent] {
        let with = |motion: &str| twins("x", &format!("{channels}\nsignals.push = 'K*({total})/12'\n{motion}"));
        with("dynamics.x = 'push - x'").trap(0.25).differ(0.49, &[0.501], Decrease);
        with("updates.x = '0.5*(x + push)'").trap(0.25).differ(0.49, &[0.501], Decrease);
    }
}

#[test]
fn noise_that_takes_a_limit_out_of_saturation() {
    // Without noise u is -1 from x = 1/4 on, so its slope says that noise does nothing. At x = 1/2 it must beat the load.
    let rest = "signals.u = 'clamp(-4*x, -1, 1)'\ndynamics.x = 'u + 0.9'\nsampling = { period = 0.01, held = ['u'] }";
    noisy(rest).differ(0.26, &[0.276], Decrease);
}

#[test]
fn noise_that_throws_a_state_out_of_the_inner_set() {
    // The next x is -x/2 - 3e/2, which falls wherever |x| > 3 K.
    let rest = "signals.u = '-1.5*x'\ndynamics.x = 'u'\nsampling = { period = 1, held = ['u'] }";
    noisy(rest).differ(0.16, &[0.167], Decrease);
    pushed("x", "updates.x = 'K*w*exp(-1e3*x^2)'").differ(0.49, &[0.501], Settled);
}

#[test]
fn a_plant_reads_the_true_state_and_a_controller_the_estimate() {
    let rest =
        |u: &str| format!("signals.u = '{u}'\ndynamics.x = 'u - x'\nsampling = {{ period = 0.1, held = ['u'] }}");
    assert_eq!(failure(&noisy(&rest("0*x")).certificate(100.0), &budget()), None);
    noisy(&rest("-x")).differ(0.95, &[1.001], Decrease);
}

/// One whole turn in each period, so that a constant input comes to almost nothing.
const TURN: &str = "dynamics = { x = '-x/2 + 2*pi*y + 0*idle', y = '-2*pi*x - y/2 + K*w' }
    signals.idle = 'x'\nsampling = { period = 1, held = ['idle'] }";

#[test]
fn an_input_that_switches_within_a_tick_does_far_more_than_a_constant_one() {
    // A square wave in step with the turn holds the state at 1.27 K, and a constant input at 0.16 K.
    pushed("x:-9,9 y:-9,9", TURN).differ(0.25, &[0.4, 2.0], Decrease);
    let constant = twins("x y", &format!("parameters.w.range = [-1, 1]\n{TURN}")).trap(0.25);
    assert_eq!(failure(&constant.certificate(2.0), &budget()), None);
}

#[test]
fn final_bounds_hold_between_ticks_under_a_disturbance() {
    // From the rim, x gains up to (K - 1/2)(1 - 1/e) in a period. The bound does not ask whether the trap is true.
    let rest = "dynamics.x = '-x + K*w + 0*idle'\nsignals.idle = 'x'\nsampling = { period = 1, held = ['idle'] }";
    let (trap, peak) = (pushed("x", rest).certificate(1.0), 0.5 + 0.5 * (1.0 - (-1f64).exp()));
    let is_proved = |bound: f64| verify_bound(&trap, 0, 1.0, bound, &budget()).outcome == Outcome::Proved;
    assert!(!is_proved(0.999 * peak));
    assert!(is_proved(2.0 * peak));
}

#[test]
fn the_search_for_escapes_finds_the_input_that_switches_at_the_worst_moments() {
    let escapes = |k| escape(&pushed("x y", TURN).certificate(k), 6).is_some();
    assert!(escapes(0.45) && !escapes(0.33));
}
