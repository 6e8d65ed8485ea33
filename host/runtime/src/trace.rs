//! The OpenTelemetry span of a call, made with the process's global tracer provider.
//!
//! A span holds only what the operator, the embedder or the host chose: names, ids, kinds and counts. It holds no
//! argument, result, path, command line or URL, and not even the name of a tool that does not exist.

use std::sync::Arc;
use std::time::SystemTime;

use opentelemetry::global::{self, BoxedSpan};
use opentelemetry::trace::{self, Span, SpanBuilder, SpanContext, SpanKind, TraceContextExt, TraceFlags, TraceState};
use opentelemetry::{Context, KeyValue};
use parking_lot::Mutex;
use serde_json::json;
use toolmoat_audit::{Event, Record};
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::{FailureKind, Outcome};

/// Events of one span, which is the SDK's default limit. Later ones are counted.
const MAX_EVENTS: usize = 128;

/// Where a call comes from.
#[derive(Default)]
pub(crate) struct Origin {
    /// Without one, the span is a child of the caller's current span.
    pub(crate) parent: Option<SpanContext>,
    pub(crate) is_mcp: bool,
}

/// Reads a W3C `traceparent`: `VERSION-TRACE-SPAN-FLAGS`, in lower-case hex.
pub(crate) fn parse_traceparent(text: &str) -> Option<SpanContext> {
    let mut fields = text.trim_matches([' ', '\t']).split('-');
    let mut next = |digits: usize| {
        let is_hex =
            |field: &&str| field.len() == digits && field.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
        u128::from_str_radix(fields.next().filter(is_hex)?, 16).ok()
    };
    let (version, trace, span, flags) = (next(2)?, next(32)?, next(16)? as u64, next(2)? as u8);
    // A later version may add fields.
    let is_known = version != 0xff && (version > 0 || fields.next().is_none());
    let flags = TraceFlags::new(flags) & TraceFlags::SAMPLED;
    let parent = SpanContext::new(trace.into(), span.into(), flags, true, TraceState::default());
    (is_known && parent.is_valid()).then_some(parent)
}

/// The span of one call, from its arrival to its outcome.
pub(crate) struct CallSpan {
    span: BoxedSpan,
    operation: &'static str,
    notes: Arc<Mutex<Notes>>,
}

/// What the call's audit records said. They come on the guest's stack, so the provider gets them at the end.
#[derive(Default)]
struct Notes {
    events: Vec<(&'static str, SystemTime, Vec<KeyValue>)>,
    left_out: i64,
    /// The tenant and the conversation, as the log shows them.
    owner: Vec<KeyValue>,
}

impl CallSpan {
    /// `None` if no provider is set, or if it does not sample this call.
    pub(crate) fn start(Origin { parent, is_mcp }: Origin) -> Option<Self> {
        let (operation, kind) =
            if is_mcp { ("tools/call", SpanKind::Server) } else { ("execute_tool", SpanKind::Internal) };
        let (builder, tracer) = (SpanBuilder::from_name(operation).with_kind(kind), global::tracer("toolmoat"));
        let mut span = match parent {
            Some(parent) => builder.start_with_context(&tracer, &Context::new().with_remote_span_context(parent)),
            None => builder.start(&tracer),
        };
        if !span.is_recording() {
            return None;
        }
        span.set_attribute(KeyValue::new("gen_ai.operation.name", "execute_tool"));
        span.set_attributes(is_mcp.then(|| KeyValue::new("mcp.method.name", operation)));
        Some(Self { span, operation, notes: Arc::default() })
    }

    /// Notes each denial, effect, label and approval that passes `gate`.
    pub(crate) fn watch(&self, gate: &Gate) {
        let notes = self.notes.clone();
        gate.observe(move |record| notes.lock().add(record));
    }

    /// `tool` is `None` if the policy has no tool of the name that was called.
    pub(crate) fn end(mut self, gate: &Gate, tool: Option<&str>, outcome: &Outcome) {
        let (span, Notes { events, left_out, owner }) = (&mut self.span, std::mem::take(&mut *self.notes.lock()));
        if let Some(tool) = tool {
            span.update_name(format!("{} {tool}", self.operation));
            span.set_attributes([text("gen_ai.tool.name", tool), text("toolmoat.table", &gate.config().name)]);
        }
        span.set_attributes(owner);
        span.set_attributes([
            text("toolmoat.call.id", &outcome.call_id),
            text("toolmoat.status", outcome.status.as_str()),
            KeyValue::new("toolmoat.redactions", outcome.redactions as i64),
            KeyValue::new("toolmoat.truncated", outcome.truncated),
        ]);
        span.set_attributes(outcome.denials.last().map(|denial| text("toolmoat.denial.kind", denial.kind.as_str())));
        span.set_attributes(json!(outcome.limit).as_str().map(|limit| text("toolmoat.limit", limit)));
        span.set_attributes(json!(outcome.failure).as_str().map(|failure| text("error.type", failure)));
        span.set_attributes((left_out > 0).then(|| KeyValue::new("toolmoat.events_left_out", left_out)));
        for (name, time, attributes) in events {
            span.add_event_with_timestamp(name, time, attributes);
        }
        if outcome.failure.is_some_and(|failure| failure != FailureKind::Cancelled) {
            span.set_status(trace::Status::error(outcome.status.as_str()));
        }
        span.end();
    }
}

impl Notes {
    fn add(&mut self, record: &Record<'_>) {
        let (name, attributes) = match record.event {
            Event::Call { .. } => {
                let tenant = record.tenant.map(|id| text("toolmoat.tenant", id.as_str()));
                let conversation = record.conversation.map(|name| text("gen_ai.conversation.id", name.as_str()));
                return self.owner.extend(tenant.into_iter().chain(conversation));
            }
            _ if self.events.len() == MAX_EVENTS => return self.left_out += 1,
            Event::Effect { capability, .. } => ("toolmoat.effect", vec![text("toolmoat.capability", capability)]),
            Event::Denied { capability, kind, .. } => (
                "toolmoat.denied",
                vec![text("toolmoat.capability", capability), text("toolmoat.denial.kind", kind.unwrap_or_default())],
            ),
            Event::Label { label, .. } => ("toolmoat.label", vec![text("toolmoat.label", label)]),
            Event::Approval { decision, channel, .. } => (
                "toolmoat.approval",
                vec![text("toolmoat.approval.decision", decision), text("toolmoat.approval.channel", channel)],
            ),
        };
        self.events.push((name, record.time, attributes));
    }
}

fn text(key: &'static str, value: &str) -> KeyValue {
    KeyValue::new(key, value.to_owned())
}
