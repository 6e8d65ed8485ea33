//! `toolmoat serve`: the policy's tools over the Model Context Protocol.

mod signals;
pub mod stderr;
mod sys;

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use toolmoat::{Builder, Host, Outcome};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_mcp::{Guard, Http, Server, Stdio, parse_host, parse_origin};

use crate::interrupt::local_runtime;
use crate::store::Store;
use crate::{Exit, Failure, Global, conversation, global, input, operator, output};
use signals::Signals;

const TOKEN_VARIABLE: &str = "TOOLMOAT_TOKEN";
const MAX_TOKEN_FILE: u64 = 8 << 10;
/// The range of `--max-request`.
const REQUEST_SIZES: std::ops::RangeInclusive<u64> = (1 << 10)..=(1 << 30);

/// Serve the policy's tools over MCP, on stdio or Streamable HTTP
///
/// Other programs start this in directories that nobody vetted, so it never reads ./toolmoat.toml unless --policy
/// names it. Without --policy it serves the file tools, read-only, on the current directory.
///
/// SIGHUP reloads the policy. SIGTERM lets running calls end, and then exits.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat serve --policy /home/me/project/toolmoat.toml
  toolmoat serve --policy toolmoat.toml --http 8080
  toolmoat serve --policy toolmoat.toml --http 0.0.0.0:8080 --token-file /run/secrets/token
  toolmoat serve --policy toolmoat.toml --http 8080 --admin-token-file /run/secrets/admin")]
pub struct Args {
    /// Serve HTTP at /mcp on a port of 127.0.0.1 (8080 if none is given), or on IP:PORT
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8080", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Require the bearer token in this file [default: the one in TOOLMOAT_TOKEN, if that is set]
    #[arg(long, value_name = "FILE", requires = "http")]
    token_file: Option<PathBuf>,
    /// Serve /conversations and /approvals to the bearer of the token in this file, and take conversations' tokens on /mcp
    #[arg(long, value_name = "FILE", requires = "http")]
    admin_token_file: Option<PathBuf>,
    /// Also answer to this name in the Host header; may be repeated
    #[arg(long, value_name = "NAME", requires = "http", value_parser = parse_host)]
    allow_host: Vec<String>,
    /// Let web pages of this origin call the server; may be repeated
    #[arg(long, value_name = "ORIGIN", requires = "http", value_parser = parse_origin)]
    allow_origin: Vec<String>,
    /// The largest message that a client may send
    #[arg(long, value_name = "SIZE", default_value = "40MiB", value_parser = parse_size)]
    max_request: usize,
    /// How many calls may run at once
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..=500))]
    max_running: u16,
    /// How many more may wait their turn; the next one ends at once with `limit`
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u16).range(..=16384))]
    max_waiting: u16,
    /// How long running calls may go on after SIGTERM, before they are cancelled
    #[arg(long, value_name = "TIME", default_value = "25s", value_parser = humantime::parse_duration)]
    drain: Duration,
    #[command(flatten)]
    conversation: conversation::Options,
    #[command(flatten)]
    store: Store,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    match args.http {
        Some(_) => sys::limit_freed_memory(),
        None => keep_freed_memory(),
    }
    in_background(toolmoat_component::warm_engine);
    let policy = global::load(global.policy.as_deref())?;
    if global.policy.is_none() && global.policy_file().is_some() {
        let file = global::POLICY_FILE;
        output::warning(format!("./{file} is not in force: `serve` reads only the policy that `--policy` names"));
    }
    let admin_token = args.admin_token_file.as_deref().map(|file| read_token(file, &policy, "")).transpose()?;
    let token = args.http.map(|_| shared_token(&args, &policy)).transpose()?.flatten();
    let guard = args.http.map(|address| guard(&args, address, token.as_deref(), admin_token.as_deref())).transpose()?;
    let builder = Host::builder(policy.into()).concurrency(args.max_running.into(), args.max_waiting.into());
    let builder = token.into_iter().chain(admin_token).fold(args.store.apply(builder)?, Builder::redact);
    let host = args.token_file.iter().chain(&args.admin_token_file).fold(builder, Builder::hide).build()?;
    let early = host.clone();
    in_background(move || early.warm());
    let server = Server::new(host, args.conversation.conversation()?, args.max_request, tell_operator)?;
    server.on_warning(|error| stderr::remark(output::WARN, "warning", error.to_string()));
    let runtime = match args.http {
        Some(_) => tokio::runtime::Builder::new_multi_thread().thread_name("http").enable_all().build()?,
        None => local_runtime()?,
    };
    let served = runtime.block_on(async {
        let signals = Signals::watch(global.policy.clone())?;
        match args.http.zip(guard) {
            Some((address, guard)) => serve_http(&server, signals, args.drain, address, guard).await,
            None => serve_stdio(&server, signals, args.drain).await,
        }
    });
    runtime.shutdown_background();
    stderr::flush();
    served.map(|()| Exit::Ok)
}

