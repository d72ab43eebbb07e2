//! End-to-end tests. They are modules of one binary, so that it is linked once.

mod common;

mod certify;
mod check;
mod dreal;
mod example;
mod files;
mod inspect;
mod landscape;
mod language;
mod methods;
mod pieces;
mod plot;
mod policies;
mod reasons;
mod released;
mod report;
mod runtime;
mod search;
mod simulation;
mod smt;
mod soundness;
mod state_log;
mod system_file;
mod system_file_errors;
mod verify;
