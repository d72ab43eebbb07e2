//! The runtime's answers for each row of an array, which is read in place.

use crate::certificates::refusal;
use crate::errors::bad_value;
use crate::jobs::pool;
use numpy::ndarray::{ArrayView2, Axis};
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;
use roacert::runtime::{Certificate, Dynamics, Verdict};

/// The rows of one task. A single task is not worth starting threads for.
const TASK_ROWS: usize = 8192;

#[derive(FromPyObject)]
pub enum States<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

/// Whether each state is in the proved set or, if `inner`, in a trap's inner set.
#[pyfunction]
pub fn test<'py>(py: Python<'py>, bytes: &[u8], states: States, inner: bool) -> PyResult<Bound<'py, PyArray1<bool>>> {
    answers(py, bytes, states, |certificate, _, state| match certificate.check(state) {
        Verdict::InBasin { .. } => !inner,
        Verdict::InTrap { reached, .. } => reached || !inner,
        Verdict::Invalid | Verdict::Outside => false,
    })
}

/// NaN where there is none.
#[pyfunction]
pub fn evaluate<'py>(py: Python<'py>, bytes: &[u8], states: States, what: &str) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let number: fn(&Certificate, Option<&mut Dynamics>, &[f32]) -> Option<f32> = match what {
        "margin" => |certificate, _, state| certificate.check(state).margin(),
        "value" => |certificate, _, state| certificate.value(state),
        _ => |_, dynamics, state| Some(dynamics?.value_and_v_dot(state)?.1),
    };
    answers(py, bytes, states, |certificate, dynamics, state| number(certificate, dynamics, state).unwrap_or(f32::NAN))
}

fn answers<'py, T: Element + Send>(
    py: Python<'py>,
    bytes: &[u8],
    states: States,
    answer: impl Fn(&Certificate, Option<&mut Dynamics>, &[f32]) -> T + Sync,
) -> PyResult<Bound<'py, PyArray1<T>>> {
    let certificate = &Certificate::load(bytes).map_err(refusal)?;
    match states {
        States::Single(states) => each_row(py, certificate, &states, |x| x, answer),
        States::Double(states) => each_row(py, certificate, &states, |x| x as f32, answer),
    }
}

fn each_row<'py, X: Element + Copy + Sync, T: Element + Send>(
    py: Python<'py>,
    certificate: &Certificate,
    states: &PyReadonlyArray2<X>,
    single: impl Fn(X) -> f32 + Sync,
    answer: impl Fn(&Certificate, Option<&mut Dynamics>, &[f32]) -> T + Sync,
) -> PyResult<Bound<'py, PyArray1<T>>> {
    let (rows, n) = (states.shape()[0], certificate.state_count());
    if states.shape()[1] != n {
        return Err(bad_value(format!("a state has {n} numbers, but the array's last axis has {}", states.shape()[1])));
    }
    let (result, states): (_, ArrayView2<X>) = (PyArray1::<T>::zeros(py, rows, false), states.as_array());
    let task = |(index, answers): (usize, &mut [T])| {
        let block = states.slice_axis(Axis(0), (index * TASK_ROWS..index * TASK_ROWS + answers.len()).into());
        let (mut rounded, mut scratch) =
            (Vec::with_capacity(block.len()), vec![0.0; certificate.scratch_length().unwrap_or(0)]);
        block.iter().for_each(|&x| rounded.push(single(x)));
        let mut dynamics = certificate.dynamics(&mut scratch);
        for (place, state) in answers.iter_mut().zip(rounded.chunks_exact(n)) {
            *place = answer(certificate, dynamics.as_mut(), state);
        }
    };
    let mut writable = result.readwrite();
    let answers = writable.as_slice_mut()?;
    if rows <= TASK_ROWS {
        py.detach(|| task((0, answers)));
    } else {
        let pool = pool(0)?;
        py.detach(|| pool.install(|| answers.par_chunks_mut(TASK_ROWS).enumerate().for_each(task)));
    }
    Ok(result)
}
