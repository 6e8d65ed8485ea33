//! The spans that an embedder's own tracer provider gets.

use std::sync::Mutex;

use opentelemetry::trace::{SpanContext, TraceContextExt, TraceFlags, TraceId, TraceState};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider, SpanData, SpanExporter};
use serde_json::json;
use toolmoat::{Answer, Call, Conversation, Status, Tenant};
use toolmoat_tests::{Checks, Site, World};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const SPAN: &str = "00f067aa0ba902b7";

static SPANS: Mutex<Vec<SpanData>> = Mutex::new(Vec::new());

#[derive(Debug)]
struct Keep;

impl SpanExporter for Keep {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        SPANS.lock().unwrap().extend(batch);
        Ok(())
    }
}

fn value(attributes: &[KeyValue], key: &str) -> String {
    attributes.iter().find(|it| it.key.as_str() == key).map(|it| it.value.to_string()).unwrap_or_default()
}

/// The provider belongs to the process. It samples only under a parent, which no other test has.
#[test]
fn a_span_continues_its_caller_s_trace_and_tells_what_the_gate_did() {
    let sampler = Sampler::ParentBased(Box::new(Sampler::AlwaysOff));
    let provider = SdkTracerProvider::builder().with_sampler(sampler).with_simple_exporter(Keep).build();
    opentelemetry::global::set_tracer_provider(provider);
    let (world, site) = (World::new(), Site::start());
    let policy = format!(
        "[flow]\n[tools.web]\ncomponent = 'builtin:http'\nhttp = [{{ url = '{}', ask = true, labels = ['untrusted'] }}]
         [tools.hostile]\ncomponent = \"guest:hostile\"\nwrite = ['out']",
        site.url
    );
    let store = toolmoat_core::conversation::LocalStore::new(Some(world.home.join("state")));
    let builder = world.builder(&policy).unwrap().conversation_store(store).approver(|_| async { Answer::Approve });
    let host = builder.build().unwrap().tenant(Tenant::new("ann")).unwrap();
    let host = host.conversation(Conversation::new("chat")).unwrap();

    let good = format!("00-{TRACE}-{SPAN}-01");
    for (traceparent, is_continued) in [
        (good.clone(), true),
        (format!(" 01-{TRACE}-{SPAN}-09-later\t"), true),
        (format!("00-{TRACE}-{SPAN}-00"), false),
        (format!("{good}-later"), false),
        (format!("ff-{TRACE}-{SPAN}-01"), false),
        (format!("00-{TRACE}-{:016}-01", 0), false),
        (format!("00-{:032}-{SPAN}-01", 0), false),
        (format!("00-{}-{SPAN}-01", &TRACE[1..]), false),
        (format!("00-+{}-{SPAN}-01", &TRACE[1..]), false),
        (good.to_uppercase(), false),
        ("é".repeat(55), false),
        (String::new(), false),
    ] {
        host.run_blocking(Call::new("process", json!({ "ops": [] })).traceparent(&traceparent)).is(Status::Ok);
        let parent =
            SPANS.lock().unwrap().pop().map(|it| format!("{}-{}", it.span_context.trace_id(), it.parent_span_id));
        assert_eq!(parent, is_continued.then(|| format!("{TRACE}-{SPAN}")), "{traceparent}");
    }

    let current = SpanContext::new(7.into(), 8.into(), TraceFlags::SAMPLED, false, TraceState::default());
    let _current = Context::new().with_remote_span_context(current).attach();
    let outcome = futures::executor::block_on(host.call("http_request", json!({ "url": site.url })));
    let span = SPANS.lock().unwrap().pop().unwrap();
    assert_eq!((span.span_context.trace_id(), &*span.name), (TraceId::from(7), "execute_tool http_request"));
    let keys = ["toolmoat.tenant", "gen_ai.conversation.id", "toolmoat.table", "toolmoat.status", "toolmoat.call.id"];
    assert_eq!(keys.map(|key| value(&span.attributes, key)), ["ann", "chat", "web", "ok", &outcome.call_id]);
    let events =
        Vec::from_iter(span.events.iter().map(|event| format!("{} {}", event.name, event.attributes[0].value)));
    assert_eq!(events, ["toolmoat.approval approved", "toolmoat.effect http", "toolmoat.label untrusted"]);

    let writes = Vec::from_iter((0..130).map(|n| json!({ "op": "mkdir", "path": format!("out/{n}") })));
    host.call_blocking("fs", json!({ "ops": writes })).is(Status::Ok);
    let span = SPANS.lock().unwrap().pop().unwrap();
    assert!(span.events.len() == 128 && !value(&span.attributes, "toolmoat.events_left_out").is_empty(), "{span:?}");
}
