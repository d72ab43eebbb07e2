//! What `certify` prints once it has proved something. `docs/certify.md` describes it.

use super::kept::{Kept, Why};
use crate::certify::figures::{at_least, at_most, bounds, inward, percent, sampled, sampled_percent, short, within};
use crate::certify::{LeftOut, Limit, Recovery};
use crate::verifier::certificate::Claim;
use crate::verifier::system::{State, System};
use crate::{Certified, Method};
use serde::Serialize;
use std::time::Duration;

/// A share with this standard error says nothing.
const TOO_UNSURE: f64 = 0.2;
/// Below this coverage, the summary says where the set stops and what to try.
const SMALL: f64 = 0.9;

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    certified: &'a Certified,
    output: Option<String>,
    kept: Option<&'a Kept>,
    seconds: f64,
}

impl<'a> Summary<'a> {
    pub fn new(certified: &'a Certified, output: Option<String>, kept: Option<&'a Kept>, time: Duration) -> Self {
        Self { certified, output, kept, seconds: time.as_secs_f64() }
    }

    pub fn json(&self) -> serde_json::Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn text(&self) -> String {
        let Certified { certificate, final_bounds, .. } = self.certified;
        let system = &certificate.system;
        // Each is rounded so that the claim holds of the printed figure too.
        let inner = match certificate.claim {
            Claim::Basin { epsilon, .. } => ("epsilon", at_most(epsilon.into())),
            Claim::Trap { c_min, .. } => ("c_min", at_least(c_min.into())),
        };
        let has_a_basin = self.certified.equilibrium.is_some();
        let whole = if has_a_basin { "the simulated basin" } else { "the simulated states that stay in range" };
        let mut rows = vec![("volume", self.volume(whole))];
        rows.extend(self.reaches());
        rows.push(("limited by", self.limit()));
        if self.certified.coverage < SMALL {
            rows.extend(self.certified.blocked_at.iter().map(|place| ("at", place.to_string())));
            rows.push(("try", self.advice()));
        }
        rows.extend([("c_max", at_most(certificate.c_max.into())), inner]);
        let limits = final_bounds.iter().flatten();
        rows.extend(system.states.iter().zip(limits).map(|(state, &ends)| ("ends with", bounds_text(state, ends))));
        match &self.certified.recovery {
            Some(recovery) if final_bounds.is_some() => {
                rows.push(("recovery", format!("at most {} s to get there", at_least(recovery.seconds))));
            }
            Some(recovery) => rows.extend(recovery_rows(system, recovery)),
            None if certificate.method == Method::Default.name() => {
                rows.push(("recovery", "`roacert verify --recovery-time` proves how long it takes".into()));
            }
            None => {}
        }
        rows.extend(self.certified.primary_share.map(|share| match certificate.rule {
            Some(_) => ("hand-over", format!("{} of the set is left to the primary controller", percent(share))),
            None => (
                "hand-over",
                "NO rule was proved. Try narrower `primary` limits, smaller errors or a longer run".into(),
            ),
        }));
        rows.push(("size", format!("{} bytes", certificate.to_bytes().len())));
        rows.push(("time", format!("{:.1} s", self.seconds)));
        let controller = match system.period().map(short).zip(system.sampling.as_ref()) {
            Some((period, sampling)) => {
                let delay = match sampling.delay {
                    0 => "no delay".into(),
                    1 => "a delay of 1 tick".into(),
                    ticks => format!("a delay of {ticks} ticks"),
                };
                format!("a digital controller with a period of {period} s and {delay}")
            }
            None => "a continuous-time controller. For the loop that firmware runs, add [sampling] to the system file"
                .into(),
        };
        let rows = rows_text(&rows);
        let (claim, inputs) = (certificate.claim.name(), inputs_text(system));
        let kept = self.kept.map(kept_text).unwrap_or_default();
        let left_out = self.certified.left_out.as_ref().map(left_out_text).unwrap_or_default();
        let output = self.output.as_ref().map(|output| format!(": {output}")).unwrap_or_default();
        format!(
            "proved a {claim} for {}{output}\n{rows}The claim is for {controller}.\n{inputs}{kept}{left_out}",
            system.name
        )
    }

    /// The equilibrium, and a row for each state's reach.
    fn reaches(&self) -> Vec<(&'static str, String)> {
        let Certified { certificate, equilibrium: Some(rest), reach, simulated_reach, .. } = self.certified else {
            return Vec::new();
        };
        let (states, ranges) = (&certificate.system.states, certificate.system.state_ranges());
        let with_unit = |text: String, i: usize| format!("{text} {}", states[i].unit).trim_end().to_string();
        let at_rest =
            rest.0.iter().enumerate().map(|(i, (name, x))| with_unit(format!("{name} = {}", within(*x, ranges[i])), i));
        let mut rows = vec![("equilibrium", at_rest.collect::<Vec<_>>().join(", "))];
        for (i, (name, ends)) in reach.iter().flat_map(|reach| reach.0.iter().enumerate()) {
            let [low, high] = inward(*ends);
            let simulated = simulated_reach.as_ref().map(|reach| inward(reach.0[i].1));
            let simulated = simulated.map(|[low, high]| format!("; simulated {low} to {high}")).unwrap_or_default();
            rows.push((
                if i == 0 { "reach" } else { "" },
                with_unit(format!("{name} from {low} to {high}"), i) + &simulated,
            ));
        }
        rows
    }

