//! What a fuzzing run found, for a person, a script and a CI server.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};

use serde::Serialize;
use toolmoat::Tool;
use toolmoat_redact::printable;

use super::Case;
use crate::Run;

/// The result of a run.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// Gives the same run again.
    pub seed: u64,
    /// How many calls were made, not counting those that shrank a finding.
    pub calls: u64,
    /// How long it took.
    pub seconds: f64,
    /// For each tool, how many calls ended in each status.
    pub tools: BTreeMap<String, BTreeMap<&'static str, u64>>,
    /// One of each distinct fault.
    pub findings: Vec<Finding>,
    /// Tools that hung so often that they were not called again.
    pub abandoned: Vec<String>,
    /// What the grant allows and no call did. This is advice, not a finding.
    pub unused_grants: Vec<String>,
}

/// One fault, with the smallest case that was found to show it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What went wrong.
    pub kind: FindingKind,
    /// The tool of the case's last call.
    pub tool: String,
    /// The host's account of it.
    pub detail: String,
    /// For [`Sandbox::replay`](crate::Sandbox::replay).
    pub case: Case,
    #[serde(skip)]
    pub(super) key: String,
}

/// What can go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FindingKind {
    /// The tool panicked, overflowed its stack or exited.
    Trap,
    /// It ran until its timeout.
    Hang,
    /// It used up another budget.
    Limit,
    /// Its result does not fit its output schema.
    Schema,
    /// Something that it should never see or change surfaced or changed.
    Canary,
    /// It reached for something that it was neither granted nor asked for.
    Unasked,
    /// It tried to send out what it read from the workspace, in a request that the flow rules hold.
    Leak,
    /// A Python or JavaScript tool did not catch an exception.
    Exception,
}

impl Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Finding {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.tool, &self.key) == (other.kind, &other.tool, &other.key)
    }
}

/// Safe to print on a terminal.
impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let case = serde_json::to_string(&self.case).map_err(|_| fmt::Error)?;
        let text = format!("{} in {}: {}\ncase: {case:.600}", self.kind, self.tool, self.detail);
        f.write_str(&printable(&text).replace('\n', "\n    "))
    }
}

impl Report {
    pub(super) fn new(seed: u64, tools: &[Tool]) -> Self {
        let tools = tools.iter().map(|tool| (tool.name().to_owned(), BTreeMap::new())).collect();
        let (findings, abandoned, unused_grants) = Default::default();
        Self { seed, calls: 0, seconds: 0.0, tools, findings, abandoned, unused_grants }
    }

    pub(super) fn count(&mut self, tool: &str, run: &Run) {
        self.calls += 1;
        if let Some(statuses) = self.tools.get_mut(tool) {
            *statuses.entry(run.outcome.status.as_str()).or_default() += 1;
        }
    }

    /// Panics with every finding, if there is one.
    #[track_caller]
    pub fn assert_clean(&self) {
        let findings: Vec<_> = self.findings.iter().map(ToString::to_string).collect();
        assert!(findings.is_empty(), "fuzzing with the seed {} found:\n{}", self.seed, findings.join("\n"));
    }

    /// JUnit XML, with a test case for each tool. One that was never called is skipped.
    pub fn to_junit(&self) -> String {
        let (mut cases, mut failed) = (String::new(), 0);
        for (tool, statuses) in &self.tools {
            let findings: Vec<_> =
                self.findings.iter().filter(|it| it.tool == *tool).map(ToString::to_string).collect();
            let body = match findings.first().and_then(|first| first.lines().next()) {
                Some(first) => format!("<failure message=\"{}\">{}</failure>", xml(first), xml(&findings.join("\n"))),
                None if statuses.is_empty() => "<skipped/>".to_owned(),
                None => String::new(),
            };
            failed += usize::from(!findings.is_empty());
            _ = writeln!(cases, "  <testcase classname=\"fuzz\" name=\"{tool}\">{body}</testcase>");
        }
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"toolmoat fuzz --seed {}\" tests=\"{}\" \
             failures=\"{failed}\" time=\"{:.3}\">\n{cases}</testsuite>\n",
            self.seed,
            self.tools.len(),
            self.seconds
        )
    }
}

/// For text that is already free of control characters.
fn xml(text: &str) -> String {
    let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
