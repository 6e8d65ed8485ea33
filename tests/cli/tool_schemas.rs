//! The warnings of `inspect` and `policy check` about schemas that model APIs refuse.

use std::fs;

use serde_json::{Value, json};
use toolmoat_tests::{World, guest};

use crate::policy::ends;

fn printed(world: &World, arguments: &[&str]) -> Value {
    serde_json::from_slice(&world.cli(arguments).stdout).unwrap()
}

#[test]
fn a_component_s_schemas_are_checked_and_those_of_the_built_in_tools_pass() {
    let (world, component) = (World::new(), guest("conformance").display().to_string());
    let words = "refuse the schema of json_schema_2020_12_tool, which has `allOf` at its root";
    ends(&world.cli(&["inspect", &component]), 0, words);
    let count = |name: &str| printed(&world, &["inspect", name, "--json"])["schema_warnings"].as_array().unwrap().len();
    assert_eq!([&component, "builtin:files", "builtin:command", "builtin:http"].map(count), [1, 0, 0, 0]);

    let table = "[tools.a]\ncomponent = \"guest:conformance\"\n";
    world.write_policy(table);
    ends(&world.cli(&["policy", "check", "--strict"]), 1, words);
    ends(&world.cli(&["policy", "check", "--strict", "--allow", "tool-schema"]), 0, "0 warnings");
    world.write_policy(&format!("{table}only = ['wait']"));
    ends(&world.cli(&["policy", "check", "--strict"]), 0, "0 warnings");
}

#[test]
fn a_server_s_schemas_are_checked_once_they_are_pinned() {
    let world = World::new();
    world.write_policy(&world.server_table(""));
    ends(&world.cli(&["policy", "check"]), 0, "[tools.old] were not checked: its tools are not pinned");

    let with = |property: Value| json!({ "properties": { "a": property } });
    let named = |name: &str| json!({ "properties": { name: {} } });
    let rows = [
        (json!({ "properties": {}, "oneOf": [{}] }), Some("Anthropic APIs refuse")),
        (json!({ "properties": {}, "anyOf": [{}] }), Some("`anyOf`")),
        (json!({ "properties": {}, "enum": [{}] }), Some("OpenAI API refuses")),
        (json!({ "properties": {}, "not": {} }), Some("`not`")),
        (with(json!({ "oneOf": [{ "enum": [1] }] })), None),
        (named("oneOf"), None),
        (json!({}), Some("no `properties`")),
        (with(json!({ "type": "array" })), Some("no `items` at \"/properties/a\"")),
        (with(json!({ "anyOf": [{ "type": ["array", "null"] }] })), Some("/properties/a/anyOf/0")),
        (json!({ "properties": {}, "$defs": { "b": { "type": "array" } } }), Some("/$defs/b")),
        (with(json!({ "type": "array", "items": [{}] })), Some("a list as `items`")),
        (with(json!({ "type": "array", "items": {}, "default": { "type": "array" } })), None),
        (named("ids[]"), Some("called \"ids[]\"")),
        (named(&"a".repeat(65)), Some("Anthropic API refuses")),
        (named(&"a.-_".repeat(16)), None),
    ];
    let tool = |(index, (schema, _)): (usize, &(Value, _))| {
        let mut schema = schema.clone();
        schema["type"] = "object".into();
        (format!("tool_{index}_"), json!({ "description": "", "input_schema": schema }))
    };
    let tools: Value = rows.iter().enumerate().map(tool).collect();
    let pin = json!({ "digest": format!("sha256:{:064}", 0), "tools": tools });
    fs::write(world.home.join("toolmoat.lock"), json!({ "version": 1, "components": { "old": pin } }).to_string())
        .unwrap();
    let report = printed(&world, &["policy", "check", "--json"]);
    for (index, (_, words)) in rows.iter().enumerate() {
        let messages = report["warnings"].as_array().unwrap().iter().map(|it| it["message"].as_str().unwrap());
        let own = Vec::from_iter(messages.filter(|message| message.contains(&format!("tool_{index}_"))));
        let is_right = words.map_or(own.is_empty(), |words| matches!(own[..], [only] if only.contains(words)));
        assert!(is_right, "{index}: {own:?} in {report}");
    }
    assert!(world.records("effect").is_empty(), "no server was started");
}
