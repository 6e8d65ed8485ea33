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

mod admission;
mod arguments;
mod builder;
mod call;
mod catalog;
mod conversation;
mod dispatch;
mod function;
mod host;
mod instance;
mod operator;
mod policy;
mod provider;
mod request;
mod running;
mod service;
mod strict;
mod tenant;
#[doc(hidden)]
pub mod tokens;
mod tool;
mod trace;
mod worker_pool;

pub use builder::Builder;
pub use conversation::Conversation;
pub use function::{Function, FunctionContext, FunctionError};
pub use host::Host;
pub use policy::Policy;
pub use request::Call;
pub use tenant::Tenant;
pub use tool::Tool;
pub use toolmoat_core::audit::{AsyncAuditSink, AuditSink};
pub use toolmoat_core::context::{Cancel, Progress};
pub use toolmoat_core::conversation::{Answer, ApprovalRequest, Approver, ConversationInfo, ConversationStore, Raised};
pub use toolmoat_core::error::{Error, ErrorKind};
pub use toolmoat_core::outcome::{Content, Denial, FailureKind, LimitKind, Outcome, Status};
pub use toolmoat_core::secrets::SecretSource;
pub use toolmoat_policy::DenialKind;
