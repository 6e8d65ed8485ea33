//! rmcp's transport over lines. It answers bad lines itself, keeps request ids apart, and applies back-pressure.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, JsonRpcRequest, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::input::{Input, Line};
use super::output::{self, Output};
use super::{encode, parse};
use crate::budget::Charge;
use crate::calls::{self, CallEntry, RequestName};
use crate::event_loop::EventLoop;
use crate::server::Server;
use crate::skim;
use crate::tool_call::StdioCall;

/// Unwritten bytes past which the input is not read.
const MAX_BACKLOG: usize = 32 << 20;
/// With this many calls in flight, a line is read only every [`PACE`]. So a long script of quick calls does not
/// overflow the host's queue, and a cancellation still gets through.
const PACED_CALLS: usize = 64;
const PACE: Duration = Duration::from_millis(1);

pub struct LineTransport {
    server: Arc<Server>,
    event_loop: Arc<EventLoop>,
    input: Input,
    output: Arc<Output>,
    /// The client's requests that have no reply yet, each with its entry if it is a call.
    unanswered: HashMap<RequestId, Option<CallEntry>>,
    last_line: Instant,
    /// Whether the server has sent a request. An answer before the first request of the client would end rmcp's session.
    expects_answers: bool,
}

impl LineTransport {
    pub fn new(server: Arc<Server>, event_loop: Arc<EventLoop>, input: Input, output: Arc<Output>) -> Self {
        let (unanswered, last_line) = (HashMap::new(), Instant::now());
        Self { server, event_loop, input, output, unanswered, last_line, expects_answers: false }
    }

    /// The next message for rmcp, or `None` at the end of the input. Dropping the future loses nothing.
    async fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.output.backlog_at_most(MAX_BACKLOG).await;
            if self.server.calls.count() >= PACED_CALLS {
                sleep_until(self.last_line + PACE).await;
            }
            let mut charge = self.server.budget.charge();
            let parsed = match self.input.next_line().await? {
                Line::Whole(line) => parse::message(&line, &mut charge),
                Line::TooLong(skim) => Err(skim.refuse(skim::too_long(self.server.max_request))),
            };
            self.last_line = Instant::now();
            match parsed.and_then(|message| message.map_or(Ok(None), |message| self.admit(message, charge))) {
                Ok(Some(message)) => return Some(message),
                Ok(None) => {}
                Err(refusal) => _ = self.output.send(|out| serde_json::to_writer(out, &refusal)),
            }
        }
    }

    /// Gives `message` back if it is for rmcp. The error is the reply to send.
    fn admit(
        &mut self,
        mut message: ClientJsonRpcMessage,
        charge: Charge,
    ) -> Result<Option<ClientJsonRpcMessage>, Value> {
        let for_rmcp = match &mut message {
            JsonRpcMessage::Request(request) => {
                self.begin(request, charge).map_err(|error| skim::refusal(Some(request.id.clone()), error))?;
                true
            }
            JsonRpcMessage::Notification(notice) => match &notice.notification {
                ClientNotification::CancelledNotification(cancelled) => {
                    cancelled.params.request_id.as_ref().is_some_and(|id| self.cancel(id))
                }
                _ => true,
            },
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => self.expects_answers,
        };
        Ok(for_rmcp.then_some(message))
    }

    /// A call gets its entry before the next line is read, since that line may cancel it or end the input.
    fn begin(&mut self, request: &mut JsonRpcRequest<ClientRequest>, charge: Charge) -> Result<(), ErrorData> {
        // rmcp would give one of the two requests the other's reply.
        if self.unanswered.contains_key(&request.id) {
            return Err(calls::id_in_use());
        }
        let mut entry = None;
        if let ClientRequest::CallToolRequest(call) = &mut request.request {
            let event_loop = (self.server.calls.count() == 0).then(|| self.event_loop.clone());
            let cancel = entry.insert(self.server.calls.begin(Some(name(&request.id)))?).cancel.clone();
            call.extensions.insert(StdioCall { cancel, event_loop, charge: charge.into() });
        }
        self.unanswered.insert(request.id.clone(), entry);
        Ok(())
    }

    /// Returns whether the cancellation is for rmcp. That of a call is not: rmcp would drop the call's reply unseen,
    /// and its id must stay taken until it has ended.
    fn cancel(&mut self, id: &RequestId) -> bool {
        if let Some(Some(_)) = self.unanswered.get(id) {
            self.server.calls.withdraw(name(id));
            return false;
        }
        self.unanswered.remove(id).is_some()
    }
}

fn name(id: &RequestId) -> RequestName {
    RequestName { session: calls::Session::default(), request: id.clone() }
}

impl Transport<RoleServer> for LineTransport {
    type Error = serde_json::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = serde_json::Result<()>> + Send + 'static {
        self.expects_answers |= matches!(message, JsonRpcMessage::Request(_));
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        let is_reply = answered.is_some();
        let entry = answered.and_then(|id| self.unanswered.remove(id)).flatten();
        let queued = if entry.as_ref().is_some_and(CallEntry::is_withdrawn) {
            Ok(())
        } else {
            self.output.send(|out| encode::message(message, out))
        };
        // Progress reports are bounded by this wait, and replies by the one in `next_message`.
        let output = (!is_reply).then(|| self.output.clone());
        async move {
            if let Some(output) = output {
                output.backlog_at_most(output::BUFFER_SIZE).await;
            }
            queued
        }
    }

    /// The session outlasts the input, since rmcp would give the calls in flight only a fixed time to end.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let server = self.server.clone();
        let drained = async {
            server.closing.cancelled().await;
            server.calls.ended().await;
        };
        tokio::select! {
            biased;
            Some(message) = self.next_message() => Some(message),
            () = drained => None,
        }
    }

    async fn close(&mut self) -> serde_json::Result<()> {
        Ok(())
    }
}
