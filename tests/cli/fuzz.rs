//! `toolmoat fuzz`.

use serde_json::Value;
use toolmoat_tests::{World, guest};

#[test]
fn a_finding_is_saved_reported_and_replayed_with_one_command() {
    let (world, component) = (World::new(), guest("planted").display().to_string());
    let fuzz = |tool: &str| {
        world.write_policy(&format!("[tools.a]\ncomponent = \"guest:planted\"\nonly = [{tool:?}]"));
        let options = "--policy toolmoat.toml --runs 300 --seed 1 --timeout 30s --json --junit fuzz.xml";
        let done = world.command().args(["fuzz", &component]).args(options.split(' ')).output().unwrap();
        let junit = std::fs::read_to_string(world.home.join("fuzz.xml")).unwrap();
        (done.status.code(), serde_json::from_slice::<Value>(&done.stdout).unwrap(), junit)
    };
    let (code, report, junit) = fuzz("kind");
    assert_eq!((code, report["findings"][0]["kind"].as_str()), (Some(1), Some("unasked")), "{report}");
    assert!(junit.contains("failures=\"1\"") && junit.contains("&quot;GET https://api.example.com/kind"), "{junit}");

    let replay: Vec<_> = report["findings"][0]["replay"].as_str().unwrap().split(' ').skip(1).collect();
    let again = world.cli(&replay);
    assert!(again.status.code() == Some(1) && String::from_utf8_lossy(&again.stdout).contains("unasked in kind"));

    let (code, report, junit) = fuzz("headline");
    assert!(code == Some(0) && report["calls"] == 300 && junit.contains("failures=\"0\""), "{report}");
    assert_eq!(world.cli(&replay).status.code(), Some(2), "the case's tool is not listed any more");
}
