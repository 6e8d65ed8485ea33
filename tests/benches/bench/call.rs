//! Whole in-process calls, each with a fresh instance, redaction and an audit record.

use std::thread;
use std::time::Duration;

use serde_json::json;
use toolmoat::Status;
use toolmoat_tests::{World, guest};

use crate::bare::Bare;
use crate::measure::{Target, Timing, time};

const POLICY: &str = r#"
    [tools.files]
    component = "builtin:files"
    read = ["."]
    [tools.empty]
    component = "guest:empty"
"#;
const RUNS: usize = 20_000;

pub fn run() {
    let world = World::new();
    let text = "a line of plain text, 32 bytes.\n".repeat(128);
    world.put("4k.txt", &text);
    let (host, bare) = (world.host(POLICY), Bare::new(&guest("empty")));
    let empty = || assert_eq!(host.call_blocking("empty", json!({})).status, Status::Ok);
    let read = || assert_eq!(host.call_blocking("read_file", json!({ "path": "4k.txt" })).text(), text);

    let [ours, floor] = Timing::side_by_side(RUNS, [&mut || time(empty), &mut || time(|| bare.call("empty", "{}"))]);
    ours.print("empty call, in process");
    floor.print("  bare wasmtime: instantiate and call");
    Target::AtMost(3.0).judge(ours.over(&floor), "times as long");
    let median = Timing::of(RUNS, read).print("read_file, 4 KiB, in process").median();
    Target::AtMost(150.0).judge(median.as_secs_f64() * 1e6, "µs");

    Target::AtLeast(1.7).judge(gain("empty calls", empty), "times as many");
    Target::AtLeast(1.7).judge(gain("4 KiB reads", read), "times as many");
    println!("  {:.2} times as many", gain("bare wasmtime", || bare.call("empty", "{}")));
}

/// How many times as many calls a second two threads make as one.
fn gain(label: &str, call: impl Fn() + Sync) -> f64 {
    const EACH: usize = 2000;
    let batch = |threads: u32| -> Duration {
        time(|| thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(|| (0..EACH).for_each(|_| call()))))))
            / threads
    };
    let [one, two] = Timing::side_by_side(10, [&mut || batch(1), &mut || batch(2)]);
    let rate = |timing: &Timing| EACH as f64 / timing.median().as_secs_f64();
    println!("{label}, a second: {:.0} on one thread, {:.0} on two", rate(&one), rate(&two));
    one.over(&two)
}
