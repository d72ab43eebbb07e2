//! The paper's method and its two quadratic baselines.

use crate::common::{Folder, repository, unit_ball};
use nalgebra::{DMatrix, DVector, dmatrix};
use roacert::certify::Stage;
use roacert::{Certified, Method, Options, SystemFile, certify};
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::enclosure::interval::Ball;
use roacert_verifier::network::Network;
use roacert_verifier::{Budget, Outcome, first_unproved_cube, verify};
use std::sync::atomic::{AtomicBool, Ordering};

/// The solution of `A'P + PA = -I` for Van der Pol.
fn p1() -> DMatrix<f64> {
    dmatrix![1.5, -0.5; -0.5, 1.0]
}

/// Certifies a shipped system through the command line, and verifies the file. Returns it with its volume.
fn certified(name: &str, method: &str) -> (Certificate, f64) {
    let (folder, system) = (Folder::new(), format!("{name}.toml"));
    folder.copy(&format!("certs/{system}"));
    let summary = folder.run(&["certify", &system, "--method", method, "-o", "out.cert", "--json"]).exits(0).json();
    folder.run(&["verify", "out.cert", "--system", &system]).exits(0);
    let certificate = Certificate::from_bytes(&folder.read("out.cert")).unwrap();
    assert_eq!(certificate.method, method);
    (certificate, summary["volume"].as_f64().unwrap())
}

/// The P of a network's quadratic term, in the file's units.
fn quadratic_term(network: &Network) -> DMatrix<f64> {
    let factor = DMatrix::from_fn(2, 2, |i, j| f64::from(network.factor[i][j]) * f64::from(network.scale[j]));
    factor.tr_mul(&factor)
}

/// The exact area of a planar quadratic's set.
fn area(certificate: &Certificate) -> f64 {
    assert!(certificate.network.layers.is_empty());
    std::f64::consts::PI * f64::from(certificate.c_max) / quadratic_term(&certificate.network).determinant().sqrt()
}

/// The paper's method, stopped at its first proof.
fn first_proof(file: &SystemFile, seed: u64) -> Certified {
    let stop = AtomicBool::new(false);
    let watch = |stage| _ = stop.fetch_or(matches!(stage, Stage::Proved { .. }), Ordering::Relaxed);
    let options =
        Options { method: Method::Paper, seed, stop: Some(&stop), progress: Some(&watch), ..Options::default() };
    certify(file, &options).unwrap()
}

fn scalar_system(dynamics: &str) -> String {
    format!("name = \"test\"\nstates = [{{ name = \"x\", range = [-2, 2] }}]\ndynamics = {{ x = \"{dynamics}\" }}\n")
}

#[test]
fn the_quadratic_reaches_the_known_level_on_van_der_pol() {
    let (certificate, _) = certified("van-der-pol", "quadratic");
    assert!((2.3040..=2.30448).contains(&f64::from(certificate.c_max)), "{}", certificate.c_max);
    assert!((quadratic_term(&certificate.network) - p1()).amax() < 1e-6);
}

#[test]
fn the_optimized_quadratic_beats_the_plain_one() {
    for (name, gain) in [("van-der-pol", 1.005), ("quartic", 1.03), ("pendulum", 2.0), ("pendulum-digital", 1.2)] {
        let [plain, optimized] = ["quadratic", "optimized-quadratic"].map(|method| area(&certified(name, method).0));
        assert!(optimized > gain * plain, "{name}: {optimized} against {plain}");
    }
}

