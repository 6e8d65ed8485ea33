//! A running call as Python polls it. One mechanism serves threads and asyncio: each brings its own way to be woken.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use toolmoat::{Host, Outcome, Progress};
use toolmoat_binding::{CallOptions, Caller};

use crate::callbacks::on_own_stack;
use crate::question::Question;

/// Reports that wait for a poll. Past this the oldest are dropped.
const MAX_REPORTS: usize = 1000;

type Running = Pin<Box<dyn Future<Output = Outcome> + Send>>;
type Report = (f64, Option<f64>, Option<String>);

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Pending {
    running: Mutex<Option<Running>>,
    signal: Arc<Signal>,
}

/// The way from the host's threads to the Python code that waits for a call.
struct Signal {
    wake: Py<PyAny>,
    reports: Mutex<Vec<Report>>,
    questions: Mutex<Vec<Question>>,
}

impl Signal {
    fn notify(&self) {
        // This fails only if the event loop or the interpreter has closed, and then nobody is waiting.
        Python::try_attach(|py| drop(self.wake.call0(py)));
    }
}

impl Caller for Signal {
    fn ask(&self, question: toolmoat_binding::Question) {
        lock(&self.questions).push(Question(question));
        _ = on_own_stack(|| self.notify());
    }

    fn report(&self, progress: Progress) {
        let mut reports = lock(&self.reports);
        let excess = reports.len().saturating_sub(MAX_REPORTS);
        reports.drain(..excess);
        reports.push((progress.done, progress.total, progress.message));
        drop(reports);
        _ = on_own_stack(|| self.notify());
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.notify();
    }
}

impl Pending {
    pub fn new(host: Host, tool: String, arguments: &str, options: CallOptions, wake: Py<PyAny>) -> Self {
        let signal = Arc::new(Signal { wake, reports: Mutex::default(), questions: Mutex::default() });
        let call = toolmoat_binding::call(tool, arguments, options, signal.clone());
        Self { running: Mutex::new(Some(Box::pin(async move { host.run(call).await }))), signal }
    }
}

#[pymethods]
impl Pending {
    /// The outcome as JSON once there is one, and the progress reported since the last poll.
    fn poll(&self, py: Python<'_>) -> PyResult<(Option<String>, Vec<Report>)> {
        let outcome = py.detach(|| {
            let mut running = lock(&self.running);
            let future = running.as_mut().ok_or("the call has ended".to_owned())?;
            let Poll::Ready(outcome) =
                future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.signal.clone())))
            else {
                return Ok(None);
            };
            *running = None;
            serde_json::to_string(&outcome).map(Some).map_err(|error| error.to_string())
        });
        Ok((outcome.map_err(PyRuntimeError::new_err)?, std::mem::take(&mut lock(&self.signal.reports))))
    }

    /// The questions that the call has asked since the last look.
    fn questions(&self) -> Vec<Question> {
        std::mem::take(&mut lock(&self.signal.questions))
    }

    /// Cancels the call, if it is still running.
    fn close(&self, py: Python<'_>) {
        py.detach(|| *lock(&self.running) = None);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
