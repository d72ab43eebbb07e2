//! The default method on loops as engineers have them, what its summary says of a set, and the states that it is asked for.

use crate::common::{Folder, repository};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::certify::{BadRequest, CertifyError, Limit, Required, Stage};
use roacert::{CertificateFile, Certified, Method, Options, SystemFile, certify};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};

fn read(path: &str) -> SystemFile {
    SystemFile::read(&repository(path)).unwrap()
}

fn quadratic(text: &str) -> Certified {
    certify(&SystemFile::parse(text).unwrap(), &Options::new().method(Method::Quadratic)).unwrap()
}

/// What a run has proved by the time that its first network has been fitted.
fn before_any_network(file: &SystemFile, seed: u64) -> Certified {
    let stop = AtomicBool::new(false);
    let watch = |stage| _ = stop.fetch_or(matches!(stage, Stage::Learning { .. }), Ordering::Relaxed);
    let certified = certify(file, &Options::new().seed(seed).stop(&stop).progress(&watch)).unwrap();
    assert!(certified.certificate.network.layers.is_empty());
    certified
}

#[test]
fn an_early_stop_keeps_an_ellipsoid_that_beats_both_baselines() {
    let file = read("certs/cart-pole.toml");
    let ellipsoid = before_any_network(&file, 0);
    assert!(ellipsoid.coverage > 0.5, "{}", ellipsoid.coverage);
    for method in [Method::Quadratic, Method::OptimizedQuadratic] {
        assert!(certify(&file, &Options::new().method(method)).unwrap().volume < ellipsoid.volume, "{method:?}");
    }
}

#[test]
fn the_first_ellipsoid_is_nearly_the_largest() {
    // In u and v the basin is the unit disc, which is its own best ellipsoid. In x and y it is thin and slanted.
    let file = SystemFile::parse(
        "name = 'disc'\nstates = [{ name = 'x', range = [-2, 2] }, { name = 'y', range = [-2, 2] }]\n\
         signals = { u = 'x', v = '20*(y - x)', fall = '1 - u^2 - v^2', du = '-u*fall + 5*v', dv = '-v*fall - 5*u' }\n\
         dynamics = { x = 'du', y = 'du + dv/20' }",
    );
    let volume = before_any_network(&file.unwrap(), 0).volume;
    assert!((0.9..1.02).contains(&(volume * 20.0 / std::f64::consts::PI)), "{volume}");
}

/// A pendulum under a torque limit, with each state `offset + unit * its own value`, and time running `pace` times as fast.
fn pendulum(units: [f64; 2], offsets: [f64; 2], pace: f64) -> SystemFile {
    let state = |name: &str, i: usize, half: f64| {
        let (rest, reach) = (offsets[i], half * units[i]);
        format!("{{ name = '{name}', range = [{:e}, {:e}], equilibrium = {rest:e} }}", rest - reach, rest + reach)
    };
    let ([ua, ub], [oa, ob], a, b) = (units, offsets, state("a", 0, 3.0), state("b", 1, 8.0));
    let text = format!(
        "name = 'pendulum'\nstates = [{a}, {b}]\nsignals = {{ angle = '(a - {oa:e})/{ua:e}', rate = '(b - {ob:e})/{ub:e}' }}\n\
         dynamics.a = '{pace:e}*{ua:e}*rate'\n\
         dynamics.b = '{pace:e}*{ub:e}*(20*sin(angle) - 2.7*rate + clamp(-50*angle - 25*rate, -10, 10))'"
    );
    SystemFile::parse(&text).unwrap()
}

#[test]
fn units_offsets_the_time_scale_and_the_seed_barely_matter() {
    let plain = pendulum([1.0; 2], [0.0; 2], 1.0);
    let (ellipsoid, whole) =
        (before_any_network(&plain, 0).coverage, certify(&plain, &Options::new()).unwrap().coverage);
    for seed in 1..=3 {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let [first, second, pace] = [(); 3].map(|()| 10f64.powf(random.random_range(-4.0..4.0)));
        let file = pendulum([first, second], [first, second].map(|unit| unit * random.random_range(-30.0..30.0)), pace);
        let found =
            (before_any_network(&file, seed).coverage, certify(&file, &Options::new().seed(seed)).unwrap().coverage);
        assert!(
            (found.0 - ellipsoid).abs() < 0.05 && (found.1 - whole).abs() < 0.01,
            "seed {seed}: {found:?}, not {ellipsoid} and {whole}"
        );
    }
}

