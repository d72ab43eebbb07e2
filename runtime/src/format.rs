//! The wire format, as borrowed views of the stored bytes. `docs/format.md` specifies it.

use crate::decode::{Decode, take};
use crate::loops::rolled;
use core::marker::PhantomData;
use serde::Serialize;

/// The first bytes of every certificate.
pub const MAGIC: [u8; 4] = *b"ROAC";
/// The format version that this crate reads.
pub const VERSION: u16 = 1;
/// Magic, version (u16) and total length (u32), little-endian.
pub const HEADER_BYTES: usize = 10;
/// The CRC that ends a certificate covers everything before it.
pub const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);

/// Most states, counting those that a delay adds.
pub const MAX_STATES: usize = 16;
/// Most ranged parameters.
pub const MAX_RANGED: usize = 6;
/// Most held signals.
pub const MAX_HELD: usize = 8;
/// Most nodes in the expression graph.
pub const MAX_NODES: usize = 1024;
/// Most hidden layers.
pub const MAX_LAYERS: usize = 3;
/// Most neurons in a hidden layer that feeds another.
pub const MAX_INNER_WIDTH: usize = 64;
/// Most neurons in the last hidden layer.
pub const MAX_WIDTH: usize = 1024;
/// Most outputs of the head.
pub const MAX_OUTPUTS: usize = 16;

/// Why bytes were refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(u32)] // Keeps the rest of a `Result` aligned, and so quick to move.
pub enum LoadError {
    /// The magic bytes are missing: erased flash, or another kind of file.
    NotACertificate,
    /// The format version is not one that this release reads.
    UnknownVersion,
    /// The bytes end before the certificate does.
    Truncated,
    /// The CRC does not match.
    Corrupt,
    /// The CRC matches, but the content is non-finite, inconsistent or beyond a limit.
    Malformed,
}

impl core::fmt::Display for LoadError {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str(match self {
            Self::NotACertificate => "not a certificate",
            Self::UnknownVersion => "unknown format version",
            Self::Truncated => "the certificate is truncated",
            Self::Corrupt => "the certificate's CRC doesn't match",
            Self::Malformed => "the certificate is inconsistent, non-finite or beyond a limit",
        })
    }
}

impl core::error::Error for LoadError {}

/// The position of a node in the expression graph.
pub type Id = u32;

/// A function of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    Square,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Atan,
    Tanh,
    /// 1 above zero, 0 below, anything between at zero. Only derivatives hold it, never a certificate.
    Step,
}

/// A function of two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

/// One node of the expression graph. Operands come earlier in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Node {
    /// The state at this index.
    State(u8),
    /// The ranged parameter at this index.
    Ranged(u8),
    /// The value held since the last tick, by its index in [`Sampling::holds`].
    Held(u8),
    /// Exactly `digits * 10^exponent`.
    Decimal {
        /// The significand.
        digits: i64,
        /// The power of ten.
        exponent: i16,
    },
    /// The real number pi.
    Pi,
    /// A function of one node.
    Unary(Unary, Id),
    /// A function of two nodes.
    Binary(Binary, Id, Id),
}

/// Little-endian f32 values at any alignment.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Floats<'a>(pub &'a [u8]);

impl<'a> Floats<'a> {
    /// The values in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = f32> + Clone + 'a {
        self.0.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes))
    }
}

/// Postcard values back to back, decoded on demand so that nothing is copied out of flash.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct List<'a, T>(pub &'a [u8], #[serde(skip)] pub PhantomData<T>);

impl<'a, T: Decode<'a>> Iterator for List<'a, T> {
    type Item = T;

    /// Stops at a malformed item and leaves its bytes in the list, which loading then refuses.
    #[inline]
    fn next(&mut self) -> Option<T> {
        let (item, rest) = take(self.0)?;
        self.0 = rest;
        Some(item)
    }
}

/// How a state moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Motion {
    /// Its time derivative.
    Rate(Id),
    /// The value that it takes at a tick and keeps until the next.
    Update(Id),
}

/// One state variable.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct State<'a> {
    /// Its name in the system file.
    pub name: &'a str,
    /// Its unit, or nothing.
    pub unit: &'a str,
    /// The constant nodes of its exact range.
    pub range: [Id; 2],
    /// Its derivative or update.
    pub motion: Motion,
}

/// A parameter known only within a range.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ranged<'a> {
    /// Its name in the system file.
    pub name: &'a str,
    /// The constant nodes of its exact range.
    pub range: [Id; 2],
}

/// A constant parameter or a signal.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Named<'a> {
    /// Its name in the system file.
    pub name: &'a str,
    /// Its value. Signals are computed afresh from the state: they read no [`Node::Held`].
    pub node: Id,
}

/// An inequality `node >= 0`. The two nodes differ only where it mentions a held signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Constraint {
    /// With every signal computed afresh from the state.
    pub fresh: Id,
    /// With held signals at their applied values.
    pub holding: Id,
}

