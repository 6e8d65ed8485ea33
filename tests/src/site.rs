//! A loopback web server that remembers each request.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

type Handler = Arc<dyn Fn(&Request) -> Page + Send + Sync>;

/// Speaks HTTP/1.1 with keep-alive, and answers `hello` on any path that has no page.
pub struct Site {
    /// Its port on 127.0.0.1.
    pub port: u16,
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    pages: Mutex<HashMap<String, Handler>>,
    requests: Mutex<Vec<Request>>,
    closed: AtomicBool,
}

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// With its query.
    pub path: String,
    /// With their names in lower case.
    pub headers: HashMap<String, String>,
    /// As long as `Content-Length` said.
    pub body: Vec<u8>,
}

/// A response.
#[derive(Clone)]
pub struct Page {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Page {
    /// A response with no header but its length.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), body: body.into() }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

impl Site {
    /// Listens on a free port until it is dropped.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, state) = (listener.local_addr().unwrap().port(), Arc::new(State::default()));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.closed.load(Ordering::SeqCst)) {
                let state = shared.clone();
                thread::spawn(move || serve(&stream, &state));
            }
        });
        Self { port, url: format!("http://127.0.0.1:{port}"), state }
    }

    /// Answers `path`, whatever its query, with `page`.
    pub fn page(&self, path: &str, page: Page) {
        self.answer(path, move |_| page.clone());
    }

    /// Answers `path`, whatever its query, with what `handler` makes of the request.
    pub fn answer(&self, path: &str, handler: impl Fn(&Request) -> Page + Send + Sync + 'static) {
        self.state.pages.lock().unwrap().insert(path.to_owned(), Arc::new(handler));
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.state.closed.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn serve(mut stream: &TcpStream, state: &State) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(request) = read_request(&mut reader) {
        state.requests.lock().unwrap().push(request.clone());
        let handler = state.pages.lock().unwrap().get(request.path.split('?').next().unwrap()).cloned();
        let page =
            handler.map_or_else(|| Page::new(200, "hello").header("Content-Type", "text/plain"), |it| it(&request));
        let head = format!("HTTP/1.1 {} -\r\nContent-Length: {}\r\n{}\r\n", page.status, page.body.len(), page.headers);
        stream.write_all(&[head.as_bytes(), if request.method == "HEAD" { &[] } else { &page.body }].concat())?;
    }
    Ok(())
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> Option<Request> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let mut words = first.split(' ').map(str::to_owned);
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
    let headers: HashMap<_, _> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    Some(Request { method: words.next()?, path: words.next()?, headers, body })
}
