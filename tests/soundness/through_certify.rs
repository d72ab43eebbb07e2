//! The systems with known answers go through `certify`, whose samples all miss the fault.

use super::escape::{escape, is_in_set};
use super::systems::*;
use super::twins::{Twins, twins};
use roacert::certify::CertifyError;
use roacert::{Certified, Method, Options, SystemFile, certify};
use std::time::Duration;

/// By the quadratic method, then by the default one, which a busy machine may stop before its first proof.
fn certify_both_ways(text: &str) -> [Result<Certified, CertifyError>; 2] {
    let quadratic = Options { method: Method::Quadratic, ..Options::default() };
    let learned = Options { time: Some(Duration::from_millis(500)), ..Options::default() };
    [quadratic, learned].map(|options| certify(&SystemFile::parse(text).unwrap(), &options))
}

#[track_caller]
fn is_certified_without(system: Twins, k: f64, doomed: &[f64]) {
    let (text, results) = (system.text(k), certify_both_ways(&system.text(k)));
    assert!(results[0].is_ok(), "{text}\n{:?}", results[0]);
    for Certified { certificate, .. } in results.iter().flatten() {
        assert!(!is_in_set(certificate, doomed), "{text}\n{certificate:?}");
        assert_eq!(escape(certificate, 8), None, "{text}");
    }
}

#[track_caller]
fn is_refused(system: Twins, k: f64) {
    let [quadratic, learned] = certify_both_ways(&system.text(k));
    assert!(matches!(quadratic, Err(CertifyError::NotCertifiable(_))) && learned.is_err(), "{}", system.text(k));
}

#[test]
fn narrow_attractors_and_slivers_are_left_out() {
    is_certified_without(twins("x y", SECOND_ATTRACTOR), 2.0, &[0.6, 0.3]);
    is_certified_without(twins("x y", RING), 1.5, &[0.5, 0.5]);
    is_certified_without(twins("x", TENT), 0.76, &[0.75]);
    is_certified_without(twins("x", TWO_WELLS), 0.0, &[1.0]);
    is_certified_without(with_spike("x", 0.37, SPIKED_CUBIC), 1.5, &[0.82]);
}

#[test]
fn poles_and_negative_roots_are_left_out() {
    is_certified_without(twins("x y", POLE), 0.7, &[0.7, 0.0]);
    is_certified_without(twins("x y", POINT_POLE), 0.7, &[0.7, 0.1]);
    is_certified_without(twins("x y", ROOT), -1e-14, &[0.5, 0.0]);
}

#[test]
fn states_that_would_break_a_range_or_a_constraint_are_left_out() {
    is_certified_without(twins("x:-2,0.8 y", FOCUS), 1.4, &[0.799, -0.6]);
    is_certified_without(twins("x y", OBSTACLE), 1e-12, &[0.5, 0.25]);
    is_certified_without(twins("x y", &format!("constraints = ['x <= 1.5']\n{SWING}")), 1.9, &[0.0, 1.01]);
}

#[test]
fn an_equilibrium_that_only_looks_stable_is_refused() {
    is_refused(twins("x y", &repelling_within("1e-4")), 3.0);
    is_refused(twins("x y", &repelling_within("1e-12")), 3.0);
    is_refused(twins("x", "dynamics.x = '-x + K*clamp(x, 0, 1e-9)'"), 1.1);
    is_refused(with_spike("x", 0.37, SPIKED_GAIN), 1.5);
    is_refused(twins("x", TWO_CYCLE), 1.6);
}

#[test]
fn a_loop_that_sampling_or_the_delay_destabilises_is_refused() {
    is_certified_without(twins("x", UNSTABLE_PLANT), 2.5, &[3.0]);
    is_refused(twins("x", &format!("{UNSTABLE_PLANT}\n{HELD}")), 2.5);
    // The multiplier is 1 - K, and with the delay the multipliers are the roots of z^2 - z + K.
    let delayed = |delay| {
        let timing =
            format!("sampling = {{ period = 1, delay = {delay}, held = [{{ name = 'u', range = [-4, 4] }}] }}");
        twins("x", &format!("signals.u = '-K*x'\ndynamics.x = 'u'\n{timing}"))
    };
    is_certified_without(delayed(0), 1.1, &[3.0]);
    is_certified_without(delayed(1), 0.5, &[1.9, 0.2]);
    is_refused(delayed(1), 1.1);
}

#[test]
fn no_trap_is_found_where_every_trajectory_leaves() {
    let file = SystemFile::parse(&twins("x y", "dynamics = { x = '1e-3', y = '-y' }").text(0.0)).unwrap();
    assert!(certify(&file, &Options { trap: true, time: Some(Duration::from_secs(1)), ..Options::default() }).is_err());
}
