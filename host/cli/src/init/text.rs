//! The text of each kind of policy, from its `version` line on.

use toolmoat_policy::quote;

use super::rule::{Rule, list};

/// The `[workspace]` table.
pub(super) struct Workspace {
    pub(super) root: String,
    pub(super) hide: Vec<String>,
    pub(super) protect: Vec<String>,
}

const HIDDEN_TEST: &str = r#"# `toolmoat policy test` fails if a later edit breaks one of these.
[[test]]
read = ".env"
expect = "denied"
"#;

impl Workspace {
    fn to_toml(&self) -> String {
        format!(
            r#"version = 1

[workspace]
root = {}
# Never readable. `.env`, private keys and their like are hidden already.
hide = {}
# Never writable. `.git`, CI workflows and editor settings are protected already.
protect = {}
"#,
            quote(&self.root),
            list(&self.hide),
            list(&self.protect)
        )
    }
}

/// A command table that reads the workspace, or an example of one if there is no rule.
fn commands(rules: &[Rule]) -> String {
    let table = |rules: &str| {
        format!("[tools.command]\ncomponent = \"builtin:command\"\nread = [\".\"]\ncommands = [{rules}]\n")
    };
    let text = match rules {
        [] => table(r#""ls", "make test""#).lines().map(|line| format!("# {line}\n")).collect(),
        _ => table(&format!("\n{}", rules.iter().map(Rule::to_toml).collect::<String>())),
    };
    format!(
        "# A rule gives the leading words of a command. It runs with no shell, no network and a private HOME.\n{text}"
    )
}

pub(super) fn narrow(workspace: &Workspace, write: &[String], rules: &[Rule]) -> String {
    format!(
        r#"{}
[tools.files]
component = "builtin:files"
read = ["."]
# What the agent may change. ["."] is everything that is not hidden or protected.
write = {}

{}
# [tools.http]
# component = "builtin:http"
# http = [{{ url = "https://docs.example.com" }}]

{HIDDEN_TEST}
[[test]]
run = "git push"
expect = "denied"
"#,
        workspace.to_toml(),
        list(write),
        commands(rules)
    )
}

/// `proxy` is the operator's own, with the hosts that are reached without it.
pub(super) fn coding(workspace: &Workspace, shell: &Rule, proxy: Option<(String, Vec<String>)>) -> String {
    let network =
        proxy.map(|(url, direct)| format!("\n[network]\nproxy = {}\nno_proxy = {}\n", quote(&url), list(&direct)));
    format!(
        r#"{}
# Once the agent has read the project, a request waits for a person unless its rule says otherwise.
[flow]

[limits]
# MCP clients cut or refuse a long result. The rest of a longer one can be read in pages.
output = "32KiB"
{}
[tools.files]
component = "builtin:files"
read = ["."]
write = ["."]

# The shell is confined to the project, its toolchains, and GET requests to the registries below.
# A registry sees the URLs that are asked of it, so remove one that you do not trust with those.
[tools.command]
component = "builtin:command"
read = ["."]
write = ["."]
commands = [
{}]

{HIDDEN_TEST}
[[test]]
write = ".git/hooks/pre-commit"
expect = "denied"

[[test]]
url = "https://example.com/"
expect = "denied"
"#,
        workspace.to_toml(),
        network.unwrap_or_default(),
        shell.to_toml()
    )
}

pub(super) fn review(workspace: &Workspace, rules: &[Rule]) -> String {
    format!(
        r#"{}
# The code under review may have been written by anyone, so a rule that you add for posting a review is held.
[flow]
start = ["untrusted"]

[limits]
output = "32KiB"

[tools.files]
component = "builtin:files"
read = ["."]

{}
{HIDDEN_TEST}
[[test]]
write = "README.md"
expect = "denied"
"#,
        workspace.to_toml(),
        commands(rules)
    )
}

/// `articles` are the directories that every conversation may read.
pub(super) fn support(workspace: &Workspace, articles: &[String]) -> String {
    format!(
        r#"{}
# Start each conversation with its own values: toolmoat serve --conversation t7 --var customer=ada --var ticket=7
[conversation]
vars = ["customer", "ticket"]

# A ticket is a stranger's text. Once a record has been read too, whatever leaves waits for a person.
[flow]
start = ["untrusted"]
sensitive = ["customers/", "drafts/"]

[audit]
reads = true

[tools.files]
component = "builtin:files"
read = {}
write = ["drafts/${{ticket}}/"]

# Put in your help desk's address, and take out the `#`.
# [secrets]
# desk = {{ env = "DESK_TOKEN" }}
#
# [tools.desk]
# component = "builtin:http"
# only = ["http_request"]
# http = [
#   {{ url = "https://desk.example.com/api/tickets/${{ticket}}", methods = ["GET", "POST"],
#     headers = {{ Authorization = "Bearer ${{desk}}" }}, when_tainted = "allow" }},
#   {{ url = "https://desk.example.com/api/refunds", methods = ["POST"],
#     headers = {{ Authorization = "Bearer ${{desk}}" }}, ask = true }},
# ]

{HIDDEN_TEST}
[[test]]
read = "customers/bo/orders.txt"
vars = {{ customer = "ada" }}
expect = "denied"
"#,
        workspace.to_toml(),
        list(&[articles, &["customers/${customer}".to_owned()]].concat())
    )
}

pub(super) fn research(workspace: &Workspace) -> String {
    format!(
        r#"{}
# Whatever the agent knows can leave in a URL, so it is given nothing but its own notes.
# If you let it read other files, list them here: fetching then waits for a person once it has read one.
[flow]
sensitive = []

[tools.notes]
component = "builtin:files"
write = ["notes/"]

[tools.web]
component = "builtin:http"
only = ["fetch"]
http = [{{ url = "https://*", rate = "2/s" }}]

{HIDDEN_TEST}
[[test]]
url = "https://wiki.example.com/"
address = "10.0.0.7"
expect = "denied"
"#,
        workspace.to_toml()
    )
}