#[test]
fn the_papers_method_has_the_papers_form_and_beats_every_quadratic() {
    let (Certificate { network, claim, .. }, volume) = certified("van-der-pol", "paper");
    assert!(volume > 1.05 * certified("van-der-pol", "optimized-quadratic").1, "{volume}");

    let ([neurons], [w2]) = (&network.layers[..], &network.output_weights[..]) else { panic!("one layer, one output") };
    assert_eq!(neurons.len(), 512);
    let w1 = DMatrix::from_fn(512, 2, |j, i| f64::from(neurons[j][1 + i]) * f64::from(network.scale[i]));
    let w2 = DVector::from_column_slice(w2).cast::<f64>();
    let g = w1.tr_mul(&DVector::from_fn(512, |j, _| w2[j] / f64::from(neurons[j][0]).cosh().powi(2)));
    let (stretch, eigenvalues) = (w1.singular_values().max(), p1().symmetric_eigenvalues());
    let alpha = 1.001 * (stretch * w2.norm()).powi(2) / eigenvalues.min();
    assert!(((quadratic_term(&network) + &g * g.transpose()) / alpha - p1()).amax() < 1e-4);

    // No valid C_f is below |A|, the golden ratio, and none that matters is far above it.
    let most = 1.001 / (4.0 * eigenvalues.min() * stretch * 1.618);
    let Claim::Basin { epsilon, .. } = claim else { panic!("a basin") };
    assert!((0.5 * most..most).contains(&f64::from(epsilon)), "{epsilon} against {most}");
}

#[test]
fn a_stopped_run_keeps_a_proved_certificate_that_follows_the_seed() {
    // The torque limit is a corner, but not near the equilibrium.
    let file = SystemFile::read(&repository("certs/pendulum.toml")).unwrap();
    let [first, again, other] = [1, 1, 2].map(|seed| first_proof(&file, seed));
    assert!(first.cut_short);
    assert_eq!(verify(&first.certificate, &Budget::default()).outcome, Outcome::Proved);
    assert_eq!(first.certificate.to_bytes(), again.certificate.to_bytes());
    assert_ne!(first.certificate.to_bytes(), other.certificate.to_bytes());
}

#[test]
fn the_full_proof_has_the_last_word_on_the_level() {
    let file = SystemFile::parse(&scalar_system("-(x - 0.3)*(1 - x)")).unwrap();
    let Certificate { network, c_max, .. } = first_proof(&file, 0).certificate;
    // The grid point at 1.02 is dropped, so the cubes propose too high a level, and the proof lowers it.
    let inside = |x: f64| network.approximate(&[x], &[0.0]).0 <= f64::from(c_max);
    assert!(inside(0.99) && !inside(1.0), "{c_max}");
}

#[test]
fn the_first_cube_with_a_counterexample_is_found() {
    let certificate = unit_ball(&scalar_system("-x + x^3"), None);
    let first = |spans: &[[f64; 2]], epsilon| {
        let cubes: Vec<_> = spans.iter().map(|&[low, high]| vec![Ball::spanning(low, high)]).collect();
        first_unproved_cube(&certificate, &cubes, epsilon, &Budget::default())
    };
    assert_eq!(first(&[[-0.1, 0.1], [0.1, 0.99]], 1e-4), None);
    // These lie above c_max, which must not excuse them.
    assert_eq!(first(&[[-0.1, 0.1], [0.1, 0.99], [1.1, 1.2], [0.2, 0.3], [-1.5, -1.4]], 1e-4), Some(2));
    assert_eq!(first(&[[0.9, 1.1]], 1e-4), Some(0));
    assert_eq!(first(&[[0.9, 1.1]], 1.2), None);
}

#[test]
fn the_papers_method_refuses_what_it_does_not_cover() {
    let folder = Folder::new();
    let refuses = |text: &str, reason: &str| {
        folder.write("system.toml", text);
        folder.run(&["certify", "system.toml", "--method", "paper"]).exits(2).complains(reason);
        assert!(!folder.path("system.cert").exists());
    };
    for corner in ["-x + 0.5*abs(x)", "-x + x*abs(x)", "-x - max(x, 0)", "-x + x*sqrt(x^2)"] {
        refuses(&scalar_system(corner), "twice differentiable");
    }
    refuses(&(scalar_system("-k*x") + "parameters = { k = { range = [1, 2] } }"), "k has a range");
    let sampled = "signals = { u = \"-x\" }\nsampling = { period = 0.1, held = [\"u\"] }";
    refuses(&(scalar_system("u") + sampled), "continuous-time");
    let states = ["x", "y", "z"].map(|name| format!("{{ name = \"{name}\", range = [-1, 1] }}")).join(", ");
    refuses(
        &format!("name = \"test\"\nstates = [{states}]\ndynamics = {{ x = \"-x\", y = \"-y\", z = \"-z\" }}"),
        "50^3",
    );
}
