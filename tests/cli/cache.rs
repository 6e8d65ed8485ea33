//! `toolmoat cache`, and a cache that cannot be executed.

use std::fs::{self, File, FileTimes};
use std::process::Output;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use toolmoat_tests::{World, guest};

use crate::policy::ends;

const POLICY: &str = "[tools.a]\ncomponent = \"guest:conformance\"\nonly = ['wait']";

fn run(world: &World, arguments: &str) -> Output {
    world.command().env("XDG_CACHE_HOME", world.home.join("cache")).args(arguments.split(' ')).output().unwrap()
}

fn kinds(world: &World) -> Vec<String> {
    let shown: Value = serde_json::from_slice(&run(world, "cache --json").stdout).unwrap();
    let kinds = shown["entries"].as_array().unwrap().iter().map(|entry| entry["kind"].as_str().unwrap().to_owned());
    kinds.filter(|kind| kind != "index").collect()
}

/// Fills the world's own cache from the shared one, which saves a compilation.
fn fill(world: &World) {
    world.write_policy(POLICY);
    let inspected = world.cli(&["inspect", "--json", guest("conformance").to_str().unwrap()]);
    let digest =
        serde_json::from_slice::<Value>(&inspected.stdout).unwrap()["digest"].as_str().unwrap()[7..].to_owned();
    ends(&run(world, "inspect builtin:files"), 0, "");
    for file in fs::read_dir(toolmoat_tests::cache_dir().join("toolmoat/compiled")).unwrap().flatten() {
        if file.file_name().to_string_lossy().starts_with(&digest) {
            fs::copy(file.path(), world.home.join("cache/toolmoat/compiled").join(file.file_name())).unwrap();
        }
    }
}

#[test]
fn pruning_removes_what_is_old_or_all_and_only_the_cache_s_own_files() {
    let world = World::new();
    let root = world.home.join("cache/toolmoat");
    ends(&run(&world, "cache"), 0, "0 entries");
    assert!(!root.exists(), "looking makes nothing");
    fill(&world);
    ends(&run(&world, "lock"), 0, "");
    ends(&run(&world, "call wait ms=0"), 0, "");
    ends(&run(&world, "cache"), 0, "compiled  sha256:");
    let fresh = kinds(&world).len();

    let hex = "a".repeat(64);
    let long_ago = SystemTime::now() - Duration::from_secs(40 * 24 * 60 * 60);
    let put = |name: String| {
        let path = world.put(&format!("../cache/toolmoat/{name}"), "x");
        File::open(&path).unwrap().set_times(FileTimes::new().set_accessed(long_ago).set_modified(long_ago)).unwrap();
        for private in [&path, path.parent().unwrap()] {
            rustix::fs::chmod(private, rustix::fs::Mode::RWXU).unwrap();
        }
        path
    };
    let (old, pulled) = (put(format!("compiled/{hex}-{:016}.cwasm", 0)), put(format!("pulled/{hex}.wasm")));
    let others = ["notes.txt", "compiled/mine.cwasm", "pulled/mine.wasm", &format!("compiled/{hex}.pins/kept")];
    let mut others = Vec::from(others.map(|name| put(name.to_owned())));
    others.push(root.join(format!("compiled/{hex}-{:016}.cwasm", 1)));
    std::os::unix::fs::symlink(world.outside.join("private.txt"), &others[4]).unwrap();

    ends(&run(&world, "cache prune --unused-for 50d"), 0, "removed 0 entries");
    ends(&run(&world, "cache prune"), 0, "removed 1 entry");
    assert!(!old.exists() && pulled.exists() && kinds(&world).len() == fresh + 1);
    ends(&run(&world, "cache prune --all"), 0, "add --pulled");
    assert_eq!(kinds(&world), ["pulled"]);
    ends(&run(&world, "cache prune --all --pulled"), 0, "kept 0 entries");
    assert!(!pulled.exists() && others.iter().all(|path| path.exists()));
    assert_eq!(fs::read_dir(root.join("compiled")).unwrap().count(), 3, "every file that toolmoat made is gone");
}

#[cfg(target_os = "linux")]
#[test]
fn a_cache_that_cannot_be_executed_is_reported_once_and_still_used() {
    let world = World::new();
    let isolated = |script: &str| {
        let mut command = std::process::Command::new("unshare");
        command.envs(world.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("XDG_CACHE_HOME", world.home.join("noexec")).env("BINARY", toolmoat_tests::binary());
        let script = format!("mkdir -p noexec && mount -t tmpfs -o noexec,mode=700 none noexec && {script}");
        command.args(["--user", "--map-root-user", "--mount", "sh", "-c", &script]).current_dir(&world.home).output()
    };
    if !isolated("true").is_ok_and(|done| done.status.success()) {
        toolmoat_tests::allow_missing_layer("namespaces", "no file system can be mounted");
        return toolmoat_tests::skip("it takes a user namespace to mount a file system");
    }
    fill(&world);
    let call = |id: u8| {
        let meta =
            r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}"#;
        let params = format!(r#"{{"name":"wait","arguments":{{"ms":0}},"_meta":{{{meta}}}}}"#);
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{params}}}\n")
    };
    world.put("../calls", call(1) + &call(2));
    let inodes = "ls -i noexec/toolmoat/compiled/*.cwasm";
    let script = format!(
        "cp -a cache/toolmoat noexec && {inodes} >before && \"$BINARY\" serve --policy toolmoat.toml <calls && {inodes} | cmp - before"
    );
    let served = isolated(&script).unwrap();
    ends(&served, 0, "set XDG_CACHE_HOME");
    assert_eq!(String::from_utf8_lossy(&served.stdout).matches("\"isError\":false").count(), 2, "{served:?}");
    assert_eq!(String::from_utf8_lossy(&served.stderr).matches("cannot be executed").count(), 1, "{served:?}");
    ends(&isolated("\"$BINARY\" cache").unwrap(), 0, "cannot be executed");
    let usual = run(&world, "call wait ms=0");
    assert!(usual.status.success() && usual.stderr.is_empty(), "{usual:?}");
}
