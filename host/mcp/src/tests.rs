//! A request from the server reaches the client and its answer comes back, on each real transport.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, PingRequest, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use toolmoat::{Host, Policy};

use crate::{Guard, Http, Server, Stdio, client};

const TIMEOUT: Option<Duration> = Some(Duration::from_secs(60));

/// Pings the client during each call. The call fails if the ping does.
#[derive(Clone)]
struct Pinging;

impl ServerHandler for Pinging {
    async fn call_tool(
        &self,
        _request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match client::request(&context, ServerRequest::PingRequest(PingRequest::default())).await {
            Ok(_) => CallToolResult::success(vec![]).into(),
            Err(_) => CallToolResult::error(vec![]).into(),
        })
    }
}

fn server(dir: &tempfile::TempDir) -> Arc<Server> {
    let policy = Policy::from_toml("version = 1", dir.path()).unwrap();
    let host = Host::builder(policy).audit(|_: &str| io::Result::Ok(())).cache_dir(dir.path().join("cache"));
    Server::new(host.build().unwrap(), 1 << 20, |_, _| ())
}

fn call() -> Value {
    json!({ "jsonrpc": "2.0", "id": "call", "method": "tools/call", "params": { "name": "ping" } })
}

fn answer(request: &Value) -> Value {
    assert_eq!(request["method"], "ping", "{request}");
    json!({ "jsonrpc": "2.0", "id": request["id"], "result": {} })
}

/// The next message of a stream of lines or of events.
fn next(reader: &mut BufReader<impl Read>) -> Value {
    let parse = |line: String| serde_json::from_str(line.trim_start_matches("data:")).ok().filter(Value::is_object);
    reader.lines().map_while(Result::ok).find_map(parse).expect("another message")
}

#[test]
fn a_request_is_answered_on_stdio() {
    let (dir, (ours, theirs)) = (tempfile::tempdir().unwrap(), UnixStream::pair().unwrap());
    let _stdio = Stdio::start_with(&server(&dir), Pinging, theirs.try_clone().unwrap().into(), theirs.into()).unwrap();
    ours.set_read_timeout(TIMEOUT).unwrap();
    let mut reader = BufReader::new(&ours);
    let mut ask = |message: Value| {
        writeln!(&ours, "{message}").unwrap();
        next(&mut reader)
    };
    let hello =
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    ask(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }));
    let request = ask(call());
    let reply = ask(answer(&request));
    assert_eq!((&reply["id"], &reply["result"]["isError"]), (&json!("call"), &json!(false)));
}

fn post(address: SocketAddr, session: &str, message: &Value) -> BufReader<TcpStream> {
    let (mut stream, body) = (TcpStream::connect(address).unwrap(), message.to_string());
    stream.set_read_timeout(TIMEOUT).unwrap();
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-type: application/json\r\n\
         accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-11-25\r\n\
         mcp-session-id: {session}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    BufReader::new(stream)
}

#[test]
fn a_request_over_http_is_answered_by_its_own_session_only() {
    let (dir, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let (server, _context) = (server(&dir), runtime.enter());
    let guard = Guard::new(Ipv4Addr::LOCALHOST.into(), None, vec![], vec![]).unwrap();
    let address = Http::start_with(&server, Pinging, (Ipv4Addr::LOCALHOST, 0).into(), guard).unwrap().address();

    let mut events = post(address, "own", &call());
    let request = next(&mut events);
    let failure = json!({ "jsonrpc": "2.0", "id": request["id"], "error": { "code": -1, "message": "no" } });
    io::read_to_string(post(address, "other", &failure)).unwrap();
    assert!(io::read_to_string(post(address, "own", &answer(&request))).unwrap().starts_with("HTTP/1.1 202"));
    assert_eq!(next(&mut events)["result"]["isError"], false);
    assert!(io::read_to_string(events).unwrap().ends_with("0\r\n\r\n"), "the stream ends after the reply");
}
