//! The forms that callers and lock files rely on, and the refusals beside them.

use serde_json::{Value as Json, json};
use toolmoat_wit_json::{Docs, Export, Function, MAX_DEPTH, Notes, Type, Value, decode, encode, tool_names};

fn export(interface: Option<&str>, name: &str) -> Export {
    Export { interface: interface.map(String::from), name: name.to_owned() }
}

fn point() -> Type {
    Type::Record(vec![("x".into(), Type::S8), ("z-index".into(), Type::Option(Type::U8.into()))])
}

/// Each row is what a caller sends, and what that is written back as or why it is refused.
fn check(ty: Type, rows: &[(Json, Result<Json, &str>)]) {
    for (sent, expected) in rows {
        let read = decode(&ty, sent).map(encode).map_err(|mismatch| mismatch.to_string());
        assert_eq!(read, expected.clone().map_err(String::from), "{sent} as {ty:?}");
    }
}

#[test]
fn numbers_are_held_to_their_bounds() {
    let refused = || Err("the value must be a whole number from 0 to 255");
    check(Type::U8, &[(json!(255), Ok(json!(255))), (json!(256), refused()), (json!(-1), refused())]);
    check(Type::U8, &[(json!(2.0), Ok(json!(2))), (json!(2.5), refused()), (json!("2"), refused())]);
    let inexact = Err("the value must be a whole number from 0 to 18446744073709551615");
    check(Type::U64, &[(json!(u64::MAX), Ok(json!(u64::MAX))), (json!(1e19), inexact)]);
    let huge = Err("the value must be a number from -3.4028235e38 to 3.4028235e38");
    check(Type::F32, &[(json!(0.1), Ok(json!(0.1))), (json!(3e38), Ok(json!(3e38))), (json!(4e38), huge)]);
}

#[test]
fn bytes_are_base64_however_it_was_written() {
    let rows = ["+/8=", "+/8", "-_8", "+/\r\n8=\n"].map(|sent| (json!(sent), Ok(json!("+/8="))));
    check(Type::List(Type::U8.into()), &rows);
    check(Type::List(Type::U8.into()), &[(json!("plain text!"), Err("the value must be bytes in base64"))]);
}

#[test]
fn a_refusal_names_the_place() {
    check(
        Type::List(point().into()),
        &[
            (json!([{ "x": 1, "z-index": null }]), Ok(json!([{ "x": 1 }]))),
            (json!([{ "x": 1 }, {}]), Err("/1/x is missing")),
            (json!([{ "x": 1, "z_index": 2 }]), Err("/0 has an unknown key; its keys are: x, z-index")),
        ],
    );
    let one = || Err("the value must be an object with exactly one of these keys: dot, at");
    check(
        Type::Variant(vec![("dot".into(), None), ("at".into(), Some(Type::Char))]),
        &[
            (json!({ "dot": true }), Ok(json!({ "dot": true }))),
            (json!({ "dot": false }), Err("/dot must be true")),
            (json!({ "at": "🦀" }), Ok(json!({ "at": "🦀" }))),
            (json!({ "at": "ab" }), Err("/at must be one character")),
            (json!({ "dot": true, "at": "a" }), one()),
            (json!({}), one()),
        ],
    );
}

#[test]
fn a_short_text_cannot_stand_for_unbounded_memory() {
    let wide = (0..100).map(|n| (format!("{}{n}", "f".repeat(10_000)), Type::Option(Type::Bool.into()))).collect();
    let list = Type::List(Type::Record(wide).into());
    assert!(matches!(decode(&list, &json!(vec![json!({}); 20])), Ok(Value::List(items)) if items.len() == 20));
    let refusal = decode(&list, &json!(vec![json!({}); 10_000])).unwrap_err().to_string();
    assert!(refusal.ends_with("that one call may pass; send less"));
}

