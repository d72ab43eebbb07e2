//! `roacert verify`, and the shipped certificates.

use crate::common::{Folder, Run, repository, roacert};
use roacert_verifier::certificate::Certificate;
use serde_json::Value;

/// A proof that is estimated to take more boxes than this takes more than a few seconds.
const QUICK: f64 = 1e6;

/// Proves the certificates in a folder again, each for its system file: the quick ones, or the others.
fn prove_all(folder: &str, quick: bool) -> usize {
    use roacert_verifier::{Budget, Retreat, estimate_boxes};
    let paths = std::fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let chosen = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cert")).filter(|path| {
        let mut certificate = Certificate::from_bytes(&std::fs::read(path).unwrap()).unwrap();
        let retreat = Retreat { step: 0.0, floor: certificate.c_max, inner: certificate.c_max };
        estimate_boxes(&mut certificate, retreat, &Budget::default()).boxes.is_none_or(|boxes| boxes < QUICK) == quick
    });
    let prove = |path: &std::path::PathBuf| {
        let run = Run::of(roacert().args(["verify", "--json", "--system"]).arg(path.with_extension("toml")).arg(path));
        assert_eq!(run.exits(0).json()["result"], "proved");
    };
    chosen.inspect(prove).count()
}

#[test]
fn a_sample_of_its_boxes_tells_the_size_of_a_proof() {
    use roacert_verifier::{Budget, Retreat, estimate_boxes, verify};
    let mut certificate = Certificate::from_bytes(&std::fs::read(repository("certs/cart-pole.cert")).unwrap()).unwrap();
    let retreat = Retreat { step: 0.0, floor: certificate.c_max, inner: 0.0 };
    let estimate = estimate_boxes(&mut certificate, retreat, &Budget::default());
    let (estimated, counted) = (estimate.boxes.unwrap(), verify(&certificate, &Budget::default()).boxes);
    assert!(2 * estimate.examined < counted, "{} of {counted} were examined", estimate.examined);
    assert!((estimated / counted as f64 - 1.0).abs() < 0.2, "{estimated} against {counted}");
}

#[test]
fn an_estimate_that_fails_tells_where() {
    use roacert_verifier::{Budget, Retreat, estimate_boxes};
    let bytes = std::fs::read(repository("certs/van-der-pol.cert")).unwrap();
    let mut certificate = Certificate::from_bytes(&bytes).unwrap();
    certificate.c_max *= 1.05;
    let retreat = Retreat { step: 0.0, floor: certificate.c_max, inner: 0.0 };
    let estimate = estimate_boxes(&mut certificate, retreat, &Budget::default());
    let state = estimate.failure.unwrap().point.unwrap().state;
    let share = certificate.network.function().value(&state) / f64::from(certificate.c_max);
    assert!(estimate.boxes.is_none() && (0.95..=1.001).contains(&share), "{share}");
}

#[test]
fn the_quick_shipped_certificates_are_proved_again() {
    assert!(prove_all("certs", true) >= 12);
}

#[test]
#[ignore = "takes minutes"]
fn the_slow_shipped_certificates_are_proved_again() {
    assert!(prove_all("certs", false) > 0);
}

#[test]
fn the_quick_released_certificates_stay_proved() {
    assert!(prove_all("tests/fixtures/v1", true) >= 12);
}

#[test]
#[ignore = "takes minutes"]
fn the_slow_released_certificates_stay_proved() {
    assert!(prove_all("tests/fixtures/v1", false) > 0);
}

fn van_der_pol() -> Folder {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.cert");
    folder.copy("certs/van-der-pol.toml");
    folder
}

