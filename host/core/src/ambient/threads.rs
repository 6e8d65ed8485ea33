//! The host's own threads, which keep its work off the embedder's executor.

use std::io;
use std::sync::LazyLock;
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Handle, Runtime};

use crate::error::{Error, ErrorKind};

/// Threads for name look-ups, and for logging calls that were turned away.
const BLOCKING_THREADS: usize = 2048;

/// The runtime that drives sockets and timers for every call.
pub fn background() -> Result<&'static Handle, Error> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        let workers = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
        Builder::new_multi_thread()
            .worker_threads(workers)
            .max_blocking_threads(BLOCKING_THREADS)
            .thread_name("toolmoat")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref().map(Runtime::handle).map_err(cannot_start)
}

/// Starts a thread that nobody joins.
pub fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Result<Thread, Error> {
    let handle = thread::Builder::new().name(name.to_owned()).spawn(work).map_err(|error| cannot_start(&error))?;
    Ok(handle.thread().clone())
}

fn cannot_start(error: &io::Error) -> Error {
    Error::new(ErrorKind::System, format!("cannot start a thread: {error}; raise this user's process and file limits"))
}
