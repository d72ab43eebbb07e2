//! A reckless controller leans a simulated pendulum further than its motor can hold, again and again. Each
//! time the supervisor hands over to the certified controller in time. With `--unsupervised`, it falls.
//!
//! The certificate is for the loop that runs here: 50 Hz, with each command applied one tick later.
#![no_std]
#![no_main]

use firmware_examples::plant::{Log, advance};
use firmware_examples::{Random, entry, is_unsupervised};
use roacert_runtime::{Certificate, Decision, Kind, MAX_PIECES, Settings, Supervisor};

static CERTIFICATE: &[u8] = include_bytes!("../../../certs/pendulum-digital.cert");

const PERIOD: f32 = 0.02;
const TORQUE_LIMIT: f32 = 0.5;
/// The sensors' worst errors in theta and omega.
const NOISE: [f32; 2] = [0.003, 0.03];
/// A period grows those errors to 0.0037 and 0.033, and the rest is for the prediction. The torque is known exactly.
const RADII: [f32; 3] = [0.004, 0.04, 0.0];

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

/// Refuses a certificate for another loop than this one.
fn start_up() -> Supervisor<'static> {
    let certificate = Certificate::load(CERTIFICATE).expect("a valid certificate");
    assert!(certificate.state_names().eq(["theta", "omega", "torque"]));
    assert!(certificate.period() == Some(PERIOD) && certificate.delay() == Some(1));
    for [theta, omega] in [[0.1, 0.0], [0.0, 0.1], [1.0, 1.0], [-1.0, -1.0]] {
        let certified = certificate.signal("torque", &[theta, omega, 0.0]).expect("a signal called torque");
        assert!((recovery_controller([theta, omega]) - certified).abs() < 1e-6, "another controller was certified");
    }
    let rearm_level = 0.1 * certificate.c_max();
    let settings = Settings { kind: Kind::Basin, radii: &RADII, rearm_level, dwell: 10, max_pieces: MAX_PIECES };
    let mut supervisor = Supervisor::new(certificate, settings).expect("valid settings");
    supervisor.latch_lost();
    supervisor
}

#[entry]
fn main() -> ! {
    let (mut supervisor, unsupervised) = (start_up(), is_unsupervised());
    let certificate = *supervisor.certificate();
    let (mut log, mut random) = (Log::new(PERIOD), Random::default());
    let (mut truth, mut applied) = ([0.0; 2], 0.0);
    for _ in 0..400 {
        let sensed = [0, 1].map(|i| truth[i] + NOISE[i] * random.signed());
        let state = [sensed[0], sensed[1], applied];

        // The torque on its way already decides the next theta and omega; only the command is open.
        let wanted = reckless_controller(sensed);
        let mut ahead = [f32::NAN; 3];
        certificate.predict(&state, &mut ahead);
        ahead[2] = wanted;
        let decision = if unsupervised { Decision::Primary } else { supervisor.update_ahead(&state, &ahead) };
        let command = match decision {
            Decision::Primary => wanted,
            Decision::Recovery => recovery_controller(sensed),
            // Nothing is proved now, and the log raises the alarm. But the loop may well recover if it is left to.
            Decision::Lost if sensed.iter().all(|x| x.is_finite()) => recovery_controller(sensed),
            Decision::Lost => 0.0,
        };

        log.tick(decision, &truth, certificate.check(&[truth[0], truth[1], applied]));
        truth = advance(truth, PERIOD, |state| pendulum(state, applied));
        applied = command;
        if truth[0].abs() > core::f32::consts::FRAC_PI_2 {
            log.fail("the pendulum fell");
        }
    }
    log.finish()
}