#[test]
fn stiff_rate_limited_and_oddly_sampled_loops_get_their_whole_basins() {
    for name in ["stiff", "rate-limited", "short-period", "sampled-dc-motor"] {
        let coverage = certify(&read(&format!("tests/faults/{name}.toml")), &Options::new()).unwrap().coverage;
        assert!(coverage > 0.95, "{name}: {coverage}");
    }
}

#[test]
fn an_earlier_network_of_another_shape_costs_no_coverage() {
    let (file, earlier) = (
        read("tests/faults/more-torque.toml"),
        CertificateFile::read(&repository("tests/fixtures/v1/pendulum.cert")).unwrap(),
    );
    let [fresh, warm] =
        [None, Some(&earlier.certificate)].map(|from| certify(&file, &Options::new().from(from)).unwrap().coverage);
    assert!(fresh > 0.99 && warm > fresh - 0.01, "{warm} against {fresh}");
}

/// Its basin is `9 < x < 11`, whatever y is.
const SHIFTED: &str = "name = 'shifted'\n\
    states = [{ name = 'x', range = [7, 14], equilibrium = 10, unit = 'm' }, { name = 'y', range = [-3, 3] }]\n\
    dynamics = { x = '-(x - 10) + (x - 10)^3', y = '-y' }";

#[test]
fn the_summary_gives_the_equilibrium_and_each_reach() {
    let folder = Folder::new();
    folder.write("system.toml", SHIFTED);
    let run =
        |more: &[&str]| folder.run(&[&["certify", "system.toml", "--method", "quadratic"], more].concat()).exits(0);
    let summary = run(&["--json"]).json();
    assert_eq!(summary["equilibrium"], json!({ "x": 10.0, "y": 0.0 }));
    let ends = |key: &str, state: &str| serde_json::from_value::<[f64; 2]>(summary[key][state].clone()).unwrap();
    // The textbook's set is the unit disc.
    for (key, state, exact) in [
        ("reach", "x", [9.0, 11.0]),
        ("reach", "y", [-1.0, 1.0]),
        ("simulated_reach", "x", [9.0, 11.0]),
        ("simulated_reach", "y", [-3.0, 3.0]),
    ] {
        let [low, high] = ends(key, state);
        assert!(
            (0.0..0.01).contains(&(low - exact[0])) && (0.0..0.01).contains(&(exact[1] - high)),
            "{key}: {summary}"
        );
    }
    for x in ends("reach", "x") {
        folder.run(&["check", "system.cert", &format!("--state={x},0")]).exits(0);
    }
    let text = run(&[]).stdout;
    for part in
        ["equilibrium x = 10 m, y = 0", "x from 9.01 to 10.99 m; simulated 9.01 to 10.99", "(dynamics.x)", "  try  "]
    {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn what_blocks_a_set_is_named_with_its_place() {
    let states = "name = 'two'\nstates = [{ name = 'x', range = [-2, 2] }, { name = 'y', range = [-1, 3] }]\n";
    let cases = [
        ("dynamics = { x = '-x', y = '-y + 3*y^4' }", Limit::Decrease, "dynamics.y", 1, 0.693),
        (
            "signals.push = 'clamp(-2*x, -0.5, 0.5)'\ndynamics = { x = 'x + push', y = '-y' }",
            Limit::Decrease,
            "the limit in push",
            0,
            0.5,
        ),
        ("dynamics = { x = '-x + 4*y', y = '-y - 4*x' }", Limit::Range, "y", 1, 1.0),
        ("constraints = ['x <= 1.5', 'y <= 0.5']\ndynamics = { x = '-x', y = '-y' }", Limit::Constraint, "y", 1, 0.5),
        ("dynamics = { x = '-x*sqrt(x + 0.5)', y = '-y/(y + 2)' }", Limit::Domain, "sqrt", 0, 0.5),
    ];
    for (rest, limit, name, state, size) in cases {
        let Certified { limit: found, blocked_by, blocked_at, .. } = quadratic(&format!("{states}{rest}"));
        assert!(
            found == limit && blocked_by.len() == 1 && blocked_by[0].contains(name),
            "{rest}: {found:?} by {blocked_by:?}"
        );
        let at = blocked_at.unwrap();
        assert!((at.values()[state].abs() - size).abs() < 0.05, "{rest}: at {at}");
    }
}

fn with_shifted() -> Folder {
    let folder = Folder::new();
    folder.write("system.toml", SHIFTED);
    folder
}

#[test]
fn required_states_that_are_left_out_give_status_1_and_spare_the_output() {
    let folder = with_shifted();
    let run =
        |more: &[&str]| folder.run(&[&["certify", "system.toml", "--method", "quadratic", "--json"], more].concat());
    folder.write("inside.csv", "t,y,x\n0,0.5,10.5\n1,-0.9,10\n");
    assert_eq!(
        run(&["--contain", "x=9.4:10.6, y=-0.6:0.6", "--contain", "y=0.99", "--contain-log", "inside.csv"])
            .exits(0)
            .json()["left_out"],
        Value::Null
    );
    let before = folder.write("system.cert", std::fs::read(repository("certs/pendulum.cert")).unwrap());
    let before = std::fs::read(before).unwrap();

    // Only the corners of this box are outside the unit disc.
    let summary = run(&["--contain", "x=9.28:10.72,y=-0.72:0.72"]).exits(1).json();
    assert!(summary["left_out"]["boxes"] == 1 && summary["left_out"]["recovers"] == true, "{summary}");
    assert_eq!(folder.read("system.cert"), before);
    folder.run(&["verify", "system.left-out.cert", "--system", "system.toml"]).exits(0);

    folder.write("lost.csv", "x,y\n10,0\n11.5,0\n10,2\n");
    let summary = run(&["--contain-log", "lost.csv"]).exits(1).json();
    assert!(summary["left_out"]["states"] == 2 && summary["left_out"]["recovers"] == false, "{summary}");
    let text = folder.run(&["certify", "system.toml", "--method", "quadratic", "--contain", "y=-4:0"]).exits(1).stdout;
    assert!(text.contains("NOT proved to contain 1 of the required boxes") && text.contains("y = -4"), "{text}");
}

#[test]
fn the_search_aims_at_required_states() {
    // The basin is the strip |x y| < 1. Each of a family of ellipsoids fits it, and only a long one holds this state.
    let text = "name = 'saddle'\nstates = [{ name = 'x', range = [-4, 4] }, { name = 'y', range = [-4, 4] }]\n\
                dynamics = { x = '-x*(1 - (x*y)^2)', y = '-y*(1 - (x*y)^2)' }";
    let (file, tip) = (SystemFile::parse(text).unwrap(), [3.5f32, 0.0]);
    let required = Required { states: tip.into(), ..Required::default() };
    let holds_the_tip = [None, Some(&required)].map(|required| {
        let stop = AtomicBool::new(false);
        let watch = |stage| _ = stop.fetch_or(matches!(stage, Stage::Learning { .. }), Ordering::Relaxed);
        let bytes = certify(&file, &Options::new().contain(required).stop(&stop).progress(&watch))
            .unwrap()
            .certificate
            .to_bytes();
        roacert::runtime::Certificate::load(&bytes).unwrap().check(&tip).in_basin()
    });
    assert_eq!(holds_the_tip, [false, true]);
    assert!(certify(&file, &Options::new().contain(&required)).unwrap().left_out.is_none());
}

#[test]
fn a_malformed_requirement_is_refused_with_its_cause() {
    let folder = with_shifted();
    let refused = |option: &str, value: &str| folder.run(&["certify", "system.toml", option, value]).exits(2);
    for (text, cause) in [
        ("z=0:1", "no state `z`"),
        ("x", "is not STATE=LOW:HIGH"),
        ("x=1:nan", "`nan` is not a finite"),
        ("x=2:1", "above its high end"),
        ("x=1,x=2", "named twice"),
    ] {
        refused("--contain", text).complains(cause);
    }
    folder.write("gap.csv", "x,y\n10,0\n10,\n");
    refused("--contain-log", "gap.csv").complains("gap.csv, line 3: y has no finite value");
    assert!(!folder.path("system.cert").exists());

    let file = SystemFile::parse(SHIFTED).unwrap();
    for (boxes, states) in [
        (vec![vec![None]], vec![]),
        (vec![vec![Some([1.0, 0.0]), None]], vec![]),
        (vec![], vec![0.0]),
        (vec![], vec![f32::NAN; 2]),
    ] {
        let result = certify(&file, &Options::new().contain(&Required { boxes, states }));
        assert!(matches!(result, Err(CertifyError::BadRequest(BadRequest::Required { states: 2 }))));
    }
}
