//! Equilibria that move: with an unknown load, or with a setpoint.

use super::twins::{Twins, cores, twins};
use roacert_verifier::Obligation::{Constraints, Core, Decrease, Settled};
use roacert_verifier::certificate::{Certificate, Claim};

/// The core follows an equilibrium from `-shift` to `shift`, and V need fall only down to `level`.
fn follow(certificate: &mut Certificate, shift: f32, level: f32) {
    cores(certificate)[0].shifts = vec![vec![shift]];
    let Claim::Basin { inner, .. } = &mut certificate.claim else { panic!("a trap has no core") };
    *inner = Some(level);
}

fn loaded(rest: &str) -> Twins {
    twins("x", &format!("parameters.p.range = [-0.3, 0.3]\n{rest}"))
        .edited(|certificate, _| follow(certificate, 0.3, 0.25))
}

/// V is `(x - r)^2`, and very little of r.
fn commanded(states: &str, rest: &str) -> Twins {
    twins(states, &format!("setpoints.r.range = [-0.5, 0.5]\n{rest}")).edited(|certificate, _| {
        certificate.network.factor = vec![vec![1.0, -1.0], vec![0.0, 1e-3]];
        follow(certificate, 0.5, 0.01);
    })
}

#[test]
fn an_inner_level_that_misses_the_equilibrium_of_some_load() {
    let level = loaded("dynamics.x = 'p - x'").edited(|certificate, k| follow(certificate, 0.3, k));
    level.differ(0.091, &[0.089], Decrease);
}

#[test]
fn a_second_attractor_between_the_inner_level_and_the_core() {
    let snag = "signals.snag = 'K*exp(-1e8*((x + 0.2)^2 + (p - 0.25)^2))'";
    loaded(&format!("{snag}\ndynamics.x = 'p - x - snag'")).differ(0.3, &[0.46], Core);
    loaded(&format!("{snag}\nupdates.x = '0.5*(x + p - snag)'")).differ(0.3, &[0.46], Core);
}

#[test]
fn a_step_that_overshoots_the_core_by_more_than_it_began() {
    // From 0.1, which is 0.2 from the equilibrium at -0.1, it lands K / 2 further down than 0.
    let kick = "updates.x = '0.5*(x + p - K*exp(-1e8*((x - 0.1)^2 + (p + 0.1)^2)))'";
    loaded(kick).differ(0.5, &[0.61], Core);
}

#[test]
fn a_step_towards_the_core_that_leaves_the_inner_set() {
    let kick = "updates.x = '0.5*(x + p + K*exp(-1e8*((x + 0.4)^2 + (p - 0.25)^2)))'";
    loaded(kick).differ(1.0, &[1.2], Settled);
}

#[test]
fn a_setpoint_that_fails_only_mid_range() {
    let spike = "signals.spike = 'K*exp(-1e8*(r - 0.37)^2)'";
    commanded("x", &format!("{spike}\ndynamics.x = 'r - x + spike*(x - r)^3'")).differ(0.3, &[1.1], Decrease);
    commanded("x", &format!("{spike}\nupdates.x = '(r + x)/2 + spike*(x - r)^3'")).differ(0.1, &[0.6], Decrease);
    let close_in = format!("{spike}\ndynamics.x = 'r - x + spike*1e-3*tanh(1e3*(x - r))'");
    commanded("x", &close_in).differ(0.1, &[1.5], Core);
}

#[test]
fn a_set_that_follows_its_setpoint_into_a_constraint_or_a_range() {
    commanded("x", "constraints = ['x <= K']\ndynamics.x = 'r - x'").differ(1.501, &[1.499], Constraints);
    commanded("x:-2,K", "dynamics.x = 'r - x'").differ(0.63, &[0.62], Core);
}
