//! A command's requests go through the proxy, and meet the same gate as a component's.

use toolmoat::{Answer, DenialKind, Host, Outcome, Status};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::servers::{Authority, Server, reply};
use toolmoat_tests::{Checks, World, aws_key};

use super::bash;

const TOKEN: &str = "correct horse 4471 staple";

/// A TLS server that answers with the request's `Authorization`, or with `hello`, and its origin.
fn echo(world: &World) -> (Server, String) {
    let authority = Authority::new();
    world.put("../ca.crt", authority.pem());
    let server = Server::with_tls(authority.acceptor("localhost", 2999, "http/1.1"), |request| {
        reply(200, &[], request.headers().get("authorization").map_or(b"hello".to_vec(), |it| it.as_bytes().to_vec()))
    });
    let url = format!("https://localhost:{}", server.port);
    (server, url)
}

fn builder(world: &World, rules: &str, tables: &str) -> toolmoat::Builder {
    world.put("../desk.secret", TOKEN);
    let network = if world.home.join("ca.crt").exists() { "network.ca = 'ca.crt'" } else { "" };
    let text = format!(
        "secrets.desk.file = 'desk.secret'\n{network}\n{tables}\n[tools.command]\ncomponent = 'builtin:command'\n\
         read = ['.']\ncommands = [{{ run = 'bash', subprocesses = true, http = [{rules}] }}, 'curl']"
    );
    world.builder(&text).unwrap().conversation_store(LocalStore::new(Some(world.home.join("state"))))
}

fn host(world: &World, rules: &str) -> Host {
    builder(world, rules, "").build().unwrap()
}

fn stdout(outcome: &Outcome) -> &str {
    outcome.data()["stdout"].as_str().unwrap()
}

#[test]
fn each_request_is_judged_by_method_path_and_contents() {
    let world = World::new();
    let (server, url) = echo(&world);
    let host = host(&world, &format!("{{ url = '{url}/docs', private = true }}"));
    for (arguments, denial) in [
        (format!("{url}/docs/a"), None),
        (format!("{url}/docs/@acme%2fgreet"), None),
        (format!("-H 'Host: other.test' {url}/docs/b"), None),
        (format!("-d x {url}/docs/a"), Some(DenialKind::NotGranted)),
        (format!("{url}/admin"), Some(DenialKind::NotGranted)),
        (format!("--path-as-is {url}/docs/../admin"), Some(DenialKind::NotGranted)),
        (format!("{url}/docs/@acme%2f..%2f..%2fadmin"), Some(DenialKind::NotGranted)),
        (format!("-H 'X-Original-URL: /admin' {url}/docs"), Some(DenialKind::InvalidRequest)),
        (format!("{url}/docs?key={}", aws_key()), Some(DenialKind::CredentialInRequest)),
        (format!("-p http://localhost:{}/docs", server.port), Some(DenialKind::NotGranted)),
    ] {
        let outcome = bash(&host, &format!("curl -sS -o /dev/null -w '%{{http_code}}' {arguments}"));
        let kinds: Vec<_> = outcome.denials.iter().map(|denial| denial.kind).collect();
        assert_eq!((stdout(&outcome), kinds), (denial.map_or("200", |_| "403"), Vec::from_iter(denial)), "{arguments}");
    }
    assert!(server.seen().iter().all(|request| request.headers()["host"] == url["https://".len()..]));
    assert_eq!(server.seen().len(), 3);
}

#[test]
fn the_proxy_is_the_only_way_out_and_serves_only_its_own_command() {
    let (world, server) = (World::new(), Server::hello());
    let host = host(&world, &format!("'{}'", server.url));
    assert_ne!(bash(&host, &format!("curl -sS --noproxy '*' {}", server.url)).data()["exit_code"], 0);
    assert_ne!(super::run(&host, &["curl", "-sS", &server.url]).data()["exit_code"], 0);
    let without_login = format!("curl -s -o /dev/null -w '%{{http_code}}' -x ${{http_proxy##*@}} {}", server.url);
    assert_eq!(stdout(&bash(&host, &without_login)), "407");
    assert_eq!(server.connections(), 0);

    assert_eq!(stdout(&bash(&host, &format!("curl -sS {}", server.url))), "hello");
}

#[test]
fn a_command_uses_a_secret_that_it_never_sees() {
    let world = World::new();
    let (server, url) = echo(&world);
    let host =
        host(&world, &format!("{{ url = '{url}', private = true, headers = {{ Authorization = '${{desk}}' }} }}"));
    bash(&host, &format!("(curl -sS {url}; env) | tr a-z A-Z"))
        .is(Status::Ok)
        .says("[REDACTED")
        .lacks(&TOKEN.to_uppercase());
    assert_eq!(server.last().headers()["authorization"], TOKEN);
}

#[test]
fn a_download_arrives_as_it_was_sent_and_past_the_limits_of_a_component() {
    let world = World::new();
    let body = [b"not gzip, whatever the header says ", &[7; 4000][..]].concat();
    let server = Server::new(move |_| reply(200, &[("content-encoding", "gzip")], body.clone()));
    let limited = |limits| builder(&world, &format!("'{}'", server.url), limits).build().unwrap();
    let fetch = format!("curl -sS {0} {0} | wc -c", server.url);
    assert_eq!(stdout(&bash(&limited("[limits]\nrequests = 1\nresponse = '1KiB'"), &fetch)).trim(), "8070");
    assert_eq!(stdout(&bash(&limited("[limits]\nfile_size = '1KiB'"), &fetch)).trim(), "0");
}

#[test]
fn a_commands_own_server_stays_reachable() {
    let (world, granted) = (World::new(), Server::hello());
    let serve = "/usr/bin/python3 -u -m http.server -b 127.0.0.1 0 > $TMPDIR/said & \
                 until read -r _ _ _ _ _ port _ < $TMPDIR/said; do sleep 0.05; done; \
                 curl -sS http://127.0.0.1:$port/notes.md; curl -sSp http://app.localhost:$port/notes.md";
    for rule in [granted.url.as_str(), "https://docs.localhost"] {
        let outcome = bash(&host(&world, &format!("'{rule}'")), serve);
        assert_eq!(stdout(&outcome).trim(), "plain notes\nplain notes", "{rule}: {outcome:?}");
    }
}

#[test]
fn labels_rates_and_approvals_hold_for_a_command() {
    let (world, server) = (World::new(), Server::hello());
    let rules = format!("{{ url = '{}', methods = ['GET', 'POST'], rate = '3/hour' }}", server.url);
    let flow = "[flow]\nsensitive = []\nuntrusted = []";
    let answering =
        |answer: Answer| builder(&world, &rules, flow).approver(move |_| std::future::ready(answer)).build().unwrap();
    let post = format!("curl -s -o /dev/null -w '%{{http_code}} ' -d 1 {}", server.url);
    assert_eq!(stdout(&bash(&answering(Answer::Reject), &format!("{post}; {post}"))), "200 403 ");
    bash(&answering(Answer::Later), &post).denied(DenialKind::ApprovalPending);
    assert_eq!(stdout(&bash(&answering(Answer::Approve), &[&*post; 4].join(";"))), "200 200 200 429 ");
    assert_eq!(server.seen().len(), 4);
}
