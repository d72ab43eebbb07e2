//! What a system file means: exact numbers, the lowering of expressions, sampling, and comparison.

use crate::common::{Folder, unit_ball};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::system_file::{differences, expression_text};
use roacert::{EXAMPLES, SystemFile};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::graph::Node;
use roacert_verifier::system::{Motion, System};

fn system(text: &str) -> System {
    SystemFile::parse(text).unwrap_or_else(|error| panic!("{error}")).system
}

/// A file whose one derivative is the TOML value `rate`.
fn with_rate(rate: &str) -> String {
    let head = "name = 'a'\nstates = [{ name = 'x', range = [-1, 1] }]\nparameters = { n = '6/2', 'θ₁' = 0.5 }";
    format!("{head}\n[dynamics]\nx = {rate}\n")
}

fn motions(system: &System) -> Vec<String> {
    system.motions().into_iter().map(|node| expression_text(system, node)).collect()
}

#[test]
fn numbers_come_from_their_digits() {
    let cases = [
        ("0.1", vec![(1, -1)]),
        ("-1_200.00e-1", vec![(-12, 1)]),
        ("'-000.0500'", vec![(-5, -2)]),
        ("-0.0", vec![(0, 0)]),
        ("0.30000000000000000001", vec![(3, -1), (1, -20)]),
        ("'12345678901234567891234'", vec![(123456789012345678, 5), (91234, 0)]),
    ];
    for (literal, expected) in cases {
        let system = system(&with_rate(literal));
        let nodes = system.graph.needed(&system.motions()).into_iter().map(|id| system.graph.node(id));
        let decimals: Vec<_> = nodes.filter(|node| matches!(node, Node::Decimal { .. })).collect();
        let expected: Vec<_> = expected.iter().map(|&(digits, exponent)| Node::Decimal { digits, exponent }).collect();
        assert_eq!(decimals, expected, "{literal}");
    }
}

#[test]
fn expressions_are_lowered_without_widening_a_domain() {
    let cases = [
        ("-x^2", "-x^2"),
        ("x**-2", "1/x^2"),
        ("x^2^2", "(x^2)^2"),
        ("x^n", "x^2*x"),
        ("x^(0.1*30)", "x^2*x"),
        ("x^(n/2)", "x*sqrt(x)"),
        ("x^-0.5", "1/sqrt(x)"),
        ("x^(1/3)", "exp(1/3*ln(x))"),
        ("x^2.0000000000000000001", "exp((2 + 1e-19)*ln(x))"),
        ("2^x", "exp(x*ln(2))"),
        ("ln(x)^0", "1 + 0*ln(x)"),
        ("x/x + 0*ln(x)", "x/x + 0*ln(x)"),
        ("sqrt(x)*sqrt(x)", "sqrt(x)^2"),
        ("tan(x)", "sin(x)/cos(x)"),
        ("min(max(x, -1), 1)", "clamp(x, -1, 1)"),
        ("1 - x - 2/x/3", "1 - x - 2/x/3"),
        ("np.clip(np.arctan(x), -math.pi, π) + log(x)", "clamp(atan(x), -pi, pi) + ln(x)"),
        ("2.*x.^2 ./ x", "2*x^2/x"),
        ("−θ₁·x\u{a0}– 2×x", "-0.5*x - 2*x"),
    ];
    for (written, lowered) in cases {
        assert_eq!(motions(&system(&with_rate(&format!("'{written}'")))), [lowered], "{written}");
    }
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
fn only_rates_and_holding_constraints_see_held_values() {
    let system = system(SAMPLED);
    assert_eq!(motions(&system), ["-(held(u) + x)", "2*x + sum + load + x"]);
    let (text, constraint) = (|node| expression_text(&system, node), system.constraints[0]);
    assert_eq!([text(constraint.fresh), text(constraint.holding)], ["9 - (2*x + sum + load + x)", "9 - (held(u) + x)"]);
    assert_eq!(text(system.sampling.as_ref().unwrap().holds[0]), "2*x + sum + load");
}

#[test]
fn a_held_range_is_a_state_with_a_delay_and_two_constraints_without() {
    let ranged = SAMPLED.replace("\"u\" }", "\"u\", range = [-8, 8] }");
    let prompt = system(&ranged);
    let texts: Vec<_> = prompt.constraints[1..].iter().map(|c| expression_text(&prompt, c.holding)).collect();
    assert_eq!(texts, ["held(u) - -8", "8 - held(u)"]);

    let SystemFile { system, guess, .. } = SystemFile::parse(&(ranged + "delay = 1")).unwrap();
    assert_eq!((guess, system.state_ranges()[2], system.constraints.len()), (vec![1.0, 0.0, 4.0], [-8.0, 8.0], 1));
    assert_eq!(system.states[2].motion, Motion::Update(system.signals[1].node));
    assert_eq!(system.graph.node(system.sampling.unwrap().holds[0]), Node::State(2));
}

#[test]
fn updates_alone_make_a_discrete_time_system() {
    let system = system(&with_rate("'x/2'").replace("dynamics", "updates"));
    assert_eq!(system.period(), Some(1.0));
    assert!(matches!(system.states[0].motion, Motion::Update(_)));
}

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

#[test]
fn encodings_and_accents_change_nothing() {
    let (folder, text) = (Folder::new(), with_rate("'-x'").replace('x', "é").replace("\né", "\n'é'"));
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.into_bytes(), utf16, text.replacen('é', "e\u{301}", 1).into_bytes()] {
        let file = SystemFile::read(&folder.write("a.toml", bytes)).unwrap();
        assert_eq!(differences(&file.system, &system(&text)), [""; 0]);
    }
    let error = SystemFile::read(&folder.write("a.toml", b"name = 'a'\n# 90\xb0\n")).unwrap_err();
    assert!(error.to_string().contains("a.toml:2:5: this is not UTF-8"), "{error}");
}

