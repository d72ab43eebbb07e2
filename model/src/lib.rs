//! A closed loop as an exact expression graph, and the reader of the files that describe one.

pub mod encoding;
pub mod graph;
mod layers;
pub mod limits;
pub mod names;
mod node;
mod onnx;
mod primary;
pub mod system;
pub mod system_file;
mod validate;

pub use primary::UnderPrimary;
pub use system_file::{SystemFile, SystemFileError};
pub use validate::InvalidSystem;
