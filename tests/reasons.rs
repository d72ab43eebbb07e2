//! What `certify` says when it proves nothing, and that its advice works.

use crate::common::{Folder, repository};
use roacert::certify::{CertifyError, Eigenvalue, NewRange, Reason};
use roacert::{Method, Options, SystemFile, certify};

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn fault(name: &str) -> String {
    read(&format!("tests/faults/{name}.toml"))
}

fn scalar(rest: &str) -> String {
    format!("name = 'scalar'\nstates = [{{ name = 'x', range = [-2, 2] }}]\n{rest}")
}

fn planar(x: &str, y: &str) -> String {
    let states = "states = [{ name = 'x', range = [-1, 1] }, { name = 'y', range = [-1, 1] }]";
    format!("name = 'planar'\n{states}\ndynamics = {{ x = '{x}', y = '{y}' }}\n")
}

/// The library's reason for proving no basin. Its text never names an option.
#[track_caller]
fn reason(text: &str) -> Reason {
    match certify(&SystemFile::parse(text).unwrap(), &Options::new().method(Method::Quadratic)) {
        Err(CertifyError::NotCertifiable(reason)) => {
            assert!(!reason.to_string().contains("--"), "{reason}");
            reason
        }
        other => panic!("no reason for\n{text}\n{other:?}"),
    }
}

/// The command's message, which holds each of `parts`. The old output is left alone.
#[track_caller]
fn refuses(text: &str, options: &[&str], status: i32, parts: &[&str]) -> String {
    let folder = Folder::new();
    folder.write("system.toml", text);
    folder.write("system.cert", "the last good one");
    let run = folder.run(&[&["certify", "system.toml"], options].concat()).exits(status);
    assert_eq!(folder.read("system.cert"), b"the last good one");
    parts.iter().fold(run, |run, part| run.complains(part)).stderr
}

/// The coverage of a basin, by the quadratic method.
#[track_caller]
fn proves(text: &str) -> f64 {
    let result = certify(&SystemFile::parse(text).unwrap(), &Options::new().method(Method::Quadratic));
    result.unwrap_or_else(|error| panic!("{error}\n{text}")).coverage
}

#[track_caller]
fn traps(text: &str) {
    let result = certify(&SystemFile::parse(text).unwrap(), &Options::new().trap(true));
    assert!(result.is_ok(), "{result:?}\n{text}");
}

/// The system with its ranges replaced as the message words them.
fn with_ranges(text: &str, ranges: &[NewRange]) -> String {
    let mut file: toml::Table = text.parse().unwrap();
    for new in ranges {
        let advice: toml::Table = new.to_string().split('`').nth(1).unwrap().parse().unwrap();
        let mut states = file["states"].as_array_mut().unwrap().iter_mut();
        states.find(|state| state["name"].as_str() == Some(&new.state)).unwrap()["range"] = advice["range"].clone();
    }
    file.to_string()
}

#[test]
fn a_bad_request_is_status_2() {
    let decay = scalar("dynamics.x = '-x'");
    refuses(&scalar("dynamics.x = '-y'"), &[], 2, &["system.toml:3"]);
    refuses(&decay, &["--method", "quadratic", "--trap"], 2, &["default method", "--method"]);
    refuses(&decay, &["--method", "cubic"], 2, &["optimized-quadratic"]);
    refuses(&decay, &["-o", "system.toml"], 2, &["overwrite the system file"]);
    refuses(&decay.replace("[-2, 2]", "[1e9, 1000000001]"), &[], 2, &["too narrow"]);
    #[cfg(not(feature = "wgpu"))]
    refuses(&decay, &["--device", "wgpu"], 2, &["--features wgpu"]);
}

#[test]
fn an_unstable_equilibrium_gives_its_eigenvalues_as_numbers() {
    let hopf = read("certs/hopf.toml");
    refuses(&hopf, &[], 1, &["eigenvalues are 1 + 1i", "--trap"]);
    let Reason::Unstable { at, linearisation, stable, .. } = reason(&hopf) else { panic!("{}", reason(&hopf)) };
    assert!(at.values() == [0.0; 2] && stable.is_empty());
    assert!(linearisation.eigenvalues.iter().all(|z| (z.re - 1.0).abs() + (z.im.abs() - 1.0).abs() < 1e-9));
    let json = serde_json::to_value(reason(&hopf)).unwrap();
    assert_eq!(json["unstable"]["at"][1]["name"], "y");
    refuses(&read("certs/unstable-focus.toml"), &["--trap"], 1, &["nothing traps"]);
}

