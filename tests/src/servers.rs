//! Loopback servers that do what `Site` does not: TLS, HTTP/2, bodies that come slowly, and proxying.
#![expect(missing_docs, reason = "the names of these fixtures say what they are")]

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response};
use http_body::Frame;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

pub type Seen = Request<Bytes>;
pub type Reply = Response<UnsyncBoxBody<Bytes, Infallible>>;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Reply {
    let head =
        headers.iter().fold(Response::builder().status(status), |head, (name, value)| head.header(*name, *value));
    head.body(Full::new(body.into()).boxed_unsync()).unwrap()
}

/// `head` with a body that comes in these frames, each after a pause.
pub fn slowly(head: Reply, pause: Duration, frames: impl Iterator<Item = Frame<Bytes>> + Send + 'static) -> Reply {
    let frames = futures::stream::iter(frames).then(move |frame| async move {
        tokio::time::sleep(pause).await;
        Ok(frame)
    });
    head.map(|_| StreamBody::new(frames).boxed_unsync())
}

/// Hands each connection to `serve`. Returns the port, and the count of connections.
pub fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> (u16, Arc<AtomicUsize>)
where
    F: Future<Output: Send> + Send + 'static,
{
    let listener = RUNTIME.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
    let (port, count) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counter = count.clone();
    RUNTIME.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            counter.fetch_add(1, SeqCst);
            stream.set_nodelay(true).unwrap();
            tokio::spawn(serve(stream));
        }
    });
    (port, count)
}

/// A port that is held, so that nothing else can take it, and on which nothing listens.
pub fn closed_port() -> (u16, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    (socket.local_addr().unwrap().port(), socket)
}

pub struct Server {
    pub port: u16,
    /// Its origin, as plain HTTP.
    pub url: String,
    connections: Arc<AtomicUsize>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn hello() -> Self {
        Self::new(|_| reply(200, &[], "hello"))
    }

    pub fn new(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::with_tls(None, answer)
    }

    pub fn with_tls(tls: Option<TlsAcceptor>, answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let (seen, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let log = seen.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (log, answer) = (log.clone(), answer.clone());
            async move {
                let (head, body) = request.into_parts();
                let request = Request::from_parts(head, body.collect().await?.to_bytes());
                log.lock().unwrap().push(request.clone());
                Ok::<_, hyper::Error>(answer(&request))
            }
        });
        let (port, connections) = listen(move |stream| {
            let (tls, service) = (tls.clone(), service.clone());
            async move {
                let http = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
                match tls {
                    Some(tls) => http.serve_connection(TokioIo::new(tls.accept(stream).await?), service).await,
                    None => http.serve_connection(TokioIo::new(stream), service).await,
                }
            }
        });
        Self { port, url: format!("http://127.0.0.1:{port}"), connections, seen }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn last(&self) -> Seen {
        self.seen().pop().expect("a request")
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }
}

/// A certificate authority that no system trusts.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Default for Authority {
    fn default() -> Self {
        Self::new()
    }
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// The TLS of a server called `name`, whose certificate ends in `year`, and which speaks `protocol`.
    pub fn acceptor(&self, name: &str, year: i32, protocol: &str) -> Option<TlsAcceptor> {
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new([name.to_owned()]).unwrap());
        params.not_after = rcgen::date_time_ymd(year, 1, 1);
        acceptor(&params.signed_by(&key, &self.0).unwrap(), key, protocol)
    }
}

/// The TLS of a server whose certificate is as `openssl req -x509` makes it, and that certificate.
pub fn self_signed(name: &str, year: i32) -> (Option<TlsAcceptor>, String) {
    let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::new([name.to_owned()]).unwrap());
    (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), rcgen::date_time_ymd(year, 1, 1));
    let certificate = params.self_signed(&key).unwrap();
    (acceptor(&certificate, key, "h2"), certificate.pem())
}

#[expect(deprecated, reason = "the host uses ring too")]
fn acceptor(certificate: &rcgen::Certificate, key: KeyPair, protocol: &str) -> Option<TlsAcceptor> {
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = builder.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap();
    config.alpn_protocols = vec![protocol.into()];
    Some(Arc::new(config).into())
}

/// A proxy that wants this `Proxy-Authorization`, and joins every client to one loopback port, whatever it asks for.
pub struct Proxy {
    pub url: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn new(to: u16, authorization: &'static str) -> Self {
        Self::start(to, authorization, true)
    }

    /// One that refuses `CONNECT`, as most do for a port other than 443.
    pub fn without_tunnels(to: u16, authorization: &'static str) -> Self {
        Self::start(to, authorization, false)
    }

    fn start(to: u16, authorization: &'static str, tunnels: bool) -> Self {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let log = asked.clone();
        let (port, _) = listen(move |client| Self::relay(client, to, authorization, tunnels, log.clone()));
        Self { url: format!("http://127.0.0.1:{port}"), asked }
    }

    async fn relay(
        client: TcpStream,
        to: u16,
        wanted: &str,
        tunnels: bool,
        log: Arc<Mutex<Vec<String>>>,
    ) -> std::io::Result<()> {
        let (mut client, mut head) = (BufReader::new(client), String::new());
        while client.read_line(&mut head).await? > 2 {}
        log.lock().unwrap().push(head.split(" HTTP/").next().unwrap().to_owned());
        if !head.contains(wanted) {
            return client.write_all(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n").await;
        }
        if head.starts_with("CONNECT") && !tunnels {
            return client.write_all(b"HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n").await;
        }
        let mut server = TcpStream::connect(SocketAddr::from((Ipv4Addr::LOCALHOST, to))).await?;
        if head.starts_with("CONNECT") {
            client.write_all(b"HTTP/1.1 200 Joined\r\n\r\n").await?;
        } else {
            server.write_all(head.as_bytes()).await?;
        }
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    /// The method and target of each first request.
    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }
}
