//! Serves one connection from a command: plain requests, or a tunnel whose TLS ends here.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::FutureExt;
use http::header::{PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use http::uri::{Authority as HostAndPort, Scheme};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::authority::Authority;
use super::own_servers::{self, OwnServers};
use super::parse;
use super::request::{self, plain, refusal};
use crate::context::CallContext;
use crate::egress::{Body, HttpClient, HttpError};

/// How long a connection may wait for the head of a request, or take over its TLS handshake.
const IDLE_TIME: Duration = Duration::from_secs(60);
/// How long a connection may take to give the password.
const LOGIN_TIME: Duration = Duration::from_secs(10);
/// Bytes in the head of a request.
const MAX_HEAD: usize = 128 << 10;
/// The first byte of a TLS handshake.
const TLS_RECORD: u8 = 0x16;

/// What the connections of one command share.
pub(super) struct Server {
    pub(super) client: HttpClient,
    pub(super) context: Arc<CallContext>,
    pub(super) authority: &'static Authority,
    pub(super) own_servers: OwnServers,
    /// The `Proxy-Authorization` that the command was given. Other programs of the machine can reach the port too.
    pub(super) login: String,
}

/// A `CONNECT` that was accepted.
struct Tunnel {
    upgrade: OnUpgrade,
    target: HostAndPort,
    /// The command's own server, if that is the target.
    own: Option<TcpStream>,
}

impl Server {
    pub(super) async fn serve(&self, stream: TcpStream) {
        let (tunnel, logged_in) = (Mutex::new(None), AtomicBool::new(false));
        let service = service_fn(|request| self.answer(request, &tunnel, &logged_in).map(Ok::<_, Infallible>));
        let stranger = async {
            tokio::time::sleep(LOGIN_TIME).await;
            if logged_in.load(Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            _ = builder().serve_connection(TokioIo::new(stream), service).with_upgrades() => {}
            () = stranger => {}
        }
        if let Some(tunnel) = tunnel.into_inner() {
            self.serve_tunnel(tunnel).await;
        }
    }

    async fn answer(
        &self,
        mut request: Request<Incoming>,
        tunnel: &Mutex<Option<Tunnel>>,
        logged_in: &AtomicBool,
    ) -> Response<Body> {
        let login = request.headers().get(PROXY_AUTHORIZATION).map(HeaderValue::as_bytes).unwrap_or_default();
        if !bool::from(login.ct_eq(self.login.as_bytes())) {
            let mut response =
                plain(StatusCode::PROXY_AUTHENTICATION_REQUIRED, "use the whole URL that is in `https_proxy`");
            response.headers_mut().insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"toolmoat\""));
            return response;
        }
        logged_in.store(true, Relaxed);
        let Some(target) = request.uri().authority().cloned() else {
            return plain(StatusCode::BAD_REQUEST, "a request to a proxy needs a whole URL");
        };
        let own = own_servers::connect(&self.own_servers, request.uri()).await;
        if request.method() == Method::CONNECT {
            *tunnel.lock() = Some(Tunnel { upgrade: hyper::upgrade::on(&mut request), target, own });
            return Response::default();
        }
        let response = match own {
            Some(stream) => own_servers::forward(stream, request).await,
            None => request::send(&self.client, request).await,
        };
        response.unwrap_or_else(|error| refusal(&self.context, &error))
    }

    async fn serve_tunnel(&self, Tunnel { upgrade, target, own }: Tunnel) -> Option<()> {
        let mut stream = BufReader::new(TokioIo::new(upgrade.await.ok()?));
        if let Some(mut server) = own {
            return tokio::io::copy_bidirectional(&mut stream, &mut server).await.ok().map(drop);
        }
        // Node tunnels plain HTTP too.
        if timeout(IDLE_TIME, stream.fill_buf()).await.ok()?.ok()?.first() != Some(&TLS_RECORD) {
            return self.serve_origin(stream, Scheme::HTTP, &target).await;
        }
        let config = self.authority.server(target.host().trim_matches(['[', ']']))?;
        match timeout(IDLE_TIME, TlsAcceptor::from(config).accept(stream)).await.ok()? {
            Ok(stream) => self.serve_origin(stream, Scheme::HTTPS, &target).await,
            Err(error) => {
                let hint = format!(
                    "a command broke off TLS with the proxy ({error}); it has to trust the file in SSL_CERT_FILE"
                );
                self.context.hint(hint);
                None
            }
        }
    }

    /// Serves the requests inside a tunnel. Each goes to the tunnel's target, whatever host it names itself.
    async fn serve_origin(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        scheme: Scheme,
        target: &HostAndPort,
    ) -> Option<()> {
        let respond =
            |sent: Result<_, _>| Ok::<_, Infallible>(sent.unwrap_or_else(|error| refusal(&self.context, &error)));
        let service = service_fn(|request| self.send_to(scheme.clone(), target, request).map(respond));
        builder().serve_connection(TokioIo::new(stream), service).await.ok()
    }

    async fn send_to(
        &self,
        scheme: Scheme,
        target: &HostAndPort,
        mut request: Request<Incoming>,
    ) -> Result<Response<Body>, HttpError> {
        *request.uri_mut() = parse::in_tunnel(scheme, target, request.uri()).ok_or(HttpError::Url)?;
        request::send(&self.client, request).await
    }
}

fn builder() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME).max_buf_size(MAX_HEAD).auto_date_header(false);
    builder
}
