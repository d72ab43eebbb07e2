//! `roacert certify`: what it learns, what it refuses, and how it stops.

use crate::common::{Folder, Run, repository, roacert, unit_ball};
use roacert::certify::{BadRequest, CertifyError, Stage, volume};
use roacert::{CertificateFile, Certified, Method, Options, SystemFile, certify};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::graph::Node;
use roacert_verifier::system::{Motion, System};
use roacert_verifier::{Budget, Outcome, verify};
use serde_json::Value;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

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
    assert!(text.contains("volume      13.") && text.contains(" 99.") && !text.contains("cut short"), "{text}");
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

/// The signal follows the first report of a proof, so nothing depends on how far the run has come.
#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_long_run_and_spares_the_larger_set_that_it_started_from() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    let folder = holding(&shipped("planar-quadrotor"));
    let old = folder.write("system.cert", std::fs::read(repository("certs/planar-quadrotor.cert")).unwrap());
    let before = folder.read("system.cert");
    let mut command = roacert();
    command.args(["certify", "--json", "--threads", "1", "--from"]).arg(&old).arg(folder.path("system.toml"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("proved so far")));
    Run::of(Command::new("sh").args(["-c", "kill -INT $0", &child.id().to_string()])).exits(0);
    let output = child.wait_with_output().unwrap();

    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.success() && summary["cut_short"] == true && summary["kept"]["reason"] == "larger",
        "{summary}"
    );
    assert!(folder.read("system.cert") == before);
    assert!(summary["output"].as_str().unwrap().ends_with("system.cut-short.cert"), "{summary}");
    folder.run(&["verify", "system.cut-short.cert", "--system", "system.toml"]).exits(0);
}

#[test]
fn a_limit_that_is_never_felt_changes_nothing() {
    let file = SystemFile::parse(&shipped("pendulum")).unwrap();
    for method in [Method::Default, Method::OptimizedQuadratic] {
        let [free, limited] = [None, Some(Duration::from_secs(10_000_000))]
            .map(|time| certify(&file, &Options::new().method(method).time(time)).unwrap());
        assert!(!free.cut_short && !limited.cut_short);
        assert!(free.certificate.to_bytes() == limited.certificate.to_bytes());
    }
}

#[test]
fn a_stop_at_any_stage_is_reported() {
    let file = SystemFile::parse(&scalar("dynamics.x = '0.5*x - x^3'")).unwrap();
    let stages: [fn(Stage) -> bool; 2] =
        [|stage| matches!(stage, Stage::Simulating), |stage| matches!(stage, Stage::Proved { .. })];
    for (is_time, proves) in stages.into_iter().zip([false, true]) {
        let stop = AtomicBool::new(false);
        let watch = |stage| _ = stop.fetch_or(is_time(stage), Ordering::Relaxed);
        match certify(&file, &Options::new().trap(true).stop(&stop).progress(&watch)) {
            Ok(certified) => assert!(proves && certified.cut_short),
            Err(error) => assert!(!proves && matches!(error, CertifyError::Stopped), "{error}"),
        }
    }
}

#[test]
fn printed_bounds_and_levels_are_rounded_the_safe_way() {
    let folder = Folder::new();
    folder.copy("tests/faults/pressure.toml");
    let text = folder.run(&["certify", "pressure.toml", "--trap"]).exits(0).stdout;
    let numbers = |row: &str| -> Vec<f64> {
        let line = text.lines().find(|line| line.trim_start().starts_with(row)).unwrap();
        line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
    };
    // The load settles p anywhere from 101297 to 101303.
    let ends = numbers("ends with");
    assert!((101_280.0..=101_297.0).contains(&ends[0]) && (101_303.0..101_320.0).contains(&ends[1]), "{text}");
    let bytes = folder.read("pressure.cert");
    let stored = roacert::runtime::Certificate::load(&bytes).unwrap();
    assert!(numbers("c_max")[0] <= stored.c_max().into(), "{text}");
    assert!(numbers("c_min")[0] >= stored.c_min().unwrap().into(), "{text}");
    // No sampled state was left out, which does not show that none is.
    assert!(text.contains("over 99.9"), "{text}");
}

#[test]
fn volumes_lie_within_their_standard_errors_however_small() {
    // The volumes of unit balls.
    for (states, reach, exact) in
        [(2, 2.0, std::f64::consts::PI), (2, 1e5, std::f64::consts::PI), (16, 3.0, 0.235_330_6), (32, 1.0, 4.303_07e-6)]
    {
        let names = || (0..states).map(|i| format!("x{i}"));
        let ranges: String = names().map(|x| format!("{{ name = '{x}', range = [-{reach}, {reach}] }},")).collect();
        let rates: String = names().map(|x| format!("dynamics.{x} = '-{x}'\n")).collect();
        let ball =
            Certificate { error_bound: 0.0, ..unit_ball(&format!("name = 'b'\nstates = [{ranges}]\n{rates}"), None) };
        let found = volume(&roacert::runtime::Certificate::load(&ball.to_bytes()).unwrap());
        assert!((found.value - exact).abs() < 3.0 * found.error && found.error < 0.2 * exact, "{found:?} for {exact}");
    }
}

