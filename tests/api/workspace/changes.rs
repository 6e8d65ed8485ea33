//! What a guest can change, on every route that writes.

use super::*;

/// `mine` is a writable file and `my-dir` a writable directory, both in `out`.
const CREATING: [&str; 7] = [
    "put PATH x",
    "open PATH flags=create,exclusive",
    "mkdir PATH",
    "symlink PATH .",
    "link out/mine PATH",
    "rename out/mine PATH",
    "rename out/my-dir PATH",
];
const CHANGING: [&str; 8] = [
    "put PATH x",
    "open PATH flags=write",
    "open PATH flags=truncate",
    "touch PATH",
    "unlink PATH",
    "rename PATH out/copy",
    "rename out/mine PATH",
    "link PATH out/copy",
];

#[track_caller]
fn all_denied(w: &World, host: &Host, routes: &[&str], paths: &[&str]) {
    w.put("out/mine", "mine");
    w.put("out/my-dir/file", "mine");
    for path in paths {
        let lines: Vec<_> = routes.iter().map(|route| route.replace("PATH", path)).collect();
        check(host, &lines.iter().map(|line| (line.as_str(), DENIED)).collect::<Vec<_>>());
        check(host, &[(&format!("replace {path} x"), "!denied")]);
    }
    assert_eq!(targets(w, "effect"), [""; 0]);
}

#[test]
fn guarded_names_cannot_be_created_in_any_spelling() {
    let w = World::new();
    w.put(".github/README.md", "");
    let host = host(&w, "protect = ['r\u{e9}gles']", EVERYTHING);
    let names = [".env", "out/.ENV", "out/.Git", ".MCP.json", ".github/Workflows", "RE\u{301}GLES", ".git/hooks/x"];
    all_denied(&w, &host, &CREATING, &names);
    check(&host, &[("put out/.mcp.json x", OK), ("put regles x", OK), ("mkdir .github/templates", OK)]);
}

#[test]
fn what_is_guarded_or_only_readable_cannot_be_changed() {
    let w = World::new();
    let paths = ["out/.env", "out/.git/config", "out/Makefile", "notes.md", "../ws-other/private.txt"];
    paths.iter().for_each(|path| drop(w.put(path, "old")));
    let host = host(&w, "protect = ['Makefile']", "read = ['.']\nwrite = ['out']");
    all_denied(&w, &host, &CHANGING, &paths);
    all_denied(&w, &host, &CREATING, &["new", "out/../new", "../ws-other/new"]);
    let rows = [
        ("open notes.md flags=read into=1", "file"),
        ("set_times fd=1", DENIED),
        ("set_times fd=0", DENIED),
        ("rmdir out/.git", DENIED),
        ("cat out/Makefile", "old"),
    ];
    check(&host, &rows);
    assert!(paths.iter().all(|path| text(&w, path) == "old"));
}

#[test]
fn a_write_through_a_link_is_judged_where_it_lands() {
    let w = World::new();
    w.put(".git/config", "old");
    link(&w, "away", w.outside.join("new"));
    link(&w, "config", ".git/config");
    link(&w, "secret", ".env");
    link(&w, "report", "out/report");
    let host = host(&w, "", EVERYTHING);
    all_denied(&w, &host, &["put PATH x", "touch PATH", "link PATH out/copy"], &["away", "config", "secret"]);
    check(&host, &[("put report x", OK), ("unlink config", OK), ("unlink away", OK)]);
    assert!(!w.outside.join("new").exists() && !w.ws.join(".env").exists());
    assert_eq!((text(&w, "out/report"), text(&w, ".git/config")), ("x".into(), "old".into()));
}

