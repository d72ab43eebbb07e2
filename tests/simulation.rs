//! The simulated basin and the linearisation, against known answers.

mod basins;
mod equilibria;

use crate::common::repository;
use roacert::SystemFile;

/// The text of a file in `tests/faults/`.
fn fault(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/faults/{name}.toml"))).unwrap()
}

/// The text of a system whose states are `(name, range, rate)`.
fn system(states: &[(&str, [f64; 2], &str)]) -> String {
    let state = |(name, range, _): &(&str, [f64; 2], &str)| format!("{{ name = {name:?}, range = {range:?} }}");
    let rates: Vec<_> = states.iter().map(|(name, _, rate)| format!("{name} = {rate:?}")).collect();
    let states: Vec<_> = states.iter().map(state).collect();
    format!("name = \"test\"\nstates = [{}]\ndynamics = {{ {} }}\n", states.join(", "), rates.join(", "))
}

/// The same, with `u` held for `period`.
fn sampled(states: &[(&str, [f64; 2], &str)], u: &str, period: f64) -> String {
    format!("{}signals = {{ u = {u:?} }}\nsampling = {{ period = {period:?}, held = [\"u\"] }}\n", system(states))
}

fn plant(text: &str) -> roacert::simulate::Plant {
    roacert::simulate::Plant::try_new(&SystemFile::parse(text).unwrap().system).unwrap()
}
