//! A million mixed calls to `toolmoat serve --http`, over 1,000 tenants and 10,000 conversations. Among them are large
//! arguments, guests that loop or take too much memory, and clients that never read their replies.
//!
//! It fails if a file, a variable, a secret or a label crosses, if an audit record is missing, or if the server grows by
//! more than its budget. `TOOLMOAT_LOAD_CALLS` sets another count, and the tenants and conversations shrink with it.

mod service;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolmoat_tests::{Site, World};

use service::{Connection, Service};

/// Twice as many as may run at once.
const CLIENTS: usize = 128;
const CONVERSATIONS_PER_TENANT: usize = 10;
/// What docs/service.md states for the default `--max-request`.
const BUDGET_MIB: usize = 320;
/// The size of a reply that is never read, and of a large argument.
const LARGE_MIB: usize = 8;
/// Unread replies that the server holds throughout.
const UNREAD: usize = 4;

const POLICY: &str = r#"
    [conversation]
    vars = ["ticket"]
    [flow]
    untrusted = ["inbox.txt"]
    otherwise = "deny"
    [secrets]
    key = { file = "key" }
    [tools.files]
    component = "builtin:files"
    read = ["who.txt", "inbox.txt", "tickets/${ticket}"]
    write = ["out/"]
    [tools.large]
    component = "builtin:files"
    only = ["read_file"]
    prefix = "large_"
    read = ["large.txt"]
    limits = { output = "16MiB", timeout = "5m" }
    [tools.http]
    component = "builtin:http"
    http = [{ url = "SITE", methods = ["POST"], labels = [], headers = { x-key = "${key}" } }]
    [tools.hostile]
    component = "guest:hostile"
    only = ["process"]
    limits = { timeout = "250ms", memory = "16MiB" }
"#;

struct Load {
    service: Service,
    site: Site,
    conversations: Vec<Conversation>,
    calls: usize,
    next: AtomicUsize,
    /// Calls that the server turned away for want of room, and that were sent again.
    refused: AtomicUsize,
}

struct Conversation {
    id: String,
    token: String,
    tenant: usize,
    ticket: usize,
}

