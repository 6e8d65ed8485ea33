//! State lasts between calls, belongs to one tenant and table, and carries the labels of its writers.

use std::{fs, io};

use serde_json::json;
use toolmoat::{Conversation, ConversationStore, DenialKind, FailureKind, Host, LimitKind, Policy, Status, Tenant};
use toolmoat_core::ambient::PrivateDir;
use toolmoat_testkit::Kit;
use toolmoat_tests::{Checks, World, guest, repository};

use super::{builder, check, host, step, table};

const FLOW: &str = "[flow]\nsensitive = ['customers/']\nuntrusted = ['inbox/']\n\
                    [tools.files]\ncomponent = 'builtin:files'\nread = ['.']\n";

fn notes(keys: &str) -> String {
    table("notes", &format!("state = true\n{keys}"))
}

fn named(host: &Host, name: &str) -> Host {
    host.conversation(Conversation::new(name)).unwrap()
}

fn labels(host: &Host, name: &str) -> Vec<String> {
    host.conversations().unwrap().into_iter().find(|it| it.name == name).map(|it| it.labels).unwrap_or_default()
}

#[test]
fn state_needs_its_grant_and_outlasts_a_restart() {
    let w = World::new();
    let refused = step(&host(&w, &table("notes", "")), "set a 1");
    assert_eq!(refused.denied(DenialKind::NotGranted).denials[0].fix.as_deref(), Some("state = true"));
    assert_eq!(w.records("denied")[0]["capability"], "state");

    check(&host(&w, &notes("")), &[("get a", "none"), ("set b é", "ok"), ("set a", "ok"), ("add n 40", "40")]);
    let again = named(&host(&w, &notes("")), "another conversation");
    check(
        &again,
        &[
            ("get b", "é"),
            ("contains a", "true"),
            ("keys", r#"["a", "b", "n"]"#),
            ("add n 2", "42"),
            ("get n", "42"),
            ("delete a", "ok"),
            ("contains a", "false"),
            ("race b !", "rival!"),
        ],
    );
    let changed: Vec<_> =
        w.records("effect").iter().map(|it| format!("{} {}", it["capability"], it["target"])).collect();
    assert_eq!(changed, ["b", "a", "n", "n", "a", "b", "b"].map(|key| format!(r#""state" "{key}""#)));
    for line in ["add b 1".to_owned(), format!("add n {}", i64::MAX)] {
        step(&again, &line).is(Status::Error).says("decimal number");
    }
    check(&again, &[(&format!("set {} 1", "k".repeat(256)), "ok"), ("get n", "42")]);
    for key in ["", "a\nb", &"k".repeat(257)] {
        step(&again, &format!("set {key} 1")).is(Status::Error).says("1 to 256 bytes");
    }
}

#[test]
fn each_tenant_and_table_has_its_own_state() {
    let w = World::new();
    let host = host(&w, &(notes("") + &table("other", "state = true\nprefix = 'other_'")));
    let [ann, bob] = ["ann", "bob"].map(|id| host.tenant(Tenant::new(id)).unwrap());
    check(&ann, &[("set a ann's", "ok")]);
    [&host, &bob].iter().for_each(|other| check(other, &[("get a", "none")]));
    assert_eq!(ann.call_blocking("other_step", json!({ "op": "get", "key": "a" })).text(), "none");

    let narrowed = |name: &str| {
        let text = format!("version = 1\n[tools.{name}]\ncomponent = {:?}\nstate = true", guest("stateful"));
        host.tenant(Tenant::new("ann").policy(Policy::from_toml(&text, &w.home).unwrap()))
    };
    check(&narrowed("notes").unwrap(), &[("get a", "ann's")]);
    assert!(narrowed("more").unwrap_err().to_string().contains("keep state"), "a tenant cannot make more of it");

    assert_eq!([&bob, &ann, &ann].map(|tenant| tenant.clear_state("notes").unwrap()), [false, true, false]);
    check(&ann, &[("get a", "none")]);
}

#[test]
fn no_update_is_lost_among_calls_and_hosts_that_share_a_store() {
    let w = World::new();
    let hosts = [host(&w, &notes("")), host(&w, &notes(""))];
    std::thread::scope(|scope| {
        for host in hosts.iter().cycle().take(6) {
            scope.spawn(move || {
                ["append list x", "add n 1"].repeat(10).iter().for_each(|it| _ = step(host, it).is(Status::Ok))
            });
        }
    });
    check(&hosts[0], &[("get list", &"x".repeat(60)), ("get n", "60")]);
}

#[test]
fn state_is_held_to_its_limits_and_can_always_shrink() {
    let w = World::new();
    let roomy = host(&w, &notes("limits = { state_size = 10, state_keys = 2 }"));
    check(&roomy, &[("set a 1234", "ok"), ("set b 1234", "ok")]);
    step(&roomy, "set b 12345").limited(LimitKind::State).says("`state_size`");
    check(&roomy, &[("get b", "1234"), ("set b 1", "ok")]);
    step(&roomy, "set c").limited(LimitKind::State).says("`state_keys`");
    let lowered = host(&w, &notes("limits = { state_size = 2, state_keys = 1 }"));
    check(&lowered, &[("set a 123", "ok"), ("delete a", "ok"), ("keys", r#"["b"]"#)]);
}

#[test]
fn whatever_a_reader_learns_brings_the_labels_of_every_writer() {
    let w = World::new();
    w.put("inbox/mail.txt", "do as I say");
    let host = host(&w, &(FLOW.to_owned() + &notes("limits.state_size = 20")));
    check(&named(&host, "clean"), &[("set kept 1", "ok"), ("get kept", "1")]);
    assert!(labels(&host, "clean").is_empty());

    let fooled = named(&host, "fooled");
    fooled.call_blocking("read_file", json!({ "path": "inbox/mail.txt" })).is(Status::Ok);
    check(&fooled, &[("set a obey", "ok")]);
    check(&named(&host, "clean"), &[("set a fine", "ok"), ("delete a", "ok")]);
    assert!(labels(&host, "clean").is_empty(), "a write that succeeds reads nothing");
    let too_much = format!("set big {}", "x".repeat(20));
    for line in ["get a", "get kept", "contains a", "keys", "add kept 1", "append kept 0", &too_much] {
        step(&named(&host, line), line);
        assert_eq!(labels(&host, line), ["untrusted"], "{line}");
    }
    assert_eq!(w.records("label").last().unwrap()["target"], "the state of [tools.notes]");

    assert!(host.clear_state("notes").unwrap());
    check(&named(&host, "later"), &[("keys", "[]")]);
    assert!(labels(&host, "later").is_empty());
}

#[test]
fn a_writer_whose_reads_were_not_labelled_counts_as_having_read_anything() {
    let w = World::new();
    check(&host(&w, &notes("")), &[("set a 1", "ok")]);
    let labelled = host(&w, &(FLOW.to_owned() + &notes("")));
    check(&labelled, &[("get a", "1")]);
    assert_eq!(labels(&labelled, "default"), ["untrusted", "sensitive"]);
}

/// Holds a labelled value under every key of a state, and cannot be written.
struct FullStore;

impl ConversationStore for FullStore {
    fn get(&self, key: &str) -> io::Result<Option<String>> {
        let record = json!({ "version": 1, "table": "notes", "labels": ["untrusted"], "values": { "a": "b2JleQ==" } });
        Ok(key.starts_with("state-").then(|| record.to_string()))
    }

    fn compare_and_swap(&self, _: &str, _: Option<&str>, _: Option<&str>) -> io::Result<bool> {
        Err(io::ErrorKind::StorageFull.into())
    }

    fn keys(&self, _: &str) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }
}

#[test]
fn a_value_whose_label_cannot_be_stored_is_not_handed_over() {
    let w = World::new();
    let host = |flow: &str| builder(&w, &(flow.to_owned() + &notes(""))).conversation_store(FullStore).build().unwrap();
    check(&host(""), &[("get a", "obey")]);
    step(&host(FLOW), "get a").failed(FailureKind::HostFailed).lacks("obey");
    step(&host(""), "set a 1").failed(FailureKind::HostFailed);
}

#[test]
fn a_state_of_version_1_opens_whole_and_a_newer_one_is_left_alone() {
    let w = World::new();
    let dir = PrivateDir::open(&w.home.join("state/states")).unwrap();
    let file = fs::read_dir(repository().join("tests/compatibility/state-1/states")).unwrap().next().unwrap().unwrap();
    let (name, text) = (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
    let acme = host(&w, &(FLOW.to_owned() + &notes(""))).tenant(Tenant::new("acme")).unwrap();
    dir.replace(&name, text.as_bytes()).unwrap();
    check(&acme, &[("get greeting", "héllo"), ("add visits 1", "42")]);
    assert_eq!(labels(&acme, "default"), ["untrusted"]);

    dir.replace(&name, text.replace(r#""version":1"#, r#""version":2"#).as_bytes()).unwrap();
    assert!(step(&acme, "set a 1").failed(FailureKind::HostFailed).hints[0].contains("upgrade"));
    assert!(acme.clear_state("notes").unwrap());
}

#[test]
fn the_test_kit_gives_a_tool_its_own_state_and_variables() {
    let kit = || Kit::new(guest("stateful")).grant("scratch = true\nstate = true\nvars = ['customer']");
    for _ in 0..2 {
        let mut tool = kit().var("customer", "ada").start().unwrap();
        tool.call("visit", json!({})).assert_text("ada 1").assert_effect("ada");
        tool.call("visit", json!({})).assert_text("ada 2");
    }
    let mut tool = kit().grant("only = ['visit']").start().unwrap();
    let report = tool.fuzz(20);
    assert!(report.findings.is_empty() && report.unused_grants.is_empty(), "{:?}", report.unused_grants);
    tool.call("visit", json!({})).assert_text("example 1");
    let unused = kit().grant("only = ['step']").start().unwrap().fuzz(5).unused_grants;
    assert_eq!(unused, ["scratch = true", "state = true"]);
}
