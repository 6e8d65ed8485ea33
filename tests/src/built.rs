//! Finds what was built or installed for the tests.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// The top of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The `toolmoat` binary of the same profile as this test, or the one in `TOOLMOAT_BINARY`.
pub fn binary() -> PathBuf {
    let beside = || env::current_exe().unwrap().ancestors().nth(2).unwrap().join("toolmoat");
    let binary = env::var_os("TOOLMOAT_BINARY").map_or_else(beside, PathBuf::from);
    assert!(binary.exists(), "{binary:?} is missing; run `cargo build -p toolmoat-cli`, or `tests/run`");
    binary
}

/// Something that `tests/setup` installed, such as `venv/bin/python`.
pub fn tool_path(path: &str) -> PathBuf {
    let path = repository().join("target/tools").join(path);
    assert!(path.exists(), "{path:?} is missing; run `tests/setup`");
    path
}

/// A cache of compiled components that all tests of this user share, so that each is compiled once.
pub fn cache_dir() -> PathBuf {
    env::temp_dir().join(format!("toolmoat-tests-{}", rustix::process::geteuid().as_raw()))
}

/// The component that the guest package `name` builds. It is built first, unless `TOOLMOAT_GUESTS_BUILT` is set.
pub fn guest(name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let guests = repository().join("guest-tools");
    let mut built = BUILT.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if env::var_os("TOOLMOAT_GUESTS_BUILT").is_none() && !built.contains(name) {
        let arguments = ["build", "--quiet", "--target", "wasm32-wasip2", "--target-dir", "target", "--package", name];
        let status = Command::new("cargo").args(arguments).current_dir(&guests).status().unwrap();
        assert!(status.success(), "the guest {name} does not build");
        built.insert(name.to_owned());
    }
    guests.join(format!("target/wasm32-wasip2/debug/{}.wasm", name.replace('-', "_")))
}
