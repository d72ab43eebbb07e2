//! `roacert check`

use crate::common::{FOCUS, Folder, Run, roacert, unit_ball};
use std::fmt::Write;

fn folder_with(text: &str, c_min: Option<f32>) -> Folder {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(text, c_min).to_bytes());
    folder
}

/// Rows of `(n, x, 0)`, of which every seventh is outside.
fn long_log(rows: usize) -> String {
    (0..rows).fold("n,theta,omega\n".into(), |mut log, n| {
        writeln!(log, "{n},{},0", if n % 7 == 6 { 1.5 } else { (n % 5) as f32 / 8.0 }).unwrap();
        log
    })
}

fn verdicts(output: &str) -> Vec<&str> {
    output.lines().skip(1).filter_map(|row| row.split(',').next()).collect()
}

#[test]
fn one_state_gets_its_verdict_v_and_v_dot() {
    let folder = folder_with(FOCUS, None);
    let row = |state, status| {
        let output = folder.run(&["check", "a.cert", "--state", state]).exits(status).stdout;
        output.strip_prefix("verdict,v,v_dot,margin\n").unwrap().to_owned()
    };
    for state in ["-0.5,0.5", "[−0.5, 0.5]", "-0.5 0.5", "-0,5;0,5"] {
        assert!(row(state, 0).starts_with("inside,0.5,-1.0,0.499"), "{state}");
    }
    assert_eq!(row("1,0", 1), "outside,1.0,-2.0,NaN\n", "the error bound keeps the rim itself out");
    assert_eq!(row("3,0", 1), "outside,9.0,-18.0,NaN\n");
    for state in ["nan,0", "0,-inf", "1e39,0"] {
        assert_eq!(row(state, 1), "invalid,NaN,NaN,NaN\n");
    }
}

#[test]
fn a_mistyped_state_is_bad_input() {
    let folder = folder_with(FOCUS, None);
    for state in ["0.1", "0,1,0,2", "0.1,"] {
        folder.run(&["check", "a.cert", "--state", state]).exits(2).complains("2 values, in the order theta,omega");
    }
    folder.run(&["check", "a.cert", "--state", "0,1O"]).exits(2).complains("`1O` for `omega` is not a number");
    folder.run(&["check", "a.cert"]).exits(2).complains("--state");
}

#[test]
fn a_trap_tells_whether_its_inner_set_is_reached() {
    let folder = folder_with(FOCUS, Some(0.25));
    folder.write("log.csv", "theta,omega\n0.25,0\n0.5,0\n1.5,0\n");
    let output = folder.run(&["check", "a.cert", "--states", "log.csv"]).exits(1).stdout;
    let ends: Vec<_> = output.lines().map(|row| (row.split(',').next(), row.rsplit(',').next())).collect();
    let expected = [("verdict", "reached"), ("inside", "true"), ("inside", "false"), ("outside", "false")];
    assert_eq!(ends, expected.map(|(first, last)| (Some(first), Some(last))));
}

#[test]
fn a_long_log_keeps_its_order_and_is_answered_up_to_a_bad_line() {
    let folder = folder_with(FOCUS, None);
    folder.write("log.csv", long_log(40_000));
    let output = folder.run(&["check", "a.cert", "--states", "log.csv"]).exits(1).stdout;
    assert_eq!(output.lines().count(), 40_001);
    for (n, row) in output.lines().skip(1).enumerate() {
        let (verdict, v) = if n % 7 == 6 { ("outside", 2.25) } else { ("inside", ((n % 5) as f32 / 8.0).powi(2)) };
        assert!(row.starts_with(&format!("{verdict},{v:?},")), "row {n}: {row}");
    }
    let damaged = folder.write("damaged.csv", long_log(40_000) + "1,x,0\n");
    let mut command = roacert();
    command.arg("check").arg(folder.path("a.cert")).args(["--states", "-"]);
    let run = Run::of(command.stdin(std::fs::File::open(damaged).unwrap()));
    assert_eq!(run.exits(2).complains("standard input, line 40002: `x` for `theta`").stdout, output);
}

