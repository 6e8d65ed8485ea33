//! What the server knows of its client, and its own requests to it in the revisions that have a handshake.
//!
//! On stdio rmcp matches an answer to its request. Over HTTP the answer comes in a `POST` of its own, which rmcp without
//! sessions refuses, and rmcp would number the requests of every call from zero. So there a request gets a random id,
//! travels on the event stream of its call, and waits for its answer in [`PendingRequests`].

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, ClientCapabilities, ClientResult, RequestId,
    ServerJsonRpcMessage, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer, ServiceError};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use toolmoat_core::ambient;

use crate::calls::{self, RequestName, Session};
use crate::elicitation;
use crate::holder::Holder;

type Answer = Result<ClientResult, ErrorData>;

/// Ends the session id of a client that declared elicitation in its handshake, which no server remembers.
const SHOWS_FORMS: &str = "-elicitation";

/// The head of the HTTP request that carried a message. `None` on stdio.
pub fn http_head(context: &RequestContext<RoleServer>) -> Option<&http::request::Parts> {
    context.extensions.get()
}

/// The sender of a request that carried a conversation's token.
pub fn holder(context: &RequestContext<RoleServer>) -> Option<&Arc<Holder>> {
    http_head(context)?.extensions.get()
}

/// The id of that conversation.
pub fn conversation(context: &RequestContext<RoleServer>) -> Option<Arc<str>> {
    holder(context).map(|holder| holder.conversation().clone())
}

/// The `traceparent` of the HTTP request, and then that of the message, which is the closer parent.
pub fn traceparents(context: &RequestContext<RoleServer>) -> Vec<String> {
    /// Several times the length of any version so far.
    const MAX_LENGTH: usize = 512;
    let header = http_head(context).and_then(|head| head.headers.get("traceparent")?.to_str().ok());
    let both = header.into_iter().chain(context.meta.get_traceparent());
    both.filter(|value| value.len() <= MAX_LENGTH).map(str::to_owned).collect()
}

/// Whether a request's revision is one before 2026-07-28.
pub fn has_handshake(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

/// Whether the client of a request can put a form to its user.
pub fn shows_forms(context: &RequestContext<RoleServer>) -> bool {
    match http_head(context).filter(|_| has_handshake(context)) {
        Some(head) => calls::session(&head.headers).is_some_and(|session| session.ends_with(SHOWS_FORMS.as_bytes())),
        None => context.client_capabilities().is_some_and(|capabilities| elicitation::is_offered(&capabilities)),
    }
}

/// A session id for a client that shook hands over HTTP with these capabilities.
pub fn new_session(capabilities: &ClientCapabilities) -> Result<String, ErrorData> {
    Ok(random_id()? + if elicitation::is_offered(capabilities) { SHOWS_FORMS } else { "" })
}

/// Sends `request` to the client whose own request `context` describes, and waits for the answer. If `over` is
/// cancelled first, the client is told to drop the request.
///
/// This is for the revisions that [have a handshake](has_handshake).
pub async fn request(
    context: &RequestContext<RoleServer>,
    request: ServerRequest,
    over: &CancellationToken,
) -> Result<ClientResult, ServiceError> {
    if let Some(client) = http_head(context).and_then(|head| head.extensions.get::<HttpClient>()) {
        return client.request(request, over).await;
    }
    let mut sent = context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    match over.run_until_cancelled(&mut sent.rx).await {
        Some(answer) => answer.unwrap_or(Err(ServiceError::TransportClosed)),
        None => sent.cancel(None).await.and(Err(ServiceError::Cancelled { reason: None })),
    }
}

/// The requests over HTTP that have no answer yet.
#[derive(Clone, Default)]
pub struct PendingRequests(Arc<Mutex<HashMap<RequestName, oneshot::Sender<Answer>>>>);

impl PendingRequests {
    /// The way to the client of one HTTP request, and the messages to put on that request's event stream.
    pub fn client(&self, session: Session) -> (HttpClient, mpsc::Receiver<ServerJsonRpcMessage>) {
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
    session: Session,
    stream: mpsc::Sender<ServerJsonRpcMessage>,
}

impl HttpClient {
    async fn request(&self, request: ServerRequest, over: &CancellationToken) -> Result<ClientResult, ServiceError> {
        let id = RequestId::String(random_id().map_err(ServiceError::McpError)?.into());
        let name = RequestName { session: self.session.clone(), request: id.clone() };
        let (sender, answer) = oneshot::channel();
        self.pending.0.lock().insert(name.clone(), sender);
        let _entry = PendingEntry(&self.pending, name);
        self.send(ServerJsonRpcMessage::request(request, id.clone())).await?;
        tokio::select! {
            Ok(answer) = answer => answer.map_err(ServiceError::McpError),
            () = self.stream.closed() => Err(ServiceError::TransportClosed),
            () = over.cancelled() => {
                let notice = CancelledNotification::new(CancelledNotificationParam::new(Some(id), None));
                self.send(ServerJsonRpcMessage::notification(notice.into())).await?;
                Err(ServiceError::Cancelled { reason: None })
            }
        }
    }

    async fn send(&self, message: ServerJsonRpcMessage) -> Result<(), ServiceError> {
        self.stream.send(message).await.map_err(|_| ServiceError::TransportClosed)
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
pub fn random_id() -> Result<String, ErrorData> {
    ambient::random_bytes::<16>().map(hex::encode).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
