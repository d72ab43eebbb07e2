//! The supervisor, on `V = |x|^2` with `c_max = 1`.

use super::load;
use crate::common::{FOCUS, unit_ball};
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
    let calm = [(0.4, Recovery), (0.4, Recovery), (0.4, Primary), (1.1, Lost), (0.0, Recovery)];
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
