//! The least that firmware needs.
#![no_std]
#![no_main]

use footprint::{Inputs, keep};
use roacert_runtime::Certificate;

#[unsafe(no_mangle)]
extern "C" fn _start(inputs: &Inputs) {
    if let Ok(certificate) = &Certificate::load(inputs.slot) {
        keep(certificate.check(inputs.state));
    }
}
