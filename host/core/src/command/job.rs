//! A command that runs in the background, on a thread of its own and behind a gate of its own.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use toolmoat_confine::{Ending, Loopback, Observer, Stream};
use toolmoat_policy::DenialKind;

use super::error::CommandError;
use super::invocation::Invocation;
use super::line_buffer::LineBuffer;
use super::lines::{Page, Query};
use super::refusals::Refusals;
use super::request::Request;
use super::sessions::{Entry, Kept, Sessions};
use super::spawner::{Launch, Spawner};
use super::table::Table;
use crate::ambient;
use crate::context::POLL_INTERVAL;
use crate::gate::{Action, Clearance, Extent, Gate, Proposal};
use crate::outcome::LimitKind;

/// Room in a result for what a tool says beside the lines.
const NOTICE: usize = 256;
/// How often a job looks whether another process has ended its conversation.
const CONVERSATION_CHECK: Duration = Duration::from_secs(2);

struct Job {
    gate: Arc<Gate>,
    table: Arc<Table>,
    spawner: Arc<dyn Spawner>,
    request: Request,
    clearance: Clearance,
    entry: Arc<Entry>,
    _loopback: Arc<Loopback>,
}

/// Starts `request` as a job, and returns its id once it has passed the gate.
pub(super) fn start(
    call: &Arc<Gate>,
    table: &Arc<Table>,
    spawner: &Arc<dyn Spawner>,
    sessions: &Sessions,
    request: Request,
) -> Result<String, CommandError> {
    let loopback = sessions.loopback(call);
    let request = Request { is_job: true, loopback: Some(Loopback::clone(&loopback)), ..request };
    let (invocation, context) = (Invocation { gate: call, table, request: &request }, call.context());
    if !invocation.rule().background {
        context.hint(format!("if `{}` should run as a job, add `background = true` to its rule", invocation.rule()));
        let reason = format!("the rule for `{}` does not let it run in the background", invocation.rule());
        return Err(invocation.deny(DenialKind::NotGranted, reason));
    }
    let Request { permit, stdin, cwd, .. } = &request;
    let clearance = call.authorize(Proposal::Command { permit, cwd: cwd.as_deref(), stdin })?;
    let gate = call.detached();
    let kept = Kept { redactor: Some(context.redactor().stream()), ..Kept::default() };
    let entry = Entry::new(invocation.labels(), Some(gate.context().clone()), kept);
    sessions.add(call, &entry).map_err(|cause| CommandError::limit(context, LimitKind::Resources, cause))?;

    // Until the job runs, its records and denials are the call's.
    gate.serve(Some(call));
    let (sender, started) = sync_channel(1);
    let (table, spawner) = (table.clone(), spawner.clone());
    let job = Job { gate, table, spawner, request, clearance, entry: entry.clone(), _loopback: loopback };
    ambient::spawn_thread("cmd-job", move || job.run(&sender))
        .map_err(|error| CommandError::failed(context, format!("the job could not be started: {error}")))?;
    loop {
        match started.recv_timeout(POLL_INTERVAL) {
            Ok(result) => return result.map(|()| entry.id.clone()),
            Err(RecvTimeoutError::Timeout) => context.check().inspect_err(|_| entry.abandon())?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(CommandError::failed(context, "the job could not be started"));
            }
        }
    }
}

impl Job {
    fn run(&self, started: &SyncSender<Result<(), CommandError>>) {
        let Self { gate, request, clearance, entry, .. } = self;
        let invocation = Invocation { gate, table: &self.table, request };
        let process = self.spawner.prepare(Launch(invocation)).0.and_then(|process| {
            let (permit, layers) = (&request.permit, &process.layers());
            gate.pass(Action::Command { permit, layers, labels: entry.labels, clearance })?;
            Ok(process)
        });
        gate.serve(None);
        let process = match process {
            Ok(process) => process,
            Err(error) => return drop(started.send(Err(error))),
        };
        let _ = started.send(Ok(()));

        let (refusals, now) = (Refusals::new(gate, invocation.rule()), Instant::now());
        let denials = refusals.denials.clone();
        let was_stored = gate.conversation().is_issued();
        let mut watch =
            Watch { job: self, refusals, partial: Default::default(), started: now, checked: None, was_stored };
        let ending = process.run(&denials, &mut watch).map(|report| report.ending);
        watch.partial.iter_mut().for_each(|partial| self.keep(&partial.finish()));
        self.keep(watch.refusals.finish().as_bytes());
        let (exit_code, cause) = match ending {
            Ok(ending @ (Ending::Exited(_) | Ending::Signalled(_))) => (ending.exit_code(), None),
            Ok(Ending::OverLimit(limit)) => {
                (Ending::KILLED, Some(super::ending::over_limit(invocation, limit, "").to_string()))
            }
            Ok(_) if watch.is_out_of_time() => (Ending::KILLED, Some("the job ran past its `timeout`".to_owned())),
            Ok(_) => (Ending::KILLED, gate.context().aborted().map(ToString::to_string)),
            Err(error) => (127, Some(error.to_string())),
        };
        self.keep(cause.map(|cause| format!("toolmoat: {cause}\n")).unwrap_or_default().as_bytes());
        self.finish(exit_code);
    }

