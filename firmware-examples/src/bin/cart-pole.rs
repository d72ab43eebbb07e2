//! A reckless controller sends a simulated cart-pole to a point beyond the end of its track, and the
//! supervisor takes over in time. With `--unsupervised`, it crashes.
//!
//! The box is centred on the state and needs no model. The certificate is for a continuous-time
//! controller, so running that controller at 250 Hz is an assumption here, which `pendulum.rs` avoids.
#![no_std]
#![no_main]

use firmware_examples::plant::{Log, advance};
use firmware_examples::{entry, is_unsupervised};
use roacert_runtime::{Certificate, Decision, Kind, MAX_PIECES, Settings, Supervisor};

static CERTIFICATE: &[u8] = include_bytes!("../../../certs/cart-pole.cert");

const PERIOD: f32 = 0.004;
const TRACK_END: f32 = 2.4;
/// Bounds on each state's rate of change, anywhere in the ranges and under any force up to 10 N.
const FASTEST: [f32; 4] = [3.0, 3.0, 11.4, 18.5];

/// The certified controller when `target` is 0.
fn controller([p, theta, v, omega]: [f32; 4], target: f32) -> f32 {
    (p - target + 34.389 * theta + 2.411 * v + 10.704 * omega).clamp(-10.0, 10.0)
}

fn cart_pole([_, theta, v, omega]: [f32; 4], force: f32) -> [f32; 4] {
    let (cart, pole, g) = (1.0, 0.1, 9.81);
    let (sin, cos) = libm::sincosf(theta);
    let a = (force + pole * sin * (omega * omega - g * cos)) / (cart + pole * sin * sin);
    [v, omega, a, g * sin - a * cos]
}

#[entry]
fn main() -> ! {
    let certificate = Certificate::load(CERTIFICATE).expect("a valid certificate");
    assert!(certificate.state_names().eq(["p", "theta", "v", "omega"]));
    // This example reads the true state. With a real estimate, add its error to each radius.
    let radii = &FASTEST.map(|rate| rate * PERIOD);
    let rearm_level = 0.1 * certificate.c_max();
    let settings = Settings { kind: Kind::Basin, radii, rearm_level, dwell: 25, max_pieces: MAX_PIECES };
    let mut supervisor = Supervisor::new(certificate, settings).expect("valid settings");
    supervisor.latch_lost();

    let (mut log, mut state, unsupervised) = (Log::new(PERIOD), [0.0; 4], is_unsupervised());
    for _ in 0..2000 {
        let decision = if unsupervised { Decision::Primary } else { supervisor.update(&state) };
        let force = match decision {
            Decision::Primary => controller(state, 6.0),
            Decision::Recovery => controller(state, 0.0),
            // Nothing is proved now, and the log raises the alarm. But the loop may well recover if it is left to.
            Decision::Lost if state.iter().all(|x| x.is_finite()) => controller(state, 0.0),
            Decision::Lost => 0.0,
        };
        log.tick(decision, &state, certificate.check(&state));
        state = advance(state, PERIOD, |state| cart_pole(state, force));
        if state[0].abs() > TRACK_END {
            log.fail("the cart hit the end of the track");
        }
    }
    log.finish()
}
