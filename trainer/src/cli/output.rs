//! Where a command's result goes, and which files it may replace.

use super::{Failure, print};
use crate::files::Destination;
use crate::runtime::format::MAGIC;
use crate::verifier::certificate::{FileFault, ReadError};
use crate::{CertificateFile, SystemFile, check_writable, write_atomically};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

/// A file's kind is told from this many bytes at its start.
const SNIFFED_BYTES: u64 = 4096;
const STDOUT: Destination = Destination::Descriptor(1);

/// What a command writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Certificate,
    /// Any format of `export`.
    Export,
    Svg,
    Png,
    /// The CSV of `landscape`.
    Grid,
    /// The CSV of `check`.
    Verdicts,
    /// The HTML of `report`.
    Report,
}

/// The place for one result: a file, a device, an open descriptor, or stdout for `-`.
///
/// Make it before any long work, since it fails at once if the result could not be written or would
/// destroy something. It replaces a file only if that is empty or an earlier result of the same kind.
///
/// ```ignore
/// let output = Output::new(&arguments.output, Kind::Certificate, [&arguments.system])?;
/// let bytes = long_work()?;
/// output.write(&bytes)?;
/// print_summary([&output], format!("proved: {output}\n"))?;
/// ```
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    kind: Kind,
    destination: Destination,
    is_terminal: bool,
}

impl Output {
    /// `inputs` are the files that the command reads, with `-` for stdin. One that holds a result of
    /// this very kind may be replaced, as `certify --from` improves a certificate in place.
    pub fn new(
        path: impl AsRef<Path>,
        kind: Kind,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self, Failure> {
        let path = path.as_ref().to_owned();
        let (destination, is_terminal) = if path == *"-" {
            (STDOUT, io::stdout().is_terminal())
        } else {
            check_writable(&path)?;
            let destination = Destination::of(&path)?;
            let is_terminal = destination.is_terminal();
            (destination, is_terminal)
        };
        let output = Self { path, kind, destination, is_terminal };
        output.spare_terminal(matches!(kind, Kind::Certificate | Kind::Png))?;
        output.spare_inputs(inputs)?;
        output.spare_other_kinds()?;
        Ok(output)
    }

    /// Fails if two results of one command would go to the same place.
    pub fn keep_apart_from(&self, other: &Self) -> Result<(), Failure> {
        let is_shared = self.destination == other.destination || is_same(self.behind(), other.behind());
        match is_shared && !matches!(self.destination, Destination::Device(_)) {
            true => Err(self.refuse("it is named twice, and one result would be overwritten")),
            false => Ok(()),
        }
    }

    /// Writes the whole result. A file is replaced atomically.
    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        self.spare_terminal(bytes.as_ref().starts_with(&MAGIC))?;
        if self.is_stdout() {
            return print(bytes);
        }
        // A file may have appeared during the work.
        self.spare_other_kinds()?;
        Ok(write_atomically(&self.path, bytes.as_ref())?)
    }

    /// Whether the result goes to stdout, which must then carry nothing else.
    pub fn is_stdout(&self) -> bool {
        self.destination == STDOUT
            || matches!(self.destination, Destination::Descriptor(_)) && is_same(&self.path, Path::new("/dev/stdout"))
    }

    /// The path as it was typed, if it names a file and not a stream.
    pub fn file(&self) -> Option<&Path> {
        matches!(self.destination, Destination::File(_)).then_some(&self.path)
    }

    /// A path to whatever receives the bytes.
    fn behind(&self) -> &Path {
        if self.path == *"-" { Path::new("/dev/stdout") } else { &self.path }
    }

    fn spare_terminal(&self, is_binary: bool) -> Result<(), Failure> {
        match is_binary && self.is_terminal {
            true => Err(self.refuse("it is a terminal, and the result is binary; name a file or a pipe")),
            false => Ok(()),
        }
    }

