//! Warnings about one tool's command and HTTP rules.

use super::warning::{Facts, Warnings};
use crate::denial::quote;
use crate::http::{Hosts, Part};
use crate::model::{Builtin, Source, ToolConfig};
use crate::{command, http, known};

pub(super) fn check(entry: &ToolConfig, facts: &Facts<'_>, warnings: &mut Warnings) {
    let key = |key: &str| format!("tools.{}.{key}", entry.name);
    for rule in &entry.commands.rules {
        command_rule(&key("commands"), rule, facts, warnings);
        rule.http.rules.iter().for_each(|rule| http_rule(&key("commands"), rule, facts, warnings));
    }
    entry.server.iter().for_each(|rule| command_rule(&key("server"), rule, facts, warnings));
    for rule in &entry.http.rules {
        http_rule(&key("http"), rule, facts, warnings);
    }
    literal_env(&key("env"), &entry.env, facts, warnings);
    let Source::Builtin(builtin) = entry.component else { return };
    let unused = [
        ("commands", !entry.commands.is_empty() && builtin != Builtin::Command),
        ("http", !entry.http.is_empty() && builtin != Builtin::Http),
        (if entry.paths.can_write() { "write" } else { "read" }, !entry.paths.is_empty() && builtin == Builtin::Http),
    ];
    for (name, _) in unused.into_iter().filter(|(_, unused)| *unused) {
        let message = format!("{} has no tool that uses `{name}`", entry.component);
        warnings.add("no-effect", key(name), message, "remove it, or move it to the entry that it was meant for");
    }
}

fn command_rule(key: &str, rule: &command::Rule, facts: &Facts<'_>, warnings: &mut Warnings) {
    if rule.unconfined {
        let message = format!("`{rule}` runs with all of your files, credentials and network");
        warnings.add(
            "unconfined",
            key,
            message,
            "remove `unconfined`, and grant what it needs with `uses` and `write`",
        );
    }
    let open_ended = rule.subprocesses && !rule.exact && rule.words.len() == 1;
    if known::runs_any_code(&rule.words)
        || (open_ended && matches!(known::program(&rule.words), "git" | "find" | "sed" | "tar"))
    {
        let message = format!("`{rule}` runs any code that the caller writes, so the list of commands limits nothing");
        let fix =
            r#"name the one script or subcommand that is needed, as in { run = "sh scripts/test.sh", exact = true }"#;
        warnings.add("interpreter", key, message, fix);
    }
    for (path, home) in rule.uses.iter().filter_map(|path| Some((path, facts.home.as_ref()?))) {
        if let Some(dir) = known::credential_dir(path, home) {
            let message = format!("`{rule}` uses {path:?}, and credentials are kept in {dir:?}");
            warnings.add(
                "home",
                key,
                message,
                r#"name only the toolchain's own directories, such as "~/.cargo/registry""#,
            );
        }
    }
    literal_env(key, &rule.env, facts, warnings);
}

fn literal_env(key: &str, env: &[(String, String)], facts: &Facts<'_>, warnings: &mut Warnings) {
    for (name, _) in env.iter().filter(|(_, value)| (facts.is_credential)(value)) {
        let message = format!("the value of {name} looks like a credential, and the tool can read it");
        warnings.add(
            "literal-credential",
            key,
            message,
            "declare it under [secrets], and send it from an http rule's `headers`",
        );
    }
}

fn http_rule(key: &str, rule: &http::Rule, facts: &Facts<'_>, warnings: &mut Warnings) {
    let url = quote(&rule.url());
    let strangers = match &rule.hosts {
        Hosts::Any => Some(("any-host", "any host")),
        Hosts::Subdomains(parent) if known::is_shared(parent) => {
            Some(("shared-host", "names that anyone can register"))
        }
        Hosts::Subdomains(_) | Hosts::Name(_) | Hosts::Address(_) => None,
    };
    if let Some((id, what)) = strangers {
        let message =
            format!("{url} covers {what}, so whatever the caller knows can be sent to a stranger, even by GET");
        warnings.add(id, key, message, "list the hosts that are needed, each by its full name");
        if let Some(secret) = rule.secrets().next() {
            let message = format!("the secret `{secret}` is sent to whichever host the caller picks under {url}");
            warnings.add("exposed-secret", key, message, "give the secret a rule of its own, with one host");
        }
        if rule.private {
            let message = format!("{url} with `private = true` reaches this machine and its whole network");
            warnings.add("unchecked-address", key, message, "give each internal host a rule of its own");
        }
    }
    if rule.secrets_over_http && !rule.tls && rule.secrets().next().is_some() {
        warnings.add("exposed-secret", key, format!("a secret travels to {url} unencrypted"), "use https://");
    }
    if rule.allow_credentials {
        let message = format!("a credential that the caller has found can be sent to {url}");
        warnings.add(
            "exposed-secret",
            key,
            message,
            "remove `allow_credentials`, and let the host add the credential from `headers`",
        );
    }
    let headers = rule.headers.iter().map(|header| ("header", header));
    for (kind, header) in headers.chain(rule.query.iter().map(|parameter| ("query parameter", parameter))) {
        let is_literal = |part: &Part| matches!(part, Part::Text(text) if (facts.is_credential)(text));
        let is_plain_login =
            header.name == "authorization" && header.value.iter().all(|part| matches!(part, Part::Text(_)));
        if is_plain_login || header.value.iter().any(is_literal) {
            let message = format!("the {kind} {} of {url} has a credential written in the policy", header.name);
            warnings.add(
                "literal-credential",
                key,
                message,
                "declare it under [secrets], and write ${name} in its place",
            );
        }
    }
}
