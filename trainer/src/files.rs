//! Writing files so that a failure loses nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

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
