//! Adds the server's own requests to the response that rmcp gives to a `POST`.

use std::convert::Infallible;

use bytes::Bytes;
use futures::future::{self, BoxFuture};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use rmcp::model::ServerJsonRpcMessage;
use tokio::sync::mpsc::Receiver;

use super::response::Response;

const EVENT_STREAM: &str = "text/event-stream";

/// rmcp's `response` with each of `requests` as an event. A JSON response stays one if no request came before it.
pub async fn merge(
    mut response: BoxFuture<'static, Response>,
    mut requests: Receiver<ServerJsonRpcMessage>,
) -> Response {
    tokio::select! {
        response = &mut response => {
            if !is_event_stream(&response) {
                return response;
            }
            response.map(|body| merged_body(data(body), None, requests))
        }
        Some(first) = requests.recv() => {
            let mut merged = Response::new(merged_body(response.map(events).flatten_stream(), Some(first), requests));
            merged.headers_mut().extend([
                (CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM)),
                (CACHE_CONTROL, HeaderValue::from_static("no-cache")),
            ]);
            merged
        }
    }
}

/// Each item of `events` is a whole event, so a request may go between any two.
fn merged_body(
    events: impl Stream<Item = Bytes> + Send + 'static,
    first: Option<ServerJsonRpcMessage>,
    mut rest: Receiver<ServerJsonRpcMessage>,
) -> UnsyncBoxBody<Bytes, Infallible> {
    let requests = stream::iter(first).chain(stream::poll_fn(move |context| rest.poll_recv(context)));
    let requests =
        requests.filter_map(|request| future::ready(serde_json::to_vec(&request).ok().as_deref().map(event)));
    StreamBody::new(stream::select(requests, events).map(|event| Ok(Frame::data(event)))).boxed_unsync()
}

/// The body of `response` as events. A JSON body is one message.
fn events(response: Response) -> BoxStream<'static, Bytes> {
    if is_event_stream(&response) {
        return data(response.into_body()).boxed();
    }
    response.into_body().collect().map(|Ok(body)| event(&body.to_bytes())).into_stream().boxed()
}

fn data(body: UnsyncBoxBody<Bytes, Infallible>) -> impl Stream<Item = Bytes> {
    body.into_data_stream().map(|Ok(data)| data)
}

fn event(message: &[u8]) -> Bytes {
    [b"data: ", message, b"\n\n"].concat().into()
}

fn is_event_stream(response: &Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|media_type| media_type == EVENT_STREAM)
}
