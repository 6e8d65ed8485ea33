//! From an HTTP request to its response: `/health`, and behind the guard `/metrics`, `/mcp` and the admin routes.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{HeaderMap, Method, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Frame, Incoming};
use rmcp::ErrorData;
use rmcp::model::{ClientCapabilities, ClientJsonRpcMessage, RequestId};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::admin::Admin;
use super::body::BodyReader;
use super::events;
use super::guard::{self, Guard, Refusal};
use super::reply;
use super::response::{Response, plain};
use crate::calls::{self, RequestName, SESSION_HEADER, Session};
use crate::client::{self, PendingRequests};
use crate::handler::Handler;
use crate::holder::Holder;
use crate::metrics::Metrics;
use crate::server::Server;
use crate::skim;

/// A handshake, a cancellation or a client's answer is smaller than this, so a larger message is taken for none of them.
const MAX_PEEK: usize = 64 << 10;
/// The size of a request's line and headers.
pub const MAX_HEAD: usize = 64 << 10;
const NOT_FOUND: &str = "not found; the routes are /mcp, /health and /metrics, and with `--admin-token-file` \
                         /conversations and /approvals\n";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Routes {
    pub server: Arc<Server>,
    guard: Guard,
    admin: Admin,
    bodies: BodyReader,
    pending: PendingRequests,
    protocol: Arc<StreamableHttpService<Handler, NeverSessionManager>>,
}

