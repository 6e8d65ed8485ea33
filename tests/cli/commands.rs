//! `toolmoat doctor`, and what only a host in a process of its own can show about commands.

use std::process::Output;

use serde_json::Value;
use toolmoat_tests::World;

const TOOL: &str = "[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\n";

fn with(world: &World, variable: (&str, &str), arguments: &[&str]) -> Output {
    world.command().env(variable.0, variable.1).args(arguments).output().unwrap()
}

#[test]
fn doctor_says_which_rules_cannot_run_and_how_to_get_more() {
    let world = World::new();
    world.put(".git/config", "");
    world
        .write_policy(&format!("{TOOL}commands = ['ls', {{ run = 'git commit', write = ['.git'] }}, 'not-installed']"));
    let output = with(&world, ("TOOLMOAT_NAMESPACES", "off"), &["doctor", "--json"]);
    let findings: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &findings["mode"]), (Some(1), &Value::from("base")));
    assert_eq!([0, 1, 2].map(|index| findings["commands"][index]["runs"].clone()), [true, true, false]);
    assert!(findings["commands"][2]["reason"].as_str().unwrap().contains("not installed"));
    assert!(findings["advice"][0].is_string() && world.records("effect").is_empty());

    world.write_policy(&format!("{TOOL}commands = ['ls']"));
    let output = world.cli(&["doctor"]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && text.contains("mode: in use") && text.contains("[tools.command] ls: /"),
        "{text}"
    );
}

#[test]
fn doctor_needs_no_policy() {
    assert!(World::new().cli(&["doctor"]).status.success());
}

#[test]
fn a_misspelt_mode_runs_nothing() {
    let world = World::new();
    world.write_policy(&format!("{TOOL}commands = ['ls']"));
    for (arguments, code) in [(&["doctor"][..], 2), (&["call", "run_command", r#"{"argv":["ls"]}"#], 3)] {
        let output = with(&world, ("TOOLMOAT_NAMESPACES", "of"), arguments);
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert!(format!("{output:?}").contains("TOOLMOAT_NAMESPACES"));
    }
}

#[test]
fn neither_the_hosts_path_nor_its_environment_leads_a_command_astray() {
    let world = World::new();
    world.write_policy(&format!("{TOOL}commands = ['env']"));
    for dir in [&world.ws, &world.home] {
        std::fs::copy("/bin/false", dir.join("env")).unwrap();
    }
    std::os::unix::fs::symlink("ws", world.home.join("alias")).unwrap();
    let path = format!(".::ws:{0}/ws:{0}/alias:/usr/bin", world.home.display());
    let output = with(&world, ("PATH", &path), &["call", "run_command", r#"{"argv":["env"]}"#]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("\nPATH=/usr/bin:/usr/local/bin:/bin\n") && !text.contains(&world.canary), "{text}");
}
