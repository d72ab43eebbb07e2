//! Chooses the vector instructions at run time.

/// Evaluates `$body` with `$simd` as the best token that `$level` allows. It leaves out SSE4.2, which is the
/// best on few processors now, and would add a third to the build time.
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx512() {
            $body
        } else if let Some($simd) = level.as_avx2() {
            $body
        } else {
            let $simd = level.as_sse2().expect("every x86-64 processor has SSE2");
            $body
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $body);
        result
    }};
}

pub(crate) use with_simd;
