//! The `roacert-verify` program. `tests/verify.rs` tests the command that it shares with `roacert`.

use std::process::Command;

fn run(arguments: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_roacert-verify"));
    let output =
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../certs")).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_answer_has_its_status() {
    let cases: [(&[&str], i32, &str); 6] = [
        (&["pendulum.cert", "--system", "pendulum.toml", "--export", "pendulum.cert", "--threads", "1"], 0, "proved"),
        (&["pendulum.cert", "--level", "50", "--json"], 1, "\"counterexample\""),
        (&["pendulum.cert", "--system", "quartic.toml"], 1, "another system"),
        (&["pendulum.cert", "--export", "quartic.cert"], 1, "another system"),
        (&["pendulum.toml"], 2, "not a certificate"),
        (&["pendulum.cert", "--time", "0s"], 3, "undecided"),
    ];
    for (arguments, status, text) in cases {
        let (found, output) = run(arguments);
        assert!(found == Some(status) && output.contains(text), "{arguments:?}: {found:?}, {output}");
    }
}
