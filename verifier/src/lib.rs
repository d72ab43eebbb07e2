//! Proves what a roacert certificate claims, from its bytes alone.

pub mod certificate;
pub mod graph;
pub mod network;
pub mod system;
