//! Opens connections for hyper. A `Connector` is made for addresses that were judged, and can reach no others: it
//! ignores the URI that hyper hands it, and looks up no name but the proxy's.

use std::future::{Ready, ready};
use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::fault::Fault;
use super::pool::Answered;
use crate::ambient;

/// The way to one origin.
#[derive(Clone)]
pub(super) struct Connector {
    pub(super) path: Path,
    pub(super) tls: Option<Tls>,
    /// For the look-up of a proxy, TCP, the tunnel and TLS together.
    pub(super) timeout: Duration,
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

impl Connector {
    async fn open(self) -> Result<Stream, Fault> {
        let stream = match self.path {
            Path::Direct(addresses) => tcp(addresses, self.timeout).await?,
            Path::Tunnel(proxy, targets) => proxy.tunnel(&targets, self.timeout).await?,
            Path::Forward(proxy) => Stream { forwards: true, ..proxy.open(self.timeout).await? },
        };
        secure(stream, self.tls.as_ref()).await
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Stream>;
    type Error = Fault;
    type Future = BoxFuture<'static, Result<Self::Response, Fault>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let opened = tokio::time::timeout(connector.timeout, connector.open()).await;
            opened.map_err(|_| Fault::ConnectTimeout)?.map(TokioIo::new)
        })
    }
}

impl Proxy {
    async fn open(&self, timeout: Duration) -> Result<Stream, Fault> {
        let opened = async {
            let found =
                ambient::look_up(&self.host).await.map_err(|error| Fault::Lookup { cause: error.to_string() })?;
            let addresses = found.into_iter().map(|ip| SocketAddr::new(ip, self.port)).collect();
            secure(tcp(addresses, timeout).await?, self.tls.as_ref()).await
        };
        opened.await.map_err(|fault| Fault::Proxy { cause: fault.to_string() })
    }

    async fn tunnel(&self, targets: &[String], timeout: Duration) -> Result<Stream, Fault> {
        let mut cause = String::new();
        for target in targets {
            let target = format!("https://{target}").parse::<Uri>().map_err(|error| Fault::of(&error))?;
            let mut tunnel = Tunnel::new(Uri::default(), Opened(Some(self.open(timeout).await?)));
            if let Some(authorization) = &self.authorization {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            match tunnel.call(target).await {
                Ok(stream) => return Ok(stream.into_inner()),
                Err(error) => cause = error.to_string(),
            }
        }
        Err(Fault::Proxy { cause })
    }
}

/// hyper's connector races IPv6 against IPv4, and shares the time among the addresses.
async fn tcp(addresses: Vec<SocketAddr>, timeout: Duration) -> Result<Stream, Fault> {
    let mut connector = HttpConnector::new_with_resolver(Pinned(addresses));
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(timeout));
    match connector.call(Uri::from_static("http://pinned.invalid")).await {
        Ok(stream) => Ok(Stream { io: Box::new(stream.into_inner()), http2: false, forwards: false }),
        Err(error) => Err(match Fault::of(&error) {
            Fault::Protocol { cause } => Fault::Unreachable { cause },
            fault => fault,
        }),
    }
}

async fn secure(stream: Stream, tls: Option<&Tls>) -> Result<Stream, Fault> {
    let Some(tls) = tls else { return Ok(stream) };
    match TlsConnector::from(tls.config.clone()).connect(tls.name.clone(), stream.io).await {
        Ok(io) => {
            Ok(Stream { http2: io.get_ref().1.alpn_protocol() == Some(b"h2"), io: Box::new(io), forwards: false })
        }
        Err(error) => Err(match Fault::of(&error) {
            Fault::Closed | Fault::Protocol { .. } => Fault::Tls { cause: error.to_string() },
            fault => fault,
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
    type Error = Fault;
    type Future = Ready<Result<Self::Response, Fault>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Fault>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(self.0.take().map(TokioIo::new).ok_or(Fault::Closed))
    }
}

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// An open connection, under any layers of TLS.
pub(super) struct Stream {
    io: Box<dyn Io>,
    http2: bool,
    forwards: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.forwards).extra(Answered::default());
        if self.http2 { connected.negotiated_h2() } else { connected }
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.io).poll_read(cx, buf) {
            // Many servers close without TLS's goodbye. A body with a length or chunks still shows if it was cut short.
            Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            other => other,
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, buf)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
