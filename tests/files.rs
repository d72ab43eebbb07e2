//! Writing files loses nothing.
#![cfg(unix)]

use crate::common::{FOCUS, Folder, Run, roacert, unit_ball};
use roacert::write_atomically;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

#[test]
fn a_file_keeps_its_permissions_and_its_links() {
    let folder = Folder::new();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    let old = folder.write("old", "before");
    write_atomically(&folder.path("new"), b"new").unwrap();
    assert_eq!(mode("new"), mode("old"));

    fs::set_permissions(&old, Permissions::from_mode(0o640)).unwrap();
    symlink(&old, folder.path("link")).unwrap();
    write_atomically(&folder.path("link"), b"after").unwrap();
    assert_eq!((folder.read("old"), mode("old")), (b"after".to_vec(), 0o640));
    assert!(folder.path("link").is_symlink());
}

#[test]
fn a_write_that_fails_or_is_killed_half_way_leaves_the_old_file() {
    // Beyond the limit on a file's size a write fails as on a full disk, and the signal kills unless ignored.
    for (signal, status) in [("trap '' XFSZ;", Some(2)), ("", None)] {
        let folder = Folder::new();
        let certificate = folder.write("a.cert", unit_ball(FOCUS, None).to_bytes());
        let picture = folder.write("a.svg", "before");
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("{signal} ulimit -c 0; ulimit -f 4; exec \"$0\" plot \"$1\" -o \"$2\""));
        let run = Run::of(shell.arg(roacert().get_program()).arg(certificate).arg(picture));
        assert_eq!((run.status, folder.read("a.svg")), (status, b"before".to_vec()), "{}", run.stderr);
        if status.is_some() {
            run.complains("can't write");
            assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2, "no draft is left");
        }
    }
}

/// Runs a shell script in `folder`, with the program as `$0`.
fn shell(folder: &Folder, script: &str) -> Run {
    Run::of(Command::new("sh").current_dir(folder.path("")).args(["-c", script]).arg(roacert().get_program()))
}

fn folder_with_certificate() -> Folder {
    let folder = Folder::new();
    folder.write("a.cert", unit_ball(FOCUS, None).to_bytes());
    folder
}

#[test]
fn a_link_to_a_file_that_does_not_exist_yet_is_followed() {
    let folder = Folder::new();
    symlink("new", folder.path("link")).unwrap();
    write_atomically(&folder.path("link"), b"new").unwrap();
    assert_eq!(folder.read("new"), b"new");

    symlink("loop", folder.path("loop")).unwrap();
    assert!(write_atomically(&folder.path("loop"), b"").unwrap_err().to_string().contains("form a loop"));
}

#[test]
fn a_descriptor_is_written_through_and_its_file_is_never_replaced() {
    let folder = folder_with_certificate();
    symlink("/dev/stdout", folder.path("link")).unwrap();
    let export = folder.run(&["export", "a.cert", "--format", "c"]).exits(0).stdout;
    let spellings = [("/dev/stdout", 1), ("/dev/../dev//stdout", 1), ("link", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7)];
    let linux = [("/proc/self/fd/1", 1), ("/proc/self/fd/7", 7)].into_iter().filter(|_| cfg!(target_os = "linux"));
    for (path, n) in spellings.into_iter().chain(linux) {
        for (redirect, kept) in [(">>", "old\n"), (">", "")] {
            folder.write("log", "old\n");
            let middle = format!("\"$0\" export a.cert --format c -o {path}");
            shell(&folder, &format!("{{ echo a >&{n}; {middle} && echo z >&{n}; }} {n}{redirect} log")).exits(0);
            assert_eq!(String::from_utf8(folder.read("log")).unwrap(), format!("{kept}a\n{export}z\n"), "{path}");
        }
    }
    folder.write("log", "old\n");
    shell(&folder, "\"$0\" export a.cert --format c -o /dev/stdin < log").exits(2).complains("can't write");
    shell(&folder, "\"$0\" export a.cert --format c -o /dev/fd/9 9>&-").exits(2).complains("9 is not open");
    assert_eq!(folder.read("log"), b"old\n");
}

#[test]
fn verdicts_are_never_appended_to_their_own_log() {
    let (folder, log) = (folder_with_certificate(), b"theta,omega\n0,0\n");
    folder.write("log.csv", log);
    for input in ["log.csv", "- < log.csv"] {
        shell(&folder, &format!("\"$0\" check a.cert --states {input} >> log.csv")).exits(2).complains("an input");
        assert_eq!(folder.read("log.csv"), log);
    }
}

