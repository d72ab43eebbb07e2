//! The reader against the certificate format: what it stores, and that the runtime loads it.

use crate::common::unit_ball;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::system_file::differences;
use roacert::{EXAMPLES, SystemFile};
use roacert_verifier::certificate::Certificate;

/// A file whose one derivative is the TOML value `rate`.
fn with_rate(rate: &str) -> String {
    let head = "name = 'a'\nstates = [{ name = 'x', range = [-1, 1] }]\nparameters = { n = '6/2', 'θ₁' = 0.5 }";
    format!("{head}\n[dynamics]\nx = {rate}\n")
}

const SAMPLED: &str = r#"name = "tank"
states = [{ name = "x", range = [0, 4], equilibrium = 1 }, { name = "sum", range = [-1, 1] }]
constraints = ["force <= 9"]
[parameters]
k = 2
load = { range = [1, 3] }
[signals]
force = "u + x"
u = "k*x + sum + load"
[dynamics]
x = "-force"
[updates]
sum = "force"
[sampling]
period = 0.5
held = [{ name = "u" }]
"#;

#[test]
fn layout_changes_no_byte() {
    let shuffled = r#"sampling = { held = ["u"], period = "0.50" }  # 2 Hz
        updates.sum = "(force)"
        signals = { u = "k * x+sum+load", force = "u + x" }
        constraints = ["9 >= force"]
        dynamics = { x = "- force" }
        parameters = { load.range = [1.0, 3e0], k = "2" }
        name = "tank"
        [[states]]
        range = [0, 4]
        name = "x"
        [[states]]
        name = "sum"
        range = ["-1", 1]"#;
    assert_eq!(unit_ball(shuffled, None).to_bytes(), unit_ball(SAMPLED, None).to_bytes());
}

/// Whatever is accepted must also be what the runtime loads, and whatever is refused must have a place.
fn survives(text: &str) -> bool {
    match SystemFile::parse(text) {
        Ok(file) => {
            let loaded = Certificate::from_bytes(&unit_ball(text, None).to_bytes()).expect(text);
            assert_eq!(differences(&loaded.system, &file.system), [""; 0], "{text}");
            true
        }
        Err(error) => {
            assert!(error.position.is_some_and(|(line, _)| line <= text.lines().count() + 1), "{error} in {text}");
            false
        }
    }
}

#[test]
fn fuzzed_expressions_and_files_never_panic() {
    let pieces = "x n θ₁ pi 0 1 2 .5 1e308 1e-299 9999999999999999999999 1e99999999999 e + - * / ^ ** .^ ( ( ) ) , \
                  sin( clamp( min( ln( sqrt( np. >= ≤ − ² \u{301} \u{0} \\ \" = [ ] { } # \n \
                  [x,n] [1;2] @ ; : .T .* interp( sum( eye( end";
    let pieces: Vec<&str> = pieces.split(' ').chain([" ", "'"]).collect();
    let mut random = Pcg64Mcg::seed_from_u64(2);
    let mut accepted = [0, 0];
    for _ in 0..20_000 {
        let soup: String = (0..random.random_range(1..8)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        accepted[0] += u32::from(survives(&with_rate(&format!("'{soup}'"))));
    }
    let files: Vec<&str> = EXAMPLES.iter().map(|&(_, text)| text).chain([SAMPLED]).collect();
    for _ in 0..10_000 {
        let mut text = files.choose(&mut random).unwrap().to_string();
        let start = text.floor_char_boundary(random.random_range(0..text.len()));
        let end = text.floor_char_boundary(start + random.random_range(0..4));
        text.replace_range(start..end, pieces.choose(&mut random).unwrap());
        accepted[1] += u32::from(survives(&text));
    }
    assert!(accepted.iter().all(|&count| count > 500), "too few inputs got past the parser: {accepted:?}");
}
