//! Loading a policy's components: names, files that are not components, the cache and ceilings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use toolmoat::{ErrorKind, Policy, Status};
use toolmoat_tests::{Checks, World, guest};

use crate::process::{act, ops};

const HOSTILE: &str = "[tools.a]\ncomponent = \"guest:hostile\"\nonly = ['process']\n";

#[track_caller]
fn refused(world: &World, policy: &str, kind: ErrorKind, words: &str) {
    let error = world.try_host(policy).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn a_name_clash_fails_the_load_until_a_prefix_settles_it() {
    let world = World::new();
    let twice = format!("{HOSTILE}{}", HOSTILE.replace("tools.a", "tools.b"));
    refused(&world, &twice, ErrorKind::Component, "`prefix`");
    let host = world.host(&format!("{twice}prefix = 'b_'"));
    assert_eq!(host.tools().iter().map(|tool| tool.name()).collect::<Vec<_>>(), ["process", "b_process"]);
    host.call_blocking("b_process", ops(json!({ "op": "count" }))).is(Status::Ok);
    host.call_blocking("b_proces", json!({})).is(Status::Error).says("the tools are: b_process, process");
    refused(&world, &HOSTILE.replace("'process'", "'proces'"), ErrorKind::Component, "\"proces\"");
}

#[test]
fn a_tool_that_only_leaves_out_cannot_be_called() {
    let world = World::new();
    let host =
        world.host("[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\nonly = ['read_file', 'write_file']");
    assert_eq!(host.tools().len(), 1, "write_file has no grant, so it is not listed");
    host.call_blocking("read_file", json!({ "path": "notes.md" })).is(Status::Ok);
    host.call_blocking("list_directory", json!({})).is(Status::Error).says("no tool called");
    host.call_blocking("write_file", json!({ "path": "a", "content": "" })).is(Status::Denied);
}

#[test]
fn a_file_that_is_not_a_component_is_named_for_what_it_is() {
    let world = World::new();
    let (whole, policy) = (fs::read(guest("hostile")).unwrap(), "[tools.a]\ncomponent = 'ws/a.wasm'");
    refused(&world, policy, ErrorKind::Component, "a.wasm");
    let rows: [(&[u8], _); 4] = [
        (b"\0asm\x01\0\0\0", "core module"),
        (&whole[..whole.len() / 2], "truncated"),
        (b"", "truncated"),
        (b"<html></html>", "not WebAssembly"),
    ];
    for (bytes, words) in rows {
        world.put("a.wasm", bytes);
        refused(&world, policy, ErrorKind::Component, words);
    }
    fs::File::create(world.ws.join("a.wasm")).unwrap().set_len(1 << 30).unwrap();
    refused(&world, policy, ErrorKind::Component, "too large");
    world.put("a.wasm", whole);
    act(&world.host(policy), json!({ "op": "count" })).is(Status::Ok);
}

#[test]
fn a_damaged_or_shared_cache_only_costs_a_compile() {
    let world = World::new();
    // A custom section gives it a digest that no other test has loaded.
    world.put("a.wasm", [fs::read(guest("typed")).unwrap(), b"\0\x06\x05cache".to_vec()].concat());
    let (cache, compiled) = (world.home.join("cache"), world.home.join("cache/compiled"));
    let load = || {
        let host = world.builder("[tools.a]\ncomponent = 'ws/a.wasm'").unwrap().cache_dir(&cache).build().unwrap();
        assert_eq!(host.call_blocking("order", json!({ "count": "5" })).data()["count"], 5);
    };
    let entries = || fs::read_dir(&compiled).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    load();
    let code = entries().into_iter().find(|path| path.extension().unwrap() == "cwasm").unwrap();
    assert_eq!(code.metadata().unwrap().permissions().mode() & 0o077, 0);
    let (whole, mut damaged) = (fs::read(&code).unwrap(), fs::read(&code).unwrap());
    damaged[whole.len() / 4..whole.len() / 2].fill(0xcc);
    fs::write(&code, damaged).unwrap();
    load();
    assert!(fs::read(&code).unwrap() == whole, "the entry is made again");

    entries().iter().for_each(|entry| fs::remove_file(entry).unwrap());
    fs::set_permissions(&compiled, fs::Permissions::from_mode(0o777)).unwrap();
    load();
    assert!(entries().is_empty(), "a directory that others can write to is not used");
}

#[test]
fn a_link_cannot_carry_a_workspace_out_from_under_its_ceiling() {
    let world = World::new();
    let policy = |root: &str| format!("version = 1\nworkspace.root = '{root}'\n");
    fs::write(world.home.join("top.toml"), policy("ws")).unwrap();
    symlink(&world.outside, world.ws.join("away")).unwrap();
    let load = |root: &str| Policy::from_toml(&format!("ceiling = 'top.toml'\n{}", policy(root)), &world.home);
    load("ws").unwrap();
    assert_eq!(load("ws/away").unwrap_err().kind(), ErrorKind::Ceiling);

    fs::write(world.home.join("top.toml"), format!("ceiling = 'top.toml'\n{}", policy("ws"))).unwrap();
    assert!(load("ws").unwrap_err().to_string().contains("circle"));
}

#[test]
fn the_default_policy_refuses_the_root_and_the_home_directory() {
    Policy::read_only(&World::new().ws).unwrap();
    for dir in ["/".into(), std::env::home_dir().unwrap()] {
        assert_eq!(Policy::read_only(dir).unwrap_err().kind(), ErrorKind::Workspace);
    }
}
