//! A reference governor. An operator sends a simulated carriage from one end of its track to the other. The firmware
//! moves the setpoint only as far as the certificate allows. With `--unsupervised`, the carriage hits the end stop.
#![no_std]
#![no_main]

use firmware_examples::{entry, is_unsupervised, plant::advance};
use roacert_runtime::Certificate;
use semihosting::{println, process::exit};

static CERTIFICATE: &[u8] = include_bytes!("../../../examples/governor/carriage.cert");

const PERIOD: f32 = 0.01;
const MASS: f32 = 2.0;
const TICKS_A_COMMAND: u16 = 400;
/// Each is one check. The last moves the setpoint a thirty-second of the way to the command.
const TRIES: usize = 6;

/// The setpoint nearest to `command` that is safe to take now. The present one always stays safe, since the set is invariant.
fn govern(certificate: &Certificate, [x, v]: [f32; 2], present: f32, command: f32) -> f32 {
    let mut candidates = core::iter::successors(Some(command), |far| Some(far.midpoint(present))).take(TRIES);
    candidates.find(|&target| certificate.check(&[x, v, target]).in_basin()).unwrap_or(present)
}

#[entry]
fn main() -> ! {
    let (certificate, unsupervised) = (Certificate::load(CERTIFICATE).expect("a valid certificate"), is_unsupervised());
    assert!(certificate.state_names().eq(["x", "v", "target"]) && certificate.setpoint_count() == 1);
    assert!(certificate.period() == Some(PERIOD));

    let (mut state, mut target) = ([0.0; 2], 0.0);
    assert!(certificate.check(&[state[0], state[1], target]).in_basin());
    for command in [-0.5, 0.8, -0.8] {
        let mut held_back = 0;
        for _ in 0..TICKS_A_COMMAND {
            target = if unsupervised { command } else { govern(&certificate, state, target, command) };
            held_back += u16::from(target != command);
            let force = (60.0 * (target - state[0]) - 14.0 * state[1]).clamp(-8.0, 8.0);
            state = advance(state, PERIOD, |[_, v]| [v, force / MASS]);
            if state[0].abs() > 1.0 {
                println!("on the way to {command:.2}, the carriage hit the end stop");
                exit(1)
            }
        }
        println!("sent to {command:.2}: held back for {held_back} ticks, and now at {:.2}", state[0]);
    }
    exit(0)
}
