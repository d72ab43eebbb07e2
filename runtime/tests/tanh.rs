//! Establishes `TANH_ERROR` over every f32.

use roacert_runtime::{TANH_ERROR, tanh};

/// Bounds the reference's own error.
const REFERENCE_ERROR: f64 = 1e-11;

/// The worst error over the 256 floats from `first` on, which share a sign and an exponent.
fn worst_of_run(first: u32) -> f64 {
    let start = f64::from(f32::from_bits(first));
    let t = libm::tanh(start);
    let slope = 1.0 - t * t;
    let mut worst = 0.0;
    for x in (first..first + 256).map(f32::from_bits) {
        // Below 16, d < 2^-12 and Taylor's formula leaves at most d^3 / 3; from there tanh is within 3e-14 of 1.
        let d = f64::from(x) - start;
        let reference = if start < 16.0 { t + slope * d * (1.0 - t * d) } else { 1.0 };
        let error = (f64::from(tanh(x)) - reference).abs();
        assert!(!error.is_nan() && tanh(-x).to_bits() == (-tanh(x)).to_bits(), "at {x:e}");
        worst = error.max(worst);
    }
    worst
}

#[test]
fn the_bound_holds_from_tiny_inputs_up() {
    // Below 2^-32 a subnormal can arise, which is slow on a host. The next two tests cover those.
    let runs = (2f32.powi(-32).to_bits()..f32::INFINITY.to_bits()).step_by(256);
    let worst = runs.map(worst_of_run).fold(0.0, f64::max);
    println!("worst error {worst:e}");
    assert!(worst + REFERENCE_ERROR <= f64::from(TANH_ERROR), "{worst:e}");
    assert_eq!((tanh(f32::INFINITY), tanh(f32::NEG_INFINITY)), (1.0, -1.0));
    assert!(tanh(f32::NAN).is_nan());
}

/// Below 2^-32, x^2 times any coefficient is lost beside the next one, whether or not it is flushed to
/// zero. So the result is `x * c / c` or zero: both it and tanh x are under 2^-31.
fn tiny_inputs_give_tiny_results(step: usize) {
    for x in (0..=2f32.powi(-32).to_bits()).step_by(step).map(f32::from_bits) {
        assert!((0.0..=2.0 * x).contains(&tanh(x)) && tanh(-x) == -tanh(x), "at {x:e}");
    }
}

#[test]
fn the_bound_holds_for_a_sample_of_tiny_inputs() {
    tiny_inputs_give_tiny_results(4099);
}

#[test]
#[ignore = "takes up to a minute, and can only confirm the argument above"]
fn the_bound_holds_for_every_tiny_input() {
    tiny_inputs_give_tiny_results(1);
}
