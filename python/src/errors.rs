//! The library's errors as the exceptions of `roacert/errors.py`.

use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use std::fmt::Display;

/// An exception of that class, with these fields.
pub fn exception<'py>(py: Python<'py>, class: &str, fields: impl PyCallArgs<'py>) -> PyErr {
    let made = py.import("roacert.errors").and_then(|errors| errors.getattr(class)?.call1(fields));
    made.map_or_else(|error| error, PyErr::from_value)
}

/// The same for an error that serialises as its kind, or as its kind with details.
pub fn with_details(py: Python, class: &str, error: &(impl Display + Serialize)) -> PyErr {
    let (kind, details) = match serde_json::json!(error) {
        serde_json::Value::Object(tagged) => tagged.into_iter().next().unwrap_or_default(),
        kind => (kind.as_str().unwrap_or_default().into(), serde_json::json!({})),
    };
    plain(py, &details).map_or_else(|error| error, |details| exception(py, class, (error.to_string(), kind, details)))
}

pub fn bad_value(cause: impl Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// A value as Python's dictionaries, lists and numbers, in the order of its fields.
pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (serde_json::to_string(value).map_err(bad_value)?,))
}
