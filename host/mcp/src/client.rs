//! Requests from the server to its client, in the revisions that have a handshake.
//!
//! On stdio rmcp matches an answer to its request. Over HTTP the answer comes in a `POST` of its own, which rmcp without
//! sessions refuses, and rmcp would number the requests of every call from zero. So there a request gets a random id,
//! travels on the event stream of its call, and waits for its answer in [`PendingRequests`].

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ring::rand::{SystemRandom, generate};
use rmcp::model::{ClientResult, RequestId, ServerJsonRpcMessage, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServiceError};
use tokio::sync::{mpsc, oneshot};

use crate::calls::RequestName;

type Answer = Result<ClientResult, ErrorData>;

/// Sends `request` to the client whose own request `context` describes, and waits for the answer. The caller sets the
/// time limit, by dropping the future.
///
/// This fails under revision 2026-07-28, in which a handler returns an input-required result instead.
#[cfg_attr(not(test), expect(dead_code, reason = "no tool asks the client anything"))]
pub async fn request(
    context: &RequestContext<RoleServer>,
    request: ServerRequest,
) -> Result<ClientResult, ServiceError> {
    let has_handshake = context.protocol_version().is_none_or(|version| version.has_initialize());
    let head = context.extensions.get::<http::request::Parts>();
    match head.and_then(|head| head.extensions.get::<HttpClient>()) {
        Some(client) if has_handshake => client.request(request).await,
        _ => context.peer.send_request(request).await,
    }
}

/// The requests over HTTP that have no answer yet.
#[derive(Clone, Default)]
pub struct PendingRequests(Arc<Mutex<HashMap<RequestName, oneshot::Sender<Answer>>>>);

impl PendingRequests {
    /// The way to the client of one HTTP request, and the messages to put on that request's event stream.
    pub fn client(&self, session: Vec<u8>) -> (HttpClient, mpsc::Receiver<ServerJsonRpcMessage>) {
        let (stream, messages) = mpsc::channel(1);
        (HttpClient { pending: self.clone(), session, stream }, messages)
    }

    /// Returns whether a request was waiting for this answer.
    pub fn answer(&self, name: &RequestName, answer: Answer) -> bool {
        self.0.lock().remove(name).is_some_and(|waiting| waiting.send(answer).is_ok())
    }
}

#[derive(Clone)]
pub struct HttpClient {
    pending: PendingRequests,
    session: Vec<u8>,
    stream: mpsc::Sender<ServerJsonRpcMessage>,
}

impl HttpClient {
    async fn request(&self, request: ServerRequest) -> Result<ClientResult, ServiceError> {
        let no_id = || ServiceError::McpError(ErrorData::internal_error("the system gave no random bytes", None));
        let id = RequestId::String(random_id().ok_or_else(no_id)?.into());
        let name = RequestName { session: self.session.clone(), request: id.clone() };
        let (sender, answer) = oneshot::channel();
        self.pending.0.lock().insert(name.clone(), sender);
        let _entry = PendingEntry(&self.pending, name);
        self.stream
            .send(ServerJsonRpcMessage::request(request, id))
            .await
            .map_err(|_| ServiceError::TransportClosed)?;
        tokio::select! {
            Ok(answer) = answer => answer.map_err(ServiceError::McpError),
            () = self.stream.closed() => Err(ServiceError::TransportClosed),
        }
    }
}

/// Removes a request from the table on drop, so that a late answer is refused.
struct PendingEntry<'a>(&'a PendingRequests, RequestName);

impl Drop for PendingEntry<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

/// An id that no other client can guess.
pub fn random_id() -> Option<String> {
    let random: [u8; 16] = generate(&SystemRandom::new()).ok()?.expose();
    Some(hex::encode(random))
}
