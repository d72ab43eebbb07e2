//! Writing files so that a failure loses nothing.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The folders whose entries are this process's open descriptors. `/dev/stdout` is a link into one.
const DESCRIPTOR_FOLDERS: [&str; 3] = ["/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"];
/// The longest chain of links, as on Linux.
const MAX_LINKS: usize = 40;

/// Replaces the file at `path` with `bytes`, or leaves it as it was: a full disk or a kill never
/// leaves a part. A link is followed. A device, a pipe or an open descriptor such as `/dev/stdout`
/// is written to directly, and never truncated.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let write = || match Destination::of(path)? {
        Destination::Descriptor(number) => duplicate(number)?.write_all(bytes),
        Destination::Device(path) => File::options().write(true).open(path)?.write_all(bytes),
        Destination::File(target) => {
            let mut draft = draft_beside(&target)?;
            draft.as_file_mut().write_all(bytes)?;
            draft.as_file().sync_all()?;
            draft.persist(target).map(drop).map_err(|error| error.error)
        }
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Fails now, before any long work, if [`write_atomically`] could not even start on `path`.
pub fn check_writable(path: &Path) -> io::Result<()> {
    let check = || match Destination::of(path)? {
        // Even an empty write fails on a descriptor that is open only for reading.
        Destination::Descriptor(number) => duplicate(number)?.write(&[]).map(drop),
        // Opening a named pipe would wait for its reader, and closing it would send that reader away.
        Destination::Device(_) => Ok(()),
        Destination::File(target) => draft_beside(&target).map(drop),
    };
    check().map_err(|error| unwritable(path, &error))
}

/// Where the bytes go that [`write_atomically`] writes to a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// One of the process's own descriptors, such as 1 for `/dev/stdout`.
    Descriptor(i32),
    /// A device or a named pipe.
    Device(PathBuf),
    /// A file to create or replace, by an absolute path with no links in it.
    File(PathBuf),
}

impl Destination {
    /// Follows the links in `path`, even to a file that doesn't exist yet.
    pub fn of(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| found.is_dir()) || path.to_string_lossy().ends_with('/') {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let mut target = std::path::absolute(path)?;
        // One link at a time, because a descriptor's own link leads on to the file behind it.
        for _ in 0..=MAX_LINKS {
            let (folder, name) = target.parent().zip(target.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
            let folder = fs::canonicalize(folder)?;
            if let Ok(number) = name.to_string_lossy().parse()
                && DESCRIPTOR_FOLDERS.iter().any(|known| fs::canonicalize(known).is_ok_and(|known| known == folder))
            {
                return Ok(Self::Descriptor(number));
            }
            target = match (fs::read_link(&target), &existing) {
                (Ok(next), _) => folder.join(next),
                (Err(_), Some(found)) if !found.is_file() => return Ok(Self::Device(path.into())),
                (Err(_), _) => return Ok(Self::File(folder.join(name))),
            };
        }
        Err(io::Error::other("its links form a loop"))
    }

    /// Whether the bytes would appear on a terminal.
    pub fn is_terminal(&self) -> bool {
        match self {
            Self::Descriptor(number) => duplicate(*number).is_ok_and(|file| file.is_terminal()),
            Self::Device(path) => {
                is_character_device(path) && File::options().write(true).open(path).is_ok_and(|file| file.is_terminal())
            }
            Self::File(_) => false,
        }
    }
}

/// An empty file that can be renamed to `target`.
fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    let permissions = fs::metadata(target).ok().map(|existing| existing.permissions());
    if permissions.as_ref().is_some_and(|permissions| permissions.readonly()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // Opened like any new file, it gets the usual permissions instead of a temporary file's private ones.
    let draft = tempfile::Builder::new().prefix(".roacert").make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    Ok(draft)
}

/// A duplicate shares the descriptor's position and mode, which a file opened again by its path would not.
#[cfg(unix)]
fn duplicate(descriptor: i32) -> io::Result<File> {
    let copy = filedescriptor::FileDescriptor::dup(&descriptor).and_then(|copy| copy.as_file());
    copy.map_err(|_| io::Error::other(format!("the descriptor {descriptor} is not open")))
}

#[cfg(not(unix))]
fn duplicate(_: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(unix)]
fn is_character_device(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    fs::metadata(path).is_ok_and(|found| found.file_type().is_char_device())
}

#[cfg(not(unix))]
fn is_character_device(_: &Path) -> bool {
    false
}

fn unwritable(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("can't write {}: {error}", path.display()))
}
