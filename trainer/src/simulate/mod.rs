//! Simulation of the closed loop in floating point. It guides learning and measures coverage; no
//! proof depends on it.

mod attractor;
mod barrier;
mod basin;
mod ellipsoid;
mod engine;
mod equilibrium;
mod extrapolation;
mod fleet;
mod jumps;
mod linearisation;
mod plant;
mod program;
mod rows;
mod settling;
mod stepper;
mod survey;
mod switching;
mod trajectory;

pub use basin::{SimulatedBasin, in_basin};
pub use equilibrium::{Equilibrium, NoEquilibrium};
pub use linearisation::Stability;
pub use plant::{Motions, Plant};

pub(crate) use barrier::Barrier;
pub(crate) use ellipsoid::Ellipsoid;
pub(crate) use jumps::{lead as jump_lead, number};
pub(crate) use program::Program;
pub(crate) use rows::BLOCK;
pub(crate) use survey::Survey;
pub(crate) use trajectory::{End, Goal};
