//! Large input, in the default guest memory: the last lines of a 2 GB log, and a directory of 200,000 entries.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use serde_json::{Value, json};
use toolmoat::{Content, Host, Outcome, Status};
use toolmoat_tests::{Checks, World};

const POLICY: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\n[limits]\ntimeout = '10m'";

pub fn log() {
    let world = World::new();
    let line = |number| format!("2026-01-01T00:00:00Z INFO request {number:04} for /api/orders was served in 12 ms\n");
    let block: String = (0..10_000).map(line).collect();
    let blocks = 2_000_000_000_usize.div_ceil(block.len());
    let mut file = File::create(world.ws.join("big.log")).unwrap();
    (0..blocks).for_each(|_| file.write_all(block.as_bytes()).unwrap());
    let last = "the last\ntwo lines\n";
    file.write_all(last.as_bytes()).unwrap();

    let host = world.host(POLICY);
    for (label, arguments) in [
        ("read_file, 2 GB, last lines by offset", json!({ "path": "big.log", "offset": blocks * 10_000 + 1 })),
        ("read_file, 2 GB, last lines by tail", json!({ "path": "big.log", "tail": 2 })),
    ] {
        assert_eq!(once(label, || call(&host, "read_file", arguments)).text(), last);
    }
}

pub fn directory() {
    const ENTRIES: usize = 200_000;
    let world = World::new();
    let paths: Vec<_> = (0..ENTRIES).map(|number| format!("out/entry-{number:06}.json")).collect();
    paths.iter().for_each(|path| drop(File::create(world.ws.join(path)).unwrap()));

    let host = world.host(POLICY);
    let page = |offset: usize| call(&host, "list_directory", json!({ "path": "out", "offset": offset }));
    once("list_directory, 200,000 entries, first page", || page(1));
    let (mut listed, mut pages) = (Vec::new(), 0);
    once("list_directory, 200,000 entries, all pages", || {
        loop {
            let outcome = page(listed.len() + 1);
            let Content::Text(text) = &outcome.content[0] else { panic!("a listing is text") };
            listed.extend(text.lines().map(str::to_owned));
            pages += 1;
            if !outcome.truncated {
                break;
            }
        }
    });
    assert!(listed == paths, "the pages do not add up to the directory");
    println!("{pages} pages");
}

fn call(host: &Host, tool: &str, arguments: Value) -> Outcome {
    let outcome = host.call_blocking(tool, arguments);
    outcome.is(Status::Ok);
    outcome
}

fn once<T>(label: &str, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    println!("{label:<56} once   {:>10.1?}", started.elapsed());
    result
}
