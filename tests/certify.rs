//! `roacert certify`: what it learns, what it refuses, and how it stops.

use crate::common::{Folder, Run, repository, roacert};
use roacert::certify::Stage;
use roacert::{Options, SystemFile, certify};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Outcome, verify};
use serde_json::Value;
use std::sync::atomic::{AtomicBool, Ordering};

/// Certifies `system.toml` into `out.cert`, verifies that file, and returns the summary.
#[track_caller]
fn certified(folder: &Folder, options: &[&str]) -> Value {
    let summary = folder.run(&[&["certify", "system.toml", "-o", "out.cert", "--json"], options].concat());
    let summary = summary.exits(0).json();
    folder.run(&["verify", "out.cert", "--system", "system.toml"]).exits(0);
    summary
}

fn holding(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("system.toml", text);
    folder
}

fn shipped(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("certs/{name}.toml"))).unwrap()
}

fn scalar(rest: &str) -> String {
    format!("name = 'scalar'\nstates = [{{ name = 'x', range = [-2, 2] }}]\n{rest}")
}

/// The share of a fine grid over `[-half, half]^2` that the runtime calls inside, times that square's area.
fn area(bytes: &[u8], half: f32) -> f32 {
    let certificate = roacert::runtime::Certificate::load(bytes).unwrap();
    let place = |index: usize| half * ((index as f32 + 0.5) / 400.0 - 1.0);
    let inside = (0..800 * 800).filter(|k| certificate.check(&[place(k / 800), place(k % 800)]).in_basin());
    inside.count() as f32 * (half / 400.0).powi(2)
}

