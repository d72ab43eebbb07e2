//! What a run that was cut short must not replace.

use crate::certify::{Sampled, volume};
use crate::cli::Status;
use crate::system_file::differences;
use crate::verifier::certificate::Certificate;
use crate::{CertificateFile, Certified};
use serde::{Serialize, Serializer};
use std::mem::discriminant;
use std::path::{Path, PathBuf};

/// A file at the output's place that stays as it is.
#[derive(Serialize)]
pub struct Kept {
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    #[serde(flatten)]
    pub reason: Why,
}

#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Why {
    /// It makes the same claim for the same closed loop, and the new set is not clearly larger.
    Larger { volume: f64, volume_error: f64, same_fingerprint: bool },
    /// It is a trap and the new one a basin, or the other way round. Neither claim stands in for the other.
    OtherClaim,
    /// It may hold anything, such as a larger set in a later format.
    Unreadable,
    /// It holds the network that this run started from, and the run has proved no network yet.
    StartingPoint,
}

impl Kept {
    /// The file at `path`, unless `new` may replace it. `start` is the certificate of `--from`.
    pub fn at(path: &Path, new: &Certified, start: Option<&CertificateFile>) -> Option<Self> {
        if !new.cut_short || !path.metadata().is_ok_and(|found| found.len() > 0) {
            return None;
        }
        let reason = CertificateFile::read(path).map_or(Some(Why::Unreadable), |old| Why::keep(&old, new, start))?;
        Some(Self { file: path.into(), reason })
    }

    /// Where `new` goes instead: the first name beside this file that holds nothing to be kept.
    pub fn place_beside(&self, new: &Certified, start: Option<&CertificateFile>) -> PathBuf {
        let mut place = self.file.with_extension("cut-short.cert");
        for number in 2.. {
            if Self::at(&place, new, start).is_none() {
                break;
            }
            place = self.file.with_extension(format!("cut-short-{number}.cert"));
        }
        place
    }

    /// A script may go on to use the output only if that holds what was asked for.
    pub fn status(&self) -> Status {
        if matches!(self.reason, Why::Larger { .. }) { Status::Yes } else { Status::Undecided }
    }
}

impl Why {
    fn keep(old: &CertificateFile, new: &Certified, start: Option<&CertificateFile>) -> Option<Self> {
        let Certificate { system, claim, network, .. } = &new.certificate;
        if !differences(&old.certificate.system, system).is_empty() {
            let is_start = start.is_some_and(|start| start.bytes == old.bytes);
            return (is_start && network.layers.is_empty()).then_some(Self::StartingPoint);
        }
        if discriminant(&old.certificate.claim) != discriminant(claim) {
            return Some(Self::OtherClaim);
        }
        // `certify` measured the new set in this same way.
        let (theirs, bytes) = (volume(&old.runtime()), new.certificate.to_bytes());
        let replaces =
            bytes == old.bytes || Sampled { value: new.volume, error: new.volume_error }.clearly_exceeds(theirs);
        let same_fingerprint =
            crate::runtime::Certificate::load(&bytes).is_ok_and(|new| new.fingerprint() == old.runtime().fingerprint());
        (!replaces).then_some(Self::Larger { volume: theirs.value, volume_error: theirs.error, same_fingerprint })
    }
}

fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Method, Options, SystemFile, certify};

    const CUBIC: &str = "name = 'cubic'\nstates = [{ name = 'x', range = [-2, 2] }]\ndynamics.x = '-x + x^3'";

    /// A result that was cut short, with `share` of the level that a whole run proves.
    fn cut_short(system: &str, share: f32) -> Certified {
        let mut new = certify(&SystemFile::parse(system).unwrap(), &Options::new().method(Method::Quadratic)).unwrap();
        new.certificate.c_max *= share;
        let measured = volume(&crate::runtime::Certificate::load(&new.certificate.to_bytes()).unwrap());
        Certified { volume: measured.value, volume_error: measured.error, cut_short: true, ..new }
    }

    /// The reason for which a file of these bytes is kept, as JSON, with the exit status.
    fn kept(old: &[u8], new: &Certified, is_start: bool) -> Option<(serde_json::Value, Status)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), old).unwrap();
        let start = is_start.then(|| CertificateFile::read(file.path()).unwrap());
        Kept::at(file.path(), new, start.as_ref()).map(|kept| (serde_json::to_value(&kept).unwrap(), kept.status()))
    }

    #[test]
    fn only_a_whole_run_replaces_a_larger_set() {
        let [small, large] = [0.8, 1.0].map(|share| cut_short(CUBIC, share));
        let (json, status) = kept(&large.certificate.to_bytes(), &small, false).unwrap();
        assert!(json["reason"] == "larger" && json["same_fingerprint"] == true && status == Status::Yes, "{json}");
        assert_eq!(json["volume"], large.volume);
        assert_eq!(kept(&small.certificate.to_bytes(), &large, false), None);
        assert_eq!(kept(&small.certificate.to_bytes(), &small, false), None);
        assert_eq!(kept(&large.certificate.to_bytes(), &Certified { cut_short: false, ..small }, false), None);
    }

    #[test]
    fn the_same_loop_written_another_way_is_the_same_system() {
        let old = cut_short(&CUBIC.replace("-x + x^3", "-x + x^3*(4/2 - 1)"), 1.0).certificate.to_bytes();
        let new = cut_short(&CUBIC.replace("-x + x^3", "-x + x^3*(3 - 2)"), 0.5);
        let (json, status) = kept(&old, &new, false).unwrap();
        assert!(json["reason"] == "larger" && json["same_fingerprint"] == false && status == Status::Yes, "{json}");
    }

    #[test]
    fn another_system_gives_way_unless_the_run_started_from_it() {
        let (old, new) = (cut_short(CUBIC, 1.0).certificate.to_bytes(), cut_short(&CUBIC.replace("x^3", "2*x^3"), 0.5));
        assert_eq!(kept(&old, &new, false), None);
        let (json, status) = kept(&old, &new, true).unwrap();
        assert!(json["reason"] == "starting_point" && status == Status::Undecided, "{json}");
    }

    #[test]
    fn what_cannot_be_compared_is_kept_and_is_no_success() {
        let new = cut_short(CUBIC, 1.0);
        let claim = crate::verifier::certificate::Claim::Trap { c_min: 1e-3, witness: vec![0.0] };
        let trap = Certificate { claim, ..cut_short(CUBIC, 0.5).certificate }.to_bytes();
        for (old, reason) in [(&trap[..], "other_claim"), (&trap[..40], "unreadable")] {
            let (json, status) = kept(old, &new, false).unwrap();
            assert!(json["reason"] == reason && status == Status::Undecided, "{json}");
        }
        assert_eq!(kept(&[], &new, false), None);
    }

    #[test]
    fn the_place_beside_spares_a_larger_set_too() {
        let (folder, [small, middle, large]) =
            (tempfile::tempdir().unwrap(), [0.3, 0.6, 1.0].map(|s| cut_short(CUBIC, s)));
        let path = |name| folder.path().join(name);
        std::fs::write(path("a.cert"), large.certificate.to_bytes()).unwrap();
        let place = |new| Kept::at(&path("a.cert"), new, None).unwrap().place_beside(new, None);
        assert_eq!(place(&small), path("a.cut-short.cert"));
        std::fs::write(path("a.cut-short.cert"), middle.certificate.to_bytes()).unwrap();
        assert_eq!(place(&small), path("a.cut-short-2.cert"));
    }
}
