//! MCP on standard input and output, a JSON message to a line.
//!
//! rmcp, the handler and the [`transport`] run on one [`EventLoop`]. A call that has no other beside it is read, run and
//! answered on one thread.

mod encode;
mod input;
mod output;
mod parse;
mod transport;

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::event_loop::EventLoop;
use crate::handler::Handler;
use crate::server::Server;
use input::Input;
use output::Output;
use transport::LineTransport;

/// How long calls may go on once the input has ended: a script that pipes requests in still wants their replies.
const AFTER_INPUT: Duration = Duration::from_secs(2);
/// How long the client has to read its last replies.
const LAST_REPLIES: Duration = Duration::from_secs(4);

/// A server's session on standard input and output. It runs on threads of its own, which last as long as the process.
pub struct Stdio {
    output: Arc<Output>,
    input_ended: CancellationToken,
    session: JoinHandle<()>,
}

impl Stdio {
    /// Starts serving. Nothing else may use standard input or output from here on.
    pub fn start(server: &Arc<Server>) -> io::Result<Self> {
        let (input, output) = (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
        let event_loop = EventLoop::start()?;
        let _runtime = event_loop.handle().enter();
        let (output, input_ended) =
            (Output::start(output, &server.budget, event_loop.clone()), CancellationToken::new());
        let input = Input::new(input, server.max_request, input_ended.clone());
        let transport = LineTransport::new(server.clone(), event_loop.clone(), input, output.clone());
        let session = tokio::spawn(run_session(server.clone(), transport));
        Ok(Self { output, input_ended, session })
    }

    /// Waits until the client has closed either stream, and gives the time for which its calls should still go on.
    pub async fn client_left(&self) -> Duration {
        tokio::select! {
            () = self.output.broken() => Duration::ZERO,
            () = self.input_ended.cancelled() => if self.output.has_reader() { AFTER_INPUT } else { Duration::ZERO },
        }
    }

    /// Waits a few seconds at most for the last replies to be written. Call it after [`Server::close`], once the calls have ended.
    pub async fn finish(self) {
        let written = async {
            _ = self.session.await;
            self.output.backlog_at_most(0).await;
        };
        _ = timeout(LAST_REPLIES, written).await;
    }
}

async fn run_session(server: Arc<Server>, transport: LineTransport) {
    let mut reloaded = server.reloaded.subscribe();
    // This fails only if the server closes before the first request.
    let Ok(session) = Handler(server).serve(transport).await else { return };
    let peer = session.peer().clone();
    // A client without a handshake hears of changes only if it subscribes.
    if peer.peer_info().is_some() {
        tokio::spawn(async move {
            while reloaded.changed().await.is_ok() && peer.notify_tool_list_changed().await.is_ok() {}
        });
    }
    _ = session.waiting().await;
}
