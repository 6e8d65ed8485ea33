//! Real development work, under the very policy that `docs/commands.md` recommends.

use std::fs;
use std::process::Command;

use toolmoat::{DenialKind, Host};
use toolmoat_tests::{Checks, World, skip};

use super::{has_namespaces, run};

fn recommended(world: &World) -> Host {
    let recipes = include_str!("../../../docs/commands.md").split_once("## Recipes").unwrap().1;
    let mut policy = recipes.split("```").nth(1).unwrap().trim_start_matches("toml").to_owned();
    for (variable, usual) in [("RUSTUP_HOME", "~/.rustup"), ("CARGO_HOME", "~/.cargo")] {
        policy = policy.replace(usual, &std::env::var(variable).unwrap_or(usual.to_owned()));
    }
    world.put(".env", &world.canary);
    world.host(&policy)
}

/// Runs a command that must succeed with no change to the workspace denied, and returns its standard output.
#[track_caller]
pub fn succeed(host: &Host, argv: &[&str]) -> String {
    let outcome = run(host, argv);
    // Where reads are brokered, a look into a hidden file is a denial, and so is cargo's attempt to lock its home.
    let is_harmless =
        outcome.denials.iter().all(|denial| matches!(denial.kind, DenialKind::Hidden | DenialKind::OutsideWorkspace));
    assert!(outcome.data()["exit_code"] == 0 && is_harmless, "{outcome:?}");
    outcome.data()["stdout"].as_str().unwrap().to_owned()
}

/// Whether this user can run `program` outside the sandbox.
fn is_installed(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success());
    if !found {
        skip(&format!("this user cannot run {program}"));
    }
    found
}

pub fn git(world: &World, arguments: &str) -> String {
    let mut git = Command::new("git");
    let output =
        git.args(arguments.split(' ')).current_dir(&world.ws).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// With a hidden file that is tracked, and older than the index, so that git trusts its times.
pub fn repository(world: &World) {
    let key = fs::File::options().write(true).open(world.put("test.key", &world.canary)).unwrap();
    key.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30)).unwrap();
    world.put(".gitignore", ".env\n");
    for arguments in
        ["init -q", "config user.name Ada", "config user.email ada@example.com", "add .", "commit -qm first"]
    {
        git(world, arguments);
    }
    world.put("notes.md", "changed\n");
}

#[test]
fn git_status_diff_and_log() {
    let world = World::new();
    repository(&world);
    let host = recommended(&world);
    assert_eq!(succeed(&host, &["git", "status", "--short"]), " M notes.md\n");
    assert!(succeed(&host, &["git", "diff"]).ends_with("-plain notes\n+changed\n"));
    assert_eq!(succeed(&host, &["git", "log", "--format=%s"]), "first\n");
}

/// The system's git may be another than the first on `PATH`, and packages copy what `make install` links.
#[test]
fn git_status_with_a_submodule() {
    let world = World::new();
    repository(&world);
    git(&world, "-c protocol.file.allow=always submodule -q add ./ inner");
    world.put("inner/new.txt", "new\n");
    for program in ["git", "/usr/bin/git"].into_iter().filter(|program| is_installed(program)) {
        let host = super::host(&world, &format!("['{program} status']"), "");
        assert!(succeed(&host, &[program, "status", "--short", "inner"]).ends_with(" inner\n"));
    }
}

#[test]
fn git_commit() {
    let world = World::new();
    repository(&world);
    let host = recommended(&world);
    world.put("new.txt", "new\n");
    succeed(&host, &["git", "add", "-A"]);
    succeed(&host, &["git", "commit", "-am", "second"]);
    assert_eq!(git(&world, "show --name-only --format=%s"), "second\n\nnew.txt\nnotes.md\n");
    git(&world, "fsck --strict");
}

#[test]
fn a_hidden_file_keeps_its_committed_contents() {
    let world = World::new();
    repository(&world);
    let host = super::host(&world, r#"[{ run = "git", write = [".git"], subprocesses = true }]"#, "write = ['.']");
    run(&host, &["git", "add", "-A"]);
    run(&host, &["git", "commit", "-am", "all"]);
    run(&host, &["git", "commit", "-m", "named", "notes.md"]);
    assert_eq!(git(&world, "show HEAD:notes.md HEAD:test.key"), format!("changed\n{}", world.canary));
}

#[test]
fn cargo_test() {
    if !is_installed("cargo") {
        return;
    }
    let world = World::new();
    world.put("Cargo.toml", "[package]\nname = 'small'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n");
    world.put("Cargo.lock", "");
    world.put("src/lib.rs", "#[test] fn sees_no_secret() { assert!(std::fs::read(\".env\").is_err()) }");
    assert!(succeed(&recommended(&world), &["cargo", "test"]).contains("1 passed"));
}

#[test]
fn python_with_asyncio_multiprocessing_and_a_virtual_environment() {
    let world = World::new();
    world.put(
        "job.py",
        r#"
import asyncio, multiprocessing, sys
async def main():
    child = await asyncio.create_subprocess_exec("echo", "child", stdout=asyncio.subprocess.PIPE)
    print((await child.communicate())[0].decode().strip(), await asyncio.to_thread(abs, -1))
asyncio.run(main())
context = multiprocessing.get_context("fork")
ours, theirs = context.Pipe()
context.Process(target=theirs.send, args=["piped"]).start()
print(ours.recv(), sys.prefix.endswith(".venv"))
if sys.argv[1] == "true":
    with context.Pool(2) as pool:
        print(pool.map(abs, [-1, -2]))
"#,
    );
    let (host, pool) = (recommended(&world), has_namespaces());
    succeed(&host, &["/usr/bin/python3", "-m", "venv", "--without-pip", ".venv"]);
    let printed = succeed(&host, &["env", ".venv/bin/python", "job.py", &pool.to_string()]);
    assert_eq!(printed, format!("child 1\npiped True\n{}", if pool { "[1, 2]\n" } else { "" }));
}

#[test]
fn node_and_npm_test() {
    if !is_installed("node") {
        return;
    }
    let world = World::new();
    world.put("package.json", r#"{ "name": "small", "scripts": { "test": "node --test" } }"#);
    world.put(".npmrc", &world.canary);
    world.put("sum.test.js", "require('node:test')('it adds', () => require('assert').equal(1 + 1, 2))");
    let host = recommended(&world);
    assert!(succeed(&host, &["npm", "test"]).contains("pass 1"));
    let serve = "const s = http.createServer((_, r) => r.end('served')).listen(0, '127.0.0.1', async () => {
        console.log(await (await fetch('http://127.0.0.1:' + s.address().port)).text()); process.exit() })";
    run(&host, &["node", "-e", serve]).says("served\n");
}

#[test]
fn make_with_a_c_compiler() {
    let world = World::new();
    world.put("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello from C\"); }\n");
    world.put("Makefile", "test: build/hello\n\t@build/hello\nbuild/hello: hello.c\n\tcc -o $@ $<\n");
    let host = recommended(&world);
    assert_eq!(succeed(&host, &["make", "-j2"]), "cc -o build/hello hello.c\nhello from C\n");
    assert_eq!(succeed(&host, &["make"]), "hello from C\n");
}
