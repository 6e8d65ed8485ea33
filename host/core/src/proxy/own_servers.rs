//! Passes on what a command sends to its own loopback servers, for when its rules make it send those through the proxy.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use toolmoat_policy::http::is_localhost;

use crate::ambient;
use crate::egress::{Body, HttpError};

/// Says whether a command of the same conversation listens on a loopback address now.
pub type OwnServers = Arc<dyn Fn(SocketAddr) -> bool + Send + Sync>;

/// A connection to the server that `uri` names, if that is one of the command's own.
pub(super) async fn connect(own: &OwnServers, uri: &Uri) -> Option<TcpStream> {
    let addresses: Vec<IpAddr> = match uri.host()?.trim_matches(['[', ']']) {
        // A server often prints the address that it asked to listen on.
        host if is_localhost(host) || matches!(host, "0.0.0.0" | "::") => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        host => vec![host.parse().ok().filter(IpAddr::is_loopback)?],
    };
    let port = uri.port_u16()?;
    let address = addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).find(|address| own(*address))?;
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
