//! Vectors, matrices, tables, functions, setpoints, disturbances and delays, through the commands.

use crate::common::{Folder, Run, repository, unit_ball};
use crate::soundness::escape::escape;
use roacert_verifier::Obligation::{self, Decrease, Defined};
use roacert_verifier::certificate::{Certificate, Claim};

/// Verifies the claim that the unit ball is a basin of `x' = rate`, for a state of `size` elements.
fn verify_unit_ball(size: usize, rate: &str) -> Run {
    let text =
        format!("name = 'twin'\nstates = [{{ name = 'x', size = {size}, range = [-2, 2] }}]\ndynamics.x = {rate:?}");
    let mut certificate = unit_ball(&text, None);
    if let Claim::Basin { epsilon, .. } = &mut certificate.claim {
        *epsilon = 1e-4;
    }
    let folder = Folder::new();
    folder.write("a.cert", certificate.to_bytes());
    folder.run(&["verify", "a.cert", "--json"])
}

/// With `K = sound` the claim is proved, so its failure at `obligation` with `K = unsound` is down to that number.
#[track_caller]
fn twins(size: usize, rate: &str, [sound, unsound]: [f64; 2], obligation: Obligation) {
    let [sound, unsound] = [sound, unsound].map(|k| verify_unit_ball(size, &rate.replace('K', &k.to_string())).json());
    assert_eq!(sound["result"], "proved", "{rate}: {sound}");
    assert_ne!(unsound["result"], "proved", "{rate}");
    assert_eq!(unsound["obligation"], obligation.to_string(), "{rate}: {unsound}");
}

/// V falls on the unit ball just if K is above the greatest value of f there.
#[test]
fn each_function_is_proved_up_to_its_true_greatest_value_and_no_further() {
    let cases = [
        (1, "asin(x/2)", 0.5f64.asin()),
        (1, "acos(x/2)", (-0.5f64).acos()),
        (1, "sinh(x)", 1f64.sinh()),
        (1, "cosh(x)", 1f64.cosh()),
        (1, "sigmoid(3*x)", 1.0 / (1.0 + (-3f64).exp())),
        (1, "sigmoid(2000*(x - 0.5))", 1.0),
        (1, "relu(x - 0.5)", 0.5),
        (1, "-deadzone(x, 0.25)", 0.75),
        (1, "sec(x) + cot(x + 1.5)/csc(x + 1.5)", 1f64.cos().recip() + 0.5f64.cos()),
        (1, "log10(9 + x) + log2(Max(1, Abs(4*x)))", 3.0),
        (1, "interp(x, [0.6, 0.6001, 0.6002], [0, 1, 0])", 1.0),
        (1, "interp(x, [-0.5, 0.25, 0.5], [0.25, 0, 1])", 1.0),
        (1, "interp1([-1.5, 0, 3], [3, 0, 1], x)", 2.0),
        (1, "interp1([0, 0.25, 0.5], [0, 0, 1], x, 'linear', 'extrap')", 3.0),
        (2, "hypot(x[0], 2 + x[1])", 3.0),
        (2, "norm(x - [3; 4])", 6.0),
        (2, "interp(x[0], x[1], [0.5, 0.501, 0.502], [-0.302, -0.301, -0.3], [0 0 0; 0 1 0; 0 0 0])", 1.0),
        (2, "interp2([-2, 2], [-2, 2], [4 -4; -4 4], x(1), x(2))", 0.5),
        (2, "x' @ [1 4; 0 1] @ x", 3.0),
        (3, "cross(x, [1, 2, 2])[0]", 8f64.sqrt()),
    ];
    for (size, f, greatest) in cases {
        twins(size, &format!("x*({f} - K)"), [1.001 * greatest, 0.999 * greatest], Decrease);
    }
}

#[test]
fn a_set_is_proved_only_within_each_domain() {
    for f in ["asin(K*x)", "acos(K*x)", "interp1([-1/K, 2], [0, 1], x)", "interp2([-2, 2], [-2, 1/K], eye(2), x, x)"] {
        twins(1, &format!("x*({f} - 4)"), [0.999, 1.001], Defined);
    }
    twins(2, "-x + [0 0; 0 0] @ sqrt(1 + K*x)", [0.999, 1.001], Defined);
}

const CART: &str = r#"name = "cart"
states = [{ name = "x", range = [[-1, 1], [-3, 3]], unit = ["m", "m/s"] }]
constraints = ["abs(x) <= [0.9, 2.5]"]

