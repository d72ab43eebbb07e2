//! What the reader's tests share.

use roacert_model::SystemFile;
use roacert_model::graph::{Id, Input};
use roacert_model::system::System;
use roacert_model::system_file::expression_text;
use std::path::{Path, PathBuf};

#[track_caller]
pub fn system(text: &str) -> System {
    match SystemFile::parse(text) {
        Ok(file) => file.system,
        Err(error) => panic!("{error}"),
    }
}

/// A file whose one derivative is the TOML value `rate`.
pub fn with_rate(rate: &str) -> String {
    let head = "name = 'a'\nstates = [{ name = 'x', range = [-1, 1] }]\nparameters = { n = '6/2', 'θ₁' = 0.5 }";
    format!("{head}\n[dynamics]\nx = {rate}\n")
}

pub fn motions(system: &System) -> Vec<String> {
    system.motions().into_iter().map(|node| expression_text(system, node)).collect()
}

pub const SAMPLED: &str = r#"name = "tank"
states = [{ name = "x", range = [0, 4], equilibrium = 1 }, { name = "sum", range = [-1, 1] }]
constraints = ["force <= 9"]
[parameters]
k = 2
load = { range = [1, 3] }
[signals]
force = "u + x"
u = "k*x + sum + load"
[dynamics]
x = "-force"
[updates]
sum = "force"
[sampling]
period = 0.5
held = [{ name = "u" }]
"#;

/// A path from the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The text of `tests/faults/NAME.toml`.
pub fn fault(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/faults/{name}.toml"))).unwrap()
}

/// `marked` must be refused for `cause`, at the place that `§` marks if it has one.
#[track_caller]
pub fn is_refused(marked: &str, cause: &str) {
    let error = SystemFile::parse(&marked.replace('§', "")).map(drop).expect_err(cause);
    assert!(error.message.contains(cause), "{cause:?} is not in {error}");
    if let Some((before, _)) = marked.split_once('§') {
        let line = before.rsplit('\n').next().unwrap();
        assert_eq!(error.position, Some((1 + before.matches('\n').count(), 1 + line.chars().count())), "{error}");
    }
}

/// A file with the states `x` and `y`, these lines of parameters, and the signal `f`.
pub fn with_signal(parameters: &str, f: &str) -> String {
    let states = "[{ name = 'x', range = [-1, 1] }, { name = 'y', range = [-1, 1] }]";
    let head = format!("name = 'a'\nstates = {states}\ndynamics = {{ x = 0, y = 0 }}");
    format!("{head}\n[parameters]\n{parameters}\n[signals]\nf = ''' {f} '''\n")
}

/// The values of `nodes` at a state.
pub fn values(system: &System, nodes: &[Id], state: &[f64]) -> Vec<f64> {
    let input = |node| if let Input::State(i) = node { state[usize::from(i)] } else { f64::NAN };
    system.graph.approximate_at(nodes, input)
}

/// The only signal of [`with_signal`], as a function of the states.
#[track_caller]
pub fn function(parameters: &str, f: &str) -> impl Fn(f64, f64) -> f64 + use<> {
    let system = system(&with_signal(parameters, f));
    assert_eq!(system.signals.len(), 1, "{f}");
    move |x, y| values(&system, &[system.signals[0].node], &[x, y])[0]
}

/// Whether two values agree to twelve digits or twelve places, or are both undefined.
pub fn agree(a: f64, b: f64) -> bool {
    if a.is_finite() && b.is_finite() {
        (a - b).abs() <= 1e-12 * b.abs().max(1.0)
    } else {
        a.is_finite() == b.is_finite()
    }
}
