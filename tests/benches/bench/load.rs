//! A million mixed calls from 256 clients over 1,000 tenants, with looping and memory-hungry guests among them.
//!
//! It fails if a reply crosses tenants or an audit record is missing. `TOOLMOAT_LOAD_CALLS` sets another count.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use toolmoat::{Host, Status, Tenant};
use toolmoat_tests::World;

const CLIENTS: u64 = 256;
const TENANTS: usize = 1000;
const POLICY: &str = r#"
    [tools.files]
    component = "builtin:files"
    write = ["."]
    [tools.hostile]
    component = "guest:hostile"
    limits = { timeout = "250ms", memory = "16MiB" }
"#;

struct Load {
    tenants: Vec<Host>,
    calls: usize,
    next: AtomicUsize,
}

pub fn run() {
    let calls = std::env::var("TOOLMOAT_LOAD_CALLS").map_or(1_000_000, |count| count.parse().unwrap());
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let world = World::new();
    let host = world.host(POLICY);
    let tenant = |n: usize| {
        let file = world.put(&format!("../tenants/{n}/who.txt"), name(n));
        host.tenant(Tenant::new(name(n)).workspace(file.parent().unwrap())).unwrap()
    };
    let load = Arc::new(Load { tenants: (0..TENANTS).map(tenant).collect(), calls, next: AtomicUsize::new(0) });

    let started = Instant::now();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let clients: Vec<_> = (0..CLIENTS).map(|seed| runtime.spawn(client(load.clone(), seed))).collect();
    let replies: Vec<_> = clients.into_iter().flat_map(|client| runtime.block_on(client).unwrap()).collect();
    let (elapsed, mut statuses) = (started.elapsed(), BTreeMap::new());
    replies.iter().for_each(|(_, status)| *statuses.entry(status.as_str()).or_insert(0) += 1);
    println!("{calls} calls in {elapsed:.1?}, {:.0} a second: {statuses:?}", calls as f64 / elapsed.as_secs_f64());

    let mut unlogged: HashSet<u32> = replies.iter().map(|(number, _)| *number).collect();
    assert_eq!(unlogged.len(), calls);
    let archive =
        fs::read_dir(world.audit.with_extension("jsonl.d")).into_iter().flatten().map(|it| it.unwrap().path());
    for line in archive.chain([world.audit.clone()]).flat_map(|log| BufReader::new(File::open(log).unwrap()).lines()) {
        let record: Value = line.unwrap().parse().unwrap();
        assert!(record["event"] != "call" || unlogged.remove(&number(record["call_id"].as_str().unwrap())));
    }
    assert!(unlogged.is_empty(), "{} calls have no record", unlogged.len());
    println!("no reply crossed tenants, and each call has one record");
}

/// Returns the number in each call's id, and its status.
async fn client(load: Arc<Load>, seed: u64) -> Vec<(u32, Status)> {
    let (mut random, mut replies) = (fastrand::Rng::with_seed(seed), Vec::new());
    loop {
        let turn = load.next.fetch_add(1, Ordering::Relaxed) + 1;
        if turn > load.calls {
            return replies;
        }
        if turn.is_multiple_of(load.calls / 10) {
            println!("{turn:>9} calls: {}", usage());
        }
        let n = random.usize(..TENANTS);
        let (tool, arguments, expected) = choose(&mut random, n);
        let outcome = load.tenants[n].call(tool, arguments).await;
        let text = outcome.text();
        assert!(outcome.status == expected && !text.replace(&name(n), "").contains("<tenant"), "{outcome:?}");
        assert!(expected != Status::Ok || tool == "write_file" || text.contains(&name(n)), "{outcome:?}");
        replies.push((number(&outcome.call_id), outcome.status));
    }
}

fn choose(random: &mut fastrand::Rng, n: usize) -> (&'static str, Value, Status) {
    match random.u32(..10_000) {
        0..2 => ("process", json!({ "ops": [{ "op": "spin" }] }), Status::Limit),
        2..20 => (
            "process",
            json!({ "ops": [{ "op": "allocate", "mib": 12 }, { "op": "allocate", "mib": 64 }] }),
            Status::Limit,
        ),
        20..200 => ("write_file", json!({ "path": "out.txt", "content": name(n) }), Status::Ok),
        200..1200 => ("read_file", json!({ "path": format!("../{}/who.txt", (n + 1) % TENANTS) }), Status::Denied),
        1200..2000 => ("grep", json!({ "pattern": "tenant" }), Status::Ok),
        _ => ("read_file", json!({ "path": "who.txt" }), Status::Ok),
    }
}

fn name(n: usize) -> String {
    format!("<tenant {n}>")
}

fn number(call_id: &str) -> u32 {
    call_id.rsplit('-').next().unwrap().parse().unwrap()
}

/// The replies that the clients keep for the check account for 8 bytes a call.
fn usage() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned();
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().count();
    format!("{} resident, {descriptors} descriptors, {} threads", field("VmRSS:"), field("Threads:"))
}
