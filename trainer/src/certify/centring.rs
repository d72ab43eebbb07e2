//! Puts V's minimum on the equilibrium more exactly than learning in f32 can.

use super::problem::Problem;
use crate::tuning::learning::ROUNDING;
use roacert_verifier::network::Network;

/// A neuron that is nearer zero at the equilibrium would need a large change of its weight.
const LEAST_ACTIVE: f64 = 0.01;

/// `network`, centred if rounding could keep it from falling outside the core. That takes a tiny core, or a loop
/// that turns thousands of times faster than it settles.
pub fn where_needed(problem: &Problem, mut network: Network) -> Network {
    if let (Some(nominal), Some(cores)) = (problem.nominal(), problem.cores()) {
        let turns = nominal.jacobian.norm() / (nominal.decay * problem.plant.period.unwrap_or(1.0));
        if !problem.aim.has_inner_set() && ROUNDING * turns > cores.inner_radius(problem.plant) {
            centre(&mut network, &nominal.state);
        }
    }
    network
}

/// Makes the outputs vanish at `state`. Each weight in turn takes up what those before could not, and small ones have fine steps.
fn centre(network: &mut Network, state: &[f64]) {
    let scaled = state.iter().zip(&network.centre).zip(&network.scale);
    let inputs = scaled.map(|((x, &centre), &scale)| (x - f64::from(centre)) * f64::from(scale)).collect();
    let dot = |weights: &[f32], values: &[f64]| weights.iter().zip(values).map(|(&w, x)| f64::from(w) * x).sum::<f64>();
    let hidden: Vec<f64> = network.layers.iter().fold(inputs, |inputs, layer| {
        layer.iter().map(|neuron| (f64::from(neuron[0]) + dot(&neuron[1..], &inputs)).tanh()).collect()
    });
    for (weights, offset) in network.output_weights.iter_mut().zip(&mut network.offsets) {
        *offset = dot(weights, &hidden) as f32;
        for (index, active) in hidden.iter().enumerate().filter(|(_, active)| active.abs() > LEAST_ACTIVE) {
            let output = dot(weights, &hidden) - f64::from(*offset);
            weights[index] = (f64::from(weights[index]) - output / active) as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::shape::{Frame, Shape};
    use nalgebra::{DMatrix, DVector};
    use rand::{RngExt, SeedableRng};

    #[test]
    fn the_outputs_vanish_far_more_exactly_than_an_offset_can_be_stored() {
        let (shape, state) = (Shape { inputs: 2, hidden: vec![8, 16], outputs: 4 }, [0.5f64.asin(), 0.0]);
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(0);
        let mut weights: Vec<f32> = (4..shape.size()).map(|_| random.random_range(-1.0..1.0)).collect();
        weights.extend([1e-4, 0.0, 0.0, 1e-4]);
        let frame = Frame { origin: DVector::from_column_slice(&state), transform: DMatrix::identity(2, 2) };
        let mut network = shape.network(&weights, &frame, &[2.0, 2.0]).unwrap();
        centre(&mut network, &state);
        assert!(network.function().value(&state).sqrt() < 1e-8);
    }
}
