//! Runs the tools of AI agents as WASI components that hold only the capabilities a policy grants.
//!
//! Build a [`Host`] from a [`Policy`], show its [`tools`](Host::tools) to a model, and pass each call that the model
//! makes to [`Host::call`]. Whatever the arguments say, a call ends in an [`Outcome`] that is redacted, bounded and
//! already in the audit log.
//!
//! ```no_run
//! # async fn agent() -> Result<(), toolmoat::Error> {
//! use serde_json::json;
//! use toolmoat::{Host, Status};
//!
//! let host = Host::from_file("toolmoat.toml")?;
//! let definitions: Vec<_> = host.tools().iter().map(|tool| tool.to_openai()).collect();
//!
//! let outcome = host.call("read_file", json!({ "path": ".env" })).await;
//! assert_eq!(outcome.status, Status::Denied);
//! # Ok(()) }
//! ```

mod ambient;
mod call;
mod command;
mod component;
mod error;
mod foreign;
mod guest;
mod host;
mod http;
#[doc(hidden)]
pub mod internal;
mod lock;
mod outcome;
mod policy;
mod tool;
mod workspace;

pub use call::{Call, Cancel, Progress};
pub use error::{Error, ErrorKind};
pub use host::{AuditSink, Builder, Host, SecretSource, Tenant};
pub use outcome::{Content, Denial, Outcome, Status};
pub use policy::Policy;
pub use tool::Tool;
