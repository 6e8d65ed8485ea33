//! The embedder's own functions as tools.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolmoat::{
    Answer, Builder, Call, Conversation, DenialKind, ErrorKind, FailureKind, Function, LimitKind, Status, Tenant,
};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::{Checks, World, aws_key};

fn builder(world: &World, keys: &str) -> Builder {
    let builder = world.builder(&format!("[tools.app]\nfunctions = true\n{keys}")).unwrap();
    builder.conversation_store(LocalStore::new(Some(world.home.join("state"))))
}

/// Returns its `value`, or fails with its `error`, and keeps the arguments of each call.
fn echo(seen: &Arc<Mutex<Vec<Value>>>) -> Function {
    let (schema, seen) = (json!({ "type": "object", "properties": { "error": { "type": "string" } } }), seen.clone());
    Function::new("echo", "Returns its value.", schema, move |arguments, _| {
        seen.lock().unwrap().push(arguments.clone());
        async move { arguments["error"].as_str().map_or(Ok(arguments["value"].clone()), |error| Err(error.into())) }
    })
}

#[test]
fn a_function_is_checked_redacted_cut_and_logged() {
    let (world, seen, key) = (World::new(), Arc::default(), aws_key());
    let host = builder(&world, "limits.output = '1KiB'").function(echo(&seen)).build().unwrap();
    let call = |arguments| host.call_blocking("echo", arguments);
    call(json!({ "error": [] })).failed(FailureKind::InvalidArguments);
    assert_eq!(seen.lock().unwrap().len(), 0);
    assert_eq!(call(json!({ "value": { "a": 1 } })).data(), &json!({ "a": 1 }));
    assert_eq!(call(json!({ "value": [1] })).text(), "[1]");
    call(json!({ "value": key })).is(Status::Ok).lacks(&key);
    call(json!({ "error": key })).failed(FailureKind::ToolFailed).lacks(&key);
    assert!(call(json!({ "value": "x".repeat(5000) })).truncated);
    assert_eq!((world.records("call").len(), world.records("effect").len()), (6, 5));
}

#[test]
fn a_function_is_told_for_whom_it_runs() {
    let world = World::new();
    let who = Function::new("who", "", json!({ "type": "object" }), |_, context| async move {
        let data = context.data().and_then(|data| data.downcast_ref::<u8>());
        Ok(json!({ "is": [context.tenant(), context.conversation(), context.var("ticket"), data] }))
    });
    let host = builder(&world, "[conversation]\nvars = ['ticket']").function(who).build().unwrap();
    assert_eq!(host.call_blocking("who", json!({})).data()["is"], json!([null, "default", null, null]));
    let chat =
        host.tenant(Tenant::new("acme")).unwrap().conversation(Conversation::new("c").var("ticket", "7")).unwrap();
    let outcome = chat.run_blocking(Call::new("who", json!({})).data(Arc::new(5_u8)));
    assert_eq!(outcome.data()["is"], json!(["acme", "c", "7", 5]));
}

#[test]
fn a_rate_counts_for_each_tenant_and_outlasts_its_handle() {
    let world = World::new();
    let host = builder(&world, "calls = [{ name = 'echo', rate = '1/hour' }]").function(echo(&Arc::default()));
    let host = host.build().unwrap();
    let call = |tenant| host.tenant(Tenant::new(tenant)).unwrap().call_blocking("echo", json!({}));
    call("a").is(Status::Ok);
    call("a").limited(LimitKind::Rate);
    call("b").is(Status::Ok);
}

#[test]
fn a_function_that_asks_runs_only_once_approved() {
    let (world, seen) = (World::new(), Arc::default());
    let host = builder(&world, "calls = [{ name = 'echo', ask = true }]").function(echo(&seen)).build().unwrap();
    let call =
        |answer: Answer| host.run_blocking(Call::new("echo", json!({})).approver(move |_| async move { answer }));
    call(Answer::Reject).denied(DenialKind::ApprovalRejected);
    assert_eq!(seen.lock().unwrap().len(), 0);
    call(Answer::Approve).is(Status::Ok);
}

#[test]
fn a_function_that_waits_for_ever_or_panics_costs_one_call() {
    let world = World::new();
    let host = builder(&world, "limits.timeout = '100ms'")
        .function(Function::new("wait", "", json!({ "type": "object" }), |_, _| std::future::pending()))
        .function(Function::new("panic", "", json!({ "type": "object" }), |_, _| async { panic!("on purpose") }))
        .build()
        .unwrap();
    host.call_blocking("panic", json!({})).is(Status::Error);
    host.call_blocking("wait", json!({})).limited(LimitKind::Timeout);
}

#[test]
fn a_bad_definition_or_a_misspelt_entry_fails_the_load() {
    let world = World::new();
    let load = |keys, names: &[&str]| {
        let function = |name| Function::new(name, "", json!({ "type": "object" }), |_, _| async { Ok(Value::Null) });
        let builder = names.iter().fold(builder(&world, keys), |builder, name| builder.function(function(*name)));
        builder.build().map(|host| host.tools().len()).map_err(|error| error.kind())
    };
    let entry = "calls = [{ name = 'refund', ask = true }]";
    assert_eq!([load(entry, &["refund", "other"]), load(entry, &[])], [Ok(2), Ok(0)]);
    for names in [&["refnud"][..], &["refund", "refund"], &["refund", "no spaces"]] {
        assert_eq!(load(entry, names), Err(ErrorKind::Component), "{names:?}");
    }
}
