//! The strict form of a tool's schema, and the arguments that a model writes for it.

use serde_json::{Value, json};
use toolmoat::{FailureKind, Host, Status};
use toolmoat_tests::{Checks, Site, World};

fn built_in_tools(world: &World, site: &Site) -> Host {
    world.host(&format!(
        "tools.files = {{ component = 'builtin:files', write = ['.'] }}
         tools.command = {{ component = 'builtin:command', commands = ['true'] }}
         tools.http = {{ component = 'builtin:http', http = ['{}'] }}",
        site.url
    ))
}

#[track_caller]
fn assert_closed_and_required(schema: &Value) {
    let is = |kind: &str| schema["type"] == kind || schema["type"][0] == kind;
    assert!(!schema["type"].is_null() && schema.get("default").is_none(), "{schema}");
    if is("object") {
        let properties = schema["properties"].as_object().unwrap();
        assert_eq!(schema["additionalProperties"], false, "{schema}");
        assert_eq!(schema["required"], properties.keys().cloned().collect::<Value>(), "{schema}");
        properties.values().for_each(assert_closed_and_required);
    } else if is("array") {
        assert_closed_and_required(&schema["items"]);
    }
}

#[test]
fn every_built_in_tool_has_a_strict_schema() {
    let host = built_in_tools(&World::new(), &Site::start());
    assert!(host.tools().len() >= 13);
    for tool in host.tools() {
        let definition = tool.to_openai_responses();
        assert_eq!((&definition["name"], &definition["strict"]), (&json!(tool.name()), &json!(true)));
        assert_closed_and_required(&definition["parameters"]);
        let chat = &tool.to_openai_strict()["function"];
        assert_eq!((&chat["parameters"], &chat["strict"]), (&definition["parameters"], &json!(true)));
    }
}

#[test]
fn arguments_in_the_strict_form_are_understood() {
    let (world, site) = (World::new(), Site::start());
    let host = built_in_tools(&world, &site);
    let send = |headers: Value| {
        let arguments = json!({ "url": site.url, "method": null, "headers": headers, "body": null });
        host.call_blocking("http_request", arguments)
    };
    let pair = |value: &str| json!({ "name": "X-Note", "value": value });
    for headers in [json!([pair("a")]), json!({ "X-Note": "b" }), json!([]), Value::Null] {
        send(headers).is(Status::Ok);
    }
    for headers in [json!([pair("a"), pair("b")]), json!([{ "name": "X-Note" }]), json!(["X-Note"])] {
        send(headers).failed(FailureKind::InvalidArguments);
    }
    let notes = Vec::from_iter(site.requests().iter().map(|request| request.headers.get("x-note").cloned()));
    assert_eq!(notes, [Some("a".to_owned()), Some("b".to_owned()), None, None]);

    let edits = json!([{ "oldText": "plain", "newText": "new", "replaceAll": null }]);
    host.call_blocking("edit_file", json!({ "path": "notes.md", "edits": edits, "dryRun": null })).is(Status::Ok);
}
