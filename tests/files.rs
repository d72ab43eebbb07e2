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
