//! What a tool asks to run, and what it gets back.

use std::time::Duration;

use toolmoat_confine::Loopback;
use toolmoat_policy::command::Permit;

/// One permitted command line, and what it starts with.
#[derive(Debug)]
pub struct Request {
    /// The command line and its rule.
    pub permit: Permit,
    /// What the command reads on standard input.
    pub stdin: Vec<u8>,
    /// The working directory as the tool typed it. `None` is the workspace root.
    pub cwd: Option<String>,
    /// Ends the command sooner than its rule and the call would.
    pub timeout: Option<Duration>,
    /// It runs as a job.
    pub(super) is_job: bool,
    /// The loopback of its conversation, where its table may start jobs.
    pub(super) loopback: Option<Loopback>,
}

impl Request {
    /// A command with no input, in the workspace root.
    pub fn new(permit: Permit) -> Self {
        Self { permit, stdin: Vec::new(), cwd: None, timeout: None, is_job: false, loopback: None }
    }

    /// How long the command may run, unless the call ends first.
    pub(super) fn time_limit(&self) -> Option<Duration> {
        self.timeout.into_iter().chain(self.permit.rule().timeout).min()
    }
}

/// How a command ended, and what it printed, redacted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// Its exit code, or 128 plus the signal that ended it.
    pub exit_code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error, and then the host's own notes.
    pub stderr: String,
    /// Whether the middle of either was left out at the `output` limit.
    pub truncated: bool,
    /// If so, the id under which the whole output is kept.
    pub id: Option<String>,
}
