//! The atomic replace, and its versions.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn a_file_is_replaced_only_if_it_is_what_was_expected() {
    let w = World::new();
    let lines = [
        "snapshot notes.md",
        "replace notes.md a expected=absent",
        "replace new b expected=read",
        "replace notes.md c expected=read",
        "replace notes.md d expected=read",
        "replace new e expected=absent",
        "replace absent/new f",
        "replace out g",
    ];
    let (results, _) = run(&host(&w, "", EVERYTHING), &lines.map(parse).into_iter().collect());
    let cases: Vec<_> = results[1..].iter().map(|result| show(result).split(':').next().unwrap().to_owned()).collect();
    assert_eq!(cases, ["!changed", "!changed", OK, "!changed", OK, "!not-found", "!not-a-file"]);
    assert_eq!((text(&w, "notes.md"), text(&w, "new")), ("c".into(), "e".into()));
    assert_eq!(fs::read_dir(&w.ws).unwrap().count(), 3, "a draft was left behind");
}

#[test]
fn a_replaced_file_keeps_its_mode_and_the_links_to_it() {
    let w = World::new();
    link(&w, "alias", "run.sh");
    let host = host(&w, "", EVERYTHING);
    for (before, after) in [(0o755, 0o755), (0o600, 0o600), (0o666, 0o666), (0o4750, 0o750)] {
        let file = w.put("run.sh", "old");
        fs::set_permissions(&file, fs::Permissions::from_mode(before)).unwrap();
        check(&host, &[("replace alias new", OK), ("readlink alias", "run.sh"), ("cat run.sh", "new")]);
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o7777, after);
    }
}

#[test]
fn a_grant_of_one_file_is_enough_to_replace_it() {
    let w = World::new();
    check(&host(&w, "", "write = ['notes.md']"), &[("replace notes.md new", OK), ("replace other new", "!denied")]);
    assert_eq!(text(&w, "notes.md"), "new");
}

/// The disk is full for one thread alone, and only when data is flushed, which is when a full disk often shows.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_the_old_file_whole() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let w = World::new();
    let host = host(&w, "", EVERYTHING);
    check(&host, &[("replace notes.md old", OK)]);
    let full = move || {
        let (calls, arch) = ([(libc::SYS_fsync, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, SeccompAction::Errno(libc::ENOSPC as u32), arch);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        let rows = [("replace notes.md new", r#"!failed: "notes.md": the disk is full"#), ("cat notes.md", "old")];
        check(&host, &rows);
    };
    std::thread::spawn(full).join().unwrap();
    assert_eq!(fs::read_dir(&w.ws).unwrap().count(), 2, "a draft was left behind");
}
