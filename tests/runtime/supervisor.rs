//! The supervisor, on `V = |x|^2` with `c_max = 1`.

mod closed_loop;

use super::{load, seeded, shipped};
use crate::common::{FOCUS, unit_ball};
use rand::RngExt;
use roacert_runtime::Decision::{Lost, Primary, Recovery};
use roacert_runtime::{Decision, Kind, MAX_PIECES, Settings, SettingsError, Supervisor};

const SETTINGS: Settings =
    Settings { kind: Kind::Basin, radii: &[0.1, 0.0], rearm_level: 0.25, dwell: 2, max_pieces: MAX_PIECES };

#[track_caller]
fn assert_decides(settings: Settings, script: &[(f32, Decision)]) {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let mut supervisor = Supervisor::new(load(&bytes), settings).unwrap();
    let decided: Vec<_> = script.iter().map(|&(x, _)| (x.to_bits(), supervisor.update(&[x, 0.0]))).collect();
    assert_eq!(decided, script.iter().map(|&(x, decision)| (x.to_bits(), decision)).collect::<Vec<_>>());
}

#[test]
fn it_trips_while_still_inside_and_rearms_after_an_unbroken_dwell() {
    let start = [(0.0, Recovery), (0.0, Recovery), (0.0, Primary), (0.89, Primary)];
    let trip = [(0.91, Recovery), (0.89, Recovery), (0.51, Recovery), (0.51, Recovery), (0.51, Recovery)];
    let broken = [(0.4, Recovery), (0.4, Recovery), (0.6, Recovery), (0.4, Recovery), (f32::NAN, Lost)];
    let calm = [(0.4, Recovery), (0.4, Recovery), (0.4, Primary), (1.5, Lost), (0.0, Recovery)];
    assert_decides(SETTINGS, &[&start[..], &trip, &broken, &calm].concat());
}

#[test]
fn it_never_arms_with_a_box_that_is_not_inside() {
    let settings = Settings { radii: &[0.6, 0.0], dwell: 0, ..SETTINGS };
    assert_decides(settings, &[(0.45, Recovery), (0.45, Recovery), (0.3, Primary), (0.45, Recovery), (0.3, Primary)]);
}

#[test]
fn looking_ahead_judges_the_prediction() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let mut supervisor = Supervisor::new(load(&bytes), Settings { dwell: 0, ..SETTINGS }).unwrap();
    let script = [(0.0, 0.8), (0.95, 0.8), (0.0, 0.95), (0.0, 0.0), (0.0, f32::NAN), (0.0, 0.0), (f32::NAN, 0.0)];
    let decided = script.map(|(now, next)| supervisor.update_ahead(&[now, 0.0], &[next, 0.0]));
    assert_eq!(decided, [Primary, Primary, Recovery, Primary, Recovery, Primary, Lost]);
}

#[test]
fn an_estimate_is_lost_only_when_its_error_cannot_explain_it() {
    // By the tangent, three radii take V from x^2 to x^2 - 0.6 x, which is 1 at x = 1.344.
    let settings = Settings { dwell: 0, ..SETTINGS };
    let recovery = [(0.0, Primary), (0.89, Primary), (1.05, Recovery), (1.34, Recovery), (1.35, Lost), (1.2, Recovery)];
    assert_decides(settings, &recovery);
    assert_decides(settings, &[(-1.34, Recovery), (0.0, Primary), (-1.35, Lost), (f32::INFINITY, Lost)]);
    assert_decides(Settings { radii: &[0.0, 0.1], ..settings }, &[(0.0, Primary), (1.01, Lost)]);
}

#[test]
fn the_same_holds_where_a_range_ends_the_set() {
    let bytes = unit_ball(&FOCUS.replace("[-2, 2]", "[-0.5, 0.5]"), None).to_bytes();
    let mut supervisor = Supervisor::new(load(&bytes), SETTINGS).unwrap();
    let decided = [[0.79, 0.0], [0.81, 0.0], [-0.79, 0.0], [-0.81, 0.0], [0.0, 0.51]].map(|x| supervisor.update(&x));
    assert_eq!(decided, [Recovery, Lost, Recovery, Lost, Lost]);
}

