//! A loaded certificate.

use crate::format::{self, Contents, LoadError, System};

/// A validated view of a certificate's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Certificate<'a> {
    contents: Contents<'a>,
    system: System<'a>,
}

impl<'a> Certificate<'a> {
    /// Validates the certificate at the start of `slot`.
    pub fn load(slot: &'a [u8]) -> Result<Self, LoadError> {
        let (contents, system) = format::open(slot)?;
        Ok(Self { contents, system })
    }

    /// The stored network, levels and claim.
    pub fn contents(&self) -> Contents<'a> {
        self.contents
    }

    /// The stored closed loop.
    pub fn system(&self) -> System<'a> {
        self.system
    }
}
