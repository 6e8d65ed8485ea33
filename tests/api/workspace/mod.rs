//! The view, driven by a guest that calls `wasi:filesystem` and `toolmoat:tool/workspace` directly.

mod budgets;
mod changes;
mod differential;
mod markers;
mod model;
mod races;
mod random;
mod reach;
mod replace;
mod scratch;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};
use toolmoat::{Host, Outcome};
use toolmoat_tests::{Checks, World};

const EVERYTHING: &str = "write = ['.']";
const OK: &str = "null";
const DENIED: &str = "!not-permitted";
const ABSENT: &str = "!no-entry";

/// A host whose hostile tool has `grant`, with `settings` under `[workspace]`.
fn host(w: &World, settings: &str, grant: &str) -> Host {
    w.host(&format!("[workspace]\n{settings}\n[tools.hostile]\ncomponent = \"guest:hostile\"\n{grant}\n"))
}

fn run(host: &Host, ops: &Value) -> (Vec<Value>, Outcome) {
    let outcome = host.call_blocking("fs", json!({ "ops": ops }));
    (outcome.data()["results"].as_array().unwrap().clone(), outcome)
}

/// Reads `OP [PATH [TO-OR-TEXT]] [KEY=JSON ...]`. `flags` are joined by commas, and `␣` stands for a space.
fn parse(line: &str) -> Value {
    let (mut op, mut places) = (json!({}), [&["op"][..], &["path"], &["to", "text"]].into_iter());
    for word in line.split(' ').map(|word| word.replace('␣', " ")) {
        match word.split_once('=') {
            Some(("flags", flags)) => op["flags"] = flags.split(',').collect(),
            Some((key, value)) => op[key] = value.parse().unwrap_or_else(|_| json!(value)),
            None => places.next().unwrap().iter().for_each(|key| op[key] = json!(word)),
        }
    }
    op
}

/// A result as a row spells it: text as it is, `!` before an error, and JSON for the rest.
fn show(result: &Value) -> String {
    let value = result["ok"].get("type").unwrap_or(&result["ok"]);
    match (result["err"].as_str(), value.as_str()) {
        (Some(error), _) => format!("!{error}"),
        (_, Some(text)) => text.to_owned(),
        _ => value.to_string(),
    }
}

/// Runs the rows in one call. Of an error, a row gives only the start.
#[track_caller]
fn check(host: &Host, rows: &[(&str, &str)]) -> Outcome {
    let (results, outcome) = run(host, &rows.iter().map(|(line, _)| parse(line)).collect());
    for ((line, expected), result) in rows.iter().zip(results.iter().map(show)) {
        let fits = if expected.starts_with('!') { result.starts_with(expected) } else { result == *expected };
        assert!(fits, "`{line:.200}` gave {result:.500} in place of {expected:.500}");
    }
    outcome
}

fn link(w: &World, path: &str, target: impl AsRef<Path>) {
    let path = w.ws.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

fn text(w: &World, path: &str) -> String {
    fs::read_to_string(w.ws.join(path)).unwrap()
}

fn targets(w: &World, event: &str) -> Vec<String> {
    w.records(event).iter().map(|record| record["target"].as_str().unwrap().to_owned()).collect()
}
