//! Certificates that were altered and given a valid CRC again, and proofs that run out of budget.

use super::escape::escape;
use super::twins::{budget, cores, failure, seal, twins};
use crate::common::{Folder, repository};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::SystemFile;
use roacert_verifier::Obligation::{Core, Device, Form};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Budget, Outcome, verify, verify_contraction};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

const PLANAR: [&str; 5] = ["van-der-pol", "pendulum", "van-der-pol-obstacle", "pendulum-uncertain", "hopf"];

fn shipped(name: &str) -> Certificate {
    Certificate::from_bytes(&std::fs::read(repository(&format!("certs/{name}.cert"))).unwrap()).unwrap()
}

/// Tells whether a simulation shows the claim to be false. If so, it must not be proved.
#[track_caller]
fn is_false_and_refused(forged: &Certificate) -> bool {
    roacert_runtime::Certificate::load(&forged.to_bytes()).expect("only the verifier can tell a forgery");
    let escape = escape(forged, 60);
    assert!(
        escape.is_none() || failure(forged, &budget()).is_some(),
        "{} is proved, but {escape:?}",
        forged.system.name
    );
    escape.is_some()
}

#[test]
fn the_originals_are_proved_and_nothing_escapes_them() {
    for name in PLANAR.into_iter().chain(["pendulum-digital", "tank-pi"]) {
        let certificate = shipped(name);
        assert_eq!((failure(&certificate, &Budget::default()), escape(&certificate, 40)), (None, None), "{name}");
    }
}

#[test]
fn a_raised_level() {
    for name in ["van-der-pol", "pendulum", "van-der-pol-obstacle", "pendulum-uncertain", "pendulum-digital"] {
        let original = shipped(name);
        let raised =
            [1.02, 1.1, 2.0, 1e3].map(|factor| Certificate { c_max: original.c_max * factor, ..original.clone() });
        assert!(raised.iter().filter(|forged| is_false_and_refused(forged)).count() > 0, "{name}");
    }
}

#[test]
fn changed_weights() {
    let mut false_claims = 0;
    for seed in 0..20 {
        let (mut random, mut forged) = (Pcg64Mcg::seed_from_u64(seed as u64), shipped(PLANAR[seed % PLANAR.len()]));
        let network = &mut forged.network;
        let weights = network.layers.iter_mut().flatten().chain(&mut network.output_weights).flatten();
        let size = [0.003, 0.01, 0.03, 0.1][seed / PLANAR.len()];
        weights.for_each(|weight| *weight *= 1.0 + random.random_range(-size..size));
        forged.ceiling *= 10.0;
        seal(&mut forged);
        false_claims += usize::from(is_false_and_refused(&forged));
    }
    assert!(false_claims >= 5, "{false_claims}");
}

#[test]
fn changed_dynamics() {
    for name in ["van-der-pol", "pendulum", "pendulum-digital"] {
        let text = std::fs::read_to_string(repository(&format!("certs/{name}.toml"))).unwrap();
        let mut document: toml::Table = text.parse().unwrap();
        let (state, rate) = document["dynamics"].as_table_mut().unwrap().iter_mut().next().unwrap();
        // The linearisation stays as it was, so the core may still hold.
        *rate = format!("{} + {state}^3", rate.as_str().unwrap()).into();
        let system = SystemFile::parse(&document.to_string()).unwrap().system;
        assert!(is_false_and_refused(&Certificate { system, ..shipped(name) }), "{name}");
    }
}

#[test]
fn an_enlarged_core() {
    for name in ["van-der-pol", "pendulum", "pendulum-digital"] {
        // It then covers the ranges, which leaves nothing for V to do.
        let mut forged = shipped(name);
        cores(&mut forged)[0].factor.iter_mut().flatten().for_each(|entry| *entry *= 1e-6);
        assert_eq!(failure(&forged, &budget()), Some(Core), "{name}");
    }
}

#[test]
fn a_shrunken_error_bound_or_a_lowered_ceiling() {
    for name in PLANAR {
        let mut original = shipped(name);
        seal(&mut original);
        for error_bound in [original.error_bound.next_down(), 0.0] {
            assert_eq!(failure(&Certificate { error_bound, ..original.clone() }, &budget()), Some(Device), "{name}");
        }
    }
    let ceiling = twins("x y", "dynamics = { x = '-x', y = '-y' }").edited(|certificate, k| certificate.ceiling = k);
    ceiling.differ(8.001, &[7.999, 1.5, -1.0], Device);
}

#[test]
fn weights_that_overflow_on_the_device() {
    let mut forged = twins("x", "dynamics.x = '-x'").certificate(0.0);
    (forged.network.scale, forged.network.factor) = (vec![3e38], vec![vec![1.0 / 3e38]]);
    assert_eq!(failure(&forged, &budget()), Some(Device));
}

#[test]
fn inner_ranges_widened_by_one_step() {
    let original = twins("x:-0.9,0.9 y:-0.7,0.75", "dynamics = { x = '-x', y = '-y' }").certificate(0.0);
    assert_eq!(failure(&original, &budget()), None);
    for (state, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut forged = original.clone();
        let moved = &mut forged.inner_ranges[state][end];
        *moved = if end == 0 { moved.next_down() } else { moved.next_up() };
        seal(&mut forged);
        assert_eq!(failure(&forged, &budget()), Some(Device));
    }
}

#[test]
fn a_range_that_is_reversed_or_a_period_that_is_not_positive() {
    let original = twins(
        "x",
        "parameters.p.range = [1, 2]\nsignals.u = '-x'\ndynamics.x = 'p*u'\nsampling = { period = 0.2, held = ['u'] }",
    )
    .certificate(0.0);
    assert_eq!(failure(&original, &budget()), None);
    let mut forged = [(); 4].map(|()| original.clone());
    forged[0].system.states[0].range.reverse();
    forged[1].system.ranged[0].range.reverse();
    for (forged, period) in forged[2..].iter_mut().zip([0, -1]) {
        forged.system.sampling.as_mut().unwrap().period = forged.system.graph.integer(period);
    }
    // The runtime can't refuse the period of a version 1 file, so the proof itself must.
    for forged in &mut forged.clone() {
        let outcome = verify_contraction(&forged.system.clone(), &[1], cores(forged), &budget()).outcome;
        assert!(matches!(outcome, Outcome::Refuted(failure) if failure.obligation == Form));
    }
    assert_eq!(forged.map(|forged| failure(&forged, &budget())), [Some(Form); 4]);
}

#[test]
fn an_exhausted_budget_is_undecided() {
    let (certificate, stop, full) = (shipped("van-der-pol"), AtomicBool::new(true), Budget::default());
    let needed = verify(&certificate, &full).boxes;
    for budget in [
        Budget { boxes: 0, ..full },
        Budget { boxes: needed / 4, ..full },
        Budget { deadline: Some(Instant::now()), ..full },
        Budget { stop: Some(&stop), ..full },
    ] {
        assert!(matches!(verify(&certificate, &budget).outcome, Outcome::Undecided(_)));
    }
}

#[test]
fn the_command_line_says_no_to_a_forgery_and_undecided_when_time_runs_out() {
    let (folder, original) = (Folder::new(), shipped("van-der-pol"));
    folder.write("original.cert", original.to_bytes());
    folder.write("forged.cert", Certificate { c_max: 2.0 * original.c_max, ..original }.to_bytes());
    folder.run(&["verify", "original.cert"]).exits(0);
    folder.run(&["verify", "forged.cert"]).exits(1);
    folder.run(&["verify", "original.cert", "--time", "1ns"]).exits(3);
}
