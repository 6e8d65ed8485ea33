//! The handles and the bytes that one call may use.

use toolmoat::{LimitKind, Status};

use super::*;

#[test]
fn a_call_holds_no_more_handles_than_its_limit() {
    let w = World::new();
    let host = host(&w, "", "write = ['.']\nlimits.handles = 3");
    let rows = [
        ("open notes.md into=1", "file"),
        ("open out into=2", "dir"),
        ("list fd=2", "[]"),
        ("open_text notes.md into=3", r#"{"encoding":"UTF-8","size":12}"#),
        ("open notes.md", "!quota"),
        ("put new x", "!quota"),
        ("list fd=2", "!quota"),
        ("open_text notes.md", "!limit"),
        ("close fd=3", "true"),
        ("cat absent", ABSENT),
        ("cat notes.md", "plain notes\n"),
    ];
    // The second call starts afresh.
    for _ in 0..2 {
        check(&host, &rows);
    }
    assert!(!w.ws.join("new").exists());
}

#[test]
fn a_call_writes_no_more_bytes_than_its_limit() {
    let w = World::new();
    let host = host(&w, "", "write = ['.']\nlimits.write = '1KiB'");
    let rows = [
        ("replace a x times=1025", "!limit"),
        ("replace a x times=500", OK),
        ("open b flags=write,create into=1", "file"),
        ("set_size fd=1 n=525", "!quota"),
        ("write fd=1 text=x offset=524", "!quota"),
        (&format!("write fd=1 text=x offset={}", u64::MAX), "!quota"),
        ("write_stream fd=1 text=x times=524", OK),
        ("write_stream fd=1 text=x", "!quota"),
        ("set_size fd=1 n=0", OK),
        ("write fd=1 text=x", "!quota"),
    ];
    check(&host, &rows);
    check(&host, &[("put c x times=1024", OK)]);
}

#[test]
fn a_file_too_large_to_read_whole_is_still_read_as_text() {
    let w = World::new();
    w.put("big", "line\n".repeat(1 << 20));
    let rows = [
        ("snapshot big", "!limit"),
        ("open_text big into=1", r#"{"encoding":"UTF-8","size":5242880}"#),
        ("skip_lines fd=1 n=1048575", "1048575"),
        ("read_text fd=1", "line\n"),
        ("read_text fd=1", ""),
    ];
    check(&host(&w, "", "read = ['.']\nlimits.memory = '16MiB'"), &rows);
}

#[test]
fn a_tool_that_fails_on_a_budget_ends_with_limit() {
    let w = World::new();
    let host = w.host("[tools.files]\ncomponent = 'builtin:files'\nwrite = ['.']\nlimits.write = '1KiB'");
    let write = |size| host.call_blocking("write_file", json!({ "path": "notes.md", "content": "x".repeat(size) }));
    write(1025).limited(LimitKind::Write);
    assert_eq!(text(&w, "notes.md"), "plain notes\n");
    write(1024).is(Status::Ok);
}
