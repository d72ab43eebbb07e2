//! Evaluations of the loop's networks, with which firmware can compare its own. No proof depends on them.

use crate::certificate::{Certificate, words};
use crate::graph::Input;
use crate::system::Embedded;
use roacert_model::encoding::encoded;

const PROBES: usize = 16;
/// Each probe is this much nearer to V's centre than the last, since a policy often saturates far out.
const APPROACH: f64 = 0.75;

/// The section's content; none without a network.
pub fn section(certificate: &Certificate) -> Vec<u8> {
    certificate.system.networks.iter().flat_map(|network| of_network(certificate, network)).collect()
}

fn of_network(certificate: &Certificate, network: &Embedded) -> Vec<u8> {
    let (system, parameters) = (&certificate.system, certificate.system.parameter_ranges());
    let probe = |state: Vec<f32>| {
        let input = |input| match input {
            Input::State(i) => state[usize::from(i)].into(),
            Input::Ranged(i) => parameters[usize::from(i)].iter().sum::<f64>() / 2.0,
            Input::Held(_) => f64::NAN,
        };
        let values = |nodes| system.graph.approximate_at(nodes, input).into_iter().map(|value| value as f32).collect();
        [values(&network.inputs), values(&network.outputs), state]
    };
    let is_defined = |probe: &[Vec<f32>; 3]| probe.iter().flatten().all(|value| value.is_finite());
    let probes: Vec<_> = (0..PROBES).map(|index| probe(state(certificate, index))).filter(is_defined).collect();
    let size = |output: usize| probes.iter().map(|[_, outputs, _]| outputs[output].abs()).fold(0.0, f32::max);
    let sizes = words(&(0..network.outputs.len()).map(size).collect::<Vec<_>>());
    encoded(
        probes
            .iter()
            .map(|[inputs, outputs, state]| (&network.name, words(state), words(inputs), words(outputs), &sizes)),
    )
}

/// Multiples of square roots scatter the states, with the same result on every machine.
fn state(certificate: &Certificate, index: usize) -> Vec<f32> {
    let share: f64 = std::iter::repeat_n(APPROACH, index).product();
    let coordinate = |(i, (&[low, high], &centre)): (usize, (&[f32; 2], &f32))| {
        let (place, centre) =
            (((index + 1) as f64 * (4.0 * i as f64 + 2.0).sqrt()).fract(), f64::from(centre.clamp(low, high)));
        (centre + share * (f64::from(low) + place * (f64::from(high) - f64::from(low)) - centre)) as f32
    };
    certificate.inner_ranges.iter().zip(&certificate.network.centre).enumerate().map(coordinate).collect()
}