[parameters]
A = "[0 1; 2 -0.5]"
B = [[0], [1]]
K = [6, 2.5]

[signals]
u = "interp(-K @ x, [-6, -2, 2, 6], [-4, -2, 2, 4])"
drag = "0.1*[0, asin(x[1]/4) + sinh(x[0]/2) + deadzone(x[1], 1) + sigmoid(x[1]) - 0.5]"

[dynamics]
x = "A @ x + B*u - drag"
"#;

#[test]
fn the_elements_of_vectors_have_names_in_every_command() {
    let folder = Folder::new();
    folder.write("cart.toml", CART);
    folder.run(&["certify", "cart.toml", "--method", "quadratic"]).exits(0);
    folder.run(&["verify", "cart.cert", "--system", "cart.toml"]).exits(0);

    let summary = folder.run(&["inspect", "cart.cert", "--json"]).exits(0).json();
    assert_eq!([&summary["states"][1]["name"], &summary["states"][1]["unit"]], ["x_1", "m/s"]);
    assert_eq!(summary["states"][1]["derivative"], "2*x_0 + -0.5*x_1 + u - drag_1");
    assert_eq!([&summary["parameters"]["A_1_0"], &summary["parameters"]["K_1"]], [2.0, 2.5]);

    folder.write("inside.csv", "x_1,x_0\n-0.5,0.2\n");
    folder.write("outside.csv", "x_1,x_0\n0,0.95\n");
    folder.run(&["check", "cart.cert", "--states", "inside.csv"]).exits(0);
    folder.run(&["check", "cart.cert", "--states", "outside.csv"]).exits(1);

    let exported = |format: &str, name: &str| {
        folder.run(&["export", "cart.cert", "--format", format, "-o", name]).exits(0);
        String::from_utf8(folder.read(name)).unwrap()
    };
    let header = exported("c", "cart.h");
    assert!(
        header.contains("#define CART_STATE_X_1 1") && header.contains("#define CART_PARAMETER_K_1 2.5"),
        "{header}"
    );
    assert!(exported("smt2", "cart.smt2").contains("State 1 is x_1"));
}

const EXAMPLES: [&str; 7] = [
    "drone/drone",
    "drone/drone-digital",
    "governor/carriage",
    "gust/lane-keeping-gust",
    "friction/balancing-robot-coulomb",
    "handover/pendulum-handover",
    "handover/cart-pole-handover",
];

const SERVO: &str = r#"name = "servo"
states = [{ name = "x", range = [-2, 2], unit = "m" }]
parameters.load.range = [-0.1, 0.1]
setpoints.r = { range = [-1, 1], unit = "m" }
dynamics.x = "clamp(2*(r - x), -1, 1) - load"
"#;

#[test]
fn a_setpoint_is_the_last_entry_of_a_state_in_every_command() {
    let folder = Folder::new();
    folder.write("servo.toml", SERVO);
    let summary = folder.run(&["certify", "servo.toml", "--json"]).exits(0).json();
    assert!(summary["least_coverage"].as_f64().unwrap() > 0.9, "{summary}");
    assert_eq!(escape(&certificate(&folder, "servo.cert"), 20), None);
    folder.run(&["verify", "servo.cert", "--system", "servo.toml"]).exits(0);
    folder.write("wider.toml", SERVO.replace("[-1, 1]", "[-1, 1.5]"));
    folder.run(&["verify", "servo.cert", "--system", "wider.toml"]).exits(1);

    folder.write("inside.csv", "r,x\n0.9,0.8\n-0.9,0\n");
    folder.write("outside.csv", "r,x\n1.1,1.1\n");
    folder.run(&["check", "servo.cert", "--states", "inside.csv"]).exits(0);
    folder.run(&["check", "servo.cert", "--states", "outside.csv"]).exits(1);
    assert!(folder.run(&["inspect", "servo.cert"]).exits(0).stdout.contains("setpoint"));
    folder.run(&["plot", "servo.cert", "-o", "servo.svg"]).exits(0);
    folder.run(&["export", "servo.cert", "--format", "smt2", "-o", "servo.smt2"]).exits(0);
    let header = folder.run(&["export", "servo.cert", "--format", "c", "-o", "-"]).exits(0).stdout;
    assert!(header.contains("#define SERVO_SETPOINTS 1") && header.contains("#define SERVO_STATE_R 1"), "{header}");
}