    fn advice(&self) -> String {
        let Certified { limit, blocked_by, cut_short, .. } = self.certified;
        let names = blocked_by.join(" and ");
        match limit {
            _ if *cut_short => "a longer run".into(),
            Limit::Range if !names.is_empty() => {
                format!("a wider range for {names}, or --contain with the states that matter")
            }
            Limit::Decrease | Limit::Range => "--contain with the states that matter, or another --seed".into(),
            Limit::Constraint => "a looser constraint, or --contain with the states that matter".into(),
            Limit::Domain => "dynamics that are defined on all of the ranges".into(),
            Limit::Ellipsoid if !names.is_empty() => format!("wider ranges for {names}"),
            Limit::Ellipsoid | Limit::ProofCost => {
                "fewer states or ranged parameters, or leaving out modes that are far faster than the rest".into()
            }
        }
    }

    fn volume(&self, whole: &str) -> String {
        let &Certified { volume, volume_error, coverage, coverage_error, .. } = self.certified;
        let share = if coverage_error < TOO_UNSURE {
            sampled_percent(coverage, coverage_error)
        } else {
            "an unknown share".into()
        };
        let least = self.certified.least_coverage.map(|least| format!("; {} at the worst setpoint", percent(least)));
        format!("{}, {share} of {whole}{}", sampled(volume, volume_error), least.unwrap_or_default())
    }

    fn limit(&self) -> String {
        let Certified { limit, blocked_by, cut_short, .. } = self.certified;
        let why = match limit {
            Limit::Decrease => "just beyond the set, V does not fall",
            Limit::Range => "the set reaches the end of a range",
            Limit::Constraint => "the set reaches a constraint",
            Limit::Domain => "the set reaches where the dynamics are undefined",
            Limit::ProofCost => "a larger set would take too long to prove",
            Limit::Ellipsoid if blocked_by.is_empty() => "no larger one has an algebraic proof",
            Limit::Ellipsoid => "no larger one has an algebraic proof, and it reaches the ends of some ranges",
        };
        let names = if blocked_by.is_empty() { String::new() } else { format!(" ({})", blocked_by.join(", ")) };
        format!("{}: {why}{names}{}", limit.name(), if *cut_short { "; the run was cut short" } else { "" })
    }
}

/// Each text beside its title.
pub fn rows_text(rows: &[(&str, String)]) -> String {
    rows.iter().map(|(name, text)| format!("  {name:11} {}\n", text.trim_end())).collect()
}

fn bounds_text(state: &State, ends: [f64; 2]) -> String {
    let [low, high] = bounds(ends);
    format!("{low} <= {} <= {high} {}", state.name, state.unit)
}

/// The time, and a row for each state's bounds from then on.
pub fn recovery_rows(system: &System, recovery: &Recovery) -> Vec<(&'static str, String)> {
    let time = ("recovery", format!("at most {} s, and from then on", at_least(recovery.seconds)));
    let limits = system.states.iter().zip(&recovery.bounds.0).map(|(state, (_, ends))| ("", bounds_text(state, *ends)));
    std::iter::once(time).chain(limits).collect()
}

/// What the claim says of the setpoints and the disturbances.
fn inputs_text(system: &System) -> String {
    let setpoints: Vec<_> =
        system.states[system.states.len() - system.setpoints..].iter().map(|one| &*one.name).collect();
    let disturbances: Vec<_> = system.ranged[system.parameter_count()..].iter().map(|one| &*one.name).collect();
    let sentences = [
        (setpoints, "It holds at every value of", "Nothing is claimed while a setpoint moves"),
        (disturbances, "It holds under", "Each may change at any instant within its range"),
    ];
    let told = sentences.into_iter().filter(|(names, ..)| !names.is_empty());
    told.map(|(names, lead, rest)| format!("{lead} {}. {rest}.\n", names.join(", "))).collect()
}

fn left_out_text(LeftOut { boxes, states, example, recovers }: &LeftOut) -> String {
    let counts = [(*boxes, "boxes"), (*states, "states")].into_iter().filter(|(count, _)| *count > 0);
    let counts: Vec<_> = counts.map(|(count, kind)| format!("{count} of the required {kind}")).collect();
    let example = example.as_ref().map(|place| format!(" It leaves out {place}.")).unwrap_or_default();
    let why = match recovers {
        Some(true) => " In simulation the loop does recover from there.",
        Some(false) => {
            " In simulation the loop does not recover from there within its ranges and constraints, so no set can."
        }
        None => "",
    };
    format!("The set is NOT proved to contain {}.{example}{why}\n", counts.join(" and "))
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
