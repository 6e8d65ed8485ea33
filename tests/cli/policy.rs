//! `toolmoat policy`, as a reviewer and a CI job use it.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use toolmoat_tests::{World, aws_key};

fn commands(rules: &str) -> String {
    format!("[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\ncommands = [{rules}]\n")
}

/// Checks the exit code, and that stdout or stderr holds `words`.
#[track_caller]
pub fn ends(done: &Output, code: i32, words: &str) {
    let said = String::from_utf8_lossy(&[&done.stdout[..], &done.stderr[..]].concat()).into_owned();
    assert!(done.status.code() == Some(code) && said.contains(words), "{}: {said}", done.status);
}

/// Runs the real git in the workspace, with no settings but the repository's own.
pub fn git(world: &World, arguments: &str) {
    let mut git = Command::new("git");
    git.args(arguments.split(' ')).current_dir(&world.ws).env("GIT_CONFIG_GLOBAL", "/dev/null");
    ends(&git.output().unwrap(), 0, "");
}

#[test]
fn diff_fails_only_when_a_policy_widens() {
    let world = World::new();
    fs::rename(world.write_policy(&commands("'git status'")), world.home.join("old.toml")).unwrap();
    for (rules, code, words) in [
        ("{ run = 'git  status' }", 0, "allow the same"),
        ("'git status --short'", 0, "narrower  tools.command.commands: can no longer run `git status`"),
        ("'git'", 1, "for example: run git"),
        ("'git", 2, "toolmoat.toml: line 5"),
    ] {
        world.write_policy(&commands(rules));
        ends(&world.cli(&["policy", "diff", "old.toml", "toolmoat.toml"]), code, words);
    }
    ends(&world.cli(&["policy", "diff", "absent.toml", "old.toml"]), 2, "absent.toml");
}

#[test]
fn diff_reads_a_piped_policy_as_if_it_stood_beside_the_other() {
    let world = World::new();
    let file = world.write_policy(&commands("'ls'"));
    let copy = world.put("copy.toml", fs::read(&file).unwrap());
    let mut piped = world.command();
    piped.current_dir("/").args(["policy", "diff", "--json", "-"]).arg(&file).stdin(fs::File::open(&copy).unwrap());
    ends(&piped.output().unwrap(), 0, r#""wider":[],"narrower":[]"#);
    ends(&world.cli(&["policy", "diff", "ws/copy.toml", "toolmoat.toml"]), 1, "each file's own directory");
}

#[test]
fn check_finds_what_is_really_in_the_workspace() {
    let world = World::new();
    git(&world, "init -q");
    world.write_policy(&commands("'git log'"));
    world.put(".env", "A=1");
    world.put("settings.ini", "region = one");
    ends(&world.cli(&["policy", "check", "--strict"]), 0, "0 warnings");
    git(&world, "add .env");
    world.put("settings.ini", format!("key = {}", aws_key()));
    let done = world.cli(&["policy", "check", "--json"]);
    ends(&done, 0, r#"add \"/settings.ini\" to `hide`"#);
    let report: Value = serde_json::from_slice(&done.stdout).unwrap();
    let ids: Vec<_> = report["warnings"].as_array().unwrap().iter().map(|warning| &warning["id"]).collect();
    assert_eq!(ids, ["credential-file", "tracked-by-git"]);
    ends(&world.cli(&["policy", "check", "--strict", "--allow", "credential-file"]), 1, "git rm --cached");
    ends(&world.cli(&["policy", "check", "--strict", "--allow=credential-file", "--allow=tracked-by-git"]), 0, "ok");
    world.write_policy("tools.w.component = 'absent.wasm'");
    ends(&world.cli(&["policy", "check"]), 1, "absent.wasm");
}

#[test]
fn check_starts_nothing_that_the_repository_names() {
    let world = World::new();
    git(&world, "init -q");
    git(&world, "add notes.md");
    let settings = fs::read_to_string(world.ws.join(".git/config")).unwrap();
    world.put(".git/config", settings + "[core]\nfsmonitor = touch started\n");
    world.write_policy(&commands("'git log'"));
    ends(&world.cli(&["policy", "check", "--json"]), 0, r#""unchecked":[]"#);
    assert!(!world.ws.join("started").exists());
    git(&world, "ls-files");
    assert!(world.ws.join("started").exists(), "plain git should have started it");
}

#[test]
fn test_names_the_line_that_failed_and_carries_nothing_out() {
    let world = World::new();
    for (expect, code, words) in
        [("allowed", 0, "1 test, 0 failed"), ("denied", 1, "is allowed, but line 6 expects denied")]
    {
        world.write_policy(&format!("{}[[test]]\nrun = 'touch made'\nexpect = '{expect}'", commands("'touch'")));
        ends(&world.cli(&["policy", "test"]), code, words);
    }
    assert!(!world.ws.join("made").exists() && !world.audit.exists());
}

#[test]
fn explain_needs_no_secret_and_has_three_formats() {
    let world = World::new();
    let web = "[tools.web]\ncomponent = 'builtin:http'\nhttp = [{ url = 'https://*', headers.k = '${s}' }]";
    world.write_policy(&format!("secrets.s.env = 'NOT_SET_ANYWHERE'\n{}{web}", commands("'cat'")));
    ends(&world.cli(&["policy", "explain"]), 0, "command reads the whole workspace");
    ends(&world.cli(&["policy", "explain", "--markdown"]), 0, "- **open**");
    ends(&world.cli(&["policy", "explain", "--json"]), 0, r#""to":"web","open":true"#);
    ends(&world.cli(&["policy", "schema"]), 0, "json-schema.org");
}

#[test]
fn a_ceiling_stops_a_looser_policy_whoever_names_it() {
    let world = World::new();
    fs::rename(world.write_policy(&commands("'git status', 'cat'")), world.home.join("central.toml")).unwrap();
    for (rules, code, words) in [("'cat'", 0, "ok"), ("'cat', 'curl'", 2, "can now run `curl`")] {
        world.write_policy(&format!("ceiling = 'central.toml'\n{}", commands(rules)));
        ends(&world.cli(&["policy", "check"]), code, words);
        world.write_policy(&commands(rules));
        let imposed = world.command().args(["policy", "check"]).env("TOOLMOAT_CEILING", "central.toml").output();
        ends(&imposed.unwrap(), code, words);
    }
}

#[test]
fn check_finds_a_credential_in_a_file_saved_as_utf16() {
    let world = World::new();
    world.write_policy(&commands("'git log'"));
    for (value, code, words) in [("one".to_owned(), 0, "0 warnings"), (aws_key(), 1, "settings.ini")] {
        let text = format!("\u{feff}key = {value}\r\n");
        world.put("settings.ini", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
        ends(&world.cli(&["policy", "check", "--strict"]), code, words);
    }
}
