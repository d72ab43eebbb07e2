//! What a scalar expression means, and how it is printed.

use crate::common::{fault, is_refused, motions, system, with_rate};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert_model::SystemFile;
use roacert_model::graph::Node;
use roacert_model::system_file::differences;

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

#[test]
fn a_chain_of_powers_groups_from_the_right_unless_matlab_wrote_it() {
    let lowered = |text: &str| motions(&system(&with_rate(&format!("'{text}'"))));
    for text in ["x^2^3", "x**2**3", "x^2**3", "x.^(2.^3)", "x**2.**3", "x**2**3./1"] {
        assert_eq!(lowered(text), lowered(if text.ends_with("./1") { "x^8/1" } else { "x^8" }), "{text}");
    }
    assert_eq!(lowered("(x.^2).^3"), lowered("(x^2)^3"));
    for text in ["x§.^2.^3", "x§.^2^3", "x§^2.^3", "x§.^-n.^2", "x§^2^3 .* x", "2§.^x.^2", "1./x + x§^2^3"] {
        is_refused(&with_rate(&format!("'{text}'")), "write `(a^b)^c` for MATLAB's meaning");
    }
    is_refused(&fault("power-chain"), "ambiguous");
}

#[test]
fn encodings_and_accents_change_nothing() {
    let text = with_rate("'-x'").replace('x', "é").replace("\né", "\n'é'");
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(folder.path().join("a.toml"), bytes).unwrap();
        SystemFile::read(&folder.path().join("a.toml"))
    };
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [marked.into_bytes(), utf16, text.replacen('é', "e\u{301}", 1).into_bytes()] {
        let file = read(&bytes).unwrap();
        assert_eq!(differences(&file.system, &system(&text)), [""; 0]);
    }
    let error = read(b"name = 'a'\n# 90\xb0\n").unwrap_err();
    assert!(error.to_string().contains("a.toml:2:5: this is not UTF-8"), "{error}");
}

#[test]
fn the_text_of_a_deeply_shared_node_is_short() {
    let doubling: String = (1..200).map(|i| format!("s{i} = 's{0} - sin(s{0})'\n", i - 1)).collect();
    let [text] = &motions(&system(&(with_rate("'s199'") + "[signals]\ns0 = 'x'\n" + &doubling)))[..] else { panic!() };
    assert!(text.len() == 243 && text.ends_with("..."), "{text}");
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
