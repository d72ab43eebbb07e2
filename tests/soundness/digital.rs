//! Digital controllers with known answers.

use super::systems::*;
use super::twins::{budget, cores, failure, twins};
use roacert_verifier::Obligation::{Constraints, Core, Decrease, Defined, Faces, Settled};
use roacert_verifier::certificate::Claim;
use roacert_verifier::{Outcome, Retreat, tighten, verify, verify_bound};

#[test]
fn a_loop_that_an_euler_step_calls_stable() {
    // An Euler step multiplies x by 2 - K. The real loop multiplies it by e - K (e - 1), which passes
    // -1 at K = 2.164.
    twins("x", &format!("{UNSTABLE_PLANT}\n{HELD}")).differ(2.09, &[2.17, 2.5], Decrease);
    let euler = twins("x", "updates.x = 'x + (x - K*x)'");
    assert_eq!(failure(&euler.certificate(2.5), &budget()), None);
}

#[test]
fn updates_and_held_signals_read_the_state_before_any_update() {
    // x becomes K z, and z becomes x / 100. Had u read the updated z, any K up to 100 would do.
    let rest = format!("signals.u = 'K*z - x'\ndynamics.x = 'u'\nupdates.z = 'x/100'\n{HELD}");
    twins("x z", &rest).differ(0.8, &[1.1], Decrease);
    // A rate does read the updated z.
    let rest = "dynamics.x = 'z'\nupdates.z = '-K*x'\nsampling.period = 1";
    twins("x z", rest).differ(0.5, &[1.1], Decrease);
}

#[test]
fn a_map_with_a_two_cycle_close_to_its_fixed_point() {
    twins("x", TWO_CYCLE).differ(0.3, &[1.6], Core);
}

#[test]
fn a_map_that_overshoots_from_a_sliver() {
    let rest = "updates.x = '0.5*x - K*exp(-1e12*(x - 0.6)^2)'";
    twins("x", rest).differ(0.3, &[0.91], Decrease);
    with_spike("x", 0.37, "updates.x = '0.5*x - spike*x^3'").differ(0.3, &[1.6], Decrease);
}

#[test]
fn a_constraint_that_is_broken_only_between_ticks() {
    twins("x y", &format!("constraints = ['x <= 1.5']\n{SWING}")).differ(1.7, &[1.9], Constraints);
    // At a tick u x is negative. The held u makes it 0.75 x^2 just before the next.
    let late = format!("constraints = ['u*x <= K']\nsignals.u = '-1.5*x'\ndynamics.x = 'u'\n{HELD}");
    twins("x", &late).differ(0.76, &[0.749], Constraints);
    let undefined = format!("constraints = ['sqrt(K - u*x) >= 0']\nsignals.u = '-1.5*x'\ndynamics.x = 'u'\n{HELD}");
    twins("x", &undefined).differ(0.76, &[0.749], Constraints);
}

#[test]
fn a_constraint_that_is_broken_only_before_an_update() {
    twins("x", "constraints = ['x <= K']\nupdates.x = '0.5*x'").differ(1.01, &[0.99], Constraints);
}

#[test]
fn a_range_that_is_left_only_between_ticks() {
    for states in ["x:-2,1.5 y", "x:-1.5,2 y"] {
        twins(states, SWING).differ(1.8, &[1.9], Faces);
    }
}

#[test]
fn a_range_that_is_left_at_the_next_tick() {
    for states in ["x:-K,2", "x:-2,K"] {
        twins(states, "updates.x = '-0.5*x'").differ(0.501, &[0.499], Faces);
        twins(states, &format!("signals.u = '-1.5*x'\ndynamics.x = 'u'\n{HELD}")).differ(0.501, &[0.499], Faces);
    }
}

#[test]
fn dynamics_that_are_undefined_only_between_ticks() {
    let rest = format!("signals.u = '-1.5*x'\ndynamics.x = 'u + 0*sqrt(K - u*x)'\n{HELD}");
    twins("x", &rest).differ(1.2, &[0.74], Defined);
}

const KICK: &str = "updates.x = '0.25*x + K*max(0, 1 - 100*abs(x))'";

