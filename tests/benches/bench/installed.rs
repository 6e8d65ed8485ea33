//! What installed components add to a warm start. Each has a digest of its own, thirteen tools and a pin.

use std::time::Duration;

use toolmoat_tests::World;
use toolmoat_tests::supply::{GREETS, foreign, with_section};

use crate::measure::Timing;

const COMPONENTS: usize = 50;
/// A file's digest is remembered only once the file has been left alone for this long.
const SETTLING: Duration = Duration::from_secs(4);
const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\n";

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

    let start = |world: &World| {
        Timing::of(100, || assert!(world.cli(&["call", "read_file", "path=notes.md"]).status.success()))
    };
    let without = start(&bare).print("process start to reply, built-in tools alone").median();
    let with = start(&full).print(&format!("the same with {COMPONENTS} locked components")).median();
    println!("added by the components: {:.1?} (the aim is under 20 ms)", with.saturating_sub(without));
}
