//! One running server, and the MCP session with it. It serves one call at a time.

use std::os::fd::OwnedFd;
use std::sync::{Arc, mpsc as blocking};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation,
    PingRequest, ProtocolVersion, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::{PeerRequestOptions, RunningService};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::Value;
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot};
use toolmoat_core::ambient;
use toolmoat_core::command::CommandError;
use toolmoat_core::context::{Abort, CallContext};
use toolmoat_core::error::Error;
use toolmoat_core::gate::Gate;
use toolmoat_core::handles::ToolHandles;
use toolmoat_core::outcome::{FailureKind, LimitKind};
use toolmoat_core::reply::{CallError, ToolOutput};

use crate::convert::{self, Listing};
use crate::log::Log;
use crate::reader::{Activity, Event, Printed, Reader, State};
use crate::transport::Pipes;

const MAX_EVENTS: usize = 64;
const MAX_PAGES: usize = 100;
/// How long a server has to show that it is alive, after a call that it left unanswered.
const PING_TIME: Duration = Duration::from_secs(1);
/// How long to wait for a killed process and its private directories to be gone.
const STOP_TIME: Duration = Duration::from_secs(2);

/// Dropping it kills the server.
pub struct Process {
    /// Judges and records what the server does, during calls and between them.
    gate: Arc<Gate>,
    state: Arc<Mutex<State>>,
    /// Gives, once, the reason why the process is gone.
    ended: blocking::Receiver<Result<String, CommandError>>,
    /// `None` before the handshake.
    session: Option<RunningService<RoleClient, ClientConfig>>,
    /// The last call got no answer, so the server may hang.
    suspect: bool,
}

impl Process {
    /// Starts the server of `handles` for the call behind `gate`, and asks for its tools.
    pub fn start(gate: &Arc<Gate>, handles: &Arc<ToolHandles>) -> Result<(Self, Listing), CallError> {
        let ((give_stdin, stdin), (to_rmcp, messages)) = (oneshot::channel(), mpsc::channel(2));
        let mut process = Self::spawn(gate, handles, give_stdin, to_rmcp).map_err(|error| {
            gate.context().hint(error.to_string());
            CallError::Host(FailureKind::HostFailed, "the server could not be started; the operator is told why".into())
        })?;
        // With no capability declared, rmcp answers a request for roots with none, and refuses the others.
        let client = Implementation::new("toolmoat", env!("CARGO_PKG_VERSION"));
        let client = ClientConfig::new(ClientCapabilities::default(), client)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let listed = gate.context().block_on(async {
            let stdin = stdin.await.ok().and_then(|stdin| pipe::Sender::from_owned_fd(stdin).ok());
            let pipes = Pipes { stdin: Arc::new(stdin.ok_or("has no standard input")?.into()), messages };
            let session = client.serve(pipes).await.map_err(|error| format!("failed the handshake: {error}"))?;
            let tools = process.session.insert(session).list_all_tools_with_max_pages(MAX_PAGES).await;
            let tools = tools.map_err(|error| format!("did not list its tools: {error}"))?.items;
            convert::listing(tools, gate.context().redactor()).map_err(|cause| format!("cannot be used: {cause}"))
        });
        let error = match listed {
            Ok(Ok(listing)) => return Ok((process, listing)),
            Ok(Err(cause)) => process.fail(&cause),
            Err(abort) => abort.into(),
        };
        process.report_to(gate);
        Err(error)
    }

    fn spawn(
        call: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        stdin: oneshot::Sender<OwnedFd>,
        messages: mpsc::Sender<ServerJsonRpcMessage>,
    ) -> Result<Self, Error> {
        let (gate, (end, ended)) = (call.detached(), blocking::channel());
        gate.serve(Some(call));
        let (log, activity) = (Log::new(gate.context().redactor()), Activity::IdleSince(Instant::now()));
        let state = Arc::new(Mutex::new(State { log, activity, printed: Printed::default(), stopping: false }));
        let mut reader = Reader { state: state.clone(), context: gate.context().clone(), messages, line: Vec::new() };
        let (its_gate, handles) = (gate.clone(), handles.clone());
        ambient::spawn_thread("toolmoat-server", move || {
            let runner = handles.commands.as_ref().expect("a server's table has a runner");
            // Held until the reason is known, since a caller asks for that as soon as a channel closes.
            let mut stdin = Some(stdin);
            let why = runner.serve(&its_gate, |pipe| drop(stdin.take().map(|to| to.send(pipe))), &mut reader);
            let mut state = reader.state.lock();
            state.log.push(b"\n");
            state.stopping = true;
            _ = end.send(why);
        })?;
        Ok(Self { gate, state, ended, session: None, suspect: false })
    }

