//! A closed loop as an exact expression graph, and the reader of the files that describe one.

pub mod graph;
pub mod limits;
pub mod names;
pub mod system;
pub mod system_file;

pub use system_file::{SystemFile, SystemFileError};
