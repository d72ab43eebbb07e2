//! Loading, checking and a supervisor for four states.
#![no_std]
#![no_main]

use core::hint::black_box;
use footprint::{Inputs, keep};
use roacert_runtime::{Certificate, Kind, Settings, Supervisor};

#[unsafe(no_mangle)]
extern "C" fn _start(inputs: &Inputs) {
    let (Ok(certificate), Some(state)) = (Certificate::load(inputs.slot), inputs.state.first_chunk::<4>()) else {
        return;
    };
    let settings =
        black_box(Settings { kind: Kind::Basin, radii: inputs.other, rearm_level: 0.5, dwell: 10, max_pieces: 4 });
    if let Ok(supervisor) = black_box(&mut Supervisor::new(certificate, settings)) {
        keep(supervisor.update(state));
    }
}
