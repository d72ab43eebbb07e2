//! `roacert verify`, and the shipped certificates.

use crate::common::{Folder, Run, repository, roacert};
use serde_json::Value;

/// A proof that is estimated to take more boxes than this takes more than a few seconds.
const QUICK: f64 = 6e6;

/// Proves the shipped certificates again, each for its system file: the quick ones, or the others.
fn prove_shipped(quick: bool) -> usize {
    use roacert_verifier::{Budget, Retreat, certificate::Certificate, estimate_boxes};
    let paths = std::fs::read_dir(repository("certs")).unwrap().map(|entry| entry.unwrap().path());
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
fn the_quick_shipped_certificates_are_proved_again() {
    assert!(prove_shipped(true) >= 12);
}

#[test]
#[ignore = "takes minutes"]
fn the_slow_shipped_certificates_are_proved_again() {
    assert!(prove_shipped(false) > 0);
}

fn van_der_pol() -> Folder {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.cert");
    folder.copy("certs/van-der-pol.toml");
    folder
}

#[test]
fn a_raised_level_is_refuted_at_a_state_where_v_does_not_fall() {
    let folder = van_der_pol();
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
    assert!(cells[0] <= 1.051 * c_max && cells[1] > -1e-4, "{answer}");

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
