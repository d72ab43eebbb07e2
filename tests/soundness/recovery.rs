//! Bounds on the time that V takes from one level to another.

use super::twins::{budget, twins};
use roacert_verifier::{Band, Outcome, verify_crossing, verify_settled};

/// The bound on the seconds from V = 1 to `low`, if V falls by `share` of itself in a second or a tick.
fn seconds(rest: &str, low: f32, share: f64) -> f64 {
    let band = Band { levels: [low, 1.0], rates: [share * f64::from(low), share] };
    let (report, seconds) = verify_crossing(&twins("x", rest).certificate(0.0), &band, &budget());
    assert_eq!(report.outcome == Outcome::Proved, seconds.is_finite());
    seconds
}

#[test]
fn a_crossing_takes_no_less_than_the_true_time() {
    let (decay, truth) = ("dynamics.x = '-x'", 4f64.ln() / 2.0);
    assert!((truth..1.02 * truth).contains(&seconds(decay, 0.25, 1.999)));
    assert_eq!(seconds(decay, 0.25, 2.001), f64::INFINITY);
}

#[test]
fn a_digital_crossing_takes_whole_ticks() {
    let halving = "updates.x = '0.5*x'\nsampling.period = 0.1";
    assert!((0.3..0.3001).contains(&seconds(halving, 0.016, 0.7499)));
    assert!((0.4..0.4001).contains(&seconds(halving, 0.015, 0.7499)));
    assert_eq!(seconds(halving, 0.016, 0.7501), f64::INFINITY);
}

#[test]
fn a_slow_sliver_or_a_disturbance_slows_the_whole_band() {
    let sliver = "dynamics.x = '-x*(1 - 0.9*exp(-1e12*(x - 0.7)^2))'";
    let pushed = "disturbances.w.range = [-0.9, 0.9]\ndynamics.x = '-x*(1 + w)'";
    let band = |share: f64| Band { levels: [0.25, 1.0], rates: [0.25 * share, share] };
    for rest in [sliver, pushed] {
        let trap = twins("x", rest).trap(0.25).certificate(0.0);
        assert!(verify_crossing(&trap, &band(0.19), &budget()).1.is_finite());
        assert!(verify_crossing(&trap, &band(0.21), &budget()).1.is_infinite());
    }
}

#[test]
fn a_band_with_no_rate_or_no_width_has_no_time() {
    for (low, share) in [(0.25, 0.0), (0.25, -1.0), (0.25, f64::NAN), (1.0, 1.0), (2.0, 1.0)] {
        assert_eq!(seconds("dynamics.x = '-x'", low, share), f64::INFINITY);
    }
}

#[test]
fn a_neighbourhood_is_final_only_if_no_tick_leaves_it() {
    let kicked = twins("x", "updates.x = '0.5*x + 0.3*exp(-1e6*x^2)'").trap(0.25).certificate(0.0);
    let is_settled = |level| verify_settled(&kicked, level, &budget()).outcome == Outcome::Proved;
    assert!(is_settled(0.091) && !is_settled(0.089));
}
