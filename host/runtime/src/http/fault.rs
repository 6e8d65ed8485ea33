//! The ways in which a permitted request fails. None of them is a denial.

use std::error::Error as StdError;
use std::io;

use wasmtime_wasi_http::Error as Code;

/// The guest gets the matching `wasi:http` code, and the operator gets the text.
#[derive(Debug, Clone, thiserror::Error)]
pub(super) enum Fault {
    #[error("the name could not be looked up ({cause}); check its spelling and this machine's DNS")]
    Lookup { cause: String },
    #[error("the name look-up gave no answer in time; check this machine's DNS, or raise `[limits] connect`")]
    LookupTimeout,
    #[error("the connection was refused; check that the server is running on that port")]
    Refused,
    #[error("the address cannot be reached ({cause}); if this network needs a proxy, set `[network] proxy`")]
    Unreachable { cause: String },
    #[error("no connection was made in time; raise `[limits] connect`, or set `[network] proxy` if one is needed")]
    ConnectTimeout,
    #[error("the server's certificate was refused ({cause}); a private authority goes in `[network] ca`")]
    Certificate { cause: String },
    #[error("TLS failed ({cause}); check that the port speaks https")]
    Tls { cause: String },
    #[error("the proxy did not connect ({cause}); check `[network] proxy` and `proxy_authorization`")]
    Proxy { cause: String },
    #[error("the policy's header {name:?} cannot be sent; check that its secrets are set, and hold no line break")]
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

impl Fault {
    /// The fault behind an error from hyper, rustls or a socket.
    pub(super) fn of(error: &(dyn StdError + 'static)) -> Self {
        let (mut next, mut last) = (Some(error), error);
        while let Some(error) = next {
            if let Some(fault) = Self::recognise(error) {
                return fault;
            }
            // An `io::Error` skips the error that it wraps when asked for its source.
            let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
            (next, last) = (wrapped.map(|inner| inner as &dyn StdError).or(error.source()), error);
        }
        Self::Protocol { cause: last.to_string() }
    }

    fn recognise(error: &(dyn StdError + 'static)) -> Option<Self> {
        use io::ErrorKind::*;

        if let Some(fault) = error.downcast_ref::<Self>() {
            return Some(fault.clone());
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
            ConnectionRefused => Some(Self::Refused),
            TimedOut => Some(Self::ConnectTimeout),
            ConnectionReset | ConnectionAborted | BrokenPipe | UnexpectedEof => Some(Self::Closed),
            NetworkUnreachable | HostUnreachable | NetworkDown | AddrNotAvailable | PermissionDenied => {
                Some(Self::Unreachable { cause })
            }
            _ => None,
        }
    }

    /// The code holds no text that a server chose, since that has not been searched for secrets.
    pub(super) fn code(&self) -> Code {
        match self {
            Self::Lookup { .. } => Code::DnsError { rcode: None, info_code: None },
            Self::LookupTimeout => Code::DnsTimeout,
            Self::Refused => Code::ConnectionRefused,
            Self::Unreachable { .. } => Code::DestinationIpUnroutable,
            Self::ConnectTimeout => Code::ConnectionTimeout,
            Self::Certificate { .. } => Code::TlsCertificateError,
            Self::Tls { .. } => Code::TlsProtocolError,
            Self::Proxy { .. } => Code::DestinationUnavailable,
            Self::Header { .. } => Code::ConfigurationError,
            Self::Url => Code::HttpRequestUriInvalid,
            Self::ResponseTimeout => Code::ConnectionReadTimeout,
            Self::Closed => Code::HttpResponseIncomplete,
            Self::Protocol { .. } => Code::HttpProtocolError,
            Self::Coding { .. } | Self::Damaged { .. } => Code::HttpResponseContentCoding(None),
        }
    }
}
