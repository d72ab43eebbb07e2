//! A reckless pilot holds a simulated quadrotor at a steep bank, and the supervisor takes over in time.
//! With `--unsupervised`, the drone flies into the wall.
#![no_std]
#![no_main]

use firmware_examples::plant::{Log, advance};
use firmware_examples::{entry, is_unsupervised};
use roacert_runtime::integer::{Monitor, Supervisor};
use roacert_runtime::{Decision, include_words};

const PERIOD: f32 = 0.002;
const WALL: f32 = 2.0;
const MASS: f32 = 0.027;
const GRAVITY: f32 = 9.81;

type State = [f32; 12];

/// The four thrusts. The certified controller has no `bank`. A pilot who asks for one gives up holding y.
fn controller([x, y, z, vx, vy, vz, phi, theta, psi, p, q, r]: State, bank: Option<f32>) -> [f32; 4] {
    let lift = MASS * GRAVITY / 4.0 - 0.06 * z - 0.041352 * vz;
    let roll = bank.map_or(0.02 * y + 0.018138 * vy, |bank| 0.05616 * bank) - 0.05616 * phi - 0.0045044 * p;
    let pitch = -0.02 * x - 0.018138 * vx - 0.05616 * theta - 0.0045044 * q;
    let yaw = -0.02 * psi - 0.0058005 * r;
    [-roll - pitch - yaw, -roll + pitch + yaw, roll + pitch - yaw, roll - pitch + yaw]
        .map(|share| (lift + share).clamp(0.0, 0.149))
}

fn quadrotor([_, _, _, vx, vy, vz, phi, theta, psi, p, q, r]: State, [f1, f2, f3, f4]: [f32; 4]) -> State {
    let (arm, drag, across, upright) = (0.028, 0.0251, 1.4e-5, 2.17e-5);
    let [(sin_phi, cos_phi), (sin_theta, cos_theta), (sin_psi, cos_psi)] = [phi, theta, psi].map(libm::sincosf);
    let (push, turn) = ((f1 + f2 + f3 + f4) / MASS, (q * sin_phi + r * cos_phi) / cos_theta);
    [
        vx,
        vy,
        vz,
        push * (cos_phi * sin_theta * cos_psi + sin_phi * sin_psi),
        push * (cos_phi * sin_theta * sin_psi - sin_phi * cos_psi),
        push * cos_phi * cos_theta - GRAVITY,
        p + sin_theta * turn,
        q * cos_phi - r * sin_phi,
        turn,
        ((across - upright) * q * r + arm * (f3 + f4 - f1 - f2)) / across,
        ((upright - across) * p * r + arm * (f2 + f3 - f1 - f4)) / across,
        drag * (f2 + f4 - f1 - f3) / upright,
    ]
}

#[entry]
fn main() -> ! {
    let monitor = Monitor::load(include_words!("../../../examples/drone/drone-digital.words")).expect("a valid export");
    let (mut supervisor, unsupervised) = (Supervisor::new(monitor, 100).expect("a hand-over rule"), is_unsupervised());
    supervisor.latch_lost();

    let (mut log, mut state) = (Log::new(PERIOD), [0.0; 12]);
    for _ in 0..1500 {
        let decision = if unsupervised { Decision::Primary } else { supervisor.update_f32(&state) };
        let thrusts = controller(state, (decision == Decision::Primary).then_some(0.9));
        log.tick(decision, &state, monitor.check_f32(&state));
        state = advance(state, PERIOD, |state| quadrotor(state, thrusts));
        if state[1].abs() > WALL {
            log.fail("the drone hit the wall");
        }
    }
    log.finish()
}
