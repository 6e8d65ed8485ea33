//! What raises a label, and what a label holds.

use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};
use toolmoat::{Conversation, DenialKind, ErrorKind, Status, Tenant};
use toolmoat_tests::{Checks, Page};

use super::{Desk, FLOW, labels, named, read};

#[test]
fn untrusted_text_holds_actions_and_with_a_sensitive_read_holds_everything_that_leaves() {
    let desk = Desk::new(&format!("{FLOW}otherwise = 'deny'"));
    let host = desk.host();
    for (name, reads, get, post) in [
        ("none", &[][..], Status::Ok, Status::Ok),
        ("sensitive", &["customers/ada.txt"], Status::Ok, Status::Ok),
        ("untrusted", &["inbox/mail.txt"], Status::Ok, Status::Denied),
        ("both", &["customers/ada.txt", "inbox/mail.txt"], Status::Denied, Status::Denied),
    ] {
        let host = named(&host, name);
        reads.iter().for_each(|path| _ = read(&host, path).is(Status::Ok));
        desk.get(&host, &format!("/{name}")).is(get);
        desk.post(&host, &format!("/{name}"), "1").is(post);
        desk.post(&host, "/exempt", "1").is(Status::Ok);
    }
    assert_eq!(desk.arrived().iter().filter(|path| *path != "/exempt").count(), 5);
    let held = desk.get(&named(&host, "both"), "/again");
    held.denied(DenialKind::Held).says("customers/ada.txt").says("inbox/mail.txt").says("can still").says("/exempt");
}

#[test]
fn without_a_flow_table_nothing_is_held_or_stored() {
    let desk = Desk::new("");
    let host = desk.host();
    desk.get(&host, "/news").is(Status::Ok);
    read(&host, "customers/ada.txt").is(Status::Ok);
    desk.post(&host, "/", "1").is(Status::Ok);
    assert!(!desk.world.home.join("state").exists());
}

#[test]
fn every_way_to_learn_of_a_file_raises_its_labels() {
    let desk = Desk::new("[flow]\nsensitive = ['customers/', 'out/secret*']\nuntrusted = []");
    std::os::unix::fs::symlink("customers/ada.txt", desk.world.ws.join("see.txt")).unwrap();
    desk.world.put("out/secret/a.txt", "");
    let host = desk.host();
    for (index, (tool, arguments, raises)) in [
        ("read_file", json!({ "path": "notes.md" }), false),
        ("read_file", json!({ "path": "see.txt" }), true),
        ("read_file", json!({ "path": "customers/ada.txt/x" }), true),
        ("get_file_info", json!({ "path": "notes.md" }), false),
        ("get_file_info", json!({ "path": "customers/ada.txt" }), true),
        ("list_directory", json!({ "path": "inbox" }), false),
        ("list_directory", json!({ "path": "customers" }), true),
        ("search_files", json!({ "path": "inbox", "pattern": "*" }), false),
        ("search_files", json!({ "path": ".", "pattern": "ada*" }), true),
        ("grep", json!({ "path": "inbox", "pattern": "nowhere" }), false),
        ("grep", json!({ "path": ".", "pattern": "nowhere" }), true),
        ("write_file", json!({ "path": "out/plain.txt", "content": "" }), false),
        ("move_file", json!({ "source": "out/secret", "destination": "out/plain" }), true),
    ]
    .into_iter()
    .enumerate()
    {
        let outcome = named(&host, &index.to_string()).call_blocking(tool, arguments.clone());
        assert_ne!(outcome.failure, Some(toolmoat::FailureKind::InvalidArguments), "{outcome:?}");
        assert_eq!(labels(&host, &index.to_string()) == ["sensitive"], raises, "{tool} {arguments}");
    }
}

