//! From an HTTP request to its response: `/health`, and behind the guard `/metrics` and `/mcp`.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{HeaderMap, Method, Request, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use ring::rand::{SystemRandom, generate};
use rmcp::ErrorData;
use rmcp::model::RequestId;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;

use super::body::Bodies;
use super::guard::{Guard, Refusal};
use crate::mcp::calls::Name;
use crate::mcp::handler::Handler;
use crate::mcp::{Server, skim};

const SESSION: &str = "mcp-session-id";
/// A handshake or a cancellation is smaller than this, so a larger message is not searched for either.
const MAX_PEEK: usize = 64 << 10;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub struct Routes {
    pub server: Arc<Server>,
    guard: Guard,
    bodies: Bodies,
    protocol: StreamableHttpService<Handler, NeverSessionManager>,
}

impl Routes {
    pub fn new(server: Arc<Server>, guard: Guard) -> Self {
        let limit = server.settings.max_request;
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(limit)
            // The guard checks `Host` for every route.
            .disable_allowed_hosts();
        let shared = server.clone();
        let protocol = StreamableHttpService::new(move || Ok(Handler(shared.clone())), Arc::default(), config);
        Self { server, guard, bodies: Bodies::new(limit), protocol }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        // Probes know no token and use any name, and this tells them nothing else.
        if request.uri().path() == "/health" {
            return page(request.method(), "text/plain", "ok\n".to_owned());
        }
        if let Err(refusal) = self.guard.check_site(request.headers()) {
            return self.turn_away(&refusal);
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
                (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(SESSION)),
                (header::VARY, HeaderValue::from_static("origin")),
            ]);
        }
        response
    }

    async fn answer_own_site(&self, request: Request<Incoming>) -> Response {
        if let Err(refusal) = self.guard.check_token(request.headers()) {
            let mut response = self.turn_away(&refusal);
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return response;
        }
        match (request.uri().path(), &self.server.metrics) {
            ("/mcp" | "/mcp/", _) => self.message(request).await,
            ("/metrics", Some(metrics)) => {
                page(request.method(), OPEN_METRICS, metrics.render(self.server.calls.count()))
            }
            _ => plain(StatusCode::NOT_FOUND, "text/plain", "not found; the routes are /mcp, /health and /metrics\n"),
        }
    }

    /// Revisions with a handshake cancel a call by a second request that names it. Request ids are unique only to one
    /// client, so each handshake is given a random session id to tell clients apart. It is stored nowhere.
    async fn message(&self, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let (body, _share) = match self.bodies.read(body).await {
            Ok(read) => read,
            Err(unread) => return self.refuse(unread.status, unread.reason, *unread.error),
        };
        let peek = Peek::at(&body);
        let session = session(&head.headers);
        let mut response = self.protocol.handle(Request::from_parts(head, Full::new(body))).await;
        if !response.status().is_success() {
            return response;
        }
        match (peek.method.as_str(), session, peek.params.request_id) {
            ("initialize", ..) => _ = new_session().map(|id| response.headers_mut().insert(SESSION, id)),
            ("notifications/cancelled", Some(session), Some(request)) => {
                self.server.calls.withdraw(Name { session, request });
            }
            _ => {}
        }
        response
    }

    fn turn_away(&self, refusal: &Refusal) -> Response {
        self.refuse(refusal.status, refusal.reason, ErrorData::invalid_request(refusal.message, None))
    }

    fn refuse(&self, status: StatusCode, reason: &'static str, error: ErrorData) -> Response {
        self.count_refusal(reason);
        let mut response = plain(status, "application/json", skim::refusal(None, error).to_string());
        // Otherwise a client with no token could keep its place among the connections for ever.
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        response
    }

    pub fn count_refusal(&self, reason: &'static str) {
        if let Some(metrics) = &self.server.metrics {
            metrics.count_refusal(reason);
        }
    }
}

#[derive(Default, Deserialize)]
struct Peek {
    method: String,
    #[serde(default)]
    params: PeekParams,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PeekParams {
    request_id: Option<RequestId>,
}

impl Peek {
    fn at(body: &[u8]) -> Self {
        (body.len() <= MAX_PEEK).then(|| serde_json::from_slice(body).ok()).flatten().unwrap_or_default()
    }
}

/// The session id that a request carries.
pub fn session(headers: &HeaderMap) -> Option<Vec<u8>> {
    headers.get(SESSION).filter(|id| !id.is_empty()).map(|id| id.as_bytes().to_vec())
}

fn new_session() -> Option<HeaderValue> {
    let random: [u8; 16] = generate(&SystemRandom::new()).ok()?.expose();
    HeaderValue::try_from(hex::encode(random)).ok()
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

fn plain(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
