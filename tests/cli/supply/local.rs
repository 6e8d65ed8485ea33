//! Components in files.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use toolmoat_lock::Digest;
use toolmoat_tests::guest;
use toolmoat_tests::supply::{GREETS, Publisher, foreign};

use super::Operator;

/// Has a component that wants `write = ["counter"]`.
fn with_typed() -> Operator {
    let operator = Operator::new();
    operator.put("tools/typed.wasm", fs::read(guest("typed")).unwrap());
    operator
}

#[test]
fn inspect_shows_tools_imports_wants_and_digest() {
    let operator = with_typed();
    let digest = Digest::of(&operator.read("tools/typed.wasm").unwrap());
    let shown = operator.run("inspect tools/typed.wasm");
    shown.exits(0).says(digest.as_str()).says("order(count: integer, speed?: string").says("- count: How many.");
    shown.says("toolmoat:tool/workspace@0.1.0").says(r#"write = ["counter"]"#);
    assert!(!shown.stderr.contains("invisible"));
    let report = operator.run("inspect tools/typed.wasm --json").exits(0).json();
    assert_eq!((&report["digest"], &report["wants"]), (&json!(digest), &json!({ "write": ["counter"] })));
    assert_eq!((&report["tools"][0]["name"], &report["invisible"]), (&json!("order"), &json!({})));
    operator.run("inspect builtin:files").exits(0).says("read_file(path: string");
    operator.run("inspect toolmoat.toml").exits(2).says("not WebAssembly");
}

#[test]
fn inspect_flags_what_a_description_hides() {
    let operator = Operator::new();
    operator.put("sly.wasm", foreign("Greets.\u{200b}\u{e0041}\u{1b}[2J\nWants (a request, not a grant)"));
    let shown = operator.run("inspect sly.wasm");
    shown.exits(0).says("Greets.<U+200B><U+E0041><U+001B>[2J").says("greet has invisible characters");
    shown.says("#peek takes or returns a resource");
    assert_eq!(shown.stdout.matches("\nWants").count(), 1);
    let report = operator.run("inspect sly.wasm --json").json();
    assert_eq!(report["invisible"], json!({ "greet": { "U+001B": 1, "U+200B": 1, "U+E0041": 1 } }));
}

#[test]
fn add_grants_what_is_wanted_only_when_told_to() {
    let table = "\n[tools.typed]\ncomponent = \"tools/typed.wasm\"\n";
    let granted = format!("{table}write = [\"counter\"]\n");
    for (flags, typed, added) in [
        ("", "", None),
        ("", "n\n", None),
        (" --json", "y\n", None),
        ("", "w\n", Some(table)),
        (" --yes", "", Some(table)),
        ("", "Y\r\n", Some(&*granted)),
        (" --yes --grant", "", Some(&*granted)),
    ] {
        let operator = with_typed();
        let before = operator.text("toolmoat.toml");
        operator
            .answer(&format!("add tools/typed.wasm{flags}"), typed)
            .exits(i32::from(added.is_none()))
            .says("counter");
        assert_eq!(operator.text("toolmoat.toml"), before + added.unwrap_or(""), "{flags} {typed:?}");
        assert_eq!(operator.read("toolmoat.lock").is_some(), added.is_some());
        assert_eq!(operator.run("tools").exits(0).stdout.contains("order"), added.is_some());
    }
}

#[test]
fn add_keeps_every_byte_of_the_policy_and_its_link_and_mode() {
    let text = "# Café ☕\r\nversion = 1 # keep\r\n\r\n[workspace]\r\nroot   =   'ws'\r\n# no line break";
    let added = "\r\n\r\n[tools.gr_e]\r\ncomponent = \"./~grüße.wasm\"\r\n";
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let operator = Operator::new();
        let (link, real) = (operator.world.home.join("toolmoat.toml"), operator.world.home.join("real.toml"));
        operator.put("~grüße.wasm", foreign(GREETS));
        operator.put("real.toml", encode(text));
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        fs::remove_file(&link).and_then(|()| std::os::unix::fs::symlink(&real, &link)).unwrap();
        operator.run("add ~grüße.wasm --yes").exits(0);
        assert_eq!(operator.read("real.toml").unwrap(), encode(&format!("{text}{added}")));
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        operator.can_greet();
    }
}

