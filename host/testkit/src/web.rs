//! The loopback server to which the host sends every permitted request, in place of the network.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

/// Bytes in one request, well above the host's own limit.
const MAX_REQUEST: u64 = 1 << 30;

/// A scripted HTTP response.
#[derive(Debug, Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Reply {
    /// A response with no header but its length.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// A 200 with a JSON body.
    pub fn json(value: &serde_json::Value) -> Self {
        Self::new(200, value.to_string()).header("Content-Type", "application/json")
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    fn to_bytes(&self, method: &str) -> Vec<u8> {
        let body = if method == "HEAD" || matches!(self.status, 204 | 304) { &[] } else { &self.body[..] };
        let mut head = format!("HTTP/1.1 {} -\r\nContent-Length: {}\r\n", self.status, body.len());
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        [head.as_bytes(), b"\r\n", body].concat()
    }
}

/// A request that the host let through.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// The whole URL.
    pub url: String,
    /// With their names in lower case, those that the host added included.
    pub headers: Vec<(String, String)>,
    /// Its body.
    pub body: Vec<u8>,
}

type Handler = dyn Fn(Request) -> Reply + Send + Sync;

pub(crate) struct Server {
    pub(crate) port: u16,
    handler: Option<Arc<Handler>>,
}

impl Server {
    pub(crate) fn start(
        scheme: &'static str,
        handler: impl Fn(Request) -> Reply + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (listener, handler) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Arc::new(handler) as Arc<Handler>);
        let (port, weak) = (listener.local_addr()?.port(), Arc::downgrade(&handler));
        thread::Builder::new().spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| weak.strong_count() > 0) {
                let weak = weak.clone();
                _ = thread::Builder::new().spawn(move || converse(scheme, &stream, &weak));
            }
        })?;
        Ok(Self { port, handler: Some(handler) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.handler = None;
        // Wakes the listener, which then finds the handler gone.
        _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

fn converse(scheme: &str, mut stream: &TcpStream, handler: &Weak<Handler>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream);
    loop {
        let request = receive(scheme, &mut reader.by_ref().take(MAX_REQUEST))?;
        let method = request.method.clone();
        stream.write_all(&handler.upgrade()?(request).to_bytes(&method)).ok()?;
    }
}

/// The only client is the host, which sends well-formed HTTP/1.1 with a length.
fn receive(scheme: &str, reader: &mut impl BufRead) -> Option<Request> {
    let lines =
        reader.split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).trim_end().to_owned());
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let (method, rest) = head.first()?.split_once(' ')?;
    let fields = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers: Vec<_> = fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let header = |wanted: &str| headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
    let url = format!("{scheme}://{}{}", header("host")?, rest.split(' ').next()?);
    let mut body = Vec::new();
    reader.take(header("content-length").unwrap_or("0").parse().ok()?).read_to_end(&mut body).ok()?;
    Some(Request { method: method.to_owned(), url, headers, body })
}
