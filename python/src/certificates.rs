//! What a certificate holds, its exports and its picture.

use crate::errors::{bad_value, exception};
use crate::jobs::pool;
use pyo3::prelude::*;
use roacert::CertificateFile;
use roacert::export::{self as forms, Firmware};
use roacert::plot::{Format, PlotOptions, centre, certificate_figure};
use std::fmt::Display;
use std::path::PathBuf;

pub fn refusal(cause: impl Display) -> PyErr {
    Python::attach(|py| exception(py, "CertificateError", (cause.to_string(),)))
}

pub fn file(bytes: Vec<u8>) -> PyResult<CertificateFile> {
    CertificateFile::from_bytes(bytes).map_err(refusal)
}

#[pyfunction]
pub fn read_certificate(path: PathBuf) -> PyResult<Vec<u8>> {
    Ok(CertificateFile::read(&path).map_err(refusal)?.bytes)
}

/// The JSON export, and the state that pictures pass through.
#[pyfunction]
pub fn describe(bytes: Vec<u8>) -> PyResult<(String, Vec<f64>)> {
    let file = file(bytes)?;
    Ok((forms::json(&file), centre(&file.certificate)))
}

#[pyfunction]
pub fn export(
    bytes: Vec<u8>,
    format: &str,
    dynamics: Option<bool>,
    prefix: Option<&str>,
    address: u32,
) -> PyResult<Vec<u8>> {
    let file = file(bytes)?;
    let firmware = match dynamics {
        Some(true) => Firmware::with_dynamics(&file),
        Some(false) => Firmware::without_dynamics(&file),
        None => Firmware::new(&file),
    };
    let text = match format {
        "bin" => return Ok(firmware.bytes().into()),
        "c" => forms::c(firmware, prefix).map_err(bad_value),
        "rust" => forms::rust(firmware).map_err(bad_value),
        "hex" => forms::hex(firmware, address).map_err(bad_value),
        "plain-c" => forms::plain_c(&file, prefix).map_err(bad_value),
        "integer" => {
            return forms::integer::words(&file.as_read())
                .map(|words| forms::integer::bytes(&words))
                .map_err(bad_value);
        }
        "json" => Ok(forms::json(&file)),
        "smt2" => roacert::smt::export(&file.certificate).map_err(bad_value),
        _ => Err(bad_value(format!(
            "there is no format {format:?}; use bin, c, rust, hex, integer, plain-c, json or smt2"
        ))),
    };
    text.map(Vec::from)
}

/// In the format that `path` names.
#[pyfunction]
pub fn picture(
    py: Python,
    bytes: Vec<u8>,
    path: PathBuf,
    slice: Option<[usize; 2]>,
    at: Vec<(usize, f64)>,
) -> PyResult<Vec<u8>> {
    let (file, pool) = (file(bytes)?, pool(0)?);
    let (files, options) =
        ([(file.certificate.system.name.clone(), file)], PlotOptions { slice, at, trajectory: None });
    py.detach(|| pool.install(|| certificate_figure(&files, &options)?.encode(Format::of(&path)?))).map_err(bad_value)
}
