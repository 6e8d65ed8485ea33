//! The server's life, as signals steer it: SIGHUP reloads the policy, and SIGTERM or SIGINT starts the drain.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;
use toolmoat_mcp::Server;

use super::stderr;
use crate::interrupt::Interrupt;
use crate::{global, output};

/// How long cancelled calls have to clean up and write their audit records.
const CLEAN_UP: Duration = Duration::from_secs(2);

pub struct Signals {
    hangup: Signal,
    interrupt: Interrupt,
    /// The policy to read again on SIGHUP. `None` stands for the embedded default.
    policy: Option<PathBuf>,
}

impl Signals {
    pub fn watch(policy: Option<PathBuf>) -> io::Result<Self> {
        Ok(Self { hangup: signal(SignalKind::hangup())?, interrupt: Interrupt::watch()?, policy })
    }

    /// Reloads on each SIGHUP, and returns when the server is asked to stop.
    pub async fn until_stopped(&mut self, server: &Arc<Server>) {
        loop {
            tokio::select! {
                Some(()) = self.hangup.recv() => {
                    let (server, policy) = (server.clone(), self.policy.clone());
                    tokio::task::spawn_blocking(move || reload(&server, policy.as_deref()));
                }
                () = self.interrupt.next() => return,
            }
        }
    }

    /// Refuses new calls, and gives the others `grace` to end. Then, or on another signal, it cancels them.
    pub async fn drain(&mut self, server: &Server, grace: Duration) {
        server.close();
        if server.calls_in_flight() > 0 && !grace.is_zero() {
            let grace = humantime::format_duration(grace);
            stderr::note(format!("stopping; running calls have {grace} to end, or until another signal"));
        }
        tokio::select! {
            _ = timeout(grace, server.calls_ended()) => {}
            () = self.interrupt.next() => {}
        }
        let left = server.calls_in_flight();
        if left > 0 {
            stderr::note(format!("cancelled the calls that were still running: {left}"));
            server.cancel_calls();
            _ = timeout(CLEAN_UP, server.calls_ended()).await;
        }
    }
}

fn reload(server: &Server, policy: Option<&Path>) {
    match server.reload(|| global::load(policy).map(Into::into)) {
        Ok(()) => stderr::note("reloaded the policy"),
        Err(error) => {
            let message = format!("the new policy does not load, so the old one stays in force: {error}");
            stderr::remark(output::BAD, "error", message);
        }
    }
}