#[test]
fn a_stale_prediction_does_not_hide_a_state_that_is_outside() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let states: [(&[f32], _); 6] = [
        (&[100.0, 100.0], Lost),
        (&[1.0, 0.0], Recovery),
        (&[0.89, 0.5], Recovery),
        (&[0.89, f32::NAN], Lost),
        (&[0.89], Lost),
        (&[0.89, 0.0, 0.0], Lost),
    ];
    for (state, decision) in states {
        let mut supervisor = Supervisor::new(load(&bytes), Settings { dwell: 0, ..SETTINGS }).unwrap();
        assert_eq!(supervisor.update_ahead(&[0.0, 0.0], &[0.89, 0.0]), Primary);
        assert_eq!(supervisor.update_ahead(state, &[0.0, 0.0]), decision, "{state:?}");
    }
}

#[test]
fn on_every_shipped_set_primary_means_inside_and_lost_means_outside() {
    let (random, mut near_misses) = (&mut seeded(20), 0);
    for (name, bytes) in shipped() {
        let certificate = load(&bytes);
        let ranges: Vec<_> = certificate.state_ranges().collect();
        let radii: Vec<_> = ranges.iter().map(|[low, high]| 0.002 * (high - low)).collect();
        let rearm_level = certificate.c_max().next_down();
        let settings = Settings { kind: certificate.kind(), radii: &radii, rearm_level, dwell: 0, max_pieces: 1 };
        let mut supervisor = Supervisor::new(certificate, settings).unwrap();
        let is_inside = |state: &[f32]| certificate.check(state).margin().is_some();
        let mut anywhere = || ranges.iter().map(|&[low, high]| random.random_range(low..high)).collect::<Vec<_>>();
        let mut predicted = (0..1_000_000).map(|_| anywhere()).find(|state| is_inside(state)).unwrap();
        // The prediction wanders about the set, along its rim, and the estimate scatters around it.
        for _ in 0..3000 {
            let mut moved = |reach: f32| -> Vec<f32> {
                predicted
                    .iter()
                    .zip(&radii)
                    .map(|(x, radius)| x + radius * random.random_range(-reach..reach))
                    .collect()
            };
            let (state, next) = (moved(2.0), moved(6.0));
            match supervisor.update_ahead(&state, &next) {
                Primary => assert!(is_inside(&state) && is_inside(&next), "{name}: {state:?}"),
                Recovery => near_misses += u32::from(!is_inside(&state)),
                Lost => assert!(!is_inside(&state), "{name}: {state:?}"),
            }
            predicted = if is_inside(&next) { next } else { predicted };
        }
    }
    assert!(near_misses > 100, "{near_misses}");
}

#[test]
fn a_latched_loss_lasts_until_a_reset() {
    let bytes = unit_ball(FOCUS, None).to_bytes();
    let mut supervisor = Supervisor::new(load(&bytes), Settings { dwell: 1, ..SETTINGS }).unwrap();
    let decide = |supervisor: &mut Supervisor, script: [f32; 4]| script.map(|x| supervisor.update(&[x, 0.0]));
    assert_eq!(decide(&mut supervisor, [1.9, 0.0, 0.0, 1.9]), [Lost, Recovery, Primary, Lost]);
    supervisor.latch_lost();
    for fault in [1.9, f32::NAN] {
        assert_eq!(decide(&mut supervisor, [0.0; 4]), [Lost; 4]);
        supervisor.reset();
        assert_eq!(decide(&mut supervisor, [0.0, 0.0, 1.1, fault]), [Recovery, Primary, Recovery, Lost]);
    }
    assert_eq!(decide(&mut supervisor, [0.0; 4]), [Lost; 4]);
}

#[test]
fn unsuitable_settings_are_refused() {
    let (basin, trap) = (unit_ball(FOCUS, None).to_bytes(), unit_ball(FOCUS, Some(0.1)).to_bytes());
    let refusal = |bytes, settings| Supervisor::new(load(bytes), settings).err();
    assert_eq!(refusal(&trap, SETTINGS), Some(SettingsError::Kind));
    assert_eq!(refusal(&trap, Settings { kind: Kind::Trap, ..SETTINGS }), None);
    for radii in [&[0.1][..], &[0.1, -0.1], &[0.1, f32::NAN]] {
        assert_eq!(refusal(&basin, Settings { radii, ..SETTINGS }), Some(SettingsError::Radii));
    }
    for rearm_level in [1.0, f32::NAN, f32::NEG_INFINITY] {
        assert_eq!(refusal(&basin, Settings { rearm_level, ..SETTINGS }), Some(SettingsError::RearmLevel));
    }
}
