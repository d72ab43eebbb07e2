//! The firmware guide's CMake lines, in projects laid out as users lay them out.

use crate::common::{FOCUS, Folder, Run, repository, unit_ball};
use crate::runtime::bare_metal;
use std::process::Command;

const PROJECT: &str = "cmake_minimum_required(VERSION 3.20)\nproject(firmware C)\n";

const MAIN: &str = r#"
#include "pendulum.h"
#include "roacert.h"
#include <stdio.h>
int main(void) {
    RoacertCertificate certificate;
    roacert_load(&certificate, pendulum_certificate, sizeof pendulum_certificate);
    printf("%g", roacert_c_max(&certificate));
}
"#;

/// As the first release's guide had it.
const RELEASED: &str = "include(path/to/roacert/runtime/c/roacert.cmake)
roacert_add_library(thumbv7em-none-eabihf)
roacert_export(pendulum-digital.cert pendulum.h --format c --prefix pendulum)

target_sources(firmware PRIVATE pendulum.h)
target_include_directories(firmware PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(firmware roacert)
target_link_options(firmware PRIVATE -Wl,--gc-sections)
";

fn guides_lines() -> String {
    let guide = std::fs::read_to_string(repository("docs/radii.md")).unwrap();
    guide.split_once("```cmake\n").unwrap().1.split_once("```").unwrap().0.into()
}

/// Builds and runs the project for the host, and again with a changed certificate.
fn assert_builds(lists: [&str; 2], certificate: &str, program: &str) {
    let folder = Folder::new();
    let host = Run::of(Command::new("rustc").arg("--print=host-tuple")).exits(0).stdout;
    let local = |lines: &str| {
        let lines = lines.replace("path/to/roacert/", repository("").to_str().unwrap());
        lines.replace("thumbv7em-none-eabihf", host.trim())
    };
    std::fs::create_dir(folder.path("part")).unwrap();
    folder.write("CMakeLists.txt", PROJECT.to_owned() + &local(lists[0]));
    folder.write("part/CMakeLists.txt", local(lists[1]));
    folder.write("main.c", MAIN);
    let [source, build] = ["", "build"].map(|name| folder.path(name).to_str().unwrap().to_owned());
    bare_metal(&["cmake", "-S", &source, "-B", &build, &format!("-DROACERT={}", env!("CARGO_BIN_EXE_roacert"))])
        .exits(0);
    for c_max in [1.0, 0.5] {
        let mut stored = unit_ball(FOCUS, None);
        stored.c_max = c_max;
        folder.write(certificate, stored.to_bytes());
        bare_metal(&["cmake", "--build", &build, "--parallel", "--target", "firmware"]).exits(0);
        assert_eq!(Run::of(&mut Command::new(folder.path(program))).exits(0).stdout, c_max.to_string());
    }
}

#[test]
fn the_released_lines_still_work() {
    let top = format!("add_executable(firmware main.c)\n{RELEASED}");
    assert_builds([&top, ""], "pendulum-digital.cert", "build/firmware");
}

#[test]
fn the_guides_lines_work_from_a_subdirectory_on_a_target_that_links_privately() {
    let top = "add_executable(firmware main.c)\ntarget_link_libraries(firmware PRIVATE m)\nadd_subdirectory(part)";
    assert_builds([top, &guides_lines()], "part/pendulum-digital.cert", "build/firmware");
}

#[test]
fn an_export_serves_a_target_in_a_subdirectory() {
    let lines = guides_lines();
    let (definitions, uses) = lines.split_once("\n\n").unwrap();
    let top = format!("{definitions}\nadd_subdirectory(part)");
    let part = format!("add_executable(firmware ../main.c)\n{uses}");
    assert_builds([&top, &part], "pendulum-digital.cert", "build/part/firmware");
}
