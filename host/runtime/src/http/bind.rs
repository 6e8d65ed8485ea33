//! The `wasi:http` glue. wasmtime keeps the resources, and `handle`, the only way to send one, is ours.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, Method};
use toolmoat_policy::http::{self as policy, Permit};
use toolmoat_policy::{Capability, Denial};
use url::Url;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::runtime::spawn;
use wasmtime_wasi_http::p2::bindings::LinkOptions;
use wasmtime_wasi_http::p2::bindings::http::types::{self, Scheme};
use wasmtime_wasi_http::p2::types::{HostFutureIncomingResponse, HostOutgoingRequest};
use wasmtime_wasi_http::{Error as Code, RequestOptions, WasiBody, WasiHttp, WasiHttpCtx, WasiHttpCtxView};

use super::budget::{MAX_OPEN, Usage};
use super::send::{Exchange, deny, spent};
use super::{hoard, scan};
use crate::call::Scope;
use crate::guest::State;

/// Bytes in one URL.
const MAX_URL: usize = 32 << 10;
/// Bytes in one list of headers, with about 70 counted for each beside its text.
pub(super) const MAX_FIELDS: usize = 64 << 10;
/// Bytes in one write to a request's body. Two may wait there before the request is sent.
pub(super) const WRITE: usize = 64 << 10;

/// One call's use of HTTP.
pub(crate) struct Room {
    context: WasiHttpCtx,
    hooks: Hooks,
    usage: Usage,
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, WasiHttp>(linker, &LinkOptions::default().into(), view)?;
    linker.instance("wasi:http/outgoing-handler@0.2.12")?.func_wrap("handle", |mut store, arguments| {
        Ok((Ok::<_, types::ErrorCode>(handle(store.data_mut(), arguments)?),))
    })
}

fn room<'a>(room: &'a mut Option<Box<Room>>, scope: &Arc<Scope>) -> &'a mut Room {
    room.get_or_insert_with(|| {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(MAX_FIELDS);
        Box::new(Room { context, hooks: Hooks(scope.clone()), usage: Usage::default() })
    })
}

fn view(state: &mut State) -> WasiHttpCtxView<'_> {
    hoard::enforce(&state.scope, &mut state.table);
    let room = room(&mut state.http, &state.scope);
    WasiHttpCtxView { ctx: &mut room.context, hooks: &mut room.hooks, table: &mut state.table }
}

type Arguments = (Resource<HostOutgoingRequest>, Option<Resource<RequestOptions>>);

/// Every failure, a denial too, reaches the guest through the future of its response.
fn handle(state: &mut State, (request, options): Arguments) -> wasmtime::Result<Resource<HostFutureIncomingResponse>> {
    let options = options.map(|options| state.table.delete(options)).transpose()?.unwrap_or_default();
    let request = state.table.delete(request)?;
    let admitted = admit(&state.scope, &mut room(&mut state.http, &state.scope).usage, request, options);
    state.scope.check()?;
    Ok(state.table.push(match admitted {
        // wasmtime also wants a task that drives the connection, but ours belong to the pool.
        Ok(exchange) => HostFutureIncomingResponse::Pending(spawn(async { Ok((exchange.await?, spawn(async {}))) })),
        Err(code) => HostFutureIncomingResponse::Ready(Err(code)),
    })?)
}

/// Judges all that is known before the body. This is done at once, so that a guest cannot keep a denial out of the log
/// by dropping the request.
fn admit(
    scope: &Arc<Scope>,
    usage: &mut Usage,
    request: HostOutgoingRequest,
    options: RequestOptions,
) -> Result<impl Future<Output = Result<http::Response<WasiBody>, Code>> + use<>, Code> {
    let (written, url) = parse_url(&request)?;
    let method: Method = request.method.try_into().map_err(|_| Code::HttpRequestMethodInvalid)?;
    let headers = HeaderMap::from(request.headers);
    let permit = decide(scope, &method, url, &headers)?;
    if !permit.rule().allow_credentials {
        scan::url(scope.redactor(), &written, &permit).map_err(|denial| deny(scope, denial))?;
        scan::headers(scope.redactor(), &headers).map_err(|finding| deny(scope, scan::carries(&permit, &finding)))?;
    }
    if request.body.is_none() && declares_body(&headers) {
        return Err(Code::HttpRequestBodySize(Some(0)));
    }

    let (most, mut slot) = (scope.limits().requests, usage.open.share());
    usage.sent += 1;
    if usage.sent > most {
        let text = format!("a call may send {most} requests; send fewer, or raise `[limits] requests`");
        return Err(spent(scope, text, Code::ConnectionLimitReached));
    }
    if slot.grow(1) > MAX_OPEN {
        let text = format!("a call may have {MAX_OPEN} requests under way; finish or drop one before the next");
        return Err(spent(scope, text, Code::ConnectionLimitReached));
    }
    Ok(Exchange { scope: scope.clone(), headers, options, slot, held: usage.held.share() }.run(permit, request.body))
}

/// The URL as the guest wrote it, and as it is judged.
fn parse_url(request: &HostOutgoingRequest) -> Result<(String, Url), Code> {
    let scheme = match &request.scheme {
        Some(Scheme::Http) => "http",
        Some(Scheme::Https) | None => "https",
        Some(Scheme::Other(other)) => other,
    };
    let (authority, path) = (request.authority.as_deref(), request.path_with_query.as_deref());
    let (authority, path) = (authority.unwrap_or_default(), path.unwrap_or_default());
    if scheme.len() + authority.len() + path.len() > MAX_URL {
        return Err(Code::HttpRequestUriTooLong);
    }
    let written = format!("{scheme}://{authority}{path}");
    let mut url = Url::parse(&written).map_err(|_| Code::HttpRequestUriInvalid)?;
    if authority.is_empty() && url.has_host() {
        return Err(Code::HttpRequestUriInvalid);
    }
    url.set_fragment(None);
    Ok((written, url))
}

fn decide(scope: &Scope, method: &Method, url: Url, headers: &HeaderMap) -> Result<Permit, Code> {
    let names: Vec<&str> = headers.keys().map(HeaderName::as_str).collect();
    let request = policy::Request { method: method.as_str(), url, headers: &names, has_body: declares_body(headers) };
    policy::decide(&scope.entry().http, request).map_err(|denial| deny(scope, denial))
}

fn declares_body(headers: &HeaderMap) -> bool {
    headers.get(http::header::CONTENT_LENGTH).is_some_and(|length| length.as_bytes().iter().any(|digit| *digit != b'0'))
}

struct Hooks(Arc<Scope>);

type Pending<T> = Box<dyn Future<Output = Result<T, Code>> + Send>;

impl wasmtime_wasi_http::WasiHttpHooks for Hooks {
    /// Only the guest's own headers are ever found here: `response` has taken these out of what a server sent.
    fn is_forbidden_header(&mut self, name: &HeaderName) -> bool {
        let reserved = policy::is_reserved_header(name.as_str());
        if reserved {
            let reason = format!("a tool may not set the header {name:?}; leave it out");
            deny(&self.0, Denial { capability: Capability::Http, target: format!("header {name}"), reason, fix: None });
        }
        reserved
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        WRITE
    }

    /// wasmtime's own `handle` would call this, and it is not linked.
    fn send_request(
        &mut self,
        _: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        Box::new(async { Err(Code::HttpRequestDenied) })
    }
}
