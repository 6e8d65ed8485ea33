//! The host's own threads, which keep its work off the embedder's executor.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Handle, Runtime};

use crate::error::{Error, ErrorKind};

/// Threads for name look-ups, and for logging calls that were turned away.
const BLOCKING_THREADS: usize = 2048;
/// Threads for the callbacks of all hosts. Each host holds its own to a lower bound.
const CALLBACK_THREADS: usize = 32_768;
/// The stack of a main thread, which is what an interpreter's guard against recursion assumes.
const CALLBACK_STACK: usize = 8 << 20;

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

/// Runs the embedder's code on a thread with a large stack. The pool is not that of [`background`], whose threads
/// wait for such code.
pub fn spawn_callback(work: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    static POOL: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_current_thread()
            .max_blocking_threads(CALLBACK_THREADS)
            .thread_stack_size(CALLBACK_STACK)
            .thread_name("toolmoat-callback")
            .build()
    });
    let pool = POOL.as_ref().map_err(cannot_start)?;
    // Tokio panics if the system refuses it a thread.
    let spawned = catch_unwind(AssertUnwindSafe(|| drop(pool.spawn_blocking(work))));
    spawned.map_err(|_| cannot_start(&io::ErrorKind::OutOfMemory.into()))
}

/// Starts a thread that nobody joins.
pub fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Result<Thread, Error> {
    let handle = thread::Builder::new().name(name.to_owned()).spawn(work).map_err(|error| cannot_start(&error))?;
    Ok(handle.thread().clone())
}

fn cannot_start(error: &io::Error) -> Error {
    Error::new(ErrorKind::System, format!("cannot start a thread: {error}; raise this user's process and file limits"))
}
