//! The runtime's Rust API on the host, in nanoseconds for each call.
//!
//! `cargo bench --bench runtime -- van-der-pol` takes names from `certs/`.

use rand::{RngExt, SeedableRng};
use roacert::runtime::Certificate;
use std::hint::black_box;
use std::time::Instant;

const CALLS: usize = 200_000;

fn main() {
    for name in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let bytes =
            std::fs::read(format!("{}/../certs/{name}.cert", env!("CARGO_MANIFEST_DIR"))).expect("a name in certs/");
        let certificate = Certificate::load(&bytes).expect("a certificate");
        let (ranges, mut random): (Vec<_>, _) =
            (certificate.state_ranges().collect(), rand_pcg::Pcg64Mcg::seed_from_u64(0));
        let states: Vec<_> =
            (0..CALLS).flat_map(|_| &ranges).map(|&[low, high]| random.random_range(low..high)).collect();
        let radii: Vec<_> = ranges.iter().map(|[low, high]| 0.01 * (high - low)).collect();
        let time = |call: &str, run: &dyn Fn(&[f32])| {
            let started = Instant::now();
            states.chunks(ranges.len()).for_each(run);
            println!("{name:20} {call:12} {:7} ns", started.elapsed().as_nanos() / CALLS as u128);
        };
        time("load", &|_| _ = black_box(Certificate::load(black_box(&bytes))));
        time("check", &|state| _ = black_box(certificate.check(state)));
        time("V and dV/dt", &|state| _ = black_box(certificate.value_and_v_dot(state)));
        time("box, 1 %", &|state| _ = black_box(certificate.check_box(state, &radii)));
    }
}
