//! The operator's part of an outcome, which the model never sees.

use anstyle::Style;
use toolmoat::{Denial, Outcome};

use crate::output::{BOLD, DIM, WARN, cell};

/// What to say on stderr about a call of `tool`, as the arguments of [`crate::output::remark`].
pub fn remarks<'a>(tool: &'a str, outcome: &'a Outcome) -> impl Iterator<Item = (Style, &'static str, String)> + 'a {
    // As one remark, so that a talkative tool cannot crowd its denials out of the server's queue.
    let log = (!outcome.log.is_empty()).then(|| (DIM, "log", format!("{tool}: {}", outcome.log.join("\n"))));
    let denials = outcome.denials.iter().map(move |denial| (WARN, "denied", describe(tool, denial)));
    let hints = outcome.hints.iter().map(move |hint| (BOLD, "hint", format!("{tool}: {hint}")));
    log.into_iter().chain(denials).chain(hints)
}

fn describe(tool: &str, denial: &Denial) -> String {
    let (target, reason) = (format!("{:?}", denial.target), cell(&denial.reason));
    let what =
        if reason.contains(&target) { format!("{tool}: {reason}") } else { format!("{tool}: {target}: {reason}") };
    match &denial.fix {
        Some(fix) => format!("{what}\nto allow it, add to [tools.{}]: {}", cell(&denial.grant), cell(fix)),
        None => what,
    }
}
