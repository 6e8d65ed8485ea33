//! What `explain` tells a reviewer.

use toolmoat_policy::explain::explain;

use crate::{load, tool};

const POLICY: &str = r#"
secrets.desk.env = "DESK_TOKEN"
[tools.files]
component = "builtin:files"
read = ["docs", "docs/inner"]
write = ["out/"]
[tools.command]
component = "builtin:command"
commands = ["git log", { run = "make test", exact = true, subprocesses = true, uses = ["/opt/sdk"] }]
[tools.http]
component = "builtin:http"
http = ["https://*", { url = "https://desk.test/api", methods = ["POST"], headers.Authorization = "pasted ${desk}" }]
"#;

#[test]
fn each_tool_is_told_by_its_worst() {
    let explanation = explain(&load(POLICY));
    let [files, command, http] = &explanation.tools[..] else { panic!("{explanation:?}") };
    assert_eq!(files.reads, [r#""docs""#, r#""out""#]);
    assert_eq!(files.worst, "Read the files below; change or delete the files below.");
    assert_eq!(command.reads, [r#""/opt/sdk", through "make test""#]);
    assert_eq!(command.worst, "Run any code, confined and with no network.");
    assert_eq!(http.credentials, ["the secret desk from the variable DESK_TOKEN, for POST https://desk.test/api"]);
    assert_eq!(http.worst, "Send what it knows to a stranger; act there as the owner of the secrets.");
    assert!(!format!("{explanation:?}").contains("pasted"));
}

#[test]
fn a_route_needs_both_data_and_a_way_out() {
    let routes =
        |text: &str| explain(&load(text)).routes.into_iter().map(|route| (route.to, route.open)).collect::<Vec<_>>();
    assert_eq!(routes(POLICY), [("http".into(), true), ("files".into(), false), ("http".into(), false)]);
    assert_eq!(routes(&tool("read = ['.']\ncommands = ['ls']")), []);
    assert_eq!(routes(&tool("http = ['https://*']")), []);
    assert_eq!(routes(&tool("commands = [{ run = 'ls', unconfined = true }]")), [("t".into(), true)]);
}

#[test]
fn a_policy_cannot_put_markup_or_controls_in_its_explanation() {
    let explanation = explain(&load(&tool(r#"commands = [["a", "<img> | [x](y)\n\u001b[2J\u202e"]]"#)));
    let (text, markdown) = (explanation.to_text(), explanation.to_markdown());
    assert!(markdown.contains(r"\<img\> \| \[x\](y)") && text.contains("<img> | [x](y)"), "{markdown}");
    assert!(!(text + &markdown).contains(['\u{1b}', '\u{202e}']));
}
