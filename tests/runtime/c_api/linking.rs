//! Linking `libroacert.a` leaves the firmware's own libraries in use.

use crate::common::{Folder, Run, repository};
use crate::runtime::bare_metal;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Calls on the maths library, the C library and the compiler's own routines, as the runtime does.
const FIRMWARE: &str = r#"
#include "roacert.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>
volatile float f = 1;
volatile double d = 1;
volatile long long l = 1;
volatile size_t n = 1;
char a[8], b[8];
int main(void) {
    f = sinf(f) + cosf(f) * sqrtf(f) / fmaxf(f, fmodf(f, f)) + expf(f) + cbrtf(f) + floorf(f) + l;
    d = sin(d) * d / sqrt(d) + fmod(d, d) + fma(d, d, d) + f + __builtin_popcountll(l);
    l = l / l + n / n + memcmp(a, b, n) + strlen(a);
    memcpy(a, b, n), memset(a, 0, n), memmove(a, a + 1, n);
#ifdef ROACERT
    RoacertCertificate certificate;
    float state[2] = {0};
    roacert_load(&certificate, (const uint8_t *)a, n);
    f = roacert_check(&certificate, state, n).margin + roacert_v_dot(&certificate, state, n, NULL);
#endif
}
"#;

/// By the guide's command, which CMake runs too.
fn library(target: &str) -> PathBuf {
    let manifest = "--manifest-path=runtime/c/Cargo.toml";
    bare_metal(&["cargo", "build", "--release", "--locked", manifest, "--target", target]).exits(0);
    repository(&format!("target/firmware/{target}/release/libroacert.a"))
}

/// The name and size of each global symbol.
fn symbols(nm: &str, which: &str, file: &Path) -> BTreeSet<(String, Option<String>)> {
    let listing = Run::of(Command::new(nm).args(["--portability", "--extern-only", which]).arg(file)).exits(0).stdout;
    let rows = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).filter(|row| row.len() > 1);
    rows.map(|row| (row[0].into(), row.get(3).map(|&size| size.into()))).collect()
}

/// Returns the names that it defines.
#[track_caller]
fn assert_defines_only_its_own(nm: &str, library: &Path) -> BTreeSet<String> {
    let defined: BTreeSet<_> = symbols(nm, "--defined-only", library).into_iter().map(|(name, _)| name).collect();
    let foreign: Vec<_> = defined.iter().filter(|name| !name.starts_with("roacert_")).collect();
    assert!(defined.contains("roacert_check") && foreign.is_empty(), "{foreign:?}");
    defined
}

/// Each routine that the firmware has without the runtime is still there with it, at the same size.
#[track_caller]
fn assert_changes_no_symbol(tools: &str, options: &[&str], library: &Path) {
    let (folder, nm) = (Folder::new(), format!("{tools}nm"));
    folder.write("main.c", FIRMWARE);
    let linked = |libraries: &[&str]| {
        let mut compiler = Command::new(format!("{tools}gcc"));
        compiler.current_dir(folder.path("")).arg("-I").arg(repository("runtime/c/include"));
        Run::of(compiler.args(["-fno-builtin", "-Wl,--gc-sections", "main.c"]).args(options).args(libraries)).exits(0);
        let mut all = symbols(&nm, "--defined-only", &folder.path("a.out"));
        // On the host, these come from shared libraries.
        all.extend(symbols(&nm, "--undefined-only", &folder.path("a.out")));
        all.retain(|(name, _)| name != "main");
        all
    };
    let alone = linked(&["-lm"]);
    assert!(["sinf", "memcpy"].iter().all(|own| alone.iter().any(|(name, _)| name.starts_with(own))), "{alone:?}");
    let library = library.to_str().unwrap();
    for order in [
        &[library, "-lm"][..],
        &["-lm", library],
        &["-lm", "-lc", "-lgcc", library],
        &["-Wl,--whole-archive", library, "-Wl,--no-whole-archive", "-lm"],
    ] {
        let together = linked(&[&["-DROACERT"], order].concat());
        let changed: Vec<_> = alone.difference(&together).collect();
        assert!(
            together.iter().any(|(name, _)| name.contains("roacert_")) && changed.is_empty(),
            "{order:?}: {changed:?}"
        );
    }
}

#[test]
fn on_bare_metal_the_library_neither_defines_nor_needs_a_foreign_name() {
    for target in ["thumbv7em-none-eabihf", "thumbv6m-none-eabi", "riscv32imac-unknown-none-elf"] {
        let library = library(target);
        let defined = assert_defines_only_its_own("arm-none-eabi-nm", &library);
        let folder = Folder::new();
        let tools = Run::of(Command::new("rustc").arg("--print=target-libdir")).exits(0).stdout;
        let sysroot = Run::of(Command::new("rustc").arg("--print=sysroot")).exits(0).stdout;
        let mut linker = Command::new(Path::new(tools.trim()).join("../bin/rust-lld"));
        linker.env("LD_LIBRARY_PATH", Path::new(sysroot.trim()).join("lib")).current_dir(folder.path(""));
        linker.args(["-flavor", "gnu", "--gc-sections", "--entry=roacert_check"]).arg(library);
        let public = defined.iter().filter(|name| !name.starts_with("roacert_private_"));
        Run::of(linker.args(public.map(|name| format!("--undefined={name}")))).exits(0);
    }
}

#[test]
fn linking_changes_none_of_a_firmwares_symbols() {
    for (target, processor) in [
        ("thumbv7em-none-eabihf", &["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"][..]),
        ("thumbv6m-none-eabi", &["-mcpu=cortex-m0", "-mfloat-abi=soft"]),
    ] {
        assert_changes_no_symbol("arm-none-eabi-", &[processor, &["--specs=nosys.specs"]].concat(), &library(target));
    }
}

#[test]
fn linking_changes_none_of_a_host_programs_symbols() {
    let library = library(Run::of(Command::new("rustc").arg("--print=host-tuple")).exits(0).stdout.trim());
    assert_defines_only_its_own("nm", &library);
    assert_changes_no_symbol("", &[], &library);
}
