//! Format version 1, in which one record holds what later versions keep in three sections.

use super::decode::{Decode, Floats, List, Reader, decode_all};
use super::device::{Device, Labels, Network, Timing};
use super::dynamics::System;

/// Everything between the header and the CRC.
#[derive(Clone, Copy, Debug)]
pub struct Contents<'a> {
    /// What the device needs of it.
    pub device: Device<'a>,
    /// The closed loop, encoded as in the model section.
    pub model: &'a [u8],
    /// The method that found V.
    pub method: &'a str,
    /// A bound on V over the ranges.
    pub ceiling: f32,
    /// For a basin, epsilon and the number of parts of each ranged parameter's range.
    pub basin: Option<(f32, &'a [u8])>,
    /// A basin's cores, or a trap's witness.
    pub points: Floats<'a>,
}

impl<'a> Contents<'a> {
    /// Decodes a [`Frame`](super::Frame)'s body to its last byte.
    #[inline(always)]
    pub fn read(body: &'a [u8]) -> Option<Self> {
        decode_all(body)
    }
}

impl<'a> Decode<'a> for Contents<'a> {
    #[inline(always)]
    fn decode(r: &mut Reader<'a>) -> Self {
        let (name, method, model, network) = (r.text(), r.text(), r.bytes(), Network::decode(r));
        let (c_max, ceiling, error_bound) = (r.float(), r.float(), r.float());
        let (c_min, basin) = if r.is_second() { (Some(r.float()), None) } else { (None, Some((r.float(), r.bytes()))) };
        let (states, timing) = match System::read(model) {
            Some(system) => (system.motions.bytes(), system.sampling.map(|s| Timing { period: None, delay: s.delay })),
            None => r.refuse((&[][..], None)),
        };
        let labels = Labels { list: List::new(states), skipped: 4 };
        let device = Device {
            name,
            fingerprint: None,
            labels,
            timing,
            network,
            c_max,
            error_bound,
            c_min,
            setpoints: 0,
            box_halvings: 0,
        };
        Self { device, model, method, ceiling, basin, points: r.floats() }
    }
}
