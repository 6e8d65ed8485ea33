//! The docs, the schema and the loader agree.

use std::path::Path;

use serde_json::Value;
use toolmoat_policy::HostPaths;
use toolmoat_policy::testing::Judge;
use toolmoat_policy::workspace::{BUILTIN_HIDE, BUILTIN_PROTECT};
use toolmoat_policy::{Limits, Policy, SCHEMA, check};

use crate::origin;

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)).unwrap()
}

/// Each TOML block of the docs that is a policy or a part of one, made whole.
fn policies() -> Vec<(String, String)> {
    let docs = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap();
    let names = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let starts = [
        "version = 1",
        "[tools.",
        "[workspace]",
        "[limits]",
        "[audit]",
        "[secrets]",
        "[redact]",
        "[network]",
        "[[test]]",
        "[flow]",
        "[conversation]",
    ];
    let mut found = Vec::new();
    for name in names.filter(|name| name.ends_with(".md")) {
        for block in page(&name).split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let has = |start: &str| block.lines().any(|line| line.starts_with(start));
            if starts.into_iter().any(has) {
                found.push((name.clone(), if has("version = 1") { block.to_owned() } else { whole(block) }));
            }
        }
    }
    found
}

/// A part of a policy, with the version and the secrets that it takes for granted.
fn whole(part: &str) -> String {
    let used =
        part.split("${").skip(1).filter(|_| !part.contains("[secrets]")).filter_map(|rest| rest.split('}').next());
    let used: std::collections::BTreeSet<_> = used.collect();
    let secrets: String = used.into_iter().map(|name| format!("secrets.{name}.env = 'A'\n")).collect();
    format!("version = 1\n{secrets}{part}")
}

#[test]
fn every_policy_in_the_docs_loads_fits_the_schema_and_passes_its_tests() {
    let schema = jsonschema::validator_for(&serde_json::from_str(SCHEMA).unwrap()).unwrap();
    let mut tests = 0;
    for (name, text) in policies() {
        let policy = Policy::parse(&text, &origin()).unwrap_or_else(|error| panic!("{name}: {error}\n{text}"));
        schema.validate(&toml::from_str::<Value>(&text).unwrap()).unwrap_or_else(|error| panic!("{name}: {error}"));
        let judge = Judge::new(&policy, &HostPaths::of(&policy));
        for test in &policy.tests {
            assert_eq!(judge.run(test).0, test.expect, "{name}: {}", test.probe);
            tests += 1;
        }
    }
    assert!(tests >= 3, "the examples of `[[test]]` were not found");
    assert!(
        !schema.is_valid(&serde_json::json!({ "version": 1, "tools": { "a": { "component": "a", "wirte": [] } } }))
    );
}

#[test]
fn the_reference_has_every_key_default_pattern_and_warning() {
    let reference = ["docs/policy.md", "docs/limits.md", "docs/reviewing.md"].map(page).concat();
    let schema = serde_json::from_str::<Value>(SCHEMA).unwrap();
    let tables =
        ["properties", "definitions"].into_iter().flat_map(|group| schema[group].as_object().unwrap().values());
    let keys =
        tables.filter_map(|table| table["properties"].as_object()).flat_map(|keys| keys.keys().map(String::as_str));
    for word in keys.chain(BUILTIN_HIDE.iter().copied()).chain(BUILTIN_PROTECT.iter().copied()) {
        assert!(reference.contains(&format!("`{word}`")), "{word}");
    }
    for (name, limit) in schema["definitions"]["limits"]["properties"].as_object().unwrap() {
        let default = Limits::default().show(name).unwrap();
        assert_eq!(limit["default"].to_string().trim_matches('"'), default);
        let row = reference.lines().find(|row| row.starts_with(&format!("| `{name}` |")));
        assert!(row.is_some_and(|row| row.contains(&format!("| {default} |"))), "{name}");
    }
    assert!(check::IDS.iter().all(|id| page("docs/reviewing.md").contains(&format!("- `{id}`:"))));
}
