//! Whole in-process calls, each with a fresh instance, redaction and an audit record.

use serde_json::json;
use toolmoat_tests::World;

use crate::measure::Timing;

pub fn run() {
    let world = World::new();
    let text = "a line of plain text, 32 bytes.\n".repeat(128);
    world.put("4k.txt", &text);
    let host = world.host("[tools.files]\ncomponent = 'builtin:files'\nread = ['.']");
    let read = || assert_eq!(host.call_blocking("read_file", json!({ "path": "4k.txt" })).text(), text);
    Timing::of(20_000, read).print("read_file, 4 KiB, in process");
}
