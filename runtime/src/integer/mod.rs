//! V and the hand-over rule in integers, from `roacert export --format integer`.
//!
//! Nothing here touches an FPU, so it is safe in an interrupt, and every target gives the same bits. The exporter has
//! bounded the rounding, and lowered each level by it.

pub mod arithmetic;
mod supervisor;
pub mod tanh;

pub use supervisor::Supervisor;

use crate::LoadError;
use crate::format::{MAX_STATES, checksum};
use crate::loops::rolled;
use arithmetic::{Function, take};
use heapless::Vec;

/// The first word of an export: `ROI1`.
pub const MAGIC: i32 = i32::from_le_bytes(*b"ROI1");

/// The words of a file, as a `&'static [i32]` for [`Monitor::load`]. The path is as for `include_bytes!`.
#[macro_export]
macro_rules! include_words {
    ($path:expr) => {{
        const BYTES: &[u8] = include_bytes!($path);
        static WORDS: [i32; BYTES.len() / 4] = $crate::integer::words(BYTES);
        &WORDS
    }};
}

/// Little-endian bytes as words, with zeros for any that are missing.
pub const fn words<const N: usize>(mut bytes: &[u8]) -> [i32; N] {
    let (mut words, mut i) = ([0; N], 0);
    while let (Some((word, rest)), true) = (bytes.split_first_chunk(), i < N) {
        (words[i], bytes, i) = (i32::from_le_bytes(*word), rest, i + 1);
    }
    words
}

/// Where a state lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Place {
    /// A NaN, an infinity or the wrong number of states.
    Invalid,
    /// Not known to be in the proved set.
    Outside,
    /// In the proved set of a basin.
    InBasin,
    /// In the proved set of a trap.
    InTrap,
    /// In a trap's inner set.
    Reached,
}

/// A function must be below each of these. One of 0 is never met.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    /// V, to prove `V <= c_max`.
    pub inside: u32,
    /// V, to prove `V <= c_min`.
    pub reached: u32,
    /// V, for an estimate that noise explains. No proof rests on this or the next.
    pub near: u32,
    /// V, for the primary controller to get another try.
    pub calm: u32,
    /// The rule's function, to prove that the estimate passes it.
    pub rule: u32,
}

/// A validated view of an export's words, which stay where they are. `docs/format.md` has their layout.
#[derive(Clone, Copy, Debug)]
pub struct Monitor<'a> {
    fingerprint: u64,
    is_trap: bool,
    levels: Levels,
    /// For each state, the exponent of its scale, and the error of its estimate in that scale.
    states: &'a [[i32; 2]],
    v: Function<'a>,
    rule: Option<Function<'a>>,
}

impl<'a> Monitor<'a> {
    /// The most bytes of stack for a check or a tick, with any export, on a 32-bit target at `opt-level = 3`.
    pub const STACK: usize = 1280;

    /// Validates the export at the start of `slot`, which may be longer.
    pub fn load(slot: &'a [i32]) -> Result<Self, LoadError> {
        let [MAGIC, rest @ ..] = slot else { return Err(LoadError::NotACertificate) };
        let whole = rest.first().and_then(|&length| slot.get(..usize::try_from(length).ok()?));
        let (crc, covered) = whole.ok_or(LoadError::Truncated)?.split_last().ok_or(LoadError::Corrupt)?;
        if checksum(covered.iter().flat_map(|word| word.to_le_bytes())) != crc.cast_unsigned() {
            return Err(LoadError::Corrupt);
        }
        Self::read(covered).ok_or(LoadError::Malformed)
    }

    fn read(words: &'a [i32]) -> Option<Self> {
        let (header, mut rest) = words.split_first_chunk()?;
        let [_, _, low, high, count, is_trap, inside, reached, near, calm, rule] = header.map(i32::cast_unsigned);
        let count = Some(count as usize).filter(|count| (1..=MAX_STATES).contains(count))?;
        let (states, v) = (take(&mut rest, count)?, Function::read(&mut rest, count)?);
        let (levels, fingerprint) =
            (Levels { inside, reached, near, calm, rule }, u64::from(high) << 32 | u64::from(low));
        let rule = if rest.is_empty() { None } else { Some(Function::read(&mut rest, count)?) };
        rest.is_empty().then_some(Self { fingerprint, is_trap: is_trap != 0, levels, states, v, rule })
    }

    /// As [`Certificate::fingerprint`](crate::Certificate::fingerprint).
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Whether the set is a trap.
    pub fn is_trap(&self) -> bool {
        self.is_trap
    }

    /// For each state, the e for which its integer is its value times `2^e`.
    pub fn exponents(&self) -> impl ExactSizeIterator<Item = i32> + use<'a> {
        self.states.iter().map(|[exponent, _]| *exponent)
    }

    /// For each state, the error of its estimate, in its own scale.
    pub fn errors(&self) -> impl Iterator<Item = i32> + use<'a> {
        self.states.iter().map(|[_, error]| *error)
    }

    /// The levels, for evaluation in another [`Machine`](arithmetic::Machine).
    pub fn levels(&self) -> Levels {
        self.levels
    }

    /// V, and any rule's function, likewise.
    pub fn functions(&self) -> (&Function<'a>, Option<&Function<'a>>) {
        (&self.v, self.rule.as_ref())
    }

    /// The most multiplications of a check or a tick, to which its time is nearly proportional.
    pub fn products(&self) -> usize {
        self.v.products().max(self.rule.as_ref().map_or(0, Function::products))
    }

    /// Whether a state, in the scales of [`exponents`](Self::exponents), is in the proved set. "In" is exact.
    pub fn check(&self, state: &[i32]) -> Place {
        if state.len() != self.states.len() {
            return Place::Invalid;
        }
        match self.v.at(state) {
            Some(value) if value < self.levels.reached => Place::Reached,
            Some(value) if value < self.levels.inside && self.is_trap => Place::InTrap,
            Some(value) if value < self.levels.inside => Place::InBasin,
            _ => Place::Outside,
        }
    }

    /// The same for a state in the file's units. It reads only the bits of the floats.
    pub fn check_f32(&self, state: &[f32]) -> Place {
        let mut scaled = Vec::new();
        self.scale(state, &mut scaled);
        self.check(&scaled)
    }

    /// Leaves `scaled` empty for an invalid state.
    fn scale(&self, state: &[f32], scaled: &mut Vec<i32, MAX_STATES>) {
        for (x, exponent) in rolled(state.iter().zip(self.exponents())).filter(|_| state.len() == self.states.len()) {
            let Some(integer) = to_integer(x.to_bits(), exponent) else { return scaled.clear() };
            let _ = scaled.push(integer);
        }
    }
}

/// A finite f32 times `2^exponent`. If that is no whole number, this is the odd one beside it, so it compares with an even
/// number as the float does. Beyond 31 bits it saturates.
fn to_integer(bits: u32, exponent: i32) -> Option<i32> {
    let (biased, fraction) = ((bits >> 23 & 0xFF).cast_signed(), bits & 0x7F_FFFF);
    let digits = if biased == 0 { fraction } else { fraction | 1 << 23 };
    let size = match exponent.wrapping_add(biased.max(1) - 150) {
        8.. => i32::MAX.cast_unsigned(),
        up @ 0.. => digits << up,
        down @ -23.. => digits >> -down | u32::from(digits << (32 + down) != 0),
        _ => u32::from(digits != 0),
    };
    (biased < 0xFF).then_some(if bits >> 31 == 0 { size.cast_signed() } else { size.cast_signed().wrapping_neg() })
}