#[test]
fn columns_are_mapped_and_each_refusal_names_its_remedy() {
    let folder = folder_with(FOCUS, None);
    let check = |log: &str, options: &[&str]| {
        folder.copy(&format!("tests/faults/logs/{log}"));
        folder.run(&[&["check", "a.cert", "--states", log], options].concat())
    };
    let both = check("savetxt.txt", &[]).exits(1).stdout;
    assert_eq!(verdicts(&both), ["inside", "outside"]);
    assert_eq!(check("ros.csv", &["--columns", "omega=field.omega, theta=field.theta"]).exits(1).stdout, both);
    assert_eq!(check("no-header.csv", &["--columns", "1,2"]).exits(1).stdout, both);
    let first = check("px4.csv", &["--columns", "theta=xyz[0]", "--columns", "omega=3"]).exits(0).stdout;
    assert!(both.starts_with(&first));
    assert_eq!(check("preamble.csv", &["--header-line", "5"]).exits(0).stdout, first);

    assert_eq!(check("preamble.csv", &[]).exits(2).complains("--header-line").stdout, "");
    check("ros.csv", &[]).exits(2).complains("--columns theta=COLUMN,omega=COLUMN");
    for (columns, cause) in [
        ("thtea=1", "did you mean `theta`?"),
        ("theta=1,theta=2", "given two columns"),
        ("0,1", "counts from 1"),
        ("1", "one column for each of theta,omega"),
    ] {
        check("no-header.csv", &["--columns", columns]).exits(2).complains(cause);
    }
    folder.run(&["check", "a.cert", "--state", "0,0", "--columns", "2,1"]).exits(2).complains("cannot be used with");
}

#[test]
fn a_row_without_values_is_invalid_and_a_doubt_goes_to_stderr() {
    let folder = folder_with(FOCUS, None);
    folder.write("log.csv", "theta,omega\n0,0\n,\n0,0\n,\n");
    let run = folder.run(&["check", "a.cert", "--states", "log.csv"]).exits(1);
    let output = run.complains("warning: log.csv, line 5: the empty rows").stdout;
    assert_eq!(verdicts(&output), ["inside", "invalid", "inside"]);
}

#[test]
fn a_closed_pipe_is_quiet_and_never_a_yes_for_unread_rows() {
    let folder = folder_with(FOCUS, None);
    let log = folder.write("log.csv", "theta,omega\n".to_owned() + &"0,0\n".repeat(40_000) + "2,2\n");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(roacert().arg("check").arg(folder.path("a.cert")).arg("--states").arg(log).stdout(writer));
    assert_eq!(run.exits(3).stderr, "");
}

#[test]
fn a_file_that_is_no_whole_certificate_is_named_for_what_it_is() {
    let (folder, bytes) = (Folder::new(), unit_ball(FOCUS, None).to_bytes());
    let changed = |at: usize| [&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat();
    let cases = [
        (Vec::new(), "the file is empty"),
        (FOCUS.into(), "a system file"),
        (vec![0xff; 64], "ROAC"),
        (changed(4), "version"),
        (changed(40), "CRC"),
        (bytes[..50].into(), "truncated"),
    ];
    for (contents, cause) in cases {
        folder.write("a.cert", contents);
        folder.run(&["check", "a.cert", "--state", "0,0"]).exits(2).complains("a.cert: ").complains(cause);
    }
    folder.run(&["check", "absent.cert", "--state", "0,0"]).exits(2).complains("absent.cert: can't be read");
    folder.write("slot.bin", [&bytes[..], &[0xff; 100]].concat());
    assert_eq!(folder.run(&["inspect", "slot.bin", "--json"]).exits(0).json()["bytes"], bytes.len());
}
