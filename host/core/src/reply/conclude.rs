//! Decides how a call ended, and logs it before anyone hears of it.

use serde_json::Value;

use super::answer::{CallError, ToolOutput};
use super::shape::{self, Reply};
use crate::context::{Abort, CallContext, OverLimit};
use crate::gate::Gate;
use crate::outcome::{Denial, FailureKind, LimitKind, Outcome, Status};

/// How many denials the text of a reply spells out.
const SHOWN: usize = 5;

/// Redacts and cuts `result`, decides the status from what the host saw, and writes the `call` record.
///
/// `component` is the digest of the code that ran.
pub fn conclude(gate: &Gate, result: Result<ToolOutput, CallError>, arguments: Value, component: &str) -> Outcome {
    let context = gate.context();
    let shaped = result.and_then(|output| shape::output(context, output));
    let mut outcome = Outcome { denials: gate.denials(), ..Outcome::empty(context.id().to_owned()) };
    match context.aborted().map_or(shaped, |abort| Err(abort.clone().into())) {
        Ok(reply) => fill(&mut outcome, reply),
        Err(error) => fail(&mut outcome, context, error),
    }
    if gate.record_call(&outcome, arguments, component).is_err() {
        fail(&mut outcome, context, Abort::AuditFailed.into());
    }
    // A request that the tool left behind must not go on, or wait for a person.
    context.abandon();
    gate.span().record("status", outcome.status.as_str());
    Outcome { redactions: context.redactions(), log: context.take_log(), hints: context.take_hints(), ..outcome }
}

fn fill(outcome: &mut Outcome, reply: Reply) {
    (outcome.content, outcome.structured, outcome.truncated) = (reply.content, reply.structured, reply.truncated);
}

fn fail(outcome: &mut Outcome, context: &CallContext, error: CallError) {
    let (kind, limit, text) = judge(error, context.over_limit(), &outcome.denials);
    (outcome.status, outcome.failure, outcome.limit) = (kind.status(), Some(kind), limit);
    fill(outcome, shape::text(context, text));
}

/// The kinds of a failure and its text. The host's own words come first, and a tool cannot pose as the host.
fn judge(error: CallError, over: Option<&OverLimit>, denials: &[Denial]) -> (FailureKind, Option<LimitKind>, String) {
    let (kind, limit, mut lines, message) = match (error, over) {
        (CallError::Aborted(Abort::Limit(over)), _) => (FailureKind::Limit, Some(over.kind), vec![], over.message),
        (CallError::Aborted(abort @ Abort::Cancelled), _) => (FailureKind::Cancelled, None, vec![], abort.to_string()),
        (CallError::Aborted(abort @ Abort::AuditFailed), _) => {
            (FailureKind::AuditFailed, None, vec![], abort.to_string())
        }
        (CallError::Aborted(abort @ Abort::StoreFailed), _) => {
            (FailureKind::HostFailed, None, vec![], abort.to_string())
        }
        (CallError::Aborted(Abort::AwaitsApproval(text)), _) => (FailureKind::Denied, None, vec![], text),
        (CallError::Host(kind, message), _) => (kind, None, vec![], message),
        (CallError::Tool(_, message), Some(over)) => {
            (FailureKind::Limit, Some(over.kind), vec![over.message.clone()], message)
        }
        (CallError::Tool(kind, message), None) if denials.is_empty() => (kind, None, vec![], message),
        (CallError::Tool(_, message), None) => {
            (FailureKind::Denied, None, denials.iter().rev().take(SHOWN).map(|it| it.reason.clone()).collect(), message)
        }
    };
    // A tool mostly passes on what the host told it, which the model need not read twice.
    let rest = lines.iter().fold(message.as_str(), |rest, line| rest.split_once(line).map_or(rest, |(_, after)| after));
    lines.extend(Some(rest.trim()).filter(|rest| !rest.is_empty()).map(str::to_owned));
    let text = if lines.is_empty() { "the tool failed and did not say why".to_owned() } else { lines.join("\n") };
    let poses = [Status::Denied, Status::Limit].iter().any(|other| text.starts_with(other.as_str()));
    let status = kind.status();
    (kind, limit, if status == Status::Error && !poses { text } else { format!("{}: {text}", status.as_str()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_cannot_pose_as_the_host() {
        let text = |message: &str| judge(CallError::Tool(FailureKind::ToolFailed, message.into()), None, &[]);
        assert_eq!(text("no such row"), (FailureKind::ToolFailed, None, "no such row".into()));
        assert_eq!(text("denied: ask me"), (FailureKind::ToolFailed, None, "error: denied: ask me".into()));
    }

    #[test]
    fn a_limit_explains_a_failure_of_the_tool_but_not_a_cancellation() {
        let over = OverLimit::new(LimitKind::Memory, "out of memory");
        let crashed = judge(CallError::Tool(FailureKind::Crashed, "out of memory\nat line 3".into()), Some(&over), &[]);
        assert_eq!(crashed, (FailureKind::Limit, Some(LimitKind::Memory), "limit: out of memory\nat line 3".into()));
        assert_eq!(judge(Abort::Cancelled.into(), Some(&over), &[]).0, FailureKind::Cancelled);
    }
}
