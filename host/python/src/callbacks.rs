//! Python functions as the host's audit sink, source of secrets and conversation store. An exception in one fails closed.

use std::io;

use pyo3::prelude::*;

pub struct Audit(pub Py<PyAny>);

impl toolmoat::AuditSink for Audit {
    fn write(&self, record: &str) -> io::Result<()> {
        attached(|py| self.0.call1(py, (record,)).map(drop))
    }
}

pub struct Secrets(pub Py<PyAny>);

impl toolmoat::SecretSource for Secrets {
    fn secret(&self, tenant: Option<&str>, name: &str) -> io::Result<Option<String>> {
        attached(|py| self.0.call1(py, (tenant, name))?.extract(py))
    }
}

pub struct Store(pub Py<PyAny>);

impl toolmoat::ConversationStore for Store {
    fn get(&self, key: &str) -> io::Result<Option<String>> {
        on_own_stack(|| attached(|py| self.0.call_method1(py, "get", (key,))?.extract(py)))?
    }

    fn compare_and_swap(&self, key: &str, old: Option<&str>, new: Option<&str>) -> io::Result<bool> {
        on_own_stack(|| attached(|py| self.0.call_method1(py, "compare_and_swap", (key, old, new))?.extract(py)))?
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        on_own_stack(|| attached(|py| self.0.call_method1(py, "keys", (prefix,))?.extract(py)))?
    }
}

fn attached<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    let result = Python::try_attach(|py| work(py).map_err(|error| io::Error::other(error.to_string())));
    result.unwrap_or_else(|| Err(io::Error::other("the interpreter is shutting down")))
}

/// The host calls back from the guest's small stack, which Python's guard against recursion knows nothing of.
pub fn on_own_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work)?;
        thread.join().map_err(|_| io::Error::other("the callback panicked"))
    })
}
