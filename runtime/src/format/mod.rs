//! The wire format, as borrowed views of the stored bytes. `docs/format.md` specifies it.

mod decode;
mod device;
pub mod dynamics;
mod probe;
pub mod version_1;

pub use decode::{Floats, List};
pub use device::{Device, Head, Label, Labels, Network, Timing};
pub use probe::Probe;

use crate::loops::rolled;
use decode::decode_all;

/// The first bytes of every certificate.
pub const MAGIC: [u8; 4] = *b"ROAC";
/// The newest format version. This crate reads every one up to it.
pub const VERSION: u16 = 2;
/// Magic, version (u16) and total length (u32), little-endian.
pub const HEADER_BYTES: usize = 10;
/// The CRC that ends a certificate covers everything before it.
pub const CRC: crc::Crc<u32, crc::NoTable> = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);

/// The tag of the [`Device`] section, on which every verdict rests.
pub const DEVICE: u8 = 0;
/// The tag of the section that holds the closed loop. The runtime reads its [`dynamics`].
pub const MODEL: u8 = 1;
/// The tag of the section that only a proof needs.
pub const EVIDENCE: u8 = 2;
/// The tag of the section that holds [`Probe`]s. Only an export has one.
pub const PROBES: u8 = 3;
/// The tag of the section that holds a hand-over rule. Firmware gets that in [`integer`](crate::integer) form.
pub const RULE: u8 = 4;
/// The tag of an algebraic proof's lemmas.
pub const LEMMAS: u8 = 5;

/// Most states, counting setpoints and those that a delay adds.
pub const MAX_STATES: usize = 32;
/// Most ranged parameters and setpoints together.
pub const MAX_RANGED: usize = 6;
/// Most ticks of delay.
pub const MAX_DELAY: u8 = 4;
/// Most times that a certificate may ask for the pieces of a box to be halved.
pub const MAX_BOX_HALVINGS: u8 = 2;
/// Most held signals.
pub const MAX_HELD: usize = 8;
/// Most inputs of a network in the closed loop.
pub const MAX_NETWORK_INPUTS: usize = 64;
/// Most outputs of one.
pub const MAX_NETWORK_OUTPUTS: usize = 32;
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

/// A certificate whose header and CRC are right.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// The format version, from 1 to [`VERSION`].
    pub version: u16,
    /// Everything between the header and the CRC.
    pub body: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Checks the header and the CRC. `slot` may go on past the certificate's end.
    #[inline(always)]
    pub fn open(slot: &'a [u8]) -> Result<Self, LoadError> {
        let rest = slot.strip_prefix(&MAGIC).ok_or(LoadError::NotACertificate)?;
        let (version, rest) = rest.split_first_chunk().ok_or(LoadError::Truncated)?;
        let version = u16::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            return Err(LoadError::UnknownVersion);
        }
        let length = u32::from_le_bytes(*rest.first_chunk().ok_or(LoadError::Truncated)?);
        let whole = slot.get(..length as usize).ok_or(LoadError::Truncated)?;
        let (covered, crc) = whole.split_last_chunk().ok_or(LoadError::Corrupt)?;
        if checksum(covered.iter().copied()) != u32::from_le_bytes(*crc) {
            return Err(LoadError::Corrupt);
        }
        Ok(Self { version, body: covered.get(HEADER_BYTES..).ok_or(LoadError::Malformed)? })
    }

    /// The certificate's length, with its header and CRC.
    pub fn length(self) -> usize {
        HEADER_BYTES + self.body.len() + size_of::<u32>()
    }

    /// Each section's tag and bytes. Version 1 has no sections, and this means nothing for it.
    pub fn sections(self) -> List<'a, (u8, &'a [u8])> {
        List::new(self.body)
    }

    /// The device's part, and the model's bytes if they were not left out.
    #[inline(always)]
    pub(crate) fn parts(self) -> Option<(Device<'a>, Option<&'a [u8]>)> {
        if self.version == 1 {
            let contents = version_1::Contents::read(self.body)?;
            return Some((contents.device, Some(contents.model)));
        }
        let (mut sections, mut model) = (self.sections(), None);
        let (mut last @ DEVICE, device) = sections.next()? else { return None };
        // A later section never changes a verdict, so those that this release does not know are skipped.
        for (tag, bytes) in sections.by_ref() {
            if tag <= last {
                return None;
            }
            (last, model) = (tag, if tag == MODEL { Some(bytes) } else { model });
        }
        sections.is_done().then_some((decode_all(device)?, model))
    }
}

/// The fingerprint of a model's bytes: their CRC-64/XZ.
pub fn fingerprint(model: &[u8]) -> u64 {
    const HASH: crc::Crc<u64, crc::NoTable> = crc::Crc::<u64, crc::NoTable>::new(&crc::CRC_64_XZ);
    HASH.checksum(model)
}

/// [`CRC`], four bits at a time. The library offers a table of 1 KiB, or none at three times the instructions.
pub(crate) fn checksum(bytes: impl Iterator<Item = u8>) -> u32 {
    const NIBBLES: [u32; 16] = {
        let whole = crc::Crc::<u32, crc::Table<1>>::new(CRC.algorithm);
        let (mut table, mut i) = ([0; 16], 0);
        while i < 16 {
            table[i] = whole.table()[0][16 * i];
            i += 1;
        }
        table
    };
    let step = |crc: u32| crc >> 4 ^ NIBBLES[crc as usize & 15];
    rolled(bytes).fold(CRC.algorithm.init, |crc, byte| step(step(crc ^ u32::from(byte)))) ^ CRC.algorithm.xorout
}
