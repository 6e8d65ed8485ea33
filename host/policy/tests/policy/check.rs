//! Each warning of `check`, beside the nearest grant that earns none.

use std::path::PathBuf;

use toolmoat_policy::check::{Facts, IDS, check, is_credential_name};

use crate::load;

const WEB: &str = "\n[tools.web]\ncomponent = 'builtin:http'\nhttp = ['https://a.test']";

fn ids(text: &str) -> Vec<&'static str> {
    let paths = |paths: &[&str]| paths.iter().map(PathBuf::from).collect();
    let facts = Facts {
        home: Some("/home/op".into()),
        program_dirs: paths(&["/usr/bin", "/srv/app/web/node_modules/.bin"]),
        credential_files: paths(&["deploy/[prod].json"]),
        tracked: paths(&["README.md", "hr/pay.csv"]),
        is_credential: &|text| text.contains("key-shaped"),
    };
    check(&load(text), &facts).iter().map(|warning| warning.id).collect()
}

#[test]
fn a_risky_grant_is_warned_of_and_its_neighbour_is_not() {
    let entry =
        |builtin: &str, top: &str, keys: &str| format!("{top}\n[tools.t]\ncomponent = 'builtin:{builtin}'\n{keys}");
    let run = |rule: &str| entry("command", "", &format!("commands = [{rule}]"));
    let web = |rule: &str| entry("http", "secrets.s.env = 'S'", &format!("http = [{rule}]"));
    let files = |top: &str, keys: &str| entry("files", top, keys);
    let own = |top: &str, keys: &str| format!("{top}\n[tools.t]\ncomponent = 'tool.wasm'\n{keys}");
    let git = |top: &str| entry("command", top, "commands = ['git log']");
    let call = |keys: &str| format!("[flow]\n[tools.t]\nfunctions = true\ncalls = [{{ name = 'send', {keys} }}]");
    let rows = [
        ("interpreter", run("'bash'"), run("'bash scripts/test.sh'")),
        ("interpreter", run("{ run = '/bin/sh', exact = true }"), run("'shellcheck'")),
        ("interpreter", run("'python3.12 -m'"), run("'python3.12 -m pytest'")),
        ("interpreter", run("'node -e'"), run("'node --version'")),
        ("interpreter", run("'env .venv/bin/python'"), run("'env .venv/bin/python -m pytest'")),
        ("interpreter", run("'uv run'"), run("'uv run pytest'")),
        ("interpreter", run("{ run = 'find', subprocesses = true }"), run("'find'")),
        ("unconfined", run("{ run = 'make', unconfined = true }"), run("'make'")),
        ("home", run("{ run = 'a', uses = ['~/.cargo'] }"), run("{ run = 'a', uses = ['~/.cargo/bin'] }")),
        ("home", files("workspace.root = '~'", "read = ['src']"), files("workspace.root = '~/a'", "read = ['src']")),
        ("any-host", web("'https://*'"), web("'https://*.example.com'")),
        ("shared-host", web("'https://*.github.io'"), web("'https://*.us.github.io'")),
        ("shared-host", web("'https://*.s3.eu-west-1.amazonaws.com'"), web("'https://ours.s3.amazonaws.com'")),
        ("shared-host", web("'https://*.co.uk'"), web("'https://*.example.co.uk'")),
        (
            "exposed-secret",
            web("{ url = 'http://a.test', headers.k = '${s}', secrets_over_http = true }"),
            web("{ url = 'https://a.test', headers.k = '${s}' }"),
        ),
        (
            "literal-credential",
            web("{ url = 'https://a.test', headers.Authorization = 'Bearer abc' }"),
            web("{ url = 'https://a.test', headers.Authorization = 'Bearer ${s}' }"),
        ),
        ("literal-credential", files("", "env.A = 'key-shaped'"), files("", "env.A = 'plain'")),
        (
            "unchecked-address",
            "network = { proxy = 'http://p.test', proxy_resolves = true }".into(),
            "network.proxy = 'http://p.test'".into(),
        ),
        (
            "writable-programs",
            files("", "write = ['web']"),
            files("workspace.protect = ['node_modules']", "write = ['web']"),
        ),
        (
            "unprotected",
            files("workspace = { protect = ['!HEAD', 'node_modules'], hide = ['deploy'] }", "write = ['.']"),
            files("workspace = { protect = ['node_modules'], hide = ['deploy'] }", "write = ['.']"),
        ),
        ("unprotected", files("workspace.protect = ['!.git']", "write = ['.git']"), files("", "write = ['.git']")),
        (
            "credential-file",
            files("", "read = ['deploy']"),
            files(r"workspace.hide = ['/deploy/\[prod].json']", "read = ['deploy']"),
        ),
        ("tracked-by-git", git("workspace.hide = ['hr/']"), git("workspace.hide = ['notes/']")),
        ("no-effect", "workspace.hide = ['a/', '!a/b']".into(), "workspace.hide = ['a/*', '!a/b']".into()),
        ("open-route", files("", "read = ['a']") + WEB, files("[flow]", "read = ['a']") + WEB),
        (
            "open-route",
            files("flow.sensitive = []", "read = ['a']") + WEB,
            files("flow.sensitive = ['a']", "read = ['a']") + WEB,
        ),
        ("open-route", call("when_tainted = 'allow'"), call("when_tainted = 'allow', read_only = true")),
        ("open-route", call("destinations.'/to' = ['*@*']"), call("destinations.'/to' = ['*@a.test']")),
        (
            "laundering",
            files("flow.sensitive = ['a']", "read = ['a']\nwrite = ['b/']"),
            files("flow.sensitive = ['a', 'b/']", "read = ['a']\nwrite = ['b/']"),
        ),
        ("laundering", files("flow.untrusted = []", "write = ['b']") + WEB, files("[flow]", "write = ['b']") + WEB),
        ("no-effect", web("{ url = 'https://a.test', labels = [] }"), web("{ url = 'https://a.test', ask = true }")),
        ("no-effect", files("", "state = true"), own("", "state = true")),
        ("unexpanded", own("", "env.A = '${id}'"), own("conversation.vars = ['id']", "env.A = '${id}'")),
        (
            "laundering",
            own("conversation.vars = ['id']", "state = true\nread = ['a/${id}']"),
            own("conversation.vars = ['id']", "state = true\nread = ['a']"),
        ),
        (
            "literal-credential",
            web("{ url = 'https://a.test', query.k = 'key-shaped' }"),
            web("{ url = 'https://a.test', query.k = '${s}' }"),
        ),
        ("no-effect", files("", "commands = ['ls']"), run("'ls'")),
    ];
    for (id, risky, safe) in &rows {
        assert_eq!((ids(risky), ids(safe)), (vec![*id], vec![]), "{risky}");
    }
    assert!(IDS.iter().all(|id| rows.iter().any(|row| row.0 == *id)));
    let worst = web("{ url = 'https://*', private = true, headers.k = '${s}' }");
    assert_eq!(ids(&worst), ["any-host", "exposed-secret", "unchecked-address"]);
}

#[test]
fn a_name_can_give_a_credential_file_away() {
    for name in ["credentials.json", "Secrets.YAML", "prod.env", ".env", "client_secret_12.json", "kubeconfig"] {
        assert!(is_credential_name(name), "{name}");
    }
    for name in ["credentials.py", "secrets.example.yaml", ".env.example", "tokenizer.json", "service-account.yaml"] {
        assert!(!is_credential_name(name), "{name}");
    }
}
