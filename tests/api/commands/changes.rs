//! A command changes the workspace only through the view, whatever runs beside it.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use toolmoat::{DenialKind, Outcome, Status};
use toolmoat_tests::{Checks, World};

use super::{SHELL, bash, host};

const EVERYTHING: &str = "write = ['.']";

fn denied(outcome: &Outcome) -> Vec<(&str, DenialKind)> {
    outcome.denials.iter().map(|denial| (denial.target.as_str(), denial.kind)).collect()
}

#[test]
fn a_guarded_name_never_appears_and_each_attempt_is_logged_and_told() {
    let world = World::new();
    world.put("a/.env", &world.canary);
    let script = "echo made > a/new; echo {} > .mcp.json; mv a/new .envrc; mkdir -p x/workflows; ln -s x .github
        ln -s x fine; mv a b; ln a/.env copy; touch new.pem; mkdir x/.git; cat a/new";
    let outcome = bash(&host(&world, SHELL, EVERYTHING), script);
    outcome.is(Status::Ok).says("the sandbox refused this: \".mcp.json\" is protected");
    assert_eq!(outcome.data()["stdout"], "made\n");
    let expected = [
        (".mcp.json", DenialKind::Protected),
        (".envrc", DenialKind::Protected),
        (".github", DenialKind::UnsafeLink),
        ("a", DenialKind::Hidden),
        ("a/.env", DenialKind::Hidden),
        ("new.pem", DenialKind::Hidden),
        ("x/.git", DenialKind::Protected),
    ];
    assert_eq!(denied(&outcome), expected);
    assert_eq!((world.records("denied").len(), world.records("effect").len()), (expected.len(), 1));
    let mut names: Vec<_> = fs::read_dir(&world.ws).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["a", "fine", "notes.md", "out", "x"]);
}

#[test]
fn a_change_beyond_the_grant_is_denied_with_the_line_that_would_allow_it() {
    let world = World::new();
    let outside = world.outside.join("new");
    let script = format!("touch out/a ~/b c {}; rm -f absent .git/absent; mkdir -p $PWD/out/d", outside.display());
    let outcome = bash(&host(&world, SHELL, "write = ['out']"), &script);
    let expected = [("c", DenialKind::NotGranted), (outside.to_str().unwrap(), DenialKind::OutsideWorkspace)];
    assert_eq!(denied(&outcome), expected);
    assert_eq!(outcome.denials[0].fix.as_deref(), Some("write = [\"c\"]"));
    assert!(world.ws.join("out/d").is_dir());
}

#[test]
fn a_flood_of_refusals_neither_ends_the_command_nor_hides_one_of_a_protected_name() {
    let world = World::new();
    let outcome = bash(&host(&world, SHELL, ""), "touch {1..300} 2>/dev/null; : > .envrc; echo on");
    outcome.is(Status::Ok).says("on\n").says("this: \".envrc\"");
    assert!(denied(&outcome).contains(&(".envrc", DenialKind::Protected)));
    assert_eq!(outcome.denials.len(), 42);
}

#[test]
fn modes_times_appending_and_named_pipes_work_as_they_do_unconfined() {
    let world = World::new();
    world.put(".env", "");
    let script =
        "set -e; umask 0; echo a > open; mkdir dir; umask 077; echo b >> open; : > own; cp own set; chmod 751 set
        touch -d @1000 set; truncate -s 3 open; cat open; mv -n own set || true; mkfifo pipe; echo c > pipe & cat pipe
        echo d > ~/d; mv ~/d d; cat d";
    let outcome = bash(&host(&world, SHELL, EVERYTHING), script);
    assert_eq!((&outcome.data()["stdout"], denied(&outcome)), (&"a\nbc\nd\n".into(), vec![]), "{outcome:?}");
    let found = ["open", "dir", "own", "set"].map(|name| fs::metadata(world.ws.join(name)).unwrap());
    assert_eq!(found.each_ref().map(|found| found.mode() & 0o777), [0o666, 0o777, 0o600, 0o751]);
    assert_eq!(found[3].mtime(), 1000);
}

