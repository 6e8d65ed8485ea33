//! A component's state and variables, the secrets that the host puts in a query or signs with, and newer Wasm.

mod proposals;
mod signing;
mod state;
mod variables;

use serde_json::json;
use toolmoat::{Builder, Host, Outcome};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::World;

/// The table `name`, which has the guest that uses its state and its variables, with `keys`.
fn table(name: &str, keys: &str) -> String {
    format!("[tools.{name}]\ncomponent = \"guest:stateful\"\n{keys}\n")
}

/// Each host that it builds stands for another process with the same store.
fn builder(world: &World, policy: &str) -> Builder {
    world.builder(policy).unwrap().conversation_store(LocalStore::new(Some(world.home.join("state"))))
}

fn host(world: &World, policy: &str) -> Host {
    builder(world, policy).build().unwrap()
}

/// Reads `OP [KEY [VALUE]]`.
fn step(host: &Host, line: &str) -> Outcome {
    let mut words = line.splitn(3, ' ').chain(std::iter::repeat(""));
    host.call_blocking("step", json!({ "op": words.next(), "key": words.next(), "value": words.next() }))
}

/// Runs each row in a call of its own.
#[track_caller]
fn check(host: &Host, rows: &[(&str, &str)]) {
    for (line, expected) in rows {
        assert_eq!(step(host, line).text(), *expected, "{line:.100}");
    }
}
