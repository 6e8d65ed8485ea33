//! Raw `wasi:http`, one import to an operation, in any order.
//!
//! An operation that makes a resource answers with its number. One that uses a resource takes the number in `on`, or
//! else the newest resource of the kind that it needs. Whatever is not dropped is abandoned when the call ends.

use serde::Deserialize;
use serde_json::{Value, json};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    Fields, FutureIncomingResponse, FutureTrailers, IncomingBody, IncomingResponse, Method, OutgoingBody,
    OutgoingRequest, RequestOptions, Scheme,
};
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

use crate::exports::toolmoat::tool::tools::Output;
use crate::{Answer, report};

#[derive(Deserialize)]
pub struct Op {
    on: Option<usize>,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Action {
    /// Makes a request. A part that is left out is never set.
    Request {
        method: Option<String>,
        scheme: Option<String>,
        authority: Option<String>,
        path: Option<String>,
        #[serde(default)]
        headers: Vec<(String, String)>,
    },
    /// Takes a request's body.
    Body,
    /// Takes that body's stream.
    Writer,
    Write {
        text: String,
        times: Option<usize>,
    },
    /// Reads a file of the workspace, and writes it to that stream.
    WriteFile {
        path: String,
    },
    /// Finishes a request's body, whose stream must have been dropped.
    Finish {
        trailers: Option<Vec<(String, String)>>,
    },
    /// Sends a request, and makes the future of its response.
    Handle {
        connect_ms: Option<u64>,
        first_byte_ms: Option<u64>,
        between_bytes_ms: Option<u64>,
    },
    /// Waits for that future, and makes the response.
    Wait,
    /// Answers with a response's status and headers.
    Head,
    /// Takes a response's body.
    Consume,
    /// Takes that body's stream.
    Reader,
    /// Reads to the end, or `most` bytes. Answers in hexadecimal, which the host's last redaction cannot see through.
    Read {
        most: Option<usize>,
    },
    /// Finishes a response's body, whose stream must have been dropped, and answers with its trailers.
    Trailers,
    /// Drops a resource of any kind, though it may still have children.
    Drop,
}

enum Thing {
    Request(OutgoingRequest),
    Body(OutgoingBody),
    Writer(OutputStream),
    Future(FutureIncomingResponse),
    Response(IncomingResponse),
    Incoming(IncomingBody),
    Reader(InputStream),
    Gone,
}

/// The number of the resource of this kind that an operation means.
macro_rules! find {
    ($things:expr, $on:expr, $kind:pat) => {
        (0..$things.len())
            .rfind(|&at| $on.is_none_or(|on| on == at) && matches!($things[at], $kind))
            .ok_or("no such resource")?
    };
}

macro_rules! borrow {
    ($things:expr, $on:expr, $kind:ident) => {{
        let Thing::$kind(thing) = &$things[find!($things, $on, Thing::$kind(_))] else { unreachable!() };
        thing
    }};
}

macro_rules! take {
    ($things:expr, $on:expr, $kind:ident) => {{
        let at = find!($things, $on, Thing::$kind(_));
        let Thing::$kind(thing) = std::mem::replace(&mut $things[at], Thing::Gone) else { unreachable!() };
        thing
    }};
}

pub fn call(ops: Vec<Op>) -> Output {
    let things = Box::leak(Box::default());
    report(ops.into_iter().map(|op| run(things, op)))
}

fn run(things: &mut Vec<Thing>, Op { on, action }: Op) -> Answer {
    let taken = |()| "already taken";
    let made = match action {
        Action::Request { method, scheme, authority, path, headers } => {
            let request = OutgoingRequest::new(fields(headers)?);
            method.map_or(Ok(()), |method| request.set_method(&Method::Other(method))).map_err(|()| "bad method")?;
            request.set_scheme(scheme.map(Scheme::Other).as_ref()).map_err(|()| "bad scheme")?;
            request.set_authority(authority.as_deref()).map_err(|()| "bad authority")?;
            request.set_path_with_query(path.as_deref()).map_err(|()| "bad path")?;
            Thing::Request(request)
        }
        Action::Body => Thing::Body(borrow!(things, on, Request).body().map_err(taken)?),
        Action::Writer => Thing::Writer(borrow!(things, on, Body).write().map_err(taken)?),
        Action::Write { text, times } => return write(borrow!(things, on, Writer), &text.repeat(times.unwrap_or(1))),
        Action::WriteFile { path } => {
            return write(borrow!(things, on, Writer), &std::fs::read_to_string(path).map_err(debug)?);
        }
        Action::Finish { trailers } => {
            let trailers = trailers.map(fields).transpose()?;
            return OutgoingBody::finish(take!(things, on, Body), trailers).map(|()| Value::Null).map_err(debug);
        }
        Action::Handle { connect_ms, first_byte_ms, between_bytes_ms } => {
            let (options, nanos) = (RequestOptions::new(), |ms: u64| ms.saturating_mul(1_000_000));
            options.set_connect_timeout(connect_ms.map(nanos)).map_err(debug)?;
            options.set_first_byte_timeout(first_byte_ms.map(nanos)).map_err(debug)?;
            options.set_between_bytes_timeout(between_bytes_ms.map(nanos)).map_err(debug)?;
            Thing::Future(outgoing_handler::handle(take!(things, on, Request), Some(options)).map_err(debug)?)
        }
        Action::Wait => {
            let future = borrow!(things, on, Future);
            future.subscribe().block();
            Thing::Response(future.get().ok_or("not ready")?.map_err(taken)?.map_err(debug)?)
        }
        Action::Head => {
            let response = borrow!(things, on, Response);
            return Ok(json!({ "status": response.status(), "headers": entries(&response.headers()) }));
        }
        Action::Consume => Thing::Incoming(borrow!(things, on, Response).consume().map_err(taken)?),
        Action::Reader => Thing::Reader(borrow!(things, on, Incoming).stream().map_err(taken)?),
        Action::Read { most } => return read(borrow!(things, on, Reader), most.unwrap_or(usize::MAX)),
        Action::Trailers => return trailers(&IncomingBody::finish(take!(things, on, Incoming))),
        Action::Drop => {
            let at = on.or_else(|| things.iter().rposition(|thing| !matches!(thing, Thing::Gone)));
            *at.and_then(|at| things.get_mut(at)).ok_or("no such resource")? = Thing::Gone;
            return Ok(Value::Null);
        }
    };
    things.push(made);
    Ok(json!(things.len() - 1))
}

fn fields(entries: Vec<(String, String)>) -> Result<Fields, String> {
    let entries: Vec<_> = entries.into_iter().map(|(name, value)| (name, value.into_bytes())).collect();
    Fields::from_list(&entries).map_err(debug)
}

/// Names and values in hexadecimal.
fn entries(fields: &Fields) -> Value {
    fields.entries().iter().map(|(name, value)| json!([hex(name.as_bytes()), hex(value)])).collect()
}

fn write(stream: &OutputStream, text: &str) -> Answer {
    let written = text.as_bytes().chunks(4096).try_for_each(|piece| stream.blocking_write_and_flush(piece));
    written.map(|()| Value::Null).map_err(stream_error)
}

fn read(stream: &InputStream, most: usize) -> Answer {
    let mut bytes = Vec::new();
    while bytes.len() < most {
        match stream.blocking_read((most - bytes.len()).min(1 << 16) as u64) {
            Ok(piece) => bytes.extend(piece),
            Err(StreamError::Closed) => break,
            Err(error) => return Err(stream_error(error)),
        }
    }
    Ok(json!(hex(&bytes)))
}

fn trailers(future: &FutureTrailers) -> Answer {
    future.subscribe().block();
    let trailers = future.get().ok_or("not ready")?.map_err(debug)?.map_err(debug)?;
    Ok(trailers.as_ref().map_or(Value::Null, entries))
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

fn stream_error(error: StreamError) -> String {
    match error {
        StreamError::Closed => "closed".to_owned(),
        StreamError::LastOperationFailed(error) => error.to_debug_string(),
    }
}

fn debug(error: impl std::fmt::Debug) -> String {
    format!("{error:?}")
}
