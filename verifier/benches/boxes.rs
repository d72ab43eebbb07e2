//! Boxes per second for each SIMD level and number of threads.
//!
//! `cargo bench -p roacert-verifier --bench boxes -- cart-pole` takes names from `certs/`.

use roacert_verifier::{Budget, certificate::Certificate, verify};
use std::time::Instant;

/// A longer proof is timed on its start.
const BOXES: u64 = 3_000_000;

fn main() {
    let cores = rayon::current_num_threads();
    for name in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let bytes =
            std::fs::read(format!("{}/../certs/{name}.cert", env!("CARGO_MANIFEST_DIR"))).expect("a name in certs/");
        let certificate = Certificate::from_bytes(&bytes).expect("a certificate");
        for (level, baseline_simd, threads) in [("baseline", true, 1), ("best", false, 1), ("best", false, cores)] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads");
            let (started, mut boxes) = (Instant::now(), 0);
            while started.elapsed().as_secs() < 1 {
                boxes += pool
                    .install(|| verify(&certificate, &Budget { boxes: BOXES, baseline_simd, ..Budget::default() }))
                    .boxes;
            }
            let rate = boxes as f64 / started.elapsed().as_secs_f64();
            println!("{name:20} {level:8} SIMD, {threads} thread(s): {rate:9.0} boxes/s");
        }
    }
}
