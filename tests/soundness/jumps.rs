//! Motions that jump. Each trap's inner set is the ball of radius 1/2.

use super::systems::HELD;
use super::twins::twins;
use roacert_verifier::Obligation::{Core, Decrease, Defined, Settled};

#[test]
fn a_sign_pushes_with_its_whole_size_on_each_side() {
    for push in ["sign(x)", "heaviside(x)", "-heaviside(-x)", "copysign(1, x)", "where(x > 0, 1, 0)"] {
        twins("x", &format!("dynamics.x = '-x + K*{push}'")).trap(0.25).differ(0.499, &[0.501], Decrease);
    }
    twins("x y", "dynamics = { x = '-x - K*sign(x)', y = '-y' }").trap(0.25).differ(5.0, &[-0.501], Decrease);
}

#[test]
fn a_mode_that_is_a_billionth_wide() {
    let rest = "dynamics.x = 'where(abs(x - 0.7) < 1e-9, K, -x)'";
    twins("x", rest).differ(-0.1, &[0.0, 0.1], Decrease);
}

#[test]
fn an_update_at_the_very_place_of_a_jump() {
    twins("x", "updates.x = '0.5*x + K*(1 - abs(sign(x)))'").trap(0.25).differ(0.2, &[0.51], Settled);
    twins("x", "updates.x = 'where((x >= 0.75) & (x <= 0.75), K, 0.5*x)'").differ(0.4, &[0.76], Decrease);
}

#[test]
fn a_core_that_spans_a_jump() {
    // Its slope is -1 on both sides, and with K = 0.005 there is a second equilibrium.
    for jump in ["heaviside(x - K)", "floor(x + 1 - K)"] {
        twins("x", &format!("dynamics.x = '-x + 0.01*{jump}'")).differ(0.5, &[0.005, 0.1], Core);
        twins("x", &format!("updates.x = '0.5*x + 0.01*{jump}'")).differ(0.5, &[0.005, 0.1], Core);
    }
}

#[test]
fn a_sawtooth_is_worst_just_before_it_drops() {
    twins("x", "dynamics.x = '-x + K*mod(x, 0.3)'").trap(0.25).differ(1.99, &[2.001], Decrease);
    twins("x", "dynamics.x = '-x + K*wrap(1e9*x)/pi'").trap(0.25).differ(0.49, &[0.501], Decrease);
}

#[test]
fn a_quantiser_errs_by_half_its_step() {
    twins("x", "updates.x = 'x - K*round(x/K)'").trap(0.25).differ(0.9, &[1.01], Decrease);
}

#[test]
fn the_cut_of_atan2_is_a_jump() {
    // On the cut the push is K from above, and -K from below.
    for side in [1, -1] {
        let rest = format!("dynamics = {{ x = '-x + K*max(({side})*atan2(y, x - 30)/pi, 0)', y = '-y' }}");
        twins("x y", &rest).trap(0.25).differ(0.49, &[0.501], Decrease);
    }
    twins("x y", "dynamics = { x = '-x + 0*atan2(y, x - K)', y = '-y' }").trap(0.25).differ(1.1, &[0.7], Defined);
}

#[test]
fn a_branch_must_be_defined_only_where_it_is_chosen() {
    let rest = "dynamics.x = '-x + where(x > K, 1e-3*sqrt(x - 0.5), 0)'";
    twins("x", rest).differ(0.6, &[0.4], Defined);
}

#[test]
fn a_jump_that_a_path_meets_only_between_ticks() {
    // From x = 0.9 on, the push begins after half a period or more. At the tick it and all its derivatives are zero.
    let rest = format!("signals.u = '-1.2*x'\ndynamics.x = 'u - K*heaviside(0.2 - x)*heaviside(-u - 1)'\n{HELD}");
    twins("x:-9,9", &rest).trap(0.25).differ(0.05, &[3.0], Decrease);
}
