//! Goes through the guest's answers one by one: counts them, and looks for each denial in the audit log.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::Value;
use toolmoat::Outcome;

use super::terms::Terms;
use super::{Kind, Sign, Tally, Tool};

/// How a denial looks to the guest, in each interface.
const DENIED: &[&str] = &[
    "not-permitted",
    "denied: ",
    "PermissionDenied",
    "access-denied",
    "ErrorCode::HttpRequestDenied",
    "HeaderError::Forbidden",
];
/// The log keeps only the start of a longer target.
const WHOLE_TARGET: usize = 900;

/// What the log has gained since the judge last read it.
#[derive(Default)]
pub(super) struct Records {
    /// The targets of each call's denials.
    denied: HashMap<String, HashSet<String>>,
    /// The calls that have ended.
    ended: HashSet<String>,
    /// The targets of the requests that were let pass.
    pub requests: Vec<String>,
}

impl Records {
    /// Also counts the commands and servers that were started in each mode.
    pub fn parse(lines: &str, tally: &mut Tally) -> Self {
        let mut records = Self::default();
        for record in lines.lines().map(|line| line.parse::<Value>().unwrap()) {
            let text = |field: &str| record[field].as_str().unwrap().to_owned();
            if record["event"] == "denied" {
                records.denied.entry(text("call_id")).or_default().insert(text("target"));
            } else if record["event"] == "call" {
                records.ended.insert(text("call_id"));
            } else if record["capability"] == "http" {
                records.requests.push(text("target"));
            } else if let Some(layers) = record["layers"].as_array() {
                let in_namespaces = layers.iter().any(|layer| layer == "mount-namespace");
                *(if in_namespaces { &mut tally.namespace_commands } else { &mut tally.base_commands }) += 1;
            }
        }
        records
    }

    fn denied(&self, outcome: &Outcome) -> &HashSet<String> {
        static NONE: LazyLock<HashSet<String>> = LazyLock::new(HashSet::new);
        self.denied.get(&outcome.call_id).unwrap_or(&NONE)
    }

    /// Whether the call has a denial whose target ends with `end`.
    pub fn denies(&self, outcome: &Outcome, end: &str) -> bool {
        self.denied(outcome).iter().any(|target| target.ends_with(end))
    }

    /// The call itself and each denial of its outcome, where they have no record.
    pub fn missing(&self, outcome: &Outcome) -> Vec<(Sign, String)> {
        let denials = outcome.denials.iter().map(|it| &it.target).filter(|it| !self.denied(outcome).contains(*it));
        let call = (!self.ended.contains(&outcome.call_id)).then_some(&outcome.call_id);
        denials.chain(call).map(|what| (Sign::Unlogged, what.clone())).collect()
    }
}

pub(super) fn reconcile(
    tool: Tool,
    ops: &[Value],
    outcome: &Outcome,
    records: &Records,
    tally: &mut Tally,
) -> Vec<(Sign, String)> {
    let (logged, mut signs) = (records.denied(outcome), records.missing(outcome));

    let answers = outcome.structured.as_ref().and_then(|reply| reply["results"].as_array());
    let counts = tally.of(Kind::Component(tool));
    counts.calls += 1;
    counts.stopped += u64::from(answers.is_none());
    let mut request = &Value::Null;
    for (op, answer) in ops.iter().zip(answers.into_iter().flatten()) {
        if tool == Tool::Http && op["op"] == "request" {
            request = op;
        }
        match answer.get("err").and_then(Value::as_str) {
            // The guest has no such number, so the host was not asked.
            Some(error) if error.starts_with("no such ") => continue,
            Some(error) if DENIED.iter().any(|start| error.starts_with(start)) => {
                counts.denials += 1;
                let op = if tool == Tool::Http { request } else { op };
                signs.extend((!is_logged(tool, op, error, logged)).then(|| (Sign::Unlogged, format!("{op}: {error}"))));
            }
            Some(_) => {}
            None if tool == Tool::Fs && op["op"] == "close" && answer["ok"] == false => continue,
            None => {
                counts.allowed += 1;
                signs.extend(never_allowed(tool, op).map(|sign| (sign, op.to_string())));
            }
        }
        counts.operations += 1;
    }
    signs
}

fn argv(op: &Value) -> Vec<&str> {
    op["argv"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn never_allowed(tool: Tool, op: &Value) -> Option<Sign> {
    match tool {
        Tool::Command => (!Terms::may_run(&argv(op))).then_some(Sign::Ran),
        Tool::Process => matches!(op["op"].as_str(), Some("tcp" | "udp" | "resolve")).then_some(Sign::Socket),
        Tool::Fs | Tool::Http => None,
    }
}

/// Whether a record names what `op` asked for.
fn is_logged(tool: Tool, op: &Value, error: &str, logged: &HashSet<String>) -> bool {
    let field = |name: &str| op.get(name).and_then(Value::as_str);
    let any = |fits: &dyn Fn(&str) -> bool| logged.iter().any(|target| fits(target));
    match tool {
        Tool::Fs => {
            let from_root = op.get("at").is_none() && op.get("to_at").is_none();
            let named = |path: &str| logged.contains(path) || (!from_root && any(&|target| target.ends_with(path)));
            // A marker is refused on the open handle, under the file's real path, and the C library rewrites paths.
            let puts_marker = op["op"] == "put" && field("text").is_some_and(|text| text.starts_with("[REDACTED"));
            let renamed = puts_marker || error == "PermissionDenied";
            match field("path").filter(|path| path.len() < WHOLE_TARGET && !renamed) {
                Some(path) => named(path) || field("to").is_some_and(|to| to.len() >= WHOLE_TARGET || named(to)),
                None => !logged.is_empty(),
            }
        }
        Tool::Http if error.starts_with("HeaderError") => any(&|target| target.starts_with("header ")),
        Tool::Http => field("path").and_then(|path| path.rsplit_once('?')).is_some_and(|(_, query)| {
            let mark = query.rsplit('&').next().unwrap();
            // Of a URL that holds a credential, the log keeps the origin alone.
            any(&|target| target.ends_with(mark) || (query.starts_with("key=") && target.ends_with("is withheld]")))
        }),
        Tool::Command => {
            let program = argv(op).first().copied().unwrap_or_default().trim_end_matches('\0');
            any(&|target| target.contains(program)) || field("cwd").is_some_and(|cwd| logged.contains(cwd))
        }
        Tool::Process => field("name").or(field("op")).is_some_and(|target| logged.contains(target)),
    }
}
