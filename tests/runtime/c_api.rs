//! The C API from C++, on the host, under the address sanitizer.

mod cmake;
mod linking;

use super::{DIGITAL, bare_metal};
use crate::common::{FOCUS, Folder, Run, repository, unit_ball};
use std::process::Command;

#[test]
fn every_function_works_from_cpp_and_fails_closed() {
    let folder = Folder::new();
    for (name, certificate) in [("basin", unit_ball(FOCUS, None)), ("trap", unit_ball(DIGITAL, Some(0.25)))] {
        folder.write("a.cert", certificate.to_bytes());
        folder.run(&["export", "a.cert", "--format", "c", "--prefix", name, "-o", &format!("{name}.h")]).exits(0);
    }
    folder.copy("examples/policy/pendulum-policy.cert");
    folder.run(&["export", "pendulum-policy.cert", "--format", "c", "--prefix", "policy", "-o", "policy.h"]).exits(0);
    bare_metal(&["cargo", "build", "--release", "--locked", "--manifest-path", "runtime/c/Cargo.toml"]).exits(0);
    let mut compiler = Command::new("c++");
    compiler.current_dir(folder.path("")).args(["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I."]);
    compiler.arg("-fsanitize=address").arg("-I").arg(repository("runtime/c/include"));
    compiler.args(["tests/runtime/c_api.cpp", "target/firmware/release/libroacert.a"].map(repository));
    Run::of(&mut compiler).exits(0);
    // Nothing allocates, and the leak checker can't run under a debugger or in some containers.
    Run::of(Command::new(folder.path("a.out")).env("ASAN_OPTIONS", "detect_leaks=0")).exits(0);
}
