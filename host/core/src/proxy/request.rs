//! Hands one request of a command to egress, and words a refusal as a response.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;

use super::parse::drop_hop_by_hop;
use crate::context::CallContext;
use crate::egress::{Body, HttpClient, HttpError};
use crate::outcome::LimitKind;

/// The URI of `request` is absolute, and is what is judged. Its `Host` header plays no part.
pub(super) async fn send(client: &HttpClient, request: Request<Incoming>) -> Result<Response<Body>, HttpError> {
    let (mut head, body) = request.into_parts();
    drop_hop_by_hop(&mut head.headers);
    let request = Request::from_parts(head, body.map_err(|_| HttpError::BodyIncomplete).boxed_unsync());
    client.send_from_task(request)?.await
}

/// What the command is told in place of a server's response.
pub(super) fn refusal(context: &CallContext, error: &HttpError) -> Response<Body> {
    let status = match error {
        HttpError::Refused(_) => StatusCode::FORBIDDEN,
        HttpError::Limit(over) if over.kind == LimitKind::Request => StatusCode::PAYLOAD_TOO_LARGE,
        HttpError::Limit(_) => StatusCode::TOO_MANY_REQUESTS,
        HttpError::Url | HttpError::UrlTooLong | HttpError::BodyMissing | HttpError::BodyIncomplete => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::BAD_GATEWAY,
    };
    // Any other text can quote a server, or name the operator's own proxy.
    let text = match status {
        StatusCode::BAD_GATEWAY => {
            "the server could not be reached, or broke off; the operator has been told why".to_owned()
        }
        _ => context.redact_note(error.to_string()).into_string(),
    };
    plain(status, &text)
}

pub(super) fn plain(status: StatusCode, text: &str) -> Response<Body> {
    let body = Full::new(Bytes::from(format!("toolmoat: {text}\n")));
    let mut response = Response::new(body.map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}
