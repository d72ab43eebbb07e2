//! The native part of the Python package. It only passes calls on: `roacert/_native.pyi` has their types.

mod certificates;
mod errors;
mod jobs;
mod proofs;
mod states;
mod systems;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    use super::*;
    use std::ffi::OsString;
    use std::path::PathBuf;

    #[pymodule_export]
    use crate::{
        certificates::{describe, export, picture, read_certificate},
        proofs::{certify, combine, verify, verify_piece},
        states::{evaluate, test},
        systems::{differences, examples, landscape, parse_system, read_system},
    };

    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| roacert::cli::main(arguments))
    }

    #[pyfunction]
    fn write(path: PathBuf, contents: &[u8]) -> PyResult<()> {
        Ok(roacert::write_atomically(&path, contents)?)
    }
}
