//! Compares the firmware's own inference with the network that was certified.

use crate::format::{
    Floats, Frame, List, LoadError, MAX_NETWORK_INPUTS, MAX_NETWORK_OUTPUTS, MAX_STATES, PROBES, Probe,
};
use crate::loops::{fill, rolled};
use heapless::Vec;

/// How far an output may be off, as a share of its largest size. Inference in f32 stays well within that.
pub const NETWORK_TOLERANCE: f32 = 1e-3;

/// Why [`compare_network`] can't vouch for the firmware's network.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Mismatch {
    /// The bytes are not a whole export.
    Load(LoadError),
    /// They hold no probe of a network of that name.
    NoSuchNetwork,
    /// An output is off by more than [`NETWORK_TOLERANCE`], or was not written.
    Output {
        /// Its place among the network's outputs, from 0.
        index: usize,
        /// The certified network's value.
        certified: f32,
        /// The firmware's.
        computed: f32,
    },
}

/// Has `infer` compute the network called `name` at each probe of the export in `slot`, and compares.
///
/// `infer` gets a state and the network's inputs there, and writes the outputs. If it starts from the state, the order
/// and scale of its observations are compared too. A few probes catch another network, not a slightly changed weight.
pub fn compare_network(
    slot: &[u8],
    name: &str,
    mut infer: impl FnMut(&[f32], &[f32], &mut [f32]),
) -> Result<(), Mismatch> {
    let frame = Frame::open(slot).map_err(Mismatch::Load)?;
    let section = frame.sections().find(|&(tag, _)| tag == PROBES && frame.version > 1);
    let (mut probes, mut result) =
        (List::<Probe>::new(section.map_or(&[], |(_, bytes)| bytes)), Err(Mismatch::NoSuchNetwork));
    for probe in probes.by_ref().filter(|probe| probe.network == name.as_bytes()) {
        let (state, inputs) = (copied::<MAX_STATES>(probe.state)?, copied::<MAX_NETWORK_INPUTS>(probe.inputs)?);
        let mut outputs = copied::<MAX_NETWORK_OUTPUTS>(probe.outputs)?;
        outputs.fill(f32::NAN);
        infer(&state, &inputs, &mut outputs);
        let mut sizes = probe.sizes.iter();
        for (index, (&computed, certified)) in rolled(outputs.iter().zip(probe.outputs.iter())).enumerate() {
            // A NaN fails the comparison.
            if !sizes.next().is_some_and(|size| (computed - certified).abs() <= NETWORK_TOLERANCE * size) {
                return Err(Mismatch::Output { index, certified, computed });
            }
        }
        result = Ok(());
    }
    if probes.is_done() { result } else { Err(Mismatch::Load(LoadError::Malformed)) }
}

fn copied<const N: usize>(stored: Floats) -> Result<Vec<f32, N>, Mismatch> {
    let mut values = Vec::new();
    fill(&mut values, stored.iter());
    if values.len() == stored.iter().len() { Ok(values) } else { Err(Mismatch::Load(LoadError::Malformed)) }
}
