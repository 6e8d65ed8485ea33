//! Warnings about one table's `scratch`, `state` and `vars`, and about `${name}` in its `env`.

use super::warning::Warnings;
use crate::model::{Policy, Source, ToolConfig};
use crate::variable::{self, Template};
use crate::workspace::Access;

pub(super) fn check(policy: &Policy, entry: &ToolConfig, warnings: &mut Warnings) {
    let key = |key: &str| format!("tools.{}.{key}", entry.name);
    for request in entry.data.requests().filter(|_| matches!(entry.component, Source::Builtin(_))) {
        let message = format!("{} has no tool that uses `{}`", entry.component, request.key());
        warnings.add(
            "no-effect",
            key(request.key()),
            message,
            "remove it, or move it to the entry that it was meant for",
        );
    }
    if entry.data.state && is_narrowed_by_variable(policy, entry) {
        let message = "all of a tenant's conversations share this state, so one can read what another found under its \
                       own variables";
        warnings.add("laundering", key("state"), message, "make each such conversation a tenant, or remove `state`");
    }
}

fn is_narrowed_by_variable(policy: &Policy, entry: &ToolConfig) -> bool {
    let in_paths = entry.places(Access::Read).any(|place| Template::of(&place.path.to_string_lossy()).is_some());
    let in_urls = entry.http_rules().flat_map(|rule| &rule.path).any(|segment| Template::of(segment).is_some());
    !policy.vars.is_empty() && (in_paths || in_urls)
}

/// A `${name}` in `env` that is no variable stays as it is written, which is seldom what was meant.
pub(super) fn unexpanded(policy: &Policy, warnings: &mut Warnings) {
    for entry in policy.tools.iter().map(|entry| entry.as_written()) {
        let of_commands = entry.commands.rules.iter().map(|rule| ("commands", &rule.env));
        let of_server = entry.server.iter().map(|rule| ("server", &rule.env));
        for (key, env) in [("env", &entry.env)].into_iter().chain(of_commands).chain(of_server) {
            let named = env.iter().flat_map(|(own, value)| variable::names(value).map(move |name| (own, name)));
            for (own, name) in named.filter(|(_, name)| !policy.vars.iter().any(|declared| declared == name)) {
                let message = format!("the value of {own} has ${{{name}}}, which the tool gets as plain text");
                let fix = if policy.secrets.contains_key(name) {
                    "no tool is given a secret; have the host send it, from an http rule's `headers`, `query` or `sign`"
                } else {
                    "add the name to `vars` under [conversation], or write the value out: the host's own environment \
                     is never passed on"
                };
                warnings.add("unexpanded", format!("tools.{}.{key}", entry.name), message, fix);
            }
        }
    }
}
