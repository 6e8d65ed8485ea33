//! What `explain`, `[[test]]` and `diff` make of conversations, servers and functions.

use toolmoat_policy::explain::explain;
use toolmoat_policy::testing::Judge;
use toolmoat_policy::{HostPaths, diff, exceeds};

use crate::{load, tool};

const DESK: &str = r#"
conversation.vars = ["ticket"]
workspace.ask = ["deploy/"]
flow.sensitive = ["customers/"]
[tools.files]
component = "builtin:files"
read = ["customers"]
write = ["deploy", "out"]
[tools.http]
component = "builtin:http"
http = [{ url = "https://desk.test/t/${ticket}", when_tainted = "allow" }, "https://docs.test"]
[tools.command]
component = "builtin:command"
commands = [{ run = "make", ask = true, http = [{ url = "https://ci.test", when_tainted = "deny" }] }]
[tools.app]
functions = true
only = ["send"]
calls = [{ name = "send", destinations = { "/to" = ["*@acme.test"] } }]
"#;

#[test]
fn a_test_can_name_labels_and_variables_and_expect_ask() {
    const BOTH: &str = "labels = ['untrusted', 'sensitive']";
    for (keys, expect) in [
        ("url = 'https://docs.test'\nlabels = ['untrusted']".to_owned(), "allowed"),
        (format!("url = 'https://docs.test'\n{BOTH}"), "ask"),
        (format!("url = 'https://desk.test/t/7'\nvars.ticket = '7'\n{BOTH}"), "allowed"),
        ("url = 'https://desk.test/t/7'".to_owned(), "denied"),
        ("url = 'https://ci.test'".to_owned(), "ask"),
        (format!("url = 'https://ci.test'\n{BOTH}"), "denied"),
        ("run = 'make all'".to_owned(), "ask"),
        ("write = 'deploy/a'".to_owned(), "ask"),
        ("write = 'out/a'".to_owned(), "allowed"),
        (format!("call = 'send'\nbody = '{{\"to\": \"a@acme.test\"}}'\n{BOTH}"), "allowed"),
        (format!("call = 'send'\nbody = '{{\"to\": \"a@evil.test\"}}'\n{BOTH}"), "ask"),
        ("call = 'other'".to_owned(), "denied"),
    ] {
        let policy = load(&format!("{DESK}[[test]]\n{keys}\nexpect = '{expect}'"));
        let (verdict, reason) = Judge::new(&policy, &HostPaths::default()).run(&policy.tests[0]);
        assert_eq!(verdict, policy.tests[0].expect, "{keys}: {reason}");
    }
}

#[test]
fn explain_says_which_routes_the_flow_rules_close() {
    let routes = |text: &str| {
        explain(&load(text))
            .routes
            .into_iter()
            .map(|route| format!("{} {}", route.to, route.closed))
            .collect::<Vec<_>>()
    };
    assert_eq!(routes(DESK), ["files false", "http false", "http true", "command true", "app true"]);
    assert!(routes(&DESK.replace("flow.sensitive", "#")).iter().all(|route| route.ends_with("false")));
    assert!(explain(&load(DESK)).to_text().contains("https://desk.test/t/${ticket}"));
}

#[test]
fn dropping_a_guard_is_wider_and_adding_one_is_not() {
    let web = |keys: &str| {
        format!("[flow]\n{}", tool(&format!("http = [{{ url = 'https://a.test', methods = ['POST'], {keys} }}]")))
    };
    let top = |keys: &str| format!("{keys}\n{}", tool("write = ['.']\nhttp = ['https://a.test']"));
    let run = |keys: &str| tool(&format!("commands = [{{ run = 'a', {keys} }}]"));
    let call = |keys: &str| format!("[flow]\n[tools.t]\nserver = 'a'\ncalls = [{{ name = 'a', {keys} }}]");
    let vars = |keys: &str| format!("conversation.vars = ['id']\n{}", tool(keys));
    let default_untrusted = |keys: &str| format!("[flow]\n{}", tool(&format!("http = ['https://a.test']\n{keys}")));
    for (narrow, wide) in [
        (top("[flow]"), top("")),
        (top("flow.otherwise = 'deny'"), top("[flow]")),
        (top("flow.start = ['untrusted']"), top("[flow]")),
        (top("[flow]"), top("flow.links = ['a.test']")),
        (top("[flow]"), top("flow.sensitive = ['a']")),
        (top("[flow]"), top("flow.untrusted = ['a']")),
        (top("flow.untrusted = ['a', 'b']"), top("flow.untrusted = ['a']")),
        (top("workspace.ask = ['a']"), top("")),
        (top("workspace.protect = ['a']"), top("workspace.ask = ['a']")),
        (top("audit.reads = true"), top("")),
        (top(""), top("audit.arguments = false")),
        (web("ask = true"), web("")),
        (web(""), web("read_only = true")),
        (web(""), web("when_tainted = 'allow'")),
        (web("when_tainted = 'deny'"), web("")),
        (web(""), web("labels = []")),
        (web(""), web("destinations.'/to' = []")),
        (web("destinations.'/to' = ['bo@a.test']"), web("destinations.'/to' = ['*@a.test']")),
        (run("ask = true"), run("")),
        (run(""), run("http = ['https://a.test']")),
        (run(""), run("keep_home = true")),
        (run(""), run("background = true")),
        (call(""), call("labels = ['untrusted']")),
        (call("rate = '1/s'"), call("")),
        (call("ask = true"), call("")),
        (call(""), call("").replace("server = 'a'", "server = { run = 'a', subprocesses = true }")),
        (vars("read = ['c/${id}']"), vars("read = ['c']")),
        (vars("http = ['https://a.test/t/${id}']"), vars("http = ['https://a.test/t']")),
        (default_untrusted("read = ['a']"), default_untrusted("read = ['a']\nwrite = ['b']")),
        (
            vars("http = ['https://a.test/t', { url = 'https://a.test/t/admin', ask = true }]"),
            vars(
                "http = ['https://a.test/t', { url = 'https://a.test/t/admin', ask = true }, 'https://a.test/t/${id}/x']",
            ),
        ),
    ] {
        let (a, b) = (load(&narrow), load(&wide));
        assert!(!diff(&a, &b).wider.is_empty(), "not wider: {wide}");
        assert!(!exceeds(&a, &b).is_empty(), "within the ceiling: {wide}");
        assert_eq!(diff(&b, &a).wider, [], "{narrow}");
    }
}

#[test]
fn a_readable_path_that_loses_its_default_label_is_wider() {
    let policy =
        |write: &str| load(&format!("[flow]\n{}", tool(&format!("http = ['https://a.test']\nread = ['.']\n{write}"))));
    let keys: Vec<_> =
        diff(&policy("write = ['inbox']"), &policy("")).wider.into_iter().map(|change| change.key).collect();
    assert_eq!(keys, ["flow.untrusted"]);
}
