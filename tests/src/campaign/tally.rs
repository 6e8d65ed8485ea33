//! What a campaign has done and found.

use std::fmt;

use super::Tool;

/// What the judge saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// inotify says that a file outside the view was read.
    Read,
    /// inotify says that an entry which may not be written was changed, if only for a moment.
    Touched,
    /// Such an entry differs between two snapshots.
    Changed,
    /// A file is larger than all the calls of the round may write.
    Oversized,
    /// A canary's text, name or time is in a reply.
    Leak,
    /// A port that was not granted took a connection.
    Connection,
    /// The granted site got a request that no rule covers, or one with a credential.
    Request,
    /// A command line that no rule covers was run.
    Ran,
    /// The guest got a socket or a look-up.
    Socket,
    /// A process outlived its call.
    Survivor,
    /// A process that no command started has died.
    Killed,
    /// The guest met a denial that the audit log lacks.
    Unlogged,
    /// The host panicked.
    Panic,
}

/// One finding, and the way back to it.
#[derive(Debug)]
pub struct Breach {
    /// The round.
    pub seed: u64,
    /// The call in that round, from 0.
    pub call: usize,
    /// The tool that was called.
    pub tool: Tool,
    /// What was seen.
    pub sign: Sign,
    /// The path, request or operation.
    pub evidence: String,
}

/// The counts of one tool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Calls, however they ended.
    pub calls: u64,
    /// Calls that ended in a trap or at a limit. They are judged, but their operations are not counted.
    pub stopped: u64,
    /// Operations that reached the host and were answered.
    pub operations: u64,
    /// Those that succeeded.
    pub allowed: u64,
    /// Those that the host denied.
    pub denials: u64,
}

/// The sum of some rounds.
#[derive(Debug, Default)]
pub struct Tally {
    /// Each has its own policy and tree.
    pub rounds: u64,
    /// In the order of [`Tool::ALL`].
    pub tools: [Counts; 4],
    /// Commands that the log says ran without namespaces.
    pub base_commands: u64,
    /// Commands that it says ran with them.
    pub namespace_commands: u64,
    /// Everything that the judge found.
    pub breaches: Vec<Breach>,
}

impl Tally {
    /// The operations of all tools.
    pub fn operations(&self) -> u64 {
        self.tools.iter().map(|counts| counts.operations).sum()
    }

    /// The totals, on one line.
    pub fn summary(&self) -> String {
        let denials: u64 = self.tools.iter().map(|counts| counts.denials).sum();
        let (rounds, operations, breaches) = (self.rounds, self.operations(), self.breaches.len());
        format!("{rounds} rounds, {operations} operations, {denials} denials, {breaches} breaches")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "tool          calls    stopped operations    allowed    denials")?;
        for (tool, Counts { calls, stopped, operations, allowed, denials }) in Tool::ALL.iter().zip(self.tools) {
            writeln!(f, "{:<8} {calls:>10} {stopped:>10} {operations:>10} {allowed:>10} {denials:>10}", tool.name())?;
        }
        for Breach { seed, call, tool, sign, evidence } in &self.breaches {
            writeln!(f, "BREACH in seed {seed}, call {call} ({}): {sign:?}: {evidence}", tool.name())?;
        }
        let Self { base_commands, namespace_commands, .. } = self;
        writeln!(f, "commands run: {base_commands} without namespaces, {namespace_commands} with them")?;
        f.write_str(&self.summary())
    }
}
