//! Simulated basins, against those known in closed form.

use super::{fault, plant, sampled, system};
use crate::common::unit_ball;
use roacert::simulate::{SimulatedBasin, in_basin};
use std::f64::consts::PI;
use std::sync::atomic::{AtomicUsize, Ordering};

const UNIT: [f64; 2] = [-2.0, 2.0];

fn basin(text: &str) -> SimulatedBasin {
    let plant = plant(text);
    plant.basin(&vec![0.0; plant.states()], 8000, || false).unwrap()
}

/// Every state was decided, and the volume is right within its own small error.
#[track_caller]
fn assert_volume(text: &str, volume: f64) {
    let found = basin(text);
    let right = (found.volume - volume).abs() < 3.5 * found.volume_error && found.volume_error < 0.05 * volume;
    assert!(right && found.undecided == 0, "{found:?} for {volume} in {text}");
}

/// The states of a grid over the square are judged as `margin` says: inside where it is positive.
#[track_caller]
fn assert_shape(text: &str, trap: bool, margin: impl Fn(f64, f64) -> f64) {
    let along = |k: u32| -1.99 + 3.98 * f64::from(k) / 23.0;
    let states: Vec<_> = (0..24 * 24).map(|k| [along(k / 24), along(k % 24)]).collect();
    for (inside, [x, y]) in in_basin(&unit_ball(text, trap.then_some(0.1)), &states.concat()).into_iter().zip(states) {
        assert!(inside == (margin(x, y) > 0.0) || margin(x, y).abs() < 2e-3, "{inside} at {x}, {y} in {text}");
    }
}

#[test]
fn a_rate_limited_loop_is_followed_to_its_end() {
    assert_volume(&fault("saturated"), 2000.0);
    // Only two slivers are lost, where the state starts at the end of its range and moves outward.
    assert_volume(&fault("rate-limited"), 2.4 - 0.0025);
    assert_volume(&system(&[("x", UNIT, "clamp(-1e4*x, -1e-4, 1e-4)"), ("y", UNIT, "-1e3*y")]), 16.0);
}

#[test]
fn a_stiff_loop_is_followed_to_its_end_in_any_unit_of_time() {
    assert_volume(&fault("stiff"), 8.0);
    for (slow, fast) in [(1.0, 30.0), (1e-9, 1e-4), (1e6, 1e16)] {
        let (x, y) = (format!("{slow:e}*(x^3 - x)"), format!("{fast:e}*(x - y)"));
        assert_shape(&system(&[("x", UNIT, &x), ("y", UNIT, &y)]), false, |x, _| 1.0 - x.abs());
    }
}