#[test]
fn the_json_is_the_librarys_report_and_a_dash_leaves_stdout_to_the_certificate() {
    let text = scalar("dynamics.x = '-x + x^3'");
    let folder = holding(&text);
    let mut command = roacert();
    command.args(["certify", "--method", "quadratic", "--json", "-o", "-"]).arg(folder.path("system.toml"));
    let output = command.output().unwrap();
    let mut summary: serde_json::Map<String, Value> = serde_json::from_slice(&output.stderr).unwrap();
    let keys = "blocked_at blocked_by boxes bytes c_max c_min claim coverage coverage_error cut_short epsilon equilibrium \
                final_bounds kept least_coverage left_out limited_by output period primary_share reach recovery seconds simulated_reach volume volume_error";
    assert_eq!(summary.keys().cloned().collect::<Vec<_>>().join(" "), keys);

    let certified = certify(&SystemFile::parse(&text).unwrap(), &Options::new().method(Method::Quadratic)).unwrap();
    assert_eq!(output.stdout, certified.certificate.to_bytes());
    summary.retain(|key, _| !["kept", "output", "seconds"].contains(&&**key));
    assert_eq!(
        Value::from(summary),
        serde_json::from_str::<Value>(&serde_json::to_string(&certified).unwrap()).unwrap()
    );

    let obligation = roacert_verifier::Obligation::Faces;
    let stages =
        [Stage::Simulating, Stage::Proving(roacert_verifier::Progress { obligation, boxes: 1, expected_boxes: 2 })];
    assert_eq!(
        serde_json::to_string(&stages).unwrap(),
        r#"[{"stage":"simulating"},{"stage":"proving","obligation":"faces","boxes":1,"expected_boxes":2}]"#
    );
}

#[track_caller]
fn refusal(file: &SystemFile, options: &Options) -> BadRequest {
    match certify(file, options) {
        Err(CertifyError::BadRequest(request)) => request,
        other => panic!("not refused: {other:?}"),
    }
}

/// Copies of a system, each spoiled in a way that no file could describe.
pub fn malformed(good: &System) -> Vec<System> {
    let spoilers: &[fn(&mut System)] = &[
        |system| system.states[0].range.reverse(),
        |system| system.states.clear(),
        |system| system.states.truncate(1),
        |system| system.graph = Default::default(),
        |system| system.states[0].range[1] = 1 << 20,
        |system| system.states[1].motion = Motion::Rate(1 << 20),
        |system| system.states[1].motion = Motion::Update(0),
        |system| system.states[0].range[0] = system.graph.push(Node::State(0)),
        |system| system.states[0].motion = Motion::Rate(system.graph.push(Node::Held(0))),
        |system| system.states[0].range[1] = system.graph.push(Node::Decimal { digits: 1, exponent: 999 }),
    ];
    let spoiled = |spoil: &fn(&mut System)| {
        let mut system = good.clone();
        spoil(&mut system);
        system
    };
    spoilers.iter().map(spoiled).collect()
}

#[test]
fn a_hand_built_system_causes_no_panic() {
    let file = SystemFile::parse(&shipped("van-der-pol")).unwrap();
    for (system, trap) in malformed(&file.system).into_iter().zip([false, true].into_iter().cycle()) {
        let request = refusal(&SystemFile { system, ..file.clone() }, &Options::new().trap(trap));
        assert!(matches!(request, BadRequest::MalformedSystem(_) | BadRequest::ImproperRange), "{request}");
    }
}

#[test]
fn hand_built_guesses_and_limits_cause_no_panic() {
    let file = SystemFile::parse(&scalar("dynamics.x = '-x + x^3'")).unwrap();
    for trap in [false, true] {
        let options = Options::new().trap(trap);
        for guess in [vec![], vec![0.0; 2], vec![f64::NAN], vec![f64::INFINITY]] {
            let request = refusal(&SystemFile { guess, ..file.clone() }, &options);
            assert!(matches!(request, BadRequest::Guess { states: 1, .. }), "{request}");
        }
        let far = certify(&SystemFile { guess: vec![f64::MAX], ..file.clone() }, &options);
        assert!(!matches!(far, Err(CertifyError::Stopped)));
        let hurried = certify(&file, &options.time(Duration::ZERO));
        assert!(matches!(hurried, Err(CertifyError::Stopped) | Ok(Certified { cut_short: true, .. })), "{hurried:?}");
    }
    assert!(!certify(&file, &Options::new().time(Duration::MAX).seed(u64::MAX)).unwrap().cut_short);
}

#[test]
fn a_hand_built_earlier_certificate_causes_no_panic() {
    let file = SystemFile::parse(&shipped("van-der-pol")).unwrap();
    let good = CertificateFile::read(&repository("certs/van-der-pol.cert")).unwrap().certificate;
    let spoiled = |spoil: fn(&mut Certificate)| {
        let mut earlier = good.clone();
        spoil(&mut earlier);
        earlier
    };
    let malformed: [fn(&mut Certificate); 12] = [
        |c| c.c_max = f32::NAN,
        |c| c.c_max = -1.0,
        |c| c.network.centre.clear(),
        |c| c.network.scale.push(1.0),
        |c| c.network.layers[0].clear(),
        |c| c.network.layers[0][3].clear(),
        |c| c.network.layers[0][0][0] = f32::INFINITY,
        |c| c.network.layers.push(vec![vec![0.0]]),
        |c| c.network.offsets.clear(),
        |c| c.network.output_weights.clear(),
        |c| c.network.factor[1].truncate(1),
        |c| {
            c.network.layers = vec![vec![vec![0.1; 3]; 1000]];
            c.network.output_weights.fill(vec![0.1; 1000]);
        },
    ];
    for earlier in malformed.map(spoiled) {
        let request = refusal(&file, &Options::new().from(&earlier));
        assert!(matches!(request, BadRequest::MalformedEarlierNetwork), "{request}");
    }
    // These are useless to start from, but the quadratic is still proved.
    let useless: [fn(&mut Certificate); 2] = [
        |c| c.network.output_weights[0].fill(f32::MAX),
        |c| {
            c.network.scale.fill(0.0);
            c.system.graph = Default::default();
        },
    ];
    for earlier in useless.map(spoiled) {
        assert!(certify(&file, &Options::new().from(&earlier)).unwrap().coverage > 0.4);
    }
}
