//! A certificate on the host, and its conversion to and from the wire format.

use crate::graph::Graph;
use crate::network::Network;
use crate::system::{Named, Ranged, Sampling, State, System};
use roacert_runtime::LoadError;
use roacert_runtime::format::{self, Floats, List};
use serde::Serialize;
use std::marker::PhantomData;

/// The ellipsoid `|factor * (x - centre - sum of t[j] * shifts[j])| <= 1`, where `t[j]` runs from
/// -1 to 1 over this core's part of ranged parameter `j`. So `M = factor' factor` and `r = 1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Core {
    /// The contraction rate k: per second, or per tick for a digital controller.
    pub rate: f32,
    /// The centre in the middle of the part.
    pub centre: Vec<f32>,
    /// How far the centre moves with each ranged parameter.
    pub shifts: Vec<Vec<f32>>,
    /// The rows of an upper triangular matrix, in full.
    pub factor: Vec<Vec<f32>>,
}

/// What is claimed of the set `V <= c_max`.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// Trajectories stay in it and converge to the equilibrium.
    Basin {
        /// The radius of a ball about each core's centre that lies inside that core.
        epsilon: f32,
        /// The number of equal parts of each ranged parameter's range.
        parts: Vec<u8>,
        /// One for each combination of parts, the first parameter varying fastest.
        cores: Vec<Core>,
    },
    /// Trajectories stay in it, enter `V <= c_min` and stay there.
    Trap {
        /// The inner level.
        c_min: f32,
        /// A state in the set.
        witness: Vec<f32>,
    },
}

/// A claim with all that its proof needs. Holding one says nothing of its truth.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// The closed loop.
    pub system: System,
    /// The method that found V.
    pub method: String,
    /// The function V.
    pub network: Network,
    /// The states' ranges rounded inward, as the runtime compares with them.
    pub inner_ranges: Vec<[f32; 2]>,
    /// The level of the set.
    pub c_max: f32,
    /// A bound on V over the whole ranges.
    pub ceiling: f32,
    /// A bound on the error of the runtime's V over the whole ranges.
    pub error_bound: f32,
    /// The kind of claim.
    pub claim: Claim,
}

impl Certificate {
    /// Decodes what the runtime accepts, and nothing else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LoadError> {
        let loaded = roacert_runtime::Certificate::load(bytes)?;
        let contents = loaded.contents();
        let system = read_system(contents.name, loaded.system())?;
        let n = system.states.len();
        let inputs = floats(contents.network.inputs);
        let inputs = inputs.as_chunks::<4>().0;
        Ok(Self {
            method: contents.method.into(),
            network: read_network(contents.network, inputs),
            inner_ranges: inputs.iter().map(|&[low, high, ..]| [low, high]).collect(),
            c_max: contents.c_max,
            ceiling: contents.ceiling,
            error_bound: contents.error_bound,
            claim: read_claim(contents.claim, n),
            system,
        })
    }

    /// Encodes the certificate, with its header and CRC.
    pub fn to_bytes(&self) -> Vec<u8> {
        let network = &self.network;
        let input = |(i, &[low, high]): (usize, &[f32; 2])| [low, high, network.centre[i], network.scale[i]];
        let layers: Vec<_> = network.layers.iter().map(|layer| packed(layer.concat())).collect();
        let width = network.layers.last().map_or(0, Vec::len);
        let by_neuron = (0..width).flat_map(|j| network.output_weights.iter().map(move |row| row[j]));
        let claim_floats = match &self.claim {
            Claim::Trap { witness, .. } => packed(witness.clone()),
            Claim::Basin { cores, .. } => packed(cores.iter().flat_map(|core| {
                [vec![core.rate], core.centre.clone(), core.shifts.concat(), triangle(&core.factor)].concat()
            })),
        };
        let body = encoded([format::Contents {
            name: &self.system.name,
            method: &self.method,
            system: &write_system(&self.system),
            network: format::Network {
                inputs: Floats(&packed(self.inner_ranges.iter().enumerate().flat_map(input))),
                layers: list(&encoded(layers.iter().map(|layer| Floats(layer)))),
                head: network.head,
                offsets: Floats(&packed(network.offsets.clone())),
                output_weights: Floats(&packed(by_neuron)),
                factor: Floats(&packed(triangle(&network.factor))),
            },
            c_max: self.c_max,
            ceiling: self.ceiling,
            error_bound: self.error_bound,
            claim: match self.claim {
                Claim::Trap { c_min, .. } => format::Claim::Trap { c_min, witness: Floats(&claim_floats) },
                Claim::Basin { epsilon, ref parts, .. } => {
                    format::Claim::Basin { epsilon, parts, cores: Floats(&claim_floats) }
                }
            },
        }]);
        let length = (format::HEADER_BYTES + body.len() + size_of::<u32>()) as u32;
        let mut bytes = [&format::MAGIC[..], &format::VERSION.to_le_bytes(), &length.to_le_bytes(), &body].concat();
        bytes.extend(format::CRC.checksum(&bytes).to_le_bytes());
        bytes
    }
}

