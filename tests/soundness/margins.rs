//! Faults that only one term of a bound, or one step of the search, stands in the way of.

use super::systems::HELD;
use super::twins::{Twins, budget, cores, failure, twins};
use roacert_verifier::Obligation::{self, Constraints, Core, Decrease, Defined, Faces, Settled};

/// For systems whose V does not fall: with `K = sound`, the proof at least gets past `obligation`.
#[track_caller]
fn stops_only_at(system: Twins, sound: f64, unsound: f64, obligation: Obligation) {
    let failures = [unsound, sound].map(|k| failure(&system.certificate(k), &budget()));
    assert_eq!(failures, [Some(obligation), Some(Decrease)]);
}

fn constrained(states: &str, constraints: &str) -> Twins {
    let dynamics: Vec<_> = states.split(' ').map(|state| format!("{0} = '-{0}'", &state[..1])).collect();
    twins(states, &format!("constraints = [{constraints}]\ndynamics = {{ {} }}", dynamics.join(", ")))
}

#[test]
fn a_constraint_that_fails_just_inside_a_range_or_is_not_the_last() {
    constrained("x:-2,0.8", "'x <= K'").differ(0.801, &[0.799], Constraints);
    constrained("x y", "'x <= K', 'y <= 3'").differ(1.001, &[0.999], Constraints);
}

#[test]
fn every_side_of_every_corner_is_tried_on_the_whole_box() {
    for both in ["max(x - 1.01, -x - K)", "max(-x - K, x - 1.01)"] {
        constrained("x", &format!("'{both} <= 0'")).differ(1.01, &[0.9], Constraints);
    }
    // The second corner is there on only one side of the first.
    for inner in ["max(10, 20*x)", "max(20*x, 10)", "-min(-10, -20*x)"] {
        constrained("x", &format!("'max({inner} - 15, 0) <= K'")).differ(5.01, &[4.9], Constraints);
    }
    // More corners than the search takes in turn.
    for term in ["max(A*x, 0)", "max(0, A*x)", "-min(-A*x, 0)", "-min(0, -A*x)"] {
        let terms: Vec<_> = (2..10).map(|gain| format!("({})", term.replace('A', &gain.to_string()))).collect();
        constrained("x", &format!("'{} <= K'", terms.join(" + "))).differ(44.1, &[43.0], Constraints);
    }
}

#[test]
fn a_jacobian_whose_off_diagonal_entry_grows_towards_the_core_s_rim() {
    // The entry is C + 2Ky, and must stay below 1.8 out to y = 1/8.
    for (constant, sound, unsound) in [(0, 7.0, 7.4), (1, 3.1, 3.4)] {
        let system = twins("x y", &format!("dynamics = {{ x = '-x + {constant}*y + K*y^2', y = '-y' }}"));
        system.edited(|certificate, _| certificate.c_max = 0.04).differ(sound, &[unsound], Core);
    }
}

#[test]
fn a_loop_that_contracts_does_not_make_every_v_fall() {
    let bumped = twins("x", "dynamics.x = '-x'").edited(|certificate, height| {
        let network = &mut certificate.network;
        network.layers = vec![vec![vec![-25.0, 50.0], vec![-30.0, 50.0]]];
        (network.offsets, network.output_weights) = (vec![0.0], vec![vec![height, -height]]);
    });
    bumped.differ(0.0, &[0.3], Decrease);

    // V rises on the ball whose diameter joins its centre and the equilibrium.
    let placed = |certificate: &mut _, x| {
        let core = &mut cores(certificate)[0];
        (core.centre[0], core.rate) = (x, 0.99);
    };
    twins("x", "dynamics.x = '-x - 0.03'").edited(placed).differ(-0.1, &[-0.14], Decrease);
    let shifted = twins("x y", "dynamics = { x = '-x - 0.05', y = 'K - y' }");
    shifted.edited(move |certificate, _| placed(certificate, -0.05)).differ(0.08, &[0.122], Decrease);

    let rescaled = twins("x", "dynamics.x = '-x + K*x^3'").edited(|certificate, _| {
        (certificate.network.scale, certificate.network.factor) = (vec![0.5], vec![vec![2.0]]);
    });
    rescaled.differ(0.9, &[1.1], Decrease);
}

#[test]
fn a_jump_from_just_below_the_inner_level() {
    twins("x", "updates.x = '0.25*x + K*max(0, 1 - 1e4*abs(x - 0.499))'").trap(0.25).differ(0.37, &[0.38], Settled);
}

#[test]
fn a_range_that_is_left_at_one_end_of_a_parameter_or_only_within_a_substep() {
    twins("x:-0.5,2", "parameters.p.range = [0.1, 'K']\nupdates.x = '-p*x'").differ(0.499, &[0.501], Faces);
    // x gains v t (1 - t), so from the unit disc it reaches 1.031.
    let thrown = format!("signals.u = '-2*v'\ndynamics = {{ x = 'v', v = 'u' }}\n{HELD}");
    stops_only_at(twins("x:-K,K v", &thrown), 1.1, 1.01, Faces);
}

#[test]
fn a_constraint_that_is_broken_only_at_the_start_or_the_end_of_a_period() {
    let start = format!("constraints = ['x*z <= K']\nsignals.u = '-x'\ndynamics.x = 'u'\nupdates.z = '0.8*x'\n{HELD}");
    twins("x z", &start).differ(0.85, &[0.75], Constraints);
    // At the end, u x is 1.5 x^2 + x v, which reaches 1.651.
    let end = format!("constraints = ['u*x <= K']\nsignals.u = 'x'\ndynamics = {{ x = 'v', v = 'u' }}\n{HELD}");
    stops_only_at(twins("x v", &end), 1.7, 1.64, Constraints);
}

#[test]
fn a_flow_that_outruns_every_trial_box_is_not_enclosed() {
    let rest = format!("signals.u = '-0.5*x'\ndynamics.x = 'u + K*max(x - 0.9, 0)'\n{HELD}");
    twins("x", &rest).differ(0.0, &[100.0], Defined);
}
