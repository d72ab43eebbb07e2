//! Pairs of hand-made certificates that differ in one number `K`. One is true and must be proved, so
//! that the refusal of the other is down to that number.

use crate::common::unit_ball;
use roacert_verifier::certificate::{Certificate, Claim, Core};
use roacert_verifier::region::Ranges;
use roacert_verifier::{Budget, Obligation, Outcome, error_bound, verify};

/// A budget that no true twin comes near.
pub fn budget() -> Budget<'static> {
    Budget { boxes: 1_000_000, ..Budget::default() }
}

/// The obligation that is not proved, if any.
pub fn failure(certificate: &Certificate, budget: &Budget) -> Option<Obligation> {
    match verify(certificate, budget).outcome {
        Outcome::Proved => None,
        Outcome::Refuted(failure) | Outcome::Undecided(failure) => Some(failure.obligation),
    }
}

/// Makes the error bound fit the network and the ceiling.
pub fn seal(certificate: &mut Certificate) {
    let bound = error_bound(&certificate.network, &certificate.inner_ranges, certificate.ceiling);
    certificate.error_bound = bound.unwrap();
}

pub fn cores(certificate: &mut Certificate) -> &mut Vec<Core> {
    let Claim::Basin { cores, .. } = &mut certificate.claim else { panic!("a trap has no core") };
    cores
}

/// Makes the core a ball of this radius.
pub fn resize_core(certificate: &mut Certificate, radius: f32) {
    cores(certificate)[0].factor.iter_mut().enumerate().for_each(|(i, row)| row[i] = 1.0 / radius);
}

/// Cuts the only parameter's range into three parts with the same core.
pub fn cut_in_three(certificate: &mut Certificate, _: f32) {
    let Claim::Basin { parts, cores, .. } = &mut certificate.claim else { panic!("a trap has no core") };
    (*parts, *cores) = (vec![3], vec![cores[0].clone(); 3]);
}

/// Adds a neuron of no weight. V stays the same, but is no longer proved as a quadratic.
pub fn add_idle_neuron(certificate: &mut Certificate) {
    let network = &mut certificate.network;
    network.layers = vec![vec![vec![0.0; 1 + network.scale.len()]]];
    (network.offsets, network.output_weights) = (vec![0.0], vec![vec![0.0]]);
    seal(certificate);
}

type Edit = Box<dyn Fn(&mut Certificate, f32)>;

/// Unless edited, S is the unit ball, and the core has radius 1/8 and rate 0.1.
pub struct Twins {
    text: String,
    c_min: Option<f32>,
    edit: Edit,
}

/// `states` are names, each with the range [-2, 2] unless it is written `name:low,high`.
pub fn twins(states: &str, rest: &str) -> Twins {
    let state = |state: &str| {
        let (name, range) = state.split_once(':').unwrap_or((state, "-2,2"));
        format!("{{ name = '{name}', range = ['{}'] }}", range.replace(',', "', '"))
    };
    let states: Vec<_> = states.split_whitespace().map(state).collect();
    Twins::of_file(&format!("states = [{}]\n{rest}", states.join(", ")))
}

impl Twins {
    /// From all of a system file but its name.
    pub fn of_file(text: &str) -> Self {
        Self { text: format!("name = 'twin'\n{text}"), c_min: None, edit: Box::new(|_, _| {}) }
    }

    pub fn trap(self, c_min: f32) -> Self {
        Self { c_min: Some(c_min), ..self }
    }

    pub fn edited(self, edit: impl Fn(&mut Certificate, f32) + 'static) -> Self {
        Self { edit: Box::new(edit), ..self }
    }

    pub fn text(&self, k: f64) -> String {
        self.text.replace('K', &format!("({k:e})"))
    }

    pub fn certificate(&self, k: f64) -> Certificate {
        let mut certificate = unit_ball(&self.text(k), self.c_min);
        certificate.inner_ranges = Ranges::new(&certificate.system).unwrap().inner();
        if let Claim::Basin { epsilon, .. } = &mut certificate.claim {
            *epsilon = 1e-4;
        }
        (self.edit)(&mut certificate, k as f32);
        seal(&mut certificate);
        certificate
    }

    /// With `K = sound` the certificate is proved; with each of `unsound` it fails at `obligation`.
    #[track_caller]
    pub fn differ(self, sound: f64, unsound: &[f64], obligation: Obligation) {
        for (k, expected) in unsound.iter().map(|&k| (k, Some(obligation))).chain([(sound, None)]) {
            let mut certificate = self.certificate(k);
            for baseline_simd in [false, true] {
                let budget = Budget { baseline_simd, ..budget() };
                let found = failure(&certificate, &budget);
                assert!(found == expected, "{}\n{:?}", self.text(k), verify(&certificate, &budget).outcome);
                if certificate.network.layers.is_empty() {
                    add_idle_neuron(&mut certificate);
                }
            }
        }
    }
}
