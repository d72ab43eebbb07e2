//! Long calls, which leave Python free to run other threads, show progress and notice Ctrl-C.

use crate::errors::{bad_value, plain};
use pyo3::prelude::*;
use roacert::certify::Stage;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// As much as the program's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Threads that end with the call, so that a process may fork between calls. Zero means one for each core.
pub fn pool(threads: usize) -> PyResult<rayon::ThreadPool> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().map_err(bad_value)
}

/// Runs `job`, which gets a flag that asks it to stop and a listener for its stages. Returns its result, and the
/// exception that asked it to stop, such as a `KeyboardInterrupt`, if one did.
pub fn supervised<T: Send>(
    threads: usize,
    progress: &Bound<PyAny>,
    job: impl FnOnce(&AtomicBool, &(dyn Fn(Stage) + Sync)) -> T + Send,
) -> PyResult<(T, Option<PyErr>)> {
    let (py, stop, mut result, mut raised) = (progress.py(), &AtomicBool::new(false), None, None);
    let (sender, mut stages) = mpsc::channel();
    pool(threads)?.in_place_scope(|scope| {
        let result = &mut result;
        scope.spawn(move |_| *result = Some(job(stop, &|stage| _ = sender.send(stage))));
        loop {
            let stages = &mut stages;
            let shown = match py.detach(move || stages.recv_timeout(LOOK_EVERY)) {
                Ok(stage) => plain(py, &stage).and_then(|stage| progress.call1((stage,))).map(drop),
                Err(RecvTimeoutError::Timeout) => Ok(()),
                Err(RecvTimeoutError::Disconnected) => break,
            };
            if let Err(error) = shown.and_then(|()| py.check_signals()) {
                stop.store(true, Ordering::Relaxed);
                raised.get_or_insert(error);
            }
        }
    });
    Ok((result.expect("the scope has passed on any panic"), raised))
}
