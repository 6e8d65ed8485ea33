//! The keys of each table. The loader, its hints and the test of the JSON Schema all read these lists.

use crate::limits::Limits;

pub(super) const TOP: &[&str] = &[
    "version",
    "ceiling",
    "workspace",
    "conversation",
    "flow",
    "limits",
    "audit",
    "secrets",
    "redact",
    "network",
    "tools",
    "test",
];
pub(super) const WORKSPACE: &[&str] = &["root", "hide", "protect", "ask"];
pub(super) const CONVERSATION: &[&str] = &["vars"];
pub(super) const FLOW: &[&str] = &["sensitive", "untrusted", "start", "links", "otherwise"];
pub(super) const CALL: &[&str] = &["name", "labels", "read_only", "when_tainted", "destinations", "ask", "rate"];
pub(super) const AUDIT: &[&str] = &["path", "rotate", "reads", "arguments"];
pub(super) const SECRET: &[&str] = &["env", "file"];
pub(super) const REDACT: &[&str] = &["patterns"];
pub(super) const TOOL: &[&str] = &[
    "component",
    "server",
    "functions",
    "calls",
    "signed_by",
    "only",
    "prefix",
    "env",
    "limits",
    "read",
    "write",
    "commands",
    "http",
    "scratch",
    "state",
    "vars",
];
pub(super) const COMMAND: &[&str] = &[
    "run",
    "exact",
    "subprocesses",
    "uses",
    "write",
    "env",
    "timeout",
    "unconfined",
    "hidden",
    "ask",
    "http",
    "keep_home",
    "background",
];
pub(super) const HTTP: &[&str] = &[
    "url",
    "methods",
    "private",
    "headers",
    "query",
    "sign",
    "allow_credentials",
    "secrets_over_http",
    "rate",
    "labels",
    "read_only",
    "when_tainted",
    "destinations",
    "ask",
];
pub(super) const SIGN: &[&str] = &["secret", "headers", "text", "encoding", "algorithm"];
pub(super) const NETWORK: &[&str] = &["proxy", "proxy_authorization", "proxy_resolves", "no_proxy", "ca"];
pub(super) const TEST: &[&str] = &[
    "name", "tool", "read", "write", "run", "url", "method", "address", "call", "use", "variable", "body", "labels",
    "vars", "expect",
];

/// Where a key that was written in the wrong table belongs.
pub(super) fn home_of(key: &str) -> Option<&'static str> {
    let homes = [
        (TOP, "at the top level: a plain key goes before the first [heading]"),
        (WORKSPACE, "under [workspace]"),
        (CONVERSATION, "under [conversation], and under the [tools.NAME] that may read them"),
        (TOOL, "under [tools.NAME]"),
        (Limits::KEYS, "under [limits] or [tools.NAME.limits]"),
        (FLOW, "under [flow]"),
        (REDACT, "under [redact]"),
        (NETWORK, "under [network]"),
        (COMMAND, "in a rule of `commands`, as in { run = \"...\", ... }"),
        (HTTP, "in a rule of `http`, as in { url = \"...\", ... }"),
    ];
    homes.into_iter().find(|(keys, _)| keys.contains(&key)).map(|(_, home)| home)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schema_has_exactly_the_keys_that_load() {
        let schema: serde_json::Value = serde_json::from_str(crate::SCHEMA).unwrap();
        for (table, keys) in [
            ("", TOP),
            ("/properties/workspace", WORKSPACE),
            ("/properties/conversation", CONVERSATION),
            ("/properties/flow", FLOW),
            ("/definitions/call", CALL),
            ("/properties/audit", AUDIT),
            ("/properties/redact", REDACT),
            ("/properties/network", NETWORK),
            ("/definitions/limits", Limits::KEYS),
            ("/definitions/secret", SECRET),
            ("/definitions/tool", TOOL),
            ("/definitions/command", COMMAND),
            ("/definitions/http", HTTP),
            ("/definitions/sign", SIGN),
            ("/definitions/test", TEST),
        ] {
            let described = schema.pointer(table).unwrap()["properties"].as_object().unwrap();
            let described: std::collections::BTreeSet<_> = described.keys().map(String::as_str).collect();
            assert_eq!(described, keys.iter().copied().collect(), "{table}");
        }
    }
}
