//! What `certify` prints once it has proved something. `docs/certify.md` describes it.

use super::kept::{Kept, Why};
use crate::cli::output::Output;
use roacert::Certified;
use roacert::certify::Limit;
use roacert::certify::figures::{at_least, at_most, bounds, sampled, sampled_percent, short};
use roacert::verifier::certificate::Claim;
use serde::Serialize;
use std::time::Duration;

/// A share with this standard error says nothing.
const TOO_UNSURE: f64 = 0.2;

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    certified: &'a Certified,
    output: String,
    kept: Option<&'a Kept>,
    seconds: f64,
}

impl<'a> Summary<'a> {
    pub fn new(certified: &'a Certified, output: &Output, kept: Option<&'a Kept>, time: Duration) -> Self {
        Self { certified, output: output.to_string(), kept, seconds: time.as_secs_f64() }
    }

    pub fn json(&self) -> serde_json::Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn text(&self) -> String {
        let Certified { certificate, final_bounds, .. } = self.certified;
        let system = &certificate.system;
        // Each is rounded so that the claim holds of the printed figure too.
        let (whole, inner) = match certificate.claim {
            Claim::Basin { epsilon, .. } => ("the simulated basin", ("epsilon", at_most(epsilon.into()))),
            Claim::Trap { c_min, .. } => ("the simulated states that stay in range", ("c_min", at_least(c_min.into()))),
        };
        let mut rows = vec![
            ("volume", self.volume(whole)),
            ("limited by", self.limit()),
            ("c_max", at_most(certificate.c_max.into())),
            inner,
        ];
        for (state, &ends) in system.states.iter().zip(final_bounds.iter().flatten()) {
            let [low, high] = bounds(ends);
            rows.push(("ends with", format!("{low} <= {} <= {high} {}", state.name, state.unit)));
        }
        rows.push(("size", format!("{} bytes", certificate.to_bytes().len())));
        rows.push(("time", format!("{:.1} s", self.seconds)));
        let controller = match system.period().map(short).zip(system.sampling.as_ref()) {
            Some((period, sampling)) => {
                format!("a digital controller with a period of {period} s and a delay of {} tick", sampling.delay)
            }
            None => "a continuous-time controller. For the loop that firmware runs, add [sampling] to the system file"
                .into(),
        };
        let rows: String = rows.iter().map(|(name, text)| format!("  {name:11} {}\n", text.trim_end())).collect();
        let claim = certificate.claim.name();
        let kept = self.kept.map(kept_text).unwrap_or_default();
        format!("proved a {claim} for {}: {}\n{rows}The claim is for {controller}.\n{kept}", system.name, self.output)
    }

    fn volume(&self, whole: &str) -> String {
        let &Certified { volume, volume_error, coverage, coverage_error, .. } = self.certified;
        let share = if coverage_error < TOO_UNSURE {
            sampled_percent(coverage, coverage_error)
        } else {
            "an unknown share".into()
        };
        format!("{}, {share} of {whole}", sampled(volume, volume_error))
    }

    fn limit(&self) -> String {
        let Certified { limit, cut_short, .. } = self.certified;
        let why = match limit {
            Limit::Decrease => "just beyond the set, V does not fall",
            Limit::Range => "the set reaches the end of a range",
            Limit::Constraint => "the set reaches a constraint",
            Limit::Domain => "the set reaches where the dynamics are undefined",
            Limit::ProofCost => "a larger set would take too long to prove",
        };
        format!("{}: {why}{}", limit.name(), if *cut_short { "; the run was cut short" } else { "" })
    }
}

fn kept_text(Kept { file, reason }: &Kept) -> String {
    let why = match *reason {
        Why::Larger { volume, volume_error, same_fingerprint } => format!(
            "Its set, with a volume of {}, is as large or larger. This run has not proved it again{}",
            sampled(volume, volume_error),
            if same_fingerprint { "" } else { ". It is for the same closed loop, but under another fingerprint" }
        ),
        Why::OtherClaim => "It makes the other kind of claim for this system".into(),
        Why::Unreadable => "It can't be read as a certificate, so it may hold a larger set".into(),
        Why::StartingPoint => "It holds the network that this run started from, but is NOT for this system".into(),
    };
    format!("Kept {} as it was, because the run was cut short. {why}.\n", file.display())
}
