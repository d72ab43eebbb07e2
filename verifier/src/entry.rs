//! The calls that say "proved". Each reports just what the obligations returned.

use crate::certificate::{Certificate, Core};
use crate::guide::Pilot;
use crate::kernel::batch::Levels;
use crate::kernel::piece::Piece;
use crate::obligations::{Band, ORDER, Problem, Prover, cores_contract, levels_of, prove};
use crate::report::{Budget, Obligation, Outcome, Proof, Report};
use crate::simd::with_simd;
use crate::system::System;

/// Proves every obligation of the certificate at the start of `bytes`, of any format version, or says
/// which one fails. Runs on rayon's threads.
pub fn verify_bytes(bytes: &[u8], budget: &Budget) -> Report {
    piloted(budget, |pilot| prove(bytes, Piece::WHOLE, Obligation::Device, budget.simd(), pilot).map(drop))
}

/// [`verify_bytes`] of [`Certificate::to_bytes`].
pub fn verify(certificate: &Certificate, budget: &Budget) -> Report {
    verify_bytes(&certificate.to_bytes(), budget)
}

/// Proves the certificate, beginning with the obligation `first`.
pub(crate) fn verify_with(certificate: &Certificate, first: Obligation, budget: &Budget, pilot: &mut Pilot) -> Outcome {
    Outcome::of(prove(&certificate.to_bytes(), Piece::WHOLE, first, budget.simd(), pilot).map(drop))
}

/// Proves the part of the core obligation that needs no V: each core contracts and keeps its trajectories.
pub fn verify_contraction(system: &System, parts: &[u8], cores: &[Core], budget: &Budget) -> Report {
    piloted(
        budget,
        |guide| with_simd!(budget.simd(), simd => cores_contract(&mut Prover::new(simd, Levels::NONE, guide), system, parts, cores)),
    )
}

/// Proves that `sign * (x[state] - bound) < 0` at all times, between ticks too, once a trajectory is in the
/// inner set, or in S if there is none. `sign` is 1 or -1. The certificate itself must hold as well.
pub fn verify_bound(certificate: &Certificate, state: usize, sign: f64, bound: f64, budget: &Budget) -> Report {
    let (bytes, levels) = (certificate.to_bytes(), levels_of(certificate));
    piloted(budget, |guide| {
        let problem = Problem::new(&bytes)?;
        with_simd!(budget.simd(), simd => problem.confined(&mut Prover::new(simd, levels, guide), state, sign, bound))
    })
}

/// Proves that the runtime calls every state of a box inside. The box has a low and a high end for each state.
/// The certificate itself must hold as well.
pub fn verify_inside(certificate: &Certificate, ends: &[[f64; 2]], budget: &Budget) -> Report {
    let (bytes, levels) = (certificate.to_bytes(), levels_of(certificate));
    piloted(budget, |guide| {
        let problem = Problem::new(&bytes)?;
        with_simd!(budget.simd(), simd => problem.called_inside(&mut Prover::new(simd, levels, guide), ends))
    })
}

/// Proves that V falls at the rate of this `band`. Returns the most seconds in which a trajectory of S gets from its higher
/// level to its lower, which are infinite unless it is proved. The certificate itself must hold as well.
pub fn verify_crossing(certificate: &Certificate, band: &Band, budget: &Budget) -> (Report, f64) {
    let (bytes, levels, mut seconds) = (certificate.to_bytes(), levels_of(certificate), f64::INFINITY);
    let report = piloted(budget, |guide| {
        let problem = Problem::new(&bytes)?;
        with_simd!(budget.simd(), simd => problem.crosses(&mut Prover::new(simd, levels, guide), band, &mut seconds))
    });
    (report, seconds)
}

/// For a digital controller, proves that a tick in S with `V <= level` leads to another. In continuous time there is
/// nothing to prove, once V falls at that level.
pub fn verify_settled(certificate: &Certificate, level: f32, budget: &Budget) -> Report {
    verify_one(certificate, Obligation::Settled, Levels { c_min: Some(level), ..levels_of(certificate) }, budget)
}

/// Proves the core obligation alone.
pub fn verify_cores(certificate: &Certificate, budget: &Budget) -> Report {
    verify_one(certificate, Obligation::Core, levels_of(certificate), budget)
}

/// Proves the hand-over rule alone.
pub fn verify_handover(certificate: &Certificate, budget: &Budget) -> Report {
    verify_one(certificate, Obligation::Handover, levels_of(certificate), budget)
}

/// Proves each obligation of the certificate at the start of `bytes` on its own. The claim holds if all do.
pub fn verify_each(bytes: &[u8], budget: &Budget) -> Vec<(Obligation, Report)> {
    let levels = Certificate::from_bytes(bytes).map_or(Levels::NONE, |certificate| levels_of(&certificate));
    ORDER.map(|obligation| (obligation, meet(bytes, obligation, levels, budget))).into()
}

fn verify_one(certificate: &Certificate, obligation: Obligation, levels: Levels, budget: &Budget) -> Report {
    meet(&certificate.to_bytes(), obligation, levels, budget)
}

fn meet(bytes: &[u8], obligation: Obligation, levels: Levels, budget: &Budget) -> Report {
    piloted(budget, |guide| {
        let problem = Problem::new(bytes)?;
        with_simd!(budget.simd(), simd => problem.meet(obligation, &mut Prover::new(simd, levels, guide)))
    })
}

fn piloted(budget: &Budget, proof: impl FnOnce(&mut Pilot) -> Proof) -> Report {
    let mut pilot = Pilot::new(budget, None, Levels::NONE);
    Report { outcome: Outcome::of(proof(&mut pilot)), boxes: pilot.boxes, setbacks: Vec::new() }
}