fn certificate(folder: &Folder, name: &str) -> Certificate {
    Certificate::from_bytes(&folder.read(name)).unwrap()
}

/// Certifies a loop of one state x, with `error` among its keys, and gives what it ends within.
fn final_bound(error: &str, rest: &str, options: &[&str]) -> f64 {
    let folder = Folder::new();
    folder.write("a.toml", format!("name = 'a'\nstates = [{{ name = 'x', range = [-2, 2] {error} }}]\n{rest}"));
    let summary = folder.run(&[&["certify", "a.toml", "--json"], options].concat()).exits(0).json();
    folder.run(&["verify", "a.cert", "--system", "a.toml"]).exits(0);
    folder.run(&["inspect", "a.cert"]).exits(0);
    folder.run(&["plot", "a.cert", "-o", "a.svg"]).exits(0);
    assert_eq!(escape(&certificate(&folder, "a.cert"), 10), None);
    summary["final_bounds"][0][1].as_f64().unwrap_or_else(|| panic!("{summary}"))
}

#[test]
fn disturbances_and_noise_give_a_trap_that_ends_near_the_true_bound() {
    let gust = final_bound("", "disturbances.w.range = [-0.2, 0.2]\ndynamics.x = '-x + w'", &[]);
    assert!((0.2..0.3).contains(&gust), "{gust}");
    let digital = "signals.u = '-x'\ndynamics.x = 'u'\nsampling = { period = 0.1, held = ['u'] }";
    let noise = final_bound(", error = 0.2", digital, &[]);
    assert!((0.2..0.3).contains(&noise), "{noise}");
}

#[test]
fn friction_on_the_equilibrium_is_sent_to_a_trap() {
    let (folder, rest) = (Folder::new(), "dynamics.x = '-x - 0.2*sign(x)'");
    folder.write("a.toml", format!("name = 'a'\nstates = [{{ name = 'x', range = [-2, 2] }}]\n{rest}"));
    assert!(folder.run(&["certify", "a.toml"]).exits(1).stderr.contains("--trap"));
    assert!((0.0..0.2).contains(&final_bound("", rest, &["--trap"])));
}

#[test]
fn each_tick_of_delay_counts() {
    // With a delay of d ticks this loop is stable up to a gain of 2 sin(pi / (4 d + 2)): 0.618 for two, and 0.445 for three.
    let certify = |delay: usize| {
        let folder = Folder::new();
        let sampling =
            format!("sampling = {{ period = 1, delay = {delay}, held = [{{ name = 'u', range = [-2, 2] }}] }}");
        let plant = "states = [{ name = 'x', range = [-2, 2] }]\nsignals.u = '-0.5*x'\ndynamics.x = 'u'";
        folder.write("a.toml", format!("name = 'a'\n{plant}\n{sampling}"));
        (folder.run(&["certify", "a.toml", "--method", "quadratic"]), folder)
    };
    let (run, folder) = certify(2);
    run.exits(0);
    assert_eq!(escape(&certificate(&folder, "a.cert"), 10), None);
    assert!(certify(3).0.exits(1).stderr.contains("unstable"));
}

#[test]
fn the_recovery_time_is_no_less_than_the_true_one_and_near_it() {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(crate::common::FOCUS, Some(0.25)).to_bytes());
    let report = folder.run(&["verify", "a.cert", "--recovery-time", "--json"]).exits(0).json();
    let (seconds, truth) = (report["recovery"]["seconds"].as_f64().unwrap_or_else(|| panic!("{report}")), 2f64.ln());
    assert!((truth..3.0 * truth).contains(&seconds), "{report}");
}

#[test]
fn nothing_escapes_from_the_examples() {
    for name in EXAMPLES {
        let bytes = std::fs::read(repository(&format!("examples/{name}.cert"))).unwrap();
        assert_eq!(escape(&Certificate::from_bytes(&bytes).unwrap(), 4), None, "{name}");
    }
}

#[test]
#[ignore = "takes a few minutes"]
fn the_slow_examples_are_proved() {
    for name in EXAMPLES {
        let [cert, system] = ["cert", "toml"].map(|end| repository(&format!("examples/{name}.{end}")));
        Folder::new().run(&["verify", cert.to_str().unwrap(), "--system", system.to_str().unwrap()]).exits(0);
    }
}
