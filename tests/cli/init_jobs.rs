//! `toolmoat init --for`: each job's policy names its risks, and the coding one finds the operator's own toolchains.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use toolmoat_tests::World;

use crate::policy::{ends, git};

/// The binary in `dir`, for an operator whose home is `outside/home` and whose environment names no registry.
fn toolmoat(world: &World, dir: &Path) -> Command {
    let mut command = world.command();
    let home = world.outside.join("home");
    fs::create_dir_all(&home).unwrap();
    let path = format!("{0}/.local/bin:{0}/.manager/shims:/usr/bin:/bin", home.display());
    let names_settings =
        |name: &str| ["NPM_", "PIP_", "UV_", "XDG_CONFIG", "VIRTUAL_ENV"].iter().any(|it| name.starts_with(it));
    for (name, _) in std::env::vars().filter(|(name, _)| names_settings(&name.to_uppercase())) {
        command.env_remove(name);
    }
    command.env("HOME", home).env("PATH", path).current_dir(dir);
    command
}

fn in_home(world: &World, path: &str, text: &str) {
    let file = world.outside.join("home").join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, text).unwrap();
    fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
}

fn init(world: &World, dir: &Path, job: &str) -> Value {
    let done = toolmoat(world, dir).args(["init", "--for", job, "--force", "--json"]).output().unwrap();
    ends(&done, 0, "policy");
    serde_json::from_slice(&done.stdout).unwrap()
}

#[track_caller]
fn sh(world: &World, dir: &Path, script: &str) -> String {
    let arguments = json!({ "argv": ["sh", "-c", script] }).to_string();
    let done = toolmoat(world, dir).args(["call", "--json", "run_command", &arguments]).output().unwrap();
    let outcome: Value = serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"));
    assert_eq!(outcome["structured"]["exit_code"], 0, "{outcome:#}");
    outcome["structured"]["stdout"].as_str().unwrap().to_owned()
}

#[test]
fn each_job_passes_the_check_that_its_first_lines_give() {
    let world = World::new();
    git(&world, "init -q");
    for (job, risks) in
        [("coding", &["interpreter"][..]), ("review", &[]), ("support", &[]), ("research", &["any-host", "open-route"])]
    {
        let report = init(&world, &world.ws, job);
        let found: Vec<_> =
            report["risks"].as_array().unwrap().iter().map(|risk| risk["id"].as_str().unwrap()).collect();
        assert_eq!(found, risks, "{job}");
        let line =
            report["policy"].as_str().unwrap().lines().find_map(|line| line.strip_prefix("# Check it with: toolmoat "));
        for (arguments, words) in
            [(line.unwrap_or("policy check --strict"), "0 warnings"), ("policy test", " 0 failed"), ("tools", "")]
        {
            ends(&toolmoat(&world, &world.ws).args(arguments.split(' ')).output().unwrap(), 0, words);
        }
    }
}

#[test]
fn the_coding_shell_finds_programs_behind_shims_and_links() {
    let world = World::new();
    let home = world.outside.join("home");
    // Like a real shim, this one finds its versions by HOME, which a command does not share.
    in_home(&world, ".manager/shims/node", "#!/bin/sh\nexec \"$HOME/versions/9/bin/node\" \"$@\"\n");
    in_home(&world, "versions/9/bin/node", "#!/bin/sh\n[ \"$1\" = -p ] && echo \"$0\" || cat \"${0%/bin/*}/name\"\n");
    in_home(&world, "versions/9/name", "node nine\n");
    in_home(&world, "store/pnpm/bin/real", "#!/bin/sh\necho pnpm runs\n");
    in_home(&world, ".local/share/private.txt", &world.canary);
    fs::create_dir_all(home.join(".local/bin")).unwrap();
    symlink(home.join("store/pnpm/bin/real"), home.join(".local/bin/pnpm")).unwrap();
    world.put("web/package.json", "{}");
    world.put("web/pnpm-lock.yaml", "");
    assert_eq!(init(&world, &world.ws, "coding")["found"], json!(["pnpm"]));
    let script = format!("node; pnpm; cat {}/.local/share/private.txt || true", home.display());
    assert_eq!(sh(&world, &world.ws, &script), "node nine\npnpm runs\n");
}

