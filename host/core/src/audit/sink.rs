//! The embedder's own destination for audit records, and the threads that it runs on.
//!
//! Most records are written from a guest's small stack. A sink may need a deep one, or never return, so it runs on
//! another thread while the call waits for a bounded time.

use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::ambient;
use crate::context::POLL_INTERVAL;

/// How long a sink may take over one record, however far off the call's deadline is.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// Records that one sink may be working on. Each holds a thread, for ever if a blocking sink never returns.
const MAX_PENDING: usize = 4096;

/// Takes audit records. A closure with the signature of [`write`](Self::write) is a sink.
pub trait AuditSink: Send + Sync + 'static {
    /// Stores one record: a line of JSON, redacted and bounded, with the fields of the log file's records except
    /// `prev`. It runs on a thread of its own with a stack of 8 MiB, and may block.
    ///
    /// An error or a panic fails the call: the effect that was to be logged does not happen, and no result is
    /// returned. So does a sink that has not returned by the call's deadline.
    fn write(&self, record: &str) -> io::Result<()>;

    /// See [`InPlace`].
    #[doc(hidden)]
    fn runs_in_place(&self) -> bool {
        false
    }
}

impl<F: Fn(&str) -> io::Result<()> + Send + Sync + 'static> AuditSink for F {
    fn write(&self, record: &str) -> io::Result<()> {
        self(record)
    }
}

/// An [`AuditSink`] that is asynchronous. A closure that takes a `String` and returns a future is one.
pub trait AsyncAuditSink: Send + Sync + 'static {
    /// Stores one record, on the terms of [`AuditSink::write`]. The future is polled on a thread of its own, inside
    /// the host's Tokio runtime, and is dropped after a minute.
    fn write(&self, record: String) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send>>;
}

impl<F, W> AsyncAuditSink for F
where
    F: Fn(String) -> W + Send + Sync + 'static,
    W: Future<Output = io::Result<()>> + Send + 'static,
{
    fn write(&self, record: String) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send>> {
        Box::pin(self(record))
    }
}

/// A sink that is called on the guest's stack, which saves two thread switches for each record. It must neither
/// wait nor recurse.
pub struct InPlace<F>(pub F);

impl<F: AuditSink> AuditSink for InPlace<F> {
    fn write(&self, record: &str) -> io::Result<()> {
        self.0.write(record)
    }

    fn runs_in_place(&self) -> bool {
        true
    }
}

/// A sink of either kind, as a host holds it.
#[derive(Clone)]
pub struct Sink {
    writer: Writer,
    pending: Arc<Semaphore>,
    pub(super) keeps_file: bool,
}

#[derive(Clone)]
enum Writer {
    Blocking(Arc<dyn AuditSink>),
    Async(Arc<dyn AsyncAuditSink>),
}

impl Sink {
    /// Holds a sink that blocks.
    pub fn blocking(sink: Arc<dyn AuditSink>) -> Self {
        Self::new(Writer::Blocking(sink))
    }

    /// Holds a sink that returns a future.
    pub fn asynchronous(sink: Arc<dyn AsyncAuditSink>) -> Self {
        Self::new(Writer::Async(sink))
    }

    fn new(writer: Writer) -> Self {
        Self { writer, pending: Semaphore::new(MAX_PENDING).into(), keeps_file: false }
    }

    /// Says whether the policy's log file is written too.
    #[must_use]
    pub fn keep_file(self, keeps_file: bool) -> Self {
        Self { keeps_file, ..self }
    }

    /// Hands `record` over and waits. If `give_up` ends the wait, the error is `TimedOut`, and the sink works on.
    pub(super) fn write(&self, record: String, give_up: impl Fn(Duration) -> bool) -> io::Result<()> {
        if let Writer::Blocking(sink) = &self.writer
            && sink.runs_in_place()
        {
            return sink.write(&record);
        }
        let permit = self.pending.clone().try_acquire_owned();
        let permit = permit.map_err(|_| io::Error::other(format!("it has {MAX_PENDING} records still unfinished")))?;
        let runtime = ambient::background().map_err(io::Error::other)?;
        // A channel would park this thread, and so swallow a wake-up that was meant for the call's own future.
        let reply = Arc::new((Mutex::new(None), Condvar::new()));
        let (writer, sender) = (self.writer.clone(), reply.clone());
        let job = move || {
            let result = catch_unwind(AssertUnwindSafe(|| writer.write(record, runtime)));
            drop(permit);
            *sender.0.lock() = Some(result.unwrap_or_else(|_| Err(io::Error::other("it panicked"))));
            sender.1.notify_one();
        };
        ambient::spawn_callback(job).map_err(io::Error::other)?;

        let (began, mut result) = (Instant::now(), reply.0.lock());
        loop {
            if let Some(result) = result.take() {
                return result;
            }
            let waited = began.elapsed();
            if waited >= MAX_WAIT || give_up(waited) {
                return Err(too_slow(waited));
            }
            reply.1.wait_for(&mut result, POLL_INTERVAL);
        }
    }
}

impl Writer {
    fn write(self, record: String, runtime: &Handle) -> io::Result<()> {
        match self {
            Self::Blocking(sink) => {
                // The sink may spawn a task or block on a future.
                let _context = runtime.enter();
                sink.write(&record)
            }
            Self::Async(sink) => runtime.block_on(async {
                tokio::time::timeout(MAX_WAIT, sink.write(record)).await.unwrap_or_else(|_| Err(too_slow(MAX_WAIT)))
            }),
        }
    }
}

fn too_slow(waited: Duration) -> io::Error {
    io::Error::new(ErrorKind::TimedOut, format!("it had not taken a record after {:.1} seconds", waited.as_secs_f64()))
}
