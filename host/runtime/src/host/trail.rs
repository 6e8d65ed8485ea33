//! Where a host's audit records go.

use std::io;
use std::sync::Arc;

use toolmoat_audit::{Log, Record};

use crate::{Error, ErrorKind, Policy};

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

#[derive(Clone)]
pub(crate) enum Trail {
    File(Arc<Log>),
    Sink(Arc<dyn AuditSink>),
    /// For a component that is listing its tools, which holds nothing and acts for nobody.
    Nowhere,
}

impl Trail {
    pub(super) fn open(policy: &Policy) -> Result<Self, Error> {
        let log = Log::open(&policy.audit_path()?, policy.rules.audit.rotate).map_err(|error| {
            Error::new(ErrorKind::Audit, format!("{error}; to keep it elsewhere, set `[audit] path` or XDG_STATE_HOME"))
        })?;
        Ok(Self::File(Arc::new(log)))
    }

    pub(crate) fn write(&self, record: &Record<'_>) -> Result<(), String> {
        match self {
            Self::File(log) => log.append(record).map_err(|error| error.to_string()),
            Self::Sink(sink) => {
                sink.write(&record.to_json()).map_err(|error| format!("the audit sink failed: {error}"))
            }
            Self::Nowhere => Ok(()),
        }
    }
}