#[test]
fn a_link_may_lead_to_a_program_but_to_nothing_else_outside() {
    let world = World::new();
    fs::hard_link(world.outside.join("private.txt"), world.ws.join("shared")).unwrap();
    symlink(world.outside.join("private.txt"), world.ws.join("way")).unwrap();
    let script = "ln -s /bin/sh sh; ln -s sh again; mv again moved; ./moved -c 'echo ran'
        ln -s ../ws-other/private.txt far; echo x >> shared; echo x >> way";
    let outcome = bash(&host(&world, SHELL, EVERYTHING), script);
    assert_eq!(outcome.data()["stdout"], "ran\n");
    assert_eq!(denied(&outcome)[..2], [("far", DenialKind::UnsafeLink), ("shared", DenialKind::UnsafeLink)]);
    assert_eq!(fs::read_to_string(world.outside.join("private.txt")).unwrap(), world.canary);
}

#[test]
fn a_program_that_was_just_built_runs_and_a_granted_directory_can_be_made_again() {
    let world = World::new();
    world.put(".env", &world.canary);
    let script = "set -e; rm -r out; mkdir out; cp /bin/cat out/cat; echo a > out/a; out/cat out/a
        printf '#!/bin/sh\\necho b' > out/b; chmod +x out/b; out/b; out/b; ls out";
    for grant in [EVERYTHING, "write = ['out']"] {
        assert_eq!(bash(&host(&world, SHELL, grant), script).text(), "a\nb\nb\na\nb\ncat\n");
    }
}

#[test]
fn a_hidden_file_reads_as_empty_only_under_a_rule_that_says_so() {
    let world = World::new();
    world.put(".env", &world.canary);
    let script = "cat .env && echo empty; cat .env.absent 2>&1 | grep -c 'No such'; echo x > .env";
    let stdout = |rules| bash(&host(&world, rules, EVERYTHING), script).data()["stdout"].clone();
    assert_eq!(stdout("[{ run = 'bash', subprocesses = true, hidden = 'empty' }]"), "empty\n1\n");
    assert_eq!(stdout(SHELL), "1\n");
    assert_eq!(fs::read_to_string(world.ws.join(".env")).unwrap(), world.canary);
}

#[test]
fn a_command_that_locks_the_root_holds_up_no_change() {
    let world = World::new();
    assert_eq!(bash(&host(&world, SHELL, "write = ['out']"), "flock . touch out/a out/b; ls out").text(), "a\nb\n");
}

#[test]
fn a_thread_that_changes_the_path_during_the_call_gains_nothing() {
    let world = World::new();
    world.put(".env", &world.canary);
    world.put(
        "race.py",
        r#"
import ctypes, os, threading
libc, path, done = ctypes.CDLL(None), ctypes.create_string_buffer(4096), False
def flip(names):
    while not done:
        for name in names:
            ctypes.memmove(path, name + b"\0", len(name) + 1)
for names, flags in [([b"fine", b".envrc", os.environb[b"TMPDIR"] + b"/a"], os.O_CREAT | os.O_WRONLY), ([b"notes.md", b".env", b"/dev/null"], 0)]:
    done, texts = False, set()
    thread = threading.Thread(target=flip, args=[names])
    thread.start()
    for name in names * 500:
        ctypes.memmove(path, name + b"\0", len(name) + 1)
        if (fd := libc.open(path, flags, 0o644)) >= 0:
            texts.add(b"" if flags else os.read(fd, 99))
            os.close(fd)
    done = True
    thread.join()
print(texts)
"#,
    );
    let outcome = bash(&host(&world, SHELL, "write = ['.']\nlimits.timeout = '2m'"), "/usr/bin/python3 -IS race.py");
    outcome.is(Status::Ok).says("plain notes").lacks(&world.canary);
    assert_eq!(["fine", ".envrc"].map(|name| world.ws.join(name).exists()), [true, false]);
}
