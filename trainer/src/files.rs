//! Writing files so that a failure loses nothing, and reading certificate files.

use roacert_runtime::LoadError;
use roacert_runtime::format::VERSION;
use roacert_verifier::certificate::Certificate;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The largest certificate file, in bytes. It may be a dump of a whole flash slot.
pub const MAX_CERTIFICATE_BYTES: u64 = 16 << 20;

/// Replaces the file at `path` with `bytes`, or leaves it as it was: a full disk or a kill never
/// leaves a part. A link is followed, and a device or a pipe is written to directly.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let write = || match draft_beside(path)? {
        None => fs::write(path, bytes),
        Some((mut draft, target)) => {
            draft.as_file_mut().write_all(bytes)?;
            draft.as_file().sync_all()?;
            draft.persist(target).map(drop).map_err(|error| error.error)
        }
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Fails now, before any long work, if [`write_atomically`] could not even start on `path`.
pub fn check_writable(path: &Path) -> io::Result<()> {
    draft_beside(path).map(drop).map_err(|error| unwritable(path, &error))
}

/// An empty file that can be renamed to the returned target, unless `path` is a device or a pipe.
fn draft_beside(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    let target = match &existing {
        Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(found) if !found.is_file() => return Ok(None),
        Some(found) if found.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Some(_) => fs::canonicalize(path)?,
        None => std::path::absolute(path)?,
    };
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // Opened like any new file, it gets the usual permissions instead of a temporary file's private ones.
    let draft = tempfile::Builder::new().prefix(".roacert").make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(Some((draft, target)))
}

fn unwritable(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("can't write {}: {error}", path.display()))
}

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
