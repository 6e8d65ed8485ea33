//! What confinement adds to a command, beside bubblewrap. Run it again with `TOOLMOAT_NAMESPACES=off` for the base mode.

use std::process::Command;
use std::time::Instant;

use serde_json::json;
use toolmoat::Host;
use toolmoat_tests::{Checks, World};

use crate::measure::Timing;

const POLICY: &str = "[tools.command]\ncomponent = 'builtin:command'\nread = ['.']
    commands = ['true', { run = 'true build', subprocesses = true, write = ['out'] }]";
const RUNS: usize = 300;

pub fn run() {
    let spawn = |argv: &[&str]| Command::new(argv[0]).args(&argv[1..]).status().is_ok_and(|status| status.success());
    let bare = Timing::of(RUNS, || assert!(spawn(&["/bin/true"])));
    bare.print("`true`, unconfined");

    let world = World::new();
    world.put(".env", "");
    let host = world.host(POLICY);
    let ours = Timing::of(RUNS, || call(&host, &["true"]));
    ours.print("run_command of `true`");
    Timing::of(RUNS, || call(&host, &["true", "build"])).print("the same with `subprocesses` and `write`");
    println!("layers: {}", world.records("effect")[0]["layers"]);

    let bubblewrap = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/true"];
    if spawn(&bubblewrap) {
        let theirs = Timing::of(RUNS, || assert!(spawn(&bubblewrap)));
        theirs.print("`true` under bwrap --unshare-all");
        println!("run_command is {:.1} times as fast", theirs.median().div_duration_f64(ours.median()));
    } else {
        println!("bubblewrap does not run here");
    }
    large_workspace(&bare);
}

/// 100,000 files in 5,100 directories, with eleven hidden ones at two depths.
fn large_workspace(bare: &Timing) {
    let world = World::new();
    for file in 0..100_000 {
        world.put(&format!("p{}/m{}/f{file}.rs", file / 1000, file / 20), "");
    }
    for dir in (0..10).map(|number| format!("p{number}/")).chain([String::new()]) {
        world.put(&format!("{dir}.env"), "");
    }
    let host = world.host(POLICY);
    for label in ["first command in 100,000 files", "second, which starts to watch them"] {
        let started = Instant::now();
        call(&host, &["true"]);
        println!("{label:<56} {:>17.1?}", started.elapsed());
    }
    let warm = Timing::of(RUNS, || call(&host, &["true"]));
    warm.print("run_command of `true` in 100,000 files");
    println!("the warm host adds {:.1?}", warm.median().saturating_sub(bare.median()));
}

fn call(host: &Host, argv: &[&str]) {
    assert_eq!(host.call_blocking("run_command", json!({ "argv": argv })).data()["exit_code"], 0);
}
