//! What `diff` and `exceeds` say of each key.

use toolmoat_policy::{diff, exceeds};

use crate::{load, tool};
use Is::{Both, Same, Unproven, Wider};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Is {
    Same,
    /// The second is wider than the first, and the first is narrower than the second.
    Wider,
    /// Each allows something that the other does not.
    Both,
    /// Neither can be proved to be no wider.
    Unproven,
}

#[track_caller]
fn check(wrap: impl Fn(&str) -> String, rows: &[(&str, &str, Is)]) {
    for (old, new, expected) in rows {
        let (a, b) = (load(&wrap(old)), load(&wrap(new)));
        let (forth, back) = (diff(&a, &b), diff(&b, &a));
        let found = [&forth.wider, &forth.narrower, &back.wider, &back.narrower].map(|changes| !changes.is_empty());
        let wanted = match expected {
            Same => [false; 4],
            Wider => [true, false, false, true],
            Both => [true; 4],
            Unproven => [true, false, true, false],
        };
        assert_eq!(found, wanted, "{old} -> {new}\n{forth:#?}\n{back:#?}");
    }
}

#[test]
fn paths_are_compared_by_what_they_cover() {
    check(
        tool,
        &[
            ("read = ['a', 'b']", "read = ['./b/', 'a', 'a/c']", Same),
            ("write = ['a']", "read = ['a']\nwrite = ['a']", Same),
            ("read = ['a/b']", "read = ['a']", Wider),
            ("read = ['a']", "write = ['a']", Wider),
            ("read = []", "read = ['.']", Wider),
            ("read = ['a']", "read = ['ab']", Both),
        ],
    );
}

#[test]
fn hiding_and_protecting_are_compared_by_what_they_match() {
    for key in ["hide", "protect"] {
        check(
            |list| format!("[workspace]\n{key} = [{list}]\n{}", tool("write = ['.']")),
            &[
                ("'a', '*.log'", "'*.LOG', '**/a', 'x.log', 'a/b'", Same),
                ("'a', '!a'", "", Same),
                ("'a'", "'a', '!b'", Same),
                ("'*.log', '!a.log', '*.log'", "'*.log'", Same),
                ("'customers/'", "", Wider),
                ("'a'", "'a/'", Wider),
                ("'a'", "'/a'", Wider),
                ("'a/'", "'a/**'", Wider),
                ("'*.log'", "'a.log'", Wider),
                ("'[a-f]?'", "'[b-c]x'", Wider),
                ("'!a.log', '*.log'", "'*.log', '!a.log'", Wider),
                ("'a'", "'b'", Both),
            ],
        );
    }
    check(
        |list| format!("[workspace]\n{list}"),
        &[
            ("", "hide = ['.env', '*.key', '!.env.example']", Same),
            ("", "hide = ['!certs/dev.pem']", Wider),
            ("", "protect = ['!.git']", Wider),
            ("hide = ['.env.example']", "", Wider),
        ],
    );
}

#[test]
fn commands_are_compared_by_the_rule_that_applies() {
    check(
        |rules| tool(&format!("write = ['out']\ncommands = [{rules}]")),
        &[
            ("'git', 'ls'", "{ run = ['ls'] }, 'git  status', 'git'", Same),
            ("'make'", "{ run = 'make', write = ['out/a'] }", Same),
            ("'git status'", "'git'", Wider),
            ("{ run = 'make', exact = true }", "'make'", Wider),
            ("'make'", "{ run = 'make', subprocesses = true }", Wider),
            ("'make'", "{ run = 'make', unconfined = true }", Wider),
            ("'make'", "{ run = 'make', timeout = '1m' }", Wider),
            ("'make'", "{ run = 'make', env = { A = 'b' } }", Wider),
            ("'make'", "{ run = 'make', write = ['src'] }", Wider),
            ("{ run = 'make', uses = ['~/a/b'] }", "{ run = 'make', uses = ['~/a'] }", Wider),
            ("{ run = 'git', subprocesses = true }, 'git log'", "{ run = 'git', subprocesses = true }", Wider),
            ("{ run = 'git', write = ['.'] }", "{ run = 'git', write = ['.', '.git'] }", Wider),
            ("'git log'", "'git logs'", Both),
        ],
    );
}

