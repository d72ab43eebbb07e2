//! Every function of the runtime.
#![no_std]
#![no_main]

use core::hint::black_box;
use footprint::{Inputs, keep};
use roacert_runtime::{Certificate, Kind, Settings, Supervisor, compare_network};

#[unsafe(no_mangle)]
extern "C" fn _start(Inputs { slot, name, state, other, output }: &mut Inputs) {
    let Ok(certificate) = Certificate::load(slot) else { return };
    keep((certificate.name(), certificate.kind(), certificate.fingerprint(), certificate.state_count()));
    keep((certificate.c_max(), certificate.c_min(), certificate.period(), certificate.delay(), certificate.cost()));
    certificate.state_names().chain(certificate.state_units()).for_each(keep);
    certificate.state_ranges().for_each(keep);
    keep((certificate.check(state), certificate.check_box(state, other), certificate.box_pieces(other)));
    keep((certificate.value(state), certificate.v_dot(state), certificate.v_dot_along(state, other)));
    keep((certificate.signal(name, state), certificate.parameter(name)));
    keep(certificate.gradient(state, output));
    keep(certificate.predict(state, output));
    keep(compare_network(slot, name, |state, inputs, outputs| keep((state, inputs, outputs))));
    let settings = black_box(Settings { kind: Kind::Basin, radii: other, rearm_level: 0.5, dwell: 10, max_pieces: 4 });
    if let Ok(mut supervisor) = black_box(Supervisor::new(certificate, settings)) {
        keep((supervisor.update(state), supervisor.update_ahead(state, other)));
    }
}
