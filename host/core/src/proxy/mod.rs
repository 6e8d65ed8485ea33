//! The proxy through which a command reaches the web. It is a second front end to [egress](crate::egress), beside
//! `wasi:http`, so each request meets the same rules, addresses, credentials, scan, rates, labels and log.
//!
//! - Each command has a listener of its own, on loopback, which ends with the command and asks for a password.
//! - A tunnel is never passed on. The proxy ends its TLS, since a bare tunnel could not enforce a method or a path.
//! - The proxy decides nothing, looks up no name and connects nowhere, except to the command's own loopback servers.

mod authority;
mod connection;
mod environment;
mod listener;
mod own_servers;
mod parse;
mod request;

pub use listener::Proxy;
pub use own_servers::OwnServers;
