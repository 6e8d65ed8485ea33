//! toolmoat's Model Context Protocol server: a [`Server`] around one host, and the two transports that lead to it,
//! [`Stdio`] and [`Http`]. Both hand every request to rmcp, which calls one handler.
//!
//! The caller owns the process: it reads the flags, watches the signals and talks to the operator.
//!
//! Invariant: no message can change a grant. The handler offers `tools/list` and `tools/call` and nothing else, never
//! asks a client for its roots, and only [`Server::reload`] replaces the host. Elicitation can approve only what
//! the policy leaves to a person.

mod budget;
mod calls;
mod client;
mod convert;
mod elicitation;
mod event_loop;
mod handler;
mod holder;
mod http;
mod metrics;
mod parked;
mod running;
mod server;
mod skim;
mod stdio;
mod tool_call;

pub use self::http::{Guard, Http, parse_host, parse_origin};
pub use convert::definition;
pub use server::Server;
pub use stdio::Stdio;