/// How a call must end: its status, and words that its result holds.
type Expected = (&'static str, String);
/// A call's id, the index of its conversation, and its status.
type Made = (String, usize, &'static str);

pub fn run() {
    let calls: usize = std::env::var("TOOLMOAT_LOAD_CALLS").map_or(1_000_000, |count| count.parse().unwrap());
    let (world, site, tenants) = (World::new(), Site::start(), (calls / 1000).clamp(2, 1000));
    world.put("../key", "the key of the host");
    world.put("0/large.txt", format!("{}\n", ".".repeat(1023)).repeat(LARGE_MIB << 10));
    let service = Service::start(&world, &POLICY.replace("SITE", &site.url));
    let (idle, started) = (service.mebibytes("VmRSS:"), Instant::now());
    let conversations = begin(&world, &service, tenants);
    let open = service.mebibytes("VmRSS:");
    println!("{tenants} tenants and {} conversations began in {:.1?}", conversations.len(), started.elapsed());
    let load = Load { service, site, conversations, calls, next: AtomicUsize::new(0), refused: AtomicUsize::new(0) };

    // Every other conversation gains a label. After these calls the server has all that it keeps while it is idle.
    let mut made = in_parallel(|client| load.first_calls(client));
    let (warm, started) = (load.service.mebibytes("VmRSS:"), Instant::now());
    let unread = thread::scope(|scope| {
        let unread = scope.spawn(|| load.never_read());
        made.extend(in_parallel(|client| load.mixed_calls(client)));
        unread.join().unwrap()
    });
    let (elapsed, peak, mut statuses) = (started.elapsed(), load.service.mebibytes("VmHWM:"), BTreeMap::new());
    made.iter().for_each(|(_, _, status)| *statuses.entry(status).or_insert(0) += 1);
    println!("{calls} calls in {elapsed:.1?}, {:.0} a second", calls as f64 / elapsed.as_secs_f64());
    println!("with the first call of each conversation: {statuses:?}");
    println!("{unread} replies were never read, and {} calls had to be sent again", load.refused.load(Relaxed));
    println!(
        "memory: {idle} MiB at the start, {open} with the tenants open, {warm} after the first calls, {peak} at most"
    );

    let requests = load.site.requests();
    assert!(!requests.is_empty());
    for request in requests {
        assert_eq!(request.headers["x-key"], key(request.path[1..].parse().unwrap()), "a secret crossed");
    }
    load.check_records(&world, made, unread);
    assert!(peak - warm <= BUDGET_MIB, "the server grew by {} MiB, and its budget is {BUDGET_MIB}", peak - warm);
    println!("nothing crossed, each call has one record, and the server grew by less than its {BUDGET_MIB} MiB");
}

fn begin(world: &World, service: &Service, tenants: usize) -> Vec<Conversation> {
    let mut admin = service.connect();
    let begin = |index: usize| {
        let (tenant, ticket) = (index / CONVERSATIONS_PER_TENANT, index % CONVERSATIONS_PER_TENANT);
        if ticket == 0 {
            for file in ["who.txt", "inbox.txt"] {
                world.put(&format!("{tenant}/{file}"), name(tenant));
            }
        }
        world.put(&format!("{tenant}/tickets/{ticket}"), format!("{} ticket {ticket}", name(tenant)));
        let (secrets, vars) = (json!({ "key": key(tenant) }), json!({ "ticket": ticket }));
        let made = admin.begin(&json!({ "tenant": tenant, "workspace": tenant, "secrets": secrets, "vars": vars }));
        let [id, token] = ["id", "token"].map(|key| made[key].as_str().unwrap().to_owned());
        Conversation { id, token, tenant, ticket }
    };
    (0..tenants * CONVERSATIONS_PER_TENANT).map(begin).collect()
}

fn in_parallel(client: impl Fn(usize) -> Vec<Made> + Sync) -> Vec<Made> {
    let client = &client;
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..CLIENTS).map(|number| scope.spawn(move || client(number))));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

impl Load {
    fn first_calls(&self, client: usize) -> Vec<Made> {
        let mut connection = self.service.connect();
        let call = |index: usize| {
            let chat = &self.conversations[index];
            let path = if chat.is_untrusted() { "inbox.txt" } else { "who.txt" };
            self.call(&mut connection, index, "read_file", json!({ "path": path }), ("ok", name(chat.tenant)))
        };
        (client..self.conversations.len()).step_by(CLIENTS).map(call).collect()
    }

    fn mixed_calls(&self, client: usize) -> Vec<Made> {
        let (mut connection, mut random) = (self.service.connect(), fastrand::Rng::with_seed(client as u64));
        let call = |turn: usize| {
            if turn.is_multiple_of(self.calls.div_ceil(10)) {
                println!("{turn:>9} calls: {}", self.service.usage());
            }
            let index = random.usize(..self.conversations.len());
            let (tool, arguments, expected) = self.choose(turn, &mut random, &self.conversations[index]);
            self.call(&mut connection, index, tool, arguments, expected)
        };
        let turns = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        turns.take_while(|turn| *turn < self.calls).map(call).collect()
    }

    /// The costly calls go by `turn`, so that a short run has them too.
    fn choose(&self, turn: usize, random: &mut fastrand::Rng, chat: &Conversation) -> (&'static str, Value, Expected) {
        let (own, ends) = (name(chat.tenant), |status| (status, String::new()));
        let read = |path: String, expected| ("read_file", json!({ "path": path }), expected);
        match (turn % 50_000, turn % 10_000, random.u32(..100)) {
            (100, ..) => ("process", json!({ "ops": [{ "op": "spin" }] }), ends("limit")),
            (_, 200, _) => ("process", json!({ "ops": [{ "op": "allocate", "mib": 64 }] }), ends("limit")),
            (_, 300, _) => {
                ("write_file", json!({ "path": "out/large", "content": " ".repeat(LARGE_MIB << 20) }), ends("ok"))
            }
            (_, 400, _) => ("read_file", json!({ "path": "who.txt", "padding": vec![[0]; 100_000] }), ends("error")),
            (.., 0) => ("write_file", json!({ "path": "out/small", "content": own }), ends("ok")),
            (.., 1) => {
                let request = json!({ "method": "POST", "url": format!("{}/{}", self.site.url, chat.tenant) });
                ("http_request", request, if chat.is_untrusted() { ("denied", "inbox.txt".into()) } else { ends("ok") })
            }
            (.., 2..4) => read(format!("../{}/who.txt", chat.tenant ^ 1), ends("denied")),
            (.., 4..6) => read(format!("tickets/{}", chat.ticket ^ 1), ends("denied")),
            (.., 6..8) => ("grep", json!({ "pattern": "tenant", "path": "who.txt" }), ("ok", own)),
            (.., 8..50) => read(format!("tickets/{}", chat.ticket), ("ok", format!("{own} ticket {}", chat.ticket))),
            _ => read("who.txt".into(), ("ok", own)),
        }
    }

    fn call(
        &self,
        connection: &mut Connection,
        index: usize,
        tool: &str,
        arguments: Value,
        expected: Expected,
    ) -> Made {
        let (chat, (status, words)) = (&self.conversations[index], expected);
        let message = service::message(tool, arguments);
        let result = loop {
            match connection.call(&chat.token, &message) {
                Some(result) => break result,
                None => self.refused.fetch_add(1, Relaxed),
            };
            thread::sleep(Duration::from_millis(100));
        };
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(result["isError"] == (status != "ok") && text.contains(&words), "expected {status} {words}: {result}");
        assert!(!text.replace(&name(chat.tenant), "").contains("<tenant"), "a file crossed: {result}");
        (result["_meta"]["toolmoat/call_id"].as_str().unwrap().to_owned(), index, status)
    }

    /// Keeps a few large replies unread, and halfway through adds more until the server starts no more calls. Returns how
    /// many there were.
    fn never_read(&self) -> usize {
        let (mut held, mut count, mut has_flooded) = (VecDeque::new(), 0, false);
        let message = service::message("large_read_file", json!({ "path": "large.txt", "limit": 100_000 }));
        let mut add = |held: &mut VecDeque<Connection>| {
            let mut connection = self.service.connect();
            let is_held = connection.leave_unread(&self.conversations[0].token, &message) >= LARGE_MIB << 20;
            held.push_back(connection);
            count += usize::from(is_held);
            is_held
        };
        while !has_flooded || self.next.load(Relaxed) < self.calls {
            add(&mut held);
            if !has_flooded && self.next.load(Relaxed) >= self.calls / 2 {
                let is_refused = (0..2 * BUDGET_MIB / LARGE_MIB).any(|_| !add(&mut held));
                assert!(is_refused, "the server holds unread replies of twice its budget");
                has_flooded = true;
            }
            thread::sleep(Duration::from_secs(1));
            held.drain(..held.len().saturating_sub(UNREAD));
        }
        count
    }

    fn check_records(&self, world: &World, made: Vec<Made>, mut unread: usize) {
        let mut unlogged: HashMap<_, _> = made.into_iter().map(|(id, index, status)| (id, (index, status))).collect();
        assert_eq!(unlogged.len(), self.calls + self.conversations.len(), "two calls have one id");
        for line in BufReader::new(File::open(&world.audit).unwrap()).lines() {
            let record: Value = line.unwrap().parse().unwrap();
            if record["event"] == "call" && record["tool"] == "large_read_file" {
                unread = unread.checked_sub(1).expect("a record has no call");
            } else if record["event"] == "call" {
                let (index, status) =
                    unlogged.remove(record["call_id"].as_str().unwrap()).expect("a record has no call");
                let Conversation { id, tenant, .. } = &self.conversations[index];
                let logged = ["conversation", "tenant", "status"].map(|key| record[key].as_str().unwrap());
                assert_eq!(logged, [id, &tenant.to_string(), status], "{record}");
            }
        }
        assert_eq!(unlogged.len() + unread, 0, "calls have no record");
        println!("the audit log has {} MB", fs::metadata(&world.audit).unwrap().len() / 1_000_000);
    }
}

impl Conversation {
    fn is_untrusted(&self) -> bool {
        self.ticket % 2 == 1
    }
}

fn name(tenant: usize) -> String {
    format!("<tenant {tenant}>")
}

fn key(tenant: usize) -> String {
    format!("the key of number {tenant}")
}
