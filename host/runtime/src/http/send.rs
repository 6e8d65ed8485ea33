//! One admitted request, in order: gather its body, search it, resolve its host, judge the addresses, audit, send.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::client::legacy::connect::capture_connection;
use toolmoat_policy::http::{Hosts, Permit, Route, is_localhost};
use toolmoat_policy::{Capability, Denial};
use url::Position;
use wasmtime_wasi_http::{Error as Code, RequestOptions, WasiBody};

use super::budget::Share;
use super::fault::Fault;
use super::pool::{self, Client};
use super::response::{self, Reading};
use super::{headers, scan};
use crate::call::{Effect, Scope, Stop, size};

/// A body of this size is slow to search.
const LARGE: usize = 64 << 10;

pub(super) struct Exchange {
    pub(super) scope: Arc<Scope>,
    pub(super) headers: HeaderMap,
    pub(super) options: RequestOptions,
    /// Its place among the requests under way.
    pub(super) slot: Share,
    /// The bytes of its body.
    pub(super) held: Share,
}

impl Exchange {
    pub(super) async fn run(mut self, permit: Permit, body: Option<WasiBody>) -> Result<Response<WasiBody>, Code> {
        let body = self.gather(body).await?;
        let permit = self.judge_body(permit, &body)?;
        self.count(&permit)?;
        let route = self.route(permit).await?;

        let (scope, permit) = (self.scope.clone(), route.permit());
        let guarded = scope.entry().http.sends_secrets_to(permit.url());
        let response =
            self.send(&route, body, guarded).await.map_err(|fault| fail(&scope, &permit.target(), &fault))?;
        let reading = Reading { target: permit.target(), guarded, patience: self.options.between_bytes_timeout };
        response::open(scope, response, reading, self.slot)
    }

    /// The whole body. Its trailers are dropped.
    async fn gather(&mut self, body: Option<WasiBody>) -> Result<Bytes, Code> {
        let (Some(mut body), mut bytes) = (body, BytesMut::new()) else { return Ok(Bytes::new()) };
        let limits = *self.scope.limits();
        while let Some(frame) = body.frame().await {
            let Ok(piece) = frame?.into_data() else { break };
            if self.held.grow(piece.len() as u64) > limits.request {
                let text = format!(
                    "the bodies of the requests under way may hold {}; send less, or raise `[limits] request`",
                    size(limits.request)
                );
                return Err(spent(&self.scope, text, Code::HttpRequestBodySize(Some(limits.request))));
            }
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes.freeze())
    }

    fn judge_body(&self, permit: Permit, body: &Bytes) -> Result<Permit, Code> {
        if body.is_empty() {
            return Ok(permit);
        }
        let permit = permit.with_body().map_err(|denial| self.deny(denial))?;
        if !permit.rule().allow_credentials {
            let search = || scan::body(self.scope.redactor(), &self.headers, body, self.scope.limits().request);
            let slow = body.len() > LARGE || self.headers.contains_key(http::header::CONTENT_ENCODING);
            aside(slow, search).map_err(|finding| self.deny(scan::carries(&permit, &finding)))?;
        }
        Ok(permit)
    }

    fn count(&self, permit: &Permit) -> Result<(), Code> {
        let Some(rate) = permit.rule().rate else { return Ok(()) };
        self.scope.grant().http.rates.take(permit.index(), rate, Instant::now()).map_err(|wait| {
            let (url, seconds) = (permit.rule().url(), wait.as_secs() + 1);
            let text = format!("requests to {url} are held to a rate of {rate}; try again in {seconds} s");
            spent(&self.scope, text, Code::ConnectionLimitReached)
        })
    }

    /// Resolves the host, judges its addresses, and puts the request in the audit log.
    async fn route(&self, permit: Permit) -> Result<Route, Code> {
        let (scope, network) = (&self.scope, &self.scope.grant().http.network);
        let route = if network.goes_by_name(permit.url()) {
            permit.route_by_name()
        } else {
            self.audit_name(&permit)?;
            match network.resolve(permit.url(), &scope.grant().http.look_ups, scope.limits().connect).await {
                Ok(addresses) => permit.route(addresses),
                Err(fault) => {
                    // The name has left this machine, though nothing else will.
                    self.audit(&permit, &permit.target())?;
                    return Err(fail(scope, &permit.target(), &fault));
                }
            }
        };
        let route = route.map_err(|denial| self.deny(denial))?;
        self.audit(route.permit(), &route.permit().target())?;
        Ok(route)
    }

