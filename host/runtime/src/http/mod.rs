//! `wasi:http`: a tool gains the requests that its `http` rules cover, and the responses to them.
//!
//! - A URL is parsed once. That value is judged, logged and requested.
//! - Nothing is looked up or connected to until the whole request has been judged and searched for credentials.
//! - A name is resolved once for each request, and only the addresses that were judged are connected to.
//! - The host follows no redirect, so each hop is a request of its own.
//! - A rule's headers are added after the guest has let go of the request, and declared secrets are taken out of the
//!   decoded response before the guest reads it.

mod bind;
mod budget;
mod connect;
mod decode;
mod fault;
mod headers;
mod hoard;
mod network;
mod pool;
mod response;
mod scan;
mod send;
mod tls;

pub(crate) use bind::{Room, link};
pub(crate) use network::{Network, Stubs};

/// What the calls of one tenant under one `[tools.NAME]` have in common.
#[derive(Default)]
pub(crate) struct Shared {
    network: Network,
    pool: pool::Pool,
    rates: budget::Rates,
    look_ups: budget::LookUps,
}

impl Shared {
    pub(crate) fn new(network: &Network) -> Self {
        Self { network: network.clone(), ..Self::default() }
    }
}
