//! What a component wants of `scratch`, `state` and `vars`, from `add` to `state clear`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use toolmoat::{Conversation, Status};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::{Checks, Project, World, guest};

/// The exit code, and all that was printed.
fn run(world: &World, arguments: &[&str]) -> (Option<i32>, String) {
    let done = world.cli(arguments);
    (done.status.code(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn a_wanted_state_is_granted_kept_between_processes_and_cleared() {
    let (w, component) = (World::new(), guest("stateful"));
    let add = ["add", component.to_str().unwrap(), "--name", "visits", "--grant", "--yes"];
    w.write_policy("");
    let (code, said) = run(&w, &add);
    assert!(code == Some(2) && said.contains("add it to `vars` under [conversation]"), "{said}");
    w.write_policy("[conversation]\nvars = ['customer']");
    let (code, said) = run(&w, &add);
    assert_eq!(code, Some(0), "{said}");
    for words in ["scratch = true", r#"vars = ["customer"]"#, "can now keep state between calls"] {
        assert!(said.contains(words), "{said}");
    }

    let visit = || run(&w, &["call", "visit", "--var", "customer=ada"]).1.trim().to_owned();
    assert_eq!([visit(), visit()], ["ada 1", "ada 2"]);
    assert_eq!([0; 2].map(|_| run(&w, &["state", "clear", "visits"]).0), [Some(0), Some(1)]);
    assert_eq!(visit(), "ada 1");
}

#[test]
fn dev_grants_a_wanted_state_and_variable_in_a_private_directory() {
    let w = World::new();
    // In place of a build, this `cargo` lists the temporary directory and names a component that is built already.
    let built = json!({ "filenames": [guest("stateful")] });
    w.put("../bin/cargo", format!("#!/bin/sh\n/bin/ls -ld \"$TMPDIR\"/toolmoat-dev-* >&2\necho '{built}'\n"));
    fs::set_permissions(w.home.join("bin/cargo"), fs::Permissions::from_mode(0o755)).unwrap();
    w.put("Cargo.toml", "[package]\nname = 'visits'");
    for _ in 0..2 {
        let mut dev = w.command();
        dev.current_dir(&w.ws).env("PATH", w.home.join("bin")).env("TMPDIR", &w.home);
        let done = dev.args(["dev", "visit", "--once", "--var", "customer=ada"]).output().unwrap();
        let said = String::from_utf8(done.stderr).unwrap();
        assert_eq!(String::from_utf8(done.stdout).unwrap().trim(), "ada 1", "{said}");
        assert!(said.contains("drwx------") && !said.contains("not granted"), "{said}");
    }
}

#[test]
fn a_name_in_env_that_stays_plain_text_is_warned_of_at_the_start() {
    let w = World::new();
    for (top, warns) in [("", true), ("conversation.vars = ['id']", false)] {
        w.write_policy(&format!("{top}\n[tools.files]\ncomponent = 'builtin:files'\nenv.ID = '${{id}}'"));
        let (code, said) = run(&w, &["tools"]);
        assert_eq!((code, said.contains("gets as plain text")), (Some(0), warns), "{said}");
    }
}

/// The probe that the Python and the JavaScript component share.
pub fn remembers_only_when_granted(project: &Project) {
    let w = &project.world;
    let host = |grant: &str| {
        let text = format!("conversation.vars = ['customer']\n[tools.mine]\ncomponent = 'my-tool.wasm'\n{grant}");
        let builder = w.builder(&text).unwrap().cache_dir(w.home.join("cache/toolmoat"));
        let host = builder.conversation_store(LocalStore::new(Some(w.home.join("state")))).build().unwrap();
        host.conversation(Conversation::new("a").var("customer", "ada")).unwrap()
    };
    let remember = |grant: &str| host(grant).call_blocking("remember", json!({}));
    let granted = "scratch = true\nstate = true\nvars = ['customer']";
    assert_eq!(remember(granted).text(), "ada 1 rival é note visits");
    assert_eq!(remember(&format!("{granted}\nwrite = ['.']")).text(), "ada 2 rival é é note visits");
    remember("").is(Status::Denied).says("may not keep state").lacks("crashed");
    remember("scratch = true\nstate = true").is(Status::Denied).says("may not read the variable");
}
