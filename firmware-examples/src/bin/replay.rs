//! Answers the cases in `cases.bin` for `replay.cert`, into `answers.bin`, so that a host can compare bits.
//! A case is a state and its radii, as little-endian f32.
#![no_std]
#![no_main]

use firmware_examples::{entry, flash, record::record};
use roacert_runtime::{Certificate, format::MAX_STATES};
use semihosting::fs::File;
use semihosting::io::{self, Read, Write};

#[entry]
fn main() -> ! {
    replay().expect("the files can be read and written");
    semihosting::process::exit(0)
}

fn replay() -> io::Result<()> {
    let [mut slot, _] = flash::slots();
    slot.receive("replay.cert", 0)?;
    // Let the tests choose the alignment, with padding before the magic bytes.
    let padding = slot.bytes().iter().take_while(|&&byte| byte == 0).count();
    let certificate = Certificate::load(&slot.bytes()[padding..]).expect("a certificate");
    let n = certificate.state_count();

    let (mut cases, mut answers) = (File::open(c"cases.bin")?, File::create(c"answers.bin")?);
    let mut words = [[0; 4]; 2 * MAX_STATES];
    while cases.read_exact(words[..2 * n].as_flattened_mut()).is_ok() {
        let numbers = words.map(f32::from_le_bytes);
        let answer = record(&certificate, &numbers[..n], &numbers[n..2 * n]);
        answers.write_all(answer.map(u32::to_le_bytes).as_flattened())?;
    }
    Ok(())
}
