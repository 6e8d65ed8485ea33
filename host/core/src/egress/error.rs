//! [`HttpError`]: why a request has no response, or a response no end.

use std::error::Error as StdError;
use std::io;

use crate::context::{Abort, CallContext, OverLimit};
use crate::gate::Refused;
use crate::outcome::LimitKind;

/// Why a request has no response, or a response no end. The text may quote a server, so it is for the operator.
#[derive(Debug, Clone, thiserror::Error)]
#[expect(missing_docs, reason = "the message of each case describes it")]
pub enum HttpError {
    #[error(transparent)]
    Refused(#[from] Refused),
    #[error(transparent)]
    Limit(OverLimit),
    #[error("the URL is longer than 32 KiB")]
    UrlTooLong,
    #[error("the request declares a body and has none")]
    BodyMissing,
    #[error("the request's body broke off")]
    BodyIncomplete,
    #[error("the name could not be looked up ({cause}); check its spelling and this machine's DNS")]
    Lookup { cause: String },
    #[error("the name look-up gave no answer in time; check this machine's DNS, or raise `[limits] connect`")]
    LookupTimeout,
    #[error("the connection was refused; check that the server is running on that port")]
    ConnectionRefused,
    #[error("the address cannot be reached ({cause}); if this network needs a proxy, set `[network] proxy`")]
    Unreachable { cause: String },
    #[error("no connection was made in time; raise `[limits] connect`, or set `[network] proxy` if one is needed")]
    ConnectTimeout,
    #[error("the server's certificate was refused ({cause}); a private authority goes in `[network] ca`")]
    Certificate { cause: String },
    #[error("TLS failed ({cause}); check that the port speaks https")]
    Tls { cause: String },
    #[error(
        "the proxy did not connect ({cause}); check `[network] proxy` and `proxy_authorization`, \
         or set `proxy_resolves` if it opens no tunnel to this port"
    )]
    Proxy { cause: String },
    #[error("the policy's {name:?} cannot be sent; check that its secrets are set, and hold no line break")]
    Header { name: String },
    #[error("the URL holds a character that cannot be sent; percent-encode it")]
    Url,
    #[error("the server did not answer within the time that the tool set")]
    ResponseTimeout,
    #[error("the server closed the connection before its response was complete")]
    Closed,
    #[error("the server's answer is not valid HTTP ({cause})")]
    Protocol { cause: String },
    #[error("the response is encoded as {coding:?}, which the host cannot decode")]
    Coding { coding: String },
    #[error("the compressed response is damaged ({cause})")]
    Damaged { cause: String },
}

impl HttpError {
    /// Notes in the call's context that a budget ran out.
    pub(super) fn limit(context: &CallContext, kind: LimitKind, message: String) -> Self {
        context.note_limit(kind, &message);
        Self::Limit(OverLimit::new(kind, message))
    }

    /// A stream cannot trap, so a tool may hear of its deadline first and fail. That must still count as a limit.
    pub(super) fn aborted(context: &CallContext, abort: Abort) -> Self {
        if let Abort::Limit(over) = &abort {
            context.note_limit(over.kind, &over.message);
        }
        Self::Refused(abort.into())
    }

    /// Tells the operator that the permitted request `target` failed in this way.
    pub(super) fn reported(self, context: &CallContext, target: &str) -> Self {
        context.hint(format!("{target}: {self}"));
        self
    }

    /// The case behind an error from hyper, rustls or a socket.
    pub fn of(error: &(dyn StdError + 'static)) -> Self {
        let (mut next, mut last) = (Some(error), error);
        while let Some(error) = next {
            if let Some(known) = Self::recognise(error) {
                return known;
            }
            // An `io::Error` skips the error that it wraps when asked for its source.
            let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
            (next, last) = (wrapped.map(|inner| inner as &dyn StdError).or(error.source()), error);
        }
        Self::Protocol { cause: last.to_string() }
    }

    fn recognise(error: &(dyn StdError + 'static)) -> Option<Self> {
        use io::ErrorKind::*;

        if let Some(own) = error.downcast_ref::<Self>() {
            return Some(own.clone());
        }
        if let Some(error) = error.downcast_ref::<hyper::Error>() {
            return (error.is_incomplete_message() || error.is_canceled()).then_some(Self::Closed);
        }
        let cause = error.to_string();
        match error.downcast_ref::<rustls::Error>() {
            Some(rustls::Error::InvalidCertificate(_)) => return Some(Self::Certificate { cause }),
            Some(_) => return Some(Self::Tls { cause }),
            None => {}
        }
        match error.downcast_ref::<io::Error>()?.kind() {
            ConnectionRefused => Some(Self::ConnectionRefused),
            TimedOut => Some(Self::ConnectTimeout),
            ConnectionReset | ConnectionAborted | BrokenPipe | UnexpectedEof => Some(Self::Closed),
            NetworkUnreachable | HostUnreachable | NetworkDown | AddrNotAvailable | PermissionDenied => {
                Some(Self::Unreachable { cause })
            }
            _ => None,
        }
    }
}
