//! Running long jobs without the GIL.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use samepatient::Progress;

use crate::error::Result;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A shorter job frees too little memory to be worth returning.
const MIN_DURATION_TO_TRIM: Duration = Duration::from_millis(600);

/// Runs `work` on other threads while this one handles signals and calls `on_progress(stage, fraction)`.
///
/// The work owns its input, so an interrupt returns at once while the cancelled work finishes in the background.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    on_progress: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Progress) -> samepatient::Result<T> + Send + 'static,
) -> Result<T> {
    let progress = Arc::new(Progress::default());
    let shared = Arc::clone(&progress);
    let get_status = || (progress.stage(), progress.fraction());
    run_with_status(py, on_progress, get_status, move || work(&shared)).inspect_err(|_| progress.cancel())
}

/// Like [`run`], for work that tracks its own stage and fraction. The caller cancels it after an error.
pub fn run_with_status<T: Send + 'static>(
    py: Python<'_>,
    on_progress: Option<&Bound<'_, PyAny>>,
    get_status: impl Fn() -> (&'static str, f64),
    work: impl FnOnce() -> samepatient::Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let pool = build_pool()?;
    pool.spawn(move || drop(sender.send(work())));
    let receiver = Mutex::new(receiver);
    let receive = || receiver.lock().map_or(Err(RecvTimeoutError::Disconnected), |it| it.recv_timeout(POLL_INTERVAL));
    let (start, mut stage) = (Instant::now(), get_status().0);
    loop {
        match py.detach(receive) {
            Ok(result) => return Ok(result?),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("samepatient stopped on an internal error").into());
            }
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals()?;
                if std::mem::replace(&mut stage, get_status().0) != stage && start.elapsed() >= MIN_DURATION_TO_TRIM {
                    py.detach(release_free_memory);
                }
                on_progress.map(|callback| callback.call1(get_status())).transpose()?;
            }
        }
    }
}

/// glibc keeps what one stage freed for the same thread alone, which would add a quarter to a large job's peak.
fn release_free_memory() {
    // SAFETY: `malloc_trim` has no preconditions.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Runs borrowed work that uses threads, without the GIL.
pub fn run_detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> samepatient::Result<T> + Send) -> Result<T> {
    let pool = build_pool()?;
    Ok(py.detach(|| pool.install(work))?)
}

/// A pool for one job. Rayon's global pool would hang in a child of `multiprocessing`, which inherits no threads.
fn build_pool() -> PyResult<ThreadPool> {
    // Without a handler a panic aborts the interpreter. With one, the dropped channel reports it.
    let builder = ThreadPoolBuilder::new().panic_handler(drop);
    builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))
}
