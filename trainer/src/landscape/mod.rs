//! Potential landscapes: a function phi that falls along the flow, learned from the dynamics alone.
//! `docs/landscape.md` gives the loss. Nothing here is proved.

mod field;
mod grid;
mod jets;
mod loss;
mod picture;
mod regions;
mod terms;
mod train;

pub use grid::Grid;
pub use regions::Region;

use crate::device::{Device, DeviceError};
use roacert_model::InvalidSystem;
use roacert_verifier::network::Network;
use roacert_verifier::region::Ranges;
use roacert_verifier::system::System;
use serde::Serialize;

/// A learned landscape. It serialises as the summary that `docs/landscape.md` describes, without the network.
///
/// ```
/// use roacert::{SystemFile, device::Device, landscape::Landscape};
///
/// let text = r#"
///     name = "two wells"
///     states = [{ name = "x", range = [-2, 2] }]
///     dynamics = { x = "x - x^3" }
/// "#;
/// let landscape = Landscape::learn(&SystemFile::parse(text)?.system, Device::Cpu, 0, &|_| ())?;
/// assert_eq!(landscape.regions.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Landscape {
    /// phi: two tanh layers under a linear head.
    #[serde(skip)]
    pub network: Network,
    /// Where phi is zero: the origin, or the centre of the ranges if they don't hold it.
    pub anchor: Vec<f64>,
    /// phi and its rate over the ranges.
    #[serde(flatten)]
    pub grid: Grid,
    /// Where phi is low, lowest first.
    pub regions: Vec<Region>,
}

/// Why a system has no landscape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LandscapeError {
    /// The back end can't be used.
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// The system is not one that a file could describe.
    #[error(transparent)]
    MalformedSystem(#[from] InvalidSystem),
    /// A range or the period, which only a hand-built system can have wrong.
    #[error("a range is empty or undefined, or the period is not positive")]
    ImproperRange,
    /// The grid would be too large.
    #[error("a landscape's grid can have at most {} states, and this system has {states}", grid::MOST_STATES)]
    TooManyStates {
        /// The system's number of states.
        states: usize,
    },
    /// The system has a `[sampling]` table.
    #[error("a landscape needs a continuous-time system, and this one has [sampling]; remove it to see the ideal loop")]
    Digital,
    /// Too few points can be trained on.
    #[error("the dynamics are undefined on over 95 % of the ranges; narrow the ranges")]
    Undefined,
    /// The loss is least for a constant.
    #[error("the flow keeps volumes (its divergence is zero everywhere), so its landscape is flat")]
    NoDivergence,
    /// phi would not survive rounding to f32.
    #[error("the ranges or rates are too large or too small for f32; change the units")]
    OutOfScale,
}

impl Landscape {
    /// Trains phi, with any ranged parameters at the middle of their ranges. The same seed gives the
    /// same landscape on one machine and device. `progress` is told the share that is done.
    pub fn learn(system: &System, device: Device, seed: u64, progress: &dyn Fn(f64)) -> Result<Self, LandscapeError> {
        system.validate()?;
        Ranges::new(system).ok_or(LandscapeError::ImproperRange)?;
        if system.states.len() > grid::MOST_STATES {
            return Err(LandscapeError::TooManyStates { states: system.states.len() });
        }
        if system.sampling.is_some() {
            return Err(LandscapeError::Digital);
        }
        let field = field::Field::new(system);
        let mut network = train::train(&field, seed, &device.burn()?, progress)?;

        // No other term sees the offset, so the anchor term is minimised exactly.
        let holds_origin = field.ranges.iter().all(|&[low, high]| low <= 0.0 && 0.0 <= high);
        let place = |&[low, high]: &[f64; 2]| if holds_origin { 0.0 } else { low.midpoint(high) };
        let anchor: Vec<_> = field.ranges.iter().map(place).collect();
        network.offsets[0] = network.approximate(&anchor, &anchor).0 as f32;

        let grid = Grid::new(&field, &network);
        let [lowest, highest] = grid.span();
        if !((highest - lowest) as f32).is_normal() {
            return Err(LandscapeError::OutOfScale);
        }
        Ok(Self { regions: regions::regions(&grid), network, anchor, grid })
    }
}
