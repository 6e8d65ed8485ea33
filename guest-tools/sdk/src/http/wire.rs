//! One request and its response over the raw `wasi:http` imports, and their error codes in plain words.

use url::{Position, Url};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, HeaderError, IncomingBody, Method, OutgoingBody, OutgoingRequest, Scheme,
};
use wasip2::io::streams::{InputStream, StreamError};

use super::{Request, Response};
use crate::{Error, Result};

/// The most that is asked of the host at once.
const PIECE: usize = 1 << 20;

pub(super) fn exchange(request: &Request) -> Result<Response> {
    let url = &request.url;
    let outgoing = head(request)?;
    let body = if request.body.is_empty() { None } else { outgoing.body().ok() };
    let future = outgoing_handler::handle(outgoing, None).map_err(|code| explain(&code, url))?;
    if let Some(body) = body {
        // The host stops reading only when it has refused the request, and the response then says why.
        _ = write(body, &request.body);
    }
    future.subscribe().block();
    let lost = || Error::failed(format!("the response from {url} was lost"));
    let response = future.get().and_then(Result::ok).ok_or_else(lost)?.map_err(|code| explain(&code, url))?;
    let text = |value| String::from_utf8(value).unwrap_or_else(|error| latin1(error.as_bytes()));
    let headers = response.headers().entries().into_iter().map(|(name, value)| (name, text(value))).collect();
    let owner = response.consume().map_err(|()| lost())?;
    let body = Body { stream: owner.stream().map_err(|()| lost())?, _owner: owner };
    Ok(Response { status: response.status(), url: url.clone(), headers, body })
}

fn head(request: &Request) -> Result<OutgoingRequest> {
    let fields = Fields::new();
    for (name, value) in request.headers.iter().filter(|(name, _)| name != "content-length") {
        fields.append(name, value.trim_matches([' ', '\t']).as_bytes()).map_err(|error| match error {
            HeaderError::Forbidden => Error::failed(format!("a tool may not set the header {name:?}")),
            _ => {
                Error::invalid(format!("the header {name:?} holds a line break or another character that HTTP forbids"))
            }
        })?;
    }
    if !request.body.is_empty() {
        _ = fields.append("content-length", request.body.len().to_string().as_bytes());
    }
    let (outgoing, url) = (OutgoingRequest::new(fields), &request.url);
    outgoing
        .set_method(&Method::Other(request.method.clone()))
        .map_err(|()| Error::invalid(format!("{:?} is not an HTTP method; use one such as GET", request.method)))?;
    let unfit = |()| Error::invalid(format!("{:?} cannot be sent; shorten it, or percent-encode it", url.as_str()));
    outgoing.set_scheme(Some(&Scheme::Other(url.scheme().to_owned()))).map_err(unfit)?;
    if url.has_host() {
        outgoing.set_authority(Some(&url[Position::BeforeUsername..Position::AfterPort])).map_err(unfit)?;
    }
    if !url.cannot_be_a_base() {
        outgoing.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery])).map_err(unfit)?;
    }
    Ok(outgoing)
}

fn write(body: OutgoingBody, mut bytes: &[u8]) -> Option<()> {
    let stream = body.write().ok()?;
    while !bytes.is_empty() {
        stream.subscribe().block();
        let room = stream.check_write().ok()?.min(bytes.len() as u64);
        stream.write(bytes.split_off(..room as usize)?).ok()?;
    }
    drop(stream);
    OutgoingBody::finish(body, None).ok()
}

fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// The stream comes first, since it must be dropped before its owner.
#[derive(Debug)]
pub(super) struct Body {
    stream: InputStream,
    _owner: IncomingBody,
}

impl Body {
    pub(super) fn read(&self, most: usize, url: &Url) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < most {
            match self.stream.blocking_read((most - bytes.len()).min(PIECE) as u64) {
                Ok(piece) if bytes.is_empty() => bytes = piece,
                Ok(piece) => bytes.extend_from_slice(&piece),
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(error)) => {
                    return Err(Error::unavailable(format!(
                        "the body of {url} broke off: {}",
                        error.to_debug_string()
                    )));
                }
            }
        }
        Ok(bytes)
    }
}

fn explain(code: &ErrorCode, url: &Url) -> Error {
    let server = &url[Position::BeforeHost..Position::AfterPort];
    let later = |cause: &str| Error::unavailable(format!("{server}: {cause}"));
    let failed = |cause: &str| Error::failed(format!("{server}: {cause}"));
    match code {
        ErrorCode::HttpRequestDenied => Error::failed(format!("the request to {url} was not allowed")),
        ErrorCode::DnsError(_) => later("the name lookup failed; check the spelling of the host"),
        ErrorCode::DnsTimeout => later("the name lookup timed out; try again later"),
        ErrorCode::ConnectionRefused => later("the connection was refused; check the port, and that the server runs"),
        ErrorCode::ConnectionTimeout => later("connecting timed out; the server may be down or unreachable"),
        ErrorCode::ConnectionReadTimeout => later("waiting for the response timed out; try again later"),
        ErrorCode::DestinationIpUnroutable => later("there is no route to this address from the host"),
        ErrorCode::DestinationUnavailable => later("the host's proxy did not connect; tell the operator"),
        ErrorCode::HttpResponseIncomplete => later("the server closed the connection before it had answered"),
        ErrorCode::ConnectionLimitReached => later("too many requests; send fewer, or wait"),
        ErrorCode::TlsCertificateError => {
            failed("its certificate is expired, for another name, or from an authority that the host does not trust")
        }
        ErrorCode::TlsProtocolError => failed("the TLS handshake failed; check that this port speaks https"),
        ErrorCode::HttpProtocolError => failed("the answer is not valid HTTP; check the scheme and the port"),
        ErrorCode::HttpResponseContentCoding(_) => failed("the response is in an encoding that the host cannot decode"),
        ErrorCode::ConfigurationError => failed("the host cannot fill in its headers for this URL; tell the operator"),
        ErrorCode::HttpRequestBodySize(_) => failed("the request's body is too large"),
        ErrorCode::HttpRequestUriInvalid => Error::invalid(format!("{:?} is not a URL to send to", url.as_str())),
        ErrorCode::HttpRequestUriTooLong => Error::invalid("the URL is too long; send the data in a body"),
        ErrorCode::InternalError(Some(cause)) => failed(cause),
        other => failed(&format!("the request failed with {other:?}")),
    }
}
