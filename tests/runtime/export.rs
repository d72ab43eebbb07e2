//! `roacert export`: what it writes is compiled, run or read back.

use super::{DIGITAL, exact_value, load, random_state, seeded, shapes, widened};
use crate::common::{FOCUS, Folder, Run, unit_ball};
use ihex::Record;
use roacert::CertificateFile;
use roacert::export::Firmware;
use serde_json::Value;
use std::process::Command;

/// Text that would end a comment or a line, and names that clash in capitals or are not ASCII.
fn awkward_folder() -> Folder {
    let parameters = r#"parameters = { m = -0.1, M = 2e20, "θ₁" = "pi", "café" = 3, huge = 1e60, "#;
    let mut certificate = unit_ball(&DIGITAL.replace("parameters = { ", parameters), Some(0.5));
    certificate.system.name = "3 \"quoted\" */ \n#error\u{202e} ??/".into();
    certificate.system.states[0].unit = "°/s\r\n#error \\".into();
    let folder = Folder::new();
    folder.write("a.cert", certificate.to_bytes());
    folder
}

fn firmware_bytes(folder: &Folder) -> Vec<u8> {
    Firmware::new(&CertificateFile::read(&folder.path("a.cert")).unwrap()).bytes().into()
}

fn expected_output(folder: &Folder) -> String {
    let bytes = firmware_bytes(folder);
    format!("{:x} {}", load(&bytes).fingerprint(), bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

fn compile_and_run(folder: &Folder, compiler: &str, arguments: &[&str]) -> String {
    Run::of(Command::new(compiler).current_dir(folder.path("")).args(arguments).args(["-o", "program"])).exits(0);
    Run::of(&mut Command::new(folder.path("program"))).exits(0).stdout
}

#[test]
fn the_header_compiles_as_c_and_as_cpp() {
    let folder = awkward_folder();
    folder.run(&["export", "a.cert", "--format", "c", "--prefix", "p", "-o", "a.h"]).exits(0);
    folder.run(&["export", "a.cert", "--format", "c", "-o", "default.h"]).exits(0);
    let program = r#"
        #include "a.h"
        #include "default.h"
        #include <assert.h>
        #include <stdio.h>
        int main(void) {
            assert(P_STATES == 3 && P_STATE_X == 0 && P_STATE_U == 2 && P_IS_TRAP && P_C_MIN == 0.5f);
            assert(P_PERIOD == 0.1f && P_DELAY == 1 && P_LOW_X == -2 && P_HIGH_LEAK == 3);
            assert(1-P_PARAMETER_m == 1.1f && P_PARAMETER_M == 2e20f && P_PARAMETER_THETA1 == 3.14159265f);
            printf("%llx ", (unsigned long long)P_FINGERPRINT);
            for (size_t i = 0; i < sizeof p_certificate; i++) printf("%02x", p_certificate[i]);
        }"#;
    folder.write("main.c", program);
    for (compiler, standard) in [("cc", "-std=c99"), ("c++", "-std=c++11")] {
        let arguments = [standard, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "main.c"];
        assert_eq!(compile_and_run(&folder, compiler, &arguments), expected_output(&folder));
    }
}

#[test]
fn the_rust_module_compiles() {
    let folder = awkward_folder();
    folder.run(&["export", "a.cert", "--format", "rust", "-o", "a.rs"]).exits(0);
    let program = r#"
        mod a;
        include!("a.rs");
        fn main() {
            assert_eq!((STATES, STATE_SUM, IS_TRAP, PERIOD, DELAY), (3, 1, true, 0.1, 1));
            assert_eq!((PARAMETER_m, PARAMETER_M, PARAMETER_THETA1), (-0.1, 2e20, std::f32::consts::PI));
            print!("{:x} ", a::FINGERPRINT);
            a::CERTIFICATE.iter().for_each(|byte| print!("{byte:02x}"));
        }"#;
    folder.write("main.rs", program);
    assert_eq!(
        compile_and_run(&folder, "rustc", &["--edition=2024", "-Dwarnings", "main.rs"]),
        expected_output(&folder)
    );
}

#[test]
fn intel_hex_puts_each_byte_at_its_address() {
    let folder = awkward_folder();
    let bytes = firmware_bytes(&folder);
    let last = u32::MAX - (bytes.len() as u32 - 1);
    for (text, address) in [("0", 0), ("0x080E_0000", 0x080E_0000), ("0X1FFE3", 0x1FFE3), (&last.to_string(), last)] {
        let hex = folder.run(&["export", "a.cert", "--format", "hex", "--address", text]).exits(0).stdout;
        let (mut upper, mut image) = (0, Vec::new());
        for record in ihex::Reader::new(&hex) {
            match record.unwrap() {
                Record::ExtendedLinearAddress(bits) => upper = usize::from(bits) << 16,
                Record::Data { offset, value } => {
                    assert_eq!(upper + usize::from(offset), address as usize + image.len());
                    assert!(usize::from(offset) + value.len() <= 1 << 16);
                    image.extend(value);
                }
                other => assert_eq!(other, Record::EndOfFile),
            }
        }
        assert_eq!(image, bytes);
    }
    let beyond = (last + 1).to_string();
    folder.run(&["export", "a.cert", "--format", "hex", "--address", &beyond]).exits(2).complains("run past");
}

/// The JSON's own formula, from its numbers alone.
fn value_from_json(json: &Value, state: &[f64]) -> f64 {
    let vector = |value: &Value| serde_json::from_value::<Vec<f64>>(value.clone()).unwrap();
    let times = |matrix: &Value, x: &[f64]| -> Vec<f64> {
        matrix.as_array().unwrap().iter().map(|row| vector(row).iter().zip(x).map(|(w, x)| w * x).sum()).collect()
    };
    let (centre, scale) = (vector(&json["centre"]), vector(&json["scale"]));
    let z: Vec<_> = (0..state.len()).map(|i| (state[i] - centre[i]) * scale[i]).collect();
    let h = json["layers"].as_array().unwrap().iter().fold(z.clone(), |h, layer| {
        times(&layer["weights"], &h).iter().zip(vector(&layer["biases"])).map(|(a, b)| (a + b).tanh()).collect()
    });
    let y = times(&json["output_weights"], &h).into_iter().zip(vector(&json["offsets"])).map(|(y, offset)| y - offset);
    let head: f64 = y.map(|y| if json["head"] == "squares" { y * y } else { y }).sum();
    head + times(&json["factor"], &z).iter().map(|term| term * term).sum::<f64>()
}

#[test]
fn json_holds_the_exact_network() {
    let (folder, random) = (Folder::new(), &mut seeded(9));
    for certificate in shapes(random) {
        folder.write("a.cert", certificate.to_bytes());
        let json = folder.run(&["export", "a.cert", "--format", "json"]).exits(0).json();
        let state = widened(&random_state(random, &certificate));
        let expected = exact_value(&certificate, &state);
        assert!((value_from_json(&json, &state) - expected).abs() < 1e-10 * (1.0 + expected.abs()));
    }
    let json = awkward_folder().run(&["export", "a.cert", "--format", "json"]).exits(0).json();
    let shown = ["claim", "c_min", "period", "delay"].map(|key| json[key].to_string());
    assert_eq!(shown, ["\"trap\"", "0.5", "0.1", "1"]);
}

#[test]
fn a_request_that_cannot_be_honoured_loses_nothing() {
    let (folder, bytes) = (Folder::new(), unit_ball(FOCUS, None).to_bytes());
    folder.write("a.cert", &bytes);
    folder.write("short.cert", &bytes[..50]);
    folder.write("out", "// `roacert export`");
    let refusals: [(&[&str], &str); 8] = [
        (&["a.cert", "--format", "json", "--no-dynamics"], "only to the formats that can hold the dynamics"),
        (&["a.cert", "--format", "hex"], "--address"),
        (&["a.cert", "--format", "hex", "--address", "0x100000000"], "32 bits"),
        (&["a.cert", "--format", "hex", "--address", "08010000"], "write 0x"),
        (&["a.cert", "--format", "c", "--address", "0"], "only to --format hex"),
        (&["a.cert", "--format", "rust", "--prefix", "p"], "only to --format c"),
        (&["a.cert", "--format", "c", "--prefix", "a b"], "prefix"),
        (&["short.cert", "--format", "c"], "truncated"),
    ];
    for (arguments, complaint) in refusals {
        folder.run(&[&["export", "-o", "out"], arguments].concat()).exits(2).complains(complaint);
    }
    folder.run(&["export", "a.cert", "--format", "c", "-o", "./a.cert"]).exits(2).complains("overwrite");
    assert_eq!((folder.read("out"), folder.read("a.cert")), (b"// `roacert export`".to_vec(), bytes));
}
