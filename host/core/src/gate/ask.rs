//! Asks a person about a held effect, through the call's approver or else through the store.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use toolmoat_audit::Event;
use toolmoat_policy::{Capability, Denial, DenialKind};

use super::action::Clearance;
use super::call::{Gate, Refused};
use super::shown::Shown;
use crate::ambient;
use crate::context::Abort;
use crate::conversation::{Answer, ApprovalRequest, Approver, Conversation, STORED, Standing, TooMany, new_id};

/// How long an approver may take.
const ANSWER_TIME: Duration = Duration::from_secs(10 * 60);
/// How long a stored request may wait to be approved and used.
const STORED_TIME: Duration = Duration::from_secs(60 * 60);

/// A held effect, ready to be put to a person. Its texts have not been redacted yet.
#[derive(Debug)]
pub struct Question {
    pub(super) capability: Capability,
    pub(super) target: String,
    pub(super) detail: String,
    pub(super) reason: String,
    /// What the model is told if the effect does not happen.
    pub(super) advice: String,
    pub(crate) digest: String,
}

impl Gate {
    /// Gets a person's approval, which is spent by being returned. It blocks, so the caller must hold no lock.
    pub(crate) fn ask(&self, question: &Question) -> Result<Clearance, Refused> {
        if let Some(call) = self.served() {
            return call.ask(question);
        }
        let conversation = self.conversation();
        let waiting = match self.stored(conversation.spend_approval(&question.digest))? {
            Standing::Spent(id) => return self.record_approval(&id, "used", STORED).map(|()| Clearance(())),
            Standing::Waiting(id) => Some(id),
            Standing::Unasked => None,
        };
        let id = self.stored(waiting.clone().map_or_else(new_id, Ok))?;
        if let Some(approver) = &self.approver {
            let asking = self.stored(conversation.begin_asking(waiting.is_none()))?;
            let _asking = asking.map_err(|bound| self.refuse_to_ask(question, &bound))?;
            let request = self.request(conversation, question, &id, ANSWER_TIME)?;
            let answer = self.context().suspended(|| self.await_answer(approver.clone(), request)).flatten();
            let (decision, told) = match &answer {
                Ok(Some(Answer::Approve)) => {
                    // A stored copy of the same question must not let the effect pass a second time.
                    self.stored(waiting.map_or(Ok(()), |id| conversation.withdraw_approval(&id)))?;
                    return self.record_approval(&id, "approved", approver.channel()).map(|()| Clearance(()));
                }
                Ok(Some(Answer::Later)) => {
                    return Err(self.leave_waiting(question, &id, waiting).unwrap_or_else(|refused| refused));
                }
                Ok(Some(Answer::Reject)) => ("rejected", "a person was asked, and said no"),
                Ok(None) => ("expired", "a person was asked, and did not answer in time"),
                Err(_) => ("cancelled", ""),
            };
            self.record_approval(&id, decision, approver.channel())?;
            self.stored(conversation.note_refusal())?;
            let expired = answer?.is_none();
            let refused =
                self.deny_held(question, DenialKind::ApprovalRejected, &format!("{told}; do not try it another way"));
            return Err(if expired { self.end_call(refused) } else { refused });
        }
        Err(self.leave_waiting(question, &id, waiting)?)
    }

    /// `None` if the time ran out.
    fn await_answer(&self, approver: Arc<dyn Approver>, request: ApprovalRequest) -> Result<Option<Answer>, Abort> {
        let Ok(runtime) = ambient::background() else { return Ok(Some(Answer::Later)) };
        let (mut reply, answer) = oneshot::channel();
        runtime.spawn_blocking(move || {
            let answered = runtime.block_on(async {
                tokio::select! {
                    answer = approver.approve(request) => Some(answer),
                    () = reply.closed() => None,
                }
            });
            answered.map(|answer| reply.send(answer))
        });
        let answer = self.context().block_on(async { tokio::time::timeout(ANSWER_TIME, answer).await })?;
        Ok(answer.ok().map(|answer| answer.unwrap_or(Answer::Reject)))
    }

    /// Stores the request, unless it is `waiting` already, and ends the call with the way to approve it.
    fn leave_waiting(&self, question: &Question, new_id: &str, waiting: Option<String>) -> Result<Refused, Refused> {
        let id = match waiting {
            Some(id) => id,
            None => {
                let request = self.request(self.conversation(), question, new_id, STORED_TIME)?;
                let stored = self.conversation().store_approval(request, &question.digest, self.log_path());
                self.stored(stored)?.map_err(|bound| self.refuse_to_ask(question, &bound))?
            }
        };
        self.record_approval(&id, "waiting", STORED)?;
        let next = format!(
            "it waits for approval {id}: ask the user to run `toolmoat approve {id}`, and then repeat this call unchanged"
        );
        Ok(self.end_call(self.deny_held(question, DenialKind::ApprovalPending, &next)))
    }

    /// Makes a denial the end of the call, so that the tool can neither swallow it nor ask again.
    fn end_call(&self, refused: Refused) -> Refused {
        match refused {
            Refused::Denied(text) => self.context().abort(Abort::AwaitsApproval(text)).into(),
            aborted @ Refused::Aborted(_) => aborted,
        }
    }

    fn request(
        &self,
        conversation: &Conversation,
        question: &Question,
        id: &str,
        time: Duration,
    ) -> Result<ApprovalRequest, Abort> {
        let mut shown = Shown::new(self.context().redactor());
        let (target, detail) = (shown.line(&question.target), shown.lines(&question.detail));
        let warning = shown.warning();
        Ok(ApprovalRequest {
            id: id.to_owned(),
            conversation: shown.line(conversation.name()),
            tenant: conversation.tenant().map(|tenant| shown.line(tenant)),
            tool: shown.line(self.recorder.tool.as_str()),
            call_id: self.context().id().to_owned(),
            capability: question.capability.as_str().to_owned(),
            target,
            detail,
            reason: shown.line(&question.reason) + &warning,
            reads: self.stored(conversation.reads())?,
            expires: ambient::unix_time() + time.as_secs(),
        })
    }

    fn refuse_to_ask(&self, question: &Question, bound: &TooMany) -> Refused {
        self.deny_held(question, DenialKind::Held, &bound.to_string())
    }

    /// Denies a held effect. `outcome` says what became of it.
    pub(super) fn deny_held(&self, question: &Question, kind: DenialKind, outcome: &str) -> Refused {
        let reason = format!("{}. {}So {outcome}", question.reason, question.advice);
        self.deny(Denial::new(question.capability, kind, question.target.as_str(), reason))
    }

    fn record_approval(&self, id: &str, decision: &str, channel: &str) -> Result<(), Refused> {
        Ok(self.recorder.write(Event::Approval { id, decision, channel })?)
    }
}