/// A digital controller's timing.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sampling<'a> {
    /// The constant node of the period in seconds.
    pub period: Id,
    /// Ticks between reading the state and applying the output: 0 or 1.
    pub delay: u8,
    /// What each [`Node::Held`] takes at a tick, from the state before any update: the signal
    /// itself or, with a delay, the extra state that stores it.
    pub holds: List<'a, Id>,
}

/// The closed loop. Its bytes are what the fingerprint covers.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct System<'a> {
    /// The expression graph.
    pub nodes: List<'a, Node>,
    /// The states in firmware order.
    pub states: List<'a, State<'a>>,
    /// The ranged parameters, sorted by name.
    pub ranged: List<'a, Ranged<'a>>,
    /// The constant parameters, sorted by name.
    pub constants: List<'a, Named<'a>>,
    /// The signals, sorted by name.
    pub signals: List<'a, Named<'a>>,
    /// The constraints.
    pub constraints: List<'a, Constraint>,
    /// Present for a digital controller.
    pub sampling: Option<Sampling<'a>>,
}

/// How the outputs `y = W h - offset` of the last hidden layer `h` enter V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Head {
    /// The sum of their squares.
    Squares,
    /// The single output itself, with its sign.
    Linear,
}

/// `V(x) = head(y) + z'Pz`, with `z = (x - centre) * scale` and `P = R'R`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Network<'a> {
    /// For each state: its range's low and high ends rounded inward, its centre, its scale.
    pub inputs: Floats<'a>,
    /// The tanh layers. For each neuron: its bias, then one weight for each input of the layer.
    pub layers: List<'a, Floats<'a>>,
    /// The kind of head.
    pub head: Head,
    /// One for each output; none without a hidden layer.
    pub offsets: Floats<'a>,
    /// For each neuron of the last layer, its weight in each output.
    pub output_weights: Floats<'a>,
    /// The rows of the upper triangle of R, each from the diagonal on; empty for no quadratic term.
    pub factor: Floats<'a>,
}

/// What is proved of the set `V <= c_max`.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Claim<'a> {
    /// Trajectories stay in it and converge to the equilibrium.
    Basin {
        /// The radius of a ball about each core's centre that lies inside that core.
        epsilon: f32,
        /// The number of equal parts of each ranged parameter's range.
        parts: &'a [u8],
        /// One core for each combination of parts, the first parameter varying fastest: its rate,
        /// its centre (n), its centre's shift for each parameter (n each), its factor's triangle.
        cores: Floats<'a>,
    },
    /// Trajectories stay in it, enter `V <= c_min` and stay there.
    Trap {
        /// The inner level.
        c_min: f32,
        /// A state in the set.
        witness: Floats<'a>,
    },
}

/// Everything between the header and the CRC.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Contents<'a> {
    /// The system's name.
    pub name: &'a str,
    /// The method that found V. No proof depends on it.
    pub method: &'a str,
    /// An encoded [`System`].
    pub system: &'a [u8],
    /// The function V.
    pub network: Network<'a>,
    /// The level of the proved set.
    pub c_max: f32,
    /// A bound on V over the whole ranges, from which `error_bound` follows.
    pub ceiling: f32,
    /// A bound on |f32 evaluation of V - V| over the whole ranges.
    pub error_bound: f32,
    /// The kind of claim, with its own data.
    pub claim: Claim<'a>,
}

/// Checks the header and the CRC, then decodes. `slot` may go on past the certificate's end.
#[inline(always)]
pub fn open(slot: &[u8]) -> Result<(Contents<'_>, System<'_>), LoadError> {
    let rest = slot.strip_prefix(&MAGIC).ok_or(LoadError::NotACertificate)?;
    let (version, rest) = rest.split_first_chunk().ok_or(LoadError::Truncated)?;
    if u16::from_le_bytes(*version) != VERSION {
        return Err(LoadError::UnknownVersion);
    }
    let length = u32::from_le_bytes(*rest.first_chunk().ok_or(LoadError::Truncated)?);
    let whole = slot.get(..length as usize).ok_or(LoadError::Truncated)?;
    let (covered, crc) = whole.split_last_chunk().ok_or(LoadError::Corrupt)?;
    if checksum(covered) != u32::from_le_bytes(*crc) {
        return Err(LoadError::Corrupt);
    }
    let contents: Contents = decode_all(covered.get(HEADER_BYTES..).ok_or(LoadError::Malformed)?)?;
    Ok((contents, decode_all(contents.system)?))
}

/// Byte by byte, since `CRC.checksum` is unrolled into a kilobyte of flash.
fn checksum(bytes: &[u8]) -> u32 {
    let mut digest = CRC.digest();
    rolled(bytes).for_each(|&byte| digest.update(&[byte]));
    digest.finalize()
}

/// Trailing bytes are refused.
#[inline(always)]
fn decode_all<'a, T: Decode<'a>>(bytes: &'a [u8]) -> Result<T, LoadError> {
    match take(bytes) {
        Some((value, [])) => Ok(value),
        _ => Err(LoadError::Malformed),
    }
}
