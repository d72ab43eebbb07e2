//! Files that were stored with a release open, whole, and mean what they did.

use crate::common::{Folder, Run, repository, roacert};
use roacert::export::Firmware;
use roacert::{CertificateFile, SystemFile};
use std::path::PathBuf;

fn certificates() -> Vec<PathBuf> {
    let paths = std::fs::read_dir(repository("tests/fixtures/v1")).unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cert")).collect();
    assert_eq!(found.len(), 16);
    found
}

#[test]
fn check_gives_the_released_answers_also_after_an_export() {
    let folder = Folder::new();
    for path in certificates() {
        let file = CertificateFile::read(&path).unwrap();
        let answers = path.with_file_name("answers").join(path.file_name().unwrap()).with_extension("csv");
        let n = file.certificate.system.states.len();
        let rows = std::fs::read_to_string(&answers).unwrap();
        let (log, expected): (String, String) = rows
            .lines()
            .map(|row| row.split(',').collect::<Vec<_>>())
            .map(|cells| (cells[..n].join(",") + "\n", cells[n..].join(",") + "\n"))
            .unzip();
        folder.write("log.csv", log);
        let check = |bytes: &[u8]| {
            folder.write("a.cert", bytes);
            folder.run(&["check", "a.cert", "--states", "log.csv"]).stdout
        };
        assert_eq!(check(&file.bytes), expected, "{path:?}");
        assert_eq!(check(&file.certificate.to_bytes()), expected, "{path:?}");

        // Without the dynamics, dV/dt is all that goes.
        let without_v_dot = |table: &str| -> Vec<String> {
            let cells = |row: &str| row.split(',').map(String::from).collect::<Vec<_>>();
            table.lines().map(cells).map(|cells| [&cells[..2], &cells[3..]].concat().join(",")).collect()
        };
        assert_eq!(without_v_dot(&check(Firmware::without_dynamics(&file).bytes())), without_v_dot(&expected));
    }
}

#[test]
fn a_system_keeps_its_fingerprint_in_the_newest_format() {
    for path in certificates() {
        let file = CertificateFile::read(&path).unwrap();
        let newest = CertificateFile::from_bytes(file.certificate.to_bytes()).unwrap();
        let system = SystemFile::read(&path.with_extension("toml")).unwrap().system;
        let fingerprint = file.runtime().fingerprint();
        assert_eq!([newest.runtime().fingerprint(), system.fingerprint()], [fingerprint; 2], "{path:?}");
        assert_eq!((file.image().version(), newest.image().version()), (1, 2));
        assert_eq!(file.runtime().period(), newest.runtime().period());
    }
}

#[test]
fn every_command_opens_them() {
    let folder = Folder::new();
    for path in certificates() {
        let run = |arguments: &[&str]| Run::of(roacert().current_dir(folder.path("")).args(arguments).arg(&path));
        let summary = run(&["inspect", "--json"]).exits(0).json();
        assert!(summary["format_version"] == 1 && summary["method"] == "default", "{summary}");
        for format in ["c", "rust", "json"] {
            run(&["export", "--format", format]).exits(0);
        }
        run(&["export", "--format", "hex", "--address", "0"]).exits(0);
        run(&["export", "--format", "smt2"]).exits(if summary["period"].is_null() { 0 } else { 2 });
        // Firmware with the released runtime goes on loading what is exported from an old certificate.
        run(&["export", "--format", "bin", "-o", "a.bin"]).exits(0);
        assert_eq!(folder.read("a.bin"), std::fs::read(&path).unwrap());
        std::fs::remove_file(folder.path("a.bin")).unwrap();
    }
    folder.copy("tests/fixtures/v1/van-der-pol.cert");
    folder.copy("tests/fixtures/v1/van-der-pol.toml");
    folder.run(&["plot", "van-der-pol.cert", "-o", "a.svg"]).exits(0);
    folder.run(&["certify", "van-der-pol.toml", "--from", "van-der-pol.cert", "-o", "new.cert"]).exits(0);
    folder.run(&["verify", "new.cert", "--system", "van-der-pol.toml"]).exits(0);
}
