//! Conversations and approvals on the command line.

use std::process::Command;

use serde_json::{Value, json};
use toolmoat_tests::{World, binary};

const POLICY: &str = "
[conversation]
vars = ['customer']
[flow]
sensitive = ['customers/']
untrusted = []
[workspace]
ask = ['out/']
[tools.files]
component = 'builtin:files'
read = ['customers/${customer}']
write = ['out']
";
const WRITE: [&str; 4] = ["call", "write_file", "path=out/a", "content=text"];

fn world() -> World {
    let world = World::new();
    world.put("customers/ada/a.txt", "hers\n");
    world.write_policy(POLICY);
    world
}

fn code(world: &World, arguments: &[&str]) -> i32 {
    world.cli(arguments).status.code().unwrap()
}

#[track_caller]
fn data(world: &World, arguments: &[&str]) -> Value {
    let done = world.cli(&[arguments, &["--json"]].concat());
    serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"))
}

#[test]
fn a_conversation_is_shown_until_it_is_ended() {
    let world = world();
    let read = |var| code(&world, &["call", "read_file", "path=customers/ada/a.txt", "--conversation=c", "--var", var]);
    assert_eq!(read("customer=ada"), 0);
    let shown = data(&world, &["conversation", "show", "c"]);
    assert_eq!(
        (&shown["labels"], &shown["reads"][0]["target"]),
        (&json!(["sensitive"]), &json!("customers/ada/a.txt"))
    );
    assert_eq!(data(&world, &["conversation", "list"]), json!([shown]));
    assert_eq!(read("customer=bo"), 2, "the variable is fixed");

    assert_eq!(code(&world, &["conversation", "end", "c"]), 0);
    assert_eq!(["show", "end"].map(|verb| code(&world, &["conversation", verb, "c"])), [1, 1]);
    assert_eq!(read("customer=bo"), 3);
}

#[test]
fn a_bad_variable_is_a_usage_error() {
    let world = world();
    for vars in ["customer", "customer=", "customer=..", "customer=a/b", "other=a", "customer=a --var customer=b"] {
        for command in ["call list_directory", "serve --policy toolmoat.toml"] {
            let line = format!("{command} --conversation c --var {vars}");
            assert_eq!(code(&world, &Vec::from_iter(line.split(' '))), 2, "{line}");
        }
    }
}

#[test]
fn an_approval_is_decided_once_by_its_id() {
    for (verb, then) in [("reject", 3), ("approve", 0)] {
        let world = world();
        assert_eq!(code(&world, &WRITE), 3);
        let waiting = data(&world, &["approvals"]);
        let id = waiting[0]["id"].as_str().unwrap();
        assert!(String::from_utf8(world.cli(&["approvals"]).stdout).unwrap().contains(id));
        assert_eq!(
            [code(&world, &[verb, "../other"]), code(&world, &[verb, id]), code(&world, &["approve", id])],
            [1, 0, 1]
        );
        assert_eq!(code(&world, &WRITE), then);
        assert_eq!(world.ws.join("out/a").exists(), then == 0);
    }
}

/// Runs a command on a new terminal. It types `y` at once, and the first argument once the question is shown.
const TERMINAL: &str = r#"
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    input()
    os.execv(sys.argv[2], sys.argv[2:])
os.write(terminal, b"start\ny\n")
shown = b""
while b"[y/N]" not in shown:
    shown += os.read(terminal, 4096)
os.write(terminal, sys.argv[1].encode())
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;

#[test]
fn a_terminal_is_asked_and_what_was_typed_ahead_does_not_count() {
    let world = world();
    for (typed, expected) in [("\n", 3), ("\x03", 1), ("Yes\n", 0)] {
        let mut command = Command::new("python3");
        command.envs(world.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        let done = command.args(["-c", TERMINAL, typed]).arg(binary()).args(WRITE).current_dir(&world.home).output();
        assert_eq!(done.unwrap().status.code(), Some(expected), "{typed:?}");
        assert_eq!(world.ws.join("out/a").exists(), expected == 0);
    }
    assert_eq!(world.records("approval").last().unwrap()["channel"], "terminal");
}
