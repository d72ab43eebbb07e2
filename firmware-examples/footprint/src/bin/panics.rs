//! Must fail to link, which shows that the other programs would if they could panic.
#![no_std]
#![no_main]

use footprint::{Inputs, keep};

#[unsafe(no_mangle)]
extern "C" fn _start(inputs: &Inputs) {
    keep(inputs.state[0]);
}