#[test]
fn a_sampled_loop_is_followed_to_its_end_however_short_or_long_its_period() {
    assert_volume(&fault("short-period"), 2.0);
    let delayed = fault("short-period").replace(r#"held=["u"]"#, "delay=1\nheld=[{name=\"u\",range=[-3,3]}]");
    assert_volume(&delayed, 2.0 * 6.0);
    // The fast state is a hundred thousand times faster than the period.
    let fast_plant = sampled(&[("x", UNIT, "x^3 + y"), ("y", UNIT, "1e6*(u - y)")], "-x", 0.1);
    assert_shape(&fast_plant, false, |x, _| 1.0 - x.abs());
}

#[test]
fn many_ticks_at_once_keep_the_effect_of_the_period() {
    // Holding the spring's force for T takes T/2 from the damping, so the unstable cycle has r^2 = 1 - T/(2*0.002).
    let text =
        sampled(&[("x", UNIT, "y + 0.001*x*(x^2 + y^2 - 1)"), ("y", UNIT, "u + 0.001*y*(x^2 + y^2 - 1)")], "-x", 0.002);
    let inside = in_basin(&unit_ball(&text, None), &[0.69, 0.0, 0.725, 0.0]);
    assert_eq!(inside, [true, false]);
}

#[test]
fn a_lightly_damped_loop_is_followed_to_its_end() {
    let light = system(&[("x", UNIT, "y + 0.001*x*(x^2 + y^2 - 1)"), ("y", UNIT, "-x + 0.001*y*(x^2 + y^2 - 1)")]);
    assert_shape(&light, false, |x, y| 1.0 - x.hypot(y));
    // Well damped at rest, but with a damping force that saturates at once.
    let limited = system(&[("x", UNIT, "y"), ("y", UNIT, "-x - clamp(y, -0.001, 0.001)")]);
    assert_shape(&limited, false, |x, y| (2.0 - x.hypot(y)) / 4.0);
}

#[test]
fn a_state_that_settles_elsewhere_is_lost() {
    // Other stable points at 1.5 and -1.5, a band of equilibria, and a stable cycle of radius 1.5.
    assert_volume(&system(&[("x", UNIT, "-x*(x^2 - 1)*(x^2 - 2.25)"), ("y", UNIT, "-1e4*y")]), 8.0);
    assert_volume(&system(&[("x", UNIT, "-x*max(1 - abs(x), 0)")]), 2.0);
    let [x, y] = [("x", "y"), ("y", "-x")].map(|(a, b)| format!("3*{b} - {a}*(x^2 + y^2 - 1)*(x^2 + y^2 - 2.25)"));
    let cycle = system(&[("x", UNIT, &x), ("y", UNIT, &y)]);
    assert_volume(&cycle, PI);
    assert_shape(&cycle, true, |_, _| 1.0);
}

#[test]
fn a_state_that_leaves_late_is_not_in_a_trap() {
    assert_shape(&fault("stiff"), true, |x, _| 1.0 - x.abs());
}

#[test]
fn a_state_that_creeps_up_to_the_end_of_its_range_is_kept() {
    assert_volume(&system(&[("x", UNIT, "0.01*y"), ("y", UNIT, "500*(clamp(-99*x, -2, 2) - y)")]), 16.0);
}

#[test]
fn a_small_basin_is_measured_whole() {
    assert_volume(&fault("wide-range"), 2.0);
    // A thin, slanted ellipse.
    let shrink = "(x^2 + 1e4*(y - x)^2 - 1)";
    let wide = [-1e3, 1e3];
    assert_volume(&system(&[("x", wide, &format!("x*{shrink}")), ("y", wide, &format!("y*{shrink}"))]), PI / 100.0);
    // A star, |xy| < 0.001, whose arms hold most of its area.
    let star = system(&[("x", [-1.0, 1.0], "x*(1e3*abs(x*y) - 1)"), ("y", [-1.0, 1.0], "y*(1e3*abs(x*y) - 1)")]);
    let (found, area) = (basin(&star), 0.004 * (1.0 + 1e3f64.ln()));
    assert!((found.volume - area).abs() < 3.0 * found.volume_error && found.volume_error < 0.15 * area, "{found:?}");
}

#[test]
fn a_stop_never_makes_slow_states_look_lost() {
    // The basin is the unit disc, and its states take far longer to arrive than most others take to leave.
    let plant = plant(&system(&[
        ("x", UNIT, "y + 0.001*x*((x^2 + y^2)^4 - 1)"),
        ("y", UNIT, "-x + 0.001*y*((x^2 + y^2)^4 - 1)"),
    ]));
    let stopped_after = |looks: usize| {
        let asked = AtomicUsize::new(0);
        plant.basin(&[0.0; 2], 1_000_000, || asked.fetch_add(1, Ordering::Relaxed) >= looks).unwrap()
    };
    let (at_once, later) = (stopped_after(0), stopped_after(150));
    assert!(
        at_once.states == 1024 && at_once.undecided > 0 && at_once.volume > PI - 3.0 * at_once.volume_error,
        "{at_once:?}"
    );
    assert!((2000..100_000).contains(&later.states) && later.undecided == 0, "{later:?}");
    assert!((later.volume - PI).abs() < 3.0 * later.volume_error, "{later:?}");
}
