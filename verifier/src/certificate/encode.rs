//! Writes a certificate in the newest format. No proof depends on this: what is proved is read back from the bytes.

use super::{Certificate, Claim, Evidence, Grounds, Rule, StoredRule};
use crate::network::{Head, Network};
use roacert_model::encoding::encoded;
use roacert_runtime::format::{self, DEVICE, EVIDENCE, Floats, LEMMAS, List, MODEL, RULE};

impl Certificate {
    /// Encodes the certificate, with its header and CRC.
    pub fn to_bytes(&self) -> Vec<u8> {
        let model = self.system.to_bytes();
        let (device, evidence, rule) =
            (self.device_section(&model), self.evidence_section(), self.rule.as_ref().map(Rule::section));
        let lemmas = (!self.lemmas.is_empty()).then(|| encoded([&self.lemmas]));
        sealed(
            [(DEVICE, &device[..]), (MODEL, &model), (EVIDENCE, &evidence)]
                .into_iter()
                .chain(rule.as_deref().map(|rule| (RULE, rule)))
                .chain(lemmas.as_deref().map(|lemmas| (LEMMAS, lemmas))),
        )
    }

    fn device_section(&self, model: &[u8]) -> Vec<u8> {
        let (system, packed) = (&self.system, Packed::new(&self.network, &self.inner_ranges));
        let labels = encoded(system.states.iter().map(|state| (&state.name, &state.unit)));
        let timing = system.period().zip(system.sampling.as_ref()).map(|(period, s)| (period as f32, s.delay));
        let Packed { inputs, layers, head, offsets, output_weights, factor } = packed;
        let network = (inputs, layers, head == Head::Linear, offsets, output_weights, factor);
        let fingerprint = format::fingerprint(model).to_le_bytes();
        let levels = (self.c_max, self.error_bound, self.c_min());
        let mut section = encoded([(&system.name, fingerprint, labels, timing, network, levels)]);
        let counts = [system.setpoints as u8, self.box_halvings];
        section.extend(&counts[..counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1)]);
        section
    }

    fn evidence_section(&self) -> Vec<u8> {
        let points;
        let grounds = match &self.claim {
            Claim::Trap { witness, .. } => {
                points = words(witness);
                Grounds::Witness(&points)
            }
            &Claim::Basin { epsilon, ref parts, ref cores, inner } => {
                points = words(cores.iter().flat_map(|core| {
                    let place = core.centre.iter().chain(core.shifts.iter().flatten());
                    std::iter::once(&core.rate).chain(place).chain(triangle(&core.factor))
                }));
                match inner {
                    None => Grounds::Cores { epsilon, parts, cores: &points },
                    Some(inner) => Grounds::CoresBelow { inner, epsilon, parts, cores: &points },
                }
            }
        };
        encoded([Evidence { method: &self.method, ceiling: self.ceiling, grounds }])
    }
}

impl Rule {
    fn section(&self) -> Vec<u8> {
        let Packed { inputs, layers, offsets, output_weights, factor, .. } = &Packed::new(&self.network, &self.ranges);
        encoded::<StoredRule>([(
            [inputs, layers, offsets, output_weights, factor].map(Vec::as_slice),
            self.level,
            self.near,
        )])
    }
}

/// Tagged sections, with the header and the CRC around them.
pub(crate) fn sealed<'a>(sections: impl IntoIterator<Item = (u8, &'a [u8])>) -> Vec<u8> {
    let body = encoded(sections);
    let length = (format::HEADER_BYTES + body.len() + size_of::<u32>()) as u32;
    let mut bytes = [&format::MAGIC[..], &format::VERSION.to_le_bytes(), &length.to_le_bytes(), &body].concat();
    bytes.extend(format::CRC.checksum(&bytes).to_le_bytes());
    bytes
}

/// A network's arrays as the device section stores them.
#[derive(Clone, Debug)]
pub(crate) struct Packed {
    inputs: Vec<u8>,
    layers: Vec<u8>,
    head: Head,
    offsets: Vec<u8>,
    output_weights: Vec<u8>,
    factor: Vec<u8>,
}

impl Packed {
    pub fn new(network: &Network, ranges: &[[f32; 2]]) -> Self {
        let inputs = ranges.iter().zip(&network.centre).zip(&network.scale);
        let width = network.output_weights.iter().map(Vec::len).max().unwrap_or(0);
        let by_neuron = (0..width).flat_map(|j| network.output_weights.iter().filter_map(move |row| row.get(j)));
        Self {
            inputs: words(inputs.flat_map(|(([low, high], centre), scale)| [low, high, centre, scale])),
            layers: encoded(network.layers.iter().map(|layer| words(layer.iter().flatten()))),
            head: network.head,
            offsets: words(&network.offsets),
            output_weights: words(by_neuron),
            factor: words(triangle(&network.factor)),
        }
    }

    /// The runtime's view of it; none if the runtime would refuse it.
    pub fn load(&self) -> Option<roacert_runtime::network::Network<'_>> {
        roacert_runtime::network::Network::new(&format::Network {
            inputs: Floats(&self.inputs),
            layers: List::new(&self.layers),
            head: self.head,
            offsets: Floats(&self.offsets),
            output_weights: Floats(&self.output_weights),
            factor: Floats(&self.factor),
        })
    }
}

fn triangle(rows: &[Vec<f32>]) -> impl Iterator<Item = &f32> {
    rows.iter().enumerate().flat_map(|(i, row)| row.iter().skip(i))
}

pub(crate) fn words<'a>(values: impl IntoIterator<Item = &'a f32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| value.to_le_bytes()).collect()
}
