//! Verdicts on single states.

use super::{exact_value, load, random_state, seeded, shapes, shipped, widened};
use crate::common::{FOCUS, unit_ball};
use rand::RngExt;
use roacert_runtime::Verdict;
use roacert_verifier::certificate::Certificate;

#[test]
fn verdicts_fail_closed() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let loaded = load(&bytes);
    let invalid: [&[f32]; 6] =
        [&[], &[0.0], &[0.0; 3], &[f32::NAN, 0.0], &[0.0, -f32::NAN], &[1e30, f32::NEG_INFINITY]];
    for state in invalid {
        assert_eq!((loaded.check(state), loaded.value(state), loaded.v_dot(state)), (Verdict::Invalid, None, None));
    }
    for state in [[1.0, 0.0], [0.0, 0.9996], [f32::MAX, 0.0]] {
        assert_eq!(loaded.check(&state), Verdict::Outside);
    }
    let margin = loaded.check(&[0.5, 0.0]).margin().unwrap();
    let room = 0.75 - 1.0 / 1024.0;
    assert!((room - 1e-6..=room).contains(&margin));
}

#[test]
fn a_trap_is_never_taken_for_a_basin() {
    let (basin, trap) = (unit_ball(FOCUS, None).to_bytes(), unit_ball(FOCUS, Some(0.25)).to_bytes());
    let verdict = load(&basin).check(&[0.0; 2]);
    assert!(verdict.in_basin() && !verdict.in_trap());
    // 0.4995^2 is below c_min, but not by the error bound.
    for (x, expected) in [(0.0, true), (0.497, true), (0.4995, false), (0.9, false)] {
        for verdict in [load(&trap).check(&[x, 0.0]), load(&trap).check_box(&[x, 0.0], &[0.0; 2])] {
            assert!(matches!(verdict, Verdict::InTrap { reached, .. } if reached == expected), "{x}");
            assert!(verdict.in_trap() && !verdict.in_basin());
        }
    }
    assert!(matches!(load(&trap).check_box(&[0.49, 0.0], &[0.02, 0.0]), Verdict::InTrap { reached: false, .. }));
}

#[test]
fn range_ends_are_exact() {
    let mut certificate = unit_ball(FOCUS, None);
    certificate.inner_ranges = vec![[0.0, 0.5], [-0.25, -0.0]];
    let bytes = certificate.to_bytes();
    let is_inside = |state: [f32; 2]| load(&bytes).check(&state).in_basin();
    assert!([[0.0, 0.0], [-0.0, -0.0], [0.5, -0.25]].into_iter().all(is_inside));
    let beyond =
        [[0f32.next_down(), 0.0], [0.5f32.next_up(), 0.0], [0.0, (-0.25f32).next_down()], [0.0, 0f32.next_up()]];
    assert!(!beyond.into_iter().any(is_inside));
}

#[test]
fn every_shape_of_network_keeps_within_the_verifiers_error_bound() {
    let random = &mut seeded(3);
    for certificate in (0..6).flat_map(|_| shapes(random)).collect::<Vec<_>>() {
        let bytes = certificate.to_bytes();
        let loaded = load(&bytes);
        for _ in 0..50 {
            let state = random_state(random, &certificate);
            let exact = exact_value(&certificate, &widened(&state));
            let error = (f64::from(loaded.value(&state).unwrap()) - exact).abs();
            let ceiling = (exact as f32).next_up();
            let bound =
                roacert_verifier::error_bound(&certificate.network, &certificate.inner_ranges, ceiling).unwrap();
            // The bound is loose for deep networks, so a mistake could hide in it.
            assert!(error <= f64::from(bound) && error < 1e-3 * (1.0 + exact.abs()), "{error} of {exact}");
        }
    }
}

/// The last point from `inside` to `outside` that passes `test`, to within an ulp.
fn rim(mut inside: Vec<f32>, mut outside: Vec<f32>, test: impl Fn(&[f32]) -> bool) -> Vec<f32> {
    for _ in 0..40 {
        let middle: Vec<_> = inside.iter().zip(&outside).map(|(a, b)| a.midpoint(*b)).collect();
        let end = if test(&middle) { &mut inside } else { &mut outside };
        *end = middle;
    }
    inside
}

#[test]
fn states_within_ulps_of_a_rim_are_never_falsely_inside() {
    let random = &mut seeded(4);
    for (name, bytes) in shipped() {
        let (certificate, loaded) = (Certificate::from_bytes(&bytes).unwrap(), load(&bytes));
        let ranges = certificate.system.state_ranges();
        let is_within = |state: &[f32], level: f32| {
            let state = widened(state);
            let in_range = state.iter().zip(&ranges).all(|(x, [low, high])| (low..=high).contains(&x));
            in_range && exact_value(&certificate, &state) <= level.into()
        };
        let says = |state: &[f32], level| match loaded.check(state) {
            Verdict::InTrap { reached, .. } if level < loaded.c_max() => reached,
            verdict => verdict.margin().is_some(),
        };
        for level in [loaded.c_max()].into_iter().chain(loaded.c_min()) {
            // An inner set may be too small to hit by chance, so this walks downhill.
            let mut start = random_state(random, &certificate);
            for _ in 0..20_000 {
                let (share, other) = (random.random::<f32>().powi(4), random_state(random, &certificate));
                let next: Vec<_> = start.iter().zip(&other).map(|(s, x)| s + share * (x - s)).collect();
                if loaded.value(&next).is_some_and(|value| loaded.value(&start).is_none_or(|last| value < last)) {
                    start = next;
                }
            }
            assert!(says(&start, level), "{name}");
            let mut answers = [0; 2];
            for _ in 0..150 {
                let far: Vec<_> =
                    random_state(random, &certificate).iter().zip(&start).map(|(x, s)| s + 50.0 * (x - s)).collect();
                let exact = rim(start.clone(), far.clone(), |state| is_within(state, level));
                for mut state in [exact, rim(start.clone(), far, |state| says(state, level))] {
                    for _ in 0..20 {
                        state.iter_mut().for_each(|x| *x = if random.random() { x.next_up() } else { x.next_down() });
                        assert!(!says(&state, level) || is_within(&state, level), "{name} at {state:?}");
                        answers[usize::from(says(&state, level))] += 1;
                    }
                }
            }
            assert!(answers.iter().all(|&count| count > 100), "{name}: {answers:?}");
        }
    }
}
