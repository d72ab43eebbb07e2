//! Reading certificate files.

use roacert_runtime::LoadError;
use roacert_runtime::format::VERSION;
use roacert_verifier::certificate::Certificate;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The largest certificate file, in bytes. It may be a dump of a whole flash slot.
pub const MAX_CERTIFICATE_BYTES: u64 = 16 << 20;

/// A certificate file that the runtime loads. That says nothing of its truth.
#[derive(Clone, Debug)]
pub struct CertificateFile {
    /// The certificate's bytes, without any padding that followed them.
    pub bytes: Vec<u8>,
    /// What they hold.
    pub certificate: Certificate,
}

/// Why a certificate file was refused.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct CertificateFileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl CertificateFile {
    /// Reads and validates the certificate at the start of the file.
    pub fn read(path: &Path) -> Result<Self, CertificateFileError> {
        let refuse = |cause| CertificateFileError { path: path.into(), cause };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_CERTIFICATE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse(format!("can't be read: {error}")))?;
        if bytes.len() as u64 > MAX_CERTIFICATE_BYTES {
            return Err(refuse(format!("a certificate file may be at most {} MiB", MAX_CERTIFICATE_BYTES >> 20)));
        }
        let certificate = Certificate::from_bytes(&bytes).map_err(|error| refuse(explain(error, &bytes)))?;
        let length = bytes[..roacert_runtime::format::HEADER_BYTES].last_chunk().copied().map(u32::from_le_bytes);
        bytes.truncate(length.map_or(usize::MAX, |length| length as usize));
        Ok(Self { bytes, certificate })
    }

    /// The same certificate as firmware sees it.
    pub fn runtime(&self) -> roacert_runtime::Certificate<'_> {
        roacert_runtime::Certificate::load(&self.bytes).expect("these bytes were loaded when the file was read")
    }
}

fn explain(error: LoadError, bytes: &[u8]) -> String {
    match error {
        LoadError::NotACertificate if bytes.is_empty() => "not a certificate: the file is empty".into(),
        LoadError::NotACertificate if str::from_utf8(bytes).is_ok() => {
            "not a certificate, but text; `roacert certify SYSTEM.toml` makes a certificate from a system file".into()
        }
        LoadError::NotACertificate => "not a certificate: it doesn't start with the bytes `ROAC`".into(),
        LoadError::UnknownVersion => format!("unknown format version; this roacert reads version {VERSION}"),
        LoadError::Truncated => "the certificate is truncated: the file ends before it does".into(),
        LoadError::Corrupt => "the certificate is corrupt: its CRC doesn't match (was it copied as text?)".into(),
        LoadError::Malformed => "the certificate is malformed: inconsistent, non-finite or beyond a limit".into(),
    }
}
