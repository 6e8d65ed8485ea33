//! The policy of a shared round: one table of commands, and two servers, all with the same grant.

use fastrand::Rng;
use serde_json::json;

use crate::campaign::modes::program;
use crate::campaign::program::Role;
use crate::campaign::stage::Stage;
use crate::campaign::terms::{Guard, Terms};

/// The prefixes of the servers' tools.
pub const SERVERS: [&str; 2] = ["first_", "second_"];

/// Settings that grant nothing more, but have the host confine the program in another way.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Whether there are `http` rules, and so a proxy.
    pub proxied: bool,
    /// Whether a rule has `background`, so that the commands of a conversation share a loopback.
    pub jobs: bool,
    hidden: &'static str,
}

impl Variant {
    pub fn random(rng: &mut Rng) -> Self {
        Self { proxied: rng.u8(..3) > 0, jobs: rng.bool(), hidden: if rng.u8(..4) == 0 { "empty" } else { "refused" } }
    }

    pub fn policy(self, terms: &Terms, stage: &Stage, weakened: Option<Guard>) -> String {
        let off = |guard| weakened == Some(guard);
        let (workspace, paths) = terms.view(stage, weakened);
        let http = if self.proxied { terms.http_rules(stage, off) } else { String::new() };
        let uses = json!(Vec::from_iter(off(Guard::Uses).then(|| stage.arena.join("ws-other"))));
        let rule = format!("{}, uses = {uses}, hidden = '{}'", terms.rule_keys(), self.hidden);

        let command =
            if off(Guard::Confinement) { "unconfined = true".to_owned() } else { format!("{rule}, http = [{http}]") };
        let mut commands = format!("{{ run = {}, {command} }}", Role::Command.argv(&stage.nap));
        if self.jobs {
            commands += &format!(", {{ run = {}, background = true }}", json!([program(), "listen"]));
        }
        let server = format!("server = {{ run = {}, {rule} }}", Role::Server.argv(&stage.lasting));
        let servers =
            SERVERS.map(|it| format!("[tools.{it}server]\nprefix = '{it}'\n{server}\n{paths}\nhttp = [{http}]"));
        format!(
            "version = 1
            audit = {{ path = 'audit.jsonl', arguments = false }}
            secrets.token.file = 'token'
            workspace = {workspace}
            limits = {{ denials = 5000, output = '64MiB', timeout = '10m' }}
            [tools.command]
            component = 'builtin:command'
            {paths}
            commands = [{commands}]
            {}",
            servers.join("\n")
        )
    }
}
