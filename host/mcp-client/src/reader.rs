//! Reads what a server prints, on the thread that follows its process, and bounds it before anything parses it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{JsonRpcMessage, ProgressNotificationParam, ServerJsonRpcMessage, ServerNotification};
use tokio::sync::mpsc;
use toolmoat_core::command::{Observer, Stream};
use toolmoat_core::context::CallContext;

use crate::log::Log;

/// What a server may print from the start of one call to the start of the next.
const MAX_BYTES: usize = 32 << 20;
const MAX_LINES: usize = 100_000;
const MAX_REQUESTS: usize = 100;
/// Array elements and object members in one line. Each costs far more in memory than it does on the wire.
const MAX_VALUES: usize = 250_000;
/// A process with no call for this long is stopped.
const MAX_IDLE: Duration = Duration::from_secs(600);

/// What a running call hears of, beside its result.
pub enum Event {
    Progress(ProgressNotificationParam),
    /// A line on standard output is not a message, and may have been meant as the result.
    BadLine,
}

/// What the process is doing.
pub enum Activity {
    /// It serves a call, which takes these events.
    Serving(mpsc::Sender<Event>),
    IdleSince(Instant),
}

/// What the reader and the calls share.
pub struct State {
    pub log: Log,
    pub activity: Activity,
    pub printed: Printed,
    /// The process has ended, or is to be ended.
    pub stopping: bool,
}

#[derive(Default)]
pub struct Printed {
    bytes: usize,
    lines: usize,
    requests: usize,
    too_many_values: bool,
}

impl Printed {
    /// The limit that it is over, in words that follow "the server".
    pub fn flood(&self) -> Option<String> {
        if self.bytes > MAX_BYTES {
            Some(format!("printed more than {} MiB", MAX_BYTES >> 20))
        } else if self.lines > MAX_LINES {
            Some(format!("printed more than {MAX_LINES} lines"))
        } else if self.requests > MAX_REQUESTS {
            Some(format!("made more than {MAX_REQUESTS} requests of its own"))
        } else {
            self.too_many_values.then(|| format!("sent a message of more than {MAX_VALUES} JSON values"))
        }
    }
}

pub struct Reader {
    pub state: Arc<Mutex<State>>,
    /// That of the process's own gate.
    pub context: Arc<CallContext>,
    /// To rmcp.
    pub messages: mpsc::Sender<ServerJsonRpcMessage>,
    /// The part of the next line that has arrived.
    pub line: Vec<u8>,
}

impl Observer for Reader {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        let mut state = self.state.lock();
        state.printed.bytes += bytes.len();
        if state.printed.flood().is_some() {
            return;
        }
        if stream == Stream::Stderr {
            return state.log.push(bytes);
        }
        drop(state);
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                if let Some(message) = parse_line(&mut self.state.lock(), line.trim_ascii()) {
                    self.pass_on(message);
                }
            }
        }
    }

    fn keep_going(&mut self) -> bool {
        let mut state = self.state.lock();
        let idle = matches!(state.activity, Activity::IdleSince(since) if since.elapsed() > MAX_IDLE);
        state.stopping |= idle || state.printed.flood().is_some() || self.context.check().is_err();
        !state.stopping
    }
}

impl Reader {
    /// Waits while rmcp is behind. A message that it no longer takes is of use to nobody.
    fn pass_on(&self, message: ServerJsonRpcMessage) {
        if let Err(mpsc::error::TrySendError::Full(message)) = self.messages.try_send(message) {
            _ = self.context.block_on(self.messages.send(message));
        }
    }
}

/// Gives the line's message if it is for rmcp. Notifications are not, since rmcp would start a task for each.
fn parse_line(state: &mut State, line: &[u8]) -> Option<ServerJsonRpcMessage> {
    state.printed.lines += 1;
    state.printed.too_many_values |= line.len() > MAX_VALUES && count_values(line) > MAX_VALUES;
    if line.is_empty() || state.printed.flood().is_some() {
        return None;
    }
    let event = match serde_json::from_slice::<ServerJsonRpcMessage>(line) {
        Ok(JsonRpcMessage::Notification(notice)) => match notice.notification {
            ServerNotification::ProgressNotification(progress) => Event::Progress(progress.params),
            _ => return None,
        },
        Ok(message) if !matches!(&message, JsonRpcMessage::Error(error) if error.id.is_none()) => {
            state.printed.requests += usize::from(matches!(message, JsonRpcMessage::Request(_)));
            return Some(message);
        }
        _ => {
            state.log.push_line(&[b"not a message: ", line].concat());
            Event::BadLine
        }
    };
    if let Activity::Serving(events) = &state.activity {
        // Half of the queue is kept for bad lines.
        if matches!(event, Event::BadLine) || events.capacity() > events.max_capacity() / 2 {
            _ = events.try_send(event);
        }
    }
    None
}

fn count_values(json: &[u8]) -> usize {
    let (mut quoted, mut escaped, mut values) = (false, false, 0);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'"' => quoted = !quoted,
            _ if quoted => escaped = byte == b'\\',
            b',' | b'[' | b'{' => values += 1,
            _ => {}
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_counted_outside_strings_only() {
        assert_eq!(count_values(br#"{"a":[1,2],"b":"[,\",{\\"}"#), 4);
    }
}
