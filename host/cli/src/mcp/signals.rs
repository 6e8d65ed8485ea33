//! The server's life, as signals steer it: SIGHUP reloads the policy, and SIGTERM or SIGINT starts the drain.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

use super::{Server, stderr};
use crate::interrupt::Interrupt;

/// How long cancelled calls have to clean up and write their audit records.
const CLEAN_UP: Duration = Duration::from_secs(2);

pub struct Signals {
    hangup: Signal,
    interrupt: Interrupt,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        Ok(Self { hangup: signal(SignalKind::hangup())?, interrupt: Interrupt::watch()? })
    }

    /// Reloads on each SIGHUP, and returns when the server is asked to stop.
    pub async fn until_stopped(&mut self, server: &Arc<Server>) {
        loop {
            tokio::select! {
                Some(()) = self.hangup.recv() => {
                    let server = server.clone();
                    tokio::task::spawn_blocking(move || server.reload());
                }
                () = self.interrupt.next() => return,
            }
        }
    }

    /// Refuses new calls, and gives the others `patience` to end. Then, or on another signal, it cancels them.
    pub async fn drain(&mut self, server: &Server, patience: Duration) {
        server.calls.close();
        server.closing.cancel();
        if server.calls.count() > 0 && !patience.is_zero() {
            let patience = humantime::format_duration(patience);
            stderr::note(format!("stopping; running calls have {patience} to end, or until another signal"));
        }
        tokio::select! {
            _ = timeout(patience, server.calls.ended()) => {}
            () = self.interrupt.next() => {}
        }
        let left = server.calls.count();
        if left > 0 {
            stderr::note(format!("cancelled the calls that were still running: {left}"));
            server.calls.cancel_all();
            _ = timeout(CLEAN_UP, server.calls.ended()).await;
        }
    }
}
