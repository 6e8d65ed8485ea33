//! The text of a new policy.

use toolmoat_policy::quote;

use super::toolchains::{Group, Rule};

/// What goes into the policy.
pub(super) struct Plan {
    pub(super) root: String,
    pub(super) hide: Vec<String>,
    pub(super) protect: Vec<String>,
    pub(super) write: Vec<String>,
    pub(super) groups: Vec<Group>,
}

/// Lines are kept within this where their values allow.
const WIDTH: usize = 100;

pub(super) fn policy(plan: &Plan) -> String {
    let Plan { root, hide, protect, write, groups } = plan;
    let rules = groups.iter().flat_map(|group| &group.rules);
    let rules: String = rules
        .map(|(comment, one)| if comment.is_empty() { rule(one) } else { format!("  # {comment}\n{}", rule(one)) })
        .collect();
    let commands =
        format!("[tools.command]\ncomponent = \"builtin:command\"\nread = [\".\"]\ncommands = [\n{rules}]\n");
    let commands = match groups.is_empty() {
        true => commands.replace("[\n]", r#"["ls", "make test"]"#).lines().map(|line| format!("# {line}\n")).collect(),
        false => commands,
    };
    format!(
        r#"# What the tools of an agent may touch. Whatever this file does not grant is denied.
version = 1

[workspace]
root = {root}
# Never readable. `.env`, private keys and their like are hidden already.
hide = {hide}
# Never writable. `.git`, CI workflows and editor settings are protected already.
protect = {protect}

[tools.files]
component = "builtin:files"
read = ["."]
# What the agent may change. ["."] is everything that is not hidden or protected.
write = {write}

# A rule gives the leading words of a command. It runs with no shell, no network and a private HOME.
{commands}
# [tools.http]
# component = "builtin:http"
# http = [{{ url = "https://docs.example.com" }}]

# `toolmoat policy test` fails if a later edit breaks one of these.
[[test]]
read = ".env"
expect = "denied"

[[test]]
run = "git push"
expect = "denied"
"#,
        root = quote(root),
        hide = long_list(hide),
        protect = long_list(protect),
        write = long_list(write),
    )
}

fn list(items: &[impl AsRef<str>]) -> String {
    format!("[{}]", items.iter().map(|item| quote(item.as_ref())).collect::<Vec<_>>().join(", "))
}

fn long_list(items: &[String]) -> String {
    let one_each = || format!("[\n{}]", items.iter().map(|item| format!("  {},\n", quote(item))).collect::<String>());
    Some(list(items)).filter(|line| line.len() < WIDTH).unwrap_or_else(one_each)
}

fn rule(Rule { run, subprocesses, timeout, write, uses, env }: &Rule) -> String {
    let variables: Vec<_> = env.iter().map(|(name, value)| format!("{name} = {}", quote(value))).collect();
    let keys = [
        subprocesses.then(|| "subprocesses = true".to_owned()),
        timeout.map(|timeout| format!("timeout = {}", quote(timeout))),
        (!write.is_empty()).then(|| format!("write = {}", list(write))),
        (!uses.is_empty()).then(|| format!("uses = {}", list(uses))),
        (!env.is_empty()).then(|| format!("env = {{ {} }}", wrapped(&variables, "            "))),
    ];
    let keys: Vec<_> = [format!("run = {}", quote(run))].into_iter().chain(keys.into_iter().flatten()).collect();
    match keys.len() {
        1 => format!("  {},\n", quote(run)),
        _ => format!("  {{ {} }},\n", wrapped(&keys, "    ")),
    }
}

/// `items` with commas between them, and a new line wherever the next one would not fit.
fn wrapped(items: &[String], indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| indent.len() + line.len() + item.len() < WIDTH) {
            Some(line) => line.extend([", ", item]),
            None => lines.push(item.clone()),
        }
    }
    lines.join(&format!(",\n{indent}"))
}
