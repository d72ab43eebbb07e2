//! Why a picture can't be made.

use std::path::PathBuf;

/// Why a picture can't be made.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum PlotError {
    /// The file's name tells no format.
    #[error("{}: a picture's name must end in .svg or .png", path.display())]
    Extension { path: PathBuf },
    /// There is no certificate, or too many to tell apart.
    #[error("a picture takes from 1 to {most} certificates, not {given}")]
    CertificateCount { given: usize, most: usize },
    /// Overlaid certificates are for different loops.
    #[error("{} and {} are for different systems: {difference}", names[0], names[1])]
    DifferentSystems { names: [String; 2], difference: String },
    /// Overlaid certificates make different claims.
    #[error("of {} and {}, one is a basin and one a trap; plot them apart", names[0], names[1])]
    DifferentClaims { names: [String; 2] },
    /// A plane's indices are the same, or beyond the `count` states.
    #[error("a slice needs two different states of the system")]
    Plane { states: [usize; 2], count: usize },
    /// An index is beyond the states.
    #[error("no state has the index {index}, as there are only {count}")]
    NoSuchState { index: usize, count: usize },
    /// A state can't both vary in the picture and be fixed.
    #[error("can't fix `{state}`: it is an axis of the picture")]
    FixedAxis { state: String },
    /// A state is given two values.
    #[error("can't fix `{state}`: it is fixed already")]
    FixedTwice { state: String },
    /// A state is given a value that it can't take.
    #[error("can't fix `{state}` at {value}: its range is [{}, {}]", range[0], range[1])]
    FixedOutOfRange { state: String, value: f64, range: [f64; 2] },
    /// A log or a slice is for another system.
    #[error("a state has {given} values, where the system has {wanted} states")]
    StateLength { given: usize, wanted: usize },
    /// An axis does not run upward between finite ends.
    #[error("the axis `{label}` can't run from {} to {}", range[0], range[1])]
    Axis { label: String, range: [f64; 2] },
    /// A grid is too coarse or too fine.
    #[error("a grid has from 2 to {most} points a side, not {size}")]
    GridSize { size: usize, most: usize },
    /// A field's values don't fill its grid.
    #[error("{values} values don't make a grid of {size} by {size}")]
    FieldLength { size: usize, values: usize },
    /// A landscape's parts don't fit one another, or it is for another system.
    #[error("the landscape is not one of {system}")]
    ForeignLandscape { system: String },
    /// The PNG's renderer or encoder failed.
    #[error("can't render the picture: {cause}")]
    Render { cause: String },
}
