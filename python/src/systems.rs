//! System files, and landscapes.

use crate::errors::{bad_value, exception, plain, with_details};
use crate::jobs::supervised;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use roacert::certify::Stage;
use roacert::device::Device;
use roacert::landscape::Landscape;
use roacert::model::system::System;
use roacert::plot::Format;
use roacert::{SystemFile, SystemFileError};
use std::path::PathBuf;

/// A system's name, its model's bytes and the guess at its equilibrium. Unlike its text, they need no other file.
pub type Model = (String, Vec<u8>, Vec<f64>);

pub fn system_file((name, bytes, guess): Model) -> PyResult<SystemFile> {
    Ok(SystemFile { system: System::from_bytes(&name, &bytes).map_err(bad_value)?, description: String::new(), guess })
}

/// The model, and the states' names.
fn parts(py: Python, read: Result<SystemFile, SystemFileError>) -> PyResult<(Model, Vec<String>)> {
    let SystemFile { system, guess, .. } = read.map_err(|error| {
        let (line, column) = error.position.unzip();
        exception(py, "SystemFileError", (error.to_string(), &error.message, &error.path, line, column))
    })?;
    Ok(((system.name.clone(), system.to_bytes(), guess), system.states.into_iter().map(|state| state.name).collect()))
}

#[pyfunction]
pub fn parse_system(py: Python, text: &str, folder: PathBuf) -> PyResult<(Model, Vec<String>)> {
    parts(py, py.detach(|| SystemFile::parse_in(text, &folder)))
}

/// The file's text too.
#[pyfunction]
pub fn read_system(py: Python, path: PathBuf) -> PyResult<(String, (Model, Vec<String>))> {
    let parts = parts(py, py.detach(|| SystemFile::read(&path)))?;
    Ok((roacert::system_file::read_text(&path).map_err(bad_value)?, parts))
}

#[pyfunction]
pub fn examples() -> Vec<(&'static str, &'static str)> {
    roacert::EXAMPLES.into()
}

#[pyfunction]
pub fn differences(certificate: Vec<u8>, model: Model) -> PyResult<Vec<String>> {
    let certified = crate::certificates::file(certificate)?.certificate.system;
    Ok(roacert::system_file::differences(&certified, &system_file(model)?.system))
}

/// Its summary, the grid's ranges and values, and its picture.
#[pyfunction]
pub fn landscape<'py>(
    model: Model,
    seed: u64,
    threads: usize,
    progress: &Bound<'py, PyAny>,
) -> PyResult<impl IntoPyObject<'py> + use<'py>> {
    let (py, system) = (progress.py(), system_file(model)?.system);
    let (learned, raised) = supervised(threads, progress, |_, show| {
        let learned = Landscape::learn(&system, Device::Cpu, seed, &|progress| show(Stage::Learning { progress }));
        learned.map(|landscape| (landscape.figure(&system).encode(Format::Svg), landscape))
    })?;
    raised.map_or(Ok(()), Err)?;
    let (picture, landscape) = learned.map_err(|error| with_details(py, "LandscapeError", &error))?;
    let (summary, grid) = (plain(py, &landscape)?, landscape.grid);
    Ok((
        summary,
        grid.ranges,
        grid.side,
        grid.phi.into_pyarray(py),
        grid.phi_dot.into_pyarray(py),
        picture.map_err(bad_value)?,
    ))
}
