//! A certificate in the forms that firmware builds and flash programmers take.
//!
//! The same certificate always gives the same text. Exporting proves nothing.

mod confirm;
mod constants;
mod hex;
pub mod integer;
mod plain_c;
mod probes;
mod source;

pub use confirm::{Foreign, confirm};
pub use hex::hex;
pub use plain_c::plain_c;
pub use source::{c, rust};

use crate::certificate::{Certificate, CertificateFile, Image, sealed};
use crate::system::System;
use roacert_runtime::format::{DEVICE, MODEL, PROBES};

/// The part of a certificate that goes into flash. It has no evidence, which only a proof needs.
#[derive(Clone, Debug)]
pub struct Firmware {
    image: Image,
    system: System,
}

impl Firmware {
    /// With the dynamics, which serve dV/dt, `predict`, `signal` and `parameter`, unless they hold a neural network:
    /// that is large, and firmware has its own copy.
    pub fn new(file: &CertificateFile) -> Self {
        if file.as_read().system.networks.is_empty() { Self::with_dynamics(file) } else { Self::without_dynamics(file) }
    }

    /// With the dynamics, whatever they hold. A certificate of format version 1 stays whole, so that firmware which loads
    /// it today goes on doing so.
    pub fn with_dynamics(file: &CertificateFile) -> Self {
        let (whole, certificate) = (file.image(), file.as_read());
        let image = if whole.version() == 1 { whole.clone() } else { part_of(whole, &[DEVICE, MODEL], &certificate) };
        Self { image, system: certificate.system }
    }

    /// With only what the verdicts need, and the probes of any network.
    pub fn without_dynamics(file: &CertificateFile) -> Self {
        let certificate = file.as_read();
        // Version 1 has no device section to copy. A period beyond f32's range would keep it from having one.
        let source =
            if file.image().version() == 1 { Image::new(certificate.to_bytes()) } else { Ok(file.image().clone()) };
        let image = source.map_or_else(|_| file.image().clone(), |source| part_of(&source, &[DEVICE], &certificate));
        Self { image, system: certificate.system }
    }

    /// The bytes for the runtime's `load`.
    pub fn bytes(&self) -> &[u8] {
        self.image.bytes()
    }
}

impl From<&CertificateFile> for Firmware {
    fn from(file: &CertificateFile) -> Self {
        Self::new(file)
    }
}

/// The sections with these tags, byte for byte, and then any probes.
fn part_of(image: &Image, tags: &[u8], certificate: &Certificate) -> Image {
    let (kept, probes) = (image.frame().sections().filter(|(tag, _)| tags.contains(tag)), probes::section(certificate));
    let bytes = sealed(kept.chain((!probes.is_empty()).then_some((PROBES, &probes[..]))));
    Image::new(bytes).expect("the runtime needs only the device section")
}

/// Why a certificate can't be exported as asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExportError {
    /// The certificate would run past the end of a 32-bit address space.
    #[error("{length} bytes at {address:#010x} would run past the last 32-bit address")]
    Address {
        /// Where it was to start.
        address: u32,
        /// Its length.
        length: usize,
    },
    /// The prefix can't start an identifier.
    #[error("the prefix {0:?} must start with an ASCII letter, and go on with letters, digits and `_`")]
    Prefix(String),
    /// V has a linear head, a layer of over 64 neurons, or weights in the thousands.
    #[error(
        "this V has no integer form, which needs a sum of squares, at most 64 neurons in a layer, and moderate weights; the default method gives those"
    )]
    NoIntegerForm,
    /// Two states or parameters would get the same constant.
    #[error("two states or parameters would both be called {0} in source code: rename one")]
    NameClash(String),
}
