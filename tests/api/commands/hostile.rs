//! A component that uses the raw imports gets no more than `run_command` does.

use serde_json::{Value, json};
use toolmoat::{Outcome, Status};
use toolmoat_tests::{Checks, World, aws_key};

fn attempt(world: &World, grant: &str, ops: Value) -> Outcome {
    let host = world.host(&format!("[tools.hostile]\ncomponent = \"guest:hostile\"\n{grant}"));
    host.call_blocking("command", json!({ "ops": ops }))
}

#[test]
fn a_command_has_its_own_tools_grant_and_no_other() {
    let world = World::new();
    world.put("out/key.txt", aws_key());
    let ops = json!([{ "op": "run", "argv": ["cat", "notes.md", "out/key.txt"] }]);
    let other = "[tools.command]\ncomponent = 'builtin:command'\nread = ['.']\ncommands = ['cat']";
    attempt(&world, other, ops.clone()).says("denied: no rule covers");
    attempt(&world, "commands = ['cat']", ops.clone()).says(r#""stdout":"""#);
    attempt(&world, "commands = ['cat']\nread = ['out']", ops).says(r#""stdout":"[REDACTED:"#);
}

#[test]
fn a_permit_can_be_neither_forged_nor_spent_twice() {
    let world = World::new();
    // A forged permit starts nothing, and a replayed one starts its command once.
    for (op, started) in [(json!({ "op": "forge", "handle": 1 }), 0), (json!({ "op": "replay", "argv": ["true"] }), 1)]
    {
        attempt(&world, "commands = ['true']", json!([op])).is(Status::Error).says("crashed");
        assert_eq!(world.records("effect").len(), started);
    }
    attempt(&world, "commands = ['true']", json!([{ "op": "run", "argv": ["true"] }])).is(Status::Ok);
    assert_eq!(world.records("effect").len(), 2);
}

#[test]
fn what_a_guest_hands_over_is_bounded() {
    let world = World::new();
    let outcome = attempt(
        &world,
        "commands = ['wc']",
        json!([
            { "op": "run", "argv": ["wc", "-c"], "zeros": 64 << 20 },
            { "op": "run", "argv": ["wc", "-c"], "zeros": (64 << 20) + 1 },
            { "op": "run", "argv": ["wc", "x".repeat(200_000)] },
            { "op": "run", "argv": ["wc", "a\0b"] },
            { "op": "run", "argv": ["wc"], "cwd": "a/".repeat(3000) },
            { "op": "hoard", "argv": ["wc"], "count": 64 },
            { "op": "hoard", "argv": ["wc"], "count": 1 },
        ]),
    );
    let results = outcome.data()["results"].as_array().unwrap();
    let expected = ["67108864", "limit: `stdin`", "too long", "NUL", "limit: `cwd`", "ok", "limit: the tool holds 64"];
    assert_eq!(results.len(), expected.len(), "{results:?}");
    for (result, words) in results.iter().zip(expected) {
        assert!(result.to_string().contains(words), "{words}: {result}");
    }
}
