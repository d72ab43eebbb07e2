//! Continuous-time systems with known answers, which sampling would get wrong.

use super::systems::*;
use super::twins::{cores, cut_in_three, resize_core, twins};
use roacert_verifier::Obligation::{Constraints, Decrease, Defined, Faces, Form, Witness};
use roacert_verifier::certificate::Claim;
use roacert_verifier::network::Head;

#[test]
fn a_second_attractor_a_hundred_thousandth_wide() {
    twins("x y", SECOND_ATTRACTOR).differ(0.5, &[1.001, 2.0], Decrease);
}

#[test]
fn an_unstable_sliver_a_millionth_wide() {
    twins("x y", RING).differ(0.3, &[1.5], Decrease);
    twins("x", TENT).differ(0.74, &[0.75, 0.76], Decrease);
}

#[test]
fn a_sliver_narrower_than_the_smallest_box() {
    twins("x", "dynamics.x = '-x + K*exp(-1e30*(x - 0.7)^2)'").differ(0.5, &[0.71], Decrease);
}

#[test]
fn a_sliver_just_outside_the_core_or_just_inside_the_rim() {
    let sliver = || twins("x", "dynamics.x = '-x + 2*exp(-1e16*(x - K)^2)'");
    sliver().differ(1.00001, &[0.12501, 0.99999], Decrease);
    sliver().edited(|certificate, _| certificate.c_max = 0.25).differ(0.50001, &[0.49999], Decrease);
}

#[test]
fn a_pole_inside_the_ranges() {
    twins("x y", POLE).differ(1.01, &[0.7, 1.0], Defined);
    twins("x y", POINT_POLE).differ(1.01, &[0.7], Defined);
    twins("x", "dynamics.x = '-x - 1e-9*tan(K*x)'").differ(1.57, &[1.571], Defined);
}

#[test]
fn a_negative_square_root_or_logarithm_inside_the_ranges() {
    twins("x y", ROOT).differ(1e-3, &[-1e-3, -1e-14, -1e-40], Defined);
    twins("x", "dynamics.x = '-x + 0*ln(K - x)'").differ(1.01, &[0.99, 1.0], Defined);
    twins("x", "dynamics.x = '-x + 0*max(sqrt(K - x), 5)'").differ(1.01, &[0.99], Defined);
}

#[test]
fn dynamics_that_are_undefined_only_in_a_trap_s_inner_set() {
    twins("x", "dynamics.x = '-x + 0*ln(x^2 + K)'").trap(0.25).differ(0.01, &[-0.01, 0.0], Defined);
}

#[test]
fn an_overflow_is_no_proof() {
    twins("x", "dynamics.x = '-x + 1e-300*exp(K*x^2)*x'").differ(100.0, &[700.0, 1e5], Defined);
}

#[test]
fn a_sublevel_set_with_a_second_component() {
    // V = (tanh 4x - tanh(4x - 4) - tanh 4)^2 + (Kx)^2 has a second well at the attractor x = 1.
    let wells = twins("x", TWO_WELLS).edited(|certificate, k| {
        let network = &mut certificate.network;
        (network.layers, network.factor) = (vec![vec![vec![0.0, 4.0], vec![-4.0, 4.0]]], vec![vec![k]]);
        (network.offsets, network.output_weights) = (vec![4f32.tanh()], vec![vec![1.0, -1.0]]);
        certificate.c_max = 0.25;
        resize_core(certificate, 0.03);
    });
    wells.differ(0.6, &[0.1, 0.49], Decrease);
}

#[test]
fn a_signed_head_counts_with_its_sign() {
    // V = K tanh x + x^2 is least near -K/2, and the equilibrium is at 1/4.
    let tilted = twins("x", "dynamics.x = '0.25 - x'").edited(|certificate, k| {
        let network = &mut certificate.network;
        (network.layers, network.head) = (vec![vec![vec![0.0, 1.0]]], Head::Linear);
        (network.offsets, network.output_weights) = (vec![0.0], vec![vec![k]]);
        cores(certificate)[0].centre = vec![0.25];
    });
    tilted.differ(-0.5, &[0.5], Decrease);
}

