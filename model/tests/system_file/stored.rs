//! System files that are stored in the repository.

use crate::common::{repository, system};
use std::fs::{read, read_dir, read_to_string};

#[test]
fn a_released_system_file_gives_the_system_in_its_certificate() {
    let paths = read_dir(repository("tests/fixtures/v1")).unwrap().map(|entry| entry.unwrap().path());
    let mut pinned = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
        let system = system(&read_to_string(&path).unwrap());
        if let Ok(bytes) = read(path.with_extension("cert")) {
            let released = roacert_runtime::Certificate::load(&bytes).unwrap();
            assert_eq!(Some(&system.to_bytes()[..]), released.model(), "{}", path.display());
            assert_eq!(system.fingerprint(), released.fingerprint(), "{}", path.display());
            pinned += 1;
        }
    }
    assert_eq!(pinned, 16);
}

#[test]
fn the_manual_s_whole_files_are_read() {
    let manual = read_to_string(repository("docs/system-file.md")).unwrap();
    let files =
        manual.split("```").filter_map(|block| block.strip_prefix("toml\n")).filter(|text| text.starts_with("name"));
    assert_eq!(files.map(|text| system(text).name).collect::<Vec<_>>(), ["pendulum", "cart"]);
}
