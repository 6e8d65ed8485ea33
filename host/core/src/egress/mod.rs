//! The egress capability: a tool gains the requests that its `http` rules cover, and the responses to them.
//!
//! It takes and returns the types of the `http` crate. `wasi:http` and the proxy for commands are its front ends.
//!
//! - A URL is parsed once. That value is judged, logged and requested.
//! - Nothing is looked up or connected to until the whole request has been judged and searched for credentials.
//! - A name is resolved once for each request, and only the addresses that were judged are connected to.
//! - The host follows no redirect, so each hop is a request of its own.
//! - A rule's headers, query parameters and signature are added after the tool has let go of the request, and after it
//!   is logged. Declared secrets and the signature are taken out of the decoded response before the tool reads it.
//!   Only a command's download from a server that is given no secret is
//!   passed on as it is, because its checksum must hold.

mod admit;
mod budget;
mod connect;
mod decode;
mod error;
mod headers;
mod issued;
mod network;
mod pinned;
mod pool;
mod query;
mod response;
mod scan;
mod send;
mod sign;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod tls;
mod zstd;

pub use admit::{HttpClient, MAX_URL};
pub use budget::LookUps;
pub use connect::{Connector, Origin, SystemConnector};
pub use error::HttpError;
pub use network::{Network, Resolver, SystemResolver};
pub use response::Body;
pub use send::Timeouts;
pub use stream::Stream;
pub use table::Egress;
