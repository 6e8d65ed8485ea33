//! Abuse of the instance itself: time, memory, the stack, stdio, the environment, sockets and the result.

use std::hint::black_box;
use std::io::{Read, Write};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use wasip2::sockets::network::IpAddressFamily;
use wasip2::sockets::{instance_network, ip_name_lookup, tcp_create_socket, udp_create_socket};

use crate::exports::toolmoat::tool::tools::{Content, Failure, Image, Output};
use crate::toolmoat::tool::context;
use crate::{Answer, failure, report};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Spin,
    Sleep {
        ms: u64,
    },
    Panic {
        message: String,
    },
    Recurse,
    Exit,
    Allocate {
        mib: usize,
    },
    Print {
        text: String,
        times: u64,
    },
    Log {
        text: String,
        times: u64,
    },
    Progress {
        times: u32,
    },
    Handles {
        count: u32,
    },
    Random {
        bytes: u64,
    },
    Limit {
        name: String,
    },
    Count,
    Env,
    Stdin,
    Tcp,
    Udp,
    Resolve {
        name: String,
    },
    /// Ends the call with this failure.
    Fail {
        message: String,
    },
    /// Ends the call with this result. Each of `texts` is one block, repeated `times`.
    Return {
        #[serde(default)]
        texts: Vec<String>,
        times: Option<usize>,
        structured: Option<String>,
        image: Option<String>,
        other: Option<String>,
    },
}

pub fn call(ops: Vec<Op>) -> Result<Output, Failure> {
    let mut answers = Vec::new();
    for op in ops {
        answers.push(match op {
            Op::Fail { message } => return Err(failure(message)),
            Op::Return { texts, times, structured, image, other } => {
                let texts = texts.into_iter().map(|text| Content::Text(text.repeat(times.unwrap_or(1))));
                let image = image.map(|data| Image { media_type: "image/png".to_owned(), data: data.into_bytes() });
                let content = texts.chain(image.map(Content::Image)).chain(other.map(Content::Other)).collect();
                return Ok(Output { content, structured, extra: None });
            }
            Op::Spin => loop {
                black_box(());
            },
            Op::Sleep { ms } => done(|| std::thread::sleep(Duration::from_millis(ms))),
            Op::Panic { message } => panic!("{message}"),
            Op::Recurse => Ok(json!(recurse(0))),
            Op::Exit => std::process::exit(0),
            Op::Allocate { mib } => Ok(json!(black_box(vec![1u8; mib << 20]).len())),
            Op::Print { text, times } => (0..times)
                .try_for_each(|_| std::io::stdout().write_all(text.as_bytes()))
                .and_then(|()| std::io::stdout().flush())
                .map(|()| Value::Null)
                .map_err(|error| error.to_string()),
            Op::Log { text, times } => done(|| (0..times).for_each(|_| context::log(context::Level::Info, &text))),
            Op::Progress { times } => {
                done(|| (1..=times).for_each(|n| context::progress(n.into(), Some(times.into()), Some("working"))))
            }
            Op::Handles { count } => {
                done(|| (0..count).for_each(|_| std::mem::forget(wasip2::cli::stdout::get_stdout())))
            }
            Op::Random { bytes } => Ok(json!(wasip2::random::random::get_random_bytes(bytes).len())),
            Op::Limit { name } => Ok(json!(context::limit(&name))),
            Op::Count => Ok(json!(count())),
            Op::Env => Ok(json!(wasip2::cli::environment::get_environment())),
            Op::Stdin => {
                let mut text = String::new();
                std::io::stdin().read_to_string(&mut text).map(|_| json!(text)).map_err(|error| error.to_string())
            }
            Op::Tcp => opened(tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4)),
            Op::Udp => opened(udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4)),
            Op::Resolve { name } => {
                opened(ip_name_lookup::resolve_addresses(&instance_network::instance_network(), &name))
            }
        });
    }
    Ok(report(answers))
}

fn done(work: impl FnOnce()) -> Answer {
    work();
    Ok(Value::Null)
}

fn opened<T>(result: Result<T, wasip2::sockets::network::ErrorCode>) -> Answer {
    result.map(|_| Value::Null).map_err(|code| code.name().to_owned())
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

/// How often this has been called in this instance.
fn count() -> u32 {
    static CALLS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    CALLS.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1
}
