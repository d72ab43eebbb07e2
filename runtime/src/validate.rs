//! Everything that loading demands beyond the CRC. The verdicts and the verifier rely on all of it.

use crate::format::{
    self, Device, Floats, Head, MAX_DELAY, MAX_INNER_WIDTH, MAX_LAYERS, MAX_OUTPUTS, MAX_STATES, MAX_WIDTH, Timing,
};
use crate::loops::rolled;
use crate::network::{Network, Word};

/// The device's network, if the whole section is consistent.
#[inline(always)]
pub(crate) fn device<'a>(device: &Device<'a>) -> Option<Network<'a>> {
    let &Device { c_max, c_min, error_bound, timing, mut labels, .. } = device;
    require(c_max.is_finite() && error_bound.is_finite() && error_bound >= 0.0)?;
    require(c_min.is_none_or(|c_min| c_min.is_finite() && c_min < c_max))?;
    let is_proper = |period: f32| period.is_finite() && period > 0.0;
    require(timing.is_none_or(|Timing { period, delay }| period.is_none_or(is_proper) && delay <= MAX_DELAY))?;
    let network = network(&device.network)?;
    require(labels.by_ref().count() == network.inputs.len() && labels.is_done())?;
    require(usize::from(device.setpoints) < network.inputs.len() && device.box_halvings <= format::MAX_BOX_HALVINGS)?;
    Some(network)
}

/// The network laid out for evaluation, if its numbers are finite and its arrays fit each other and the limits.
#[inline(always)]
pub(crate) fn network<'a>(stored: &format::Network<'a>) -> Option<Network<'a>> {
    let inputs = finite(stored.inputs)?;
    let states = inputs.len() / 4;
    require((1..=MAX_STATES).contains(&states))?;
    let mut network = Network {
        inputs: inputs.as_chunks().0,
        inner_layers: [&[]; MAX_LAYERS - 1],
        last_layer: &[],
        head: stored.head,
        offsets: finite(stored.offsets)?,
        output_weights: finite(stored.output_weights)?,
        factor: finite(stored.factor)?,
        widest: 0,
    };
    require(
        inputs.len() == 4 * states && rolled(network.inputs()).all(|input| input.low < input.high && input.scale > 0.0),
    )?;

    let (mut layers, mut depth, mut width) = (stored.layers, 0, states);
    for layer in layers.by_ref() {
        if depth > 0 {
            require(width <= MAX_INNER_WIDTH)?;
            *network.inner_layers.get_mut(depth - 1)? = network.last_layer;
        }
        network.last_layer = finite(layer)?;
        let neurons = network.last_layer.len().checked_div(width + 1)?;
        require((1..=MAX_WIDTH).contains(&neurons) && neurons * (width + 1) == network.last_layer.len())?;
        (depth, width, network.widest) = (depth + 1, neurons, network.widest.max(neurons));
    }
    let outputs = network.offsets.len();
    require(layers.is_done() && outputs <= MAX_OUTPUTS && (outputs == 0) == (depth == 0))?;
    require(network.output_weights.len() == width * outputs && (stored.head == Head::Squares || outputs == 1))?;
    require(network.factor.len() == triangle(states) || network.factor.is_empty() && outputs > 0)?;
    Some(network)
}

fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}

/// The values, if they are whole and all finite.
#[inline(never)]
fn finite(floats: Floats<'_>) -> Option<&[Word]> {
    let (words, rest) = floats.0.as_chunks();
    (rest.is_empty() && rolled(floats.iter()).all(f32::is_finite)).then_some(words)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
