//! Between wasmtime's requests, responses and error codes and those of egress.

use http::{HeaderMap, Method, Request, Response};
use http_body_util::BodyExt;
use toolmoat_core::context::Abort;
use toolmoat_core::egress::{Body, HttpError, MAX_URL, Timeouts};
use toolmoat_core::gate::{Gate, Refused};
use toolmoat_core::outcome::LimitKind;
use toolmoat_policy::{Capability, Denial, DenialKind, Limits};
use wasmtime_wasi_http::p2::bindings::http::types::Scheme;
use wasmtime_wasi_http::p2::types::HostOutgoingRequest;
use wasmtime_wasi_http::{Error as Code, RequestOptions, WasiBody};

pub(super) fn request(
    gate: &Gate,
    outgoing: HostOutgoingRequest,
    options: &RequestOptions,
) -> Result<Request<Body>, Code> {
    let scheme = match &outgoing.scheme {
        Some(Scheme::Http) => "http",
        Some(Scheme::Https) | None => "https",
        Some(Scheme::Other(other)) => other,
    };
    let authority = match outgoing.authority.as_deref().filter(|authority| !authority.is_empty()) {
        Some(authority) => authority,
        None if matches!(scheme, "http" | "https") => return Err(Code::HttpRequestUriInvalid),
        None => "",
    };
    let path = outgoing.path_with_query.as_deref().unwrap_or_default();
    if scheme.len() + authority.len() + path.len() > MAX_URL {
        return Err(Code::HttpRequestUriTooLong);
    }
    let method: Method = outgoing.method.try_into().map_err(|_| Code::HttpRequestMethodInvalid)?;
    let url = format!("{scheme}://{authority}{path}");
    // A `Uri` cannot hold `file:///x`, so egress would never see the attempt.
    if authority.is_empty() {
        let reason = "only http and https URLs can be requested";
        gate.deny(Denial::new(Capability::Http, DenialKind::InvalidRequest, format!("{method} {url}"), reason));
        return Err(Code::HttpRequestDenied);
    }
    let uri = url.parse().map_err(|_| Code::HttpRequestUriInvalid)?;
    let body = outgoing.body.map(|body| body.map_err(|_| HttpError::BodyIncomplete).boxed_unsync());
    let mut request = Request::new(body.unwrap_or_default());
    (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
        (method, uri, HeaderMap::from(outgoing.headers));
    request.extensions_mut().insert(Timeouts {
        connect: options.connect_timeout,
        first_byte: options.first_byte_timeout,
        between_bytes: options.between_bytes_timeout,
    });
    Ok(request)
}

pub(super) fn response(
    response: Result<Response<Body>, HttpError>,
    limits: Limits,
) -> Result<Response<WasiBody>, Code> {
    let code = move |error| code(&error, &limits);
    Ok(response.map_err(code)?.map(|body| body.map_err(code).boxed_unsync()))
}

/// The code holds no text that a server chose, since that has not been searched for secrets.
pub(super) fn code(error: &HttpError, limits: &Limits) -> Code {
    match error {
        HttpError::Refused(Refused::Denied(_)) => Code::HttpRequestDenied,
        HttpError::Refused(Refused::Aborted(Abort::Limit(_))) => Code::HttpResponseTimeout,
        HttpError::Refused(Refused::Aborted(_)) => Code::InternalError(None),
        HttpError::Limit(over) => match over.kind {
            LimitKind::Request => Code::HttpRequestBodySize(Some(limits.request)),
            LimitKind::Response => Code::HttpResponseBodySize(Some(limits.response)),
            _ => Code::ConnectionLimitReached,
        },
        HttpError::UrlTooLong => Code::HttpRequestUriTooLong,
        HttpError::BodyMissing => Code::HttpRequestBodySize(Some(0)),
        HttpError::Lookup { .. } => Code::DnsError { rcode: None, info_code: None },
        HttpError::LookupTimeout => Code::DnsTimeout,
        HttpError::ConnectionRefused => Code::ConnectionRefused,
        HttpError::Unreachable { .. } => Code::DestinationIpUnroutable,
        HttpError::ConnectTimeout => Code::ConnectionTimeout,
        HttpError::Certificate { .. } => Code::TlsCertificateError,
        HttpError::Tls { .. } => Code::TlsProtocolError,
        HttpError::Proxy { .. } => Code::DestinationUnavailable,
        HttpError::Header { .. } => Code::ConfigurationError,
        HttpError::Url => Code::HttpRequestUriInvalid,
        HttpError::ResponseTimeout => Code::ConnectionReadTimeout,
        HttpError::Closed => Code::HttpResponseIncomplete,
        HttpError::Protocol { .. } | HttpError::BodyIncomplete => Code::HttpProtocolError,
        HttpError::Coding { .. } | HttpError::Damaged { .. } => Code::HttpResponseContentCoding(None),
    }
}
