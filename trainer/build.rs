//! Lists the system files in `certs/`, so that a new one is built in without an edit.

use std::path::PathBuf;
use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // `systems` is a link to `../certs`, which `cargo package` follows.
    let folder = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("systems");
    // Git for Windows checks a link out as a plain file.
    let folder = if folder.is_dir() { folder } else { folder.with_file_name("../certs") };
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut examples = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml")) {
            examples.push((name.to_owned(), fs::read_to_string(&path)?));
        }
    }
    examples.sort();
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("examples.rs"), format!("&{examples:?}"))?)
}