    /// Whether it can take a call. If so, it will not be stopped for being idle before that call.
    pub fn is_ready(&mut self, context: &CallContext) -> Result<bool, Abort> {
        if let Some(session) = self.session.as_ref().filter(|_| self.suspect) {
            let ping = session.send_request(ClientRequest::PingRequest(PingRequest::default()));
            let answer = context.block_on(async { tokio::time::timeout(PING_TIME, ping).await })?;
            self.suspect = !matches!(answer, Ok(Ok(_) | Err(ServiceError::McpError(_))));
        }
        self.state.lock().activity = Activity::IdleSince(Instant::now());
        Ok(!self.suspect && self.is_running())
    }

    pub fn is_running(&self) -> bool {
        !self.state.lock().stopping && self.gate.context().check().is_ok()
    }

    /// Calls the tool that the server knows as `name`.
    pub fn call(&mut self, gate: &Arc<Gate>, name: &str, arguments: &Value) -> Result<ToolOutput, CallError> {
        self.gate.serve(Some(gate));
        let (sender, events) = mpsc::channel(MAX_EVENTS);
        let mut state = self.state.lock();
        (state.activity, state.printed) = (Activity::Serving(sender), Printed::default());
        drop(state);
        let mut params = CallToolRequestParams::new(name.to_owned());
        params.arguments = arguments.as_object().cloned();
        let answer =
            self.exchange(gate.context(), ClientRequest::CallToolRequest(CallToolRequest::new(params)), events);
        self.state.lock().activity = Activity::IdleSince(Instant::now());
        match answer? {
            Ok(ServerResult::CallToolResult(result)) => convert::output(result),
            Ok(_) => {
                Err(CallError::Host(FailureKind::InvalidResult, "the server's answer is not a tool's result".into()))
            }
            Err(ServiceError::McpError(error)) => Err(CallError::Tool(FailureKind::ToolFailed, error.message.into())),
            Err(_) => Err(self.fail("stopped reading its input")),
        }
    }

    /// Sends `request`, and passes progress on until its answer. If the call gives up, the server is told.
    fn exchange(
        &mut self,
        context: &CallContext,
        request: ClientRequest,
        mut events: mpsc::Receiver<Event>,
    ) -> Result<Result<ServerResult, ServiceError>, CallError> {
        let session = self.session.as_ref().expect("`start` made the session");
        let mut sent =
            match context.block_on(session.send_cancellable_request(request, PeerRequestOptions::no_options()))? {
                Ok(sent) => sent,
                Err(error) => return Ok(Err(error)),
            };
        let answer = context.block_on(async {
            loop {
                tokio::select! {
                    biased;
                    Some(event) = events.recv() => match event {
                        Event::Progress(report) if report.progress_token == sent.progress_token => {
                            context.progress(report.progress, report.total, report.message);
                        }
                        Event::Progress(_) => {}
                        Event::BadLine => return None,
                    },
                    answer = &mut sent.rx => return Some(answer.unwrap_or(Err(ServiceError::TransportClosed))),
                }
            }
        });
        let error = match answer {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => {
                let message = "the server printed a line that is not an MCP message; the call may have had its effect";
                CallError::Host(FailureKind::InvalidResult, message.to_owned())
            }
            Err(abort) => abort.into(),
        };
        self.suspect = true;
        _ = ambient::background().map(|runtime| runtime.spawn(sent.cancel(None)));
        Err(error)
    }

    /// Ends a process that is of no more use. `cause` follows the words "the server". It is reported if the
    /// process was still running, and otherwise the way in which it ended is.
    fn fail(&mut self, cause: &str) -> CallError {
        let was_running = self.is_running();
        let why = self.stop().filter(|_| !was_running);
        if let Some(flood) = self.state.lock().printed.flood() {
            return Abort::limit(LimitKind::Output, format!("the server {flood} in one call, and was stopped")).into();
        }
        match why {
            Some(Err(CommandError::Aborted(abort))) => abort.into(),
            Some(Err(CommandError::Limit(message))) => {
                // The process keeps only the first limit that it met, which may be an earlier call's.
                let over = self.gate.context().over_limit().filter(|over| over.message == message);
                Abort::limit(over.map_or(LimitKind::Resources, |over| over.kind), message).into()
            }
            Some(Err(why)) => CallError::Tool(FailureKind::Crashed, why.to_string()),
            Some(Ok(how)) => CallError::Tool(FailureKind::Crashed, format!("the server {how}")),
            None => CallError::Tool(FailureKind::Crashed, format!("the server {cause}")),
        }
    }

    fn stop(&mut self) -> Option<Result<String, CommandError>> {
        self.state.lock().stopping = true;
        self.ended.recv_timeout(STOP_TIME).ok()
    }

    /// Ends the call behind `gate`, and hands it what the server has logged since the last one.
    pub fn report_to(&self, gate: &Gate) {
        self.gate.serve(None);
        gate.context().keep_log(self.state.lock().log.take());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.gate.context().abandon();
        self.stop();
    }
}
