//! No false proof: systems with known answers, forged certificates, and random systems.

mod continuous;
mod cores;
mod digital;
pub mod escape;
mod forgeries;
mod margins;
mod pinpricks;
mod random_systems;
mod sizes;
mod systems;
mod through_certify;
pub mod twins;
mod verdicts;
