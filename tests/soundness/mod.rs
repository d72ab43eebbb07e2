//! No false proof: systems with known answers, forged certificates, and random systems.

mod algebra;
mod continuous;
mod cores;
mod digital;
mod disturbances;
pub mod escape;
mod forgeries;
mod handover;
mod jumps;
mod margins;
mod moving;
mod pinpricks;
mod random_systems;
mod recovery;
mod sizes;
mod systems;
mod through_certify;
pub mod twins;
mod verdicts;
