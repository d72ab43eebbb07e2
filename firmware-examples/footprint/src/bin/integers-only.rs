//! Every function in integers, and nothing else.
#![no_std]
#![no_main]

use core::hint::black_box;
use footprint::{Inputs, keep};
use roacert_runtime::integer::{Monitor, Supervisor};

#[unsafe(no_mangle)]
extern "C" fn _start(Inputs { state, .. }: &mut Inputs) {
    let words: &[i32] = black_box(&[]);
    let Ok(monitor) = Monitor::load(words) else { return };
    keep((monitor.check(black_box(words)), monitor.check_f32(state), monitor.products()));
    if let Some(mut supervisor) = black_box(Supervisor::new(monitor, 10)) {
        keep((supervisor.update(black_box(words)), supervisor.update_f32(state)));
    }
}
