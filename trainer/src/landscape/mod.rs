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

use crate::device::{Device, NotBuiltIn};
use roacert_verifier::network::Network;
use roacert_verifier::system::System;

/// A learned landscape.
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
#[derive(Clone, Debug)]
pub struct Landscape {
    /// phi: two tanh layers under a linear head.
    pub network: Network,
    /// Where phi is zero: the origin, or the centre of the ranges if they don't hold it.
    pub anchor: Vec<f64>,
    /// phi and its rate over the ranges.
    pub grid: Grid,
    /// Where phi is low, lowest first.
    pub regions: Vec<Region>,
}

/// Why a system has no landscape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LandscapeError {
    /// The back end is missing.
    #[error(transparent)]
    Device(#[from] NotBuiltIn),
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