/// Each command that writes, as a script that takes the output's path, with the name of its usual output.
const WRITERS: [(&str, &str); 8] = [
    ("plot a.cert -o", "own.svg"),
    ("plot a.cert --trajectory log.csv -o", "own.png"),
    ("export a.cert --format bin -o", "own.bin"),
    ("export a.cert --format c -o", "own.h"),
    ("export a.cert --format rust -o", "own.rs"),
    ("export a.cert --format hex --address 0 -o", "own.txt"),
    ("export a.cert --format json -o", "own.json"),
    ("export a.cert --format smt2 -o", "own.smt"),
];

fn folder_with_inputs() -> Folder {
    let folder = folder_with_certificate();
    folder.write("a.toml", FOCUS);
    folder.write("log.csv", "theta,omega\n0,0\n");
    folder
}

#[test]
fn no_output_replaces_a_file_of_another_kind() {
    for (command, own) in WRITERS {
        let (folder, extension) = (folder_with_inputs(), &own[3..]);
        folder.write("broken.toml", "name = ");
        folder.write("main.h", "// Motor control\n");
        folder.write("b.cert", folder.read("a.cert"));
        let others = ["a.toml", "broken.toml", "log.csv", "main.h", "a.cert", "b.cert"];
        for (number, other) in others.into_iter().enumerate() {
            let (link, before) = (format!("link{number}{extension}"), folder.read(other));
            symlink(other, folder.path(&link)).unwrap();
            shell(&folder, &format!("\"$0\" {command} {link}")).exits(2).complains("would overwrite");
            shell(&folder, &format!("\"$0\" {command} ./{other}")).exits(2);
            assert_eq!(folder.read(other), before, "{command} {other}");
        }
        folder.write(own, FOCUS);
        shell(&folder, &format!("\"$0\" {command} {own}")).exits(2).complains("would overwrite the system file");
    }
}

#[test]
fn an_output_replaces_an_empty_file_or_its_own_kind_and_a_dash_is_stdout() {
    for (command, own) in WRITERS {
        let folder = folder_with_inputs();
        folder.write(own, "");
        shell(&folder, &format!("\"$0\" {command} {own}")).exits(0);
        let first = folder.read(own);
        folder.write(own, [&first[..], b"more"].concat());
        shell(&folder, &format!("\"$0\" {command} {own}")).exits(0);
        assert!(folder.read(own) == first, "{command}");

        // A picture without a name is an SVG.
        if own != "own.png" {
            for stdout in ["-", "/dev/stdout"] {
                folder.write("out", "old\n");
                shell(&folder, &format!("\"$0\" {command} {stdout} >> out")).exits(0);
                assert!(folder.read("out") == [b"old\n", &first[..]].concat(), "{command} {stdout}");
            }
        }
        assert!(!folder.path("-").exists());
    }
}

#[test]
fn no_output_is_appended_to_an_input() {
    for (command, _) in WRITERS {
        let (folder, input) = (folder_with_inputs(), command.split(' ').nth(1).unwrap());
        let before = folder.read(input);
        fs::hard_link(folder.path(input), folder.path("alias")).unwrap();
        shell(&folder, &format!("\"$0\" {command} - >> alias")).exits(2).complains("an input");
        assert_eq!(folder.read(input), before);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn binary_output_to_a_terminal_is_refused() {
    let folder = folder_with_inputs();
    // Opening this device makes a new pseudo-terminal, which nothing else uses.
    symlink("/dev/ptmx", folder.path("terminal.png")).unwrap();
    folder.run(&["plot", "a.cert", "-o", "terminal.png"]).exits(2).complains("it is a terminal");
    folder.run(&["export", "a.cert", "--format", "bin", "-o", "/dev/ptmx"]).exits(2).complains("it is a terminal");
}

#[test]
fn a_long_command_refuses_at_once_to_replace_a_system_file_or_a_log() {
    let folder = folder_with_inputs();
    folder.write("other.toml", FOCUS);
    for command in [["certify", "a.toml", "-o"], ["landscape", "a.toml", "--csv"], ["landscape", "a.toml", "--plot"]] {
        for other in ["a.toml", "other.toml", "log.csv"] {
            let before = folder.read(other);
            folder.run(&[&command[..], &[other]].concat()).exits(2);
            assert_eq!(folder.read(other), before, "{command:?} {other}");
        }
    }
    folder.write("log", "old\n");
    shell(&folder, "\"$0\" certify a.toml --method quadratic -o /dev/stdout >> log")
        .exits(0)
        .complains("proved a basin");
    let log = folder.read("log");
    assert!(roacert::CertificateFile::from_bytes(log.strip_prefix(b"old\n").unwrap().into()).is_ok());
}
