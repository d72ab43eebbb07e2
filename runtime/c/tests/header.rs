//! The committed header is the generated one.

use std::path::Path;

#[test]
fn the_header_is_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src(folder.join("src/lib.rs")).generate().unwrap();
    let changed = bindings.write_to_file(folder.join("include/roacert.h"));
    assert!(!changed, "include/roacert.h was out of date and has been generated again: commit it");
}