#[test]
fn differences_are_those_of_the_loop() {
    let after = |old: &str, new: &str| {
        assert!(SAMPLED.contains(old));
        differences(&system(SAMPLED), &system(&SAMPLED.replace(old, new))).join("\n")
    };
    for (old, new) in [("tank", "vat"), ("force", "f"), ("k*x", "x*(6/3)"), ("0.5", "'1/2'"), ("k = 2", "k = 2\nj = 1")]
    {
        assert_eq!(after(old, new), "", "{new}");
    }
    let cases = [
        ("k = 2", "k = 2.0000000000000000000001", "the derivative of `x`"),
        ("\"-force\"", "\"force\"", "the derivative of `x` is `-(held(u) + x)` in the certificate, and `held(u) + x`"),
        ("sum = \"force\"", "sum = \"u\"", "the update of `sum`"),
        ("[0, 4]", "[0, 5]", "the range of `x` is [0, 4] in the certificate, and [0, 5] in the file"),
        ("[1, 3]", "[1, 4]", "the range of `load`"),
        ("[0, 4]", "[0, 4], unit = 'm'", "the unit of `x`"),
        ("sum", "total", "the states are"),
        ("<= 9", "<= 8", "only the file has the constraint `8 - "),
        ("\"force <= 9\"", "", "only the certificate has the constraint"),
        ("0.5", "0.25", "the period is"),
        ("\"u\" }", "\"force\" }", "the derivative of `x`"),
        ("\"u\" }]", "\"u\", range = [-8, 8] }]\ndelay = 1", "delay of 1 in the file"),
    ];
    for (old, new, expected) in cases {
        assert!(after(old, new).contains(expected), "{new}: {}", after(old, new));
    }
}

#[test]
fn the_text_of_a_deeply_shared_node_is_short() {
    let doubling: String = (1..200).map(|i| format!("s{i} = 's{0} - sin(s{0})'\n", i - 1)).collect();
    let [text] = &motions(&system(&(with_rate("'s199'") + "[signals]\ns0 = 'x'\n" + &doubling)))[..] else { panic!() };
    assert!(text.len() == 243 && text.ends_with("..."));
}

/// A fully bracketed expression, and its value at x = 0.75.
fn random_expression(random: &mut Pcg64Mcg, depth: u32) -> (String, f64) {
    if depth == 0 {
        let &(text, value) = [("x", 0.75), ("n", 3.0), ("1.5", 1.5), ("(-2)", -2.0)].choose(random).unwrap();
        return (text.into(), value);
    }
    let shallower = random.random_range(0..depth);
    let [(a, x), (b, y)] = [depth - 1, shallower].map(|depth| random_expression(random, depth));
    match random.random_range(0..8) {
        0 => (format!("({a} + {b})"), x + y),
        1 => (format!("({a} - {b})"), x - y),
        2 => (format!("({a}*{b})"), x * y),
        3 => (format!("({a}/(1 + abs({b})))"), x / (1.0 + y.abs())),
        4 => (format!("(-{a})"), -x),
        5 => (format!("({a}^2)"), x * x),
        6 => (format!("min({a}, {b})"), x.min(y)),
        _ => (format!("atan({a})"), x.atan()),
    }
}

#[test]
fn random_expressions_keep_their_value_and_survive_printing() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    for _ in 0..2000 {
        let (text, value) = random_expression(&mut random, 4);
        let first = system(&with_rate(&format!("'{text}'")));
        assert_eq!(first.graph.approximate_at(&first.motions(), |_| 0.75), [value], "{text}");
        let printed = &motions(&first)[0];
        assert_eq!(differences(&first, &system(&with_rate(&format!("'{printed}'")))), [""; 0], "{text} as {printed}");
    }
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
                  sin( clamp( min( ln( sqrt( np. >= ≤ − ² \u{301} \u{0} \\ \" = [ ] { } # \n";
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
