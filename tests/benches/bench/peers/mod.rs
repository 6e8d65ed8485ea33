//! `toolmoat serve` beside what people would use instead: the reference MCP filesystem server, bubblewrap, Anthropic's
//! sandbox-runtime and ripgrep. Every reply is checked. `tests/bench` installs the peers.

pub mod baseline;
mod stage;

use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;
use toolmoat_tests::tool_path;

use self::stage::{Stage, source};
use crate::client::Client;
use crate::measure::Target::{AtLeast, AtMost};
use crate::measure::{Timing, time};

/// Our own figures, to be compared between sizes.
type Figures = Vec<(String, f64)>;

pub fn run() {
    rows(&Stage::new(1));
}

/// Only toolmoat's growth is judged, though the peers run at both sizes.
pub fn tenfold() {
    let small = rows(&Stage::new(1));
    println!("\nAt ten times the size:");
    let large = rows(&Stage::new(10));
    println!("\nGrowth:");
    for ((label, small), (_, large)) in small.iter().zip(&large) {
        AtMost(10.0).judge(large / small, &format!("times: {label}"));
    }
}

pub fn first_start() {
    let stage = Stage::new(1);
    let (mut listed, mut read) = (Vec::new(), Vec::new());
    for number in 0..5 {
        let mut command = stage.serve();
        command.env("XDG_CACHE_HOME", stage.world.home.join(format!("cache-{number}")));
        let mut client = Client::start(command);
        assert!(client.ask("tools/list", json!({})).0["tools"].as_array().unwrap().len() > 10);
        listed.push(client.age());
        client.call("read_file", json!({ "path": "notes.md" }), |text| text == "plain notes\n");
        read.push(client.age());
    }
    AtMost(1.0).judge(seconds(Timing::sorted(listed).print("empty cache: process start to the list of tools")), "s");
    Timing::sorted(read).print("empty cache: process start to the first result");
}

fn rows(stage: &Stage) -> Figures {
    [start, reads, commands, searches].iter().flat_map(|row| row(stage)).collect()
}

fn start(stage: &Stage) -> Figures {
    let notes = stage.world.ws.join("notes.md");
    let first_result = |mut client: Client, tool: &str| {
        client.call(tool, json!({ "path": notes }), |text| text == "plain notes\n");
        client.age()
    };
    let mut ours = || first_result(stage.toolmoat(), "read_file");
    let results = Timing::side_by_side(10, [&mut ours, &mut || first_result(stage.reference(), "read_text_file")]);
    let mut ours = || stage.toolmoat().greeted_after;
    let replies = Timing::side_by_side(15, [&mut ours, &mut || stage.reference().greeted_after]);
    [("process start to first reply", replies), ("process start to first tool result", results)]
        .map(|(label, [ours, theirs])| faster(label, &ours, "reference server", &theirs, 30.0))
        .into()
}

fn reads(stage: &Stage) -> Figures {
    let (mut ours, mut theirs, mut figures) = (stage.toolmoat(), stage.reference(), Figures::new());
    for (kib, runs, target) in [(4, 5000, 4.0), (128, 1000, 4.0)] {
        let text = source(0, (kib * stage.scale) << 10);
        let path = stage.world.put("out/read.txt", &text);
        let read = |client: &mut Client, tool| client.call(tool, json!({ "path": path }), |got| got == text);
        let (mut a, mut b) = (|| read(&mut ours, "read_file"), || read(&mut theirs, "read_text_file"));
        let [a, b] = Timing::side_by_side(runs / stage.scale, [&mut a, &mut b]);
        figures.push(faster(&format!("read_file, {} KiB", kib * stage.scale), &a, "reference server", &b, target));
    }
    let (label, ours, theirs) = ("resident memory after those reads", ours.resident(), theirs.resident());
    println!("{label:<56} {ours:>14.1} MB\n{:<56} {theirs:>14.1} MB", "  reference server");
    AtLeast(5.0).judge(theirs / ours, "times smaller");
    figures.push((label.to_owned(), ours));
    figures
}

fn commands(stage: &Stage) -> Figures {
    let mut client = stage.toolmoat();
    let mut ours = || {
        let (result, elapsed) =
            client.ask("tools/call", json!({ "name": "run_command", "arguments": { "argv": ["true"] } }));
        assert!(result["structuredContent"]["exit_code"] == 0, "{result}");
        elapsed
    };
    let (mut bare, mut bubblewrap, mut runtime) =
        (stage.command("true"), stage.command("bwrap"), stage.command("node"));
    bubblewrap.args(["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"]);
    runtime.arg(tool_path("peers/node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js")).arg("true");
    let (mut wrapped, mut unconfined) = (|| spawn(&mut bubblewrap, 0), || spawn(&mut bare, 0));
    let [ours, theirs, bare] = Timing::side_by_side(300, [&mut ours, &mut wrapped, &mut unconfined]);
    let figure = faster("run_command of `true`", &ours, "bwrap --unshare-all", &theirs, 2.0);
    bare.print("  unconfined");
    Timing::of(5, || _ = spawn(&mut runtime, 0)).print("  sandbox-runtime, started for each command");
    vec![figure]
}

fn searches(stage: &Stage) -> Figures {
    let (mut client, mut figures) = (stage.toolmoat(), Figures::new());
    for pattern in ["rarely_seen_marker", r"fn \w+_marker\(", "(?i)RARELY_seen", "rarely_seen|never_seen"] {
        let found_all = |text: &str| text.lines().count() == stage.needles();
        let mut ours = || client.call("grep", json!({ "pattern": pattern, "limit": 1000 }), found_all);
        let mut ripgrep = stage.command("rg");
        ripgrep.args(["-j1", "--line-number", pattern, "."]);
        let runs = if stage.scale == 1 { 20 } else { 5 };
        let [ours, theirs] = Timing::side_by_side(runs, [&mut ours, &mut || spawn(&mut ripgrep, stage.needles())]);
        let label = format!("grep {pattern}");
        AtMost(1.1).judge(ours.print(&label).over(theirs.print("  rg -j1")), "times as long");
        figures.push((label, seconds(&ours)));
    }
    figures.push(("resident memory after those searches".to_owned(), client.resident()));
    figures
}

/// Runs a program that must succeed and print so many lines.
fn spawn(command: &mut Command, lines: usize) -> Duration {
    time(|| {
        let output = command.stdin(Stdio::null()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        assert!(
            output.status.success() && output.stdout.split_inclusive(|byte| *byte == b'\n').count() == lines,
            "{output:?}"
        );
    })
}

fn faster(label: &str, ours: &Timing, peer: &str, theirs: &Timing, target: f64) -> (String, f64) {
    ours.print(label);
    AtLeast(target).judge(theirs.print(&format!("  {peer}")).over(ours), "times as fast");
    (label.to_owned(), seconds(ours))
}

fn seconds(timing: &Timing) -> f64 {
    timing.median().as_secs_f64()
}
