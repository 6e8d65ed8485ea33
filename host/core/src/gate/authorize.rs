//! Judges a whole effect by the flow rules and by `ask`.

use toolmoat_policy::DenialKind;
use toolmoat_policy::flow::{self, Decision, Handling, Labels, Outgoing, Reason};

use super::action::Clearance;
use super::ask::Question;
use super::call::{Gate, Lifetime, Refused};
use super::proposal::Proposal;
use crate::context::Abort;

/// Bytes of a read's target that the text of a denial repeats.
const MAX_QUOTED: usize = 100;

/// What the policy says of an effect that it does not deny.
pub(crate) enum Verdict {
    Allow(Clearance),
    Ask(Question),
}

impl Gate {
    /// Lets `proposal` go on, asks a person about it, or denies it. It may block, so the caller must hold no lock.
    ///
    /// Call it once the effect is complete. Whatever the effect carries was read before, so its labels are stored by now.
    pub fn authorize(&self, proposal: Proposal<'_>) -> Result<Clearance, Refused> {
        match self.judge(proposal)? {
            Verdict::Allow(clearance) => Ok(clearance),
            Verdict::Ask(question) => self.ask_and_judge_again(proposal, &question),
        }
    }

    /// The part of [`authorize`](Self::authorize) that waits for nobody.
    pub(crate) fn judge(&self, proposal: Proposal<'_>) -> Result<Verdict, Refused> {
        self.context().check()?;
        if let Some(call) = self.served() {
            return call.judge(proposal);
        }
        match self.decide(proposal)? {
            Decision::Allow => Ok(Verdict::Allow(Clearance(()))),
            Decision::Ask(reason) => Ok(Verdict::Ask(self.question(proposal, reason.to_string())?)),
            Decision::Deny(reason) => {
                let question = self.question(proposal, reason.to_string())?;
                Err(self.deny_held(&question, DenialKind::Held, "it is denied, and nobody can approve it"))
            }
        }
    }

    /// Another call may read something while the person thinks, after which the policy denies the effect outright.
    pub(crate) fn ask_and_judge_again(
        &self,
        proposal: Proposal<'_>,
        question: &Question,
    ) -> Result<Clearance, Refused> {
        let approved = self.ask(question)?;
        self.judge(proposal).map(|_| approved)
    }

    fn decide(&self, proposal: Proposal<'_>) -> Result<Decision, Abort> {
        let (settings, conversation) = (self.recorder.principal.flow.as_ref(), self.conversation());
        let labels =
            || settings.map_or(Ok(Labels::NONE), |settings| self.raised().map(|raised| raised.union(settings.start)));
        let decide = |outgoing: Outgoing<'_>| Ok(flow::decide(settings, labels()?, outgoing, conversation.user_text()));
        match proposal {
            // The call of the server's tool was judged as a whole, and these requests are how the server carries it out.
            Proposal::Request { permit, .. } if self.is_covered_by_call(&permit.rule().terms) => {
                Ok(if permit.rule().terms.ask { Decision::Ask(Reason::MARKED) } else { Decision::Allow })
            }
            Proposal::Request { permit, headers, body } => {
                let texts: Vec<_> =
                    headers.iter().map(|(name, value)| (name, String::from_utf8_lossy(value.as_bytes()))).collect();
                let headers: Vec<_> = texts.iter().map(|(name, value)| (name.as_str(), &**value)).collect();
                let (terms, acts) = (&permit.rule().terms, flow::acts(permit.method(), permit.url()));
                decide(Outgoing { terms, acts, url: Some(permit.url()), headers: &headers, body })
            }
            Proposal::Call { terms, arguments, .. } => {
                decide(Outgoing { terms, acts: true, url: None, headers: &[], body: arguments.to_string().as_bytes() })
            }
            Proposal::Command { permit, .. } => Ok(flow::decide_command(settings, labels()?, permit.rule())),
            Proposal::Change { .. } => Ok(Decision::Ask(Reason::MARKED)),
        }
    }

    /// The labels in the store, and those that this call has seen there. It still holds what it read, even if the
    /// operator has ended its conversation meanwhile.
    fn raised(&self) -> Result<Labels, Abort> {
        let stored = self.stored(self.conversation().raised())?;
        let mut seen = self.labels.lock();
        *seen = seen.union(stored);
        Ok(*seen)
    }

    /// The labels of whatever this call stores for other conversations. With no `[flow]` it may have read anything.
    pub(crate) fn labels_of_writer(&self) -> Result<Labels, Abort> {
        let settings = self.recorder.principal.flow.as_ref();
        settings.map_or(Ok(Labels::BOTH), |settings| Ok(self.raised()?.union(settings.start)))
    }

    /// Whether a request is a server's, made during a call, under a rule that does not itself say when it is held.
    fn is_covered_by_call(&self, terms: &flow::Terms) -> bool {
        let during_call = self.config().server.is_some() && matches!(self.lifetime, Lifetime::Call);
        during_call && terms.when_tainted.is_none() && terms.destinations.is_empty()
    }

    /// `reason` is why the policy holds `proposal`.
    fn question(&self, proposal: Proposal<'_>, reason: String) -> Result<Question, Abort> {
        let principal = &self.recorder.principal;
        let by_flow = principal.flow.is_some() && !matches!(proposal, Proposal::Change { .. });
        let reads = if by_flow { self.stored(self.conversation().reads())? } else { Vec::new() };
        let quoted = reads
            .iter()
            .map(|read| format!("{:?} ({})", &read.target[..read.target.floor_char_boundary(MAX_QUOTED)], read.label));
        let advice = match quoted.collect::<Vec<_>>().join(" and ") {
            none if none.is_empty() => none,
            read => format!(
                "It has read {read}. You can still work with files, and answer the user{}. ",
                self.exempt_rules()
            ),
        };
        Ok(Question {
            capability: proposal.capability(),
            target: proposal.target(),
            detail: proposal.detail(),
            digest: proposal.digest(&[&principal.policy_digest, &principal.root, &self.config().name]),
            reason,
            advice,
        })
    }

    /// Names the first few of the table's rules that labels do not hold.
    fn exempt_rules(&self) -> String {
        let exempt = self.config().http_rules().filter(|rule| rule.terms.when_tainted == Some(Handling::Allow));
        exempt.take(2).map(|rule| format!(", and request {rule}")).collect()
    }
}
