//! A system as the bytes of a certificate's model section, which `docs/format.md` specifies.

use crate::graph::{Graph, Id, Node};
use crate::system::{Command, Embedded, Sampling, System, Uncertainty};
use crate::validate::InvalidSystem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Each list is the bytes of its items, so that a device can skip it or use it in place.
#[derive(Serialize, Deserialize)]
struct Lists {
    nodes: Vec<u8>,
    states: Vec<u8>,
    ranged: Vec<u8>,
    constants: Vec<u8>,
    signals: Vec<u8>,
    constraints: Vec<u8>,
    sampling: Option<(Id, u8, Vec<u8>)>,
}

/// What follows the lists. A system that has none of these takes no byte for them, and so keeps the fingerprint that
/// format version 1 gave it.
#[derive(Serialize, Deserialize)]
enum Extra {
    Network(Embedded),
    Setpoints(usize),
    /// The index of a ranged value that is no parameter, its kind and its unit.
    Varying(usize, Uncertainty, String),
    Primary(Command),
}

impl System {
    /// Everything but the name. These bytes are what the fingerprint covers.
    pub fn to_bytes(&self) -> Vec<u8> {
        let lists = encoded([Lists {
            nodes: encoded(self.graph.nodes()),
            states: encoded(&self.states),
            ranged: encoded(&self.ranged),
            constants: encoded(&self.constants),
            signals: encoded(&self.signals),
            constraints: encoded(&self.constraints),
            sampling: self.sampling.as_ref().map(|s| (s.period, s.delay, encoded(&s.holds))),
        }]);
        let networks = self.networks.iter().cloned().map(Extra::Network);
        let setpoints = (self.setpoints > 0).then_some(Extra::Setpoints(self.setpoints));
        let varying = self.ranged.iter().enumerate().filter(|(_, ranged)| ranged.kind != Uncertainty::Parameter);
        let varying = varying.map(|(index, ranged)| Extra::Varying(index, ranged.kind, ranged.unit.clone()));
        [
            lists,
            encoded(
                networks.chain(setpoints).chain(varying).chain(self.commands().iter().copied().map(Extra::Primary)),
            ),
        ]
        .concat()
    }

    /// The valid system whose [`to_bytes`](Self::to_bytes) are exactly `bytes`.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self, InvalidSystem> {
        // Encoding again shows up trailing bytes, a padded number, and a repeated node, which would shift later ids.
        let system = decoded(name, bytes).filter(|system| system.to_bytes() == bytes);
        let system = system.ok_or(InvalidSystem::Encoding)?;
        system.validate().map(|()| system)
    }

    /// A hash of the closed loop, as a certificate stores it. It detects mistakes, not forgery.
    pub fn fingerprint(&self) -> u64 {
        roacert_runtime::format::fingerprint(&self.to_bytes())
    }
}

fn decoded(name: &str, bytes: &[u8]) -> Option<System> {
    let (lists, extras): (Lists, _) = postcard::take_from_bytes(bytes).ok()?;
    let mut graph = Graph::default();
    items::<Node>(&lists.nodes)?.into_iter().for_each(|node| _ = graph.push(node));
    let mut system = System {
        name: name.into(),
        graph,
        states: items(&lists.states)?,
        setpoints: 0,
        ranged: items(&lists.ranged)?,
        constants: items(&lists.constants)?,
        signals: items(&lists.signals)?,
        constraints: items(&lists.constraints)?,
        sampling: match lists.sampling {
            Some((period, delay, holds)) => {
                Some(Sampling { period, delay, holds: items(&holds)?, primary: Vec::new() })
            }
            None => None,
        },
        networks: Vec::new(),
    };
    for extra in items(extras)? {
        match extra {
            Extra::Network(network) => system.networks.push(network),
            Extra::Primary(command) => system.sampling.as_mut()?.primary.push(command),
            Extra::Setpoints(count) => system.setpoints = count,
            Extra::Varying(index, kind, unit) => {
                let ranged = system.ranged.get_mut(index)?;
                (ranged.kind, ranged.unit) = (kind, unit);
            }
        }
    }
    Some(system)
}

/// The items in postcard's encoding, back to back.
pub fn encoded<T: Serialize>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for item in items {
        postcard::to_extend(&item, &mut bytes).expect("a Vec takes any of the format's types");
    }
    bytes
}

fn items<T: DeserializeOwned>(mut bytes: &[u8]) -> Option<Vec<T>> {
    let mut items = Vec::new();
    while !bytes.is_empty() {
        let item;
        (item, bytes) = postcard::take_from_bytes(bytes).ok()?;
        items.push(item);
    }
    Some(items)
}