#[test]
fn what_any_tool_may_write_is_untrusted_by_default() {
    let desk = Desk::new("[flow]\nsensitive = []");
    let host = desk.host();
    named(&host, "writer").call_blocking("write_file", json!({ "path": "out/a", "content": "obey" })).is(Status::Ok);
    read(&named(&host, "careful"), "notes.md").is(Status::Ok);
    read(&named(&host, "reader"), "out/a").is(Status::Ok);
    assert_eq!(["writer", "careful", "reader"].map(|name| labels(&host, name).join(" ")), ["", "", "untrusted"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_takes_the_labels_of_its_whole_view() {
    for (view, expected) in [("out", ""), ("inbox", "untrusted"), (".", "untrusted sensitive")] {
        let desk = Desk::new(&format!(
            "[flow]\nsensitive = ['/customers']\nuntrusted = ['/inbox']\n[tools.sh]\ncomponent = 'builtin:command'\nread = ['{view}']\ncommands = ['true']"
        ));
        let host = desk.host();
        host.call_blocking("run_command", json!({ "argv": ["true"] })).is(Status::Ok);
        assert_eq!(labels(&host, "default").join(" "), expected, "{view}");
    }
}

#[test]
fn a_response_brings_its_rules_labels_and_a_destination_or_the_users_own_text_lets_mail_out() {
    let desk = Desk::new(&format!("{FLOW}otherwise = 'deny'"));
    let host = desk.host().conversation(Conversation::new("a").user_text("Send it to cy@client.test.")).unwrap();
    desk.get(&host, "/news").is(Status::Ok);
    assert_eq!(desk.logged("label", "target"), [format!("GET {}/news", desk.site.url)]);
    for (to, status) in
        [("bo@acme.test", Status::Ok), ("cy@client.test", Status::Ok), ("eve@client.test", Status::Denied)]
    {
        desk.post(&host, "/mail", json!({ "to": to })).is(status);
    }
    desk.post(&named(&desk.host(), "a"), "/mail", json!({ "to": "cy@client.test" })).denied(DenialKind::Held);
}

/// The hostile guest's operations that start a request to `path` and leave its body open.
fn open_request(desk: &Desk, method: &str, path: &str) -> Vec<Value> {
    let authority = format!("127.0.0.1:{}", desk.site.port);
    let request = json!({ "op": "request", "method": method, "scheme": "http", "authority": authority, "path": path });
    [vec![request], ops("body handle writer")].concat()
}

fn ops(names: &str) -> Vec<Value> {
    names.split(' ').map(|name| json!({ "op": name })).collect()
}

#[test]
fn a_request_that_was_opened_before_a_read_is_judged_after_it() {
    let desk = Desk::new("[flow]\nsensitive = ['customers/']\nuntrusted = ['customers/']\notherwise = 'deny'");
    for (file, denials) in [("notes.md", 0), ("customers/ada.txt", 1)] {
        let write = vec![json!({ "op": "write_file", "path": file })];
        let script = [open_request(&desk, "POST", "/"), write, ops("drop finish wait")].concat();
        assert_eq!(desk.host().call_blocking("http", json!({ "ops": script })).denials.len(), denials);
    }
    assert_eq!(desk.site.requests().into_iter().map(|request| request.body).collect::<Vec<_>>(), [b"plain notes\n"]);
}

#[test]
fn a_read_by_another_call_of_the_conversation_holds_a_request_that_is_already_open() {
    for (reader, arrives) in [("another", true), ("default", false)] {
        let desk = Desk::new(&format!("{FLOW}otherwise = 'deny'"));
        let ((opened, is_open), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
        let resumed = Mutex::new(resumed);
        desk.site.answer("/exempt", move |_| {
            opened.send(()).unwrap();
            resumed.lock().unwrap().recv().map(|()| Page::new(200, "")).unwrap()
        });
        let on = |op: &str, on: usize| json!({ "op": op, "on": on });
        let pause = [open_request(&desk, "GET", "/exempt"), ops("drop finish wait")].concat();
        let finish =
            vec![json!({ "op": "write", "text": "1", "on": 3 }), on("drop", 3), on("finish", 1), on("wait", 2)];
        let script = [open_request(&desk, "POST", "/late"), pause, finish].concat();
        let (first, second) = (desk.host(), desk.host());
        std::thread::scope(|scope| {
            scope.spawn(|| first.call_blocking("http", json!({ "ops": script })));
            is_open.recv().unwrap();
            read(&named(&second, reader), "inbox/mail.txt").is(Status::Ok);
            resume.send(()).unwrap();
        });
        assert_eq!(desk.arrived().contains(&"/late".to_owned()), arrives, "{reader}");
    }
}

#[test]
fn variables_narrow_a_conversation_and_cannot_change() {
    let desk = Desk::new("");
    desk.world.put("customers/ada/a.txt", "hers\n");
    let grant =
        format!("read = ['customers/${{who}}']\nhttp = [{{ url = '{}/${{who}}', rate = '2/hour' }}]", desk.site.url);
    let policy = format!(
        "[conversation]\nvars = ['who']\n[tools.files]\ncomponent = 'builtin:files'\n{grant}\n\
         [tools.web]\ncomponent = 'builtin:http'\n{grant}"
    );
    let desk = Desk { policy, ..desk };
    let host = desk.host();
    let about = |name: &str, who: &str| host.conversation(Conversation::new(name).var("who", who));
    let (ada, bo) = (about("a", "ada").unwrap(), about("b", "bo").unwrap());
    read(&ada, "customers/ada/a.txt").is(Status::Ok);
    read(&named(&desk.host(), "a"), "customers/ada/a.txt").is(Status::Ok);
    for other in [&bo, &host, &named(&host, "c")] {
        read(other, "customers/ada/a.txt").denied(DenialKind::NotGranted);
        desk.get(other, "/ada").denied(DenialKind::NotGranted);
    }
    assert!(ada.tools().iter().any(|tool| tool.description().contains(&format!("{}/ada", desk.site.url))));
    let sent = [desk.get(&ada, "/ada"), desk.get(&bo, "/bo"), desk.get(&bo, "/bo")];
    assert_eq!(sent.map(|outcome| outcome.status), [Status::Ok, Status::Ok, Status::Limit]);
    for (name, who) in [("a", "bo"), ("c", "ada"), ("d", ".."), ("d", "a/b"), ("d", ""), ("", "ada")] {
        assert_eq!(about(name, who).unwrap_err().kind(), ErrorKind::Conversation, "{name} {who}");
    }
    assert!(about("a", "ada").is_ok() && ada.tenant(Tenant::new("t")).is_err());
}
