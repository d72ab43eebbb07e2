//! Prints the instructions and stack that a supervisor's tick takes with the certificate named as the argument,
//! and with radii of 1 % of the ranges. The state drifts from the network's centre to beyond the ranges, in
//! seeded directions. "Armed" is the worst `Primary` tick on the way. "Worst" also counts every other tick,
//! and a jump from the centre to each of those states.
#![no_std]
#![no_main]

use core::hint::black_box;
use firmware_examples::meter::{Cost, measure};
use firmware_examples::{Random, arguments, entry, flash};
use roacert_runtime::{Certificate, Decision, MAX_PIECES, Settings, Supervisor, format::MAX_STATES};
use semihosting::println;

const DIRECTIONS: u8 = 8;
const STEPS: u8 = 80;

#[entry]
fn main() -> ! {
    let [mut slot, _] = flash::slots();
    let arguments = arguments();
    let path = (&arguments).nth(1).and_then(Result::ok).expect("usage: ticks FILE.cert");
    slot.receive(path, 0).expect("the certificate can be read");
    let certificate = Certificate::load(slot.bytes()).expect("a certificate");
    report("update", certificate, &|supervisor, state, _| supervisor.update(state));
    report("update_ahead", certificate, &|supervisor, state, next| supervisor.update_ahead(state, next));
    semihosting::process::exit(0)
}

type Tick = dyn Fn(&mut Supervisor, &[f32], &[f32]) -> Decision;

fn report(name: &str, certificate: Certificate, tick: &Tick) {
    let (n, mut radii, mut centre) = (certificate.state_count(), [0.0; MAX_STATES], [0.0; MAX_STATES]);
    radii.iter_mut().zip(certificate.state_ranges()).for_each(|(radius, [low, high])| *radius = 0.01 * (high - low));
    let centres = certificate.network().inputs().map(|input| input.centre);
    centre.iter_mut().zip(centres).for_each(|(x, stored)| *x = stored);
    let (kind, rearm_level) = (certificate.kind(), certificate.c_max().next_down());
    let settings = Settings { kind, radii: &radii[..n], rearm_level, dwell: 0, max_pieces: MAX_PIECES };
    let mut at_centre = Supervisor::new(certificate, settings).expect("valid settings");
    let _ = tick(&mut at_centre, &centre[..n], &centre[..n]);

    let (mut armed, mut worst, mut random) = (Cost::default(), Cost::default(), Random::default());
    for _ in 0..DIRECTIONS {
        let stride = radii.map(|radius| radius * random.signed());
        let (mut drifting, mut next) = (at_centre.clone(), centre);
        for _ in 0..STEPS {
            let state = next;
            next.iter_mut().zip(stride).for_each(|(x, stride)| *x += stride);
            let mut decision = Decision::Lost;
            let drift = measure(&mut || decision = tick(&mut drifting, &state[..n], &next[..n]));
            let mut jumping = at_centre.clone();
            let jump = measure(&mut || _ = black_box(tick(&mut jumping, &state[..n], &next[..n])));
            armed = if decision == Decision::Primary { armed.max(drift) } else { armed };
            worst = worst.max(drift).max(jump);
        }
    }
    for (case, cost) in [("armed", armed), ("worst", worst)] {
        println!("{name}, {case}\t{:>9} instructions{:>7} bytes of stack", cost.instructions, cost.stack);
    }
}
