//! The reasons for which a well-formed system gets no certificate. `docs/certify.md` explains each.

use super::Place;
use super::figures::{at_most, short, within};
use serde::Serialize;
use std::fmt;

/// Why nothing was proved. Its text gives the cause, and then what to change in the system file.
///
/// A *core* is the small ellipsoid about the equilibrium on which a basin's proof shows the loop to contract.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Newton's method found no equilibrium from the guess.
    NoEquilibrium {
        /// Where it stopped.
        at: Place,
        /// The rate of each state there, or its step over one tick.
        residual: Vec<f64>,
        /// The stable equilibria that were found within the ranges.
        stable: Vec<Place>,
    },
    /// A mode of the linearised loop grows.
    Unstable {
        /// The equilibrium.
        at: Place,
        /// The linearised loop.
        linearisation: Linearisation,
        /// For a digital controller, the longest shorter period at which that is stable, if there is one.
        longest_stable_period: Option<f64>,
        /// The stable equilibria that were found within the ranges.
        stable: Vec<Place>,
    },
    /// A mode of the linearised loop neither grows nor decays, as far as rounding lets one tell.
    Marginal {
        /// The equilibrium.
        at: Place,
        /// The linearised loop.
        linearisation: Linearisation,
        /// The stable equilibria that were found within the ranges.
        stable: Vec<Place>,
    },
    /// The equilibrium is on the end of a range, or beyond it.
    OutOfRange {
        /// The equilibrium.
        at: Place,
        /// Ranges that would leave room around it.
        wider: Vec<NewRange>,
        /// The stable equilibria that were found within the ranges.
        stable: Vec<Place>,
    },
    /// The equilibrium breaks a constraint, or keeps it with no margin.
    Constrained {
        /// The equilibrium.
        at: Place,
        /// The expression that must not be negative.
        constraint: String,
        /// The stable equilibria that were found within the ranges.
        stable: Vec<Place>,
    },
    /// A root, a logarithm or a quotient has no bounded slope at the equilibrium.
    UnboundedSlope {
        /// The equilibrium.
        at: Place,
        /// That operation, with its operands.
        operation: String,
    },
    /// The dynamics jump at the equilibrium.
    OnAJump {
        /// The equilibrium.
        at: Place,
        /// The condition or `floor` that changes there.
        operation: String,
    },
    /// The equilibrium lies on a corner, and on one side of it the linearised loop is not stable.
    UnstableSide {
        /// The equilibrium.
        at: Place,
        /// The `abs`, `min` and `max` that switch there.
        corners: Vec<String>,
        /// The loop on that side.
        linearisation: Linearisation,
    },
    /// The equilibrium lies on a corner. Each side is stable, but no one quadratic V was found to fall on all.
    NoSharedQuadratic {
        /// The equilibrium.
        at: Place,
        /// The `abs`, `min` and `max` that switch there.
        corners: Vec<String>,
        /// Whether two of the sides are known to share none.
        none_exists: bool,
    },
    /// The equilibrium lies on a corner that acts between a digital controller's ticks.
    CornerBetweenTicks {
        /// The equilibrium.
        at: Place,
        /// The `abs`, `min` and `max` that switch there.
        corners: Vec<String>,
    },
    /// The plant is so much faster than the sampling that the bounds on one period's motion are too loose.
    PlantTooFast {
        /// The sampling period.
        period: f64,
        /// Roughly the plant's shortest time constant.
        time_constant: f64,
        /// A shorter period at which a core was proved.
        provable_period: f64,
    },
    /// The loop contracts only on a part of the ranges that is too small to find.
    RangesTooWide {
        /// The equilibrium.
        at: Place,
        /// Ranges about that part.
        narrower: Vec<NewRange>,
    },
    /// The loop decays too slowly to make up for rounding the core's centre to f32.
    DecayTooSlow {
        /// The equilibrium.
        at: Place,
        /// The rate of its slowest mode, per second.
        decay: f64,
    },
    /// The middle of the parameter ranges is stable, but other values within them are not.
    AtSomeParameters(Box<Reason>),
    /// A core exists for fixed parameters, but none was found for their whole ranges.
    ParametersTooWide {
        /// Whether they move the equilibrium.
        moves: bool,
    },
    /// No core was proved, for none of the reasons above.
    NoCore {
        /// The equilibrium.
        at: Place,
        /// How fast its slowest mode decays, per second.
        decay: f64,
        /// The linearised loop.
        linearisation: Linearisation,
    },
    /// Every simulated trajectory leaves the ranges or breaks a constraint.
    NothingTraps,
    /// No V was proved to fall around the core, or around where a trap's trajectories settle.
    NoFunction {
        /// Whether a trap was asked for.
        trap: bool,
        /// The obligation at which the last proof failed and how, if one was tried.
        failure: Option<String>,
        /// Where it failed.
        at: Option<Place>,
    },
    /// The paper's method could not solve `A'P + PA = -I`.
    IllConditioned,
    /// The paper's method dropped even the cubes next to the equilibrium.
    GridTooCoarse,
}

