//! Prints the instructions and stack that each call takes with the certificate named as the argument: the
//! worst over seeded states, from the network's centre, where no neuron takes tanh's short cut, outward.
#![no_std]
#![no_main]

use core::hint::black_box;
use firmware_examples::meter::{Cost, measure};
use firmware_examples::{Random, arguments, entry, flash};
use roacert_runtime::{Certificate, format::MAX_STATES};
use semihosting::println;

const STATES: u8 = 100;

#[entry]
fn main() -> ! {
    let [mut slot, _] = flash::slots();
    let arguments = arguments();
    let path = (&arguments).nth(1).and_then(Result::ok).expect("usage: benchmark FILE.cert");
    slot.receive(path, 0).expect("the certificate can be read");
    let certificate = Certificate::load(slot.bytes()).expect("a certificate");
    let n = certificate.state_count();

    let mut narrow = [0.0; MAX_STATES];
    narrow.iter_mut().zip(certificate.state_ranges()).for_each(|(radius, [low, high])| *radius = 0.01 * (high - low));
    let mut wide = narrow;
    wide[n - 1] *= 15.0;

    // SAFETY: it does nothing. It shows that the meter counts right.
    report("1000 nops", measure(&mut || unsafe { core::arch::asm!(".rept 1000", "nop", ".endr") }));
    report("load", measure(&mut || keep(&Certificate::load(black_box(slot.bytes())))));
    let worst = |name, call: &dyn Fn(&Certificate, &[f32])| report(name, worst_cost(&certificate, call));
    worst("check", &|certificate, state| keep(&certificate.check(state)));
    worst("V and dV/dt", &|certificate, state| keep(&certificate.value_and_v_dot(state)));
    worst("gradient", &|certificate, state| keep(&certificate.gradient(state, &mut black_box([0.0; MAX_STATES])[..n])));
    worst("box, 1 %", &|certificate, state| keep(&certificate.check_box(state, &narrow[..n])));
    worst("box, one radius 15 %", &|certificate, state| keep(&certificate.check_box(state, &wide[..n])));
    semihosting::process::exit(0)
}

fn worst_cost(certificate: &Certificate, call: &dyn Fn(&Certificate, &[f32])) -> Cost {
    let (mut worst, mut random) = (Cost::default(), Random::default());
    for sample in 0..STATES {
        let mut state = [0.0; MAX_STATES];
        let centres = certificate.network().inputs().map(|input| input.centre);
        for ((x, centre), [low, high]) in state.iter_mut().zip(centres).zip(certificate.state_ranges()) {
            let anywhere = 0.5 * (low + high + random.signed() * (high - low));
            *x = centre + (anywhere - centre) * f32::from(sample) / f32::from(STATES);
        }
        let state = &state[..certificate.state_count()];
        worst = worst.max(measure(&mut || call(certificate, state)));
    }
    worst
}

fn keep<T>(result: &T) {
    black_box(result);
}

fn report(name: &str, cost: Cost) {
    println!("{name:<22}{:>9} instructions{:>7} bytes of stack", cost.instructions, cost.stack);
}
