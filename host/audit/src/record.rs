//! What a record holds. Whatever a caller or a guest can choose must be redacted first, and every field is bounded.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use toolmoat_redact::{Redacted, RedactedJson};

use crate::encode::Object;
use crate::format::VERSION;

/// The bytes that a name, an id or a digest may take.
const MAX_NAME: usize = 256;
/// The bytes that a target, a reason, a rule or a fix may take.
const MAX_TEXT: usize = 4096;
/// The bytes after which further paths are left out of `reads`.
const MAX_READS: usize = 64 * 1024;
/// The last second of the year 9999, after which RFC 3339 has no spelling.
const LAST_SECOND: u64 = 253_402_300_799;

/// One line of the log.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// When it happened.
    pub time: SystemTime,
    /// Shared by all records of one call.
    pub call_id: &'a str,
    /// The tool that was called.
    pub tool: &'a Redacted,
    /// On whose behalf, in a host with tenants.
    pub tenant: Option<&'a Redacted>,
    /// The conversation that the call belongs to.
    pub conversation: Option<&'a Redacted>,
    /// What happened.
    pub event: Event<'a>,
}

/// What a record reports.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The host refused something.
    Denied {
        /// `workspace`, `command`, `http`, `socket` or `call`.
        capability: &'a str,
        /// The cause, as a word that a program can match on.
        kind: Option<&'a str>,
        /// The path, command line or request.
        target: &'a Redacted,
        /// Why it was refused.
        reason: &'a Redacted,
        /// The `NAME` of the policy's `[tools.NAME]`.
        grant: &'a str,
        /// The narrowest policy line that would allow it.
        fix: Option<&'a Redacted>,
        /// The policy's file, or its workspace if it has no file. Unlike its digest, this outlasts an edit.
        policy_file: Option<&'a Redacted>,
    },
    /// A write, a command or a request is about to take place.
    Effect {
        /// `workspace`, `command`, `http` or `call`.
        capability: &'a str,
        /// The path, command line or request.
        target: &'a Redacted,
        /// The rule that allowed it.
        rule: &'a Redacted,
        /// What confines a command.
        layers: &'a [&'a str],
    },
    /// The conversation gained a label.
    Label {
        /// `untrusted` or `sensitive`.
        label: &'a str,
        /// What was read to raise it.
        target: &'a Redacted,
    },
    /// A person was asked about an effect, or answered.
    Approval {
        /// The approval's id.
        id: &'a str,
        /// What became of it.
        decision: &'a str,
        /// How the person was asked.
        channel: &'a str,
    },
    /// A call is about to be answered.
    Call {
        /// `ok`, `error`, `denied` or `limit`.
        status: &'a str,
        /// What the caller sent, unless the policy keeps it out of the log.
        arguments: Option<&'a RedactedJson>,
        /// The real paths of the files that the call opened, if the policy asks for them.
        reads: Option<&'a [Redacted]>,
        /// How long the call took.
        duration: Duration,
        /// The digest of the component.
        component: &'a str,
        /// The digest of the policy.
        policy: &'a str,
        /// How many credentials were masked in the reply.
        redactions: usize,
        /// Whether the reply was cut.
        truncated: bool,
    },
}

impl Record<'_> {
    /// This record as one line of JSON, without `prev` and without a newline.
    pub fn to_json(&self) -> String {
        String::from_utf8(self.encode()).expect("the encoder writes whole characters")
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let event = match self.event {
            Event::Denied { .. } => "denied",
            Event::Effect { .. } => "effect",
            Event::Label { .. } => "label",
            Event::Approval { .. } => "approval",
            Event::Call { .. } => "call",
        };
        let mut object = head(self.time, event, self.call_id, self.tool.as_str());
        if let Some(tenant) = self.tenant {
            object.text("tenant", tenant.as_str(), MAX_NAME);
        }
        if let Some(conversation) = self.conversation {
            object.text("conversation", conversation.as_str(), MAX_NAME);
        }
        self.event.encode(&mut object);
        object.finish()
    }
}

impl Event<'_> {
    fn encode(self, object: &mut Object) {
        match self {
            Self::Denied { capability, kind, target, reason, grant, fix, policy_file } => {
                object.text("capability", capability, MAX_NAME);
                if let Some(kind) = kind {
                    object.text("kind", kind, MAX_NAME);
                }
                object.text("target", target.as_str(), MAX_TEXT);
                object.text("reason", reason.as_str(), MAX_TEXT);
                object.text("grant", grant, MAX_NAME);
                if let Some(fix) = fix {
                    object.text("fix", fix.as_str(), MAX_TEXT);
                }
                if let Some(file) = policy_file {
                    object.text("policy_file", file.as_str(), MAX_TEXT);
                }
            }
            Self::Effect { capability, target, rule, layers } => {
                object.text("capability", capability, MAX_NAME);
                object.text("target", target.as_str(), MAX_TEXT);
                object.text("rule", rule.as_str(), MAX_TEXT);
                if !layers.is_empty() {
                    object.json("layers", &layers.into());
                }
            }
            Self::Label { label, target } => {
                object.text("label", label, MAX_NAME);
                object.text("target", target.as_str(), MAX_TEXT);
            }
            Self::Approval { id, decision, channel } => {
                object.text("id", id, MAX_NAME);
                object.text("decision", decision, MAX_NAME);
                object.text("channel", channel, MAX_NAME);
            }
            Self::Call { status, arguments, reads, duration, component, policy, redactions, truncated } => {
                object.text("status", status, MAX_NAME);
                if let Some(arguments) = arguments {
                    object.json("arguments", arguments.value());
                }
                if let Some(reads) = reads {
                    let written = object.texts("reads", reads.iter().map(Redacted::as_str), MAX_TEXT, MAX_READS);
                    if written < reads.len() {
                        object.plain("reads_left_out", reads.len() - written);
                    }
                }
                object.plain("duration_us", duration.as_micros());
                object.text("component", component, MAX_NAME);
                object.text("policy", policy, MAX_NAME);
                object.plain("redactions", redactions);
                object.plain("truncated", truncated);
            }
        }
    }
}

/// The record that keeps what a killed writer left of its last line.
pub(crate) fn recovered(time: SystemTime, fragment: &[u8]) -> Vec<u8> {
    let mut object = head(time, "recovered", "", "");
    object.plain("bytes", fragment.len());
    object.text("fragment", &String::from_utf8_lossy(fragment), 16 * MAX_TEXT);
    object.finish()
}

fn head(time: SystemTime, event: &str, call_id: &str, tool: &str) -> Object {
    let time = time.clamp(UNIX_EPOCH, UNIX_EPOCH + Duration::from_secs(LAST_SECOND));
    let mut object = Object::new();
    object.plain("v", VERSION);
    object.plain("time", format_args!("\"{}\"", humantime::format_rfc3339_micros(time)));
    object.text("event", event, MAX_NAME);
    object.text("call_id", call_id, MAX_NAME);
    object.text("tool", tool, MAX_NAME);
    object
}