/// Returns the obligation that fails.
fn refute_a_raised_level(van_der_pol: &str) -> Value {
    let folder = Folder::new();
    folder.copy(van_der_pol);
    let stored = folder.run(&["verify", "van-der-pol.cert", "--json"]).exits(0).json();
    assert!(["c_max", "epsilon", "seconds"].iter().all(|key| stored[key].as_f64().unwrap() > 0.0), "{stored}");
    let c_max = stored["c_max"].as_f64().unwrap();
    let at =
        |share: f64| folder.run(&["verify", "van-der-pol.cert", "--json", "--level", &(share * c_max).to_string()]);
    at(0.9).exits(0);

    let refuted = at(1.05).exits(1).json();
    let state: Vec<_> = refuted["counterexample"].as_array().unwrap().iter().map(Value::to_string).collect();
    let answer = folder.run(&["check", "van-der-pol.cert", &format!("--state={}", state.join(","))]).exits(1).stdout;
    let cells: Vec<f64> = answer.lines().nth(1).unwrap().split(',').skip(1).map(|cell| cell.parse().unwrap()).collect();
    let [x1, x2] = [0, 1].map(|i| refuted["counterexample"][i].as_f64().unwrap());
    let leaves = [(x1, -x2), (x2, x1 + (x1 * x1 - 1.0) * x2)].iter().any(|(x, rate)| x.abs() == 3.0 && x * rate >= 0.0);
    let fails = if refuted["obligation"] == "faces" { leaves } else { cells[1] > -1e-4 };
    assert!(cells[0] <= 1.051 * c_max && fails, "{refuted} {answer}");
    refuted["obligation"].clone()
}

#[test]
fn a_raised_level_is_refuted_at_a_state_where_the_claim_fails() {
    assert_eq!(refute_a_raised_level("tests/fixtures/v1/van-der-pol.cert"), "decrease");
    refute_a_raised_level("certs/van-der-pol.cert");

    let folder = van_der_pol();
    for level in ["NaN", "inf", "1e39"] {
        folder.run(&["verify", "van-der-pol.cert", "--level", level]).exits(2).complains("finite");
    }
}

#[test]
fn another_system_is_told_from_another_layout() {
    let folder = van_der_pol();
    let text = String::from_utf8(folder.read("van-der-pol.toml")).unwrap();
    folder.write("same.toml", format!("# A comment.\n\n{}", text.replace(" = ", "  =  ")));
    folder.run(&["verify", "van-der-pol.cert", "--system", "same.toml"]).exits(0);
    folder.copy("certs/van-der-pol-stiff.toml");
    folder
        .run(&["verify", "van-der-pol.cert", "--system", "van-der-pol-stiff.toml"])
        .exits(1)
        .complains("another system");
}

#[test]
fn no_time_is_undecided_and_damage_is_bad_input() {
    let folder = van_der_pol();
    let run = folder.run(&["verify", "van-der-pol.cert", "--time", "0s", "--json"]);
    assert_eq!(run.exits(3).json()["result"], "undecided");

    let mut bytes = folder.read("van-der-pol.cert");
    bytes[100] ^= 1;
    folder.write("damaged.cert", bytes);
    folder.run(&["verify", "damaged.cert"]).exits(2).complains("damaged.cert");
}

/// Its path turns round just inside a range, where the hull of a whole substep does not.
#[test]
fn a_path_that_only_nears_the_end_of_a_range_is_proved() {
    let folder = Folder::new();
    folder.copy("tests/faults/true-but-refuted.cert");
    folder.run(&["verify", "true-but-refuted.cert"]).exits(0);
}

const EXPORTS: [&[&str]; 4] = [
    &["--format", "bin"],
    &["--format", "hex", "--address", "0x0800FFF0"],
    &["--format", "c", "--prefix", "Oscillator"],
    &["--format", "rust"],
];

/// Van der Pol in the newest format as `new.cert`, and at a lower level as `other.cert`.
fn with_another_level() -> Folder {
    let folder = van_der_pol();
    let certificate = Certificate::from_bytes(&folder.read("van-der-pol.cert")).unwrap();
    folder.write("new.cert", certificate.to_bytes());
    folder.write("other.cert", Certificate { c_max: certificate.c_max.next_down(), ..certificate }.to_bytes());
    folder
}

