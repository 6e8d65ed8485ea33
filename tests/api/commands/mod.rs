//! Commands. These tests run in whichever mode the environment selects; `tests/confinement` runs both.

mod changes;
mod git;
mod hostile;
mod installs;
mod jobs;
mod network;
mod output;
mod rules;
mod work;

use serde_json::json;
use toolmoat::{Host, Outcome};
use toolmoat_confine::{Machine, Mode};
use toolmoat_tests::{World, allow_missing_layer};

/// The worst grant that an operator could give.
const SHELL: &str = r#"[{ run = "bash", subprocesses = true }]"#;

/// `more` goes on in the tool's table.
fn host(world: &World, rules: &str, more: &str) -> Host {
    world.host(&format!("[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\ncommands = {rules}\n{more}"))
}

fn run(host: &Host, argv: &[&str]) -> Outcome {
    host.call_blocking("run_command", json!({ "argv": argv }))
}

fn bash(host: &Host, script: &str) -> Outcome {
    run(host, &["bash", "-c", script])
}

fn has_namespaces() -> bool {
    let probe =
        || Machine::probe(Mode::Namespaces).inspect_err(|error| allow_missing_layer("namespaces", &error.to_string()));
    toolmoat_core::ambient::programs::namespaces_allowed().unwrap() && probe().is_ok()
}
