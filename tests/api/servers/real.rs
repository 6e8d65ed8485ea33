//! The reference servers from npm and PyPI, unchanged, as `tests/setup` installs them.

use std::process::Command;

use toolmoat_tests::tool_path;

use super::*;

fn npm_server(world: &World, package: &str, more: &str) -> Host {
    let packages = tool_path("mcp-servers/node_modules").canonicalize().unwrap();
    let script = packages.join(format!("@modelcontextprotocol/{package}/dist/index.js"));
    let server = format!("{{ run = ['node', {script:?}, '.'], uses = [{packages:?}] }}");
    let table = format!("[tools.npm]\nserver = {server}\nread = ['.']\nwrite = ['out']\n{more}");
    builder(world, &table).build().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn the_filesystem_server_does_its_work_and_cannot_read_a_hidden_file() {
    let world = World::new();
    world.put(".env", &world.canary);
    let host = npm_server(&world, "server-filesystem", "");
    let call = |tool, arguments| host.call_blocking(tool, arguments);
    call("read_text_file", json!({ "path": "notes.md" })).is(Status::Ok).says("plain notes");
    call("write_file", json!({ "path": "out/a.txt", "content": "one\n" })).is(Status::Ok);
    call("edit_file", json!({ "path": "out/a.txt", "edits": [{ "oldText": "one", "newText": "two" }] })).is(Status::Ok);
    call("move_file", json!({ "source": "out/a.txt", "destination": "out/b.txt" })).is(Status::Ok);
    assert_eq!(std::fs::read_to_string(world.ws.join("out/b.txt")).unwrap(), "two\n");
    call("list_directory", json!({ "path": "out" })).says("b.txt");
    call("read_text_file", json!({ "path": ".env" })).denied(DenialKind::Hidden).lacks(&world.canary);
    call("write_file", json!({ "path": "b.txt", "content": "" })).denied(DenialKind::NotGranted);
}

#[test]
fn the_memory_server_remembers_in_its_granted_file() {
    let world = World::new();
    let env = format!("env = {{ MEMORY_FILE_PATH = {:?} }}", world.ws.join("out/memory.jsonl"));
    let entities = json!([{ "name": "Ada", "entityType": "person", "observations": ["likes tea"] }]);
    let start = || npm_server(&world, "server-memory", &env);
    start().call_blocking("create_entities", json!({ "entities": entities })).is(Status::Ok);
    assert_eq!(start().call_blocking("read_graph", json!({})).data()["entities"], entities);
}

#[test]
fn the_git_server_reads_the_history_and_the_status() {
    let world = World::new();
    for line in ["init -q", "add notes.md", "-c user.name=a -c user.email=a@b commit -qm first"] {
        assert!(Command::new("git").args(line.split(' ')).current_dir(&world.ws).status().unwrap().success());
    }
    world.put("notes.md", "changed\n");
    let venv = tool_path("mcp-server-git").canonicalize().unwrap();
    let python = venv.join("bin/python").canonicalize().unwrap();
    let (program, prefix) = (venv.join("bin/mcp-server-git"), python.ancestors().nth(2).unwrap());
    let server = format!("{{ run = [{program:?}], subprocesses = true, uses = [{venv:?}, {prefix:?}] }}");
    let host = builder(&world, &format!("[tools.git]\nserver = {server}\nread = ['.']\nlimits.timeout = '2m'")).build();
    let host = host.unwrap_or_else(|error| panic!("{error}"));
    let call = |tool| host.call_blocking(tool, json!({ "repo_path": world.ws }));
    call("git_log").is(Status::Ok).says("first");
    call("git_diff_unstaged").is(Status::Ok).says("+changed");
    call("git_status").is(Status::Ok).says("notes.md");
}