#[test]
fn an_export_is_confirmed_only_for_its_own_certificate() {
    let folder = with_another_level();
    folder.write("old.cert", std::fs::read(repository("tests/fixtures/v1/van-der-pol.cert")).unwrap());
    for (index, format) in EXPORTS.into_iter().enumerate() {
        for (source, dynamics) in
            [("new", &[][..]), ("new", &["--no-dynamics"]), ("old", &[]), ("old", &["--no-dynamics"])]
        {
            let (certificate, export) = (format!("{source}.cert"), format!("{source}-{index}-{}", dynamics.len()));
            folder.run(&[&["export", &certificate, "-o", &export], format, dynamics].concat()).exits(0);
            let confirmed = folder.run(&["verify", &certificate, "--export", &export]).exits(0).stdout;
            assert!(confirmed.contains(&format!("{export} comes from it")), "{confirmed}");
            let refused = folder.run(&["verify", "other.cert", "--json", "--export", &export]).exits(1);
            assert_eq!(refused.complains(&export).json()["result"], "another export");
        }
    }
    let [whole, with_dynamics, without] = ["new.cert", "new-0-0", "new-0-1"].map(|name| folder.read(name).len());
    assert!(whole > with_dynamics && with_dynamics > without);
    folder.run(&["verify", "new-0-0"]).exits(2).complains("--export");
    folder.run(&["verify", "new.cert", "--export", "van-der-pol.toml"]).exits(2).complains("not an export");
    folder.run(&["verify", "new.cert", "--export", "new-0-0", "--level", "0.5"]).exits(2);
}

#[test]
fn an_export_may_be_stored_another_way_but_not_changed() {
    let folder = with_another_level();
    let [bin, hex, header, _] = EXPORTS.map(|format| {
        folder.run(&[&["export", "new.cert", "-o", format[1]], format].concat()).exits(0);
        folder.read(format[1])
    });
    let verify = |export: &[u8]| {
        folder.write("export", export);
        folder.run(&["verify", "new.cert", "--export", "bin", "--export", "export"])
    };
    let (hex, header) = (String::from_utf8(hex).unwrap(), String::from_utf8(header).unwrap());
    verify(&[&bin[..], &[0xFF; 999]].concat()).exits(0);
    verify(hex.replace('\n', "\r\n").as_bytes()).exits(0);
    verify(format!("\u{feff}{}\r\n", header.replace('\n', "\r\n")).as_bytes()).exits(0);

    verify(&bin[..bin.len() - 1]).exits(1).complains("truncated");
    let lines: Vec<_> = hex.lines().collect();
    let (end, data) = lines.split_last().unwrap();
    let overwritten = [data, &[lines[0], lines[1], end]].concat().join("\n");
    verify(overwritten.as_bytes()).exits(1).complains("Intel HEX record");
    let gain = header.lines().position(|line| line.contains("PARAMETER_MU")).unwrap() + 1;
    verify(header.replace("PARAMETER_MU ", "PARAMETER_MU 1").as_bytes()).exits(1).complains(&format!("line {gain} "));
    verify(format!("{header}#undef OSCILLATOR_C_MAX\n").as_bytes()).exits(1);
}

#[test]
fn a_true_export_of_a_false_certificate_is_refused() {
    let folder = van_der_pol();
    let certificate = Certificate::from_bytes(&folder.read("van-der-pol.cert")).unwrap();
    folder.write("false.cert", Certificate { c_max: 2.0 * certificate.c_max, ..certificate }.to_bytes());
    folder.run(&["export", "false.cert", "--format", "bin", "-o", "false.bin"]).exits(0);
    let output = folder.run(&["verify", "false.cert", "--export", "false.bin"]).exits(1).stdout;
    assert!(output.starts_with("refuted") && !output.contains("comes from"), "{output}");
}
