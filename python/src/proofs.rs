//! `certify` and `verify`.

use crate::certificates::file;
use crate::errors::{bad_value, exception, plain, with_details};
use crate::jobs::supervised;
use crate::systems::{Model, system_file};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use roacert::certify::{CertifyError, Required, Stage};
use roacert::verifier::{self, Budget, Piece, Receipt};
use roacert::{Method, Options};
use std::time::{Duration, Instant};

type Object<'py> = Bound<'py, PyAny>;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    method: String,
    trap: bool,
    start: Option<Vec<u8>>,
    boxes: Vec<Vec<Option<[f64; 2]>>>,
    states: Vec<f32>,
    seed: u64,
    time: Option<f64>,
    threads: usize,
}

fn duration(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    seconds
        .map(Duration::try_from_secs_f64)
        .transpose()
        .map_err(|_| bad_value("`time` is a number of seconds, and not negative"))
}

/// The certificate, and the summary as fields and as text. After Ctrl-C they are of the best set so far.
#[pyfunction]
pub fn certify<'py>(
    model: Model,
    request: Request,
    progress: &Object<'py>,
) -> PyResult<(Vec<u8>, Object<'py>, String)> {
    let Request { method, trap, start, boxes, states, seed, time, threads } = request;
    let (py, system, started) = (progress.py(), system_file(model)?, Instant::now());
    let unknown = || {
        bad_value(format!(
            "there is no method {method:?}{}",
            roacert::suggestion(&method, Method::ALL.iter().map(|known| known.name()))
        ))
    };
    let method = *Method::ALL.iter().find(|known| known.name() == method).ok_or_else(unknown)?;
    let (start, required) = (start.map(file).transpose()?.map(|file| file.certificate), Required { boxes, states });
    let options =
        Options::new().method(method).trap(trap).from(&start).contain(&required).seed(seed).time(duration(time)?);
    let (result, raised) =
        supervised(threads, progress, |stop, show| roacert::certify(&system, &options.stop(stop).progress(show)))?;
    if let Some(raised) = raised.filter(|raised| result.is_err() || !raised.is_instance_of::<PyKeyboardInterrupt>(py)) {
        return Err(raised);
    }
    let certified = result.map_err(|error| match &error {
        CertifyError::BadRequest(request) => with_details(py, "BadRequest", request),
        CertifyError::NotCertifiable(reason) => with_details(py, "NotCertifiable", reason),
        CertifyError::Stopped => exception(py, "Stopped", (error.to_string(),)),
    })?;
    let summary = roacert::cli::summary_text(&certified, started.elapsed());
    Ok((certified.certificate.to_bytes(), plain(py, &certified)?, summary))
}

fn within_budget<T: Send>(
    time: Option<f64>,
    threads: usize,
    progress: &Object,
    proof: impl FnOnce(&Budget) -> T + Send,
) -> PyResult<T> {
    let deadline = duration(time)?.and_then(|time| Instant::now().checked_add(time));
    let (result, raised) = supervised(threads, progress, |stop, show| {
        let show = |progress| show(Stage::Proving(progress));
        proof(&Budget { deadline, stop: Some(stop), progress: Some(&show), ..Budget::default() })
    })?;
    raised.map_or(Ok(result), Err)
}

#[pyfunction]
pub fn verify<'py>(bytes: &[u8], time: Option<f64>, threads: usize, progress: &Object<'py>) -> PyResult<Object<'py>> {
    plain(progress.py(), &within_budget(time, threads, progress, |budget| verifier::verify_bytes(bytes, budget))?)
}

/// The piece's receipt as text, or else the report of its failure.
#[pyfunction]
pub fn verify_piece<'py>(
    bytes: &[u8],
    piece: (u32, u32),
    time: Option<f64>,
    threads: usize,
    progress: &Object<'py>,
) -> PyResult<Object<'py>> {
    let piece =
        Piece::new(piece.0, piece.1).ok_or_else(|| bad_value(format!("a proof has 1 to {} pieces", Piece::MOST)))?;
    match within_budget(time, threads, progress, |budget| verifier::verify_piece(bytes, piece, budget))? {
        Ok(receipt) => plain(progress.py(), &serde_json::to_string(&receipt).map_err(bad_value)?),
        Err(report) => plain(progress.py(), &report),
    }
}

#[pyfunction]
pub fn combine<'py>(py: Python<'py>, bytes: &[u8], receipts: Vec<String>) -> PyResult<Object<'py>> {
    let receipts: Vec<Receipt> =
        receipts.iter().map(|text| serde_json::from_str(text)).collect::<Result<_, _>>().map_err(bad_value)?;
    plain(py, &verifier::combine(bytes, &receipts).map_err(|error| with_details(py, "Incomplete", &error))?)
}