    fn keep(&self, bytes: &[u8]) {
        let (Kept { lines, redactor, .. }, mut redacted) = (&mut *self.entry.kept.lock(), Vec::new());
        redactor.iter_mut().for_each(|redactor| redactor.push(bytes, &mut redacted));
        lines.push(&redacted);
    }

    /// The first exit code stands.
    fn finish(&self, exit_code: i32) {
        let (kept, mut redacted) = (&mut *self.entry.kept.lock(), Vec::new());
        kept.redactor.take().iter_mut().for_each(|redactor| redactor.finish(&mut redacted));
        kept.lines.push(&redacted);
        kept.exit_code.get_or_insert(exit_code);
        self.entry.ended.notify_all();
    }
}

impl Drop for Job {
    /// However its thread ended, and if none started, the job no longer counts as running.
    fn drop(&mut self) {
        self.finish(Ending::KILLED);
        self.gate.context().abandon();
    }
}

struct Watch<'a> {
    job: &'a Job,
    refusals: Refusals,
    /// The unfinished last line of each stream, so that the two are mixed by whole lines.
    partial: [LineBuffer; 2],
    started: Instant,
    /// When the store was last asked about the conversation.
    checked: Option<Instant>,
    /// Whether it had a record of it then.
    was_stored: bool,
}

impl Watch<'_> {
    fn is_out_of_time(&self) -> bool {
        self.job.request.time_limit().is_some_and(|limit| self.started.elapsed() >= limit)
    }

    fn conversation_has_ended(&mut self) -> bool {
        if self.checked.is_some_and(|at| at.elapsed() < CONVERSATION_CHECK) {
            return false;
        }
        self.checked = Some(Instant::now());
        let is_stored = self.job.gate.conversation().is_stored().unwrap_or(self.was_stored);
        std::mem::replace(&mut self.was_stored, is_stored) && !is_stored
    }
}

impl Observer for Watch<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.job.keep(&self.partial[stream.index()].push(bytes));
    }

    fn keep_going(&mut self) -> bool {
        self.job.keep(self.refusals.take_notes().as_bytes());
        !self.is_out_of_time() && self.job.gate.context().check().is_ok() && !self.conversation_has_ended()
    }
}

fn find(gate: &Gate, sessions: &Sessions, id: &str) -> Result<Arc<Entry>, CommandError> {
    let unknown = "no job or output has that id in this conversation; only the latest are kept";
    sessions.find(gate, id).ok_or_else(|| CommandError::failed(gate.context(), unknown))
}

pub(super) fn read(gate: &Gate, sessions: &Sessions, id: &str, query: Query<'_>) -> Result<Page, CommandError> {
    let (entry, context) = (find(gate, sessions, id)?, gate.context());
    let pattern =
        query.compile().map_err(|error| CommandError::failed(context, format!("`pattern` is not valid: {error}")))?;
    // The conversation may have been ended and begun again since the command raised its labels.
    gate.pass(Action::Read { path: ".", extent: Extent::Listing, labels: entry.labels })?;
    let (lines, exit_code) = {
        let (kept, mut latest) = (entry.kept.lock(), Vec::new());
        kept.redactor.clone().iter_mut().for_each(|redactor| redactor.finish(&mut latest));
        (kept.lines.with(&latest), kept.exit_code)
    };
    let room = (context.limits().output as usize).saturating_sub(NOTICE);
    Ok(Page { exit_code, ..lines.read(query, pattern.as_ref(), room, || context.check().is_ok()) })
}

pub(super) fn stop(gate: &Gate, sessions: &Sessions, id: &str) -> Result<i32, CommandError> {
    let entry = find(gate, sessions, id)?;
    entry.abandon();
    let mut kept = entry.kept.lock();
    loop {
        if let Some(code) = kept.exit_code {
            return Ok(code);
        }
        gate.context().check()?;
        entry.ended.wait_for(&mut kept, POLL_INTERVAL);
    }
}
