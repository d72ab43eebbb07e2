//! A loaded certificate, and what it says of itself.

use crate::format::{self, Claim, Contents, LoadError, System};
use crate::loops::rolled;
use crate::network::Network;
use crate::validate;
use crate::verdict::Thresholds;

/// What a certificate proves of its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Kind {
    /// Trajectories converge to an equilibrium.
    Basin,
    /// Trajectories enter an inner set and stay there, perhaps on a cycle.
    Trap,
}

/// A validated view of a certificate's bytes, which stay where they are.
///
/// Loading shows that the bytes are whole and well formed. That the claim is true is what
/// `roacert verify` shows, on the host.
#[derive(Clone, Copy, Debug)]
pub struct Certificate<'a> {
    pub(crate) network: Network<'a>,
    pub(crate) thresholds: Thresholds,
    pub(crate) system: System<'a>,
    pub(crate) node_count: usize,
    contents: Contents<'a>,
}

impl<'a> Certificate<'a> {
    /// Validates the certificate at the start of `slot`, which may be longer and have any alignment.
    pub fn load(slot: &'a [u8]) -> Result<Self, LoadError> {
        let (contents, system) = format::open(slot)?;
        let (network, node_count) = validate::all(&contents, &system).ok_or(LoadError::Malformed)?;
        let thresholds = Thresholds::new(contents.c_max, c_min(contents.claim), contents.error_bound);
        Ok(Self { network, thresholds, system, node_count, contents })
    }

    /// The stored network, levels and claim.
    pub fn contents(&self) -> Contents<'a> {
        self.contents
    }

    /// The stored closed loop.
    pub fn system(&self) -> System<'a> {
        self.system
    }

    /// The system's name.
    pub fn name(&self) -> &'a str {
        self.contents.name
    }

    /// Whether this is a basin or a trap.
    pub fn kind(&self) -> Kind {
        if self.c_min().is_some() { Kind::Trap } else { Kind::Basin }
    }

    /// The level of the proved set.
    pub fn c_max(&self) -> f32 {
        self.contents.c_max
    }

    /// A trap's inner level.
    pub fn c_min(&self) -> Option<f32> {
        c_min(self.contents.claim)
    }

    /// The length of a state, counting the states that a delay adds.
    pub fn state_count(&self) -> usize {
        self.network.inputs().len()
    }

    /// The states' names, in order.
    pub fn state_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.system.states.map(|state| state.name)
    }

    /// The states' units, in order; empty where the file gives none.
    pub fn state_units(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.system.states.map(|state| state.unit)
    }

    /// The states' ranges, rounded inward.
    pub fn state_ranges(&self) -> impl Iterator<Item = [f32; 2]> + use<'a> {
        self.network.inputs().map(|input| [input.low, input.high])
    }

    /// Ticks between reading the state and applying the output; `None` for a continuous-time controller.
    pub fn delay(&self) -> Option<u8> {
        self.system.sampling.map(|sampling| sampling.delay)
    }

    /// The CRC-64/XZ of the encoded closed loop: states, units, ranges, parameters, signals, dynamics,
    /// constraints and timing. Certifying the same file again keeps it. It detects mistakes, not forgery.
    pub fn fingerprint(&self) -> u64 {
        const HASH: crc::Crc<u64, crc::NoTable> = crc::Crc::<u64, crc::NoTable>::new(&crc::CRC_64_XZ);
        HASH.checksum(self.contents.system)
    }

    /// V as [`check`](Self::check) computes it; `None` for an invalid state or an overflow.
    pub fn value(&self, state: &[f32]) -> Option<f32> {
        self.is_valid(state).then(|| self.network.value(state)).filter(|value| value.is_finite())
    }

    /// Whether `values` holds one finite number for each state.
    pub(crate) fn is_valid(&self, values: &[f32]) -> bool {
        values.len() == self.state_count() && rolled(values).all(|value| value.is_finite())
    }
}

fn c_min(claim: Claim) -> Option<f32> {
    match claim {
        Claim::Basin { .. } => None,
        Claim::Trap { c_min, .. } => Some(c_min),
    }
}