fn read_system(name: &str, stored: format::System) -> Result<System, LoadError> {
    let mut graph = Graph::default();
    for (id, node) in (0..).zip(stored.nodes) {
        // A repeated node would shift every later id.
        if graph.push(node) != id {
            return Err(LoadError::Malformed);
        }
    }
    let named = |named: format::Named| Named { name: named.name.into(), node: named.node };
    let state = |s: format::State| State { name: s.name.into(), unit: s.unit.into(), range: s.range, motion: s.motion };
    Ok(System {
        name: name.into(),
        graph,
        states: stored.states.map(state).collect(),
        ranged: stored.ranged.map(|ranged| Ranged { name: ranged.name.into(), range: ranged.range }).collect(),
        constants: stored.constants.map(named).collect(),
        signals: stored.signals.map(named).collect(),
        constraints: stored.constraints.collect(),
        sampling: stored.sampling.map(|s| Sampling { period: s.period, delay: s.delay, holds: s.holds.collect() }),
    })
}

fn write_system(system: &System) -> Vec<u8> {
    let named = |all: &[Named]| encoded(all.iter().map(|n| format::Named { name: &n.name, node: n.node }));
    let states = system.states.iter();
    let states = states.map(|s| format::State { name: &s.name, unit: &s.unit, range: s.range, motion: s.motion });
    let ranged = system.ranged.iter().map(|r| format::Ranged { name: &r.name, range: r.range });
    let holds = encoded(system.sampling.iter().flat_map(|sampling| &sampling.holds));
    let sampling = system.sampling.as_ref();
    encoded([format::System {
        nodes: list(&encoded(system.graph.nodes())),
        states: list(&encoded(states)),
        ranged: list(&encoded(ranged)),
        constants: list(&named(&system.constants)),
        signals: list(&named(&system.signals)),
        constraints: list(&encoded(&system.constraints)),
        sampling: sampling.map(|s| format::Sampling { period: s.period, delay: s.delay, holds: list(&holds) }),
    }])
}

fn read_network(stored: format::Network, inputs: &[[f32; 4]]) -> Network {
    let mut layers: Vec<Vec<Vec<f32>>> = Vec::new();
    for layer in stored.layers {
        let fan_in = layers.last().map_or(inputs.len(), Vec::len);
        layers.push(floats(layer).chunks(1 + fan_in).map(Vec::from).collect());
    }
    let offsets = floats(stored.offsets);
    let output = |k| stored.output_weights.iter().skip(k).step_by(offsets.len()).collect();
    Network {
        centre: inputs.iter().map(|input| input[2]).collect(),
        scale: inputs.iter().map(|input| input[3]).collect(),
        layers,
        head: stored.head,
        output_weights: (0..offsets.len()).map(output).collect(),
        offsets,
        factor: square(&floats(stored.factor), inputs.len()),
    }
}

fn read_claim(stored: format::Claim, n: usize) -> Claim {
    match stored {
        format::Claim::Trap { c_min, witness } => Claim::Trap { c_min, witness: floats(witness) },
        format::Claim::Basin { epsilon, parts, cores } => {
            let factor_at = 1 + n + n * parts.len();
            let core = |values: &[f32]| Core {
                rate: values[0],
                centre: values[1..=n].into(),
                shifts: values[1 + n..factor_at].chunks(n).map(Vec::from).collect(),
                factor: square(&values[factor_at..], n),
            };
            let cores = floats(cores).chunks_exact(factor_at + n * (n + 1) / 2).map(core).collect();
            Claim::Basin { epsilon, parts: parts.into(), cores }
        }
    }
}

fn triangle(rows: &[Vec<f32>]) -> Vec<f32> {
    rows.iter().enumerate().flat_map(|(i, row)| &row[i..]).copied().collect()
}

fn square(triangle: &[f32], n: usize) -> Vec<Vec<f32>> {
    let mut values = triangle.iter().copied();
    let row = |i| std::iter::repeat_n(0.0, i).chain(values.by_ref().take(n - i)).collect();
    (0..if triangle.is_empty() { 0 } else { n }).map(row).collect()
}

fn floats(stored: Floats) -> Vec<f32> {
    stored.iter().collect()
}

fn packed(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

fn list<T>(bytes: &[u8]) -> List<'_, T> {
    List(bytes, PhantomData)
}

fn encoded<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    let append = |bytes, item| postcard::to_extend(&item, bytes).expect("a Vec takes any of the format's types");
    items.into_iter().fold(Vec::new(), append)
}
