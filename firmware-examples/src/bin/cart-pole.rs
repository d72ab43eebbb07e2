//! A reckless controller sends a simulated cart-pole to a point beyond the end of its track, and the
//! supervisor takes over in time. With `--unsupervised`, it crashes.
#![no_std]
#![no_main]

use firmware_examples::plant::{Log, advance};
use firmware_examples::{Random, entry, is_unsupervised};
use roacert_runtime::integer::{Monitor, Supervisor};
use roacert_runtime::{Decision, include_words};

const PERIOD: f32 = 0.001;
const TRACK_END: f32 = 2.4;
/// The sensors' worst errors.
const NOISE: [f32; 4] = [0.002, 0.002, 0.02, 0.02];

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
    let monitor =
        Monitor::load(include_words!("../../../examples/handover/cart-pole-handover.words")).expect("a valid export");
    let (mut supervisor, unsupervised) = (Supervisor::new(monitor, 100).expect("a hand-over rule"), is_unsupervised());
    supervisor.latch_lost();

    let (mut log, mut random, mut state) = (Log::new(PERIOD), Random::default(), [0.0; 4]);
    for _ in 0..8000 {
        let sensed = [0, 1, 2, 3].map(|i| state[i] + NOISE[i] * random.signed());
        let decision = if unsupervised { Decision::Primary } else { supervisor.update_f32(&sensed) };
        let force = match decision {
            Decision::Primary => controller(sensed, 6.0),
            Decision::Recovery => controller(sensed, 0.0),
            // Nothing is proved now, and the log raises the alarm. But the loop may well recover if it is left to.
            Decision::Lost if sensed.iter().all(|x| x.is_finite()) => controller(sensed, 0.0),
            Decision::Lost => 0.0,
        };
        log.tick(decision, &state, monitor.check_f32(&state));
        state = advance(state, PERIOD, |state| cart_pole(state, force));
        if state[0].abs() > TRACK_END {
            log.fail("the cart hit the end of the track");
        }
    }
    log.finish()
}
