//! Where a host's audit records go: to the chained file, to the embedder's sink, or to both.

mod sink;
mod target;

pub use sink::{AsyncAuditSink, AuditSink, InPlace, Sink};
pub use target::AuditTarget;
