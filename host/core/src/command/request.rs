//! What a tool asks to run, and what it gets back.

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
}
