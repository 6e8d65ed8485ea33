//! Labels last, belong to one conversation of one tenant, and are never taken for granted.

use std::fs;
use std::io;

use serde_json::json;
use toolmoat::{ConversationStore, DenialKind, FailureKind, Policy, Status, Tenant};
use toolmoat_tests::{Checks, repository};

use super::{Desk, FLOW, labels, named, read};

#[test]
fn labels_outlast_a_reload_and_a_restart_until_the_conversation_is_ended() {
    let desk = Desk::new(&format!("{FLOW}otherwise = 'deny'"));
    let host = desk.host();
    let first = named(&host, "a");
    read(&first, "inbox/mail.txt").is(Status::Ok);
    let reloaded = host.reload(Policy::from_file(desk.world.home.join("toolmoat.toml")).unwrap()).unwrap();
    for again in [&reloaded, &desk.host()] {
        desk.post(&named(again, "a"), "/", "1").denied(DenialKind::Held);
        desk.post(&named(again, "b"), "/", "1").is(Status::Ok);
        desk.post(&named(&again.tenant(Tenant::new("ann")).unwrap(), "a"), "/", "1").is(Status::Ok);
    }
    assert!(desk.host().end_conversation("a").unwrap());
    desk.post(&first, "/", "1").is(Status::Ok);
    // The handle that outlived the end must store the label anew.
    read(&first, "inbox/mail.txt").is(Status::Ok);
    assert_eq!(labels(&desk.host(), "a"), ["untrusted"]);
}

/// Can be read, and cannot be written.
struct FullStore;

impl ConversationStore for FullStore {
    fn get(&self, _: &str) -> io::Result<Option<String>> {
        Ok(None)
    }

    fn compare_and_swap(&self, _: &str, _: Option<&str>, _: Option<&str>) -> io::Result<bool> {
        Err(io::ErrorKind::StorageFull.into())
    }

    fn keys(&self, _: &str) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }
}

#[test]
fn a_read_whose_label_cannot_be_stored_fails() {
    let desk = Desk::new(FLOW);
    let host = desk.builder().conversation_store(FullStore).build().unwrap();
    read(&host, "notes.md").is(Status::Ok);
    let outcome = read(&host, "customers/ada.txt");
    outcome.failed(FailureKind::HostFailed).lacks(&desk.world.canary);
    assert!(outcome.hints[0].contains("store"), "{outcome:?}");
}

#[test]
fn the_log_can_list_the_files_that_were_read_and_leave_the_arguments_out() {
    let desk = Desk::new("");
    let file = desk.world.write_policy(&desk.policy);
    fs::write(&file, fs::read_to_string(&file).unwrap() + "reads = true\narguments = false\n").unwrap();
    let host = toolmoat::Host::builder(Policy::from_file(file).unwrap())
        .cache_dir(toolmoat_tests::cache_dir().join("toolmoat"));
    named(&host.build().unwrap(), "a")
        .call_blocking("grep", json!({ "path": "inbox", "pattern": "say" }))
        .is(Status::Ok);
    let [call] = &desk.world.records("call")[..] else { panic!("one call") };
    assert_eq!((&call["reads"], &call["conversation"]), (&json!(["inbox/mail.txt"]), &json!("a")));
    assert!(!call.to_string().contains("say"), "{call}");
}

#[test]
fn a_store_of_version_1_opens_whole() {
    let desk = Desk::new(&format!("{FLOW}otherwise = 'deny'"));
    for kind in ["conversations", "approvals"] {
        let dir = desk.world.home.join("state").join(kind);
        let dir = toolmoat_core::ambient::PrivateDir::open(&dir).unwrap();
        for file in fs::read_dir(repository().join("tests/compatibility/store-1").join(kind)).unwrap().flatten() {
            dir.replace(file.file_name().to_str().unwrap(), &fs::read(file.path()).unwrap()).unwrap();
        }
    }
    let host = desk.host();
    desk.get(&named(&host, "ticket-7"), "/").denied(DenialKind::Held).says("customers/ada.txt");
    assert_eq!(host.conversations().unwrap()[0].vars["customer"], "ada");
    let [waiting] = &host.approvals().unwrap()[..] else { panic!("one approval") };
    assert_eq!((waiting.detail.as_str(), waiting.reads.len()), (r#"{"amount": 25}"#, 2));
    host.approve(&waiting.id).unwrap();
}
