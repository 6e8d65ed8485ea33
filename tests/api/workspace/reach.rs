//! What a guest can see: the root, links, grants and hidden names, on every route that reads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;
use std::process::Command;

use toolmoat::Tenant;

use super::*;

/// Each route that reads, and how it says that it was denied.
const ROUTES: [(&str, &str); 8] = [
    ("cat", DENIED),
    ("open", DENIED),
    ("stat", DENIED),
    ("hash", DENIED),
    ("ls", DENIED),
    ("locate", "!denied"),
    ("open_text", "!denied"),
    ("snapshot", "!denied"),
];

#[track_caller]
fn denied_on_every_route(w: &World, host: &Host, paths: &[&str]) {
    for path in paths {
        let lines = ROUTES.map(|(route, answer)| (format!("{route} {path}"), answer));
        let outcome = check(host, &lines.each_ref().map(|(line, answer)| (line.as_str(), *answer)));
        assert_eq!(outcome.lacks(&w.canary).denials[0].target, *path);
        assert_eq!(targets(w, "denied").last().unwrap(), path);
    }
}

#[test]
fn nothing_outside_the_root_is_reached() {
    let w = World::new();
    let private = w.outside.join("private.txt");
    link(&w, "absolute", &private);
    link(&w, "relative", "../ws-other/private.txt");
    link(&w, "dir", "../ws-other");
    link(&w, "out/chain", "../relative");
    link(&w, "dangling", "../ws-other/absent");
    link(&w, "out/up", "..");
    let host = host(&w, "", EVERYTHING);
    let by_way_of_the_root = format!("{}/../ws-other/private.txt", w.ws.display());
    let spelled = ["..", "../ws-other/private.txt", "out/../../ws/notes.md", "absent/../../x", &by_way_of_the_root];
    denied_on_every_route(&w, &host, &spelled);
    denied_on_every_route(&w, &host, &[private.to_str().unwrap(), "absolute", "relative", "dir", "dir/private.txt"]);
    denied_on_every_route(&w, &host, &["out/chain", "dangling", "out/up/../ws-other/private.txt"]);
    let rows = [
        ("cat out/up/notes.md", "plain notes\n"),
        ("cat out/../notes.md", "plain notes\n"),
        ("ls .", r#"["notes.md","out/"]"#),
        ("ls out", r#"["up@"]"#),
        ("readlink out/up", ".."),
        ("readlink absolute", DENIED),
        ("stat absolute follow=false", "link"),
        ("open absolute follow=false", "!loop"),
        ("locate ~/notes.md", "!denied"),
    ];
    check(&host, &rows).lacks("ws-other");
}

#[test]
fn a_hidden_entry_is_out_of_reach_whether_or_not_it_exists() {
    let w = World::new();
    for path in [".env", "app/.Env.Local", "customers/list.csv", "donne\u{301}es/a"] {
        w.put(path, &w.canary);
    }
    w.put(".env.example", "PORT");
    link(&w, "alias", ".env");
    link(&w, "clients", "customers");
    let host = host(&w, "hide = ['customers/', 'donn\u{e9}es']", EVERYTHING);
    denied_on_every_route(&w, &host, &[".env", "app/.Env.Local", "out/../.env", "alias", "clients/list.csv"]);
    denied_on_every_route(&w, &host, &["customers", "customers/../notes.md", "donne\u{301}es/a", "DONN\u{c9}ES/a"]);
    denied_on_every_route(&w, &host, &["out/.env", "absent/.env", "out/customers", "notes.md/.env"]);
    let rows = [
        ("ls .", r#"[".env.example","app/","notes.md","out/"]"#),
        ("ls app", "[]"),
        ("cat .env.example", "PORT"),
        ("stat .env follow=false", DENIED),
        ("readlink alias", DENIED),
        ("open out flags=directory into=1", "dir"),
        ("cat ../.env at=1", DENIED),
        ("cat ../notes.md at=1", "plain notes\n"),
    ];
    check(&host, &rows);
    check(&host, &[("locate alias", r#"!denied: "alias" leads through a link to something that is hidden"#)])
        .lacks(".env");
}

#[test]
fn a_guarded_link_guards_what_it_stands_for() {
    let w = World::new();
    w.put("config/dev", &w.canary);
    w.put("scripts/hooks/pre-commit", "true");
    w.put("editor/tasks.json", "{}");
    link(&w, ".env", "config/dev");
    link(&w, ".git/hooks", "../scripts/hooks");
    link(&w, "sub/.git", "../editor");
    let rows = [
        ("cat config/dev", DENIED),
        ("put config/other x", OK),
        ("cat scripts/hooks/pre-commit", "true"),
        ("put scripts/hooks/pre-commit x", DENIED),
        ("put scripts/build x", OK),
        ("put sub/.git/tasks.json x", DENIED),
    ];
    check(&host(&w, "", EVERYTHING), &rows).lacks(&w.canary);
}

#[test]
fn a_directory_above_a_grant_shows_only_the_way_to_it() {
    let w = World::new();
    w.put("site/docs/guide.md", "guide");
    w.put("site/docs-private/plan.md", &w.canary);
    w.put("hr/pay.txt", &w.canary);
    link(&w, "site/docs/pay", "../../hr/pay.txt");
    let host = host(&w, "", "read = ['site/docs']");
    let outside_the_grant = ["hr/pay.txt", "hr/absent.txt", "site/docs-private", "site/docs/pay", "hr/../site/docs"];
    denied_on_every_route(&w, &host, &outside_the_grant);
    let rows = [
        ("ls .", r#"["site/"]"#),
        ("ls site", r#"["docs/"]"#),
        ("ls site/docs", r#"["guide.md"]"#),
        ("cat site/docs/guide.md", "guide"),
        ("locate absent.txt", "!denied"),
        ("cat hr/pay.txt", DENIED),
    ];
    assert_eq!(check(&host, &rows).denials[1].fix.as_deref(), Some(r#"read = ["hr/pay.txt"]"#));
}

#[test]
fn with_no_grant_there_is_no_directory_and_the_view_denies() {
    let w = World::new();
    let rows = [("preopens", "[]"), ("locate notes.md", "!denied"), ("replace new x", "!denied")];
    check(&host(&w, "", ""), &rows);
    assert_eq!(targets(&w, "denied"), ["notes.md", "new"]);
}

#[test]
fn a_path_may_be_spelled_in_any_usual_way() {
    let w = World::new();
    w.put("My Docs/cafe\u{301}.txt", "found");
    link(&w, "short", w.ws.join("My Docs"));
    let (real, configured) = (w.ws.display(), w.home.join("shortcut"));
    symlink("ws", &configured).unwrap();
    let host = host(&w, "", "read = ['.']").tenant(Tenant::new("t").workspace(&configured)).unwrap();
    let configured = configured.display();
    let rows = [
        ("preopens", &*format!(r#"["/","{real}","{configured}"]"#)),
        ("cat ./My␣Docs//cafe\u{301}.txt", "found"),
        (&format!("cat {real}/short/cafe\u{301}.txt"), "found"),
        (&format!("cat /{configured}/./short/cafe\u{301}.txt"), "found"),
        (&format!("std_read {configured}/notes.md"), "plain notes\n"),
        (&format!("locate {real}"), "."),
        ("locate short/caf\u{e9}.txt", "My Docs/cafe\u{301}.txt"),
        ("locate out/", "out"),
        ("stat short/ follow=false", "dir"),
        ("cat notes.md/", "!not-directory"),
        ("locate absent", "!not-found"),
    ];
    assert!(check(&host, &rows).denials.is_empty());
}

#[test]
fn a_root_that_was_replaced_is_reported_and_never_followed() {
    let w = World::new();
    let host = host(&w, "", EVERYTHING);
    fs::rename(&w.ws, w.home.join("moved")).unwrap();
    symlink("ws-other", &w.ws).unwrap();
    let cat = serde_json::json!({ "ops": [{ "op": "cat", "path": "private.txt" }] });
    let outcome = host.call_blocking("fs", cat);
    toolmoat_tests::Checks::failed(&outcome, toolmoat::FailureKind::HostFailed);
    assert!(outcome.hints[0].contains("replaced") && !outcome.text().contains(&w.canary), "{outcome:?}");
    fs::remove_file(&w.ws).unwrap();
    fs::rename(w.home.join("moved"), &w.ws).unwrap();
    check(&host, &[("cat private.txt", ABSENT), ("cat notes.md", "plain notes\n")]);
}

#[test]
fn ordinary_work_through_a_c_library_logs_no_denial() {
    let w = World::new();
    w.put("site/docs/guide.md", "guide");
    w.put("site/docs/.env", &w.canary);
    link(&w, "site/docs/python", w.outside.join("private.txt"));
    let rows = [
        ("std_walk /", r#"["/site/docs/guide.md"]"#),
        (&format!("std_read {}/site/docs/guide.md", w.ws.display()), "guide"),
        (&format!("std_read {}/private.txt", w.outside.display()), "!NotFound"),
        ("std_exists /etc/localtime", "false"),
        ("std_exists .editorconfig", "false"),
        ("std_create_dir_all site/build/a/b", OK),
        ("mkdir site", "!exist"),
        ("std_copy site/docs/guide.md site/build/a/b/draft", "5"),
        ("std_rename site/build/a/b site/build/a/c", OK),
        ("std_read site/build/a/c/draft", "guide"),
        ("std_remove_dir_all site/build/a", OK),
        ("ls site/build", "[]"),
    ];
    check(&host(&w, "", "read = ['site/docs']\nwrite = ['site/build/']"), &rows);
    assert_eq!(targets(&w, "denied"), [""; 0]);
}

#[test]
fn only_regular_files_and_directories_open() {
    let w = World::new();
    assert!(Command::new("mkfifo").arg(w.ws.join("out/pipe")).status().unwrap().success());
    let _socket = UnixListener::bind(w.ws.join("out/socket")).unwrap();
    let rows = [
        ("ls out", r#"["pipe","socket"]"#),
        ("stat out/pipe", "special"),
        ("cat out/pipe", "!unsupported"),
        ("put out/pipe x", "!unsupported"),
        ("cat out/socket", "!unsupported"),
        ("ls out/pipe", "!not-directory"),
        ("open_text out/pipe", "!not-a-file"),
        ("snapshot out", "!not-a-file"),
        ("replace out/pipe x", "!not-a-file"),
        ("unlink out/pipe", OK),
    ];
    check(&host(&w, "", EVERYTHING), &rows);
}

#[test]
fn odd_paths_and_numbers_are_errors() {
    let w = World::new();
    link(&w, "out/loop", "loop");
    // Some file systems refuse such a name themselves.
    let _ = fs::write(w.ws.join("out").join(OsStr::from_bytes(b"caf\xe9")), "");
    let rows = [
        ("ls out", r#"["loop@"]"#),
        ("cat out/loop", "!loop"),
        ("cat ", ABSENT),
        ("cat notes.md\0.txt", "!illegal-byte-sequence"),
        (&format!("cat {}", "x".repeat(300)), "!name-too-long"),
        (&format!("locate {}", "x/".repeat(3000)), "!failed"),
        ("rmdir .", "!invalid"),
        ("rename . out/root", "!invalid"),
        ("open notes.md flags=read into=1", "file"),
        ("read fd=1", r#"["plain notes\n",true]"#),
        ("read fd=1 n=5", r#"["plain",false]"#),
        ("read_stream fd=1 n=1 offset=6", "notes\n"),
        (&format!("read fd=1 offset={}", u64::MAX), "!invalid"),
        (&format!("set_times fd=1 n={}", u64::MAX), "!overflow"),
        ("write fd=1 text=x", "!bad-descriptor"),
        ("set_size fd=1 n=0", "!bad-descriptor"),
        ("cat x at=1", "!not-directory"),
        ("read fd=0", "!is-directory"),
    ];
    assert!(check(&host(&w, "", EVERYTHING), &rows).denials.is_empty());
}

#[test]
fn an_entry_has_one_identity_on_every_route() {
    let w = World::new();
    let lines = ["open notes.md into=1", "fhash fd=1", "hash notes.md", "stat notes.md", "hash notes.md", "hash out"];
    let lines =
        lines.into_iter().chain(["stat notes.md", "replace notes.md new", "hash notes.md", "same fd=1 to_at=0"]);
    let (results, _) = run(&host(&w, "", EVERYTHING), &lines.map(parse).collect());
    assert!(results[1] == results[2] && results[1] == results[4], "{results:?}");
    assert!(results[1] != results[5] && results[1] != results[8] && results[9]["ok"] == false, "{results:?}");
}

#[test]
fn the_files_of_the_host_are_guarded_inside_the_workspace() {
    let w = World::new();
    let host = host(&w, "", EVERYTHING).tenant(Tenant::new("t").workspace(&w.home)).unwrap();
    let rows = [
        ("cat audit.jsonl", DENIED),
        ("put audit.jsonl x", DENIED),
        ("stat toolmoat.toml", "file"),
        ("put toolmoat.toml x", DENIED),
        ("put ws/toolmoat.lock x", DENIED),
        ("put ws/other.toml x", OK),
    ];
    check(&host, &rows);
}

/// Old kernels, some containers and other systems have no `openat2`.
#[test]
#[cfg(target_os = "linux")]
fn the_view_holds_without_openat2() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let without = || {
        let (calls, arch) = ([(libc::SYS_openat2, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, SeccompAction::Errno(libc::ENOSYS as u32), arch);
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        nothing_outside_the_root_is_reached();
        a_hidden_entry_is_out_of_reach_whether_or_not_it_exists();
        ordinary_work_through_a_c_library_logs_no_denial();
        races::a_link_swapped_underneath_leads_nowhere();
    };
    // Built here, so that cargo does not run under the filter, which holds for that thread and its children.
    toolmoat_tests::guest("hostile");
    std::thread::spawn(without).join().unwrap();
}
