//! Bounds the headers and unsent messages that a guest has the host keep, which its `memory` limit does not count.
//!
//! wasmtime stores a method or an authority of any length, and needs no grant to do so.

use std::any::Any;

use http::HeaderMap;
use toolmoat_core::context::{Abort, CallContext};
use toolmoat_core::outcome::LimitKind;
use toolmoat_policy::format_size;
use wasmtime::component::ResourceTable;
use wasmtime_wasi_http::FieldMap;
use wasmtime_wasi_http::p2::bindings::http::types::Method;
use wasmtime_wasi_http::p2::types::{HostOutgoingRequest, HostOutgoingResponse};

/// Bytes in one list of headers, with about 70 counted for each beside its text.
pub(super) const MAX_FIELDS: usize = 64 << 10;
/// Bytes in one write to a request's body. Two may wait there before the request is sent.
pub(super) const MAX_WRITE: usize = 64 << 10;
/// Bytes in all headers and unsent messages together.
const MAX_HELD: usize = 32 << 20;
/// What a header takes beside its text.
const PER_FIELD: usize = 70;
/// Two writes and the trailers may wait in a body that nobody reads.
const PER_BODY: usize = 2 * MAX_WRITE + MAX_FIELDS;

/// Runs before each function of `wasi:http/types`. It cannot trap there, so it ends a call by emptying its table,
/// which frees the memory and makes that function trap.
pub(super) fn enforce(context: &CallContext, table: &mut ResourceTable) {
    let Err(abort) = context.check().and_then(|()| weigh(table)) else { return };
    context.abort(abort);
    *table = ResourceTable::new();
    table.set_max_capacity(0);
}

fn weigh(table: &mut ResourceTable) -> Result<(), Abort> {
    if table.iter_mut().map(|resource| weight(resource)).sum::<usize>() <= MAX_HELD {
        return Ok(());
    }
    let most = format_size(MAX_HELD as u64);
    Err(Abort::limit(
        LimitKind::Resources,
        format!("the tool holds over {most} of headers and unsent requests; it must drop those it is done with"),
    ))
}

fn weight(resource: &dyn Any) -> usize {
    if let Some(headers) = resource.downcast_ref::<FieldMap>() {
        fields(headers)
    } else if let Some(request) = resource.downcast_ref::<HostOutgoingRequest>() {
        let method = if let Method::Other(name) = &request.method { name.len() } else { 0 };
        let url: usize = request.authority.iter().chain(&request.path_with_query).map(String::len).sum();
        method + url + fields(&request.headers) + PER_BODY * usize::from(request.body.is_some())
    } else if let Some(response) = resource.downcast_ref::<HostOutgoingResponse>() {
        fields(&response.headers) + PER_BODY * usize::from(response.body.is_some())
    } else {
        0
    }
}

fn fields(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| name.as_str().len() + value.len() + PER_FIELD).sum()
}
