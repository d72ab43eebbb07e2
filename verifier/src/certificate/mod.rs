//! A certificate on the host.

mod decode;
mod encode;
mod file;
mod lemma;

pub use decode::ReadError;
pub use file::{CertificateFile, CertificateFileError, FileFault, Image, MAX_CERTIFICATE_BYTES};
pub use lemma::{Goal, Lemma, Subject, Term};

pub(crate) use encode::{Packed, sealed, words};
pub(crate) use file::read_limited;

use crate::network::Network;
use crate::system::System;
use serde::{Deserialize, Serialize};

/// The ellipsoid `|factor * (x - centre - sum of t[j] * shifts[j])| <= 1`, where `t[j]` runs from
/// -1 to 1 over this core's part of parameter `j`. The setpoints are the first parameters, and no part of x. So `M = factor' factor` and `r = 1`.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Claim {
    /// Trajectories stay in it and converge to the equilibrium.
    Basin {
        /// The radius of a ball about each core's centre that lies inside that core.
        epsilon: f32,
        /// The number of equal parts of each ranged parameter's range.
        parts: Vec<u8>,
        /// One for each combination of parts, the first parameter varying fastest.
        cores: Vec<Core>,
        /// Where the equilibrium moves, V need fall only down to this level. Below it, each core's own norm falls.
        inner: Option<f32>,
    },
    /// Trajectories stay in it, enter `V <= c_min` and stay there.
    Trap {
        /// The inner level.
        c_min: f32,
        /// A state in the set.
        witness: Vec<f32>,
    },
}

impl Claim {
    /// "basin" or "trap".
    pub fn name(&self) -> &'static str {
        match self {
            Self::Basin { .. } => "basin",
            Self::Trap { .. } => "trap",
        }
    }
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
    /// How often the runtime halves the widest piece of a box. No proof depends on it.
    pub box_halvings: u8,
    /// When a primary controller may act.
    pub rule: Option<Rule>,
    /// The evidence of an algebraic proof; none for a proof by boxes.
    pub lemmas: Vec<Lemma>,
}

/// An estimate passes if it is within `ranges`, and `network` is at most `level` there. Whatever a primary controller then
/// commands within its limits, the true state keeps the ranges and constraints through the tick, and is in S at the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// Its head is a sum of squares.
    pub network: Network,
    /// For each state.
    pub ranges: Vec<[f32; 2]>,
    /// It is positive.
    pub level: f32,
    /// An estimate at which V is above this counts as lost. No proof depends on it.
    pub near: f32,
}

/// The rule's section: its network's arrays as in the device section but for the head, its level, and `near`.
type StoredRule<'a> = ([&'a [u8]; 5], f32, f32);

impl Certificate {
    /// A trap's inner level; none for a basin.
    pub fn c_min(&self) -> Option<f32> {
        match self.claim {
            Claim::Basin { .. } => None,
            Claim::Trap { c_min, .. } => Some(c_min),
        }
    }

    /// The level down to which V falls, if it does not fall all the way to a core.
    pub fn inner_level(&self) -> Option<f32> {
        match self.claim {
            Claim::Basin { inner, .. } => inner,
            Claim::Trap { c_min, .. } => Some(c_min),
        }
    }
}

/// The evidence section. Arrays of f32 are their little-endian bytes.
#[derive(Serialize, Deserialize)]
struct Evidence<'a> {
    method: &'a str,
    ceiling: f32,
    #[serde(borrow)]
    grounds: Grounds<'a>,
}

/// What the proof of one kind of claim starts from. A new kind of proof is a new variant, at the end.
#[derive(Serialize, Deserialize)]
enum Grounds<'a> {
    Cores { epsilon: f32, parts: &'a [u8], cores: &'a [u8] },
    Witness(&'a [u8]),
    CoresBelow { inner: f32, epsilon: f32, parts: &'a [u8], cores: &'a [u8] },
}
