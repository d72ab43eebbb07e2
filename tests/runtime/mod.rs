//! The runtime, its exports, its C API and the firmware examples.

mod boxes;
mod c_api;
mod export;
mod firmware;
mod format;
mod integers;
mod load;
mod model;
mod supervisor;
mod verdict;

use crate::common::{Run, repository, unit_ball};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_verifier::certificate::Certificate;
use roacert_verifier::network::Head;
use std::process::Command;

/// Uses every part of the format: ranged and constant parameters, signals, a constraint, an update, a delay.
const DIGITAL: &str = r#"name = "digital"
states = [{ name = "x", range = [-2, 2], unit = "m" }, { name = "sum", range = ["-pi", "pi"] }]
constraints = ["x + u >= -3"]
parameters = { gain = 1.5, leak = { range = [1, 3] } }
signals = { u = "clamp(-gain*x - sum, -1, 1)", odd = "sin(x) + sqrt(abs(x)) + exp(x) * atan(x) - tanh(x) / ln(3 + cos(x))" }
dynamics = { x = "u - leak*x" }
updates = { sum = "sum + 0.1*x" }
sampling = { period = 0.1, delay = 1, held = [{ name = "u", range = [-1.5, 1.5] }] }
"#;

fn seeded(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

fn load(bytes: &[u8]) -> roacert_runtime::Certificate<'_> {
    roacert_runtime::Certificate::load(bytes).unwrap()
}

/// The name and bytes of each certificate in `certs/`.
fn shipped() -> Vec<(String, Vec<u8>)> {
    certificates_in("certs")
}

/// The same for those that were released in format version 1.
fn version_1() -> Vec<(String, Vec<u8>)> {
    certificates_in("tests/fixtures/v1")
}

fn certificates_in(folder: &str) -> Vec<(String, Vec<u8>)> {
    let paths = std::fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let certificates = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cert"));
    let read =
        |path: std::path::PathBuf| (path.file_stem().unwrap().to_str().unwrap().into(), std::fs::read(path).unwrap());
    let mut all: Vec<_> = certificates.map(read).collect();
    all.sort();
    assert!(all.len() >= 5);
    all
}

/// An unproved certificate with a random network of this shape, over shifted ranges of unlike sizes.
fn with_network(random: &mut Pcg64Mcg, states: usize, widths: &[usize], outputs: usize) -> Certificate {
    let state = |i| format!("{{ name = 'x{i}', range = [{}, {}] }},", -0.25 * (1 << (i % 16)) as f32, 1 << (i % 16));
    let motion = |i| format!("x{i} = '-x{i}'\n");
    let (list, dynamics): (String, String) = (0..states).map(|i| (state(i), motion(i))).unzip();
    let mut certificate = unit_ball(&format!("name = 'random'\nstates = [{list}]\n[dynamics]\n{dynamics}"), None);

    let size = [0.3, 1.0, 5.0][random.random_range(0..3)];
    let (is_linear, has_factor) = (outputs == 1 && random.random(), widths.is_empty() || random.random());
    let mut matrix = |rows, columns| -> Vec<Vec<f32>> {
        (0..rows).map(|_| (0..columns).map(|_| random.random_range(-size..size)).collect()).collect()
    };
    let (network, mut fan_in) = (&mut certificate.network, states);
    for &width in widths {
        network.layers.push(matrix(width, fan_in + 1));
        fan_in = width;
    }
    (network.output_weights, network.offsets) = (matrix(outputs, fan_in), matrix(1, outputs).remove(0));
    network.head = if is_linear { Head::Linear } else { Head::Squares };
    network.factor = matrix(if has_factor { states } else { 0 }, states);
    network.factor.iter_mut().enumerate().for_each(|(i, row)| row[..i].fill(0.0));
    (network.centre, network.scale) =
        certificate.inner_ranges.iter().map(|[low, high]| (0.1 * high, 2.0 / (high - low))).unzip();
    certificate
}

/// Shapes that take every path through the evaluator, up to every limit.
fn shapes(random: &mut Pcg64Mcg) -> Vec<Certificate> {
    let shapes: [(usize, &[usize], usize); 13] = [
        (1, &[], 0),
        (1, &[1], 1),
        (2, &[16], 4),
        (2, &[13], 3),
        (2, &[1024], 1),
        (2, &[6, 7], 4),
        (3, &[10], 1),
        (4, &[5, 9, 3], 2),
        (6, &[32], 8),
        (7, &[], 0),
        (16, &[64, 64, 6], 16),
        (17, &[9], 2),
        (32, &[64, 64, 6], 16),
    ];
    shapes.map(|(states, widths, outputs)| with_network(random, states, widths, outputs)).into()
}

fn random_state(random: &mut Pcg64Mcg, certificate: &Certificate) -> Vec<f32> {
    certificate.inner_ranges.iter().map(|&[low, high]| random.random_range(low..=high)).collect()
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// V in f64, whose error is far below anything that these tests can see. It shares no code with the runtime.
fn exact_value(Certificate { network, .. }: &Certificate, state: &[f64]) -> f64 {
    let dot = |row: &[f32], inputs: &[f64]| widened(row).iter().zip(inputs).map(|(w, x)| w * x).sum::<f64>();
    let z: Vec<_> =
        (0..state.len()).map(|i| (state[i] - f64::from(network.centre[i])) * f64::from(network.scale[i])).collect();
    let hidden = network.layers.iter().fold(z.clone(), |inputs, layer| {
        layer.iter().map(|neuron| (f64::from(neuron[0]) + dot(&neuron[1..], &inputs)).tanh()).collect()
    });
    let outputs =
        network.output_weights.iter().zip(&network.offsets).map(|(row, &at)| dot(row, &hidden) - f64::from(at));
    let head: f64 = outputs.map(|y| if network.head == Head::Squares { y * y } else { y }).sum();
    head + network.factor.iter().map(|row| dot(row, &z).powi(2)).sum::<f64>()
}

/// Runs a command from the repository's root, with the bare-metal targets available.
fn bare_metal(arguments: &[&str]) -> Run {
    Run::of(Command::new(repository("tools/bare-metal")).current_dir(repository("")).args(arguments))
}