#[test]
fn a_sampled_loop_gives_its_spectral_radius_and_longest_period() {
    refuses(&read("certs/balancing-robot-hot.toml"), &[], 1, &["spectral radius is 1.19", "periods up to 0.0013"]);
    // One tick multiplies x by e - 2.5 (e - 1) = -1.58. An Euler step multiplies it by 1 + 1 - 2.5 = -0.5.
    let text = scalar("signals.u = '-2.5*x'\ndynamics.x = 'x + u'\nsampling = { period = 1, held = ['u'] }");
    // It is stable while e^T (1 - 2.5) + 2.5 > -1, so up to ln(7/3).
    refuses(&text, &[], 1, &["radius is 1.577", "up to 0.847"]);
}

#[test]
fn a_marginal_equilibrium_is_called_so() {
    refuses(&fault("cubic"), &[], 1, &["is marginal", "eigenvalue is 0.", "--trap"]);
    traps(&fault("cubic"));
    let Reason::Marginal { linearisation, .. } = reason(&fault("cubic")) else { panic!("not marginal") };
    assert_eq!(linearisation.eigenvalues, [Eigenvalue { re: 0.0, im: 0.0 }]);
    for text in [planar("y", "-x"), scalar("dynamics.x = 'clamp(x, -0.1, 0.1) - x'")] {
        assert!(matches!(reason(&text), Reason::Marginal { .. }), "{}", reason(&text));
    }
}

#[test]
fn stable_points_elsewhere_are_named_in_place_of_a_trap() {
    let message = refuses(&fault("two-wells"), &[], 1, &["unstable", "at x = -1 and at x = 1", "`equilibrium`"]);
    assert!(!message.contains("--trap"), "{message}");
    proves(&fault("two-wells").replace("[-2, 2]", "[-2, 2], equilibrium = 1"));
    // A point that breaks a constraint is no use.
    let one_sided = reason(&scalar("dynamics.x = 'x - x^3'\nconstraints = ['x <= 0.5']"));
    assert_eq!(Vec::from_iter(one_sided.stable_elsewhere().iter().map(ToString::to_string)), ["x = -1"]);
    refuses(&scalar("dynamics.x = '1 + x^2'"), &[], 1, &["residual", "`equilibrium`"]);
}

#[test]
fn the_ranges_that_are_advised_for_an_equilibrium_on_an_end_work() {
    refuses(&fault("edge"), &[], 1, &["Give x `range = [-0.1, 1]`"]);
    let epidemic = planar("0.1 - 0.2*x - 0.3*x*y", "0.3*x*y - 0.5*y").replace("[-1, 1]", "[0, 1]");
    let loaded = scalar("dynamics.x = 'p - x'\nparameters.p.range = [1.7, 2.1]");
    let corner = planar("-x", "x - y").replace("[-1, 1]", "[0, 1]");
    for (text, states) in
        [(fault("edge"), 1), (epidemic, 1), (corner, 2), (scalar("dynamics.x = '3 - x'"), 1), (loaded, 1)]
    {
        let Reason::OutOfRange { wider, .. } = reason(&text) else { panic!("{}", reason(&text)) };
        assert_eq!(wider.len(), states);
        proves(&with_ranges(&text, &wider));
    }
    assert!(proves(&fault("edge").replace("[0, 1]", "[-0.1, 1]")) > 0.99);
}

#[test]
fn ranges_that_dwarf_the_basin_are_narrowed() {
    for text in [fault("wide-range"), scalar("dynamics.x = '-x + 1e14*x^3'")] {
        let Reason::RangesTooWide { narrower, .. } = reason(&text) else { panic!("{}", reason(&text)) };
        assert!(proves(&with_ranges(&text, &narrower)) > 0.95);
    }
}