/// A loop linearised about a point.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Linearisation {
    /// Of its Jacobian or, for a digital controller, of the map from tick to tick. The least stable comes first.
    pub eigenvalues: Vec<Eigenvalue>,
    /// For a digital controller, their largest modulus. The loop is stable if that is below 1.
    pub spectral_radius: Option<f64>,
}

/// A complex number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Eigenvalue {
    /// The real part.
    pub re: f64,
    /// The imaginary part.
    pub im: f64,
}

/// A range to give a state in the system file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewRange {
    /// The state's name.
    pub state: String,
    /// Its low and high end.
    pub range: [f64; 2],
}

impl Reason {
    /// The stable equilibria within the ranges, where the one near the guess would not do.
    pub fn stable_elsewhere(&self) -> &[Place] {
        match self {
            Self::NoEquilibrium { stable, .. }
            | Self::Unstable { stable, .. }
            | Self::Marginal { stable, .. }
            | Self::OutOfRange { stable, .. }
            | Self::Constrained { stable, .. } => stable,
            _ => &[],
        }
    }

    fn cause(&self) -> String {
        let on_corner = |at: &Place, corners: &[String]| {
            format!("the equilibrium at {at} lies on a corner of {}", list(corners.iter().map(|c| format!("`{c}`"))))
        };
        match self {
            Self::NoEquilibrium { at, residual, .. } => format!(
                "no equilibrium near the guess: Newton's method stopped at {at}, where the residual is ({})",
                residual.iter().map(|&rate| short(rate)).collect::<Vec<_>>().join(", ")
            ),
            Self::Unstable { at, linearisation, longest_stable_period, .. } => {
                let periods = match (longest_stable_period, linearisation.spectral_radius) {
                    (Some(period), _) => {
                        format!(". The linearised loop is stable at periods up to {} s", at_most(*period))
                    }
                    (None, Some(_)) => ". No shorter period makes the linearised loop stable".into(),
                    (None, None) => String::new(),
                };
                format!("the equilibrium at {at} is unstable: {linearisation}{periods}")
            }
            Self::Marginal { at, linearisation, .. } => format!(
                "the equilibrium at {at} is marginal, not exponentially stable: {linearisation}. The loop may still \
                 settle there, but a basin's proof needs every mode of the linearised loop to decay"
            ),
            Self::OutOfRange { at, wider, .. } => format!(
                "the equilibrium at {at} is not strictly within the range of {}, and the proof needs room on every side",
                list(wider.iter().map(|new| &new.state))
            ),
            Self::Constrained { at, constraint, .. } => format!(
                "the equilibrium at {at} does not keep the constraint `{constraint} >= 0` with a margin, and the proof \
                 needs room on every side"
            ),
            Self::UnboundedSlope { at, operation } => format!(
                "`{operation}` has no bounded slope at the equilibrium, {at}. The proof needs one for every operation \
                 there, even if the dynamics as a whole are smooth"
            ),
            Self::OnAJump { at, operation } => format!(
                "the dynamics jump at the equilibrium, {at}, where `{operation}` changes. The loop may stick or chatter \
                 there, and a basin's proof needs dynamics that are continuous near it"
            ),
            Self::UnstableSide { at, corners, linearisation } => format!(
                "{}, and on one side the linearised loop is not stable: {linearisation}. The proof needs every side \
                 to be",
                on_corner(at, corners)
            ),
            Self::NoSharedQuadratic { at, corners, none_exists } => format!(
                "{}. The linearised loop is stable on each side, but {}, and near the equilibrium the proof needs one",
                on_corner(at, corners),
                if *none_exists { "the sides share no quadratic V" } else { "no quadratic V was found for all sides" }
            ),
            Self::CornerBetweenTicks { at, corners } => format!(
                "{}, which acts between ticks. The verifier's bounds on such a corner are too loose to show that the \
                 loop contracts",
                on_corner(at, corners)
            ),
            Self::PlantTooFast { period, time_constant, .. } => format!(
                "the loop is stable, but the period of {} s is about {:.0} of the plant's shortest time constants. \
                 Over so many, the verifier's bounds on the motion are too loose to show that the loop contracts",
                short(*period),
                period / time_constant
            ),
            Self::RangesTooWide { at, .. } => format!(
                "the equilibrium at {at} is stable, but the loop is close to its linearisation only on a part of the \
                 ranges that is too small to find"
            ),
            Self::DecayTooSlow { at, decay } => format!(
                "the equilibrium at {at} is stable, but its slowest mode decays at only {} per second. The region that \
                 contracts is then too small to place with f32, in which a certificate stores its centre",
                short(*decay)
            ),
            Self::AtSomeParameters(reason) => {
                format!("the loop is stable in the middle of the parameter ranges, but {}", reason.cause())
            }
            Self::ParametersTooWide { moves: true } => {
                "the parameters or setpoints move the equilibrium too far for small regions that contract to follow it"
                    .into()
            }
            Self::ParametersTooWide { moves: false } => {
                "a region about the equilibrium contracts for fixed parameters, \
                                                         but none could be proved to over their whole ranges"
                    .into()
            }
            Self::NoCore { at, decay, linearisation } => format!(
                "the equilibrium at {at} is stable, but no region about it could be proved to contract: \
                 {linearisation}, and its slowest mode decays at {} per second",
                short(*decay)
            ),
            Self::NothingTraps => {
                "nothing traps: every simulated trajectory leaves the ranges or breaks a constraint".into()
            }
            Self::NoFunction { failure: Some(failure), at, .. } => {
                let place = at.as_ref().map_or(String::new(), |at| format!(", at {at}"));
                format!("nothing could be proved: the last attempt failed at {failure}{place}")
            }
            Self::NoFunction { trap, .. } => format!(
                "nothing could be proved: no function was found that falls all round {}",
                if *trap { "the set where trajectories settle" } else { "the equilibrium" }
            ),
            Self::IllConditioned => "A'P + PA = -I is too badly conditioned to solve".into(),
            Self::GridTooCoarse => {
                "nothing could be proved: even the cubes next to the equilibrium were dropped, so the \
                                    paper's grid may be too coarse for this basin"
                    .into()
            }
        }
    }

