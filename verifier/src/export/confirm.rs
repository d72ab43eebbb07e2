//! Whether a file is an export of a given certificate.

use super::{Firmware, c, integer, plain_c, rust};
use crate::certificate::{CertificateFile, Image};
use ihex::Record;
use roacert_runtime::LoadError;
use roacert_runtime::format::MAGIC;

/// Why a file is not an export of a certificate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[non_exhaustive]
pub enum Foreign {
    /// It is none of the forms that firmware takes.
    #[error("it is not an export for firmware: neither a certificate's bytes, Intel HEX, a C header nor a Rust module")]
    UnknownForm,
    /// It is Intel HEX with a bad record on this line, or one that does not follow on from the last.
    #[error("line {0} is not a valid Intel HEX record that follows on from the last")]
    BadRecord(usize),
    /// The runtime would not load its bytes.
    #[error("its bytes don't load: {0}")]
    Damaged(#[serde(skip)] LoadError),
    /// It holds the bytes of another certificate.
    #[error("it holds other bytes, of a certificate for {}", if *same_system { "the same system" } else { "another system" })]
    OtherBytes {
        /// Whether the fingerprints agree.
        same_system: bool,
    },
    /// It is source code that first differs on this line.
    #[error("line {0} is not what exporting the certificate gives")]
    OtherSource(usize),
}

/// Confirms that `export` holds exactly the bytes of `file` or of one of its [`Firmware`]s. It may be raw
/// bytes or Intel HEX, with any padding after them as in a dump of flash. It may also be C or Rust source,
/// whose constants must be the certificate's too. This proves nothing of `file` itself.
pub fn confirm(file: &CertificateFile, export: &[u8]) -> Result<(), Foreign> {
    let whole = Firmware { image: file.image().clone(), ..Firmware::new(file) };
    let genuine = [Firmware::with_dynamics(file), Firmware::without_dynamics(file), whole];
    if export.starts_with(&MAGIC) {
        return confirm_bytes(&genuine, export.into());
    }
    if let Some(rest) = export.strip_prefix(&roacert_runtime::integer::MAGIC.to_le_bytes()) {
        let is_genuine = integer::words(&file.as_read()).is_ok_and(|words| export.starts_with(&integer::bytes(&words)));
        let same_system = rest.get(4..12) == Some(&file.runtime().fingerprint().to_le_bytes());
        return if is_genuine { Ok(()) } else { Err(Foreign::OtherBytes { same_system }) };
    }
    // Editors and version control may add a byte-order mark, and change the ends of lines.
    let text = str::from_utf8(export).map_err(|_| Foreign::UnknownForm)?.trim_start_matches('\u{feff}').trim_end();
    match text.chars().next() {
        Some(':') => confirm_bytes(&genuine, flashed(text)?),
        Some('/') => confirm_source(file, &genuine, text),
        _ => Err(Foreign::UnknownForm),
    }
}

fn confirm_bytes(genuine: &[Firmware; 3], bytes: Vec<u8>) -> Result<(), Foreign> {
    let image = Image::new(bytes).map_err(Foreign::Damaged)?;
    if genuine.iter().any(|firmware| firmware.bytes() == image.bytes()) {
        return Ok(());
    }
    Err(Foreign::OtherBytes { same_system: image.runtime().fingerprint() == genuine[0].image.runtime().fingerprint() })
}

fn confirm_source(file: &CertificateFile, genuine: &[Firmware; 3], text: &str) -> Result<(), Foreign> {
    let prefix = |end| text.lines().find_map(|line| line.strip_prefix("#ifndef ")?.trim_end().strip_suffix(end));
    let first_difference = |firmware: &Firmware| {
        let expected = match (prefix("_CERTIFICATE_H"), prefix("_PLAIN_H")) {
            (None, None) => rust(firmware.clone()),
            (None, prefix) => plain_c(file, prefix),
            (prefix, _) => c(firmware.clone(), prefix),
        };
        let expected = expected.unwrap_or_default();
        let (mut ours, mut theirs) = (expected.lines().map(str::trim_end), text.lines().map(str::trim_end));
        let pairs = (1..).map(|line| (line, ours.next(), theirs.next()));
        pairs
            .take_while(|(_, ours, theirs)| ours.or(*theirs).is_some())
            .find(|(_, ours, theirs)| ours != theirs)
            .map(|pair| pair.0)
    };
    // The line is that of the nearest miss.
    let lines: Option<Vec<usize>> = genuine.iter().map(first_difference).collect();
    lines.map_or(Ok(()), |lines| Err(Foreign::OtherSource(lines.into_iter().max().unwrap_or(1))))
}

/// The bytes that Intel HEX puts into flash. They must be one run, so that none overwrites another.
fn flashed(text: &str) -> Result<Vec<u8>, Foreign> {
    let (mut bytes, mut base, mut next, mut has_ended) = (Vec::new(), 0, None, false);
    for (line, record) in (1..).zip(text.lines()).filter(|(_, record)| !record.trim().is_empty()) {
        match Record::from_record_string(record.trim()).ok().filter(|_| !has_ended).ok_or(Foreign::BadRecord(line))? {
            Record::Data { offset, value } => {
                let address = base + u64::from(offset);
                if next.replace(address + value.len() as u64).is_some_and(|next| next != address) {
                    return Err(Foreign::BadRecord(line));
                }
                bytes.extend(value);
            }
            Record::ExtendedLinearAddress(upper) => base = u64::from(upper) << 16,
            Record::ExtendedSegmentAddress(segment) => base = u64::from(segment) << 4,
            Record::EndOfFile => has_ended = true,
            Record::StartLinearAddress(_) | Record::StartSegmentAddress { .. } => {}
        }
    }
    Ok(bytes)
}
