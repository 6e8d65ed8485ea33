//! Which requests a tool may send: [`decide`] judges the request, and [`Permit::route`] the addresses of its host.

mod address;
mod decide;
mod network;
pub(crate) mod rule;
pub mod sign;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;

pub use address::{AddressClass, classify};
pub use decide::{Permit, Request, Route, decide};
pub use network::{Network, is_localhost};
pub use rule::{Grant, Header, Hosts, Part, Rate, Rule};
pub use syntax::is_reserved_header;
