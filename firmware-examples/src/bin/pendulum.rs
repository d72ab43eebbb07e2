//! A reckless controller leans a simulated pendulum further than its motor can hold, again and again. Each
//! time the proved rule hands over to the certified controller in time. With `--unsupervised`, it falls.
//!
//! The certificate is for the loop that runs here: 50 Hz, noisy sensors, and each command applied one tick later.
#![no_std]
#![no_main]

use firmware_examples::plant::{Log, advance};
use firmware_examples::{Random, entry, is_unsupervised};
use roacert_runtime::integer::{Monitor, Supervisor};
use roacert_runtime::{Decision, include_words};

const PERIOD: f32 = 0.02;
const TORQUE_LIMIT: f32 = 0.5;
/// The sensors' worst errors in theta and omega.
const NOISE: [f32; 2] = [0.003, 0.03];

fn recovery_controller([theta, omega]: [f32; 2]) -> f32 {
    (-1.977 * theta - 0.976 * omega).clamp(-TORQUE_LIMIT, TORQUE_LIMIT)
}

fn reckless_controller([theta, omega]: [f32; 2]) -> f32 {
    (2.0 * (1.2 - theta) - 0.1 * omega).clamp(-TORQUE_LIMIT, TORQUE_LIMIT)
}

fn pendulum([theta, omega]: [f32; 2], torque: f32) -> [f32; 2] {
    let (mass, length, friction) = (0.15, 0.5, 0.1);
    [omega, (mass * 9.81 * length * libm::sinf(theta) - friction * omega + torque) / (mass * length * length)]
}

#[entry]
fn main() -> ! {
    let monitor =
        Monitor::load(include_words!("../../../examples/handover/pendulum-handover.words")).expect("a valid export");
    let (mut supervisor, unsupervised) = (Supervisor::new(monitor, 10).expect("a hand-over rule"), is_unsupervised());
    supervisor.latch_lost();

    let (mut log, mut random) = (Log::new(PERIOD), Random::default());
    let (mut truth, mut applied) = ([0.0; 2], 0.0);
    for _ in 0..400 {
        let sensed = [0, 1].map(|i| truth[i] + NOISE[i] * random.signed());
        let decision =
            if unsupervised { Decision::Primary } else { supervisor.update_f32(&[sensed[0], sensed[1], applied]) };
        let command = match decision {
            Decision::Primary => reckless_controller(sensed),
            Decision::Recovery => recovery_controller(sensed),
            // Nothing is proved now, and the log raises the alarm. But the loop may well recover if it is left to.
            Decision::Lost if sensed.iter().all(|x| x.is_finite()) => recovery_controller(sensed),
            Decision::Lost => 0.0,
        };

        log.tick(decision, &truth, monitor.check_f32(&[truth[0], truth[1], applied]));
        truth = advance(truth, PERIOD, |state| pendulum(state, applied));
        applied = command;
        if truth[0].abs() > core::f32::consts::FRAC_PI_2 {
            log.fail("the pendulum fell");
        }
    }
    log.finish()
}
