//! Bare clients for both transports, which can send what no proper client would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use toolmoat_tests::World;

use super::{Lines, PATIENCE, STATELESS, Served, initialize};

pub struct Piped {
    pub served: Served,
    pub replies: Lines,
}

impl Piped {
    pub fn start(world: &World, args: &[&str]) -> Self {
        let mut served = Served::start(world, args);
        Self { replies: Lines::of(served.child.stdout.take().unwrap()), served }
    }

    pub fn greeted(world: &World, args: &[&str]) -> Self {
        let mut client = Self::start(world, args);
        assert!(client.ask(&initialize("2025-06-18"))["result"].is_object());
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    pub fn send_line(&mut self, line: &[u8]) {
        self.served.child.stdin.as_ref().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    pub fn send(&mut self, message: &Value) {
        self.send_line(message.to_string().as_bytes());
    }

    /// The next line of stdout, which must be a message.
    #[track_caller]
    pub fn next(&self) -> Value {
        let message: Value = serde_json::from_str(&self.replies.next()).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    /// Sends a message, and gives whichever comes next.
    #[track_caller]
    pub fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        self.next()
    }
}

pub struct Listening {
    pub served: Served,
    pub remarks: Lines,
    pub address: String,
}

impl Listening {
    pub fn start(world: &World, args: &[&str]) -> Self {
        let mut served = Served::start(world, &[&["--http", "0"], args].concat());
        let remarks = served.remarks();
        let address = remarks.find("listening on").split('/').nth(2).unwrap().to_owned();
        Self { served, remarks, address }
    }

    /// Sends a request. `headers` replace the usual ones of the same name.
    pub fn send(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        send(&self.address, line, headers, body)
    }

    pub fn post(&self, headers: &[(&str, &str)], message: &Value) -> Response {
        let mut headers = headers.to_vec();
        if message["params"]["_meta"].to_string().contains(STATELESS) {
            headers.extend([("mcp-protocol-version", STATELESS), ("mcp-method", message["method"].as_str().unwrap())]);
            headers.extend(message["params"]["name"].as_str().map(|name| ("mcp-name", name)));
        }
        self.send("POST /mcp", &headers, message.to_string().as_bytes())
    }
}

/// [`Listening::send`], for a thread of its own.
pub fn send(address: &str, line: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
    let length = body.len().to_string();
    let mut all = vec![
        ("host", address),
        ("connection", "close"),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ];
    if !headers.contains(&("transfer-encoding", "chunked")) {
        all.push(("content-length", &length));
    }
    all.retain(|(name, _)| headers.iter().all(|(given, _)| given != name));
    let head = String::from_iter(all.iter().chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")));
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(&[format!("{line} HTTP/1.1\r\n{head}\r\n").as_bytes(), body].concat()).unwrap();
    Response::read(BufReader::new(stream))
}

pub struct Response {
    pub status: u16,
    head: String,
    body: BufReader<TcpStream>,
}

impl Response {
    fn read(mut body: BufReader<TcpStream>) -> Self {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(body.read_line(&mut head).unwrap(), 0, "the head ended early: {head:?}");
        }
        Self { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The next message, of a JSON body or of an event stream.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        let parse = |line: String| serde_json::from_str(line.trim_start_matches("data:")).ok().filter(Value::is_object);
        self.body.by_ref().lines().map_while(Result::ok).find_map(parse).expect("another message")
    }

    pub fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }
}
