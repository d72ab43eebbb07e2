//! The search leaves no point out: a fault at one random place is found, wherever that is.

use super::twins::{add_idle_neuron, budget, failure, twins};
use crate::common::repository;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use roacert::{CertificateFile, SystemFile};
use roacert_verifier::Obligation::{Constraints, Decrease, Defined};
use roacert_verifier::certificate::Certificate;
use roacert_verifier::{Outcome, Report, Retreat, tighten, verify};

const NAMES: [&str; 3] = ["x", "y", "z"];

/// A point at this distance from the origin.
fn place(random: &mut Pcg64Mcg, states: usize, distance: f64) -> Vec<f64> {
    let direction: Vec<f64> = (0..states).map(|_| random.random_range(-1.0..1.0)).collect();
    let length = direction.iter().map(|x| x * x).sum::<f64>().sqrt();
    direction.iter().map(|x| x * distance / length).collect()
}

/// The squared distance from `place`, or the distance with a corner in each state.
fn distance_from(place: &[f64], corners: bool) -> String {
    let term =
        |(name, at)| if corners { format!("abs({name} - ({at:.12}))") } else { format!("({name} - ({at:.12}))^2") };
    NAMES.iter().zip(place).map(term).collect::<Vec<_>>().join(" + ")
}

#[test]
fn a_fault_at_one_place_is_found_in_the_set_and_ignored_outside() {
    for seed in 0..240 {
        let (mut random, states) = (Pcg64Mcg::seed_from_u64(seed as u64), 1 + seed % 3);
        let near_rim = 1.0 - 10f64.powf(random.random_range(-5.0..-1.0));
        let inside = [near_rim, random.random_range(0.13..1.0)][seed / 3 % 2];
        let (corners, obligation) = (seed / 6 % 2 == 1, [Decrease, Defined, Constraints][seed / 12 % 3]);
        for (distance, expected) in [(inside, Some(obligation)), (1.01, None)] {
            let gap = format!("({}) - 1e-9", distance_from(&place(&mut random, states, distance), corners));
            let (constraints, gain) = match obligation {
                Decrease => (String::new(), format!("max(-1, -1e9*({gap}))")),
                Defined => (String::new(), format!("0*ln({gap}) - 1")),
                _ => (format!("'{gap} >= 0'"), "-1".into()),
            };
            let dynamics: Vec<_> = NAMES[..states].iter().map(|name| format!("{name} = 'gain*{name}'")).collect();
            let rest = format!(
                "constraints = [{constraints}]\nsignals.gain = '{gain}'\ndynamics = {{ {} }}",
                dynamics.join(", ")
            );
            let mut certificate = twins(&NAMES[..states].join(" "), &rest).certificate(0.0);
            if random.random() {
                add_idle_neuron(&mut certificate);
            }
            assert_eq!(failure(&certificate, &budget()), expected, "seed {seed}:\n{rest}");

            let Report { outcome, boxes, .. } =
                tighten(&mut certificate, Retreat { step: 1e-3, floor: 0.016, inner: 0.016 }, &budget());
            // No box is carried over from a higher level.
            assert_eq!(boxes, verify(&certificate, &budget()).boxes, "seed {seed}");
            let level = f64::from(certificate.c_max) / (distance * distance);
            assert!(outcome == Outcome::Proved && (0.9..1.0).contains(&level), "seed {seed}: {outcome:?} at {level}");
        }
    }
}

#[test]
fn a_level_just_past_the_last_true_one_is_never_proved() {
    for seed in 0..120 {
        let (mut random, states) = (Pcg64Mcg::seed_from_u64(seed as u64), 1 + seed % 3);
        // `along` is at most |x|. With it, V falls on S and x keeps its bound just when K < 1.
        let terms = NAMES.iter().zip(place(&mut random, states, 1.0)).map(|(name, a)| format!("({a:.12})*{name}"));
        let along = terms.collect::<Vec<_>>().join(" + ");
        let shape = ["along", "abs(along)", "min(along, 2*along^2 - 0.5)", "along^3"][seed / 3 % 4];
        let constrained = seed / 12 % 2 == 1;
        let (bound, gain) = if constrained { ("K*shape", "-1") } else { ("0", "K*shape - 1") };
        let dynamics: Vec<_> = NAMES[..states].iter().map(|name| format!("{name} = '({gain})*{name}'")).collect();
        let rest = format!(
            "constraints = ['{bound} <= 1']\nsignals = {{ along = '{along}', shape = '{shape}' }}\ndynamics = {{ {} }}",
            dynamics.join(", ")
        );
        let obligation = if constrained { Constraints } else { Decrease };
        twins(&NAMES[..states].join(" "), &rest).differ(0.999, &[1.0001, 1.0000001], obligation);
    }
}

/// This proof takes many rounds, in which workers hand boxes to each other.
#[test]
fn a_fault_at_one_place_is_found_in_a_proof_that_threads_share() {
    let original = CertificateFile::read(&repository("tests/fixtures/v1/van-der-pol.cert")).unwrap();
    let text = std::fs::read_to_string(repository("tests/fixtures/v1/van-der-pol.toml")).unwrap();
    let (threads, mut random) =
        (rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap(), Pcg64Mcg::seed_from_u64(0));
    let places = std::iter::repeat_with(|| [random.random_range(-2.5..2.5f32), random.random_range(-3.5..3.5)]);
    for [a, b] in places.filter(|place| original.runtime().check(place).margin().is_some_and(|m| m < 0.5)).take(40) {
        // The flow runs backwards within 3e-5 of that place, and is as before beyond 5e-5.
        let gain = format!("clamp(1e9*((x1 - ({a}))^2 + (x2 - ({b}))^2) - 1, -1, 1)");
        let mut document: toml::Table = text.parse().unwrap();
        for (_, rate) in document["dynamics"].as_table_mut().unwrap() {
            *rate = format!("{gain} * ({})", rate.as_str().unwrap()).into();
        }
        let system = SystemFile::parse(&document.to_string()).unwrap().system;
        let forged = Certificate { system, ..original.certificate.clone() };
        let Outcome::Refuted(found) = threads.install(|| verify(&forged, &budget())).outcome else {
            panic!("{a}, {b}")
        };
        let state = found.point.unwrap().state;
        assert!((state[0] - f64::from(a)).hypot(state[1] - f64::from(b)) < 5e-5, "{state:?} for {a}, {b}");
    }
}
