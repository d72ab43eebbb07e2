//! Learning V on burn. Nothing here is trusted: the verifier proves what comes out.

pub mod batch;
pub mod bfgs;
pub mod candidate;
pub mod effort;
pub mod ground;
mod hunt;
pub mod kernel;
pub mod learner;
pub mod objective;
pub mod shape;

#[doc(hidden)]
pub fn knob(name: &str, default: f64) -> f64 {
    static K: std::sync::OnceLock<Vec<(String, f64)>> = std::sync::OnceLock::new();
    let all = K.get_or_init(|| std::env::vars().filter_map(|(k, v)| Some((k, v.parse().ok()?))).collect());
    all.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}