#[test]
fn a_trap_whose_inner_set_jumps_out() {
    twins("x", KICK).trap(0.25).differ(0.49, &[0.51, 1.5], Settled);
    with_spike("x", 0.37, "updates.x = '0.25*x + spike*max(0, 1 - 100*abs(x))'").trap(0.25).differ(
        0.2,
        &[0.6],
        Settled,
    );
    // V grows by less than c_min in the step that leaves.
    twins("x", "updates.x = '0.25*x + K*max(0, 1 - 100*abs(x - 0.4))'").trap(0.25).differ(0.39, &[0.41], Settled);
}

#[test]
fn a_retreat_raises_the_inner_level_past_the_jump_or_fails() {
    let retreat = Retreat { step: 1e-3, floor: 0.3, inner: 0.3 };
    let mut within = twins("x", KICK).trap(0.25).certificate(0.7);
    assert_eq!(tighten(&mut within, retreat, &budget()).outcome, Outcome::Proved);
    assert!(matches!(within.claim, Claim::Trap { c_min, .. } if (0.49..0.6).contains(&c_min)), "{:?}", within.claim);
    let mut beyond = twins("x", KICK).trap(0.25).certificate(1.1);
    assert_ne!(tighten(&mut beyond, retreat, &budget()).outcome, Outcome::Proved);
}

#[test]
fn a_retreat_never_leaves_the_core_outside_the_set() {
    let mut certificate = twins("x", "constraints = ['x <= 0.1']\nupdates.x = '0.5*x'").certificate(0.0);
    let retreat = Retreat { step: 1e-3, floor: 1e-6, inner: 1e-6 };
    assert_ne!(tighten(&mut certificate.clone(), retreat, &budget()).outcome, Outcome::Proved);
    cores(&mut certificate)[0].factor = vec![vec![20.0]];
    assert_eq!(tighten(&mut certificate, retreat, &budget()).outcome, Outcome::Proved);
    assert!((0.009..=0.01).contains(&certificate.c_max), "{}", certificate.c_max);
}

#[test]
fn bounds_on_a_trap_s_inner_set_are_proved_only_when_true() {
    let trap = twins("x y", "updates = { x = '0.5*x', y = '0.5*y' }").trap(0.25).certificate(0.0);
    for (state, sign) in [(0, 1.0), (1, -1.0)] {
        let is_proved =
            |bound: f64| verify_bound(&trap, state, sign, sign * bound, &budget()).outcome == Outcome::Proved;
        assert!(is_proved(0.501) && !is_proved(0.499));
    }
}

/// With u held, x is a parabola in time: from x = 0 and v = 1 it peaks at 1/4 and is back at the next tick.
const THROW: &str = "signals.u = '-2*v'\ndynamics = { x = 'v', v = 'u' }";

#[test]
fn a_bound_on_the_inner_set_holds_between_ticks_too() {
    // On the disc of radius 1/2, x + v s (1 - s) peaks at sqrt(17) / 8.
    let (trap, peak) = (twins("x v", &format!("{THROW}\n{HELD}")).trap(0.25).certificate(0.0), 17f64.sqrt() / 8.0);
    for sign in [1.0, -1.0] {
        let outcome = |bound: f64| verify_bound(&trap, 0, sign, sign * bound, &budget()).outcome;
        assert_eq!(outcome(peak * 1.0001), Outcome::Proved);
        assert!(matches!(outcome(peak * 0.9999), Outcome::Refuted(_)));
    }
}

#[test]
fn only_a_path_that_really_leaves_a_range_refutes() {
    // The peak is at 5/9 of the period, which no halving meets. It is x + v / 3.6 there.
    let throw = format!("{}\n{HELD}", THROW.replace("-2*v", "-1.8*v"));
    let (twins, peak) = (twins("x:-3,K v:-3,3", &throw), 1f64.hypot(1.0 / 3.6));
    for k in [1.05, 1.001, 1.00002].map(|room| room * peak) {
        assert_eq!(failure(&twins.certificate(k), &budget()), Some(Decrease), "{k}");
    }
    for k in [0.99998, 0.999, 0.99].map(|room| room * peak) {
        let Outcome::Refuted(failure) = verify(&twins.certificate(k), &budget()).outcome else { panic!("{k}") };
        let [x, v] = failure.point.unwrap().state[..] else { panic!() };
        assert!(failure.obligation == Faces && x + v / 3.6 >= k, "{k}");
    }
}
