//! This build beside another, such as the last release, whose binary is named in `TOOLMOAT_BASELINE`.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::stage::{Stage, source};
use crate::client::Client;
use crate::measure::Target::AtMost;
use crate::measure::Timing;

pub fn run() {
    let Some(baseline) = std::env::var_os("TOOLMOAT_BASELINE") else {
        return println!("skipped: TOOLMOAT_BASELINE names no binary");
    };
    let stage = Stage::new(1);
    let start = |is_baseline: bool| {
        let ours = stage.serve();
        let mut command = Command::new(if is_baseline { &baseline } else { ours.get_program() });
        command.args(ours.get_args()).current_dir(&stage.world.home);
        command.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Client::start(command)
    };
    let read = |client: &mut Client, path: &str, text: &str| {
        client.call("read_file", json!({ "path": path }), |got| got == text)
    };
    compare("process start to first reply", 100, |side| start(side).greeted_after);
    compare("process start to first tool result", 100, |side| {
        let mut client = start(side);
        read(&mut client, "notes.md", "plain notes\n");
        client.age()
    });

    let mut clients = [false, true].map(start);
    for (kib, runs) in [(4, 5000), (128, 1000)] {
        let text = source(0, kib << 10);
        stage.world.put("out/read.txt", &text);
        compare(&format!("read_file, {kib} KiB"), runs, |side| {
            read(&mut clients[usize::from(side)], "out/read.txt", &text)
        });
    }
    AtMost(1.15).judge(clients[0].resident() / clients[1].resident(), "times the resident memory");
    compare("run_command of `true`", 300, |side| {
        clients[usize::from(side)].call("run_command", json!({ "argv": ["true"] }), |_| true)
    });
    compare("grep for a word", 20, |side| {
        let found_all = |text: &str| text.lines().count() == stage.needles();
        clients[usize::from(side)].call("grep", json!({ "pattern": "rarely_seen_marker", "limit": 1000 }), found_all)
    });
}

/// `work` is told whether to use the baseline.
fn compare(label: &str, runs: usize, work: impl FnMut(bool) -> Duration) {
    let work = std::cell::RefCell::new(work);
    let [ours, theirs] =
        Timing::side_by_side(runs, [&mut || work.borrow_mut()(false), &mut || work.borrow_mut()(true)]);
    AtMost(1.15).judge(ours.print(label).over(theirs.print("  baseline")), "times as long");
}
