//! Replays the estimates in `cases.bin`, which are little-endian f32, on the export `replay.words`. It writes each one's place and
//! decision into `answers.bin`, so that a host can compare them, and prints the most that a check and a tick took.
#![no_std]
#![no_main]

use firmware_examples::meter::{Cost, measure};
use firmware_examples::{entry, flash};
use roacert_runtime::integer::{Monitor, Place, Supervisor};
use roacert_runtime::{Decision, format::MAX_STATES};
use semihosting::fs::File;
use semihosting::io::{self, Read, Write};
use semihosting::println;

#[entry]
fn main() -> ! {
    replay().expect("the files can be read and written");
    semihosting::process::exit(0)
}

fn replay() -> io::Result<()> {
    let [mut slot, _] = flash::slots();
    slot.receive("replay.words", 0)?;
    let monitor = Monitor::load(slot.words()).expect("an export in integers");
    let (n, mut supervisor) = (monitor.exponents().len(), Supervisor::new(monitor, 2));

    let (mut cases, mut answers) = (File::open(c"cases.bin")?, File::create(c"answers.bin")?);
    let (mut words, mut worst) = ([[0; 4]; MAX_STATES], [Cost::default(); 3]);
    while cases.read_exact(words[..n].as_flattened_mut()).is_ok() {
        let (state, mut scaled) = (&words.map(f32::from_le_bytes)[..n], [0; MAX_STATES]);
        for ((integer, &x), exponent) in scaled.iter_mut().zip(state).zip(monitor.exponents()) {
            *integer = libm::ldexpf(x, exponent) as i32;
        }
        let (mut place, mut decision) = (Place::Invalid, Decision::Lost);
        let costs = [
            measure(&mut || place = monitor.check(&scaled[..n])),
            measure(&mut || place = monitor.check_f32(state)),
            measure(&mut || decision = supervisor.as_mut().map_or(decision, |supervisor| supervisor.update_f32(state))),
        ];
        worst.iter_mut().zip(costs).for_each(|(worst, cost)| *worst = worst.max(cost));
        let value = monitor.functions().0.at(&scaled[..n]).unwrap_or(u32::MAX);
        answers.write_all([place as u32, decision as u32, value].map(u32::to_le_bytes).as_flattened())?;
    }
    for (name, Cost { instructions, stack }) in ["check,", "check_f32", "tick"].into_iter().zip(worst) {
        println!("{name:<12}{instructions:>9} instructions{stack:>7} bytes of stack");
    }
    Ok(())
}