/// Serves until the client leaves or a signal says to stop.
async fn serve_stdio(server: &Arc<Server>, mut signals: Signals, drain: Duration) -> Result<(), Failure> {
    if std::io::stdin().is_terminal() {
        output::note("waiting for an MCP client on stdin; to try a tool by hand, use `toolmoat call`");
    }
    let stdio = Stdio::start(server)?;
    let grace = tokio::select! {
        () = signals.until_stopped(server) => drain,
        grace = stdio.client_left() => grace,
    };
    signals.drain(server, grace).await;
    stdio.finish().await;
    Ok(())
}

/// Serves until a signal says to stop.
async fn serve_http(
    server: &Arc<Server>,
    mut signals: Signals,
    drain: Duration,
    address: SocketAddr,
    guard: Guard,
) -> Result<(), Failure> {
    let http = Http::start(server, address, guard).map_err(|error| {
        Failure::usage(format!("cannot listen on {address}: {error}; give `--http` another address or port"))
    })?;
    stderr::note(format!("listening on http://{}/mcp", http.address()));
    signals.until_stopped(server).await;
    signals.drain(server, drain).await;
    http.finish().await;
    Ok(())
}

fn tell_operator(tool: &str, outcome: &Outcome) {
    for (style, label, message) in operator::remarks(tool, outcome) {
        stderr::remark(style, label, message);
    }
}

/// Does work ahead of the first call, which does it itself if no thread can be had.
fn in_background(work: impl FnOnce() + Send + 'static) {
    _ = std::thread::Builder::new().name("prepare".to_owned()).stack_size(8 << 20).spawn(work);
}

/// glibc keeps up to twice the largest block that was ever freed, as mallopt(3) describes. Without this it would hand
/// the buffers of each large result back to the kernel, and the next call would fault them in again.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(2 << 20)));
}

fn shared_token(args: &Args, policy: &LoadedPolicy) -> Result<Option<String>, Failure> {
    Ok(match &args.token_file {
        Some(file) => Some(read_token(file, policy, &format!(", or set {TOKEN_VARIABLE}"))?),
        None => std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().trim().to_owned()),
    })
}

fn guard(args: &Args, address: SocketAddr, token: Option<&str>, admin_token: Option<&str>) -> Result<Guard, Failure> {
    Guard::with_admin(address.ip(), token, admin_token, args.allow_host.clone(), args.allow_origin.clone())
        .map_err(Failure::usage)
}

/// `alternative` ends the advice for a file that is in the wrong place.
fn read_token(file: &Path, policy: &LoadedPolicy, alternative: &str) -> Result<String, Failure> {
    let root = policy.root().canonicalize();
    if file.canonicalize().is_ok_and(|file| root.is_ok_and(|root| file.starts_with(root))) {
        return Err(Failure::usage(format!(
            "the token file {file:?} is inside the workspace, where a tool might read it; move it out{alternative}"
        )));
    }
    let opened = std::fs::File::open(file).map_err(|error| error.to_string());
    opened
        .and_then(|opened| input::read_text(opened, MAX_TOKEN_FILE))
        .map(|token| token.trim().to_owned())
        .map_err(|cause| Failure::usage(format!("cannot read the token file {file:?}: {cause}")))
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or_else(|| text.strip_prefix(':')).unwrap_or(text);
    let local = port.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    local.or_else(|_| text.parse()).map_err(|_| "give a port or IP:PORT, such as 8080, 127.0.0.1:8080 or [::1]:8080")
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<ByteSize>().ok().map(|size| size.as_u64()).filter(|size| REQUEST_SIZES.contains(size));
    size.and_then(|size| size.try_into().ok()).ok_or("give a size from 1KiB to 1GiB, such as 4MiB")
}