#[test]
fn a_set_that_would_leak_through_a_face() {
    // On the face, the flow leaves once K passes 4/3.
    for states in ["x:-2,0.8 y", "x:-0.8,2 y", "x y:-2,0.8", "x y:-0.8,2"] {
        twins(states, FOCUS).differ(1.33, &[1.334, -1.334], Faces);
        twins(states, FOCUS).trap(0.25).differ(1.33, &[1.334], Faces);
    }
}

#[test]
fn a_constraint_that_is_broken_on_a_sliver() {
    let dynamics = "dynamics = { x = '-x - y', y = 'x - y' }";
    let with = |constraints: &str| twins("x y", &format!("constraints = [{constraints}]\n{dynamics}"));
    with("'x <= 3', 'x + y <= K'").differ(1.4143, &[1.41419], Constraints);
    with("'sqrt(x + K) >= 0'").differ(1.001, &[0.999], Constraints);
    with("'abs(x - 0.3) + abs(y) >= K'").differ(0.0, &[1e-6, 1e-30], Constraints);
    twins("x y", OBSTACLE).differ(-1e-9, &[1e-12], Constraints);
}

#[test]
fn a_parameter_that_destabilises_only_mid_range() {
    with_spike("x", 0.37, SPIKED_GAIN).differ(0.4, &[1.5], Decrease);
    for place in [0.0, 0.37, 2.0 / 3.0, 1.0] {
        with_spike("x", place, SPIKED_CUBIC).edited(cut_in_three).differ(0.3, &[1.5], Decrease);
        with_spike("x", place, SPIKED_CUBIC).trap(0.25).differ(0.3, &[1.5], Decrease);
    }
}

#[test]
fn a_parameter_that_breaks_a_face_a_constraint_or_the_domain_only_mid_range() {
    let focus = "dynamics = { x = '-x - spike*y', y = 'spike*x - y' }";
    with_spike("x:-2,0.8 y", 0.37, focus).differ(0.5, &[1.4], Faces);
    let constrained = "constraints = ['x + spike <= 1.5']\ndynamics.x = '-x'";
    with_spike("x", 0.37, constrained).differ(0.4, &[0.6], Constraints);
    with_spike("x", 0.37, "dynamics.x = '-x + 0*sqrt(1 - spike)'").differ(0.9, &[1.1], Defined);
}

#[test]
fn a_trap_whose_band_holds_the_cycle_or_is_empty() {
    let inner_level = || {
        twins("x y", CYCLE)
            .edited(|certificate, c_min| certificate.claim = Claim::Trap { c_min, witness: vec![0.0; 2] })
    };
    inner_level().differ(0.251, &[0.25, 0.249, 0.0, -1.0], Decrease);
    inner_level().differ(0.999, &[1.0, 2.0], Form);
}

#[test]
fn a_trap_with_an_empty_set() {
    // Every other obligation is true of an empty set, whatever the dynamics.
    let lowered = twins("x y", "dynamics = { x = '-K*x', y = '-K*y' }").trap(0.25).edited(|certificate, k| {
        (certificate.c_max, certificate.claim) = (k, Claim::Trap { c_min: k - 0.5, witness: vec![0.0; 2] });
    });
    lowered.differ(1.0, &[-1.0, -1e-3], Witness);
    let moved = twins("x", "dynamics.x = '-x'").edited(|certificate, k| {
        certificate.network.centre = vec![k];
        certificate.claim = Claim::Trap { c_min: 0.25, witness: vec![k] };
    });
    moved.differ(0.1, &[3.5, -3.5], Witness);
}

#[test]
fn a_disturbance_that_pushes_past_a_trap_s_inner_level() {
    let pushed = twins("x", "parameters.w.range = ['-K', 0.3]\ndynamics.x = '-x + w'").trap(0.25);
    pushed.differ(0.499, &[0.5, 0.501], Decrease);
}
