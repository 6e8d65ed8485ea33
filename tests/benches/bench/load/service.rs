//! A running `toolmoat serve --http`, and a client that costs little beside it.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use toolmoat_tests::World;

const ADMIN: &str = "the-back-end-knows-this";
const PATIENCE: Duration = Duration::from_secs(300);

/// It is killed on drop.
pub struct Service {
    child: Child,
    address: String,
}

impl Service {
    pub fn start(world: &World, policy: &str) -> Self {
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
        let mut command = world.command();
        command.args(["serve", "--http", "0", "--policy"]).arg(world.write_policy(policy));
        command.arg("--admin-token-file").arg(world.put("../admin", ADMIN));
        let mut service = Self { child: command.stderr(Stdio::piped()).spawn().unwrap(), address: String::new() };
        let (mut remarks, mut seen) = (BufReader::new(service.child.stderr.take().unwrap()), String::new());
        while !seen.contains("listening on") {
            assert_ne!(remarks.read_line(&mut seen).unwrap(), 0, "the server did not start: {seen}");
        }
        service.address = seen.rsplit('/').nth(1).unwrap().to_owned();
        std::thread::spawn(move || io::copy(&mut remarks, &mut io::sink()));
        service
    }

    pub fn connect(&self) -> Connection {
        Connection { address: self.address.clone(), stream: None }
    }

    /// A field of its status that is in KiB, such as `VmRSS:`.
    pub fn mebibytes(&self, field: &str) -> usize {
        self.status(field) >> 10
    }

    pub fn usage(&self) -> String {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.child.id())).unwrap().count();
        format!(
            "{} MiB resident, {descriptors} descriptors, {} threads",
            self.mebibytes("VmRSS:"),
            self.status("Threads:")
        )
    }

    fn status(&self, field: &str) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok()).unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn message(tool: &str, arguments: Value) -> String {
    let mut message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool } });
    message["params"]["arguments"] = arguments;
    message.to_string()
}

/// It is opened when it is first used, and again after the server has closed it.
pub struct Connection {
    address: String,
    stream: Option<BufReader<TcpStream>>,
}

impl Connection {
    /// Begins a conversation.
    pub fn begin(&mut self, terms: &Value) -> Value {
        let (status, length) = self.send("/conversations", ADMIN, &terms.to_string()).unwrap();
        let made = self.body(length);
        assert_eq!(status, 201, "{made}");
        made
    }

    /// The call's result, or `None` if the server had no room and did not start it.
    pub fn call(&mut self, token: &str, message: &str) -> Option<Value> {
        let (status, length) = match self.send("/mcp", token, message) {
            Ok(head) => head,
            // The server closes the connection on a large body that does not fit, before it has all been sent.
            Err(_) if message.len() > 64 << 10 => {
                self.stream = None;
                return None;
            }
            Err(error) => panic!("the server dropped a request: {error}"),
        };
        let mut reply = self.body(length);
        if status != 200 {
            self.stream = None;
        }
        let is_refused = reply["error"]["message"].as_str().is_some_and(|message| message.starts_with("limit"));
        assert!(is_refused || reply["result"].is_object(), "{status}: {reply}");
        (!is_refused).then(|| reply["result"].take())
    }

    /// Makes a call, and reads no more than the head of its reply. Returns the length of the rest.
    pub fn leave_unread(&mut self, token: &str, message: &str) -> usize {
        self.send("/mcp", token, message).unwrap().1
    }

    /// Returns the reply's status and length.
    fn send(&mut self, path: &str, token: &str, body: &str) -> io::Result<(u16, usize)> {
        let stream = self.stream.get_or_insert_with(|| {
            let stream = TcpStream::connect(&self.address).unwrap();
            stream.set_nodelay(true).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).unwrap();
            BufReader::new(stream)
        });
        let request = format!(
            "POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: {}\r\n\
             content-type: application/json\r\naccept: application/json, text/event-stream\r\n\r\n{body}",
            body.len()
        );
        stream.get_mut().write_all(request.as_bytes())?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        Ok((head[9..12].parse().unwrap(), length.unwrap_or_else(|| panic!("no length in {head}"))))
    }

    fn body(&mut self, length: usize) -> Value {
        let mut body = vec![0; length];
        self.stream.as_mut().unwrap().read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }
}
