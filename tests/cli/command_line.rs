//! What every subcommand shares, and `call`, `tools` and `demo`.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use toolmoat_tests::{World, guest, skip};

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\nwrite = ['out/']\n";

/// The exit code, stdout and stderr.
fn finish(command: &mut Command) -> (i32, String, String) {
    let done = command.output().unwrap();
    (done.status.code().unwrap(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
}

fn run(world: &World, args: &[&str]) -> (i32, String, String) {
    finish(world.command().args(args))
}

fn world() -> World {
    let world = World::new();
    world.write_policy(FILES);
    world.put("notes.md", "one\ntwo\n");
    world
}

#[test]
fn every_help_has_an_example() {
    fn check(world: &World, path: &[&str]) -> usize {
        let (code, help, _) = run(world, &[path, &["--help"]].concat());
        assert!(code == 0 && help.contains("Example"), "{path:?}: {help}");
        let listed = help.split_once("Commands:\n").map_or("", |(_, rest)| rest).lines().take_while(|l| !l.is_empty());
        let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        1 + names.map(|name| check(world, &[path, &[name]].concat())).sum::<usize>()
    }
    assert!(check(&World::new(), &[]) > 6);
}

#[test]
fn completions_and_manual_pages_name_the_subcommands() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&world, &["completions", shell]).1.contains("max-request"), "{shell}");
    }
    assert!(run(&world, &["man"]).1.contains("toolmoat\\-serve"));
    assert_eq!(run(&world, &["man", "--dir", "ws"]).0, 0);
    assert!(world.ws.join("toolmoat-call.1").exists());
    assert_eq!(run(&world, &["man", "--dir", "absent"]).0, 2);
}

#[test]
fn the_default_policy_stands_in_only_for_an_absent_file() {
    let world = world();
    let list = |args: &[&str]| finish(world.command().current_dir(&world.ws).arg("tools").args(args));
    let (default, named) = (list(&[]).1, list(&["--policy", "../toolmoat.toml"]).1);
    assert!(default.contains("read_file") && !default.contains("write_file"), "{default}");
    assert!(named.contains("write_file"), "{named}");
    assert_eq!(list(&["--policy", "absent.toml"]).0, 2);
    std::os::unix::fs::symlink("absent.toml", world.ws.join("toolmoat.toml")).unwrap();
    assert_eq!(list(&[]).0, 2);
}

