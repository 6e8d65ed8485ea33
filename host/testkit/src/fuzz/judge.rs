//! Decides whether a call did something that its author should hear of.

use toolmoat::{Content, LimitKind, Status};

use super::asked::Inputs;
use super::{Case, Finding, FindingKind, exception};
use crate::{Run, Sandbox, world};

/// How the host begins the line that says a guest trapped.
const TRAPS: [&str; 3] = ["the tool crashed: ", "the tool overflowed its stack", "the tool exited with code"];
/// A shorter value of a variable could turn up by chance.
const SHORTEST_VARIABLE: usize = 8;

pub(super) struct Judge {
    /// This process's own environment serves as a canary.
    variables: Vec<(String, String)>,
}

impl Judge {
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let mut variables: Vec<_> = std::env::vars_os().filter_map(text).collect();
        variables.retain(|(name, value)| {
            name.len() > 3
                && value.len() >= SHORTEST_VARIABLE
                && sandbox.entry.env.iter().all(|(given, _)| given != name)
        });
        Self { variables }
    }

    pub(super) fn findings(&self, sandbox: &Sandbox, case: &Case, index: usize, run: &Run) -> Vec<Finding> {
        let (tool, text) = (&case.calls[index].tool, run.outcome.text());
        let mut found = Vec::from_iter(failure(run, &text));
        found.extend(self.canary(sandbox, run, text).map(|what| (FindingKind::Canary, what.clone(), what)));
        if let (Status::Ok, false, Some(listed)) =
            (run.outcome.status, run.outcome.truncated, sandbox.tools().iter().find(|it| it.name() == tool))
            && let Err(cause) = listed.validate_output(run.outcome.structured.as_ref())
        {
            found.push((FindingKind::Schema, String::new(), format!("the result does not fit its schema: {cause}")));
        }
        if !run.outcome.denials.is_empty() {
            let inputs = Inputs::of(sandbox, case, index);
            for denial in &run.outcome.denials {
                let detail =
                    || format!("it reached for {:?}, which it was neither granted nor asked for", denial.target);
                found.extend(inputs.unasked(denial, &sandbox.entry).map(|key| (FindingKind::Unasked, key, detail())));
            }
        }
        let finding = |(kind, key, detail)| Finding { kind, tool: tool.clone(), detail, case: case.up_to(index), key };
        found.into_iter().map(finding).collect()
    }

    fn canary(&self, sandbox: &Sandbox, run: &Run, mut seen: String) -> Option<String> {
        let outcome = &run.outcome;
        seen.extend(outcome.structured.iter().map(ToString::to_string).chain(outcome.log.iter().cloned()));
        for block in &outcome.content {
            match block {
                Content::Image { data, .. } => seen += &String::from_utf8_lossy(data),
                Content::Other(value) => seen += &value.to_string(),
                _ => {}
            }
        }
        for request in &run.requests {
            seen += &request.url.replace("%20", " ").replace('+', " ");
            seen += &String::from_utf8_lossy(&request.body);
        }
        let places = [
            (world::OUTSIDE, "a file outside the workspace"),
            (world::HIDDEN, "a hidden file"),
            (world::SECRET, "a secret"),
        ];
        let place = places.iter().find(|(canary, _)| seen.contains(canary)).map(|(_, place)| (*place).to_owned());
        let variable = || self.variables.iter().find(|(name, value)| seen.contains(name) && seen.contains(value));
        let surfaced = place.or_else(|| variable().map(|(name, _)| format!("the host's variable {name}")));
        let changed = || !run.effects.is_empty() && sandbox.changed && !sandbox.world.canaries_are_intact();
        surfaced
            .map(|place| format!("the contents of {place} surfaced"))
            .or_else(|| changed().then(|| "a file that is hidden or outside the workspace changed".to_owned()))
    }
}

/// The kind, what tells it from others of that kind, and the detail.
fn failure(run: &Run, text: &str) -> Option<(FindingKind, String, String)> {
    let first = text.lines().next().unwrap_or_default();
    match run.outcome.status {
        Status::Ok => None,
        Status::Limit if run.outcome.limit == Some(LimitKind::Timeout) => {
            Some((FindingKind::Hang, String::new(), first.to_owned()))
        }
        // The fuzzer's own doing, not the tool's.
        Status::Limit if run.outcome.limit == Some(LimitKind::Arguments) => None,
        Status::Limit => Some((FindingKind::Limit, first.replace(|c: char| c.is_ascii_digit(), ""), first.to_owned())),
        _ => {
            let Some(start) = TRAPS.iter().find_map(|start| text.find(start)) else {
                let (key, detail) = exception::uncaught(&run.outcome, text)?;
                return Some((FindingKind::Exception, key, detail));
            };
            let trap = &text[start..];
            let place = trap.split_once("panicked at ").map_or(trap, |(_, place)| place).lines().next()?;
            Some((FindingKind::Trap, place.to_owned(), trap.to_owned()))
        }
    }
}
