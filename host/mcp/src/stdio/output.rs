//! Writes messages to the client, in order. Each is serialised once, into the buffer that is written.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::budget::{Budget, Charge};
use crate::event_loop::EventLoop;

/// A reply of this size fits the pipe in one write.
pub const BUFFER_SIZE: usize = 512 << 10;
/// A buffer that grew past this is shrunk after its write. Escaping reserves far more than it uses.
const KEPT_CAPACITY: usize = 4 * BUFFER_SIZE;

pub struct Output {
    descriptor: OwnedFd,
    /// The lines that the next write takes, and their charge.
    queued: Mutex<(Vec<u8>, Charge)>,
    budget: Arc<Budget>,
    line_queued: Notify,
    /// The bytes that are queued or being written.
    backlog: watch::Sender<usize>,
    broken: CancellationToken,
}

impl Output {
    /// Starts the task that writes.
    pub fn start(descriptor: OwnedFd, budget: &Arc<Budget>, event_loop: Arc<EventLoop>) -> Arc<Self> {
        // Only a pipe has a size, and a smaller one costs only time.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&descriptor, BUFFER_SIZE);
        let output = Arc::new(Self {
            descriptor,
            queued: Mutex::new((Vec::new(), budget.charge())),
            budget: budget.clone(),
            line_queued: Notify::new(),
            backlog: watch::Sender::new(0),
            broken: CancellationToken::new(),
        });
        event_loop.handle().spawn(output.clone().write_queued(event_loop.clone()));
        output
    }

    /// Queues the message that `encode` appends. The sender bounds the queue, with [`backlog_at_most`](Self::backlog_at_most).
    pub fn send(&self, encode: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>) -> serde_json::Result<()> {
        let (queued, charge) = &mut *self.queued.lock();
        let start = queued.len();
        encode(queued).inspect_err(|_| queued.truncate(start))?;
        queued.push(b'\n');
        charge.add_reply(queued.len() - start);
        self.backlog.send_if_modified(|backlog| {
            *backlog += queued.len() - start;
            // Nobody waits for the backlog to grow.
            false
        });
        self.line_queued.notify_one();
        Ok(())
    }

    /// Waits until no more than `bytes` are unwritten.
    pub async fn backlog_at_most(&self, bytes: usize) {
        _ = self.backlog.subscribe().wait_for(|backlog| *backlog <= bytes).await;
    }

    /// Waits until a write has failed.
    pub async fn broken(&self) {
        self.broken.cancelled().await;
    }

    /// Whether the other end is still open.
    pub fn has_reader(&self) -> bool {
        let mut watched = [PollFd::new(&self.descriptor, PollFlags::OUT)];
        _ = poll(&mut watched, Some(&Timespec::default()));
        !watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
    }

    /// A write is a blocking job, so a client that is slow to read can still cancel a call.
    async fn write_queued(self: Arc<Self>, event_loop: Arc<EventLoop>) {
        let mut lines = Vec::new();
        loop {
            self.line_queued.notified().await;
            let charge;
            (lines, charge) = std::mem::replace(&mut *self.queued.lock(), (lines, self.budget.charge()));
            let (output, length) = (self.clone(), lines.len());
            let write = move || {
                if output.write_all(&lines).is_err() {
                    output.broken.cancel();
                }
                lines.clear();
                lines.shrink_to(KEPT_CAPACITY);
                lines
            };
            lines = event_loop.run_blocking(write).await.unwrap_or_default();
            drop(charge);
            self.backlog.send_modify(|backlog| *backlog -= length);
        }
    }

    fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match rustix::io::write(&self.descriptor, bytes) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => bytes = &bytes[written..],
                Err(Errno::INTR) => {}
                // A parent may hand down a descriptor that does not block.
                Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&self.descriptor, PollFlags::OUT)], None),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
