//! One repository of an OCI registry, in the standard layout for WebAssembly.
//!
//! A registry is not trusted. Whatever it sends is held to the digest that named it.

mod credentials;
mod fault;
mod layout;
mod repository;
mod session;
mod signatures;

pub use repository::{Access, Repository, SCHEME, parse};
