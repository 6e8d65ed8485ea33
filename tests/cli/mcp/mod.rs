//! `toolmoat serve`, driven over its real transports.

mod approvals;
mod bounds;
mod clients;
mod http;
mod service;
mod stdio;
mod wire;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use toolmoat_tests::{World, guest};

/// Far above what anything here takes on a busy machine with an empty compile cache.
const PATIENCE: Duration = Duration::from_secs(120);
/// The length of a `wait` that must be cut short.
const FOR_EVER: u64 = 600_000;

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['notes.md']\n";
const HANDSHAKES: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const STATELESS: &str = "2026-07-28";

/// A world whose policy has the fixture's tools and may read `notes.md`, but not `other.md`.
fn world() -> World {
    let world = World::new();
    world.put("other.md", "other notes\n");
    grant(&world, FILES);
    world
}

fn grant(world: &World, tools: &str) {
    let fixture = guest("conformance");
    world.write_policy(&format!("{tools}\n[tools.fixture]\ncomponent = {fixture:?}\nlimits.timeout = '15m'\n"));
}

/// A `toolmoat serve` that is killed on drop.
struct Served {
    child: Child,
}

impl Served {
    fn start(world: &World, args: &[&str]) -> Self {
        let mut command = world.command();
        command.arg("serve").arg("--policy").arg(world.home.join("toolmoat.toml")).args(args);
        Self { child: command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap() }
    }

    /// Starts reading stderr.
    fn remarks(&mut self) -> Lines {
        Lines::of(self.child.stderr.take().unwrap())
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

struct Lines(Receiver<String>);

impl Lines {
    fn of(source: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(source).lines().map_while(Result::ok).all(|l| sender.send(l).is_ok())
        });
        Self(lines)
    }

    #[track_caller]
    fn next(&self) -> String {
        self.0.recv_timeout(PATIENCE).expect("another line")
    }

    /// The next line that holds `needle`.
    #[track_caller]
    fn find(&self, needle: &str) -> String {
        let mut seen = Vec::new();
        while let Ok(line) = self.0.recv_timeout(PATIENCE) {
            if line.contains(needle) {
                return line;
            }
            seen.push(line);
        }
        panic!("no line holds {needle:?}: {seen:#?}");
    }
}

#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits until the audit log shows that a `wait` for ever has ended, and gives its status.
fn ended_wait(world: &World) -> Value {
    let is_long = |record: &Value| record["arguments"].to_string().contains(&FOR_EVER.to_string());
    eventually(|| world.records("call").into_iter().find(is_long))["status"].clone()
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params, "id": id.into() })
}

fn initialize(revision: &str) -> Value {
    let client = json!({ "name": "tests", "version": "1" });
    request(0, "initialize", json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": client }))
}

fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({ "name": tool, "arguments": arguments }))
}

fn read(id: u64, path: &str) -> Value {
    call(id, "read_file", json!({ "path": path }))
}

/// A call that sends one progress report as soon as it runs.
fn wait(id: u64, ms: u64) -> Value {
    let mut message = call(id, "wait", json!({ "ms": ms }));
    message["params"]["_meta"] = json!({ "progressToken": id });
    message
}

fn cancellation(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

/// `message` as the revision without a handshake has it.
fn stateless(mut message: Value) -> Value {
    let meta = &mut message["params"]["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
    message
}

fn subscription(id: u64) -> Value {
    stateless(request(id, "subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })))
}

/// `reply` without the id of its call, which differs each time.
fn without_call_id(mut reply: Value) -> Value {
    if let Some(result) = reply.get_mut("result").and_then(Value::as_object_mut) {
        result.remove("_meta");
    }
    reply
}

#[track_caller]
fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}
