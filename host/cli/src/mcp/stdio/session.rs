//! rmcp's side of the conversation, on a thread of its own: a client that stops reading stalls it, and not the signals.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::{mpsc, oneshot};

use super::list;
use super::pipe::Outbox;
use crate::mcp::Server;
use crate::mcp::handler::Handler;

/// Messages that wait for rmcp. Past this, the input is not read.
const MAX_WAITING: usize = 16;

/// Gives the way to send rmcp a message, and an event for when it has sent its last.
pub fn start(
    server: Arc<Server>,
    outbox: Arc<Outbox>,
) -> io::Result<(mpsc::Sender<ClientJsonRpcMessage>, oneshot::Receiver<()>)> {
    let (sender, messages) = mpsc::channel(MAX_WAITING);
    let (running, ended) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    std::thread::Builder::new().name("session".to_owned()).spawn(move || {
        runtime.block_on(converse(server.clone(), Link { server, messages, outbox }));
        _ = running.send(());
    })?;
    Ok((sender, ended))
}

async fn converse(server: Arc<Server>, link: Link) {
    let mut reloaded = server.reloaded.subscribe();
    // This fails only if the input ends before the first request.
    let Ok(session) = Handler(server).serve(link).await else { return };
    let peer = session.peer().clone();
    // A client without a handshake hears of changes only if it subscribes.
    if peer.peer_info().is_some() {
        tokio::spawn(async move {
            while reloaded.changed().await.is_ok() && peer.notify_tool_list_changed().await.is_ok() {}
        });
    }
    _ = session.waiting().await;
}

struct Link {
    server: Arc<Server>,
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    outbox: Arc<Outbox>,
}

impl Transport<RoleServer> for Link {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        match list::filled(&message, &self.server.host.load_full()) {
            Some(list) => self.outbox.send(&list),
            None => self.outbox.send(&message),
        }
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let drained = async {
            self.server.closing.cancelled().await;
            self.server.calls.ended().await;
        };
        tokio::select! {
            biased;
            message = self.messages.recv() => message,
            () = drained => None,
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