#[test]
fn van_der_pol_reaches_99_percent_and_repeats_its_bytes() {
    let folder = holding(&shipped("van-der-pol"));
    let summary = certified(&folder, &["--seed", "3"]);
    let first = folder.read("out.cert");
    // The limit cycle that bounds the true basin encloses 13.722.
    assert!((0.99..1.0).contains(&(area(&first, 4.0) / 13.722)), "{}", area(&first, 4.0));
    assert!((summary["volume"].as_f64().unwrap() / 13.722 - 1.0).abs() < 0.03, "{summary}");
    assert!(first.len() <= 1024);

    let text = folder.run(&["certify", "system.toml", "--seed", "3"]).exits(0).stdout;
    assert_eq!(folder.read("system.cert"), first);
    for part in ["of the simulated basin", "limited by", "c_max", "epsilon", "bytes", "continuous-time", "[sampling]"] {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn saturation_constraints_ranged_parameters_and_sampling_keep_their_coverage() {
    let floors =
        [("pendulum", 0.96), ("van-der-pol-obstacle", 0.95), ("pendulum-uncertain", 0.9), ("pendulum-digital", 0.85)];
    for (name, floor) in floors {
        let summary = certified(&holding(&shipped(name)), &[]);
        assert!(summary["coverage"].as_f64().unwrap() > floor, "{name}: {summary}");
    }
}

#[test]
fn the_summary_names_what_limits_the_set() {
    let limit = |rest| certified(&holding(&scalar(rest)), &["--method", "quadratic"])["limited_by"].clone();
    assert_eq!(limit("dynamics.x = '-x + x^3'"), "decrease");
    assert_eq!(limit("dynamics.x = '-x'"), "range");
    assert_eq!(limit("dynamics.x = '-x'\nconstraints = ['x <= 1']"), "constraint");
}

#[test]
fn a_refusal_gives_the_reason_and_leaves_the_output_alone() {
    let refuses = |text: &str, options: &[&str], status, reasons: &[&str]| {
        let folder = holding(text);
        folder.write("system.cert", "the last good one");
        let run = folder.run(&[&["certify", "system.toml"], options].concat()).exits(status);
        reasons.iter().fold(run, |run, reason| run.complains(reason));
        assert_eq!(folder.read("system.cert"), b"the last good one");
    };
    refuses(&shipped("hopf"), &[], 1, &["eigenvalues are 1 + 1i", "--trap"]);
    refuses(&scalar("dynamics.x = '-x^3'"), &[], 1, &["not exponentially stable"]);
    refuses(&scalar("dynamics.x = '1 + x^2'"), &[], 1, &["residual"]);
    refuses(&shipped("unstable-focus"), &["--trap"], 1, &["nothing traps"]);
    refuses(&shipped("balancing-robot-hot"), &[], 1, &["spectral radius is 1.19", "periods up to 0.0013"]);
    refuses(
        &scalar("dynamics.x = 'tanh(9*(p - x))'\nparameters.p.range = [-1.5, 1.5]"),
        &[],
        1,
        &["too far", "--trap"],
    );
    refuses(&scalar("dynamics.x = '-y'"), &[], 2, &["system.toml:3"]);
    refuses(&scalar("dynamics.x = '-x'"), &["--method", "quadratic", "--trap"], 2, &["default method"]);
    refuses(&scalar("dynamics.x = '-x'"), &["-o", "system.toml"], 2, &["overwrite the system file"]);
}

#[test]
fn a_loop_that_only_an_euler_step_calls_stable_is_refused() {
    // One tick multiplies x by e - 2.5 (e - 1) = -1.58. An Euler step multiplies it by 1 + 1 - 2.5 = -0.5.
    let text = scalar("signals.u = '-2.5*x'\ndynamics.x = 'x + u'\nsampling = { period = 1, held = ['u'] }");
    // It is stable while e^T (1 - 2.5) + 2.5 > -1, so up to ln(7/3).
    holding(&text).run(&["certify", "system.toml"]).exits(1).complains("radius is 1.577").complains("up to 0.847");
}

#[test]
fn an_unknown_load_under_a_pi_controller_gets_one_set() {
    let folder = holding(
        "name = 'load'\nstates = [{ name = 'x', range = [-2, 2] }, { name = 'i', range = [-2, 2] }]\n\
         parameters.load.range = [-0.1, 0.1]\ndynamics = { x = 'clamp(-2*x - i, -1, 1) + load', i = 'x' }",
    );
    assert!(certified(&folder, &[])["coverage"].as_f64().unwrap() > 0.8);
    // Both ends' equilibria.
    for state in ["--state=0,-0.1", "--state=0,0.1"] {
        folder.run(&["check", "out.cert", state]).exits(0);
    }
}

#[test]
fn a_learned_trap_holds_the_cycle_and_leaves_out_its_centre() {
    let folder = holding(&shipped("hopf"));
    let summary = certified(&folder, &["--trap"]);
    assert!(summary["coverage"].as_f64().unwrap() > 0.95, "{summary}");
    let bytes = folder.read("out.cert");
    let certificate = roacert::runtime::Certificate::load(&bytes).unwrap();
    for (sin, cos) in (0..100).map(|k| (0.0629 * k as f32).sin_cos()) {
        let value = |radius: f32| certificate.value(&[radius * cos, radius * sin]).unwrap();
        let c_min = certificate.c_min().unwrap();
        assert!(value(1.0) < c_min && value(0.95) > c_min && value(1.05) > c_min);
    }
    folder.run(&["check", "out.cert", "--state", "0,0"]).exits(1);
    for [low, high] in serde_json::from_value::<Vec<[f64; 2]>>(summary["final_bounds"].clone()).unwrap() {
        assert!((-1.1..-1.0).contains(&low) && (1.0..1.1).contains(&high), "{summary}");
    }
}

#[test]
fn an_earlier_network_serves_a_changed_gain_but_not_other_states() {
    let original = shipped("van-der-pol");
    let folder = holding(&original.replace("mu = 1", "mu = 1.1"));
    assert_ne!(folder.read("system.toml"), original.as_bytes());
    folder.copy("certs/van-der-pol.cert");
    assert!(certified(&folder, &["--from", "van-der-pol.cert"])["coverage"].as_f64().unwrap() > 0.98);
    folder.copy("certs/pendulum.cert");
    folder.run(&["certify", "system.toml", "--from", "pendulum.cert"]).exits(2).complains("other states: theta, omega");
}

#[test]
fn a_stop_keeps_the_best_proved_so_far() {
    let (file, stop) = (SystemFile::parse(&shipped("cart-pole")).unwrap(), AtomicBool::new(false));
    let watch = |stage| _ = stop.fetch_or(matches!(stage, Stage::Learning { .. }), Ordering::Relaxed);
    let result = certify(&file, &Options { stop: Some(&stop), progress: Some(&watch), ..Options::default() }).unwrap();
    assert!(result.cut_short && result.volume > 0.0);
    assert_eq!(verify(&result.certificate, &Budget::default()).outcome, Outcome::Proved);
}

/// How far a run gets depends on the machine. It must leave a proved certificate, or say that it has none.
#[track_caller]
fn assert_ended_early(folder: &Folder, run: Run) {
    if run.status == Some(3) {
        run.complains("stopped before anything was proved");
        assert!(!folder.path("system.cert").exists());
    } else {
        assert_eq!(run.exits(0).json()["cut_short"], true);
        let certificate = Certificate::from_bytes(&folder.read("system.cert")).unwrap();
        assert_eq!(verify(&certificate, &Budget::default()).outcome, Outcome::Proved);
    }
}

#[test]
fn a_time_limit_ends_a_long_run() {
    let folder = holding(&shipped("planar-quadrotor"));
    assert_ended_early(&folder, folder.run(&["certify", "system.toml", "--time", "3s", "--json"]));
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_a_long_run() {
    let folder = holding(&shipped("planar-quadrotor"));
    let mut command = std::process::Command::new("timeout");
    command.args(["--preserve-status", "--signal=INT", "4"]).arg(roacert().get_program());
    assert_ended_early(&folder, Run::of(command.args(["certify", "--json"]).arg(folder.path("system.toml"))));
}
