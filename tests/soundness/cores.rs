//! What can go wrong close to the equilibrium, where V says nothing.

use super::systems::*;
use super::twins::{cores, cut_in_three, resize_core, twins};
use roacert_verifier::Obligation::{Core, Decrease};
use roacert_verifier::certificate::Claim;

#[test]
fn an_equilibrium_that_repels_only_very_close_in() {
    for width in ["1e-4", "1e-12"] {
        twins("x y", &repelling_within(width)).differ(0.3, &[3.0], Core);
    }
}

#[test]
fn an_equilibrium_that_repels_on_one_side_of_a_corner() {
    for push in ["clamp(x, 0, 1e-9)", "clamp(x, -1e-9, 0)", "min(abs(x), 1e-9)", "-min(abs(x), 1e-9)"] {
        twins("x", &format!("dynamics.x = '-x + K*{push}'")).differ(0.2, &[1.1], Core);
    }
}

#[test]
fn a_rate_that_fails_on_one_combination_of_sides() {
    // Only in one orthant do all three pushes act, which leaves a rate of 1 - 3K.
    for orthant in 0..8 {
        let push = |(bit, name)| {
            let side = if orthant >> bit & 1 == 1 { "max" } else { "min" };
            format!("{side}({name}, 0)")
        };
        let pushes: Vec<_> = ["x", "y", "z"].into_iter().enumerate().map(push).collect();
        let rest = format!(
            "signals.push = 'K*({})'\ndynamics = {{ x = '-x + push', y = '-y + push', z = '-z + push' }}",
            pushes.join(" + ")
        );
        let claimed = twins("x y z", &rest).edited(|certificate, _| cores(certificate)[0].rate = 0.5);
        claimed.differ(0.16, &[0.17], Core);
    }
}

#[test]
fn a_saddle_that_shows_only_in_the_jacobian_s_off_diagonal_entries() {
    let near = "signals = { a = 'K*1e-3*tanh(1e3*x)', b = 'K*1e-3*tanh(1e3*y)' }";
    twins("x y", &format!("{near}\ndynamics = {{ x = '-x + b', y = '-y + a' }}")).differ(0.2, &[1.1, -1.1], Core);
    // The symmetric part of the Jacobian is -1 + K/2 at most, from either triangle.
    for dynamics in ["{ x = '-x + K*y', y = '-y' }", "{ x = '-x', y = '-y + K*x' }"] {
        twins("x y", &format!("dynamics = {dynamics}")).differ(1.79, &[1.81, -1.81], Core);
    }
    let three = "dynamics = { x = '-x + K*(y + z)', y = '-y + K*(x + z)', z = '-z + K*(x + y)' }";
    twins("x y z", three).differ(0.44, &[0.46, -0.91], Core);
}

#[test]
fn dynamics_that_are_not_lipschitz_at_the_equilibrium() {
    // With K = 0 there is a second equilibrium at 1e-12.
    twins("x", "dynamics.x = '-x + 1e-6*(sqrt(abs(x) + K) - sqrt(K))'").differ(1.0, &[0.0], Core);
}

#[test]
fn a_parameter_that_destabilises_only_the_core_and_only_in_one_part() {
    for place in [0.0, 0.37, 1.0] {
        let close_in = with_spike("x", place, "dynamics.x = '-x + spike*1e-3*tanh(1e3*x)'").edited(cut_in_three);
        close_in.differ(0.1, &[1.5], Core);
    }
}

#[test]
fn a_core_that_does_not_follow_the_equilibrium() {
    // A rate of 0.1 and a radius of 1/8 allow the centre to be off by 0.0125.
    twins("x", "dynamics.x = 'K - x'").differ(0.0124, &[0.0126, -0.0126], Core);
    let shifted = twins("x", "parameters.p.range = [-0.05, 0.05]\ndynamics.x = 'p - x'");
    shifted.edited(|certificate, k| cores(certificate)[0].shifts = vec![vec![k]]).differ(0.05, &[0.037, 0.063], Core);
}

#[test]
fn a_rate_that_is_too_high() {
    let rate = |rest| twins("x", rest).edited(|certificate, k| cores(certificate)[0].rate = k);
    rate("dynamics.x = '-x'").differ(0.999, &[1.0, 1.001], Core);
    rate("updates.x = '0.5*x'").differ(0.37, &[0.51], Core);
}

#[test]
fn a_core_enlarged_over_an_unstable_sliver() {
    let rest = "dynamics.x = '-x + 2*exp(-1e12*(x - K)^2)'";
    twins("x", rest).edited(|certificate, _| resize_core(certificate, 0.9)).differ(1.5, &[0.5, 0.899, -0.899], Core);
}

#[test]
fn a_core_enlarged_over_all_of_a_set_that_is_not_invariant() {
    // The loop contracts in the norm of (x, 4y), and leaves the unit disc.
    let rest = "dynamics = { x = '-x + K*y', y = '-y' }";
    let enlarged = twins("x:-8,8 y:-8,8", rest).edited(|certificate, k| {
        let stretch = if k > 2.0 { 0.2 } else { 2.0 };
        cores(certificate)[0].factor = vec![vec![stretch, 0.0], vec![0.0, 4.0 * stretch]];
    });
    enlarged.differ(1.0, &[4.0], Core);
}

#[test]
fn a_core_that_reaches_past_the_rim_or_a_range() {
    let sized = twins("x y", "dynamics = { x = '-x', y = '-y' }").edited(resize_core);
    sized.differ(0.99, &[1.0, 1.01], Core);
    for states in ["x:-K,2 y", "x y:-2,K"] {
        twins(states, "dynamics = { x = '-x', y = '-y' }").differ(0.126, &[0.124], Core);
    }
}

#[test]
fn a_core_with_a_singular_factor_or_too_large_an_epsilon() {
    let plane = || twins("x y", "dynamics = { x = '-x', y = '-y' }");
    plane().edited(|certificate, k| cores(certificate)[0].factor[1][1] = k).differ(8.0, &[0.0, 1e-40], Core);
    let widened = plane().edited(|certificate, k| {
        let Claim::Basin { epsilon, .. } = &mut certificate.claim else { return };
        *epsilon = k;
    });
    widened.differ(0.08, &[0.126], Core);
}

#[test]
fn a_quadratic_that_is_not_centred_in_the_core() {
    // V rises between the core and V's own minimum, although the whole set contracts.
    let moved = twins("x", "dynamics.x = '-x'").edited(|certificate, k| certificate.network.centre = vec![k]);
    moved.differ(0.12, &[0.13], Decrease);
}
