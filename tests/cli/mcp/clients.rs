//! The official Python and TypeScript clients, which `tests/setup` installs, on both transports and both life cycles.

use std::path::Path;
use std::process::Command;

use toolmoat_tests::{Site, repository, tool_path};

use super::wire::Listening;
use super::*;

#[test]
fn the_python_client_lists_calls_and_cancels() {
    check(&tool_path("mcp-python/bin/python"), "client.py");
}

#[test]
fn the_typescript_client_lists_calls_and_cancels() {
    check(Path::new("node"), "client.cjs");
}

fn check(interpreter: &Path, script: &str) {
    for (mode, revision) in [("legacy", "2025-11-25"), ("auto", STATELESS)] {
        for over_http in [false, true] {
            let seen = converse(
                Command::new(interpreter).arg(repository().join("tests/mcp").join(script)).arg(mode),
                over_http,
            );
            assert_eq!(seen["revision"], revision);
            let tools = seen["tools"].as_array().unwrap();
            assert!(["read_file", "run_command", "http_request"].iter().all(|name| tools.contains(&json!(name))));
            let [file, command, page, denied, slow] = &seen["results"].as_array().unwrap()[..] else {
                panic!("{seen}")
            };
            assert_eq!(file["content"][0]["text"], "plain notes\n");
            assert_eq!(command["structuredContent"]["stdout"], "plain notes\n", "{command}");
            assert_eq!(page["structuredContent"]["status"], 200, "{page}");
            assert!(denied["isError"] == true && denied["content"][0]["text"].as_str().unwrap().starts_with("denied"));
            assert_eq!(slow["progress"], json!([0, 50, 100]));
        }
    }
}

fn converse(client: &mut Command, over_http: bool) -> Value {
    let (world, site) = (world(), Site::start());
    let command = "[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\ncommands = ['cat']\n";
    let url = &site.url;
    grant(&world, &format!("{FILES}{command}[tools.http]\ncomponent = 'builtin:http'\nhttp = [{{ url = '{url}' }}]"));
    let calls = json!([
        ["read_file", { "path": "notes.md" }],
        ["run_command", { "argv": ["cat", "notes.md"] }],
        ["http_request", { "url": url }],
        ["read_file", { "path": "other.md" }],
        ["test_tool_with_progress", {}],
    ]);
    client.arg(calls.to_string());

    let toolmoat = world.command();
    for (name, value) in toolmoat.get_envs() {
        match value {
            Some(value) => client.env(name, value),
            None => client.env_remove(name),
        };
    }
    let server = over_http.then(|| Listening::start(&world, &[]));
    match &server {
        Some(server) => client.arg(format!("http://{}/mcp", server.address)),
        None => client.arg(toolmoat.get_program()).args(["serve", "--policy"]).arg(world.home.join("toolmoat.toml")),
    };
    let done = client.env("NODE_PATH", tool_path("mcp-node/node_modules")).output().unwrap();
    assert!(done.status.success(), "{client:?}: {}", String::from_utf8_lossy(&done.stderr));
    assert_eq!(ended_wait(&world), "error");
    serde_json::from_slice(&done.stdout).unwrap()
}