#[test]
fn the_deepest_type_and_its_schema_survive_a_json_parser() {
    let deepest = (1..MAX_DEPTH).fold(Type::F32, |inner, _| Type::Record(vec![("a".into(), inner)]));
    let function =
        Function { export: export(None, "f"), params: vec![("a".into(), deepest.clone())], result: Some(deepest) };
    let text = json!([[[[&function, function.output_schema(&Notes::default())]]]]).to_string();
    let read: Json = serde_json::from_str(&text).unwrap();
    assert_eq!(serde_json::from_value::<Function>(read[0][0][0][0].clone()).unwrap(), function);
}

#[test]
fn names_stay_short_until_they_clash() {
    let long = "a-".repeat(30) + "z";
    let exports = [
        export(Some("acme:sky/today@1.0.0"), "get-wind"),
        export(Some("acme:sky/today@1.0.0"), "get"),
        export(Some("week"), "get"),
        export(None, "get"),
        export(None, &long),
    ];
    let checksum = crc32fast::hash(long.as_bytes());
    let cut = format!("{}a_{checksum:08x}", "a_".repeat(19));
    assert_eq!(tool_names(&exports), ["get_wind", "today_get", "week_get", "get", &cut]);
}

#[test]
fn comments_come_from_either_version_of_the_section() {
    let json = json!({
        "worlds": { "w": {
            "funcs": { "old": "Old.\r\nStyle.", "both": { "docs": "The import." } },
            "func_exports": { "both": { "docs": "The export." } },
            "interface_exports": { "inline": { "funcs": { "f": { "docs": "Inline." } } } },
        } },
        "interfaces": { "named": { "funcs": { "f": "é".repeat(9_000) } } },
    });
    let section = |version: u8| [&[version], json.to_string().as_bytes()].concat();
    let comment = |version, interface, name| Docs::parse(&section(version)).function(&export(interface, name));
    assert_eq!(comment(0, None, "old").as_deref(), Some("Old.\nStyle."));
    assert_eq!(comment(1, None, "both").as_deref(), Some("The export."));
    assert_eq!(comment(1, Some("inline"), "f").as_deref(), Some("Inline."));
    assert_eq!(comment(1, Some("a:b/named@1.0.0"), "f"), Some("é".repeat(8_192)));
    assert_eq!(comment(1, None, "f"), None);
    assert_eq!(comment(2, None, "old"), None);
    for damaged in [&b""[..], b"\x01{", b"\x01[1]", b"\x01{\"worlds\":{\"w\":7}}"] {
        assert_eq!(Docs::parse(damaged).function(&export(None, "old")), None);
    }
}

#[test]
fn a_schema_carries_the_comments_of_its_types_unless_they_are_ambiguous() {
    let types =
        json!({ "point": { "docs": "A place.", "items": { "x": "Across." } }, "size": { "docs": "An extent." } });
    let docs = Docs::parse(format!("\x01{}", json!({ "worlds": { "w": { "types": types } } })).as_bytes());
    let function = Function { export: export(None, "f"), params: vec![("at".into(), point())], result: None };
    let mut notes = Notes::default();
    notes.add(&docs, None, "point", point());
    let at = json!({
        "type": "object",
        "properties": {
            "x": { "type": "integer", "minimum": -128, "maximum": 127, "description": "Across." },
            "z-index": { "type": "integer", "minimum": 0, "maximum": 255 },
        },
        "additionalProperties": false,
        "required": ["x"],
        "description": "A place.",
    });
    let whole =
        json!({ "type": "object", "properties": { "at": at }, "additionalProperties": false, "required": ["at"] });
    assert_eq!(function.input_schema(&notes), whole);

    notes.add(&docs, None, "size", point());
    assert_eq!(function.input_schema(&notes), function.input_schema(&Notes::default()));
}

#[test]
fn a_type_keeps_the_comments_of_its_own_items_alone() {
    let types = json!({ "point": { "items": { "x": "Across.", "other": "Not a field." } } });
    let docs = Docs::parse(format!("\x01{}", json!({ "worlds": { "w": { "types": types } } })).as_bytes());
    let mut notes = Notes::default();
    notes.add(&docs, None, "point", point());
    let kept = format!("{notes:?}");
    assert!(kept.contains("Across.") && !kept.contains("Not a field."), "{kept}");
}
