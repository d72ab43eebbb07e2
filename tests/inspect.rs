//! `roacert inspect`

use crate::common::{FOCUS, Folder, unit_ball};
use serde_json::json;

const DIGITAL: &str = r#"name = "cart \"A\" \u001b[2J"
states = [{ name = "x", range = [-2, 2], unit = "m" }]
constraints = ["x <= 1.5"]
parameters = { gain = 2, load = { range = [0.5, 1] } }
signals = { error = "0.25 - x", u = "clamp(gain*error, -1, 1)" }
dynamics = { x = "u/load" }
sampling = { period = 0.02, delay = 1, held = [{ name = "u", range = [-1.25, 1.25], unit = "N" }] }
"#;

#[test]
fn a_basin_shows_its_levels_and_states() {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(FOCUS, None).to_bytes());
    let summary = folder.run(&["inspect", "a.cert", "--json"]).exits(0).json();
    let values = ["claim", "c_max", "epsilon", "c_min", "period"].map(|key| summary[key].clone());
    assert_eq!(json!(values), json!(["basin", 1.0, 0.125, null, null]));
    let text = folder.run(&["inspect", "a.cert"]).exits(0).stdout;
    for part in ["continuous-time", "omega in [-2, 2] rad/s, equilibrium 0", "dtheta/dt = -theta - omega"] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}

#[test]
fn a_digital_trap_shows_its_timing_and_inner_level() {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(DIGITAL, Some(0.25)).to_bytes());
    let summary = folder.run(&["inspect", "a.cert", "--json"]).exits(0).json();
    let values = ["claim", "c_min", "epsilon", "period", "delay", "constraints"].map(|key| summary[key].clone());
    assert_eq!(json!(values), json!(["trap", 0.25, null, 0.02, 1, ["1.5 - x >= 0"]]));
    assert_eq!(summary["ranged_parameters"], json!({ "load": [0.5, 1.0] }));
    let text = folder.run(&["inspect", "a.cert"]).exits(0).stdout;
    for part in
        ["period 0.02 s, delay 1 tick", "u in [-1.25, 1.25] N", "next u = clamp(2*error, -1, 1)", "held(u)/load"]
    {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn an_export_shows_what_it_still_holds() {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(DIGITAL, None).to_bytes());
    folder.run(&["export", "a.cert", "--format", "bin", "-o", "with.bin"]).exits(0);
    folder.run(&["export", "a.cert", "--format", "bin", "-o", "without.bin", "--no-dynamics"]).exits(0);
    let [whole, with, without] =
        ["a.cert", "with.bin", "without.bin"].map(|name| folder.run(&["inspect", name, "--json"]).exits(0).json());
    for key in ["name", "claim", "c_max", "error_bound", "delay", "network", "fingerprint"] {
        assert!(whole[key] == with[key] && whole[key] == without[key], "{key}");
    }
    assert_eq!(json!([with["signals"], with["epsilon"], with["has_evidence"]]), json!([whole["signals"], null, false]));
    assert_eq!(
        json!([without["signals"], without["has_model"], without["states"][1]["unit"]]),
        json!([{}, false, "N"])
    );
    let text = folder.run(&["inspect", "without.bin"]).exits(0).stdout;
    assert!(text.contains("period 0.02 s") && text.contains("without the evidence and the dynamics"), "{text}");
}
