//! Opens connections for hyper. A [`Dialer`] is made for addresses that were judged, and can reach no others: it
//! ignores the URI that hyper hands it, and looks up no name but the proxy's.

use std::future::{Ready, ready};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::error::HttpError;
use super::stream::Stream;
use crate::ambient;

/// Opens the connections of requests that have passed the gate.
pub trait Connector: Send + Sync + 'static {
    /// A connection on which HTTP can be spoken to `origin`.
    fn connect(&self, origin: Origin) -> BoxFuture<'static, Result<Stream, HttpError>>;
}

/// Connects with TCP and TLS, through the policy's proxy if it names one.
pub struct SystemConnector;

impl Connector for SystemConnector {
    fn connect(&self, origin: Origin) -> BoxFuture<'static, Result<Stream, HttpError>> {
        Box::pin(async move {
            let stream = match origin.path {
                Path::Direct(addresses) => tcp(addresses, origin.timeout).await?,
                Path::Tunnel(proxy, targets) => proxy.tunnel(&targets, origin.timeout).await?,
                Path::Forward(proxy) => Stream { forwards: true, ..proxy.open(origin.timeout).await? },
            };
            secure(stream, origin.tls.as_ref()).await
        })
    }
}

/// A server, and the way to it.
#[derive(Clone)]
pub struct Origin {
    pub(super) path: Path,
    pub(super) tls: Option<Tls>,
    /// For the look-up of a proxy, TCP, the tunnel and TLS together.
    pub(super) timeout: Duration,
}

impl Origin {
    /// Whether its scheme is `https`.
    pub fn uses_tls(&self) -> bool {
        self.tls.is_some()
    }
}

/// What hyper's client calls for each new connection to one origin.
#[derive(Clone)]
pub(super) struct Dialer {
    pub(super) connector: Arc<dyn Connector>,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub(super) enum Path {
    Direct(Vec<SocketAddr>),
    /// `CONNECT` to the first of these `host:port` targets that the proxy accepts.
    Tunnel(Proxy, Vec<String>),
    /// Plain HTTP, handed to the proxy with its whole URL.
    Forward(Proxy),
}

#[derive(Clone)]
pub(super) struct Proxy {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) tls: Option<Tls>,
    pub(super) authorization: Option<HeaderValue>,
}

#[derive(Clone)]
pub(super) struct Tls {
    pub(super) config: Arc<ClientConfig>,
    pub(super) name: ServerName<'static>,
}

impl Service<Uri> for Dialer {
    type Response = TokioIo<Stream>;
    type Error = HttpError;
    type Future = BoxFuture<'static, Result<Self::Response, HttpError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), HttpError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let (timeout, opening) = (self.origin.timeout, self.connector.connect(self.origin.clone()));
        Box::pin(async move {
            let opened = tokio::time::timeout(timeout, opening).await;
            opened.map_err(|_| HttpError::ConnectTimeout)?.map(TokioIo::new)
        })
    }
}

impl Proxy {
    async fn open(&self, timeout: Duration) -> Result<Stream, HttpError> {
        let opened = async {
            let host = self.host.clone();
            let found = tokio::task::spawn_blocking(move || ambient::look_up(&host)).await.map_err(io::Error::from);
            let found = found.flatten().map_err(|error| HttpError::Lookup { cause: error.to_string() })?;
            let addresses = found.into_iter().map(|ip| SocketAddr::new(ip, self.port)).collect();
            secure(tcp(addresses, timeout).await?, self.tls.as_ref()).await
        };
        opened.await.map_err(|error| HttpError::Proxy { cause: error.to_string() })
    }

    async fn tunnel(&self, targets: &[String], timeout: Duration) -> Result<Stream, HttpError> {
        let mut cause = String::new();
        for target in targets {
            let target = format!("https://{target}").parse::<Uri>().map_err(|error| HttpError::of(&error))?;
            let mut tunnel = Tunnel::new(Uri::default(), Opened(Some(self.open(timeout).await?)));
            if let Some(authorization) = &self.authorization {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            match tunnel.call(target).await {
                Ok(stream) => return Ok(stream.into_inner()),
                Err(error) => cause = error.to_string(),
            }
        }
        Err(HttpError::Proxy { cause })
    }
}

/// hyper's connector races IPv6 against IPv4, and shares the time among the addresses.
async fn tcp(addresses: Vec<SocketAddr>, timeout: Duration) -> Result<Stream, HttpError> {
    let mut connector = HttpConnector::new_with_resolver(Pinned(addresses));
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(timeout));
    match connector.call(Uri::from_static("http://pinned.invalid")).await {
        Ok(stream) => Ok(Stream::new(stream.into_inner())),
        Err(error) => Err(match HttpError::of(&error) {
            HttpError::Protocol { cause } => HttpError::Unreachable { cause },
            other => other,
        }),
    }
}

async fn secure(stream: Stream, tls: Option<&Tls>) -> Result<Stream, HttpError> {
    let Some(tls) = tls else { return Ok(stream) };
    match TlsConnector::from(tls.config.clone()).connect(tls.name.clone(), stream.io).await {
        Ok(io) => {
            Ok(Stream { http2: io.get_ref().1.alpn_protocol() == Some(b"h2"), io: Box::new(io), forwards: false })
        }
        Err(error) => Err(match HttpError::of(&error) {
            HttpError::Closed | HttpError::Protocol { .. } => HttpError::Tls { cause: error.to_string() },
            other => other,
        }),
    }
}

/// A resolver with one answer for every name.
#[derive(Clone)]
struct Pinned(Vec<SocketAddr>);

impl Service<Name> for Pinned {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        ready(Ok(self.0.clone().into_iter()))
    }
}

/// A connector that hands over one connection, which is already open.
struct Opened(Option<Stream>);

impl Service<Uri> for Opened {
    type Response = TokioIo<Stream>;
    type Error = HttpError;
    type Future = Ready<Result<Self::Response, HttpError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), HttpError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(self.0.take().map(TokioIo::new).ok_or(HttpError::Closed))
    }
}
