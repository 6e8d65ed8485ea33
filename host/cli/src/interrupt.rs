//! SIGINT and SIGTERM as events, so that a call can end in order and leave its audit record.

use std::io;

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Interrupt([Signal; 2]);

impl Interrupt {
    /// From here on, neither signal ends the process. This needs a runtime's context.
    pub fn watch() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    /// Waits for either signal.
    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// A runtime that starts no thread of its own.
pub fn local_runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
