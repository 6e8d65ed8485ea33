//! The lock file and `signed_by` hold for an embedder, with no command line in between.

use std::fs;

use serde_json::{Value, json};
use toolmoat::{Error, ErrorKind, Host, Policy, Status};
use toolmoat_component::{Binary, Cache, Component, Manifest, verify};
use toolmoat_lock::Unread;
use toolmoat_tests::supply::{GREETS, Publisher, foreign};
use toolmoat_tests::{Checks, World, cache_dir};

const TABLE: &str = "[tools.greeter]\ncomponent = 'greeter.wasm'\n";

/// A world with a component, and the lock that pins it.
fn locked() -> (World, Value) {
    let (world, cache) = (World::new(), Cache::open(Some(cache_dir().join("toolmoat"))));
    let binary = Binary::file(&world.put("../greeter.wasm", foreign(GREETS)), &cache).unwrap();
    let component = Component::load(binary, &cache).unwrap();
    let pin = json!({ "digest": component.digest(), "tools": verify::tools(component.manifest()) });
    let lock = json!({ "version": 1, "components": { "greeter": pin } });
    world.put("../toolmoat.lock", format!("{lock:#}"));
    (world, lock)
}

#[track_caller]
fn refused(loaded: Result<Host, Error>, says: &str) {
    let error = loaded.unwrap_err();
    assert!(error.kind() == ErrorKind::Lock && error.to_string().contains(says), "{error}");
}

fn build(policy: Result<Policy, Error>) -> Result<Host, Error> {
    Host::builder(policy?).cache_dir(cache_dir().join("toolmoat")).build()
}

#[test]
fn a_changed_byte_fails_the_load_before_it_is_compiled() {
    let (world, _) = locked();
    let host = world.host(TABLE);
    host.call_blocking("greet", json!({ "who": "you" })).is(Status::Ok);
    // Were it compiled, the message would be that it is not WebAssembly.
    world.put("../greeter.wasm", [b"x", &foreign(GREETS)[1..]].concat());
    refused(world.try_host(TABLE), "has changed: it was pinned as sha256:");
    refused(host.reload(Policy::from_file(world.home.join("toolmoat.toml")).unwrap()), "has changed");
}

#[test]
fn a_changed_definition_fails_the_load() {
    let (world, lock) = locked();
    let with = |edit: fn(&mut Value)| {
        let mut lock = lock.clone();
        edit(&mut lock["components"]["greeter"]["tools"]);
        world.put("../toolmoat.lock", lock.to_string());
        // The second load has the short form of this lock file from the cache.
        let [first, second] = [(); 2].map(|()| world.try_host(TABLE));
        assert_eq!(first.as_ref().err().map(Error::to_string), second.as_ref().err().map(Error::to_string));
        second
    };
    refused(
        with(|tools| tools["greet"]["description"] = "Greets  someone.".into()),
        r#"description of "greet" changed"#,
    );
    refused(with(|tools| tools["greet"]["input_schema"]["required"] = json!([])), r#"input_schema of "greet" changed"#);
    refused(with(|tools| _ = tools.as_object_mut().unwrap().remove("spin")), r#"the tool "spin" is new"#);
    refused(with(|tools| *tools = Value::Null), "is new");
    with(Value::sort_all_objects).unwrap();
}

#[test]
fn a_pin_as_it_is_written_is_checked_by_its_digest_alone() {
    let (world, cache) = (World::new(), Cache::open(Some(cache_dir().join("toolmoat"))));
    let binary = Binary::file(&world.put("../greeter.wasm", foreign(GREETS)), &cache).unwrap();
    let fresh = Component::describe(&binary, &cache).unwrap();
    let cached: Manifest = serde_json::from_str(&serde_json::to_string(&fresh).unwrap()).unwrap();
    let pinned: Unread = serde_json::from_str(&format!("{:#}", json!(verify::tools(&fresh)))).unwrap();
    for manifest in [fresh, cached] {
        assert_eq!(verify::digest_of_tools(&manifest), Some(pinned.digest()));
    }
}

#[test]
fn a_lock_file_lists_every_component_but_the_built_in_ones() {
    let (world, _) = locked();
    world.host(&format!("{TABLE}[tools.files]\ncomponent = 'builtin:files'"));
    refused(world.try_host(&TABLE.replace("tools.greeter", "tools.other")), "[tools.other] is not in the lock file");
    let pulled = "[tools.greeter]\ncomponent = 'oci://registry.test/greeter:1'";
    refused(world.try_host(pulled), "pinned from another place");
    fs::remove_file(world.home.join("toolmoat.lock")).unwrap();
    refused(world.try_host(pulled), "must be locked; run `toolmoat lock`");
    world.host(TABLE);
}

#[test]
fn a_lock_file_that_cannot_be_read_is_not_an_absent_one() {
    let (world, lock) = locked();
    let (path, text) = (world.home.join("toolmoat.lock"), format!("\u{feff}{lock:#}").replace('\n', "\r\n"));
    for saved in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        fs::write(&path, saved).unwrap();
        world.host(TABLE);
    }
    fs::write(&path, r#"{ "version": 2, "pins": [] }"#).unwrap();
    refused(world.try_host(TABLE), "has version 2, and this toolmoat reads version 1; upgrade");
    fs::write(&path, "").unwrap();
    refused(world.try_host(TABLE), "is damaged");
    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink("gone", &path).unwrap();
    refused(world.try_host(TABLE), "cannot be read");
}

#[test]
fn a_renamed_policy_and_one_given_as_text_are_locked_too() {
    let (world, _) = locked();
    let text = fs::read_to_string(world.write_policy(TABLE)).unwrap();
    let copy = world.put("../ci.toml", &text);
    world.put("../greeter.wasm", foreign("Greets anyone."));
    refused(build(Policy::from_file(&copy)), "toolmoat.lock");
    refused(build(Policy::from_toml(&text, &world.home)), "toolmoat.lock");
    world.put("../ci.lock", r#"{ "version": 1, "components": {} }"#);
    refused(build(Policy::from_file(&copy)), "ci.lock");
}

#[test]
fn a_file_needs_a_signature_from_the_named_key() {
    let (world, publisher, component) = (World::new(), Publisher::default(), foreign(GREETS));
    let table = format!("{TABLE}signed_by = 'acme.pub'");
    world.put("../greeter.wasm", &component);
    refused(world.try_host(&table), "cannot read the key");
    world.put("../acme.pub", format!("\u{feff}{}", publisher.public_key()));
    refused(world.try_host(&table), "has no signature");
    world.put("../greeter.wasm.sig", Publisher::default().sign(&component));
    refused(world.try_host(&table), "has no valid signature");
    world.put("../greeter.wasm.sig", publisher.sign(&component));
    world.host(&table).call_blocking("greet", json!({ "who": "you" })).is(Status::Ok);
    world.put("../greeter.wasm", foreign("Greets anyone."));
    refused(world.try_host(&table), "has no valid signature");
}
