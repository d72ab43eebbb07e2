//! Every version of the format, byte for byte. If these tests fail, certificates in the field no longer load.

use super::load;
use roacert_verifier::certificate::{Certificate, CertificateFile, Claim, Core};
use roacert_verifier::export::Firmware;
use roacert_verifier::graph::{Binary, Graph, Node, Unary};
use roacert_verifier::network::{Head, Network};
use roacert_verifier::system::{Constraint, Motion, Named, Ranged, Sampling, State, System};

// These were written from the specification, not by the encoder. Each line is one field.
const SYSTEM: &str = "
    63
    44 0000 0100 0200 03d80403 030100 04
       050000 050100 050200 050300 050400 050500 050600 050700 050800 050900
       06000001 06010001 06020001 06030001 06040001 06050001
    08 0178 016d 0405 0002
    04 0170 0405
    03 016b 03
    03 0175 06
    02 0602
    01 03 00 0106";
const NETWORK: &str = "
    10 000080bf 00004040 0000003f 0000803e
    11 10 0000803f 00000040 00004040 00008040
    01
    04 0000003f
    08 0000803e 00000040
    04 0000803f";
const CORES: &str = "00 0000003e 0101 10 0000803f 00000000 0000003f 00000041";

fn bytes(parts: &[&str]) -> Vec<u8> {
    let digits: Vec<u8> = parts.concat().bytes().filter(u8::is_ascii_hexdigit).collect();
    digits.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

fn certificate(claim: Claim) -> Certificate {
    use {Binary::*, Unary::*};
    let mut graph = Graph::default();
    let decimals = [(300, -2), (-1, 0)].map(|(digits, exponent)| Node::Decimal { digits, exponent });
    let leaves = [Node::State(0), Node::Ranged(0), Node::Held(0), decimals[0], decimals[1], Node::Pi];
    let unary = [Neg, Square, Abs, Sqrt, Exp, Ln, Sin, Cos, Atan, Tanh].map(|op| Node::Unary(op, 0));
    let binary = [Add, Sub, Mul, Div, Min, Max].map(|op| Node::Binary(op, 0, 1));
    for node in leaves.into_iter().chain(unary).chain(binary) {
        graph.push(node);
    }
    let system = System {
        name: "é".into(),
        graph,
        states: vec![State { name: "x".into(), unit: "m".into(), range: [4, 5], motion: Motion::Rate(2) }],
        ranged: vec![Ranged { name: "p".into(), range: [4, 5], kind: Default::default(), unit: String::new() }],
        setpoints: 0,
        constants: vec![Named { name: "k".into(), node: 3 }],
        signals: vec![Named { name: "u".into(), node: 6 }],
        constraints: vec![Constraint { fresh: 6, holding: 2 }],
        sampling: Some(Sampling { period: 3, delay: 0, holds: vec![6], primary: Vec::new() }),
        networks: Vec::new(),
    };
    let network = Network {
        centre: vec![0.5],
        scale: vec![0.25],
        layers: vec![vec![vec![1.0, 2.0], vec![3.0, 4.0]]],
        head: Head::Linear,
        offsets: vec![0.5],
        output_weights: vec![vec![0.25, 2.0]],
        factor: vec![vec![1.0]],
    };
    let (method, inner_ranges) = ("m".into(), vec![[-1.0, 3.0]]);
    Certificate {
        system,
        method,
        network,
        inner_ranges,
        c_max: 2.0,
        ceiling: 4.0,
        error_bound: 1.0 / 1024.0,
        claim,
        box_halvings: 0,
        rule: None,
        lemmas: Vec::new(),
    }
}

fn claims() -> [Claim; 2] {
    let core = Core { rate: 1.0, centre: vec![0.0], shifts: vec![vec![0.5]], factor: vec![vec![8.0]] };
    [
        Claim::Basin { epsilon: 0.125, parts: vec![1], cores: vec![core], inner: None },
        Claim::Trap { c_min: 1.0, witness: vec![0.5] },
    ]
}

#[track_caller]
fn assert_means_the_same(bytes: &[u8], has_dynamics: bool) {
    let loaded = load(bytes);
    assert_eq!((loaded.name(), loaded.fingerprint()), ("é", 0x3bfc00a018268234));
    assert!(loaded.state_names().eq(["x"]) && loaded.state_units().eq(["m"]));
    assert_eq!((loaded.period(), loaded.delay()), (Some(3.0), Some(0)));
    assert_eq!(loaded.parameter("k"), has_dynamics.then_some(3.0));
    let expected = 0.25 * 1.5f32.tanh() + 2.0 * 4f32.tanh() - 0.5 + 0.0625;
    assert!((loaded.value(&[1.5]).unwrap() - expected).abs() < 2e-6);
}

#[test]
fn version_1_keeps_its_meaning() {
    let parts = [("d2000000", CORES, "9cc39374"), ("c4000000", "01 0000803f 04 0000003f", "d334eddf")];
    for (claim, (length, tail, crc)) in claims().into_iter().zip(parts) {
        let levels = "00000040 00008040 0000803a";
        let golden = bytes(&["524f4143 0100", length, "02c3a9 016d", SYSTEM, NETWORK, levels, tail, crc]);
        assert_eq!(Certificate::from_bytes(&golden).unwrap().to_bytes(), certificate(claim).to_bytes());
        assert_means_the_same(&golden, true);

        let file = CertificateFile::from_bytes(golden.clone()).unwrap();
        assert_eq!(Firmware::new(&file).bytes(), golden);
        assert_means_the_same(Firmware::without_dynamics(&file).bytes(), false);
    }
}

#[test]
fn version_2_and_its_exports_keep_their_bytes_and_their_meaning() {
    let parts = [
        ("56", "00", "1e", CORES, [("eb000000", "070e23a4"), ("cb000000", "b91525fe"), ("66000000", "0d4c00dc")]),
        (
            "5a",
            "01 0000803f",
            "0c",
            "01 04 0000003f",
            [("dd000000", "8bc54cfb"), ("cf000000", "5e9cedfc"), ("6a000000", "fcdace12")],
        ),
    ];
    for (claim, (device_length, c_min, evidence_length, grounds, frames)) in claims().into_iter().zip(parts) {
        let labels = "02c3a9 34822618a000fc3b 04 0178 016d 01 00004040 00";
        let device = ["00", device_length, labels, NETWORK, "00000040 0000803a", c_min].concat();
        let sections = [device, ["01", SYSTEM].concat(), ["02", evidence_length, "016d 00008040", grounds].concat()];
        let [whole, with_dynamics, without] = [0, 1, 2].map(|left_out| {
            let (length, crc) = frames[left_out];
            bytes(&["524f4143 0200", length, &sections[..3 - left_out].concat(), crc])
        });
        assert_eq!(certificate(claim.clone()).to_bytes(), whole);
        let file = CertificateFile::from_bytes(whole.clone()).unwrap();
        assert_eq!((file.certificate.to_bytes(), &file.certificate.claim), (whole.clone(), &claim));
        assert_eq!(Firmware::new(&file).bytes(), with_dynamics);
        assert_eq!(Firmware::without_dynamics(&file).bytes(), without);
        for (bytes, has_dynamics) in [(whole, true), (with_dynamics, true), (without, false)] {
            assert_means_the_same(&bytes, has_dynamics);
        }
    }
}
