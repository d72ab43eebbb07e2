//! The box check: sound whatever the network, and useful on the shipped ones.

use super::{exact_value, load, random_state, seeded, shapes, shipped, version_1};
use crate::common::{FOCUS, unit_ball};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;
use roacert_runtime::{MAX_PIECES, Verdict};
use roacert_verifier::certificate::Certificate;

/// Points of the box, mostly on its corners and faces.
fn points(random: &mut Pcg64Mcg, centre: &[f32], radii: &[f32]) -> Vec<Vec<f64>> {
    let mut coordinate = |(&x, &radius): (&f32, &f32)| {
        f64::from(x) + f64::from(radius) * random.random_range(-3.0..3.0f64).clamp(-1.0, 1.0)
    };
    (0..40).map(|_| centre.iter().zip(radii).map(&mut coordinate).collect()).collect()
}

#[test]
fn bad_boxes_are_invalid() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    for radii in [&[0.1][..], &[0.1; 3], &[0.1, -1e-9], &[f32::NAN, 0.1], &[0.1, f32::INFINITY]] {
        assert_eq!(load(&bytes).check_box(&[0.0; 2], radii), Verdict::Invalid);
    }
    assert_eq!(load(&bytes).check_box(&[0.0, f32::NAN], &[0.1; 2]), Verdict::Invalid);
    assert_eq!(load(&bytes).check_box(&[0.0; 2], &[f32::MAX; 2]), Verdict::Outside);
}

#[test]
fn a_box_must_keep_within_the_ranges() {
    let bytes = Certificate { c_max: 100.0, ..unit_ball(FOCUS, None) }.to_bytes();
    let accepts = |centre: [f32; 2], radii: [f32; 2]| load(&bytes).check_box(&centre, &radii).in_basin();
    assert!(accepts([1.9, -1.9], [0.099, 0.099]));
    assert!(!accepts([1.9, 0.0], [0.101, 0.0]) && !accepts([0.0, -1.9], [0.0, 0.101]));
    // In f32 these ends round back into the range.
    assert!(!accepts([2.0, 0.0], [1e-9, 0.0]) && !accepts([0.0, -2.0], [0.0, 1e-9]));
}

#[test]
fn only_wide_boxes_are_cut() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let pieces =
        [[0.04, 0.04], [0.08, 0.0], [0.08, 0.16], [0.04, 0.6], [2.0, 2.0]].map(|r| load(&bytes).box_pieces(&r));
    assert_eq!(pieces, [1, 2, 8, MAX_PIECES, MAX_PIECES]);
}

/// Sets the level just under V at some point of the box, with no error bound to hide behind.
#[test]
fn a_box_with_one_point_above_the_level_is_never_accepted() {
    let random = &mut seeded(5);
    let trained = shipped().into_iter().map(|(_, bytes)| Certificate::from_bytes(&bytes).unwrap());
    let certificates: Vec<_> = (0..5).flat_map(|_| shapes(random)).chain(trained).collect();
    let (mut tried, mut tight) = (0, 0);
    for certificate in certificates {
        let neurons: usize = certificate.network.layers.iter().map(Vec::len).sum();
        let witness = certificate.network.centre.clone();
        let claim = roacert_verifier::certificate::Claim::Trap { c_min: f32::MIN, witness };
        let mut certificate = Certificate { error_bound: 0.0, claim, ..certificate };
        for _ in 0..3000 / (neurons + 20) {
            let share = *[0.0, 1e-7, 1e-5, 1e-3, 0.01, 0.04, 0.2].choose(random).unwrap();
            let mut radius = |[low, high]: &[f32; 2]| share * (high - low) * random.random::<f32>().powi(2);
            let radii: Vec<_> = certificate.inner_ranges.iter().map(&mut radius).collect();
            let centre = random_state(random, &certificate);
            let values = points(random, &centre, &radii).into_iter().map(|point| exact_value(&certificate, &point));
            let highest = values.fold(f64::MIN, f64::max);
            let max_pieces = random.random_range(0..20);
            let mut accepts = |c_max: f32| {
                certificate.c_max = c_max;
                load(&certificate.to_bytes()).check_box_within(&centre, &radii, max_pieces).in_trap()
            };
            let nearest = highest as f32;
            assert!(
                !accepts(if f64::from(nearest) < highest { nearest } else { nearest.next_down() }),
                "{centre:?} {radii:?}"
            );
            tried += 1;
            tight += usize::from(accepts(nearest + 0.01 * nearest.abs()));
        }
    }
    assert!(2 * tight > tried, "only {tight} of {tried} bounds were within 1 %");
}

#[test]
fn most_boxes_within_a_planar_set_are_accepted() {
    let random = &mut seeded(6);
    let all =
        version_1().into_iter().map(|stored| (stored, true)).chain(shipped().into_iter().map(|stored| (stored, false)));
    for ((name, bytes), is_frozen) in all.filter(|((_, bytes), _)| load(bytes).state_count() == 2) {
        let (certificate, loaded) = (Certificate::from_bytes(&bytes).unwrap(), load(&bytes));
        let ranges = &certificate.inner_ranges;
        let is_in_set = |point: &Vec<f64>| {
            let in_range = point.iter().zip(ranges).all(|(&x, &[low, high])| (low.into()..=high.into()).contains(&x));
            in_range && exact_value(&certificate, point) <= certificate.c_max.into()
        };
        for (shares, least) in [([0.01, 0.01], 0.9), ([0.01, 0.15], 0.75)] {
            let radii = [0, 1].map(|i| shares[i] * (ranges[i][1] - ranges[i][0]));
            let (mut within, mut accepted) = (0, 0);
            for _ in 0..3000 {
                let centre = random_state(random, &certificate);
                let points = points(random, &centre, &radii);
                let (is_within, verdict) = (points.iter().all(is_in_set), loaded.check_box(&centre, &radii));
                let passes = |point: &Vec<f64>| loaded.check(&[point[0] as f32, point[1] as f32]).margin().is_some();
                assert!(verdict.margin().is_none() || is_within && points.iter().all(passes), "{name} at {centre:?}");
                within += u32::from(is_within);
                accepted += u32::from(verdict.margin().is_some());
            }
            println!("{name}, frozen {is_frozen}, radii {shares:?} of the ranges: {accepted} of {within}");
            assert!(
                !is_frozen && shares[1] > 0.01 || f64::from(accepted) >= least * f64::from(within),
                "{name}: {accepted} of {within}"
            );
        }
    }
}
