//! A call's scratch directory, beside the workspace. With no path granted, it is the guest's handle 0.

use toolmoat::{DenialKind, LimitKind, Status};
use toolmoat_tests::guest;

use super::*;

const SCRATCH: &str = "scratch = true";
const QUOTA: &str = "!quota";

#[test]
fn a_scratch_directory_works_as_a_directory_does_and_ends_with_its_call() {
    let w = World::new();
    check(&host(&w, "", ""), &[("preopens", "[]")]);
    let host = host(&w, "", SCRATCH);
    let rows = [
        ("preopens", r#"["/tmp"]"#),
        ("ls .", "[]"),
        ("std_create_dir_all /tmp/a/b", OK),
        ("std_write /tmp/a/b/é.txt hello", OK),
        ("std_copy /tmp/a/b/é.txt /tmp/copy", "5"),
        ("std_rename /tmp/a /tmp/moved", OK),
        ("std_walk /tmp", r#"["/tmp/copy","/tmp/moved/b/é.txt"]"#),
        ("cat moved/b/../../copy", "hello"),
        ("open copy flags=write,create,exclusive", "!exist"),
        ("open copy flags=read,write into=1", "file"),
        ("write fd=1 text=! offset=6", "1"),
        ("unlink copy", OK),
        ("read fd=1 offset=4", r#"["o\u0000!",true]"#),
        ("open moved/b/é.txt flags=read into=2", "file"),
        ("write fd=2 text=x", "!bad-descriptor"),
        ("cat copy", ABSENT),
        ("cat moved/b/é.txt/", "!not-directory"),
        ("put moved x", "!is-directory"),
        ("unlink moved", "!is-directory"),
        ("rmdir moved", "!not-empty"),
        ("rename moved moved/b/inside", "!invalid"),
        ("open moved/b flags=read,directory into=3", "dir"),
        ("std_remove_dir_all /tmp/moved", OK),
        ("mkdir orphan at=3", ABSENT),
        (&format!("mkdir {}", "n".repeat(256)), "!name-too-long"),
        ("std_write /tmp/left behind", OK),
    ];
    // The second call starts as empty as the first.
    (0..2).for_each(|_| assert!(check(&host, &rows).denials.is_empty()));
    assert_eq!(targets(&w, "effect"), ["/tmp", "/tmp"]);
}

#[test]
fn no_link_and_no_path_leads_out_of_a_scratch_directory() {
    let w = World::new();
    let rows = [
        ("mkdir a", OK),
        ("ls a/..", r#"["a/"]"#),
        ("ls ..", DENIED),
        ("cat a/../../notes.md", DENIED),
        ("cat /notes.md", DENIED),
        ("rename a ../a", DENIED),
        ("symlink link ../notes.md", DENIED),
        ("std_write /tmp/file text", OK),
        ("link file twin", DENIED),
    ];
    let kinds: Vec<_> = check(&host(&w, "", SCRATCH), &rows).denials.iter().map(|denial| denial.kind).collect();
    assert_eq!(kinds, [[DenialKind::NotGranted; 4].as_slice(), &[DenialKind::UnsafeLink; 2]].concat());
    assert_eq!(w.records("denied").iter().filter(|record| record["capability"] == "scratch").count(), 6);
}

#[test]
fn a_scratch_directory_is_held_to_its_limits_until_a_file_is_closed() {
    let w = World::new();
    let host = host(&w, "", "scratch = true\nlimits = { scratch_size = 10, scratch_entries = 2 }");
    check(
        &host,
        &[
            ("open a flags=write,create into=1", "file"),
            ("write fd=1 text=x times=10", "10"),
            ("write fd=1 text=x offset=10", QUOTA),
            ("write fd=1 text=x offset=18446744073709551615", QUOTA),
            ("set_size fd=1 n=11", QUOTA),
            ("unlink a", OK),
            ("put b x", QUOTA),
            ("mkdir c", QUOTA),
            ("close fd=1", "true"),
            ("std_write /tmp/b x times=10", OK),
            ("std_write /tmp/b y times=10", OK),
            ("mkdir c", OK),
        ],
    );
    let policy = format!(
        "[tools.visit]\ncomponent = {:?}\nscratch = true\nstate = true\nvars = ['customer']",
        guest("stateful")
    );
    let visit = |size: u32| {
        let builder = w.builder(&format!("conversation.vars = ['customer']\n{policy}\nlimits.scratch_size = {size}"));
        let store = toolmoat_core::conversation::LocalStore::new(Some(w.home.join("state")));
        let host = builder.unwrap().conversation_store(store).build().unwrap();
        host.conversation(toolmoat::Conversation::new("a").var("customer", "ada"))
            .unwrap()
            .call_blocking("visit", json!({}))
    };
    visit(5).is(Status::Ok).says("ada 1");
    visit(4).limited(LimitKind::Scratch).says("`scratch_size`");
}

#[test]
fn a_scratch_directory_never_stands_in_front_of_the_workspace() {
    let w = World::new();
    let rows = [
        ("std_write /tmp/a private", OK),
        ("std_read notes.md", "plain notes\n"),
        (&format!("std_read {}/notes.md", w.ws.display()), "plain notes\n"),
        ("std_rename /tmp/a out/a", "!CrossesDevices"),
        ("std_rename out /tmp/out", "!CrossesDevices"),
        ("std_copy /tmp/a out/a", "7"),
    ];
    check(&host(&w, "", "scratch = true\nread = ['.']\nwrite = ['out']"), &rows);
    assert_eq!((text(&w, "out/a").as_str(), w.ws.join("tmp").exists()), ("private", false));

    let rows = [("std_create_dir_all tmp", OK), ("std_write tmp/kept here", OK), ("std_write /.toolmoat-tmp/a b", OK)];
    check(&host(&w, "", "scratch = true\nwrite = ['.']"), &rows);
    assert_eq!((text(&w, "tmp/kept").as_str(), w.ws.join(".toolmoat-tmp").exists()), ("here", false));
    for (grant, found) in [("read = ['.']", "here"), ("read = ['tmp/kept']", "here"), ("read = ['out']", "!NotFound")] {
        check(&host(&w, "", &format!("{SCRATCH}\n{grant}")), &[("std_read tmp/kept", found)]);
    }
}
