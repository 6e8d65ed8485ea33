//! What the gate adds to a call of an existing MCP server.

use std::process::Command;

use serde_json::json;
use toolmoat_tests::World;

use crate::client::Client;
use crate::measure::{Target, Timing};

const RUNS: usize = 5000;

pub fn run() {
    let world = World::new();
    let policy = world.write_policy(&world.server_table(""));
    let (mut serve, mut python) = (world.command(), Command::new("/usr/bin/python3"));
    serve.args(["serve", "--policy"]).arg(policy);
    python.args(["server.py", "--quiet"]).current_dir(&world.ws);
    let (mut through, mut straight) = (Client::start(serve), Client::start(python));

    for (label, tool, arguments, text) in [
        ("a call that touches no file", "nothing", json!({}), "done"),
        ("a call that reads a file, which the broker opens", "peek", json!({ "path": "notes.md" }), "plain notes\n"),
    ] {
        let call = |client: &mut Client| client.call(tool, arguments.clone(), |result| result == text);
        call(&mut through);
        let [with, without] = Timing::side_by_side(RUNS, [&mut || call(&mut through), &mut || call(&mut straight)]);
        with.print(label);
        without.print("  straight to the server");
        Target::AtMost(300.0).judge(with.median().saturating_sub(without.median()).as_secs_f64() * 1e6, "µs more");
    }
}
