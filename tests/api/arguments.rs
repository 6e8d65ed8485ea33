//! Arguments are checked against the tool's schema, whatever either of them holds.

use serde_json::{Value, json};
use toolmoat::{LimitKind, Status};
use toolmoat_component::Definition;
use toolmoat_tests::{Checks, World};

use crate::process::policy;

#[track_caller]
fn check(schema: &Value, rows: &[(Value, Result<Value, &str>)]) {
    for (given, expected) in rows {
        let mut value = given.clone();
        match (Definition::new("tool", schema.clone()).check_arguments(&mut value), expected) {
            (Ok(()), Ok(expected)) => assert_eq!(&value, expected),
            (Err(message), Err(words)) => assert!(message.contains(words), "{given}: {message}"),
            (got, _) => panic!("{given}: expected {expected:?}, got {got:?}"),
        }
    }
}

#[test]
fn a_quoted_number_is_accepted_and_any_other_mismatch_names_the_field() {
    let edit = json!({ "type": "object", "properties": { "at": { "type": "integer", "minimum": 1 } } });
    let properties = json!({
        "path": { "type": "string" },
        "deep": { "type": "boolean" },
        "edits": { "type": "array", "items": { "$ref": "#/$defs/edit" } },
    });
    let schema = json!({ "type": "object", "properties": properties, "required": ["path"], "$defs": { "edit": edit } });
    let at = |at: Value| json!({ "path": "2", "edits": [{ "at": at }] });
    check(
        &schema,
        &[
            (at(json!("2")), Ok(at(json!(2)))),
            (at(json!(2.0)), Ok(at(json!(2)))),
            (at(json!("2.5")), Err("`edits.0.at`")),
            (at(json!("two")), Err("`edits.0.at`")),
            (at(json!("0")), Err("`edits.0.at`")),
            (json!({ "path": "a", "deep": null }), Ok(json!({ "path": "a" }))),
            (json!({ "path": "a", "deep": "yes" }), Err("`deep`")),
            (json!({ "path": 2 }), Err("`path`")),
            (json!({ "path": null }), Err("`path`")),
            (json!({}), Err("\"path\"")),
            (json!([]), Err("object")),
        ],
    );
}

#[test]
fn a_hostile_schema_cannot_hang_the_host() {
    let doubling = |levels: usize| {
        let level =
            |n: usize| (format!("{n}"), json!({ "allOf": vec![json!({ "$ref": format!("#/$defs/{}", n + 1) }); 2] }));
        let last = (format!("{levels}"), json!({ "type": "object" }));
        json!({ "$ref": "#/$defs/0", "$defs": Value::Object((0..levels).map(level).chain([last]).collect()) })
    };
    check(&doubling(5), &[(json!({}), Ok(json!({}))), (json!(1), Err("object"))]);
    check(&doubling(25), &[(json!({}), Err("unfolds to over"))]);
    check(&json!({ "type": "object", "allOf": [{ "$ref": "#" }] }), &[(json!({}), Ok(json!({})))]);
    check(&json!({ "$ref": "file:///schema.json" }), &[(json!({}), Err("not a place in the schema"))]);
    let (text, matching): (_, fn(&str) -> Value) =
        (json!({ "a": "a".repeat(80) + "b" }), |it| json!({ "properties": { "a": { "pattern": it } } }));
    check(&matching("^(a+)+$"), &[(json!({ "a": "aa" }), Ok(json!({ "a": "aa" }))), (text.clone(), Err("`a`"))]);
    check(
        &matching("(?i)^[a-z]{2}\\p{L}$"),
        &[(json!({ "a": "AAé" }), Ok(json!({ "a": "AAé" }))), (text.clone(), Err("`a`"))],
    );
    let slow_to_compile = format!("(?i){}", r"\p{Any}".repeat(4000));
    check(&matching(&slow_to_compile), &[(json!({}), Err("200 patterns"))]);
    check(&matching("^(?=a)(a+)+\\1$"), &[(text.clone(), Ok(text))]);
}

#[test]
fn a_pattern_that_the_host_cannot_compile_is_left_to_the_tool() {
    let with =
        |it: &str| json!({ "properties": { "a": { "pattern": it, "maxLength": 3 }, "b": { "pattern": "^b$" } } });
    let odd = json!({ "a": "!" });
    check(&with(r"^[\w.-]+$"), &[(odd.clone(), Err("`a`"))]);
    for pattern in [r"^[\w-.]+$", r"^(\p{L}{1,500}-){1,500}$"] {
        let still_checked = [(json!({ "a": "long" }), Err("`a`")), (json!({ "b": "c" }), Err("`b`"))];
        check(&with(pattern), &[(odd.clone(), Ok(odd.clone()))]);
        check(&with(pattern), &still_checked);
    }
    let (a, b) =
        (json!({ "type": "string", "pattern": r"^a[\w-.]" }), json!({ "type": "string", "pattern": "^(?=b)" }));
    check(&json!({ "oneOf": [a, b] }), &[(json!("abc"), Ok(json!("abc"))), (json!(true), Err("anyOf"))]);
    check(&json!({ "not": a, "if": b, "then": false }), &[(json!("c"), Ok(json!("c")))]);
    check(&json!({ "not": { "pattern": "^c" } }), &[(json!("c"), Err("not allowed"))]);
    check(&json!({ "allOf": vec![json!({ "pattern": "(" }); 300] }), &[(odd, Err("200 patterns"))]);
}

#[test]
fn arguments_past_a_limit_are_refused_and_logged() {
    let world = World::new();
    let host = world.host(&policy("arguments = '1MiB'"));
    let call = |extra: Value| {
        let mut arguments = json!({ "ops": [] });
        arguments["extra"] = extra;
        host.call_blocking("process", arguments)
    };
    let nested = |depth: usize| (0..depth).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
    call("x".repeat(1_000_000).into()).is(Status::Ok);
    call("x".repeat(1_100_000).into()).limited(LimitKind::Arguments);
    call(nested(120)).is(Status::Ok);
    call(nested(200_000)).limited(LimitKind::Arguments).says("nested");
    host.call_blocking("process", json!({ "ops": 1 })).is(Status::Error).says("`ops`");
    assert_eq!(world.records("call").len(), 5);
    assert!(world.audit.metadata().unwrap().len() < 100 << 10);
}
