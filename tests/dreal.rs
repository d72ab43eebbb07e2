//! `--solver dreal`, with shell scripts in place of dReal, and with the real one where it is installed.
#![cfg(unix)]

use crate::common::{Folder, Run, roacert};
use crate::smt::{cases, quadratic};
use roacert::smt::Dreal;
use roacert::verifier::{Budget, Obligation, Outcome};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Never answers, and leaves a child of its own. It notes both process ids.
const HANGING: &str = "sleep 600 & echo $$ $! >> pids; wait";

fn mock(folder: &Folder, body: &str) -> PathBuf {
    let path = folder.write("dreal", format!("#!/bin/sh\ncd \"$(dirname \"$0\")\"\n{body}\n"));
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

fn verify(folder: &Folder, body: &str, options: &[&str]) -> Run {
    mock(folder, body);
    folder.copy("certs/van-der-pol.cert");
    folder.run(&[&["verify", "van-der-pol.cert", "--solver", "dreal", "--dreal", "./dreal"], options].concat())
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    assert!((0..1000).any(|_| holds() || {
        std::thread::sleep(Duration::from_millis(20));
        false
    }));
}

/// Waits until every noted process has ended.
#[track_caller]
fn assert_all_ended(folder: &Folder) {
    let pids = String::from_utf8(folder.read("pids")).unwrap();
    assert!(!pids.trim().is_empty());
    let state = |pid: &str| Run::of(Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout;
    eventually(|| pids.split_whitespace().all(|pid| matches!(state(pid).trim().chars().next(), None | Some('Z'))));
}

#[test]
fn unsat_on_every_query_confirms() {
    let folder = Folder::new();
    let run =
        verify(&folder, "grep check-sat >> asked && echo \"$@\" > options; echo unsat", &["--dreal-precision", "1e-6"]);
    assert!(run.exits(0).stdout.contains("dReal confirms"));
    // Two for the core and one for each of its axes, four faces, and the decrease.
    assert_eq!(folder.read("asked"), "(check-sat)\n".repeat(9).as_bytes());
    assert_eq!(folder.read("options"), b"--in --model --precision 1e-6\n");

    let mut from_path = roacert();
    from_path.env("PATH", format!("{}:/usr/bin:/bin", folder.path("").display()));
    from_path.arg("verify").arg(folder.path("van-der-pol.cert")).args(["--solver", "dreal", "--json"]);
    assert_eq!(Run::of(&mut from_path).exits(0).json()["solver"], "dreal");
}

#[test]
fn dreal_never_overrules_our_own_refutation() {
    assert!(verify(&Folder::new(), "echo unsat", &["--level", "1000"]).exits(1).stdout.starts_with("refuted"));
}

#[test]
fn anything_but_a_plain_unsat_is_undecided() {
    for (body, complaint) in [
        ("kill -s SEGV $$", "SIGSEGV"),
        ("echo unsat; exit 1", "exit status: 1"),
        ("echo '3.1 : syntax error' >&2", "syntax error"),
        ("echo '(error)'; echo unsat", "gave no answer"),
        ("true", "printed nothing"),
        ("grep -q dV/dt && echo unknown || echo unsat", "unknown"),
        ("exec yes unsat", "dReal failed"),
    ] {
        let folder = Folder::new();
        assert_eq!(verify(&folder, body, &[]).exits(3).complains(complaint).stdout, "");
        assert_eq!(verify(&folder, body, &["--json"]).exits(3).json()["result"], "undecided");
    }
}

#[test]
fn delta_sat_refutes_only_at_a_real_counterexample() {
    let folder = Folder::new();
    let at = |z: [f64; 2]| {
        let model = format!("z0 : [{0}, {0}]\\nz1 : [{1}, {1}]", z[0], z[1]);
        format!("grep -q dV/dt && printf 'delta-sat with delta = 0.001\\n{model}\\n' || echo unsat")
    };
    for body in [at([0.25, 0.25]), at([f64::NAN, 1e300]), "echo delta-sat with delta = 0.001".into()] {
        assert!(verify(&folder, &body, &[]).exits(3).stdout.starts_with("undecided"));
    }

    // V rises where x > 1, which this level reaches.
    let mut certificate = cases().swap_remove(0).0;
    certificate.c_max = 2.0;
    let ask = |z| {
        Dreal { program: mock(&folder, &at(z)), ..Dreal::default() }.confirm(&certificate, &Budget::default(), &|_| ())
    };
    let Ok(Outcome::Refuted(failure)) = ask([0.625, 0.0]) else { panic!("not refuted") };
    assert_eq!((failure.obligation, failure.point.unwrap().state), (Obligation::Decrease, vec![1.25, 0.0]));
    for falling_or_outside in [[0.375, 0.0], [0.875, 0.0]] {
        assert!(matches!(ask(falling_or_outside), Ok(Outcome::Undecided(_))));
    }
}

#[test]
fn a_slow_query_is_cut_into_pieces_that_cover_it() {
    let folder = Folder::new();
    let body = "query=$(cat); echo \"$query\" | grep -q dV/dt || { echo unsat; exit; }
        mkdir tried 2>/dev/null && sleep 600
        echo \"$query\" | tail -5 | head -4 | sed -e 's/.*z[01] //' -e 's/[() ]//g' | xargs >> pieces; echo unsat";
    verify(&folder, body, &[]).exits(0);
    let text = String::from_utf8(folder.read("pieces")).unwrap();
    let pieces: Vec<Vec<f64>> =
        text.lines().map(|line| line.split(' ').map(|end| end.parse().unwrap()).collect()).collect();
    let holders =
        |x: f64, y: f64| pieces.iter().filter(|p| (p[0]..=p[1]).contains(&x) && (p[2]..=p[3]).contains(&y)).count();
    assert_eq!(pieces.len(), 16);
    assert!((-20..=20).all(|i| (-20..=20).all(|j| holders(f64::from(i) / 20.0, f64::from(j) / 20.0) >= 1)));
}

#[test]
fn a_hanging_solver_is_ended_with_its_children() {
    for limit in ["--dreal-time", "--time"] {
        let folder = Folder::new();
        verify(&folder, HANGING, &[limit, "1s"]).exits(3).complains("longer time limit");
        assert_all_ended(&folder);
    }
}

#[test]
fn killing_roacert_ends_the_solver_too() {
    let folder = Folder::new();
    let mut command = roacert();
    command.arg("verify").arg(folder.copy("certs/van-der-pol.cert")).args(["--solver", "dreal", "--dreal"]);
    let program = mock(&folder, &format!("grep -q check-sat || exit; {HANGING}"));
    let mut running = command.arg(program).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| folder.path("pids").metadata().is_ok_and(|pids| pids.len() > 0));
    running.kill().unwrap();
    running.wait().unwrap();
    assert_all_ended(&folder);
}

#[test]
fn a_missing_solver_and_idle_options_are_bad_input() {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.cert");
    folder.copy("certs/van-der-pol.toml");
    for command in [["verify", "van-der-pol.cert"], ["certify", "van-der-pol.toml"]] {
        let run = |options: &[&str]| folder.run(&[&command, options].concat()).exits(2);
        run(&["--solver", "dreal", "--dreal", "./absent"]).complains("can't run dReal as `./absent`");
        run(&["--solver", "dreal", "--dreal-precision", "0"]).complains("positive");
        run(&["--dreal", "./dreal"]).complains("need --solver dreal");
    }
}

#[test]
fn certify_writes_its_output_only_once_confirmed() {
    let folder = Folder::new();
    folder.copy("certs/van-der-pol.toml");
    let certify = |body| {
        mock(&folder, body);
        folder.run(&["certify", "van-der-pol.toml", "--method", "quadratic", "--solver", "dreal", "--dreal", "./dreal"])
    };
    assert_eq!(certify("exit 1").exits(3).complains("van-der-pol.unconfirmed.cert").stdout, "");
    assert!(!folder.path("van-der-pol.cert").exists());
    assert!(certify("echo unsat").exits(0).stdout.contains("dReal confirms"));
    assert_eq!(folder.read("van-der-pol.cert"), folder.read("van-der-pol.unconfirmed.cert"));
}

#[test]
#[ignore = "needs dreal on PATH"]
fn the_real_dreal_confirms_what_is_true_and_nothing_else() {
    let true_ones = ["two-machine", "pendulum"].map(|name| (quadratic(name), Vec::new()));
    for (index, (certificate, flaws)) in cases().into_iter().chain(true_ones).enumerate() {
        let outcome = Dreal::default().confirm(&certificate, &Budget::default(), &|_| ()).unwrap();
        assert_eq!(outcome == Outcome::Proved, flaws.is_empty(), "case {index}: {outcome:?}");
    }
}
