//! `wasi:http`, a front end to the core's egress. wasmtime keeps the resources, and `handle`, the only way to send one,
//! is ours.

mod convert;
mod resource_budget;

use std::sync::Arc;

use http::HeaderName;
use resource_budget::{MAX_FIELDS, MAX_WRITE};
use toolmoat_core::egress::{Egress, HttpClient};
use toolmoat_core::gate::Gate;
use toolmoat_policy::http::is_reserved_header;
use toolmoat_policy::{Capability, Denial, DenialKind};
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::runtime::spawn;
use wasmtime_wasi_http::p2::bindings::LinkOptions;
use wasmtime_wasi_http::p2::bindings::http::types;
use wasmtime_wasi_http::p2::types::{HostFutureIncomingResponse, HostOutgoingRequest};
use wasmtime_wasi_http::{Error as Code, RequestOptions, WasiBody, WasiHttp, WasiHttpCtx, WasiHttpCtxView};

/// One call's use of HTTP.
pub(crate) struct Http {
    context: WasiHttpCtx,
    hooks: Hooks,
    egress: Option<Arc<Egress>>,
    /// Made for the first request.
    client: Option<HttpClient>,
}

impl Http {
    pub(crate) fn new(gate: Arc<Gate>, egress: Option<Arc<Egress>>) -> Self {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(MAX_FIELDS);
        Self { context, hooks: Hooks { gate }, egress, client: None }
    }

    fn client(&mut self) -> Result<&HttpClient, Code> {
        let egress = self.egress.as_ref().ok_or(Code::HttpRequestDenied)?;
        Ok(self.client.get_or_insert_with(|| HttpClient::new(self.hooks.gate.clone(), egress.clone())))
    }
}

pub(crate) struct HttpView<'a> {
    pub(crate) http: &'a mut Http,
    pub(crate) table: &'a mut ResourceTable,
}

/// A store that has a part for HTTP.
pub(crate) trait HasHttp: Send + 'static {
    fn http(&mut self) -> HttpView<'_>;
}

pub(crate) fn link<T: HasHttp>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, WasiHttp>(linker, &LinkOptions::default().into(), |state: &mut T| {
        let HttpView { http, table } = state.http();
        resource_budget::enforce(http.hooks.gate.context(), table);
        WasiHttpCtxView { ctx: &mut http.context, hooks: &mut http.hooks, table }
    })?;
    linker.instance("wasi:http/outgoing-handler@0.2.12")?.func_wrap("handle", |mut store, arguments| {
        Ok((Ok::<_, types::ErrorCode>(handle(store.data_mut().http(), arguments)?),))
    })
}

type Arguments = (Resource<HostOutgoingRequest>, Option<Resource<RequestOptions>>);

/// Every failure, a denial too, reaches the guest through the future of its response.
fn handle(view: HttpView<'_>, (request, options): Arguments) -> wasmtime::Result<Resource<HostFutureIncomingResponse>> {
    let HttpView { http, table } = view;
    let options = options.map(|options| table.delete(options)).transpose()?.unwrap_or_default();
    let limits = *http.hooks.gate.context().limits();
    let admitted = convert::request(&http.hooks.gate, table.delete(request)?, &options)
        .and_then(|request| http.client()?.send(request).map_err(|error| convert::code(&error, &limits)));
    http.hooks.gate.context().check()?;
    Ok(table.push(match admitted {
        // wasmtime also wants a task that drives the connection, but ours belong to the pool.
        Ok(exchange) => HostFutureIncomingResponse::Pending(spawn(async move {
            Ok((convert::response(exchange.await, limits)?, spawn(async {})))
        })),
        Err(code) => HostFutureIncomingResponse::Ready(Err(code)),
    })?)
}

struct Hooks {
    gate: Arc<Gate>,
}

type Pending<T> = Box<dyn Future<Output = Result<T, Code>> + Send>;

impl wasmtime_wasi_http::WasiHttpHooks for Hooks {
    /// Only the guest's own headers are ever found here: egress has taken these out of what a server sent.
    fn is_forbidden_header(&mut self, name: &HeaderName) -> bool {
        let reserved = is_reserved_header(name.as_str());
        if reserved {
            let reason = format!("a tool may not set the header {name:?}; leave it out");
            // Should this end the call, the guest's next step finds that out.
            self.gate.deny(Denial::new(Capability::Http, DenialKind::InvalidRequest, format!("header {name}"), reason));
        }
        reserved
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        MAX_WRITE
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
