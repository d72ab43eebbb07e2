//! Watches a simulated oscillator with a trap certificate: it tells when the oscillator has settled on its
//! cycle, and notices in two ways when the amplifier then fails.
#![no_std]
#![no_main]

use firmware_examples::{entry, plant::advance};
use roacert_runtime::{Certificate, Kind, Verdict};
use semihosting::println;

static CERTIFICATE: &[u8] = include_bytes!("../../../certs/hopf.cert");

const PERIOD: f32 = 0.02;
const FAILS_AT: f32 = 8.0;

fn oscillator([x, y]: [f32; 2], gain: f32) -> [f32; 2] {
    let growth = gain - (x * x + y * y);
    [growth * x - y, x + growth * y]
}

#[entry]
fn main() -> ! {
    let certificate = Certificate::load(CERTIFICATE).expect("a valid certificate");
    assert!(certificate.kind() == Kind::Trap && certificate.state_names().eq(["x", "y"]));
    let tolerance = 0.05 * (certificate.c_max() - certificate.c_min().expect("a trap has an inner level"));

    let (mut state, mut last_news, mut agreed) = ([0.4, 0.0], "", true);
    for tick in 0..600u16 {
        let time = f32::from(tick) * PERIOD;
        let gain = if time < FAILS_AT { 1.0 } else { 0.2 };

        let news = match certificate.check(&state) {
            Verdict::InTrap { reached: true, .. } => "settled on the cycle",
            Verdict::InTrap { reached: false, .. } => "off the cycle, in the trap",
            Verdict::InBasin { .. } | Verdict::Outside | Verdict::Invalid => "outside the trap",
        };
        if news != last_news {
            println!("{time:5.2} s  {news}");
            last_news = news;
        }

        // A real device would measure this derivative.
        let measured = certificate.v_dot_along(&state, &oscillator(state, gain));
        let agrees = measured.zip(certificate.v_dot(&state)).is_some_and(|(a, b)| (a - b).abs() <= tolerance);
        if agreed && !agrees {
            println!("{time:5.2} s  the plant disagrees with its model");
            agreed = false;
        }
        state = advance(state, PERIOD, |state| oscillator(state, gain));
    }
    semihosting::process::exit(0)
}
