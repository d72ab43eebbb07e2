//! The SMT-LIB export, read by z3, which must be on PATH (PyPI's `z3-solver`).

use crate::common::{Folder, Run, repository};
use roacert::smt::export;
use roacert::verifier::certificate::{Certificate, Claim, Core};
use roacert::verifier::graph::Input;
use roacert::verifier::network::{Head, Network};
use roacert::{CertificateFile, SystemFile};
use std::collections::BTreeSet;
use std::process::Command;

/// z3's output. It exits with 1 after any error in the script.
fn z3(script: &str) -> String {
    let folder = Folder::new();
    Run::of(Command::new("z3").arg("-T:120").arg(folder.write("script.smt2", script))).exits(0).stdout
}

/// What the satisfiable queries show. Every other query must be unsat.
fn faults(certificate: &Certificate) -> Vec<String> {
    let script = export(certificate).unwrap();
    let (answers, denials) = (z3(&script), script.lines().filter_map(|line| line.split_once(". If sat: ")));
    assert_eq!(answers.lines().count(), denials.clone().count());
    assert!(answers.lines().all(|answer| ["sat", "unsat"].contains(&answer)), "{answers}");
    let shown = denials.zip(answers.lines()).filter(|&(_, answer)| answer == "sat");
    shown.map(|((_, denial), _)| denial.to_owned()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The quadratic method's certificate for an example.
pub fn quadratic(name: &str) -> Certificate {
    let folder = Folder::new();
    folder.copy(&format!("certs/{name}.toml"));
    folder.run(&["certify", &format!("{name}.toml"), "--method", "quadratic", "-o", "c.cert"]).exits(0);
    CertificateFile::read(&folder.path("c.cert")).unwrap().certificate
}

/// A claim about `x^2 + y^2 <= c_max`, where both states run from -2 to 2.
fn disc(rest_of_file: &str, c_max: f32, claim: Claim) -> Certificate {
    let states = "states = [{ name = 'x', range = [-2, 2] }, { name = 'y', range = [-2, 2] }]";
    let system = SystemFile::parse(&format!("name = 'disc'\n{states}\n{rest_of_file}")).unwrap().system;
    let (layers, offsets, output_weights) = Default::default();
    let (centre, scale, factor) = (vec![0.0; 2], vec![0.5; 2], vec![vec![2.0, 0.0], vec![0.0, 2.0]]);
    let network = Network { centre, scale, layers, head: Head::Squares, offsets, output_weights, factor };
    let inner_ranges = vec![[-2.0, 2.0]; 2];
    Certificate {
        system,
        method: "test".into(),
        network,
        inner_ranges,
        c_max,
        ceiling: 9.0,
        error_bound: 1e-3,
        claim,
        box_halvings: 0,
        rule: None,
        lemmas: Vec::new(),
    }
}

/// Round cores along the x axis, each with its centre and its shift. Several share one ranged parameter.
fn basin(radius: f32, cores: &[(f32, f32)]) -> Claim {
    let parts = if cores.len() > 1 { vec![cores.len() as u8] } else { Vec::new() };
    let core = |&(centre, shift): &(f32, f32)| Core {
        rate: 0.1,
        centre: vec![centre, 0.0],
        shifts: vec![vec![shift, 0.0]; parts.len()],
        factor: vec![vec![radius.recip(), 0.0], vec![0.0, radius.recip()]],
    };
    Claim::Basin { epsilon: 0.01, cores: cores.iter().map(core).collect(), parts, inner: None }
}

/// Certificates that are true or have one known flaw, with what its queries show.
pub fn cases() -> Vec<(Certificate, Vec<&'static str>)> {
    const RISES: &str = "V does not fall there.";
    const LEAVES: &str = "a trajectory may leave the core.";
    let at_origin = |radius| basin(radius, &[(0.0, 0.0)]);
    let cubic = "dynamics = { x = '-x + x^3', y = '-y' }";
    let linear = "dynamics = { x = '-x', y = '-y' }";
    let wall = |x: &str| format!("constraints = ['x <= {x}']\n{linear}");
    let hopf = "dynamics = { x = 'x - y - x*(x^2 + y^2)', y = 'x + y - y*(x^2 + y^2)' }";
    let trap = |c_min, x| Claim::Trap { c_min, witness: vec![x, 0.0] };
    // The equilibrium is at x = p, and V rises only in the disc between it and the origin.
    let pushed = "parameters = { p = { range = [-0.25, 0.25] } }\ndynamics = { x = 'p - x', y = '-y' }";
    // It saturates at |x| = 0.5, and escapes beyond 1.
    let clamped = "dynamics = { x = 'x - clamp(2*x, -1, 1)', y = '-y' }";
    let rooted = "dynamics = { x = '-x*(2 - sqrt(x + 3))', y = '-y' }";
    let gust = |size| format!("disturbances.w.range = [-1, 1]\ndynamics = {{ x = '-x + {size}*(1 - w^2)', y = '-y' }}");
    // With a moving equilibrium, V need fall only down to the inner level.
    let below = |level| {
        let Claim::Basin { epsilon, parts, cores, .. } = basin(0.125, &[(-0.125, 0.125), (0.125, 0.125)]) else {
            panic!()
        };
        Claim::Basin { epsilon, parts, cores, inner: Some(level) }
    };
    vec![
        (disc(cubic, 0.99, at_origin(0.25)), vec![]),
        (disc(cubic, 1.0, at_origin(0.25)), vec![RISES]),
        (disc(cubic, 0.99, at_origin(0.625)), vec!["the core does not contract there."]),
        (disc(linear, 0.2, at_origin(0.5)), vec!["the core reaches outside the set."]),
        (disc(linear, 9.0, at_origin(0.5)), vec![]),
        (disc(linear, 1.0, basin(0.25, &[(0.5, 0.0)])), vec![RISES, LEAVES]),
        (disc("dynamics = { x = '-x - 2*y', y = '2*x - y' }", 3.9, at_origin(0.5)), vec![]),
        (
            disc("dynamics = { x = '-x - 2*y', y = '2*x - y' }", 5.5, at_origin(0.5)),
            vec!["a trajectory may leave the ranges."],
        ),
        (disc(&wall("pi/3"), 1.09, at_origin(0.25)), vec![]),
        (disc(&wall("pi/3"), 1.1, at_origin(0.25)), vec!["a constraint is broken."]),
        (disc(clamped, 0.99, at_origin(0.25)), vec![]),
        (disc(clamped, 1.01, at_origin(0.25)), vec![RISES]),
        (disc(clamped, 0.99, at_origin(0.625)), vec!["the core does not contract there."]),
        (disc(rooted, 0.98, at_origin(0.25)), vec![]),
        (disc(rooted, 1.02, at_origin(0.25)), vec![RISES]),
        (disc(pushed, 1.0, basin(0.3125, &[(-0.125, 0.125), (0.125, 0.125)])), vec![]),
        (disc(pushed, 1.0, basin(0.125, &[(-0.125, 0.125), (0.125, 0.125)])), vec![RISES]),
        (disc(pushed, 1.0, basin(0.3125, &[(0.25, 0.125), (-0.25, 0.125)])), vec![RISES, LEAVES]),
        (disc(&gust(0.4), 1.0, trap(0.25, 0.0)), vec![]),
        (disc(&gust(0.6), 1.0, trap(0.25, 0.0)), vec![RISES]),
        (disc(pushed, 1.0, below(0.07)), vec![]),
        (disc(pushed, 1.0, below(0.05)), vec![RISES]),
        (disc(hopf, 3.0, trap(1.1, 1.0)), vec![]),
        (disc(hopf, 3.0, trap(0.9, 1.0)), vec![RISES]),
        (disc(hopf, 3.0, trap(1.1, 1.9)), vec!["the stored point is outside the set."]),
    ]
}

#[test]
fn a_quadratic_certificate_is_unsat_and_sat_at_a_raised_level() {
    let mut certificate = quadratic("van-der-pol");
    assert_eq!(faults(&certificate), [""; 0]);
    certificate.c_max *= 1.001;
    assert_eq!(faults(&certificate), ["V does not fall there."]);
}

#[test]
fn each_flaw_is_found_by_its_own_query() {
    for (index, (certificate, expected)) in cases().into_iter().enumerate() {
        assert_eq!(faults(&certificate), expected, "case {index}");
    }
}

#[test]
fn a_neural_export_evaluates_to_our_values() {
    // z3 can't evaluate tanh, so Lambert's continued fraction stands in: this deep, it is good to 1e-12 up to 15.
    let fraction = (0..32).rev().fold("65.0".to_owned(), |rest, k| format!("(+ {}.0 (/ (* a a) {rest}))", 2 * k + 1));
    // Rounding keeps z3's exact fractions from growing with each layer.
    let rounded = format!("(/ (to_real (to_int (* {0}.0 (/ a {fraction})))) {0}.0)", 10u64.pow(15));
    let tanh = format!("(define-fun lambert ((a Real)) Real {rounded})\n(set-option :pp.decimal true)\n");
    for name in ["van-der-pol", "hopf"] {
        let certificate = CertificateFile::read(&repository(&format!("certs/{name}.cert"))).unwrap().certificate;
        let (Certificate { system, network, .. }, script) = (&certificate, export(&certificate).unwrap());
        assert!(script.contains("(tanh "));
        let script = script.replace("(tanh ", "(lambert ");
        let prelude = script.split_once("(push 1)").unwrap().0;
        let query = script.rsplit_once("(push 1)").unwrap().1;
        let definitions = query.lines().filter(|line| line.starts_with("(define-fun")).collect::<Vec<_>>().join("\n");
        // A condition is `(>= left right)`, so this is its left side less its right.
        let excess = |meaning: &str| {
            let condition = query.split_once(&format!("; {meaning}\n(assert (>= ")).unwrap().1.lines().next().unwrap();
            format!("(simplify (- {condition}\n")
        };
        for z in [[0.25, -0.5], [-0.625, 0.125], [0.0625, 0.75]] {
            let fixed = (0..2).map(|i| format!("(define-fun z{i} () Real (- {:?} 1.0))\n", z[i] + 1.0));
            let asks = excess("V <= c_max") + &excess("dV/dt >= 0");
            let output = z3(&format!("{prelude}{tanh}{}{definitions}\n{asks}", fixed.collect::<String>()));
            let number = |line: &str| line.replace(['(', ')', ' ', '?'], "").parse::<f64>().expect(line);
            let found: Vec<_> = output.lines().map(number).collect();

            let x = [0, 1].map(|i| f64::from(network.centre[i]) + z[i] / f64::from(network.scale[i]));
            let input = |node| if let Input::State(i) = node { x[usize::from(i)] } else { f64::NAN };
            let (v, v_dot) = network.approximate(&x, &system.graph.approximate_at(&system.motions(), input));
            let errors = [found[0] - (f64::from(certificate.c_max) - v), found[1] - v_dot];
            assert!(errors.iter().all(|error| error.abs() < 1e-8), "{name} at {z:?}: {errors:?}");
        }
    }
}

#[test]
fn z3_reads_every_function_and_names_stay_comments() {
    let dynamics =
        "dynamics = { x = '-atan(x) - abs(y)*ln(3 + x)*tan(y/4)', y = 'exp(-y) - cos(x) - min(tanh(y), 1e-30)' }";
    let mut certificate = disc(dynamics, 1.0, basin(0.25, &[(0.0, 0.0)]));
    certificate.system.name = "a\n(echo \"name\")\r(echo \"name\")".into();
    certificate.system.states[0].name = "|x|\n(echo \"state\")".into();
    assert_eq!(z3(&export(&certificate).unwrap().replace("(check-sat)", "")), "");
}

#[test]
fn the_command_exports_all_but_digital_certificates() {
    let folder = Folder::new();
    let certificate = CertificateFile::read(&folder.copy("certs/pendulum-uncertain.cert")).unwrap().certificate;
    let run = folder.run(&["export", "pendulum-uncertain.cert", "--format", "smt2"]).exits(0);
    assert!(run.stdout == export(&certificate).unwrap());
    folder.copy("certs/pendulum-digital.cert");
    folder.run(&["export", "pendulum-digital.cert", "--format", "smt2"]).exits(2).complains("[sampling]");
    folder.run(&["verify", "pendulum-digital.cert", "--solver", "dreal"]).exits(2).complains("[sampling]");
}

#[test]
fn a_jump_is_refused_with_the_reason() {
    let rubbing =
        disc("dynamics = { x = '-x - sign(x)', y = '-y' }", 1.0, Claim::Trap { c_min: 0.25, witness: vec![0.0; 2] });
    assert!(export(&rubbing).unwrap_err().to_string().contains("Filippov"));
}

#[test]
fn a_setpoint_is_an_unknown_of_each_query() {
    let twins = |k| {
        let text = format!(
            "name = 'a'\nstates = [{{ name = 'x', range = [-2, 2] }}]\nsetpoints.r.range = [-0.5, 0.5]\ndynamics.x = '{k}*r - x'"
        );
        // Where V = x^2 + r^2 is 1/2, |x| is at least 1/2.
        faults(&crate::common::unit_ball(&text, Some(0.5)))
    };
    assert_eq!((twins(0.9), twins(1.1)), (vec![], vec!["V does not fall there.".to_owned()]));
}