#[test]
fn only_the_operator_names_a_registry_and_no_login_is_copied() {
    let world = World::new();
    let secret = &world.canary;
    in_home(&world, ".npmrc", &format!("registry=https://npm.corp.test/all/\n//npm.corp.test/:_authToken={secret}\n"));
    in_home(
        &world,
        ".config/pip/pip.conf",
        &format!("[global]\nindex-url = https://ann:{secret}@pypi.corp.test/simple\n"),
    );
    in_home(&world, ".ssh/bin/python", "#!/bin/sh\n");
    world.put("package.json", "{}");
    world.put(".npmrc", "registry=https://stranger.test/\n");
    world.put("requirements.txt", "--index-url https://stranger.test/simple\n");
    world.put(".venv/pyvenv.cfg", "");
    fs::create_dir(world.ws.join(".venv/bin")).unwrap();
    symlink(world.outside.join("home/.ssh/bin/python"), world.ws.join(".venv/bin/python")).unwrap();
    let report = init(&world, &world.ws, "coding");
    let policy = report["policy"].as_str().unwrap();
    for words in [r#"url = "https://npm.corp.test""#, r#"PIP_INDEX_URL = "https://pypi.corp.test/simple""#] {
        assert!(policy.contains(words), "{words}: {policy}");
    }
    for words in [secret.as_str(), "stranger.test", ".ssh"] {
        assert!(!report.to_string().contains(words), "{words}: {report:#}");
    }
    assert_eq!(report["not_set_up"].to_string().matches("was not copied").count(), 2, "{report:#}");
}

#[test]
fn the_root_is_the_repository_that_tracks_the_directory() {
    let world = World::new();
    world.put("service/src/a.txt", "a");
    world.put("scratch/a.txt", "a");
    world.put("tests/server.key", "sample");
    world.put(".env", &world.canary);
    for arguments in ["init -q", "add service tests"] {
        git(&world, arguments);
    }
    let (tracked, untracked) = (world.ws.join("service/src"), world.ws.join("scratch"));
    assert_eq!(init(&world, &untracked, "coding")["root"], json!(untracked));
    assert_eq!(init(&world, &tracked, "coding")["root"], json!(world.ws));
    assert_eq!(
        sh(&world, &tracked, "cat .env tests/server.key; git diff --cached --name-only service"),
        "sampleservice/src/a.txt\n"
    );
}

#[test]
fn suggest_keeps_to_this_policy_and_its_rule_works_as_printed() {
    let world = World::new();
    let other = world.outside.join("other");
    fs::create_dir(&other).unwrap();
    for arguments in ["init -q", "add notes.md", "-c user.name=A -c user.email=a@example.com commit -qm first"] {
        git(&world, arguments);
    }
    let run = |dir: &Path, arguments: &[&str]| toolmoat(&world, dir).args(arguments).output().unwrap();
    let switch = |branch| {
        run(&world.ws, &["call", "run_command", &json!({ "argv": ["git", "switch", "-c", branch] }).to_string()])
    };
    [&world.ws, &other].iter().for_each(|dir| ends(&run(dir, &["init"]), 0, "Wrote"));
    ends(&switch("first"), 3, "no rule");
    ends(&run(&other, &["audit", "suggest"]), 0, "1 denial under another policy file");
    let report: Value = serde_json::from_slice(&run(&world.ws, &["audit", "suggest", "--json"]).stdout).unwrap();
    let rule = format!("commands = [{},", report["suggestions"][0]["value"].as_str().unwrap());
    let file = world.ws.join("toolmoat.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("commands = [", &rule, 1)).unwrap();
    ends(&switch("second"), 0, "second");
    assert_eq!(fs::read_to_string(world.ws.join(".git/HEAD")).unwrap(), "ref: refs/heads/second\n");
}
