//! A loaded certificate, and what it says of itself.

use crate::dynamics::Model;
use crate::format::{self, Device, Frame, LoadError};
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
    pub(crate) model: Option<Model<'a>>,
    device: Device<'a>,
}

impl<'a> Certificate<'a> {
    /// Validates the certificate at the start of `slot`, which may be longer and have any alignment.
    pub fn load(slot: &'a [u8]) -> Result<Self, LoadError> {
        let (device, model) = Frame::open(slot)?.parts().ok_or(LoadError::Malformed)?;
        let model = model.map(|bytes| Model::read(bytes).ok_or(LoadError::Malformed)).transpose()?;
        let network = validate::device(&device).ok_or(LoadError::Malformed)?;
        let thresholds = Thresholds::new(device.c_max, device.c_min, device.error_bound);
        Ok(Self { network, thresholds, model, device })
    }

    /// The stored network, levels and names.
    pub fn device(&self) -> &Device<'a> {
        &self.device
    }

    /// V as the verdicts compute it, for evaluation in another [`Arithmetic`](crate::network::Arithmetic).
    pub fn network(&self) -> &Network<'a> {
        &self.network
    }

    /// The encoded closed loop; `None` if the export left the dynamics out.
    pub fn model(&self) -> Option<&'a [u8]> {
        self.model.as_ref().map(|model| model.bytes)
    }

    /// The system's name.
    pub fn name(&self) -> &'a str {
        self.device.name
    }

    /// Whether this is a basin or a trap.
    pub fn kind(&self) -> Kind {
        if self.c_min().is_some() { Kind::Trap } else { Kind::Basin }
    }

    /// The level of the proved set.
    pub fn c_max(&self) -> f32 {
        self.device.c_max
    }

    /// A trap's inner level.
    pub fn c_min(&self) -> Option<f32> {
        self.device.c_min
    }

    /// The length of a state, counting the states that a delay adds, and then the setpoints.
    pub fn state_count(&self) -> usize {
        self.network.inputs().len()
    }

    /// How many of the last entries of a state are setpoints. Nothing is claimed while one moves, so check the state
    /// with a new setpoint before you accept it.
    pub fn setpoint_count(&self) -> usize {
        self.device.setpoints.into()
    }

    /// The states' names, in order.
    pub fn state_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.device.labels.map(|label| label.name)
    }

    /// The states' units, in order; empty where the file gives none.
    pub fn state_units(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.device.labels.map(|label| label.unit)
    }

    /// The states' ranges, rounded inward.
    pub fn state_ranges(&self) -> impl Iterator<Item = [f32; 2]> + use<'a> {
        self.network.inputs().map(|input| [input.low, input.high])
    }

    /// The sampling period in seconds; `None` for a continuous-time controller.
    pub fn period(&self) -> Option<f32> {
        self.device.timing?.period.or_else(|| self.period_of_the_model())
    }

    /// Ticks between reading the state and applying the output; `None` for a continuous-time controller.
    pub fn delay(&self) -> Option<u8> {
        self.device.timing.map(|timing| timing.delay)
    }

    /// The CRC-64/XZ of the encoded closed loop: states, units, ranges, parameters, signals, dynamics,
    /// constraints and timing. Certifying the same file again keeps it. It detects mistakes, not forgery.
    pub fn fingerprint(&self) -> u64 {
        match self.device.fingerprint {
            Some(stored) => u64::from_le_bytes(*stored),
            None => format::fingerprint(self.model().unwrap_or_default()),
        }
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