#[test]
fn a_constraint_without_a_margin_is_named() {
    for bound in ["0", "-1e-8", "1"] {
        let text = scalar(&format!("dynamics.x = '-x'\nconstraints = ['x <= 1.5', 'x >= {bound}']"));
        assert!(matches!(reason(&text), Reason::Constrained { constraint, .. } if !constraint.contains("1.5")));
    }
}

#[test]
fn an_operation_without_a_bounded_slope_is_named() {
    let drag = planar("-x - x*sqrt(x^2 + y^2)", "-y - y*sqrt(x^2 + y^2)");
    refuses(&drag, &[], 1, &["`sqrt(x^2 + y^2)` has no bounded slope", "small constant"]);
    proves(&drag.replace("y^2)", "y^2 + 1e-4)"));
    // Here a wider range would be no help.
    let tank = fault("edge").replace("\"-x\"", "'-x - x*sqrt(x)'");
    assert!(matches!(reason(&tank), Reason::UnboundedSlope { operation, .. } if operation == "sqrt(x)"));
}

#[test]
fn a_corner_is_blamed_for_what_its_sides_do() {
    refuses(&fault("piecewise-linear"), &[], 1, &["min(x1, 0)", "share no quadratic V", "--trap"]);
    let smooth = |corner, sign| (corner, format!("(x1 {sign} (sqrt(x1^2 + 0.01) - 0.1))/2"));
    let edits = [smooth("min(x1, 0)", '-'), smooth("max(x1, 0)", '+')];
    proves(&edits.iter().fold(fault("piecewise-linear"), |text, (corner, smooth)| text.replace(corner, smooth)));
    for (rate, eigenvalue) in [("-x + 1.5*abs(x)", 0.5), ("min(-x, 0)", 0.0), ("x - 1.5*abs(x)", 2.5)] {
        let reason = reason(&scalar(&format!("dynamics.x = '{rate}'")));
        let Reason::UnstableSide { linearisation, .. } = &reason else { panic!("{reason}") };
        assert!((linearisation.eigenvalues[0].re - eigenvalue).abs() < 1e-6, "{reason}");
    }
}

#[test]
fn a_linear_plant_that_is_fast_for_its_period_is_not_called_rough() {
    // A period of 4,000 time constants.
    let text = fault("sampled-dc-motor").replace("L = 0.001", "L = 0.000005");
    let Reason::PlantTooFast { time_constant, provable_period, .. } = reason(&text) else {
        panic!("{}", reason(&text))
    };
    // L/R.
    assert!((time_constant / 2.5e-6 - 1.0).abs() < 0.05);
    proves(&text.replace("period = 0.01", &format!("period = {provable_period}")));
}

#[test]
fn light_damping_is_blamed_even_beside_a_harmless_corner() {
    let text = fault("light-damping").replace("0.0003*w", "0.00003*w");
    for text in [text.replace("0.00003*w", "0.00003*w - 0.0001*w*abs(w)"), text] {
        assert!(
            matches!(reason(&text), Reason::DecayTooSlow { decay, .. } if (decay - 1.5e-5).abs() < 1e-9),
            "{}",
            reason(&text)
        );
    }
}

#[test]
fn parameters_are_blamed_only_where_they_are_the_cause() {
    refuses(
        &scalar("dynamics.x = 'tanh(9*(sin(9*p) - x))'\nparameters.p.range = [-1.5, 1.5]"),
        &[],
        1,
        &["too far", "--trap"],
    );
    // Stable in the middle and at both ends.
    let between = reason(&scalar("dynamics.x = '(5*p^2*(1 - p^2) - 1)*x'\nparameters.p.range = [-1, 1]"));
    assert!(
        matches!(&between, Reason::AtSomeParameters(inner) if matches!(**inner, Reason::Unstable { .. })),
        "{between}"
    );
    let steep = reason(&scalar("dynamics.x = '-p*x + 1e14*x^3'\nparameters.p.range = [1, 2]"));
    assert!(matches!(steep, Reason::RangesTooWide { .. }), "{steep}");
}
