//! What a run that proved something reports.

use super::{LeftOut, Place, Recovery};
use roacert_verifier::certificate::{Certificate, Claim};
use roacert_verifier::system::System;
use serde::{Serialize, Serializer, ser::SerializeMap};

/// What keeps a proved set from being larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Just beyond it, V does not fall.
    Decrease,
    /// It reaches the end of a range where the flow leaves.
    Range,
    /// It reaches a constraint.
    Constraint,
    /// It reaches a place where the dynamics are undefined.
    Domain,
    /// A larger one would take too long to prove.
    ProofCost,
    /// It is the largest ellipsoid that was found to have an algebraic proof.
    Ellipsoid,
}

impl Limit {
    /// Its name in a summary, which is also what it serialises as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Decrease => "decrease",
            Self::Range => "range",
            Self::Constraint => "constraint",
            Self::Domain => "domain",
            Self::ProofCost => "proof cost",
            Self::Ellipsoid => "ellipsoid",
        }
    }
}

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A value for each state, under its name and in its order. It serialises as an object.
#[derive(Clone, Debug, PartialEq)]
pub struct PerState<T>(pub Vec<(String, T)>);

impl<T> PerState<T> {
    pub(super) fn new(system: &System, values: Vec<T>) -> Self {
        Self(system.states.iter().map(|state| state.name.clone()).zip(values).collect())
    }
}

impl<T: Serialize> Serialize for PerState<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

/// A proved certificate, with its measure. It serialises as the summary that `docs/certify.md` describes, where
/// `claim`, `c_max`, `c_min`, `epsilon`, `period` and `bytes` stand for the certificate.
#[derive(Clone, Debug, Serialize)]
pub struct Certified {
    /// [`Certificate::to_bytes`] gives its file.
    #[serde(flatten, serialize_with = "certificate_fields")]
    pub certificate: Certificate,
    /// The volume that the runtime calls inside, in the file's units, by sampling. With setpoints, its mean over them.
    pub volume: f64,
    /// The standard error of `volume`.
    pub volume_error: f64,
    /// That volume as a share of the simulated basin's.
    pub coverage: f64,
    /// The standard error of `coverage`. It is large if the simulation was cut short, or left many states undecided.
    pub coverage_error: f64,
    /// With setpoints, the least coverage at any on a grid of their values.
    pub least_coverage: Option<f64>,
    /// The equilibrium in the middle of the ranges of parameters, setpoints and disturbances, if the set is about one.
    pub equilibrium: Option<PerState<f64>>,
    /// The lowest and the highest value up to which each state is proved to be inside, with the others at the equilibrium.
    pub reach: Option<PerState<[f64; 2]>>,
    /// The same for the simulated basin.
    pub simulated_reach: Option<PerState<[f64; 2]>>,
    /// What the set leaves out of [`Options::contain`](super::Options::contain); none if it holds all.
    pub left_out: Option<LeftOut>,
    /// What keeps it from being larger.
    #[serde(rename = "limited_by")]
    pub limit: Limit,
    /// The state just beyond the set at which that happens, if one was found.
    pub blocked_at: Option<Place>,
    /// The state, constraint, operation, limits or dynamics that act there.
    pub blocked_by: Vec<String>,
    /// The boxes that its proof took.
    pub boxes: u64,
    /// Whether the time limit or a stop changed what the run did. If not, this is the result of a run without them.
    pub cut_short: bool,
    /// For a trap, proved bounds on each state once the inner set is reached.
    pub final_bounds: Option<Vec<[f64; 2]>>,
    /// How long a recovery takes at most. It is left out where that would take long to prove: see [`recovery`](super::recovery()).
    pub recovery: Option<Recovery>,
    /// If the file names a primary controller, the share of the set that passes the hand-over rule. It is 0 if none was proved.
    pub primary_share: Option<f64>,
}

fn certificate_fields<S: Serializer>(certificate: &Certificate, serializer: S) -> Result<S::Ok, S::Error> {
    // Widened, a level prints as a decimal that reads back exactly, whether as an f32 or as an f64.
    let (claim, epsilon, c_min) = match certificate.claim {
        Claim::Basin { epsilon, .. } => ("basin", Some(f64::from(epsilon)), None),
        Claim::Trap { c_min, .. } => ("trap", None, Some(f64::from(c_min))),
    };
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("claim", claim)?;
    fields.serialize_entry("c_max", &f64::from(certificate.c_max))?;
    fields.serialize_entry("c_min", &c_min)?;
    fields.serialize_entry("epsilon", &epsilon)?;
    fields.serialize_entry("period", &certificate.system.period())?;
    fields.serialize_entry("bytes", &certificate.to_bytes().len())?;
    fields.end()
}
