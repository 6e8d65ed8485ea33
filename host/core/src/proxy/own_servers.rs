//! Passes on what a command sends to its own loopback servers, for when its rules make it send those through the proxy.

use std::net::SocketAddr;
use std::sync::Arc;

use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::parse;
use crate::ambient;
use crate::egress::{Body, HttpError};

/// Says whether a command of the same conversation listens on a loopback address now.
pub type OwnServers = Arc<dyn Fn(SocketAddr) -> bool + Send + Sync>;

/// A connection to the server that `uri` names, if that is one of the command's own.
pub(super) async fn connect(own: &OwnServers, uri: &Uri) -> Option<TcpStream> {
    let address = parse::loopback_addresses(uri)?.into_iter().find(|address| own(*address))?;
    let stream = ambient::connect_loopback(address).await.ok()?;
    // Had the server gone meanwhile, another program could have taken its port.
    own(address).then_some(stream)
}

/// Sends one plain request over `stream`.
pub(super) async fn forward(stream: TcpStream, mut request: Request<Incoming>) -> Result<Response<Body>, HttpError> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(|error| HttpError::of(&error))?;
    tokio::spawn(connection);
    *request.uri_mut() = request.uri().path_and_query().cloned().map_or_else(Uri::default, Uri::from);
    request.headers_mut().remove(http::header::PROXY_AUTHORIZATION);
    let response = sender.send_request(request).await.map_err(|error| HttpError::of(&error))?;
    Ok(response.map(|body| body.map_err(|error| HttpError::of(&error)).boxed_unsync()))
}
