//! MCP on standard input and output, a JSON message to a line.
//!
//! The thread that reads a `tools/call` also runs it and writes its reply ([`direct`]), since handing it to another
//! thread and back would cost more than a small call does. If the call lasts, a second thread takes over the reading
//! ([`relay`]). Every other message goes to rmcp ([`session`]). The main thread waits for signals.

mod direct;
mod escape;
mod inbox;
mod list;
mod pipe;
mod relay;
mod session;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;
use toolmoat::Host;

use super::signals::Signals;
use super::{Server, Settings, stderr};
use crate::interrupt::local_runtime;
use inbox::Inbox;
use pipe::Outbox;

/// How long calls may go on once the input has ended: a script that pipes requests in still wants their replies.
const PARTING: Duration = Duration::from_secs(2);
/// How long rmcp has to write its last replies.
const LAST_REPLIES: Duration = Duration::from_millis(500);

/// Serves until the client leaves or a signal says to stop.
pub fn serve(host: Host, settings: Settings) -> io::Result<()> {
    let server = Server::new(host, settings, None);
    let runtime = local_runtime()?;
    let served = runtime.block_on(supervise(&server));
    runtime.shutdown_background();
    stderr::flush();
    served
}

async fn supervise(server: &Arc<Server>) -> io::Result<()> {
    let mut signals = Signals::watch()?;
    let outbox = Arc::new(Outbox::new());
    let (to_session, session_ended) = session::start(server.clone(), outbox.clone())?;
    let (reading, input_ended) = oneshot::channel();
    relay::start(Inbox::new(server.clone(), outbox.clone(), to_session, reading))?;

    let patience = tokio::select! {
        () = signals.until_stopped(server) => server.settings.drain,
        () = outbox.broken() => Duration::ZERO,
        _ = input_ended => if outbox.has_reader() { PARTING } else { Duration::ZERO },
    };
    signals.drain(server, patience).await;
    _ = timeout(LAST_REPLIES, session_ended).await;
    Ok(())
}
