//! Each form of rule, and what is logged.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::json;
use toolmoat::{Call, Cancel, DenialKind, FailureKind, LimitKind, Status};
use toolmoat_tests::{Checks, World};

use super::{SHELL, bash, has_namespaces, host, run};

#[test]
fn only_a_granted_command_runs_and_both_kinds_are_logged() {
    let world = World::new();
    let host = host(&world, r#"["echo", { run = "cat notes.md", exact = true }]"#, "");
    assert_eq!(run(&host, &["echo", "a; ls", "$HOME", "*"]).data()["stdout"], "a; ls $HOME *\n");
    assert_eq!(run(&host, &["cat", "notes.md"]).text(), "plain notes\n");
    run(&host, &["cat", "notes.md", "out"]).denied(DenialKind::NotGranted).says("no further arguments");
    run(&host, &[]).is(Status::Error).says("`argv`");

    let effects = world.records("effect");
    assert_eq!([&effects[1]["target"], &effects[1]["rule"]], ["cat notes.md"; 2]);
    let layers = effects[1]["layers"].as_array().unwrap();
    assert_eq!(layers[..2], ["landlock", "seccomp"]);
    assert_eq!(layers.contains(&json!("mount-namespace")), has_namespaces());
    assert_eq!((effects.len(), world.records("denied").len()), (2, 1));
}

#[test]
fn a_program_never_comes_from_the_workspace() {
    let world = World::new();
    fs::copy("/bin/echo", world.ws.join("tool")).unwrap();
    std::os::unix::fs::symlink("/bin/echo", world.ws.join("link")).unwrap();
    let [tool, link] = ["tool", "link"].map(|name| world.ws.join(name).to_str().unwrap().to_owned());
    let rules = format!(r#"["./tool", {tool:?}, {link:?}, "tool", {{ run = "env ./tool", subprocesses = true }}]"#);
    let host = host(&world, &rules, "");
    for name in ["./tool", &tool] {
        run(&host, &[name]).is(Status::Denied).says("from the workspace");
    }
    for name in ["tool", &link] {
        run(&host, &[name]).is(Status::Error).says("not installed");
    }
    assert_eq!(run(&host, &["env", "./tool", "ran"]).text(), "ran\n");
}

#[test]
fn uses_write_and_env_belong_to_their_rule_alone() {
    let world = World::new();
    let rules =
        r#"["sh", { run = "bash", uses = ["ws-other"], write = ["made/here/"], env = { NOTE = "set", LANG = "C" } }]"#;
    let host = host(&world, rules, "");
    let script = "read -r line < ../ws-other/private.txt; echo x > made/here/$0; echo \"$line|$NOTE|$LANG\"";
    assert_eq!(bash(&host, script).data()["stdout"], format!("{}|set|C\n", world.canary));
    assert_eq!(run(&host, &["sh", "-c", script]).data()["stdout"], "||C.UTF-8\n");
    assert!(world.ws.join("made/here/bash").exists() && !world.ws.join("made/here/sh").exists());
}

#[test]
fn stdin_and_cwd_are_passed_on_inside_the_view() {
    let world = World::new();
    world.put("a b/é.txt", "inner ");
    world.put(".ssh/é.txt", &world.canary);
    let host = host(&world, r#"["cat"]"#, "");
    let call = |cwd: &str| {
        host.call_blocking("run_command", json!({ "argv": ["cat", "é.txt", "-"], "cwd": cwd, "stdin": "fed" }))
    };
    for cwd in ["a b", "out/../a b/", world.ws.join("a b").to_str().unwrap()] {
        assert_eq!(call(cwd).text(), "inner fed");
    }
    for cwd in ["..", "/", ".ssh"] {
        call(cwd).is(Status::Denied).lacks(&world.canary);
    }
    for cwd in ["absent", "notes.md"] {
        call(cwd).is(Status::Error).says(cwd);
    }
}

#[test]
fn hidden_files_and_the_hosts_own_stay_unreadable_whenever_they_appear() {
    let world = World::new();
    let host = host(&world, r#"[{ run = "grep", uses = ["."] }]"#, "[workspace]\nhide = ['customers/']");
    let search = || run(&host, &["grep", "-rh", "-e", "canary", "-e", "plain", "-e", "call_id", ".", "../audit.jsonl"]);
    assert_eq!(search().data()["stdout"], "plain notes\n");
    for path in [".env", "new/deep/.ENV.local", "customers/list.txt"] {
        world.put(path, &world.canary);
    }
    assert_eq!(search().data()["stdout"], "plain notes\n");
}

#[test]
fn a_failure_that_looks_like_the_sandbox_names_the_key() {
    let world = World::new();
    let host = host(&world, r#"["env", "cat"]"#, "");
    let outside = world.outside.join("private.txt");
    for (argv, key) in [
        (&["env", "expr", "1"][..], Some("`subprocesses = true`")),
        (&["cat", outside.to_str().unwrap()], Some("`uses`")),
        (&["cat", "absent"], None),
    ] {
        let outcome = run(&host, argv);
        assert_ne!(outcome.data()["exit_code"], 0);
        assert_eq!(outcome.hints.len(), usize::from(key.is_some()), "{outcome:?}");
        assert!(key.is_none_or(|key| outcome.hints[0].contains(key)), "{outcome:?}");
    }
}

#[test]
fn a_timeout_returns_what_was_printed_and_a_rule_can_move_it() {
    let world = World::new();
    let rules = r#"["bash", { run = "sh", timeout = "1m" }, { run = "sleep", timeout = "50ms" }]"#;
    let host = host(&world, rules, "[limits]\ntimeout = '1s'");
    bash(&host, "echo so far; sleep 50").limited(LimitKind::Timeout).says("of 1s").says("so far");
    assert_eq!(run(&host, &["sh", "-c", "sleep 1.2; echo done"]).text(), "done\n");
    run(&host, &["sleep", "50"]).limited(LimitKind::Timeout).says("of 50ms");
}

#[test]
fn a_long_command_reports_progress_and_can_be_cancelled() {
    let world = World::new();
    let (cancel, reports) = (Cancel::new(), Arc::new(Mutex::new(Vec::new())));
    let (stop, seen, ready) = (cancel.clone(), reports.clone(), world.ws.join("out/ready"));
    let call = Call::new("run_command", json!({ "argv": ["bash", "-c", "mkdir out/ready; sleep 50"] }));
    let call = call.cancel_with(&cancel).on_progress(move |progress| {
        seen.lock().unwrap().push(progress.message.unwrap());
        if ready.exists() {
            stop.cancel();
        }
    });
    host(&world, SHELL, "write = ['out']").run_blocking(call).failed(FailureKind::Cancelled);
    assert!(reports.lock().unwrap()[0].starts_with("`bash` has run for"));
}

#[test]
fn a_limit_of_the_policy_ends_the_command() {
    let world = World::new();
    let host = host(&world, SHELL, "write = ['out']\n[limits]\nprocesses = 8\nfile_size = '4KiB'");
    bash(&host, "head -c 4096 /dev/zero > out/a & wait").is(Status::Ok);
    bash(&host, "exec head -c 5000 /dev/zero > out/a").limited(LimitKind::FileSize);
    bash(&host, "echo began; for _ in {1..12}; do sleep 20 & done; wait")
        .is(Status::Limit)
        .says("`processes`")
        .says("began");
}

#[test]
fn only_a_rule_that_says_so_runs_unconfined_and_the_log_tells() {
    let world = World::new();
    let host = host(&world, r#"["head", { run = "cat", unconfined = true }]"#, "");
    run(&host, &["head", "../ws-other/private.txt"]).is(Status::Ok).lacks(&world.canary);
    run(&host, &["cat", "../ws-other/private.txt"]).says(&world.canary);
    assert_eq!(world.records("effect")[1]["layers"], json!(["unconfined"]));
}

#[test]
fn a_failed_audit_write_starts_no_command() {
    let world = World::new();
    let policy = "[tools.command]\ncomponent = 'builtin:command'\nwrite = ['out']\ncommands = ['touch']";
    let sink = |record: &str| if record.contains("out/b") { Err(std::io::Error::other("disk full")) } else { Ok(()) };
    let host = world.builder(policy).unwrap().audit(sink).build().unwrap();
    run(&host, &["touch", "out/a"]).is(Status::Ok);
    run(&host, &["touch", "out/b"]).is(Status::Error).says("audit log");
    assert_eq!(["out/a", "out/b"].map(|path| world.ws.join(path).exists()), [true, false]);
}
