//! The systems that are built into the program.

/// The name and the text of every system file in `certs/`, sorted by name.
pub const EXAMPLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));
