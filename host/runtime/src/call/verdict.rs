//! Decides how a call ended, and logs it before anyone hears of it.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;
use toolmoat_audit::Event;
use wasmtime::Trap;
use wasmtime_wasi::I32Exit;

use super::reply::{self, Reply};
use super::scope::Notes;
use super::{Scope, Stop, lock};
use crate::guest::exhausted_budget;
use crate::{Error, Outcome, Status};

/// How many denials the text of a reply spells out.
const SHOWN: usize = 5;
/// Bytes of what a crashed guest printed that go into the reply.
const LAST_WORDS: usize = 1024;

pub(crate) enum Failure {
    /// The host ended the call, or never began it.
    Host(Status, String),
    /// The tool gave up or crashed. What it met on the way decides the status.
    Guest(String),
}

impl Failure {
    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self::Host(Status::Error, text.into())
    }

    pub(crate) fn from_trap(scope: &Scope, trap: wasmtime::Error) -> Self {
        if let Some(stop) = trap.downcast_ref::<Stop>() {
            return stop.clone().into();
        }
        if let Some(budget) = exhausted_budget(&trap) {
            return Stop::Limit(budget.to_owned()).into();
        }
        let what = match (trap.downcast_ref::<Trap>(), trap.downcast_ref::<I32Exit>()) {
            (Some(Trap::StackOverflow), _) => "overflowed its stack".to_owned(),
            (_, Some(I32Exit(code))) => format!("exited with code {code} and no result"),
            _ => format!("crashed: {}", trap.root_cause()),
        };
        let printed = scope.transcript().stderr(scope.redactor());
        let last_words = &printed[printed.ceil_char_boundary(printed.len().saturating_sub(LAST_WORDS))..];
        Self::Guest(format!("the tool {what}\n{}", last_words.trim()).trim_end().to_owned())
    }

    fn judge(self, notes: &Notes) -> (Status, String) {
        let (status, mut lines, message) = match (self, &notes.spent) {
            (Self::Host(status, text), _) => (status, Vec::new(), text),
            (Self::Guest(message), Some(spent)) => (Status::Limit, vec![spent.clone()], message),
            (Self::Guest(message), None) if notes.denials.is_empty() => (Status::Error, Vec::new(), message),
            (Self::Guest(message), None) => {
                (Status::Denied, notes.denials.iter().rev().take(SHOWN).map(|it| it.reason.clone()).collect(), message)
            }
        };
        // A tool mostly passes on what the host told it.
        let rest =
            lines.iter().fold(message.as_str(), |rest, line| rest.split_once(line).map_or(rest, |(_, after)| after));
        lines.extend(Some(rest.trim()).filter(|rest| !rest.is_empty()).map(str::to_owned));
        let text = if lines.is_empty() { "the tool failed and did not say why".to_owned() } else { lines.join("\n") };
        let poses = [Status::Denied, Status::Limit].iter().any(|other| text.starts_with(other.as_str()));
        (status, if status == Status::Error && !poses { text } else { format!("{}: {text}", status.as_str()) })
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Host(if matches!(stop, Stop::Limit(_)) { Status::Limit } else { Status::Error }, stop.to_string())
    }
}

impl Scope {
    /// Keeps the cause, which names the host's paths, from the model.
    pub(crate) fn operator_fault(&self, error: &Error) -> Failure {
        self.hint(error.to_string());
        Failure::error("the host could not load this tool; the operator has been told why")
    }

    pub(super) fn conclude(&self, result: Result<Reply, Failure>, arguments: Value) -> Outcome {
        let stop = lock(&self.notes).stop.clone();
        let (mut status, mut reply) = match stop.map_or(result, |stop| Err(stop.into())) {
            Ok(reply) => (Status::Ok, reply),
            Err(failure) => self.explain(failure),
        };
        let logged = self.write(Event::Call {
            status: status.as_str(),
            arguments: &self.log_redactor().redact_json(arguments),
            duration: self.started.elapsed(),
            component: &self.grant().digest,
            policy: &self.identity.policy_digest,
            redactions: self.redactions.load(Relaxed),
            truncated: reply.truncated,
        });
        if logged.is_err() {
            (status, reply) = self.explain(Stop::Unlogged.into());
        }
        self.span().record("status", status.as_str());
        let log = self.transcript().lines(self.redactor());
        let notes = &mut *lock(&self.notes);
        Outcome {
            status,
            content: reply.content,
            structured: reply.structured,
            denials: std::mem::take(&mut notes.denials),
            redactions: self.redactions.load(Relaxed),
            truncated: reply.truncated,
            call_id: self.id.clone(),
            log,
            hints: std::mem::take(&mut notes.hints),
        }
    }

    fn explain(&self, failure: Failure) -> (Status, Reply) {
        let may_lack_files = matches!(failure, Failure::Guest(_)) && lock(&self.notes).lacks_files;
        let (status, text) = failure.judge(&lock(&self.notes));
        if may_lack_files && status == Status::Error {
            let table = &self.entry().name;
            self.hint(format!("every file is absent to this tool; if it needs some, add `read` to [tools.{table}]"));
        }
        (status, reply::of_text(self, text))
    }
}