impl Routes {
    pub fn new(server: Arc<Server>, guard: Guard) -> Self {
        let handler = Handler(server.clone());
        let limit = server.max_request;
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(limit)
            // The guard checks `Host` for every route.
            .disable_allowed_hosts();
        let protocol = Arc::new(StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config));
        server.metrics.get_or_init(Metrics::new);
        let bodies = BodyReader::new(limit, server.budget.clone());
        Self { admin: Admin::new(server.clone()), server, guard, bodies, pending: PendingRequests::default(), protocol }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        // hyper's limit is on its buffer, which can grow past it in one read.
        let fields = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len());
        if fields.sum::<usize>() + request.uri().path_and_query().map_or(0, |path| path.as_str().len()) > MAX_HEAD {
            let error = ErrorData::invalid_request("limit: the headers are over 64 KiB", None);
            return self.refuse(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "size", error);
        }
        // Probes know no token and use any name, and this tells them nothing else.
        if request.uri().path() == "/health" {
            return match self.server.fault().await {
                None => page(request.method(), "text/plain", "ok\n".to_owned()),
                Some(fault) => plain(StatusCode::SERVICE_UNAVAILABLE, "text/plain", format!("{fault}\n")),
            };
        }
        if let Err(refusal) = self.guard.check_site(request.headers()) {
            return self.refuse_by_guard(&refusal);
        }
        let origin = request.headers().get(header::ORIGIN).cloned();
        let mut response = if request.method() == Method::OPTIONS && origin.is_some() {
            preflight(request.headers())
        } else {
            self.answer_own_site(request).await
        };
        if let Some(origin) = origin {
            response.headers_mut().extend([
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
                (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(SESSION_HEADER)),
                (header::VARY, HeaderValue::from_static("origin")),
            ]);
        }
        response
    }

    async fn answer_own_site(&self, request: Request<Incoming>) -> Response {
        let (path, headers) = (request.uri().path(), request.headers());
        if matches!(path, "/mcp" | "/mcp/") {
            return match self.holder(headers).await {
                Ok(holder) => self.message(request, holder).await,
                Err(refusal) => self.refuse_by_guard(&refusal),
            };
        }
        let is_admin = self.guard.has_admin() && Admin::serves(path);
        let checked = if is_admin { self.guard.check_admin(headers) } else { self.guard.check_operator(headers) };
        match (checked, path, self.server.metrics.get()) {
            (Err(refusal), ..) => self.refuse_by_guard(&refusal),
            _ if is_admin => self.admin.answer(request).await,
            (_, "/metrics", Some(metrics)) => {
                page(request.method(), OPEN_METRICS, metrics.render(self.server.calls.count()))
            }
            _ => plain(StatusCode::NOT_FOUND, "text/plain", NOT_FOUND),
        }
    }

    /// Who sends a request to `/mcp`. `None` is a client of the server's own conversation.
    async fn holder(&self, headers: &HeaderMap) -> Result<Option<Arc<Holder>>, Refusal> {
        let checked = self.guard.check_token(headers);
        if checked.is_ok() || !self.guard.has_admin() {
            return checked.map(|()| None);
        }
        let unknown = || {
            Refusal::token(
                "send a conversation's token in the header `Authorization: Bearer TOKEN`; once it has expired or its \
                 conversation has ended, get a new one",
            )
        };
        let holder = Holder::of(&self.server, guard::bearer(headers).ok_or_else(unknown)?).await.map_err(|error| {
            self.server.warn(&error);
            let (reason, message) = match error.is_store_failure() {
                true => ("store", "the store of conversations failed; try again shortly"),
                false => ("tenant", "this conversation's workspace cannot be used; the operator has been told why"),
            };
            Refusal { status: StatusCode::SERVICE_UNAVAILABLE, reason, message }
        })?;
        holder.ok_or_else(unknown).map(Some)
    }

    /// Revisions with a handshake cancel a call by a second request that names it. Request ids are unique only to one
    /// client, so each handshake is given a random session id to tell clients apart. It is stored nowhere.
    async fn message(&self, request: Request<Incoming>, mut holder: Option<Arc<Holder>>) -> Response {
        let (mut head, body) = request.into_parts();
        let (body, charge) = match self.bodies.read(body).await {
            Ok(read) => read,
            Err(failed) => return self.refuse(failed.status, failed.reason, *failed.error),
        };
        // A body can take a minute, in which the conversation may end or the policy change.
        if holder.as_ref().is_some_and(|holder| holder.is_stale(&self.server)) {
            holder = match self.holder(&head.headers).await {
                Ok(holder) => holder,
                Err(refusal) => return self.refuse_by_guard(&refusal),
            };
        }
        let peek = parse_small::<Peek>(&body).unwrap_or_default();
        let conversation = holder.as_ref().map(|holder| holder.conversation().clone());
        let session = Session { conversation, id: calls::session(&head.headers).unwrap_or_default() };
        if peek.method.is_none() && self.deliver_answer(session.clone(), &body) {
            return plain(StatusCode::ACCEPTED, "text/plain", "");
        }
        let (client, requests) = self.pending.client(session.clone());
        head.extensions.insert(client);
        if let Some(holder) = holder {
            head.extensions.insert(holder);
        }
        head.extensions.insert(Arc::new(charge));
        let (protocol, request) = (self.protocol.clone(), Request::from_parts(head, Full::new(body)));
        let response = async move { protocol.handle(request).await.map(BodyExt::boxed_unsync) };
        let (response, budget) = (events::merge(Box::pin(response), requests).await, self.server.budget.clone());
        let charge_frame = move |frame: Frame<Bytes>| frame.map_data(|bytes| reply::charged(bytes, &budget));
        // A mapped body has no known length, and would be sent in chunks.
        let length = response.body().size_hint().exact();
        let mut response = response.map(|body| body.map_frame(charge_frame).boxed_unsync());
        response.headers_mut().extend(length.map(|length| (header::CONTENT_LENGTH, length.into())));
        if !response.status().is_success() {
            return response;
        }
        match (peek.method.as_deref(), peek.params.request_id) {
            (Some("initialize"), _) => {
                let id = client::new_session(&peek.params.capabilities).ok().and_then(|id| id.try_into().ok());
                response.headers_mut().extend(id.map(|id| (header::HeaderName::from_static(SESSION_HEADER), id)));
            }
            (Some("notifications/cancelled"), Some(request)) => {
                self.server.calls.withdraw(RequestName { session, request });
            }
            _ => {}
        }
        response
    }

    /// Returns whether `body` answers a request that the server has sent in this session.
    fn deliver_answer(&self, session: Session, body: &[u8]) -> bool {
        let (id, answer) = match parse_small(body) {
            Some(ClientJsonRpcMessage::Response(response)) => (Some(response.id), Ok(response.result)),
            Some(ClientJsonRpcMessage::Error(error)) => (error.id, Err(error.error)),
            _ => return false,
        };
        id.is_some_and(|request| self.pending.answer(&RequestName { session, request }, answer))
    }

    fn refuse_by_guard(&self, refusal: &Refusal) -> Response {
        let mut response =
            self.refuse(refusal.status, refusal.reason, ErrorData::invalid_request(refusal.message, None));
        if refusal.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }

    fn refuse(&self, status: StatusCode, reason: &'static str, error: ErrorData) -> Response {
        self.count_refusal(reason);
        let mut response = plain(status, "application/json", skim::refusal(None, error).to_string());
        // Otherwise a client with no token could keep its place among the connections for ever.
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        response
    }

    pub fn count_refusal(&self, reason: &'static str) {
        if let Some(metrics) = self.server.metrics.get() {
            metrics.count_refusal(reason);
        }
    }
}

/// The parts of a message that the routes act on, beside rmcp.
#[derive(Default, Deserialize)]
struct Peek {
    method: Option<String>,
    #[serde(default)]
    params: PeekParams,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PeekParams {
    request_id: Option<RequestId>,
    #[serde(default)]
    capabilities: ClientCapabilities,
}

fn parse_small<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    (body.len() <= MAX_PEEK).then(|| serde_json::from_slice(body).ok()).flatten()
}

fn preflight(headers: &HeaderMap) -> Response {
    let mut response = plain(StatusCode::NO_CONTENT, "text/plain", "");
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    if let Some(wanted) = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    response
}

fn page(method: &Method, media_type: &'static str, text: String) -> Response {
    if matches!(*method, Method::GET | Method::HEAD) {
        return plain(StatusCode::OK, media_type, text);
    }
    let mut response = plain(StatusCode::METHOD_NOT_ALLOWED, "text/plain", "use GET\n");
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
    response
}
