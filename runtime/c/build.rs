//! Builds `libroacert.a` so that it defines no name but its own.
//!
//! A Rust `staticlib` brings its own `sinf`, `memcpy`, `__aeabi_fadd` and hundreds more, which a linker takes in
//! place of the firmware's. Cargo has no step after a build, so this script builds the `staticlib` itself, renames
//! those symbols, and puts the result where cargo would have put it.
//!
//! They are renamed, not removed, so that the runtime keeps the exact arithmetic that the proof assumes, whatever
//! faster routines the firmware has, and needs no C library.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The inner build is the one without this feature.
    #[cfg(feature = "archive")]
    archive::build()?;
    Ok(())
}

#[cfg(feature = "archive")]
mod archive {
    use object::read::archive::ArchiveFile;
    use std::collections::BTreeSet;
    use std::env::{self, consts::EXE_SUFFIX};
    use std::fs;
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};

    type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

    pub fn build() -> Result<()> {
        let scratch = PathBuf::from(env::var("OUT_DIR")?);
        // That file never exists, so this always runs, and the inner cargo decides what is out of date.
        println!("cargo::rerun-if-changed={}", scratch.join("always").display());

        let target = env::var("TARGET")?;
        let name = if target.ends_with("msvc") { "roacert.lib" } else { "libroacert.a" };
        let (plain, private) = (build_staticlib(&target, &scratch)?.join(name), scratch.join(name));
        fs::copy(plain, &private)?;
        // The renaming is tested only on ELF, which every other target uses.
        if !(target.contains("windows") || target.contains("apple")) {
            rename_foreign_symbols(&private)?;
        }

        let build_folder = scratch.ancestors().find(|folder| folder.ends_with("build")).ok_or("no build folder")?;
        let library = build_folder.with_file_name(name);
        // An unchanged library keeps its date, so that firmware is not linked again.
        if fs::read(&library).ok() != Some(fs::read(&private)?) {
            fs::rename(private, library)?;
        }
        Ok(())
    }

    /// Returns the folder that holds it.
    fn build_staticlib(target: &str, scratch: &Path) -> Result<PathBuf> {
        let mut cargo = Command::new(env::var("CARGO")?);
        cargo.args(["rustc", "--lib", "--crate-type=staticlib", "--release", "--no-default-features"]);
        cargo.args(["--frozen", "--target", target]);
        if cfg!(feature = "micromath") {
            cargo.arg("--features=micromath");
        }
        // The outer cargo holds the locks on its own folders, and under clippy has wrapped the compiler.
        cargo.env("CARGO_TARGET_DIR", scratch).env("CARGO_BUILD_BUILD_DIR", scratch);
        cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env("CARGO_PROFILE_RELEASE_OPT_LEVEL", env::var("OPT_LEVEL")?);
        run(&mut cargo)?;
        Ok(scratch.join(target).join("release"))
    }

    fn rename_foreign_symbols(library: &Path) -> Result<()> {
        let (bytes, mut renamings) = (fs::read(library)?, BTreeSet::new());
        for symbol in ArchiveFile::parse(&*bytes)?.symbols()?.ok_or("the library has no index")? {
            let name = str::from_utf8(symbol?.name())?;
            if !name.starts_with("roacert_") {
                renamings.insert(format!("{name} roacert_private_{name}\n"));
            }
        }
        let list = library.with_extension("renamings");
        fs::write(&list, String::from_iter(renamings))?;

        // This objcopy comes with the compiler, reads every target's objects, and uses the compiler's LLVM.
        let sysroot = PathBuf::from(run(Command::new(env::var("RUSTC")?).arg("--print=sysroot"))?.trim_end());
        let tools = sysroot.join("lib/rustlib").join(env::var("HOST")?).join("bin");
        let mut objcopy = Command::new(tools.join(format!("rust-objcopy{EXE_SUFFIX}")));
        objcopy.env("LD_LIBRARY_PATH", sysroot.join("lib")).arg("--redefine-syms").arg(list);
        // The objects also hold their bitcode, with the old names, which a linker's LTO plug-in would read.
        run(objcopy.args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"]).arg(library))?;
        Ok(())
    }

    fn run(command: &mut Command) -> Result<String> {
        let program = command.get_program().display().to_string();
        let output = command.stderr(Stdio::inherit()).output().map_err(|error| format!("{program}: {error}"))?;
        if !output.status.success() {
            return Err(format!("{program}: {}", output.status).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}
