//! `toolmoat init` writes a policy that is quiet under `check` and that really runs each toolchain.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};
use toolmoat_tests::{World, aws_key, skip};

use crate::policy::{ends, git};

fn cli(world: &World, arguments: &[&str]) -> Output {
    world.command().current_dir(&world.ws).args(arguments).output().unwrap()
}

fn init(world: &World, found: &str) {
    ends(&cli(world, &["init"]), 0, found);
    ends(&cli(world, &["policy", "check", "--strict"]), 0, "0 warnings");
    ends(&cli(world, &["policy", "test"]), 0, "2 tests, 0 failed");
}

fn run(world: &World, line: &str) -> Output {
    cli(world, &["call", "--json", "run_command", &json!({ "argv": line.split(' ').collect::<Vec<_>>() }).to_string()])
}

/// Checks that a command succeeded, printed `words`, and met no denial.
#[track_caller]
fn worked(done: &Output, words: &str) {
    ends(done, 0, words);
    let outcome: Value = serde_json::from_slice(&done.stdout).unwrap();
    assert!(outcome["structured"]["exit_code"] == 0 && outcome["denials"] == json!([]), "{outcome:#}");
}

fn lacks(program: &str) -> bool {
    let absent = Command::new(program).arg("--version").output().is_err();
    absent.then(|| skip(&format!("{program} is not installed"))).is_some()
}

#[test]
fn it_grants_the_sources_and_hides_the_credentials_that_it_finds() {
    let world = World::new();
    world.put("src/a.txt", "a");
    world.put("deploy/prod [eu].ini", format!("key = {}", aws_key()));
    init(&world, "no commands");
    ends(&cli(&world, &["call", "write_file", "path=src/a.txt", "content=b"]), 0, "");
    ends(&cli(&world, &["call", "write_file", "path=notes.md", "content=b"]), 3, "not granted");
    ends(&cli(&world, &["call", "read_file", "path=notes.md"]), 0, "plain notes");
    ends(&cli(&world, &["call", "read_file", "path=deploy/prod [eu].ini"]), 3, "hidden");
}

#[test]
fn it_replaces_a_policy_only_when_told_to() {
    let world = World::new();
    let file = world.put("toolmoat.toml", "# mine");
    ends(&cli(&world, &["init"]), 2, "--force");
    ends(&cli(&world, &["init", "--print"]), 0, "version = 1");
    assert_eq!(fs::read_to_string(&file).unwrap(), "# mine");
    ends(&cli(&world, &["init", "--force"]), 0, "Wrote");
    assert!(fs::read_to_string(&file).unwrap().contains("version = 1"));
    ends(&world.command().env("HOME", &world.home).args(["init"]).output().unwrap(), 2, "holds too much");
}

#[test]
fn git_works_at_once() {
    let world = World::new();
    for arguments in ["init -q", "config user.name Zoë\"Q", "config user.email z@example.com"] {
        git(&world, arguments);
    }
    init(&world, "git");
    worked(&run(&world, "git status --short"), "?? notes.md");
    worked(&run(&world, "git add notes.md"), "");
    worked(&run(&world, "git commit -m first"), "first");
    worked(&run(&world, "git log --format=%an"), "Zoë");
}

#[test]
fn cargo_works_at_once() {
    let world = World::new();
    world.put("Cargo.toml", "[package]\nname = 'small'\nedition = '2021'\n[workspace]");
    world.put("src/lib.rs", "#[test] fn adds() { assert_eq!(1 + 1, 2); }");
    init(&world, "Cargo");
    worked(&run(&world, "cargo test --lib"), "1 passed");
}

#[test]
fn npm_works_at_once() {
    if lacks("npm") {
        return;
    }
    let world = World::new();
    world.put("package.json", r#"{ "scripts": { "test": "node -p 6000+1234" } }"#);
    init(&world, "npm");
    worked(&run(&world, "npm test"), "7234");
}

#[test]
fn python_works_at_once_with_or_without_a_virtual_environment() {
    if lacks("python3") {
        return;
    }
    for start in ["python3", "env .venv/bin/python"] {
        let world = World::new();
        world.put("pyproject.toml", "[project]\nname = 'small'");
        world.put("test_small.py", "import unittest\nclass T(unittest.TestCase):\n def test(self): print(6000 + 1234)");
        if start != "python3" {
            let made =
                Command::new("python3").args(["-m", "venv", "--without-pip", ".venv"]).current_dir(&world.ws).output();
            ends(&made.unwrap(), 0, "");
        }
        init(&world, "Python");
        worked(&run(&world, &format!("{start} -m unittest")), "7234");
    }
}
