//! The routes for the operator's back end: `/conversations` and `/approvals`. The guard has checked the admin token.

mod forms;

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};
use toolmoat::{Error, ErrorKind};

use super::body::BodyReader;
use super::response::{Response, plain};
use crate::budget::Budget;
use crate::server::Server;

const MAX_BODY: usize = 256 << 10;
/// Approvals in one reply. Each may show 64 KiB.
const MAX_LISTED: usize = 500;

/// A request that was not carried out.
struct Failure(StatusCode, String);

pub struct Admin {
    server: Arc<Server>,
    /// With a budget of its own, so that clients who fill theirs cannot lock the operator out.
    bodies: BodyReader,
}

impl Admin {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, bodies: BodyReader::new(MAX_BODY, Budget::new(MAX_BODY)) }
    }

    /// Whether `path` is at or beneath one of these routes.
    pub fn serves(path: &str) -> bool {
        matches!(split(path).0, "conversations" | "approvals")
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let (collection, id) = split(head.uri.path());
        let allowed = match (collection, id) {
            ("conversations", Some(_)) => "DELETE",
            ("approvals", None) => "GET",
            _ => "POST",
        };
        let answered = match (collection, id.map(str::to_owned)) {
            _ if head.method != allowed => Err(Failure(StatusCode::METHOD_NOT_ALLOWED, format!("use {allowed}"))),
            _ if head.method != Method::GET && head.uri.query().is_some_and(|query| !query.is_empty()) => {
                Err(bad_request("this route takes no query; send its keys as JSON in the body"))
            }
            ("conversations", None) => self.begin(body).await,
            ("conversations", Some(id)) => self.end(id).await,
            (_, None) => self.list(head.uri.query().unwrap_or_default()).await,
            (_, Some(id)) => self.decide(id, body).await,
        };
        let mut response = answered
            .unwrap_or_else(|Failure(status, message)| reply(status, &json!({ "error": { "message": message } })));
        response.headers_mut().extend([
            (header::ALLOW, HeaderValue::from_static(allowed)),
            (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
        ]);
        response
    }

    async fn begin(&self, body: Incoming) -> Result<Response, Failure> {
        let forms::NewConversation { terms, vars, ttl } =
            forms::new_conversation(&self.read(body).await?).map_err(bad_request)?;
        let issue = move |server: &Server| server.catalog.load_full().tokens.issue(terms, &vars, ttl);
        Ok(reply(StatusCode::CREATED, &json!(self.run(StatusCode::BAD_REQUEST, issue).await?)))
    }

    async fn end(&self, id: String) -> Result<Response, Failure> {
        let end = move |server: &Server| {
            let ended = server.catalog.load_full().tokens.end(&id);
            server.calls.cancel_conversation(&id);
            ended
        };
        if !self.run(StatusCode::NOT_FOUND, end).await? {
            let message = "no conversation has this id: it was ended, or has expired";
            return Err(Failure(StatusCode::NOT_FOUND, message.to_owned()));
        }
        Ok(plain(StatusCode::NO_CONTENT, "application/json", ""))
    }

    async fn list(&self, query: &str) -> Result<Response, Failure> {
        let forms::Filter { tenant, conversation } = forms::filter(query).map_err(bad_request)?;
        let list = move |server: &Server| {
            server.catalog.load_full().tokens.approvals(tenant.as_deref(), conversation.as_deref(), MAX_LISTED)
        };
        Ok(reply(StatusCode::OK, &json!(self.run(StatusCode::BAD_REQUEST, list).await?)))
    }

    async fn decide(&self, id: String, body: Incoming) -> Result<Response, Failure> {
        let approved = forms::decision(&self.read(body).await?).map_err(bad_request)?;
        let decided = json!({ "id": id, "decision": if approved { "approved" } else { "rejected" } });
        let decide = move |server: &Server| {
            let host = server.catalog.load().host.clone();
            if approved { host.approve(&id) } else { host.reject(&id) }
        };
        self.run(StatusCode::NOT_FOUND, decide).await?;
        Ok(reply(StatusCode::OK, &decided))
    }

    async fn read(&self, body: Incoming) -> Result<Bytes, Failure> {
        self.bodies.read(body).await.map(|(bytes, _)| bytes).map_err(|failed| match failed.status {
            StatusCode::PAYLOAD_TOO_LARGE => Failure(failed.status, "limit: the body is over 256 KiB".to_owned()),
            status => Failure(status, failed.error.message.into_owned()),
        })
    }

    /// `refused` is the status of an error that the request itself caused.
    async fn run<T: Send + 'static>(
        &self,
        refused: StatusCode,
        work: impl FnOnce(&Server) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        self.server.with_store(work).await.map_err(|error| {
            let is_ours = error.is_store_failure() || matches!(error.kind(), ErrorKind::Audit | ErrorKind::System);
            Failure(if is_ours { StatusCode::SERVICE_UNAVAILABLE } else { refused }, error.to_string())
        })
    }
}

/// The first segment of a path, and the rest if there is any.
fn split(path: &str) -> (&str, Option<&str>) {
    let path = path.strip_prefix('/').unwrap_or(path);
    let path = path.strip_suffix('/').unwrap_or(path);
    path.split_once('/').map_or((path, None), |(collection, id)| (collection, Some(id)))
}

fn bad_request(message: impl Display) -> Failure {
    Failure(StatusCode::BAD_REQUEST, message.to_string())
}

fn reply(status: StatusCode, body: &Value) -> Response {
    plain(status, "application/json", format!("{body}\n"))
}