#[test]
fn a_directory_moves_only_if_all_that_it_holds_may() {
    let w = World::new();
    for path in ["app/deep/er/.env", "vendor/.git/config", "ci/workflows/run.yml", "keys/a.txt", "plain/deep/a"] {
        w.put(path, "");
    }
    link(&w, "plain/deep/notes", "../../notes.md");
    let rows = [
        ("rename app app2", DENIED),
        ("rename vendor vendor2", DENIED),
        ("rename ci .github", DENIED),
        ("rename ci ci2", OK),
        ("rename keys private", DENIED),
        ("rename keys public", OK),
        ("rename plain/deep deep", DENIED),
        ("rename plain/deep out/deep", OK),
        ("cat out/deep/notes", "plain notes\n"),
    ];
    check(&host(&w, "hide = ['/private/*.txt']", EVERYTHING), &rows).lacks(".env");
}

#[test]
fn a_handle_does_not_follow_its_directory_to_where_other_rules_hold() {
    let w = World::new();
    let rows =
        [("open out flags=directory into=1", "dir"), ("rename out .github", OK), ("mkdir workflows at=1", ABSENT)];
    check(&host(&w, "", EVERYTHING), &rows);
    assert!(!w.ws.join(".github/workflows").exists());
}

#[test]
fn a_guest_makes_only_links_that_stay_in_its_view() {
    let w = World::new();
    w.put("ci/workflows/run.yml", "");
    let rows = [
        ("symlink out/a ../notes.md", OK),
        ("symlink out/b absent", OK),
        ("symlink out/c ../../ws-other", DENIED),
        (&format!("symlink out/c {}", w.outside.display()), DENIED),
        ("symlink out/c ../.env", DENIED),
        ("symlink c later/..", DENIED),
        ("rename out/a a", DENIED),
        ("rename out/a ci/a", OK),
        ("symlink .github ci", DENIED),
        ("symlink hub ci", OK),
        ("rename hub .github", DENIED),
        ("link hub .github follow=false", "!unsupported"),
    ];
    check(&host(&w, "", EVERYTHING), &rows);
}

#[test]
fn no_write_in_place_goes_through_a_file_with_several_names() {
    let w = World::new();
    fs::hard_link(w.outside.join("private.txt"), w.ws.join("twin")).unwrap();
    let rows = [
        ("put twin x", DENIED),
        ("open twin flags=write", DENIED),
        ("touch twin", DENIED),
        ("replace twin new", OK),
        ("open twin flags=write into=1", "file"),
        ("write fd=1 text=N", "1"),
        ("link twin triplet", OK),
        ("write fd=1 text=x", DENIED),
        ("write_stream fd=1 text=x", DENIED),
        ("set_size fd=1 n=0", DENIED),
        ("cat triplet", "New"),
    ];
    check(&host(&w, "", EVERYTHING), &rows);
    assert_eq!(text(&w, "../ws-other/private.txt"), w.canary);
}

#[test]
fn files_are_written_as_wasi_says_and_each_change_is_logged() {
    let w = World::new();
    let rows = [
        ("open made/here/a flags=read,write,create,exclusive into=1", "file"),
        ("open made/here/a flags=write,create,exclusive", "!exist"),
        ("open made/here/b flags=write", ABSENT),
        ("write_stream fd=1 text=hello", OK),
        ("write fd=1 text=J", "1"),
        ("write_stream fd=1 text=!!", OK),
        ("write_stream fd=1 text=y offset=4", OK),
        ("set_size fd=1 n=6", OK),
        ("sync fd=1", OK),
        ("read_stream fd=1", "Jelly!"),
        ("rename made/here/a made/here/b", OK),
        ("touch made/here/b n=1000", OK),
        ("rmdir made/here/b", "!not-directory"),
        ("unlink made/here", "!is-directory"),
    ];
    check(&host(&w, "", "write = ['made/here/']"), &rows);
    let modified = fs::metadata(w.ws.join("made/here/b")).unwrap().modified().unwrap();
    assert_eq!(modified.duration_since(std::time::UNIX_EPOCH).unwrap().as_secs(), 1000);
    assert_eq!(targets(&w, "effect"), ["made/here", "made/here/a", "made/here/a", "made/here/b", "made/here/b"]);
    assert_eq!(w.records("effect")[0]["rule"], r#"write = ["made/here/"]"#);
}