#[test]
fn requests_are_compared_by_the_rule_that_applies() {
    let wrap = |rules: &str| format!("[secrets]\ns = {{ env = 'S' }}\n{}", tool(&format!("http = [{rules}]")));
    check(
        wrap,
        &[
            ("'https://a.test/x'", "{ url = 'HTTPS://A.test.:443/%78/', methods = ['head', 'GET'] }", Same),
            ("'https://*.a.test'", "'https://*.a.test', 'https://b.a.test/x'", Same),
            ("'http://10.0.0.1'", "{ url = 'http://10.0.0.1', private = true }", Same),
            ("'https://a.test/x/y'", "'https://a.test/x'", Wider),
            ("'https://b.a.test'", "'https://*.a.test'", Wider),
            ("'https://*.a.test'", "'https://*'", Wider),
            ("'https://*'", "'https://*', 'https://10.0.0.1'", Wider),
            (
                "{ url = 'https://*', private = true }",
                "{ url = 'https://*', private = true }, 'https://169.254.0.9'",
                Wider,
            ),
            ("'https://a.test'", "{ url = 'https://a.test', methods = ['GET', 'HEAD', 'POST'] }", Wider),
            ("'https://a.test'", "{ url = 'https://a.test', private = true }", Wider),
            ("'https://a.test'", "{ url = 'https://a.test', allow_credentials = true }", Wider),
            ("'http://a.test'", "{ url = 'http://a.test', secrets_over_http = true }", Wider),
            ("'https://a.test'", "{ url = 'https://a.test', headers = { A = '${s}' } }", Wider),
            ("{ url = 'https://a.test', rate = '5/s' }", "'https://a.test'", Wider),
            ("{ url = 'https://a.test', rate = '5/min' }", "{ url = 'https://a.test', rate = '5/s' }", Wider),
            (
                "{ url = 'https://a.test', rate = '5/s' }",
                "{ url = 'https://a.test', rate = '5/s' }, { url = 'https://a.test/x', rate = '5/s' }",
                Wider,
            ),
            ("'https://a.test'", "'https://*.a.test'", Both),
            ("'https://a.test'", "'http://a.test'", Both),
            ("'https://a.test'", "'https://a.test:8443'", Both),
        ],
    );
}

#[test]
fn what_a_proxy_is_told_and_left_to_check_counts() {
    let secrets = "[secrets]\na = { env = 'A' }\nb = { env = 'B' }";
    let exempt = "proxy_resolves = true\nno_proxy = ['a.test']";
    check(
        |keys| format!("{secrets}\n[network]\nproxy = 'http://proxy.test'\n{keys}\n{}", tool("read = ['.']")),
        &[
            ("", "proxy_resolves = false\nno_proxy = []", Same),
            ("no_proxy = ['*.a.test']", "no_proxy = ['X.a.test', '*.b.a.test', '*.a.test']", Same),
            ("", "proxy_authorization = 'Basic ${a}'", Wider),
            ("", "proxy_resolves = true", Wider),
            ("", "no_proxy = ['a.test']", Wider),
            ("no_proxy = ['10.1.0.0/16']", "no_proxy = ['10.0.0.0/8']", Wider),
            ("no_proxy = ['x.a.test']", "no_proxy = ['*.a.test']", Wider),
            ("proxy_authorization = 'Basic ${a}'", "proxy_authorization = 'Basic ${b}'", Both),
            ("no_proxy = ['a.test']", "no_proxy = ['*.a.test']", Both),
            // The name passes the proxy by, and has its address checked again.
            ("proxy_resolves = true", exempt, Both),
        ],
    );
}

#[test]
fn every_other_key_counts() {
    check(
        |top| format!("{top}\n{}", tool("read = ['.']")),
        &[
            ("", "limits.timeout = '30000ms'\nworkspace.root = '.'\naudit.rotate = '1GB'", Same),
            ("", "test = [{ read = '.env', expect = 'denied' }]", Same),
            ("", "limits.memory = '1GiB'", Wider),
            ("limits.timeout = '1s'", "", Wider),
            ("workspace.root = 'ws'", "", Wider),
            ("redact.patterns = ['a+']", "", Wider),
            ("secrets.s.env = 'S'", "", Wider),
            ("ceiling = '../top.toml'", "", Wider),
            ("", "network.ca = 'ca.crt'", Wider),
            ("workspace.root = 'a'", "workspace.root = 'b'", Both),
            ("secrets.s.env = 'S'", "secrets.s.file = 'S'", Both),
            ("", "audit.path = '/dev/null'", Unproven),
            ("", "network.proxy = 'http://proxy.test'", Unproven),
        ],
    );
    check(
        |keys| format!("[tools.w]\n{keys}"),
        &[
            ("component = 'w.wasm'\nonly = ['a']", "component = 'w.wasm'", Wider),
            ("component = 'w.wasm'\nonly = ['a']", "component = 'w.wasm'\nonly = ['a', 'b']", Wider),
            ("component = 'w.wasm'\nsigned_by = 'k.pub'", "component = 'w.wasm'", Wider),
            ("component = 'w.wasm'", "component = 'w.wasm'\nenv.A = 'b'", Wider),
            ("component = 'w.wasm'", "component = 'w.wasm'\nlimits.output = '1MB'", Wider),
            ("component = 'w.wasm'", "component = 'x.wasm'", Unproven),
            ("component = 'w.wasm'", "component = 'w.wasm'\nprefix = 'w_'", Unproven),
        ],
    );
    check(
        str::to_owned,
        &[
            ("tools.a.component = 'w.wasm'", "tools.b.component = 'w.wasm'", Same),
            ("", "tools.a.component = 'builtin:files'", Wider),
        ],
    );
}