    /// A name that the guest chose carries data out as it is looked up, though the request may be dropped meanwhile.
    fn audit_name(&self, permit: &Permit) -> Result<(), Code> {
        let chosen = matches!(permit.rule().hosts, Hosts::Any | Hosts::Subdomains(_));
        let name = permit.url().domain().filter(|name| chosen && !is_localhost(name));
        name.map_or(Ok(()), |name| self.audit(permit, &format!("look up {name}")))
    }

    fn audit(&self, permit: &Permit, target: &str) -> Result<(), Code> {
        let rule = permit.rule().to_string();
        let effect = Effect { capability: Capability::Http, target, rule: &rule, layers: &[] };
        aside(self.scope.audit_may_block(), || self.scope.effect(effect)).map_err(|stop| stopped(&self.scope, stop))
    }

    fn deny(&self, denial: Denial) -> Code {
        aside(self.scope.audit_may_block(), || deny(&self.scope, denial))
    }

    async fn send(&mut self, route: &Route, body: Bytes, guarded: bool) -> Result<Response<Incoming>, Fault> {
        let request = self.request(route, body, guarded)?;
        let (shared, origin) = (&self.scope.grant().http, &route.permit().url()[..Position::AfterPort]);
        let client = shared.pool.client(origin, route.addresses(), || shared.network.connector(route, &self.scope))?;
        within(&self.options, &client, request).await
    }

    fn request(&mut self, route: &Route, body: Bytes, guarded: bool) -> Result<Request<Full<Bytes>>, Fault> {
        let (permit, network) = (route.permit(), &self.scope.grant().http.network);
        let method = Method::from_bytes(permit.method().as_bytes()).map_err(|error| Fault::of(&error))?;
        let mut headers = std::mem::take(&mut self.headers);
        headers::prepare(&mut headers, &method, body.len(), guarded);
        for header in &permit.rule().headers {
            headers::inject(&mut headers, header, &self.scope)?;
        }
        let forwarded = route.addresses().is_empty() && !permit.rule().tls;
        if network.diverts() {
            headers.insert("x-forwarded-proto", HeaderValue::from_static(permit.rule().scheme()));
        } else if let Some(header) = network.settings().proxy_authorization.as_ref().filter(|_| forwarded) {
            headers.insert(PROXY_AUTHORIZATION, headers::fill(header, &self.scope)?);
        }
        let request = Request::builder().method(method).uri(permit.url().as_str()).body(Full::new(body));
        let mut request = request.map_err(|_| Fault::Url)?;
        *request.headers_mut() = headers;
        Ok(request)
    }
}

/// An exchange runs on a thread that drives every call's sockets, so it hands those on before any `slow` work.
fn aside<T>(slow: bool, work: impl FnOnce() -> T) -> T {
    if slow { tokio::task::block_in_place(work) } else { work() }
}

/// Waits for the head of the response, for no longer than the guest asked. The host's limits hold besides.
async fn within(
    options: &RequestOptions,
    client: &Client,
    mut request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>, Fault> {
    let after = async |time: Option<Duration>| match time {
        Some(time) => tokio::time::sleep(time).await,
        None => std::future::pending().await,
    };
    let mut connection = capture_connection(&mut request);
    let impatience = async {
        tokio::select! {
            biased;
            () = async { drop(connection.wait_for_connection_metadata().await) } => {}
            () = after(options.connect_timeout) => return Fault::ConnectTimeout,
        }
        after(options.first_byte_timeout).await;
        Fault::ResponseTimeout
    };
    tokio::select! {
        biased;
        response = pool::request(client, request) => response.map_err(|error| Fault::of(&error)),
        fault = impatience => Err(fault),
    }
}

/// Logs a denial. If that ends the call, `Scope::check` says so at the guest's next step.
pub(super) fn deny(scope: &Scope, denial: Denial) -> Code {
    _ = scope.deny(denial);
    Code::HttpRequestDenied
}

pub(super) fn spent(scope: &Scope, text: String, code: Code) -> Code {
    scope.spent(text);
    code
}

/// A stream cannot trap, so the guest may hear of the deadline first and fail. That must still count as a limit.
pub(super) fn stopped(scope: &Scope, stop: Stop) -> Code {
    match stop {
        Stop::Limit(text) => spent(scope, text, Code::HttpResponseTimeout),
        _ => Code::InternalError(None),
    }
}

pub(super) fn fail(scope: &Scope, target: &str, fault: &Fault) -> Code {
    scope.hint(format!("{target}: {fault}"));
    fault.code()
}
