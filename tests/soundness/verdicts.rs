//! The runtime's half of the device obligation: "inside" means in the ranges, and at least the error bound
//! below the level.

use super::twins::{add_idle_neuron, twins};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_runtime::{Certificate, Verdict};
use roacert_verifier::network::Head;

const DECAY: &str = "dynamics.x = '-x'";

#[test]
fn the_thresholds_are_the_levels_less_the_error_bound_rounded_down() {
    let (mut random, mut stored) = (Pcg64Mcg::seed_from_u64(0), twins("x", DECAY).trap(0.25).certificate(0.0));
    for _ in 0..200 {
        stored.error_bound = random.random_range(0.0..0.01);
        let bytes = stored.to_bytes();
        let runtime = Certificate::load(&bytes).unwrap();
        for level in [1.0, 0.25] {
            let exact = level - f64::from(stored.error_bound);
            let rim = (exact.sqrt() as f32).to_bits();
            let accepted = (rim - 8..rim + 8).map(f32::from_bits).filter(|&x| match runtime.check(&[x]) {
                Verdict::InTrap { reached, .. } => reached || level == 1.0,
                _ => false,
            });
            let highest = accepted.map(|x| runtime.value(&[x]).unwrap()).reduce(f32::max).unwrap();
            assert!(f64::from(highest) <= exact, "{highest} passes {exact}");
        }
    }
}

#[test]
fn a_level_that_an_fpu_could_flush_accepts_nothing() {
    let mut stored = twins("x", DECAY).certificate(0.0);
    (stored.c_max, stored.error_bound) = (f32::MIN_POSITIVE, 0.0);
    assert_eq!(Certificate::load(&stored.to_bytes()).unwrap().check(&[0.0]), Verdict::Outside);
}

#[test]
fn a_value_that_overflows_is_outside() {
    let mut stored = twins("x", DECAY).certificate(0.0);
    add_idle_neuron(&mut stored);
    let network = &mut stored.network;
    (network.head, network.layers) = (Head::Linear, vec![vec![vec![9.0, 0.0]]]);
    (network.offsets, network.output_weights) = (vec![f32::MAX], vec![vec![-f32::MAX]]);
    assert_eq!(Certificate::load(&stored.to_bytes()).unwrap().check(&[0.0]), Verdict::Outside);
}

#[test]
fn the_ranges_end_exactly_and_bad_states_are_invalid() {
    let bytes = twins("x:-0.5,0.25 y:0,0.5", "dynamics = { x = '-x', y = '-y' }").certificate(0.0).to_bytes();
    let runtime = Certificate::load(&bytes).unwrap();
    for state in [[-0.5, 0.0], [0.25, 0.5], [-0.3, -0.0]] {
        assert!(runtime.check(&state).in_basin(), "{state:?}");
    }
    for state in [[(-0.5f32).next_down(), 0.1], [0.25f32.next_up(), 0.1], [0.0, -1e-45], [0.0, 0.5f32.next_up()]] {
        assert_eq!(runtime.check(&state), Verdict::Outside, "{state:?}");
    }
    for state in [&[0.0][..], &[0.0; 3], &[0.0, f32::NAN], &[-f32::NAN, 0.0], &[f32::INFINITY, 0.0]] {
        assert_eq!(runtime.check(state), Verdict::Invalid, "{state:?}");
    }
    let radii = [0.125, 0.125];
    assert!(runtime.check_box(&[0.0, 0.25], &radii).in_basin());
    for centre in [[0.125f32.next_up(), 0.25], [-0.375f32.next_up(), 0.25]] {
        assert_eq!(runtime.check_box(&centre, &radii), Verdict::Outside, "{centre:?}");
    }
    // These boxes pass the range by less than half a step, so their rounded ends lie on it.
    for centre in [[0.25, 0.25], [-0.5, 0.25]] {
        assert_eq!(runtime.check_box(&centre, &[1e-12; 2]), Verdict::Outside, "{centre:?}");
    }
}

#[test]
fn a_trap_is_never_taken_for_a_basin_nor_a_refusal_for_either() {
    let answers = |verdict: Verdict| (verdict.in_basin(), verdict.in_trap(), verdict.margin().is_some());
    let at_origin = |stored: Vec<u8>| answers(Certificate::load(&stored).unwrap().check(&[0.0]));
    assert_eq!(at_origin(twins("x", DECAY).certificate(0.0).to_bytes()), (true, false, true));
    assert_eq!(at_origin(twins("x", DECAY).trap(0.25).certificate(0.0).to_bytes()), (false, true, true));
    assert_eq!([Verdict::Outside, Verdict::Invalid].map(answers), [(false, false, false); 2]);
}

#[test]
fn a_box_is_called_inside_only_two_error_bounds_below_the_level_and_within_the_ranges() {
    let certificate =
        crate::common::unit_ball(&crate::common::FOCUS.replace("[-2, 2], unit = \"rad/s\"", "[-2, 0.5]"), None);
    let is_inside = |ends: [[f64; 2]; 2]| {
        roacert_verifier::verify_inside(&certificate, &ends, &super::twins::budget()).outcome
            == roacert_verifier::Outcome::Proved
    };
    let rim = |bounds: f64| (1.0 - bounds * f64::from(certificate.error_bound)).sqrt();
    assert!(is_inside([[-0.5, rim(2.01)], [0.0; 2]]) && !is_inside([[-0.5, rim(1.99)], [0.0; 2]]));
    assert!(is_inside([[0.0; 2], [0.0, 0.5]]) && !is_inside([[0.0; 2], [0.0, 0.501]]));
}
