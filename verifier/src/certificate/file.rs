//! Certificates and firmware exports as files.

use super::{Certificate, ReadError, decode};
use crate::system::System;
use roacert_runtime::LoadError;
use roacert_runtime::format::{Frame, VERSION};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The largest certificate file, in bytes. It may be a dump of a whole flash slot.
pub const MAX_CERTIFICATE_BYTES: u64 = 16 << 20;

/// Bytes that the runtime loads: a whole certificate, or an export that leaves some of it out.
#[derive(Clone, Debug)]
pub struct Image(Vec<u8>);

impl Image {
    /// The certificate at the start of `bytes`, without any padding that follows it.
    pub fn new(mut bytes: Vec<u8>) -> Result<Self, LoadError> {
        roacert_runtime::Certificate::load(&bytes)?;
        bytes.truncate(Frame::open(&bytes)?.length());
        Ok(Self(bytes))
    }

    /// Reads a file, and checks all that it holds as far as that needs no proof.
    pub fn read(path: &Path) -> Result<Self, CertificateFileError> {
        let image = Self::load(path)?;
        let checked = match Certificate::from_bytes(&image.0) {
            Err(ReadError::NoEvidence) => image.system().map(drop),
            whole => whole.map(drop),
        };
        checked.map(|()| image).map_err(|error| FileFault::Contents(error).in_file(path))
    }

    fn load(path: &Path) -> Result<Self, CertificateFileError> {
        let bytes = read_limited(path)?;
        let (is_empty, is_text) = (bytes.is_empty(), str::from_utf8(&bytes).is_ok());
        let fault = |error| match error {
            LoadError::NotACertificate if is_empty => FileFault::Empty,
            LoadError::NotACertificate if is_text => FileFault::Text,
            error => FileFault::Contents(error.into()),
        };
        Self::new(bytes).map_err(|error| fault(error).in_file(path))
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Its format version.
    pub fn version(&self) -> u16 {
        self.frame().version
    }

    /// The certificate as firmware sees it.
    pub fn runtime(&self) -> roacert_runtime::Certificate<'_> {
        roacert_runtime::Certificate::load(&self.0).expect("an image holds only bytes that load")
    }

    /// The closed loop, unless the export left the dynamics out.
    pub fn system(&self) -> Result<Option<System>, ReadError> {
        decode::system(&self.runtime())
    }

    pub(crate) fn frame(&self) -> Frame<'_> {
        Frame::open(&self.0).expect("an image holds only bytes that load")
    }
}

/// A file with a whole certificate. That says nothing of its truth.
#[derive(Clone, Debug)]
pub struct CertificateFile {
    /// The certificate's bytes, without any padding that followed them.
    pub bytes: Vec<u8>,
    /// What they hold.
    pub certificate: Certificate,
    /// The bytes again, where no change to the fields above can reach them.
    image: Image,
}

impl CertificateFile {
    /// Reads and validates the certificate at the start of the file.
    pub fn read(path: &Path) -> Result<Self, CertificateFileError> {
        Self::of(Image::load(path)?).map_err(|error| FileFault::Contents(error).in_file(path))
    }

    /// The same for bytes in memory, such as those of [`Certificate::to_bytes`].
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, ReadError> {
        Self::of(Image::new(bytes)?)
    }

    fn of(image: Image) -> Result<Self, ReadError> {
        Ok(Self { certificate: Certificate::from_bytes(&image.0)?, bytes: image.0.clone(), image })
    }

    /// The bytes as they were read.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The certificate as it was read.
    pub fn as_read(&self) -> Certificate {
        Certificate::from_bytes(&self.image.0).expect("these bytes were decoded when the file was read")
    }

    /// The same certificate as firmware sees it.
    pub fn runtime(&self) -> roacert_runtime::Certificate<'_> {
        self.image.runtime()
    }
}

/// A whole file of at most [`MAX_CERTIFICATE_BYTES`].
pub(crate) fn read_limited(path: &Path) -> Result<Vec<u8>, CertificateFileError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_CERTIFICATE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| FileFault::Unreadable(error.into()).in_file(path))?;
    if bytes.len() as u64 > MAX_CERTIFICATE_BYTES { Err(FileFault::TooLarge.in_file(path)) } else { Ok(bytes) }
}

/// Why a certificate file was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct CertificateFileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: FileFault,
}

/// What is wrong with a certificate file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum FileFault {
    /// The operating system could not read it.
    Unreadable(Arc<io::Error>),
    /// It is longer than [`MAX_CERTIFICATE_BYTES`].
    TooLarge,
    /// It has no bytes.
    Empty,
    /// It is text, such as a system file.
    Text,
    /// Its bytes are not what was asked for.
    Contents(ReadError),
}

impl FileFault {
    fn in_file(self, path: &Path) -> CertificateFileError {
        CertificateFileError { path: path.into(), cause: self }
    }
}

impl fmt::Display for FileFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreadable(error) => write!(f, "can't be read: {error}"),
            Self::TooLarge => write!(f, "a certificate file may be at most {} MiB", MAX_CERTIFICATE_BYTES >> 20),
            Self::Empty => write!(f, "not a certificate: the file is empty"),
            Self::Text => write!(f, "not a certificate, but text; certifying a system file makes a certificate"),
            Self::Contents(ReadError::Load(error)) => match error {
                LoadError::NotACertificate => write!(f, "not a certificate: it doesn't start with the bytes `ROAC`"),
                LoadError::UnknownVersion => {
                    write!(f, "unknown format version; this roacert reads up to version {VERSION}")
                }
                LoadError::Truncated => write!(f, "the certificate is truncated: the file ends before it does"),
                LoadError::Corrupt => {
                    write!(f, "the certificate is corrupt: its CRC doesn't match (was it copied as text?)")
                }
                LoadError::Malformed => {
                    write!(f, "the certificate is malformed: inconsistent, non-finite or beyond a limit")
                }
            },
            Self::Contents(error @ ReadError::NoEvidence) => {
                write!(f, "{error}; use the certificate that it was exported from")
            }
            Self::Contents(error) => error.fmt(f),
        }
    }
}