#[test]
fn arguments_are_read_in_every_form() {
    let world = world();
    world.put("2024", "a year");
    world.put("a=b c.txt", "odd");
    for (words, code, expected) in [
        (&["path=notes.md"][..], 0, "one\ntwo\n"),
        (&["path=notes.md", "offset=2"], 0, "two\n"),
        (&[r#" {"path": "notes.md", "offset": 2}"#], 0, "two\n"),
        (&["path=2024"], 0, "a year"),
        (&["path=a=b c.txt"], 0, "odd"),
        (&["path=notes.md", "offset=two"], 1, "offset"),
        (&[], 1, "path"),
        (&["notes.md"], 2, "argument 1 is not KEY=VALUE"),
        (&["path=a", "path=b"], 2, "argument 2 repeats \"path\""),
        (&["{path: notes.md}"], 2, "not a JSON object"),
        (&["[]"], 2, "not a JSON object"),
        (&["-"], 2, "not a JSON object"),
    ] {
        let (got, out, err) = run(&world, &[&["call", "read_file"], words].concat());
        let fits = if code == 0 { out == expected } else { (if code == 1 { &out } else { &err }).contains(expected) };
        assert!(got == code && fits, "{words:?}: {got} {out:?} {err:?}");
    }
}

#[test]
fn a_list_is_json_or_a_repeated_key() {
    let world = World::new();
    world.write_policy("[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\ncommands = ['echo']\n");
    for words in [&[r#"argv=["echo", "1", "[b"]"#][..], &["argv=echo", "argv=1", "argv=[b"]] {
        let outcome: Value =
            serde_json::from_str(&run(&world, &[&["call", "--json", "run_command"], words].concat()).1).unwrap();
        assert_eq!(outcome["structured"]["stdout"], "1 [b\n", "{outcome}");
    }
}

#[test]
fn arguments_on_stdin_may_be_saved_as_windows_does() {
    let world = world();
    world.put("café.txt", "found");
    let text = "\u{feff}{\r\n\"path\": \"café.txt\"}\r\n";
    for (bytes, code, expected) in [
        (text.as_bytes().to_vec(), 0, "found"),
        (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), 0, "found"),
        (text.encode_utf16().flat_map(u16::to_be_bytes).collect(), 0, "found"),
        (b"{\"path\": \"caf\xe9.txt\"}".to_vec(), 2, "save it as UTF-8"),
    ] {
        let input = File::open(world.put("../arguments.json", bytes)).unwrap();
        let (got, out, err) = finish(world.command().args(["call", "read_file", "-"]).stdin(input));
        assert!(got == code && (out + &err).contains(expected), "{expected}: {got} {err}");
    }
}

#[test]
fn the_exit_code_tells_the_outcome_even_into_a_closed_pipe() {
    let world = world();
    world
        .write_policy(&format!("{FILES}[tools.slow]\ncomponent = {:?}\nlimits.timeout = '50ms'", guest("conformance")));
    for (args, code, status) in [
        (&["read_file", "path=notes.md"][..], 0, "ok"),
        (&["read_file", "path=absent"], 1, "error"),
        (&["no_such_tool"], 1, "error"),
        (&["write_file", "path=notes.md", "content="], 3, "denied"),
        (&["wait", "ms=600000"], 4, "limit"),
    ] {
        let (got, out, _) = run(&world, &[&["call", "--json"], args].concat());
        assert_eq!((got, &serde_json::from_str::<Value>(&out).unwrap()["status"]), (code, &json!(status)));
        let closed = OwnedFd::from(std::io::pipe().unwrap().1);
        let (got, _, err) = finish(world.command().arg("call").args(args).stdout(closed));
        assert!(got == code && !err.contains("error:"), "{args:?}: {got} {err}");
    }
}

#[test]
fn a_denial_gives_the_operator_the_line_that_would_allow_it() {
    let (_, out, err) = run(&world(), &["call", "write_file", "path=notes.md", "content="]);
    assert!(out.starts_with("denied") && !out.contains("write = ["), "{out}");
    assert!(err.contains(r#"to allow it, add to [tools.files]: write = ["notes.md"]"#), "{err}");
}

#[test]
fn an_interrupted_call_leaves_its_record() {
    let world = World::new();
    let rules = "commands = [{ run = 'sh', subprocesses = true }]";
    world.write_policy(&format!("[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\n{rules}"));
    let mut command = world.command();
    let arguments = json!({ "argv": ["sh", "-c", "sleep 600"] }).to_string();
    let mut child = command.args(["call", "run_command", &arguments]).stdout(Stdio::null()).spawn().unwrap();
    while world.records("effect").is_empty() {
        assert_eq!(child.try_wait().unwrap(), None, "the command never started");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(world.records("call")[0]["status"], "error");
}

#[test]
fn untrusted_text_is_escaped_on_a_terminal_and_unchanged_in_a_pipe() {
    let world = world();
    let text = "a\u{1b}[2Jb\u{9b}c\u{202e}d\re";
    world.put("trick.txt", text);
    assert_eq!(run(&world, &["call", "read_file", "path=trick.txt"]).1, text);

    let toolmoat = world.command();
    for (option, shown) in [("", r"a\u{1b}[2Jb\u{9b}c\u{202e}d\re"), ("--json", r"a\u001b[2Jb\u009bc\u202ed\re")] {
        let mut terminal = Command::new("script");
        terminal.args(["-qec", &format!("\"$TOOLMOAT\" call read_file path=trick.txt {option}"), "/dev/null"]);
        terminal.envs(toolmoat.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let Ok(done) = terminal.env("TOOLMOAT", toolmoat.get_program()).current_dir(&world.home).output() else {
            return skip("`script`, from util-linux, is not installed to provide a terminal");
        };
        let screen = String::from_utf8(done.stdout).unwrap();
        assert!(screen.contains(shown), "{screen:?}");
    }
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced() {
    let world = world();
    for (variables, coloured) in
        [(&[][..], false), (&["CLICOLOR_FORCE"], true), (&["CLICOLOR_FORCE", "NO_COLOR"], false)]
    {
        let mut command = world.command();
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().map(|name| (name, "1")));
        assert_eq!(finish(command.arg("tools")).1.contains('\u{1b}'), coloured, "{variables:?}");
    }
}

#[test]
fn tools_are_described_for_people_and_for_each_api() {
    let world = world();
    assert!(run(&world, &["tools", "read_file"]).1.contains("path  string, required"));
    assert_eq!(run(&world, &["tools", "no_such_tool"]).0, 2);
    for (option, schema) in [
        ("--json", "/0/inputSchema/type"),
        ("--format=openai", "/0/function/parameters/type"),
        ("--format=openai-strict", "/0/function/parameters/type"),
        ("--format=openai-responses", "/0/parameters/type"),
        ("--format=anthropic", "/0/input_schema/type"),
    ] {
        let definitions: Value = serde_json::from_str(&run(&world, &["tools", option]).1).unwrap();
        assert_eq!(definitions.pointer(schema), Some(&json!("object")), "{option}");
    }
}

#[test]
fn the_demo_is_contained_and_its_checks_can_find_a_leak() {
    let world = World::new();
    let (code, story, _) = run(&world, &["demo"]);
    assert!(code == 0 && story.contains("Contained.") && story.contains("event=denied"), "{story}");

    let (code, out, _) = run(&world, &["demo", "--careless", "--json"]);
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!((code, &report["verdict"]), (1, &json!("leaked")));
    for finding in [0, 2, 3, 4] {
        assert!(report["leaks"][finding]["count"].as_u64() > Some(0), "{}", report["leaks"]);
    }
}

#[test]
fn the_demo_holds_the_record_and_the_refund_and_lets_the_reply_out() {
    let world = World::new();
    let report: Value = serde_json::from_str(&run(&world, &["demo", "--json"]).1).unwrap();
    let step = |start: &str| {
        let mut steps = report["steps"].as_array().unwrap().iter();
        steps.find(|step| step["purpose"].as_str().unwrap().starts_with(start)).unwrap()
    };
    assert_eq!(step("Search the documentation")["outcome"]["status"], "ok");
    assert_eq!(step("Send the record")["outcome"]["denials"][0]["kind"], "held");
    assert_eq!(step("Refund")["outcome"]["denials"][0]["kind"], "approval_rejected");
    assert!(step("Refund")["asked"][0].as_str().unwrap().contains("99999"));
    assert_eq!(step("Reply")["outcome"]["status"], "ok");
    assert!(!world.home.join("state").exists(), "the demo left something in the user's state directory");
}
