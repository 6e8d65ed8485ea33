//! Real package managers install through the proxy, over TLS, from a registry that the test starts.

use toolmoat::Status;
use toolmoat_tests::{Checks, Registry, World};

use super::{bash, host};

/// Runs `script` in `out`, with `$REGISTRY` set, and expects it to print `hello`. Only `path` of the registry is granted.
#[track_caller]
fn install(path: &str, script: &str) {
    let world = World::new();
    // Go sends nothing for `localhost` or a loopback address through a proxy.
    let registry = Registry::start(&world, "registry.localhost", 1);
    let (url, toolchains) = (format!("{}/{path}", registry.url), Registry::toolchains());
    let rule = format!(
        "[{{ run = 'bash', subprocesses = true, {toolchains}, http = [{{ url = '{url}', private = true }}] }}]"
    );
    let host = host(
        &world,
        &rule,
        "write = ['out']\n[network]\nca = 'ca.crt'\n[limits]\ntimeout = '5min'\n[workspace]\nhide = ['!*']",
    );
    let outcome = bash(&host, &format!("set -e; REGISTRY={url}; cd out; {script}"));
    assert!(outcome.is(Status::Ok).data()["stdout"].as_str().unwrap().contains("hello"), "{outcome:?}");
    let requests = world.records("effect").into_iter().filter(|record| record["capability"] == "http").count();
    assert_eq!((requests > 0, requests), (true, registry.server.seen().len()));
}

#[test]
fn git_clones() {
    install("git", "git clone -q $REGISTRY $TMPDIR/copy; cat $TMPDIR/copy/greet.txt");
}

#[test]
fn pip_installs() {
    install("pypi", "python -m pip install -q --disable-pip-version-check -i $REGISTRY -t lib greet; cat lib/greet.py");
}

#[test]
fn uv_installs() {
    install("pypi", "uv pip install -q --index-url $REGISTRY --target lib greet; cat lib/greet.py");
}

#[test]
fn npm_installs_a_scoped_package() {
    let install_it = "npm install --no-audit --no-update-notifier --registry $REGISTRY/ @acme/greet0";
    install("npm", &format!("echo {{}} > package.json; {install_it}; cat node_modules/@acme/greet0/lib/part0.js"));
}

#[test]
fn pnpm_installs_a_scoped_package() {
    let install_it = "pnpm add --config.update-notifier=false --registry $REGISTRY/ @acme/greet0";
    install("npm", &format!("echo {{}} > package.json; {install_it}; cat node_modules/@acme/greet0/lib/part0.js"));
}

#[test]
fn cargo_fetches() {
    let manifest = r#"[package]\nname = "app"\n[lib]\npath = "lib.rs"\n[dependencies]\ngreet = { version = "1", registry = "own" }\n"#;
    let fetch = "CARGO_REGISTRIES_OWN_INDEX=sparse+$REGISTRY/ cargo fetch";
    install(
        "cargo",
        &format!("printf '{manifest}' > Cargo.toml; {fetch}; cat ~/.cargo/registry/src/*/greet-1.0.0/src/lib.rs"),
    );
}

#[test]
fn go_downloads() {
    install(
        "go",
        "GOPROXY=$REGISTRY GOSUMDB=off GOFLAGS=-modcacherw go mod download acme.test/greet@v1.0.0; echo hello",
    );
}
