//! Where a host's audit records go.

use std::io;
use std::sync::Arc;

use toolmoat_audit::{Log, Record};

use crate::error::{Error, ErrorKind};
use crate::policy::LoadedPolicy;

/// Takes audit records in place of the log file. A closure with the signature of [`write`](Self::write) is a sink.
pub trait AuditSink: Send + Sync + 'static {
    /// Stores one record: a line of JSON, redacted and bounded, with the fields of the log file's records except
    /// `prev`. It runs on a thread that may block.
    ///
    /// An error fails the call: the effect that was to be logged does not happen, and no result is returned.
    fn write(&self, record: &str) -> io::Result<()>;
}

impl<F: Fn(&str) -> io::Result<()> + Send + Sync + 'static> AuditSink for F {
    fn write(&self, record: &str) -> io::Result<()> {
        self(record)
    }
}

/// The destination of audit records.
#[derive(Clone)]
pub enum AuditTarget {
    /// The hash-chained log file.
    File(Arc<Log>),
    /// The embedder's own code, which may take any time over a record.
    Sink(Arc<dyn AuditSink>),
    /// No log, for a component that is listing its tools. It holds nothing and acts for nobody.
    Discard,
}

impl AuditTarget {
    /// The log file of `policy`.
    pub fn open(policy: &LoadedPolicy) -> Result<Self, Error> {
        let log = Log::open(&policy.audit_path()?, policy.rules.audit.rotate).map_err(|error| {
            Error::new(ErrorKind::Audit, format!("{error}; to keep it elsewhere, set `[audit] path` or XDG_STATE_HOME"))
        })?;
        Ok(Self::File(Arc::new(log)))
    }

    pub(crate) fn write(&self, record: &Record<'_>) -> io::Result<()> {
        match self {
            Self::File(log) => log.append(record).map_err(io::Error::other),
            Self::Sink(sink) => sink
                .write(&record.to_json())
                .map_err(|error| io::Error::other(format!("the audit sink failed: {error}"))),
            Self::Discard => Ok(()),
        }
    }
}
