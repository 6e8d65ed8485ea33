//! Two servers, and the command line, on one real Redis.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Barrier;

use toolmoat_tests::repository;

use super::*;

const PASSWORD: &str = "not/to-be-shown";

/// Debian's server on a loopback port, with its data in a world's home. It is killed on drop.
struct Redis {
    served: Served,
    port: u16,
}

impl Redis {
    fn start(world: &World) -> Self {
        let free_port = || TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        eventually(|| Self::start_on(world, free_port()))
    }

    /// `None` if the port is taken.
    fn start_on(world: &World, port: u16) -> Option<Self> {
        // One program serves or checks, by the name that it is run under.
        let mut command = Command::new("redis-check-rdb");
        command.arg0("redis-server").current_dir(&world.home).stdout(Stdio::piped());
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--requirepass", PASSWORD]);
        command.args(["--appendonly", "yes", "--save", ""]);
        let mut served = Served { child: command.spawn().expect("Redis is missing; run `tests/setup`") };
        let log = Lines::of(served.child.stdout.take().unwrap());
        log.0.iter().any(|line| line.contains("Ready to accept")).then_some(Self { served, port })
    }

    fn url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}/0", PASSWORD.replace('/', "%2F"), self.port)
    }

    fn run(&self, words: &[&str]) {
        let mut command = Command::new("redis-cli");
        let done =
            command.env("REDISCLI_AUTH", PASSWORD).args(["-e", "-p", &self.port.to_string()]).args(words).output();
        assert!(done.as_ref().unwrap().status.success(), "{done:?}");
    }
}

fn replicas(desk: &HelpDesk, redis: &Redis) -> [Listening; 2] {
    [(); 2].map(|()| desk.serve(&["--store", &redis.url()]))
}

#[test]
fn replicas_agree_on_tokens_labels_and_the_end_of_a_conversation() {
    let desk = HelpDesk::new();
    let redis = Redis::start(&desk.world);
    let [one, other] = replicas(&desk, &redis);
    let chat = one.begin(json!({ "tenant": "ada", "workspace": "ada", "secrets": { "desk": "the key of ada" } }));
    assert!(!chat.is_denied(&other, &desk.post_to("/send")));
    assert_eq!(desk.site.requests()[0].headers["x-key"], "the key of ada");
    assert_eq!(chat.read(&one, "inbox.txt"), "inbox.txt of ada");
    assert!(chat.is_denied(&other, &desk.post_to("/send")));

    let shown = desk.world.cli(&["conversation", "show", &chat.id, "--tenant", "ada", "--store", &redis.url()]);
    assert!(String::from_utf8_lossy(&shown.stdout).contains("untrusted: inbox.txt"), "{shown:?}");
    let running = chat.post(&one, &[], &wait(1, FOR_EVER));
    assert_eq!([other.end(&chat), chat.status(&one)], [204, 401]);
    assert!(was_cancelled(running));
    assert!(desk.stored("conversations").is_empty(), "nothing went to the local store");
}

#[test]
fn an_approval_is_spent_once_between_replicas() {
    let desk = HelpDesk::new();
    let redis = Redis::start(&desk.world);
    let servers = replicas(&desk, &redis);
    let refund = desk.post_to("/refunds");
    for round in 1..=5 {
        let chat = servers[0].begin_for("ada");
        assert!(chat.is_denied(&servers[0], &refund));
        let waiting = servers[1].waiting(&format!("?conversation={}", chat.id));
        assert_eq!(servers[1].decide(&waiting[0], json!({ "decision": "approve" })), 200);
        let (barrier, headers, body) = (Barrier::new(6), [("authorization", chat.bearer.as_str())], refund.to_string());
        let repeat = |address: &str| {
            barrier.wait();
            wire::send(address, "POST /mcp", &headers, body.as_bytes()).next()["result"]["isError"] == false
        };
        let passed = std::thread::scope(|scope| {
            let addresses = [0, 1, 0, 1, 0, 1].map(|index| servers[index].address.as_str());
            addresses.map(|address| scope.spawn(move || repeat(address))).map(|thread| thread.join().unwrap())
        });
        assert_eq!((passed.iter().filter(|passed| **passed).count(), desk.site.requests().len()), (1, round));
    }
}

