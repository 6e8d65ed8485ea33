//! The one MCP client through which every server is measured.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// A server on stdio. It is ended when this is dropped.
pub struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    requests: u64,
    spawned: Instant,
    /// From the spawn to the reply to `initialize`.
    pub greeted_after: Duration,
}

impl Client {
    pub fn start(mut command: Command) -> Self {
        let spawned = Instant::now();
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let (output, greeted_after) = (BufReader::with_capacity(1 << 20, output), Duration::ZERO);
        let mut client = Self { server, input, output, line: Vec::new(), requests: 0, spawned, greeted_after };
        let about = json!({ "name": "bench", "version": "1" });
        client.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }));
        client.greeted_after = client.age();
        client.input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n").unwrap();
        client
    }

    /// The time since the spawn.
    pub fn age(&self) -> Duration {
        self.spawned.elapsed()
    }

    /// The result of a request, and the time from its first byte to the last byte of the reply.
    pub fn ask(&mut self, method: &str, params: Value) -> (Value, Duration) {
        self.requests += 1;
        let request =
            format!("{}\n", json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }));
        self.line.clear();
        let started = Instant::now();
        self.input.write_all(request.as_bytes()).unwrap();
        self.output.read_until(b'\n', &mut self.line).unwrap();
        let elapsed = started.elapsed();
        let mut reply: Value = serde_json::from_slice(&self.line).expect("the server ended, or sent no JSON");
        assert!(reply["id"] == self.requests && reply["result"].is_object(), "{reply}");
        (reply["result"].take(), elapsed)
    }

    /// Calls a tool, and has `is_right` check the text of its result.
    pub fn call(&mut self, tool: &str, arguments: Value, is_right: impl FnOnce(&str) -> bool) -> Duration {
        let (result, elapsed) = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(result["isError"] != true && is_right(result["content"][0]["text"].as_str().unwrap()), "{result}");
        elapsed
    }

    /// The server's resident memory now, in MB.
    pub fn resident(&self) -> f64 {
        self.memory("VmRSS:")
    }

    /// The most resident memory that the server has had, in MB.
    pub fn peak(&self) -> f64 {
        self.memory("VmHWM:")
    }

    fn memory(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB")).unwrap();
        kib.parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