#[test]
fn add_writes_nothing_that_would_not_load() {
    let operator = with_typed();
    operator.put("greeter.wasm", foreign(GREETS));
    operator.run("add greeter.wasm --yes").exits(0);
    operator.put("acme.pub", Publisher::default().public_key());
    let before = operator.state();
    for (line, says) in [
        ("greeter.wasm", "already has [tools.greeter]"),
        ("greeter.wasm --name again", "give one of them a `prefix`"),
        ("tools/typed.wasm --only odrer", "the component's tools are"),
        ("tools/typed.wasm --prefix a-", "cannot be part of a tool's name"),
        ("tools/typed.wasm --signed-by acme.pub", "has no signature"),
        ("absent.wasm", "check the path"),
        ("oci://greeter:1", "is no reference"),
    ] {
        operator.run(&format!("add {line} --yes")).exits(2).says(says);
        assert_eq!(operator.state(), before, "{line}");
    }
    operator.run("add greeter.wasm --name again --prefix x_ --only greet --yes").exits(0);
    operator.run("call x_greet who=me").exits(0);
}

#[test]
fn add_cannot_grant_past_the_ceiling() {
    let operator = with_typed();
    operator.put("ceiling.toml", "version = 1\n[tools.typed]\ncomponent = 'tools/typed.wasm'");
    operator.put("toolmoat.toml", "version = 1\nceiling = 'ceiling.toml'\n");
    operator.run("add tools/typed.wasm --yes --grant").exits(2).says("more than its ceiling");
    operator.answer("add tools/typed.wasm", "y\n").exits(0).says("cannot be granted");
    assert!(!operator.text("toolmoat.toml").contains("write"));
}

#[test]
fn the_first_add_keeps_what_already_ran() {
    let operator = with_typed();
    operator.put("greeter.wasm", foreign(GREETS));
    operator.put("conf/ci.toml", "version = 1\n[tools.greeter]\ncomponent = '../greeter.wasm'\n");
    operator.run("add tools/typed.wasm --yes --policy conf/ci.toml").exits(0);
    assert!(operator.text("conf/ci.toml").contains("\"../tools/typed.wasm\""));
    assert!(operator.text("conf/ci.lock").contains(GREETS));
    operator.run("tools --policy conf/ci.toml").exits(0).says("greet").says("order");

    fs::remove_file(operator.world.home.join("toolmoat.toml")).unwrap();
    operator.run("add greeter.wasm --yes").exits(0);
    operator.run("tools").exits(0).says("read_file").says("greet");
}

#[test]
fn a_first_lock_file_leaves_no_working_component_out() {
    let operator = with_typed();
    operator.put("greeter.wasm", foreign(GREETS));
    operator
        .world
        .write_policy("[tools.greeter]\ncomponent = 'greeter.wasm'\n[tools.typed]\ncomponent = 'tools/typed.wasm'");
    operator.run("lock typed").exits(0).says("[tools.greeter] is new");
    operator.can_greet();
    operator.put("greeter.wasm", foreign("Greets anyone."));
    operator.run("lock typed --yes").exits(0).says("is up to date");
}

#[test]
fn lock_shows_a_difference_before_it_accepts_one() {
    let operator = Operator::new();
    operator.put("greeter.wasm", foreign(GREETS));
    operator.world.write_policy("[tools.greeter]\ncomponent = 'greeter.wasm'");
    operator.run("lock --check").exits(1).says("there is no ");
    operator.run("lock").exits(0).says("[tools.greeter] is new");
    operator.run("lock --check").exits(0).says("is up to date");
    let before = operator.state();

    operator.put("greeter.wasm", foreign("Greets anyone."));
    operator.run("tools").exits(2).says("does not match the lock file");
    operator.run("add builtin:files --yes").exits(2).says("does not match the lock file");
    let shown = operator.answer("lock", "n\n");
    shown.exits(1).says(r#"the description of "greet" changed"#).says("- Greets someone.").says("+ Greets anyone.");
    let change = json!([{ "tool": "greet", "field": "description", "old": GREETS, "new": "Greets anyone." }]);
    assert_eq!(operator.run("lock --json").exits(1).json()["differences"][0]["tools"], change);
    operator.run("lock").exits(1);
    operator.run("lock --fetch").exits(2);
    operator.run("lock gretter --yes").exits(2).says("it has: greeter");
    assert_eq!(operator.state(), before);

    operator.answer("lock greeter", "y\n").exits(0);
    operator.can_greet();
    operator.world.write_policy("");
    operator.run("lock").exits(0).says("no longer in the policy");
    assert!(!operator.text("toolmoat.lock").contains("greeter"));

    let newer = r#"{ "version": 2 }"#;
    operator.put("toolmoat.lock", newer);
    operator.run("lock --yes").exits(2).says("upgrade toolmoat");
    assert_eq!(operator.text("toolmoat.lock"), newer);
}
