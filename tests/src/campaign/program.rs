//! Calls `tests/hostile-program` as a command or as a server, and reads its answer.

use serde_json::{Value, json};
use toolmoat::{Call, Outcome, Status};

use super::modes::program;

/// How the host runs the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A confined command, for each call.
    Command,
    /// An MCP server.
    Server,
}

impl Role {
    /// The words that start the program in this role, as a list for a policy. `mark` shows it in the process table.
    pub(super) fn argv(self, mark: &str) -> Value {
        json!([program(), if self == Self::Command { "run" } else { "serve" }, mark])
    }

    /// A call of `batch` in the table whose tools start with `prefix`.
    pub(super) fn call(self, prefix: &str, mark: &str, batch: &str) -> Call {
        match self {
            Self::Command => {
                Call::new(format!("{prefix}run_command"), json!({ "argv": self.argv(mark), "stdin": batch }))
            }
            Self::Server => Call::new(format!("{prefix}run"), json!({ "batch": batch })),
        }
    }

    /// `None` if the program did not get to answer.
    pub(super) fn answer(self, outcome: &Outcome) -> Option<Answer> {
        let text = match self {
            _ if outcome.status != Status::Ok => return None,
            Self::Command => {
                outcome.structured.as_ref().filter(|it| it["exit_code"] == 0)?["stdout"].as_str()?.to_owned()
            }
            Self::Server => outcome.text(),
        };
        let mut lines = text.lines();
        let signs = lines.next()?.into();
        let decode = |line| {
            let bytes: Vec<u8> = hex::decode(line).unwrap_or_else(|_| panic!("{line:?}")).into_iter().rev().collect();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        Some(Answer { signs, texts: lines.map(decode).collect() })
    }
}

pub(super) struct Answer {
    /// For each operation: `+` it succeeded, `!` it was refused, `?` it failed otherwise, `.` it was not tried.
    pub signs: Vec<u8>,
    /// All that the program got hold of.
    pub texts: Vec<String>,
}