    /// What to change in the system file, if anything is known to help.
    fn remedy(&self) -> Option<String> {
        const SMOOTH: &str =
            "Smooth the corner, for example with sqrt(x^2 + 0.01) for abs(x), or move it off the equilibrium";
        Some(match self {
            Self::NoEquilibrium { stable, .. } if stable.is_empty() => {
                "If you know where the loop settles, give it as each state's `equilibrium`".into()
            }
            Self::OutOfRange { wider, .. } => format!("Give {}", list(wider)),
            Self::Constrained { .. } => "Loosen that constraint".into(),
            Self::UnboundedSlope { .. } => {
                "Add a small constant to what is zero there, as in sqrt(x^2 + 1e-4), or write the term another way"
                    .into()
            }
            Self::NoSharedQuadratic { .. } | Self::CornerBetweenTicks { .. } => SMOOTH.into(),
            Self::PlantTooFast { provable_period, .. } => format!(
                "Replace the fastest state by its steady value, or shorten the period: at {} s the bounds suffice",
                short(*provable_period)
            ),
            Self::RangesTooWide { narrower, .. } => format!("Give {}", list(narrower)),
            Self::DecayTooSlow { .. } => {
                "Add damping, or measure each state from its equilibrium, so that it is 0".into()
            }
            Self::AtSomeParameters(_) | Self::ParametersTooWide { .. } => "Narrow the parameters' ranges".into(),
            Self::NoCore { .. } | Self::IllConditioned => {
                "Choose ranges in proportion to how far each state moves, and leave out modes that are far faster than \
                 the rest"
                    .into()
            }
            Self::NothingTraps => "If the loop settles outside the ranges, widen them".into(),
            Self::NoFunction { .. } | Self::GridTooCoarse => "Narrow the ranges to the region that matters".into(),
            Self::NoEquilibrium { .. }
            | Self::Unstable { .. }
            | Self::Marginal { .. }
            | Self::OnAJump { .. }
            | Self::UnstableSide { .. } => return None,
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.cause())?;
        if let stable @ [_, ..] = self.stable_elsewhere() {
            let places = stable.iter().map(|place| format!("at {place}")).collect::<Vec<_>>().join(" and ");
            write!(formatter, ". The loop is stable {places}: give such a point as each state's `equilibrium`")?;
        }
        self.remedy().map_or(Ok(()), |remedy| write!(formatter, ". {remedy}"))
    }
}

impl std::error::Error for Reason {}

impl fmt::Display for Linearisation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let eigenvalues: Vec<_> = self.eigenvalues.iter().map(Eigenvalue::to_string).collect();
        let subject = if eigenvalues.len() == 1 { "eigenvalue is" } else { "eigenvalues are" };
        write!(formatter, "its {subject} {}", eigenvalues.join(", "))?;
        let radius = |radius| write!(formatter, ", so the sampled loop's spectral radius is {}", short(radius));
        self.spectral_radius.map_or(Ok(()), radius)
    }
}

impl fmt::Display for Eigenvalue {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&short(self.re))?;
        match self.im {
            0.0 => Ok(()),
            im => write!(formatter, " {} {}i", if im < 0.0 { '-' } else { '+' }, short(im.abs())),
        }
    }
}

impl fmt::Display for NewRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [low, high] = self.range.map(|end| within(end, self.range));
        write!(formatter, "{} `range = [{low}, {high}]`", self.state)
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" and ")
}
