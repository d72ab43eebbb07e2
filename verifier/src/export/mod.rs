//! A certificate in the forms that firmware builds and flash programmers take.
//!
//! The same certificate always gives the same text. Exporting proves nothing.

mod confirm;
mod constants;
mod hex;
mod source;

pub use confirm::{Foreign, confirm};
pub use hex::hex;
pub use source::{c, rust};

use crate::certificate::{CertificateFile, Image, sealed};
use crate::system::System;
use roacert_runtime::format::{DEVICE, MODEL};

/// The part of a certificate that goes into flash. It has no evidence, which only a proof needs.
#[derive(Clone, Debug)]
pub struct Firmware {
    image: Image,
    system: System,
}

impl Firmware {
    /// With the dynamics, which serve dV/dt, `predict`, `signal` and `parameter`. A certificate of format
    /// version 1 stays whole, so that firmware which loads it today goes on doing so.
    pub fn new(file: &CertificateFile) -> Self {
        let image =
            if file.image().version() == 1 { file.image().clone() } else { part_of(file.image(), &[DEVICE, MODEL]) };
        Self { image, system: file.as_read().system }
    }

    /// With only what the verdicts need.
    pub fn without_dynamics(file: &CertificateFile) -> Self {
        let certificate = file.as_read();
        // Version 1 has no device section to copy. A period beyond f32's range would keep it from having one.
        let migrated = (file.image().version() == 1).then(|| Image::new(certificate.to_bytes()));
        let image = match migrated {
            None => part_of(file.image(), &[DEVICE]),
            Some(migrated) => migrated.map_or_else(|_| file.image().clone(), |image| part_of(&image, &[DEVICE])),
        };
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

/// The sections with these tags, byte for byte.
fn part_of(image: &Image, tags: &[u8]) -> Image {
    let bytes = sealed(image.frame().sections().filter(|(tag, _)| tags.contains(tag)));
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
    /// Two states or parameters would get the same constant.
    #[error("two states or parameters would both be called {0} in source code: rename one")]
    NameClash(String),
}
