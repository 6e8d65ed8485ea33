//! [`AuditTarget`]: writes a record to each of its destinations.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use toolmoat_audit::{Log, Record};

use super::sink::Sink;
use crate::error::{Error, ErrorKind};
use crate::policy::LoadedPolicy;

/// The destination of audit records.
#[derive(Clone)]
pub enum AuditTarget {
    /// The hash-chained log file.
    File(Arc<Log>),
    /// The embedder's own code, and the file if that is kept too.
    Sink(Sink, Option<Arc<Log>>),
    /// No log, for a component that is listing its tools. It holds nothing and acts for nobody.
    Discard,
}

impl AuditTarget {
    /// The log file of `policy`, `sink`, or both if the sink says so.
    pub fn open(policy: &LoadedPolicy, sink: Option<Sink>) -> Result<Self, Error> {
        let file = || -> Result<Arc<Log>, Error> {
            Log::open(&policy.audit_path()?, policy.rules.audit.rotate).map(Arc::new).map_err(|error| {
                let message = format!("{error}; to keep it elsewhere, set `[audit] path` or XDG_STATE_HOME");
                Error::new(ErrorKind::Audit, message)
            })
        };
        let Some(sink) = sink else { return file().map(Self::File) };
        let file = sink.keeps_file.then(file).transpose()?;
        Ok(Self::Sink(sink, file))
    }

    pub(crate) fn file(&self) -> Option<&Log> {
        match self {
            Self::File(log) | Self::Sink(_, Some(log)) => Some(log),
            Self::Sink(_, None) | Self::Discard => None,
        }
    }

    /// Writes a record that belongs to no running call.
    pub(crate) fn write(&self, record: &Record<'_>) -> io::Result<()> {
        self.write_until(record, |_| false)
    }

    /// Writes a record, and waits for a sink until `give_up`, which is told how long the wait has been, says to stop.
    ///
    /// The file comes first, so that it has every denial even while the sink is down.
    pub(crate) fn write_until(&self, record: &Record<'_>, give_up: impl Fn(Duration) -> bool) -> io::Result<()> {
        self.file().map_or(Ok(()), |log| log.append(record)).map_err(io::Error::other)?;
        let Self::Sink(sink, _) = self else { return Ok(()) };
        sink.write(record.to_json(), give_up)
            .map_err(|error| io::Error::new(error.kind(), format!("the audit sink failed: {error}")))
    }
}
