//! What installed components add to a warm start. Each has a digest of its own, thirteen tools and a pin.

use std::time::Duration;

use serde_json::json;
use toolmoat_tests::World;
use toolmoat_tests::supply::{GREETS, foreign, with_section};

use crate::client::Client;
use crate::measure::Target::AtMost;
use crate::measure::{Timing, time};

const COMPONENTS: usize = 50;
/// A file's digest is remembered only once the file has been left alone for this long.
const SETTLING: Duration = Duration::from_secs(4);
const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\n";

/// One way to start, timed.
type Start = fn(&World) -> Duration;

pub fn run() {
    let (bare, full, component) = (World::new(), World::new(), foreign(GREETS));
    let install = |number: usize| {
        full.put(&format!("../{number}.wasm"), with_section(component.clone(), "copy", &number.to_le_bytes()));
        format!("[tools.t{number}]\ncomponent = '{number}.wasm'\nprefix = 't{number}_'\n")
    };
    bare.write_policy(FILES);
    full.write_policy(&(FILES.to_owned() + &(0..COMPONENTS).map(install).collect::<String>()));
    assert!(full.cli(&["lock"]).status.success());
    std::thread::sleep(SETTLING);

    let starts: [(_, Start); 3] = [
        ("`call`, to its exit", call),
        ("`serve`, to its first reply", greet),
        ("`serve`, to its list of tools", list),
    ];
    for (label, start) in starts {
        let [without, with] = Timing::side_by_side(100, [&mut || start(&bare), &mut || start(&full)]);
        let without = without.print(&format!("{label}, built-in tools alone")).median();
        let added = with.print(&format!("  with {COMPONENTS} locked components")).median().saturating_sub(without);
        AtMost(20.0).judge(added.as_secs_f64() * 1e3, "ms added");
    }
}

fn call(world: &World) -> Duration {
    time(|| assert!(world.cli(&["call", "read_file", "path=notes.md"]).status.success()))
}

fn greet(world: &World) -> Duration {
    serve(world).greeted_after
}

/// Ends with the last byte of the list, before this side parses it.
fn list(world: &World) -> Duration {
    let mut client = serve(world);
    let asked = client.age();
    let (listed, elapsed) = client.ask("tools/list", json!({}));
    assert!(listed["tools"].as_array().unwrap().last().unwrap()["inputSchema"]["type"] == "object");
    asked + elapsed
}

fn serve(world: &World) -> Client {
    let mut command = world.command();
    command.args(["serve", "--policy", "toolmoat.toml"]);
    Client::start(command)
}
