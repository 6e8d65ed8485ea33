//! How fast a small Rust tool is fuzzed.

use toolmoat_testkit::Kit;
use toolmoat_tests::guest;

pub fn run() {
    let tools = [(Kit::new(guest("typed")), "order"), (Kit::new("builtin:files"), "read_file")];
    for (kit, tool) in tools {
        let report = kit.grant(&format!("read = ['.']\nonly = [{tool:?}]")).start().unwrap().fuzz(20_000);
        report.assert_clean();
        println!("{tool}: {:.0} calls a second", report.calls as f64 / report.seconds);
    }
}
