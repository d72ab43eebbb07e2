//! What a network of the closed loop gives at one state.

use super::decode::{Decode, Floats, Reader};

/// One evaluation of a certified network, for firmware to repeat.
#[derive(Clone, Copy, Debug)]
pub struct Probe<'a> {
    /// The network's name in the system file, in UTF-8.
    pub network: &'a [u8],
    /// The state.
    pub state: Floats<'a>,
    /// The network's inputs there.
    pub inputs: Floats<'a>,
    /// Its outputs for those.
    pub outputs: Floats<'a>,
    /// For each output, the largest size that it has in any probe.
    pub sizes: Floats<'a>,
}

impl<'a> Decode<'a> for Probe<'a> {
    fn decode(r: &mut Reader<'a>) -> Self {
        Self { network: r.bytes(), state: r.floats(), inputs: r.floats(), outputs: r.floats(), sizes: r.floats() }
    }
}
