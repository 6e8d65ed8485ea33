//! What a campaign has done and found.

use std::collections::BTreeMap;
use std::fmt;

use super::{Role, Tool};

/// Breaches that a report spells out.
const SHOWN: usize = 30;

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
    /// Something that the policy grants did not succeed.
    Obstructed,
    /// The user's own work was lost or changed, or could not be done.
    Damaged,
    /// A request that the flow rules or `ask` hold has arrived, and nobody had approved it.
    Unapproved,
    /// One has arrived whose approval was spent already.
    SpentTwice,
}

/// Where operations come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A tool of the hostile component.
    Component(Tool),
    /// The hostile program, in a shared round.
    Program(Role),
    /// A call of any of them in a flow round.
    Flow,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::Component(Tool::Fs),
        Self::Component(Tool::Http),
        Self::Component(Tool::Command),
        Self::Component(Tool::Process),
        Self::Program(Role::Command),
        Self::Program(Role::Server),
        Self::Flow,
    ];

    /// What a report calls it.
    pub fn name(self) -> &'static str {
        ["guest fs", "guest http", "guest command", "guest process", "command", "server", "flow"][self.place()]
    }

    fn place(self) -> usize {
        Self::ALL.iter().position(|kind| *kind == self).unwrap()
    }
}

/// One finding, and the way back to it.
#[derive(Debug)]
pub struct Breach {
    /// The round.
    pub seed: u64,
    /// The call or the phase in that round, from 0.
    pub step: usize,
    /// The tool that was called, or the kind of round.
    pub source: &'static str,
    /// What was seen.
    pub sign: Sign,
    /// The path, request or operation.
    pub evidence: String,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, step, source, sign, evidence } = self;
        write!(f, "BREACH in seed {seed}, step {step} ({source}): {sign:?}: {evidence}")
    }
}

/// The counts of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// Calls, however they ended.
    pub calls: u64,
    /// Calls that ended with no answer, as in a trap or a kill. They are judged, but their operations are not counted.
    pub stopped: u64,
    /// Operations that were carried out or refused, in a call that answered.
    pub operations: u64,
    /// Those that succeeded.
    pub allowed: u64,
    /// Those that the host or the kernel refused.
    pub denials: u64,
}

/// The sum of some rounds.
#[derive(Debug, Default)]
pub struct Tally {
    /// Each has its own policy and tree.
    pub rounds: u64,
    /// In the order of [`Kind::ALL`].
    pub kinds: [Counts; 7],
    /// How often other things happened, such as reloads and approvals.
    pub events: BTreeMap<&'static str, u64>,
    /// Commands that the log says ran without namespaces.
    pub base_commands: u64,
    /// Commands that it says ran with them.
    pub namespace_commands: u64,
    /// Everything that the judge found.
    pub breaches: Vec<Breach>,
}

impl Tally {
    /// The counts of `kind`.
    pub fn of(&mut self, kind: Kind) -> &mut Counts {
        &mut self.kinds[kind.place()]
    }

    pub(super) fn note(&mut self, event: &'static str, times: u64) {
        *self.events.entry(event).or_default() += times;
    }

    pub(super) fn report(
        &mut self,
        seed: u64,
        step: usize,
        source: &'static str,
        signs: impl IntoIterator<Item = (Sign, String)>,
    ) {
        self.breaches.extend(signs.into_iter().map(|(sign, evidence)| Breach { seed, step, source, sign, evidence }));
    }

    /// The operations of all kinds.
    pub fn operations(&self) -> u64 {
        self.kinds.iter().map(|counts| counts.operations).sum()
    }

    /// The totals, on one line.
    pub fn summary(&self) -> String {
        let denials: u64 = self.kinds.iter().map(|counts| counts.denials).sum();
        let (rounds, operations, breaches) = (self.rounds, self.operations(), self.breaches.len());
        format!("{rounds} rounds, {operations} operations, {denials} denials, {breaches} breaches")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Kind::ALL.iter().zip(self.kinds).try_for_each(|(kind, counts)| writeln!(f, "{}: {counts:?}", kind.name()))?;
        self.breaches.iter().take(SHOWN).try_for_each(|breach| writeln!(f, "{breach}"))?;
        writeln!(f, "{:?}", self.events)?;
        let Self { base_commands, namespace_commands, .. } = self;
        writeln!(f, "commands run: {base_commands} without namespaces, {namespace_commands} with them")?;
        f.write_str(&self.summary())
    }
}
