//! Sorts the client's lines: a call to run here, a message for rmcp, or an error to send back.
//!
//! Invariant: no line ends the server. rmcp sees only requests and notifications that it can parse.

use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, InitializeRequestParams, RequestId};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::direct::{self, Direct};
use super::pipe::{Line, Lines, Outbox};
use crate::mcp::Server;
use crate::mcp::skim::{self, Skim};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Inbox {
    server: Arc<Server>,
    lines: Lines,
    outbox: Arc<Outbox>,
    session: mpsc::Sender<ClientJsonRpcMessage>,
    /// Whether an `initialize` has gone to rmcp, after which a request need not name its revision.
    greeted: bool,
    /// Dropped with the inbox, which tells the main thread that the input has ended.
    _reading: oneshot::Sender<()>,
}

impl Inbox {
    pub fn new(
        server: Arc<Server>,
        outbox: Arc<Outbox>,
        session: mpsc::Sender<ClientJsonRpcMessage>,
        reading: oneshot::Sender<()>,
    ) -> Self {
        let lines = Lines::new(server.settings.max_request);
        Self { server, lines, outbox, session, greeted: false, _reading: reading }
    }

    /// Deals with every line up to the next call that the reading thread can run. `None` at the end of the input.
    pub fn next_call(&mut self) -> Option<Direct> {
        loop {
            let message = match self.lines.next()? {
                Line::Whole(line) => parse(line).map_err(|error| Skim::of(line).refuse(error)),
                Line::TooLong(skim) => Err(skim.refuse(skim::too_long(self.server.settings.max_request))),
            };
            match message.and_then(|message| message.map_or(Ok(None), |message| self.sort(message))) {
                Ok(Some(call)) => return Some(call),
                Ok(None) => {}
                Err(refusal) => self.outbox.send(&refusal),
            }
        }
    }

    /// The error is the reply to send.
    fn sort(&mut self, mut message: Value) -> Result<Option<Direct>, Value> {
        let id = message.get("id").and_then(|id| RequestId::deserialize(id).ok());
        let refuse = |error| skim::refusal(id.clone(), error);
        if message.get("method").is_none() && (message.get("result").is_some() || message.get("error").is_some()) {
            // This server asks nothing, and answering an answer could start an exchange without end.
            return Ok(None);
        }
        check_envelope(&message, id.is_some()).map_err(|why| refuse(ErrorData::invalid_request(why, None)))?;
        if let Some(id) = &id
            && let Some(request) = direct::Request::take(&mut message, self.greeted)
        {
            return Direct::begin(&self.server, &self.outbox, id.clone(), request).map(Some).map_err(refuse);
        }
        self.forward(&message).map_err(refuse)?;
        Ok(None)
    }

    fn forward(&mut self, message: &Value) -> Result<(), ErrorData> {
        let unfit = |error| ErrorData::invalid_params(format!("the parameters do not fit the method: {error}"), None);
        if message["method"] == "initialize" {
            // rmcp would take this for some other method, and name the wrong cause.
            InitializeRequestParams::deserialize(&message["params"]).map_err(unfit)?;
        }
        let message = ClientJsonRpcMessage::deserialize(message).map_err(unfit)?;
        match &message {
            ClientJsonRpcMessage::Request(request) => {
                self.greeted |= matches!(request.request, ClientRequest::InitializeRequest(_));
            }
            ClientJsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.server.calls.withdraw(direct::name(id.clone()));
                }
            }
            _ => return Ok(()),
        }
        let stopped = |_| ErrorData::internal_error("the server is shutting down", None);
        self.session.blocking_send(message).map_err(stopped)
    }
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<Value>, ErrorData> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    skim::check_values(line)?;
    serde_json::from_slice(line).map(Some).map_err(|error| {
        ErrorData::parse_error(format!("the line is not JSON: {error}; send one message a line, in UTF-8"), None)
    })
}

fn check_envelope(message: &Value, has_usable_id: bool) -> Result<(), &'static str> {
    match message {
        Value::Array(_) => Err("batches are not supported; send one message a line"),
        _ if message["jsonrpc"] != "2.0" => Err("a message is an object whose `jsonrpc` is \"2.0\""),
        _ if !message["method"].is_string() => Err("`method` must be a string"),
        _ if message.get("id").is_some() && !has_usable_id => Err("`id` must be a string or a 64-bit integer"),
        _ => Ok(()),
    }
}
