//! A closed loop as an exact expression graph, and the reader of the files that describe one.

pub mod encoding;
pub mod graph;
pub mod limits;
pub mod names;
mod node;
pub mod system;
pub mod system_file;
mod validate;

pub use system_file::{SystemFile, SystemFileError};
pub use validate::InvalidSystem;
