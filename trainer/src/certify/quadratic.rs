//! Quadratic candidates: the classical baseline, and the default method's safety net.

use super::Limit;
use super::cores::Cores;
use super::prover::{Aim, Prover, value};
use crate::learn::shape::{Frame, Shape};
use crate::simulate::{Equilibrium, Plant};
use nalgebra::{DMatrix, DVector};
use roacert_verifier::network::Network;

/// The P of `A'P + PA = -I` in the file's units (per tick for a digital controller), for states in half-ranges.
pub fn classical(plant: &Plant, nominal: &Equilibrium) -> Option<DMatrix<f64>> {
    plant.lyapunov(
        &nominal.jacobian,
        &DMatrix::from_diagonal(&DVector::from(plant.half_ranges()).map(|half| half * half)),
    )
}

/// The function `z'Pz`, for z the state's offset from the equilibrium in half-ranges.
pub fn network(plant: &Plant, nominal: &Equilibrium, p: &DMatrix<f64>) -> Option<Network> {
    let halves = plant.half_ranges();
    let origin = DVector::from(nominal.state.clone()).cast::<f32>().cast();
    // Its factor goes into the frame, which is in f64, so that a badly conditioned P survives.
    let transform =
        p.clone().cholesky()?.l().transpose() * DMatrix::from_diagonal(&DVector::from(halves.clone()).map(f64::recip));
    let shape = Shape { inputs: halves.len(), hidden: Vec::new(), outputs: 0 };
    shape.network(
        DMatrix::<f32>::identity(halves.len(), halves.len()).as_slice(),
        &Frame { origin, transform },
        &halves,
    )
}

/// Roughly the boxes that a quadratic's proof may take.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// Without a time limit.
    pub wanted: f64,
    /// By the time limit.
    pub in_time: f64,
}

/// Proves the highest level of `z'Pz` that the allowance affords.
pub fn prove(prover: &mut Prover, nominal: &Equilibrium, p: &DMatrix<f64>, Allowance { wanted, in_time }: Allowance) {
    let boxes = wanted.min(in_time);
    let Some(network) = network(prover.plant, nominal, p) else { return };
    let step = if prover.plant.width() <= 2 { 2e-5 } else { 5e-3 };
    let offer = prover.afford(&network, [f32::MAX, 0.0], step, boxes);
    let is_cheap = offer.as_ref().is_some_and(|offer| offer.limit != Limit::ProofCost);
    let is_proved = offer.is_some_and(|offer| prover.prove(offer, 4.0 * boxes + 1e5));
    prover.monitor.hurries(in_time < wanted && !(is_cheap && is_proved));
    if is_proved {
        return;
    }
    // With many states, only a set that contracts as a whole can be proved.
    let Some(cores) = Cores::find(prover.system, prover.plant, nominal, Some(p)) else { return };
    let level = 0.98 * cores.rim(1.0).iter().map(|state| value(&network, state.as_slice())).fold(f32::MAX, f32::min);
    let aim = std::mem::replace(&mut prover.aim, Aim::Basin(cores));
    if let Some(mut offer) = prover.draft(&network, [level, 0.0], step) {
        offer.limit = Limit::ProofCost;
        prover.prove(offer, 1e5);
    }
    prover.aim = aim;
}
