//! [`HttpClient`]: where a request enters, and is judged on all that is known before its body.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use http::header::CONTENT_LENGTH;
use http::{HeaderMap, HeaderName, Method, Request, Response, Uri};
use http_body::Body as _;
use tokio::sync::Semaphore;
use toolmoat_policy::Denial;
use toolmoat_policy::http::{self as policy, Grant, Permit};
use url::Url;

use super::budget::{MAX_OPEN, Share, Usage};
use super::error::HttpError;
use super::issued::Issued;
use super::response::Body;
use super::scan;
use super::send::{Exchange, LARGE, block_in_place_if};
use super::table::Egress;
use crate::gate::Gate;
use crate::outcome::LimitKind;

/// Bytes in one URL.
pub const MAX_URL: usize = 32 << 10;

/// One call's use of the network.
pub struct HttpClient {
    gate: Arc<Gate>,
    egress: Arc<Egress>,
    usage: Usage,
    issued: Arc<Issued>,
    /// The rules of a command. A component has those of its table.
    command_rules: Option<Grant>,
    decoders: Option<Arc<Semaphore>>,
}

impl HttpClient {
    /// A client for the requests that the table of `gate` grants.
    pub fn new(gate: Arc<Gate>, egress: Arc<Egress>) -> Self {
        Self { gate, egress, usage: Usage::default(), issued: Arc::default(), command_rules: None, decoders: None }
    }

    /// A client for the requests of a command whose rule grants `rules`.
    ///
    /// An install makes thousands of requests and large downloads. So `requests` does not bound these, beyond the bound
    /// on a call's effects, and `file_size` takes the place of `response`.
    pub fn for_command(gate: Arc<Gate>, egress: Arc<Egress>, rules: Grant) -> Self {
        Self {
            command_rules: Some(rules),
            decoders: Some(Semaphore::new(MAX_OPEN as usize).into()),
            ..Self::new(gate, egress)
        }
    }

    /// [`send`](Self::send), from a task of the runtime that drives every call's sockets.
    pub(crate) fn send_from_task(
        &self,
        request: Request<Body>,
    ) -> Result<impl Future<Output = Result<Response<Body>, HttpError>> + Send + use<>, HttpError> {
        let head: usize = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
        let head = head + request.uri().path_and_query().map_or(0, |path| path.as_str().len());
        block_in_place_if(self.gate.may_block() || head > LARGE / 4, || self.send(request))
    }

    /// Judges the head of `request` at once, so that a tool cannot keep a denial out of the log by dropping it. The
    /// future does the rest. The request may carry [`Timeouts`](super::Timeouts) among its extensions.
    pub fn send(
        &self,
        request: Request<Body>,
    ) -> Result<impl Future<Output = Result<Response<Body>, HttpError>> + Send + use<>, HttpError> {
        let (head, body) = request.into_parts();
        let (written, url) = parse_url(&head.uri)?;
        let permit =
            self.decide(&head.method, &written, url, &head.headers).map_err(|denial| self.gate.deny(denial))?;
        if body.is_end_stream() && declares_body(&head.headers) {
            return Err(HttpError::BodyMissing);
        }
        let exchange = Exchange {
            gate: self.gate.clone(),
            egress: self.egress.clone(),
            timeouts: head.extensions.get().copied().unwrap_or_default(),
            headers: head.headers,
            decoders: self.decoders.clone(),
            issued: self.issued.clone(),
            signature: None,
            slot: self.take_slot()?,
            buffered: self.usage.held.share(),
        };
        Ok(exchange.run(permit, body))
    }

    fn decide(&self, method: &Method, written: &str, url: Url, headers: &HeaderMap) -> Result<Permit, Denial> {
        let names: Vec<&str> = headers.keys().map(HeaderName::as_str).collect();
        let is_redirect_target = self.issued.is_redirect_target(&url);
        let request =
            policy::Request { method: method.as_str(), url, headers: &names, has_body: declares_body(headers) };
        let permit = policy::decide(self.command_rules.as_ref().unwrap_or(&self.gate.config().http), request)?;
        if !permit.rule().allow_credentials {
            let redactor = self.gate.context().redactor();
            // A declared secret or a match of the policy's patterns never leaves, whoever spelt it.
            let narrower = is_redirect_target.then(|| redactor.without_shapes());
            scan::url(narrower.as_ref().unwrap_or(redactor), written, &permit)?;
            let without_cookies = self.issued.without_own_cookies(permit.url(), headers);
            let headers = without_cookies.as_ref().unwrap_or(headers);
            scan::headers(redactor, headers).map_err(|finding| scan::carries(&permit, &finding))?;
        }
        Ok(permit)
    }

    fn take_slot(&self) -> Result<Share, HttpError> {
        let context = self.gate.context();
        let (most, mut slot) = (context.limits().requests, self.usage.open.share());
        let message = if self.command_rules.is_some() {
            // The proxy bounds its connections, each of which has one request under way.
            return Ok(slot);
        } else if self.usage.sent.fetch_add(1, Relaxed) >= most {
            format!("a call may send {most} requests; send fewer, or raise `[limits] requests`")
        } else if slot.grow(1) > MAX_OPEN {
            format!("a call may have {MAX_OPEN} requests under way; finish or drop one before the next")
        } else {
            return Ok(slot);
        };
        Err(HttpError::limit(context, LimitKind::Requests, message))
    }
}

/// The URL as the tool wrote it, and as it is judged.
fn parse_url(uri: &Uri) -> Result<(String, Url), HttpError> {
    let written = uri.to_string();
    if written.len() > MAX_URL {
        return Err(HttpError::UrlTooLong);
    }
    let url = Url::parse(&written).map_err(|_| HttpError::Url)?;
    Ok((written, url))
}

fn declares_body(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_LENGTH).is_some_and(|length| length.as_bytes().iter().any(|digit| *digit != b'0'))
}