#[test]
fn a_store_that_is_stopped_or_silent_fails_closed_until_it_is_back() {
    let desk = HelpDesk::new();
    desk.world.put("../shared", "every-client-knows-this");
    desk.world.put("inbox.txt", &desk.world.canary);
    let redis = Redis::start(&desk.world);
    let mut server = desk.serve(&["--store", &redis.url(), "--token-file", "shared"]);
    let shared = Chat { id: "default".into(), bearer: "Bearer every-client-knows-this".into() };
    let chat = server.begin_for("ada");
    chat.read(&server, "inbox.txt");
    let health = || server.send("GET /health", &[], b"");
    assert_eq!(health().status, 200);

    let port = redis.port;
    drop(redis);
    assert_eq!([health().status, chat.status(&server), server.admin("POST /conversations", "").0], [503; 3]);
    assert!(health().text().contains("store"));
    for message in [read(1, "inbox.txt"), desk.post_to("/send")] {
        assert!(shared.ask(&server, &message).contains("labels cannot be read or stored"));
    }
    assert!(desk.site.requests().is_empty());

    let redis = eventually(|| Redis::start_on(&desk.world, port));
    assert_eq!(health().status, 200);
    assert_eq!([&chat, &shared].map(|chat| chat.is_denied(&server, &desk.post_to("/send"))), [true, false]);
    redis.served.signal(Signal::STOP);
    assert_eq!(chat.status(&server), 503);
    redis.served.signal(Signal::CONT);
    eventually(|| (chat.status(&server) == 200).then_some(()));

    server.served.signal(Signal::TERM);
    server.served.exit_code();
    let remarks = String::from_iter(server.remarks.0.iter());
    assert!(remarks.contains("did not answer") && !remarks.contains("to-be-shown"), "{remarks}");
}

#[test]
fn a_call_ends_with_its_token_s_time_while_the_store_is_down() {
    let desk = HelpDesk::new();
    let redis = Redis::start(&desk.world);
    let server = desk.serve(&["--store", &redis.url()]);
    let start = |ttl: u32| server.begin(json!({ "ttl": ttl })).post(&server, &[], &wait(1, FOR_EVER));
    let (_lasting, brief) = ([(); 8].map(|()| start(600)), start(3));
    drop(redis);
    assert!(was_cancelled(brief));
    let metrics = || server.send("GET /metrics", &[("authorization", &format!("Bearer {ADMIN}"))], b"").text();
    eventually(|| metrics().contains("toolmoat_calls_in_flight 8").then_some(()));
}

#[test]
fn the_command_line_uses_the_store_and_refuses_one_that_it_cannot_trust() {
    let desk = HelpDesk::new();
    let redis = Redis::start(&desk.world);
    let run = |url: &str, args: &[&str]| desk.world.command().env("TOOLMOAT_STORE", url).args(args).output().unwrap();
    let waiting = |url: &str| serde_json::from_slice::<Vec<Value>>(&run(url, &["approvals", "--json"]).stdout).unwrap();
    let (url, arguments) = (redis.url(), desk.post_to("/refunds")["params"]["arguments"].to_string());
    let refund = || run(&url, &["call", "http_request", &arguments]).status.code();
    assert_eq!((refund(), waiting("local").len()), (Some(3), 0));
    assert!(run(&url, &["approve", waiting(&url)[0]["id"].as_str().unwrap()]).status.success());
    assert_eq!(refund(), Some(0));

    for kind in ["conversation", "approval"] {
        for file in
            std::fs::read_dir(repository().join(format!("tests/compatibility/store-1/{kind}s"))).unwrap().flatten()
        {
            let text = std::fs::read_to_string(file.path()).unwrap();
            redis.run(&["HSET", &format!("toolmoat:{kind}"), file.file_name().to_str().unwrap(), &text]);
        }
    }
    assert_eq!(waiting(&url)[0]["conversation"], "ticket-7", "version 1 of the layout opens");

    redis.run(&["CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru"]);
    for (url, words) in [
        (url.clone(), "noeviction"),
        (url.replace("not%2F", "wrong-"), "Redis at 127.0.0.1"),
        (url.replace("%2F", "/"), "percent-encode"),
        (url.replace("redis:", "http:"), "must be redis://"),
        (String::new(), "is empty"),
    ] {
        let done = run(&url, &["approvals"]);
        let message = String::from_utf8_lossy(&done.stderr);
        assert!(
            done.status.code() == Some(2) && message.contains(words) && !message.contains("to-be-shown"),
            "{done:?}"
        );
    }
    assert!(!format!("{:?}", run(&url, &["serve", "--help"])).contains("to-be-shown"));
}
