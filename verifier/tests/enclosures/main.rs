//! Every enclosure against MPFR, on each SIMD level that the machine has.

/// Evaluates `$body` on each level, and collects the results.
macro_rules! on_each_level {
    ($simd:ident => $body:expr) => {
        crate::levels().into_iter().map(|level| fearless_simd::dispatch!(level, $simd => $body)).collect::<Vec<_>>()
    };
}

mod algebra;
mod cases;
mod disturbances;
mod expressions;
mod flow;
mod intervals;
mod models;
mod networks;
mod oracle;
mod policies;
mod regions;

use fearless_simd::Level;

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fn levels() -> Vec<Level> {
    let best = Level::new();
    let (old, new) = (best.as_sse2().map(Level::Sse2), best.as_sse4_2().map(Level::Sse4_2));
    [old, new, best.as_avx2().map(Level::Avx2), best.as_avx512().map(Level::Avx512)].into_iter().flatten().collect()
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
fn levels() -> Vec<Level> {
    vec![Level::new()]
}

#[test]
fn the_levels_include_the_one_that_proofs_use() {
    println!("{:?}", levels());
    assert_eq!(format!("{:?}", levels().last().unwrap()), format!("{:?}", Level::new()));
}