    fn spare_inputs(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Failure> {
        let target = self.behind();
        let is_input = |input: &Path| is_same(target, if input == "-" { Path::new("/dev/stdin") } else { input });
        // A terminal or a socket can be input and output at once.
        if !target.is_file() || !inputs.into_iter().any(|input| is_input(input.as_ref())) {
            return Ok(());
        }
        match recognise(target) {
            Some(name) if name == self.kind.name() && self.file().is_some() => Ok(()),
            name => Err(self.refuse(&format!(
                "that would overwrite the {} that this command reads, and an input is never overwritten",
                name.unwrap_or("file")
            ))),
        }
    }

    fn spare_other_kinds(&self) -> Result<(), Failure> {
        let Destination::File(target) = &self.destination else { return Ok(()) };
        if !fs::metadata(target).is_ok_and(|found| found.len() > 0) {
            return Ok(());
        }
        let (ours, is_bin) = (self.kind.name(), target.extension().is_some_and(|end| end.eq_ignore_ascii_case("bin")));
        let found = match recognise(target).or_else(|| named_as(target).map(Kind::name)) {
            Some(name) if name == ours => return Ok(()),
            // The binary export of a version 1 certificate is all of it, and only its name tells the two apart.
            Some(name) if name == Kind::Certificate.name() && self.kind == Kind::Export && is_bin => return Ok(()),
            Some(name) => format!("the {name} there"),
            None => format!("a file that is no earlier {ours}"),
        };
        Err(self.refuse(&format!("that would overwrite {found}; choose another name, or remove the file first")))
    }

    fn refuse(&self, cause: &str) -> Failure {
        Failure::bad_input(format!("can't write {self}: {cause}"))
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.path == *"-" { formatter.write_str("standard output") } else { self.path.display().fmt(formatter) }
    }
}

/// Prints a command's summary: to stdout, or to stderr if one of its results has taken stdout.
pub fn print_summary<'a>(outputs: impl IntoIterator<Item = &'a Output>, text: impl AsRef<[u8]>) -> Result<(), Failure> {
    if !outputs.into_iter().any(Output::is_stdout) {
        return print(text);
    }
    // The result is out, and a closed stderr doesn't undo that.
    let _ = io::stderr().write_all(text.as_ref());
    Ok(())
}

impl Kind {
    /// Kinds with the same name replace one another.
    fn name(self) -> &'static str {
        match self {
            Self::Certificate => "certificate",
            Self::Export => "export",
            Self::Svg | Self::Png => "picture",
            Self::Report => "report",
            Self::Grid => "landscape grid",
            Self::Verdicts => "table of verdicts",
        }
    }
}

/// The name of a file's kind, if its contents show it.
fn recognise(path: &Path) -> Option<&'static str> {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).ok()?;
    let text = String::from_utf8_lossy(&start);
    let first_line = text.lines().next().unwrap_or_default();
    let is_export = match text.chars().next() {
        Some('/') => text.contains("`roacert export`"),
        Some(';') => first_line.contains("roacert"),
        Some(':') => ihex::Record::from_record_string(first_line).is_ok(),
        Some('{') => text.contains("\"c_max\""),
        _ => start.starts_with(&MAGIC) && CertificateFile::read(path).is_err_and(|error| lacks_evidence(&error.cause)),
    };
    let signs = [
        (is_export || start.starts_with(&roacert_runtime::integer::MAGIC.to_le_bytes()), Kind::Export),
        (text.contains("`roacert report`"), Kind::Report),
        (start.starts_with(&MAGIC), Kind::Certificate),
        (start.starts_with(b"\x89PNG"), Kind::Png),
        (text.starts_with("<svg"), Kind::Svg),
        (first_line.ends_with(",phi,phi_dot"), Kind::Grid),
    ];
    let kind = signs.into_iter().find_map(|(shows, kind)| shows.then_some(kind.name()));
    kind.or_else(|| SystemFile::read(path).is_ok().then_some("system file"))
}

fn lacks_evidence(fault: &FileFault) -> bool {
    matches!(fault, FileFault::Contents(ReadError::NoEvidence))
}

/// The kind that a file's extension stands for. `.h`, `.rs`, `.json` and `.csv` stand for none,
/// because users keep their own source code and logs under those.
fn named_as(path: &Path) -> Option<Kind> {
    match &*path.extension()?.to_string_lossy().to_lowercase() {
        "cert" => Some(Kind::Certificate),
        "hex" | "smt2" => Some(Kind::Export),
        "svg" => Some(Kind::Svg),
        "png" => Some(Kind::Png),
        _ => None,
    }
}

/// Whether both paths lead to one existing file, through any link. Neither is opened, as a pipe would block.
fn is_same(one: &Path, other: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path| {
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).ok().map(|found| (found.dev(), found.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path| fs::canonicalize(path).ok();
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
