//! Systems at the limits of size, and values that no reader would have built.

use super::twins::{budget, cores, failure, twins};
use crate::common::Folder;
use roacert_verifier::Obligation::{Decrease, Form};
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::graph::{Binary, Node};
use roacert_verifier::{Outcome, Retreat, error_bound, estimate_boxes, tighten, verify_bound, verify_contraction};

#[test]
fn thirty_two_states_are_proved_and_checked() {
    let names: Vec<_> = (0..32).map(|i| format!("x{i}")).collect();
    let rates: Vec<_> = (0..31).map(|i| format!("x{i} = '-x{i} + 0.01*x{}'", i + 1)).collect();
    let twins = twins(&names.join(" "), &format!("dynamics = {{ {}, x31 = 'K*x31' }}", rates.join(", ")));
    let (folder, state) = (Folder::new(), |x: &str| format!("--state={}", [x; 32].join(",")));
    folder.write("true.cert", twins.certificate(-1.0).to_bytes());
    folder.run(&["verify", "true.cert"]).exits(0);
    folder.run(&["check", "true.cert", &state("0.176")]).exits(0);
    folder.run(&["check", "true.cert", &state("0.177")]).exits(1);

    let few = roacert_verifier::Budget { boxes: 200, ..budget() };
    assert_eq!(failure(&twins.certificate(1.0), &few), Some(Decrease));
}

#[test]
fn a_graph_of_100_000_operations_is_proved_and_checked() {
    // The sum is 50,000 * 50,001 / 2 times x, so the loop is stable for K below 8e-10.
    let sum: Vec<_> = (1..=50_000).map(|k| format!("{k}*x")).collect();
    let twins = twins("x", &format!("dynamics.x = 'K*({}) - x'", sum.join(" + ")));
    assert_eq!(failure(&twins.certificate(8.1e-10), &budget()), Some(Decrease));

    let folder = Folder::new();
    folder.write("a.cert", twins.certificate(4e-10).to_bytes());
    folder.write("a.toml", twins.text(4e-10));
    folder.run(&["export", "a.cert", "--format", "bin", "--no-dynamics", "-o", "a.bin"]).exits(0);
    folder.run(&["verify", "a.cert", "--system", "a.toml", "--export", "a.bin"]).exits(0);
    assert!(folder.read("a.bin").len() < 100);

    let answer = folder.run(&["check", "a.cert", "--state", "0.5"]).exits(0).stdout;
    let v_dot: f64 = answer.lines().nth(1).unwrap().split(',').nth(2).unwrap().parse().unwrap();
    assert!((v_dot + 0.25).abs() < 1e-3, "{answer}");
}

#[test]
fn a_malformed_certificate_is_an_answer_and_never_a_panic() {
    let original = twins("x y", "parameters.p.range = [1, 2]\ndynamics = { x = '-p*x', y = '-y' }").certificate(0.0);
    let faults: [fn(&mut Certificate); 9] = [
        |c| c.network.centre.clear(),
        |c| c.network.factor[1].clear(),
        |c| c.network.layers = vec![vec![vec![]]],
        |c| c.network.output_weights = vec![vec![1.0], vec![]],
        |c| c.system.states.clear(),
        |c| c.system.states[0].range[0] = u32::MAX,
        |c| c.system.ranged[0].range[1] = c.system.graph.push(Node::Binary(Binary::Add, 999, 0)),
        |c| cores(c)[0].shifts[0].clear(),
        |c| c.claim = Claim::Basin { epsilon: 0.1, parts: vec![0], cores: Vec::new(), inner: None },
    ];
    let retreat = Retreat { step: f64::NAN, floor: f32::NAN, inner: f32::NAN };
    let is_malformed = |outcome| matches!(outcome, Outcome::Refuted(failure) if failure.obligation == Form);
    for (index, fault) in faults.into_iter().enumerate() {
        let mut faulty = original.clone();
        fault(&mut faulty);
        assert!(is_malformed(tighten(&mut faulty.clone(), retreat, &budget()).outcome), "{index}");
        assert!(is_malformed(verify_bound(&faulty, 0, 1.0, 1.5, &budget()).outcome), "{index}");
        assert_eq!(estimate_boxes(&mut faulty.clone(), retreat, &budget()).boxes, None, "{index}");

        let (Claim::Basin { parts, cores, .. }, is_in_v) = (&faulty.claim, index < 4) else { panic!() };
        assert_eq!(is_malformed(verify_contraction(&faulty.system, parts, cores, &budget()).outcome), !is_in_v);
        assert_eq!(error_bound(&faulty.network, &faulty.inner_ranges, 9.0).is_none(), is_in_v, "{index}");
        assert_eq!(faulty.network.approximate(&[1.0; 2], &[1.0; 2]).0.is_nan(), is_in_v, "{index}");
        assert_eq!(faulty.system.state_ranges().len(), faulty.system.motions().len());
    }
    for (state, sign, bound) in [(2, 1.0, 1.5), (0, 0.0, 1.5), (0, 1.0, f64::NAN)] {
        assert!(is_malformed(verify_bound(&original, state, sign, bound, &budget()).outcome));
    }
}

#[test]
fn a_core_s_factor_must_be_triangular() {
    // This spiral is unstable, but would seem to contract if the factor's lower triangle were read only sometimes.
    let mut spiral = twins("x y", "dynamics = { x = '-x + 3*y', y = '-4*x + 2*y' }").certificate(0.0);
    cores(&mut spiral)[0].factor = vec![vec![1.0, 0.0], vec![-1.0, 1.0]];
    let outcome = verify_contraction(&spiral.system.clone(), &[], cores(&mut spiral), &budget()).outcome;
    assert!(matches!(outcome, Outcome::Refuted(failure) if failure.obligation == Form));
}

#[test]
fn a_retreat_that_cannot_move_ends_at_the_counterexample() {
    for step in [f64::NAN, -0.5] {
        let mut certificate = twins("x", "dynamics.x = '2*x^3 - x'").certificate(0.0);
        let retreat = Retreat { step, floor: 0.1, inner: 0.1 };
        assert_eq!(estimate_boxes(&mut certificate, retreat, &budget()).boxes, None);
        assert!(matches!(tighten(&mut certificate, retreat, &budget()).outcome, Outcome::Refuted(_)));
    }
}
