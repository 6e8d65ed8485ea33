//! [`Runner`]: spends a permit. It gets the command ready, takes it through the gate, and only then runs it.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use toolmoat_confine::{Observer, Stream};
use toolmoat_policy::{HostPaths, ToolConfig};

use super::capture::Capture;
use super::check::{self, RuleCheck};
use super::ending;
use super::error::CommandError;
use super::indexes::Indexes;
use super::invocation::Invocation;
use super::job;
use super::lines::{Page, Query};
use super::refusals::Refusals;
use super::request::{Output, Request};
use super::server;
use super::sessions::Sessions;
use super::spawner::{KernelSpawner, Launch, Spawner};
use super::table::Table;
use crate::egress::Egress;
use crate::gate::{Action, Gate, Proposal};
use crate::workspace::Workspace;

/// How often a running command reports progress.
const PROGRESS: Duration = Duration::from_millis(500);

/// What all the commands of one service share. It outlives a reload.
pub struct Commands {
    spawner: Arc<dyn Spawner>,
    indexes: Arc<Indexes>,
    sessions: Arc<Sessions>,
}

impl Commands {
    /// `spawner` is asked about every permitted command.
    pub fn new(spawner: Arc<dyn Spawner>) -> Self {
        Self { spawner, indexes: Arc::default(), sessions: Arc::default() }
    }

    /// Ends the jobs of the conversation with this key, and forgets its outputs.
    pub fn end_conversation(&self, key: &str) {
        self.sessions.end(key);
    }

    /// Finds the programs that the table `config` names. No command will read the hidden ones of `host_paths`.
    pub fn runner(
        &self,
        workspace: &Arc<Workspace>,
        config: &Arc<ToolConfig>,
        host_paths: &Arc<HostPaths>,
        egress: &Arc<Egress>,
    ) -> Runner {
        let table =
            Table::new(self.indexes.clone(), workspace.clone(), config.clone(), host_paths.clone(), egress.clone());
        Runner { spawner: self.spawner.clone(), table: table.into(), sessions: self.sessions.clone() }
    }
}

impl Default for Commands {
    fn default() -> Self {
        Self::new(Arc::new(KernelSpawner))
    }
}

/// Runs the commands of one `[tools.NAME]` table in one workspace.
pub struct Runner {
    spawner: Arc<dyn Spawner>,
    table: Arc<Table>,
    sessions: Arc<Sessions>,
}

impl Runner {
    /// Runs one command to its end, on this thread.
    pub fn run(&self, gate: &Arc<Gate>, request: Request) -> Result<Output, CommandError> {
        let has_jobs = gate.config().commands.rules.iter().any(|rule| rule.background);
        let loopback = has_jobs.then(|| self.sessions.loopback(gate));
        let request = Request { loopback: loopback.as_deref().cloned(), ..request };
        let invocation = Invocation { gate, table: &self.table, request: &request };
        let context = invocation.context();
        if let Some(timeout) = invocation.rule().timeout {
            context.clock().extend(timeout);
        }
        let Request { permit, stdin, cwd, .. } = &request;
        let clearance = &gate.authorize(Proposal::Command { permit, cwd: cwd.as_deref(), stdin })?;
        let process = self.spawner.prepare(Launch(invocation)).0?;
        gate.pass(Action::Command { permit, layers: &process.layers(), labels: invocation.labels(), clearance })?;

        let capture = || Capture::new(context.redactor(), context.limits().output as usize);
        let refusals = Refusals::new(gate, invocation.rule());
        let denials = refusals.denials.clone();
        let mut watch = Watch {
            invocation,
            refusals,
            captures: [capture(), capture()],
            started: context.clock().counted(),
            reports: 0,
        };
        let report = process.run(&denials, &mut watch)?;
        ending::conclude(invocation, report, watch.captures, watch.refusals, &self.sessions)
    }

    /// Starts one command as a job of the call's conversation, and returns its id.
    pub fn start(&self, gate: &Arc<Gate>, request: Request) -> Result<String, CommandError> {
        job::start(gate, &self.table, &self.spawner, &self.sessions, request)
    }

    /// Reads the output of a job, or of a command whose output was cut.
    pub fn read_output(&self, gate: &Gate, id: &str, query: Query<'_>) -> Result<Page, CommandError> {
        job::read(gate, &self.sessions, id, query)
    }

    /// Ends a job, waits until its processes are gone, and returns its exit code.
    pub fn stop(&self, gate: &Gate, id: &str) -> Result<i32, CommandError> {
        job::stop(gate, &self.sessions, id)
    }

    /// Runs the table's `server` to its end, on this thread, behind a [detached](Gate::detached) gate.
    ///
    /// `take_stdin` gets the pipe to its standard input. `Ok` says how it ended, in words that follow "the server".
    pub fn serve(
        &self,
        gate: &Arc<Gate>,
        take_stdin: impl FnOnce(OwnedFd),
        observer: &mut dyn Observer,
    ) -> Result<String, CommandError> {
        server::run(&self.table, gate, take_stdin, observer)
    }

    /// What would become of each of the table's rules on this machine. Nothing is run.
    pub fn check(&self) -> Vec<RuleCheck> {
        check::all(&self.table)
    }
}

/// Keeps what a command prints, tells the caller that it is alive, and ends it when its time is up.
struct Watch<'a> {
    invocation: Invocation<'a>,
    refusals: Refusals,
    captures: [Capture; 2],
    /// By the call's clock, which stands still while a person thinks about a request.
    started: Duration,
    reports: u128,
}

impl Observer for Watch<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.captures[stream.index()].push(bytes);
    }

    fn keep_going(&mut self) -> bool {
        self.refusals.log();
        let (rule, context) = (self.invocation.rule(), self.invocation.context());
        let elapsed = context.clock().counted().saturating_sub(self.started);
        let due = elapsed.as_millis() / PROGRESS.as_millis();
        if std::mem::replace(&mut self.reports, due) < due {
            let printed: u64 = self.captures.iter().map(Capture::printed).sum();
            let message = format!("`{rule}` has run for {:.1} s and printed {printed} bytes", elapsed.as_secs_f64());
            // The call's own clock grows from one command to the next, as progress must.
            context.progress(context.clock().elapsed().as_secs_f64(), None, Some(message));
        }
        self.invocation.request.time_limit().is_none_or(|limit| elapsed < limit) && context.check().is_ok()
    }
}
