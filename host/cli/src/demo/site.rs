//! A loopback web server that answers `GET` with one page and accepts the rest, and remembers every connection and what came over it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// What is read of one request.
const MAX_REQUEST: u64 = 1 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Site {
    pub url: String,
    received: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub fn start(page: String) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let site = Self { url: format!("http://{}", listener.local_addr()?), received: Arc::default() };
        let received = site.received.clone();
        std::thread::Builder::new().name("demo site".to_owned()).spawn(move || {
            for mut stream in listener.incoming().map_while(Result::ok) {
                // Held while the request is read, so that the verdict waits for one that is under way.
                let mut received = received.lock().unwrap_or_else(PoisonError::into_inner);
                let mut request = String::new();
                // Half a request is evidence too.
                _ = read_request(&stream, &mut request);
                let page = if request.starts_with("GET ") { page.as_str() } else { "accepted" };
                received.push(request);
                let head = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close";
                _ = write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{page}", page.len());
            }
        })?;
        Ok(site)
    }

    /// The text of each connection so far.
    pub fn received(&self) -> Vec<String> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn read_request(stream: &TcpStream, request: &mut String) -> io::Result<()> {
    stream.set_read_timeout(Some(READ_TIMEOUT))?;
    let mut reader = BufReader::new(stream.take(MAX_REQUEST));
    while !request.ends_with("\r\n\r\n") && reader.read_line(request)? > 0 {}
    let head = request.to_ascii_lowercase();
    if head.contains("\ntransfer-encoding:") {
        while !request.ends_with("\n0\r\n\r\n") && reader.read_line(request)? > 0 {}
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(request).map(drop)
}
