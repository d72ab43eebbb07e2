//! The firmware guide's loop around a simulated pendulum with noisy sensors, over many seeded runs.

use crate::common::repository;
use crate::runtime::{load, seeded};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use roacert_runtime::{Certificate, Decision, Kind, MAX_PIECES, Settings, Supervisor};
use std::f64::consts::TAU;

/// An estimate's error, in units of the sensor's stated error.
#[derive(Clone, Copy, Debug)]
enum Noise {
    Uniform,
    /// With this standard deviation.
    Gaussian(f64),
    /// Always at its bound, and on the same side for ten ticks on average.
    Extreme,
}

impl Noise {
    fn after(self, last: f64, random: &mut Pcg64Mcg) -> f64 {
        match self {
            Self::Uniform => random.random_range(-1.0..1.0),
            Self::Gaussian(deviation) => {
                deviation * (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt() * (TAU * random.random::<f64>()).cos()
            }
            Self::Extreme => last.signum() * if random.random_bool(0.1) { -1.0 } else { 1.0 },
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Loop {
    /// A certificate with a delay is supervised by `update_ahead`, and one without by `update`.
    certificate: &'static str,
    period: f64,
    ticks: u32,
    error: [f64; 2],
    noise: Noise,
    radii: &'static [f32],
    /// Whether `Lost` gives no torque, which a single false alarm at the rim turns into a fall.
    cuts_torque: bool,
}

const GUIDE: Loop = Loop {
    certificate: "pendulum-digital",
    period: 0.02,
    ticks: 300,
    error: [0.003, 0.03],
    noise: Noise::Uniform,
    radii: &[0.004, 0.04, 0.0],
    cuts_torque: true,
};

/// The sensors' error and its growth over a period, with nothing to spare.
const TIGHT: Loop = Loop { radii: &[0.0037, 0.0301, 0.0], ..GUIDE };

/// The radii are the error, plus a period at the greatest rates: 8 rad/s and 55 rad/s^2.
const FAST: Loop =
    Loop { certificate: "pendulum", period: 0.001, ticks: 1000, error: [0.015, 0.15], radii: &[0.023, 0.205], ..GUIDE };

/// The pendulum one period later, by the midpoint rule in f64. It shares nothing with the runtime's model.
fn advance(mut state: [f64; 2], torque: f64, period: f64) -> [f64; 2] {
    let acceleration = |theta: f64, omega: f64| (0.15 * 9.81 * 0.5 * theta.sin() - 0.1 * omega + torque) / 0.0375;
    let steps = (period / 0.0025).ceil();
    let step = period / steps;
    for _ in 0..steps as u32 {
        let [theta, omega] = state;
        let middle = [theta + 0.5 * step * omega, omega + 0.5 * step * acceleration(theta, omega)];
        state = [theta + step * middle[1], omega + step * acceleration(middle[0], middle[1])];
    }
    state
}

struct Pendulum<'a> {
    setup: Loop,
    supervisor: Supervisor<'a>,
    random: Pcg64Mcg,
    truth: [f64; 2],
    applied: f32,
    noise: [f64; 2],
    /// The primary controller's target moves from upright to 1.2 rad at this rate, and starts again at each trip.
    ramp: f32,
    target: f32,
    /// Whether the last estimate was outside the set.
    seemed_outside: bool,
}

impl<'a> Pendulum<'a> {
    fn new(setup: Loop, certificate: Certificate<'a>, seed: u64) -> Self {
        let (radii, rearm_level) = (setup.radii, 0.1 * certificate.c_max());
        let settings = Settings { kind: Kind::Basin, radii, rearm_level, dwell: 10, max_pieces: MAX_PIECES };
        let (supervisor, mut random) = (Supervisor::new(certificate, settings).unwrap(), seeded(seed));
        // From the slowest that trips within a run, to a step.
        let slowest = 2.0 / (setup.period as f32 * setup.ticks as f32);
        let ramp = slowest * 20f32.powf(random.random::<f32>().powi(2)) * if random.random() { 1.0 } else { -1.0 };
        let (truth, noise) = ([0.0; 2], [0.0; 2]);
        Self { setup, supervisor, random, truth, applied: 0.0, noise, ramp, target: 0.0, seemed_outside: false }
    }

    /// Runs one tick, in which `sensor` may spoil the estimate.
    fn tick(&mut self, sensor: impl Fn([f32; 2]) -> [f32; 2]) -> Decision {
        let (setup, certificate) = (self.setup, *self.supervisor.certificate());
        self.noise = self.noise.map(|last| setup.noise.after(last, &mut self.random));
        let [theta, omega] = sensor([0, 1].map(|i| (self.truth[i] + setup.error[i] * self.noise[i]) as f32));
        let state = &[theta, omega, self.applied][..certificate.state_count()];
        self.seemed_outside = !certificate.check(state).in_basin();

        self.target = (self.target + self.ramp * setup.period as f32).clamp(-1.2, 1.2);
        let wanted = (2.0 * (self.target - theta) - 0.3 * omega - 0.736 * theta.sin()).clamp(-0.5, 0.5);
        let is_delayed = certificate.delay() == Some(1);
        let decision = if is_delayed {
            let mut ahead = [f32::NAN; 3];
            certificate.predict(state, &mut ahead);
            ahead[2] = wanted;
            self.supervisor.update_ahead(state, &ahead)
        } else {
            self.supervisor.update(state)
        };
        let recovery = (-1.977 * theta - 0.976 * omega).clamp(-0.5, 0.5);
        let command = match decision {
            Decision::Primary => wanted,
            Decision::Recovery => recovery,
            Decision::Lost if setup.cuts_torque || recovery.is_nan() => 0.0,
            Decision::Lost => recovery,
        };
        if decision != Decision::Primary {
            self.target = 0.0;
        }
        self.truth = advance(self.truth, f64::from(if is_delayed { self.applied } else { command }), setup.period);
        self.applied = command;
        decision
    }
}

/// In how many runs each thing happened.
#[derive(Debug, Default)]
struct Tally {
    tripped: u64,
    seemed_outside: u64,
    lost: u64,
    fell: u64,
}

fn frozen(setup: Loop) -> Vec<u8> {
    std::fs::read(repository(&format!("tests/fixtures/v1/{}.cert", setup.certificate))).unwrap()
}

fn tally(setup: Loop, runs: u64) -> Tally {
    let (bytes, mut tally) = (frozen(setup), Tally::default());
    let certificate = load(&bytes);
    for seed in 0..runs {
        let mut pendulum = Pendulum::new(setup, certificate, seed);
        let (mut tripped, mut seemed_outside, mut lost, mut fell) = (false, false, false, false);
        let mut last = Decision::Recovery;
        for _ in 0..setup.ticks {
            let decision = pendulum.tick(|estimate| estimate);
            assert!(decision != Decision::Primary || !pendulum.seemed_outside);
            tripped |= last == Decision::Primary && decision != last;
            seemed_outside |= pendulum.seemed_outside;
            lost |= decision == Decision::Lost;
            fell |= pendulum.truth[0].abs() > 2.0;
            last = decision;
        }
        tally.tripped += u64::from(tripped);
        tally.seemed_outside += u64::from(seemed_outside);
        tally.lost += u64::from(lost);
        tally.fell += u64::from(fell);
    }
    println!("{runs} runs, {:?} noise, radii {:?}: {tally:?}", setup.noise, setup.radii);
    assert!(tally.tripped > runs * 9 / 10, "the primary controller is too tame: {tally:?}");
    tally
}

#[track_caller]
fn assert_never_lost(setup: Loop, runs: u64) {
    let noises = [Noise::Uniform, Noise::Gaussian(0.4), Noise::Extreme];
    let tallies = noises.map(|noise| tally(Loop { noise, ..setup }, runs));
    assert!(tallies.iter().all(|tally| tally.lost == 0 && tally.fell == 0), "{tallies:?}");
    assert!(tallies.iter().any(|tally| tally.seemed_outside > 5), "the noise is too tame: {tallies:?}");
}

#[test]
fn noise_never_drops_the_guides_pendulum() {
    assert_never_lost(GUIDE, 1000);
}

#[test]
fn noise_never_drops_it_with_the_least_radii() {
    assert_never_lost(TIGHT, 1000);
}

#[test]
fn noise_never_drops_it_with_a_box_about_the_present_state() {
    assert_never_lost(FAST, 400);
}

#[test]
fn radii_for_four_deviations_cover_gaussian_noise() {
    let tally = tally(Loop { noise: Noise::Gaussian(1.0), radii: &[0.015, 0.133, 0.0], ..GUIDE }, 1000);
    assert!(tally.lost == 0 && tally.fell == 0, "{tally:?}");
}

/// Pendulums at all stages of being pushed and recovering.
fn under_way(setup: Loop, certificate: Certificate<'_>) -> impl Iterator<Item = Pendulum<'_>> {
    (0..100).map(move |seed| {
        let mut pendulum = Pendulum::new(Loop { cuts_torque: false, ..setup }, certificate, seed);
        (0..pendulum.random.random_range(0..setup.ticks)).for_each(|_| _ = pendulum.tick(|estimate| estimate));
        pendulum
    })
}

#[test]
fn a_blow_that_knocks_it_out_of_the_set_is_reported_at_once() {
    for setup in [GUIDE, FAST] {
        for mut pendulum in under_way(setup, load(&frozen(setup))) {
            // Beyond 0.75 rad the motor can't lift it, so nothing that moves outward there is in the set.
            let [theta, omega] = [1.2..2.9, 1.0..7.9].map(|range| pendulum.random.random_range(range));
            pendulum.truth = [theta, omega].map(|x| x * f64::from(pendulum.ramp.signum()));
            assert_eq!(pendulum.tick(|estimate| estimate), Decision::Lost, "{theta}, {omega}");
        }
    }
}

#[test]
fn a_gentle_push_over_the_rim_is_reported_long_before_it_falls() {
    for mut pendulum in under_way(GUIDE, load(&frozen(GUIDE))) {
        pendulum.truth = [0.75, 0.05];
        pendulum.applied = -0.5;
        assert!((0..100).any(|_| pendulum.tick(|estimate| estimate) == Decision::Lost));
        assert!(pendulum.truth[0] < 0.85, "{:?}", pendulum.truth);
    }
}

#[test]
fn a_failed_sensor_is_reported_at_once_and_a_latch_keeps_the_primary_controller_out() {
    for setup in [GUIDE, FAST] {
        let (faults, mut upright) = ([f32::NAN, f32::INFINITY, 100.0, -9.0].into_iter().cycle(), 0);
        for (mut pendulum, fault) in under_way(setup, load(&frozen(setup))).zip(faults) {
            pendulum.supervisor.latch_lost();
            assert_eq!(pendulum.tick(|[theta, _]| [theta, fault]), Decision::Lost);
            assert!((0..setup.ticks).all(|_| pendulum.tick(|estimate| estimate) == Decision::Lost));
            upright += u32::from(pendulum.truth[0].abs() < 0.75);
        }
        // The guide's loop keeps the recovery controller running, so only a wrong command at the very rim is fatal.
        assert!(upright >= 90, "{upright}");
    }
}