#[test]
fn a_widening_is_told_with_an_example() {
    let old = load(&tool("read = ['.']\ncommands = ['git status']\nhttp = ['https://a.test/docs']"));
    let new = "read = ['.']\nwrite = ['out/']\ncommands = ['git']\nhttp = [{ url = 'https://a.test/docs', methods = ['POST'] }]";
    let new = load(&format!("workspace.hide = ['!certs/dev.pem']\nlimits.timeout = '1m'\n{}", tool(new)));
    let lines: Vec<_> = diff(&old, &new).wider.iter().map(ToString::to_string).collect();
    assert_eq!(
        lines,
        [
            r#"tools.t.write: can now write "out" (for example: write "out/example")"#,
            "tools.t.commands: can now run `git` with any arguments (for example: run git)",
            "tools.t.http: can now send POST to https://a.test/docs (for example: POST https://a.test/docs)",
            r#"workspace.hide: what "!certs/dev.pem" brings back is no longer hidden (for example: read "certs/dev.pem")"#,
            "limits.timeout: raised from 30s to 1m (for example: a call that needs 1m)",
        ]
    );
}

#[test]
fn a_ceiling_holds_exactly_when_nothing_is_wider() {
    for (ceiling, policy, holds) in [
        ("", "workspace.root = '/elsewhere'", true),
        ("workspace.root = '.'", "workspace.root = '/elsewhere'", false),
        ("workspace.root = '.'", "workspace.root = 'a'", true),
        ("workspace.root = '.'", "workspace.root = '.ssh'", false),
        ("workspace = { root = '.', hide = ['a/b'] }", "workspace.root = 'a'", false),
        ("workspace = { root = '.', hide = ['a/b'] }", "workspace = { root = 'a', hide = ['/b'] }", true),
        ("workspace.hide = ['a']", "", false),
        ("secrets.s.env = 'S'", "", true),
        ("secrets.s.file = '/run/token'", "", true),
        ("secrets.s.file = 'token'", "", false),
        ("ceiling = 'top.toml'", "ceiling = 'middle.toml'", true),
        ("tools.w.component = 'w.wasm'", "", false),
        ("tools.w.component = '/opt/w.wasm'", "", true),
    ] {
        let [ceiling_policy, policy] = [ceiling, policy].map(|top| load(&format!("{top}\n{}", tool("write = ['.']"))));
        let found = exceeds(&ceiling_policy, &policy);
        assert_eq!(found.is_empty(), holds, "{ceiling}: {found:#?}");
    }
}

#[test]
fn a_link_does_not_make_a_path_lie_inside_another() {
    let [ceiling, policy] = ["ws", "ws/link"].map(|root| load(&format!("workspace.root = '{root}'")));
    let real = |path: &std::path::Path| if path.ends_with("link") { "/etc".into() } else { path.to_owned() };
    assert!(exceeds(&ceiling, &policy).is_empty());
    assert_eq!(exceeds(&ceiling.with_real_paths(real), &policy.with_real_paths(real))[0].key, "workspace.root");
}

#[test]
fn a_comparison_that_is_too_large_says_wider() {
    let hide = |last: char| load(&format!("workspace.hide = ['*.x', '!{}{last}']", "*a".repeat(15_000)));
    let wider = diff(&load(&format!("workspace.hide = ['{}']", "*b".repeat(15_000))), &hide('x')).wider;
    assert!(wider.iter().any(|change| change.summary.contains("too many rules")));
}
