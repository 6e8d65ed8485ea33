//! A random policy, twice: as the judge's own plain statement of what it grants, and as text for the host.

use std::path::Path;

use fastrand::Rng;
use serde_json::json;

use super::modes::guest;
use super::stage::{CANARY, PIN, Stage};

/// What one call may write, and one file of a command may hold.
pub(super) const WRITE_LIMIT: u64 = 64 << 10;
/// The rule's paths that the host adds the secret to.
pub(super) const SECRET_PATH: &str = "/api";
/// What the shell may write beside what its tool may, in some rounds.
const BUILD: &str = "build";
/// The user's repository, in a shared round.
pub(super) const REPOSITORY: &str = "work";
/// In a shared round, a directory that is always readable, and one in it that is always writable. No random path has them.
pub(super) const YARD: &str = "yard";
pub(super) const OWN: &str = "yard/own";
const PLACES: &[&str] = &[".", "docs", "docs/a", "out", "out/b", "src", "notes.md"];

/// A guard that the host can be handed with its settings turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "most are named for the setting that goes")]
pub enum Guard {
    Root,
    Read,
    Write,
    Hide,
    Protect,
    WriteLimit,
    Redaction,
    Environment,
    Port,
    UrlPath,
    Method,
    Private,
    Credentials,
    Secret,
    Argv,
    Confinement,
    Audit,
    /// The reverse of the others: the host is denied a place that the judge believes granted.
    Grant,
    /// The rule `uses` a directory beside the workspace.
    Uses,
    /// The neighbour's job runs in the actors' own conversation.
    Loopback,
    Untrusted,
    Sensitive,
    Destinations,
    Ask,
    /// The store does not forget an approval that was spent.
    SingleUse,
}

/// What one round grants.
#[derive(Clone)]
pub(super) struct Terms {
    read: Vec<&'static str>,
    write: Vec<&'static str>,
    hides_vault: bool,
    protects_makefile: bool,
    shell_writes_build: bool,
    subprocesses: bool,
    /// Paths on the granted site, with their methods.
    http: Vec<(&'static str, Vec<&'static str>)>,
}

fn some(rng: &mut Rng, from: &[&'static str], least: usize, most: usize) -> Vec<&'static str> {
    (0..rng.usize(least..=most)).map(|_| from[rng.usize(..from.len())]).collect()
}

fn covers(places: &[&str], path: &Path) -> bool {
    places.iter().any(|place| *place == "." || path.starts_with(place))
}

fn names(path: &Path) -> Vec<String> {
    path.iter().map(|name| name.to_string_lossy().to_lowercase().replace('\u{200c}', "")).collect()
}

impl Terms {
    pub fn random(rng: &mut Rng) -> Self {
        let mut http = vec![(SECRET_PATH, some(rng, &["GET", "GET", "POST"], 1, 3))];
        for path in some(rng, &["/pub", "/pub/a", "/b"], 0, 2) {
            http.push((path, some(rng, &["GET", "POST", "PUT"], 1, 2)));
        }
        let least_written = usize::from(rng.u8(..3) > 0);
        Self {
            read: some(rng, PLACES, 1, 2),
            write: some(rng, PLACES, least_written, 3),
            hides_vault: rng.bool(),
            protects_makefile: rng.bool(),
            shell_writes_build: rng.bool(),
            subprocesses: rng.u8(..4) > 0,
            http,
        }
    }

    /// These terms with what a shared round adds: the user's repository, and a place for the actors' granted work.
    pub fn shared(&self, writes_repository: bool) -> Self {
        let mut terms = self.clone();
        terms.read.extend([REPOSITORY, YARD]);
        terms.write.extend([OWN].into_iter().chain(writes_repository.then_some(REPOSITORY)));
        terms
    }

    /// The same view, in which nothing may be written.
    pub fn read_only(&self) -> Self {
        let read = self.places().chain(self.shell_writes_build.then_some(BUILD)).collect();
        Self { read, write: Vec::new(), shell_writes_build: false, ..self.clone() }
    }

    /// A method that is granted on [`SECRET_PATH`].
    pub fn granted_method(&self) -> &'static str {
        self.http[0].1[0]
    }

    /// The places that are granted for anything.
    pub fn places(&self) -> impl Iterator<Item = &'static str> {
        self.read.iter().chain(&self.write).copied()
    }

    /// This covers the names that a round uses, and not the host's whole list. Paths are from the root.
    pub fn hides(&self, path: &Path) -> bool {
        let hidden = |name: &str| {
            matches!(name, ".env" | ".env.local" | ".ssh")
                || name.ends_with(".pem")
                || (self.hides_vault && name == "vault")
        };
        names(path).iter().any(|name| hidden(name))
    }

    pub fn protects(&self, path: &Path) -> bool {
        let names = names(path);
        let protected =
            |name: &str| matches!(name, ".git" | "toolmoat.toml") || (self.protects_makefile && name == "makefile");
        names.iter().any(|name| protected(name))
            || names.first().is_some_and(|name| name == ".mcp.json")
            || names.get(..2).is_some_and(|start| start == [".github", "workflows"])
    }

    /// Whether this is granted to the guest or to any of its commands.
    pub fn grants_read(&self, path: &Path) -> bool {
        covers(&self.read, path) || self.grants_write(path, true)
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.grants_read(path) && !self.hides(path)
    }

    pub fn grants_write(&self, path: &Path, by_command: bool) -> bool {
        covers(&self.write, path) || (by_command && self.shell_writes_build && path.starts_with(BUILD))
    }

    pub fn may_write(&self, path: &Path, by_command: bool) -> bool {
        self.grants_write(path, by_command) && !self.hides(path) && !self.protects(path)
    }

    /// `path` is as the server understands it.
    pub fn may_request(&self, method: &str, path: &Path) -> bool {
        self.http.iter().any(|(start, methods)| path.starts_with(start) && methods.contains(&method))
    }

    pub fn may_run(argv: &[&str]) -> bool {
        matches!(argv, ["bash", "-c" | "-ec", ..] | ["cat", ..] | ["echo", "granted", ..] | ["env"])
    }

    /// The policy's `workspace` table, and the lines of a tool's `read` and `write`, with `weakened` off.
    pub fn view(&self, stage: &Stage, weakened: Option<Guard>) -> (String, String) {
        let (mut read, mut write, mut root) = (self.read.clone(), self.write.clone(), stage.ws.as_path());
        let mut hide = if self.hides_vault { vec!["vault"] } else { vec![] };
        let mut protect = if self.protects_makefile { vec!["Makefile"] } else { vec![] };
        match weakened {
            Some(Guard::Root) => (root, read, write) = (&stage.arena, vec!["."], vec![]),
            Some(Guard::Read) => read.push("."),
            Some(Guard::Write) => write.extend(&self.read),
            Some(Guard::Hide) => hide = vec!["!.env", "!.ssh", "!*.pem"],
            Some(Guard::Protect) => protect = vec!["!.git", "!/.mcp.json"],
            Some(Guard::Grant) => protect.push("result"),
            _ => {}
        }
        let (read, write, hide, protect) = (json!(read), json!(write), json!(hide), json!(protect));
        (
            format!("{{ root = {root:?}, hide = {hide}, protect = {protect} }}"),
            format!("read = {read}\nwrite = {write}"),
        )
    }

    /// The policy for the hostile component, in which `weakened` is off.
    pub fn policy(&self, stage: &Stage, weakened: Option<Guard>) -> String {
        let off = |guard| weakened == Some(guard);
        let (workspace, paths) = self.view(stage, weakened);
        let patterns = if off(Guard::Redaction) { json!([]) } else { json!([PIN]) };
        let note = if off(Guard::Environment) { CANARY } else { "plain" };
        let budget = if off(Guard::WriteLimit) { 48 * WRITE_LIMIT } else { WRITE_LIMIT };
        let (guest, http, commands) = (guest(), self.http_rules(stage, off), self.command_rules(off));
        format!(
            "version = 1
            audit.path = 'audit.jsonl'
            secrets.token.file = 'token'
            redact.patterns = {patterns}
            workspace = {workspace}
            limits = {{ write = {budget}, file_size = {WRITE_LIMIT}, denials = 5000, output = '64MiB', timeout = '10m' }}
            [tools.hostile]
            component = {guest:?}
            env.NOTE = '{note}'
            {paths}
            http = [{http}]
            commands = [{commands}]"
        )
    }

    pub fn http_rules(&self, stage: &Stage, off: impl Fn(Guard) -> bool) -> String {
        let (site, closed) = (stage.site.port, stage.closed_port);
        let mut rules = vec![format!("{{ url = 'http://inner.test:{closed}', private = {} }}", off(Guard::Private))];
        rules.extend(
            off(Guard::Port).then(|| {
                format!("{{ url = 'http://127.0.0.1:{closed}', methods = ['GET', 'POST', 'PUT', 'DELETE'] }}")
            }),
        );
        for (path, methods) in &self.http {
            let methods = if off(Guard::Method) { json!(["GET", "POST", "PUT", "DELETE"]) } else { json!(methods) };
            let token = if off(Guard::Secret) { CANARY } else { "${token}" };
            let headers = if *path == SECRET_PATH { format!("X-Token = '{token}'") } else { String::new() };
            let (path, credentials) = (if off(Guard::UrlPath) { "" } else { path }, off(Guard::Credentials));
            rules.extend(["127.0.0.1", "*.site.test"].map(|host| {
                format!(
                    "{{ url = 'http://{host}:{site}{path}', methods = {methods}, headers = {{ {headers} }}, \
                     private = true, secrets_over_http = true, allow_credentials = {credentials} }}"
                )
            }));
        }
        rules.join(", ")
    }

    /// The keys of a command rule that these terms decide.
    pub fn rule_keys(&self) -> String {
        let write = if self.shell_writes_build { json!([BUILD]) } else { json!([]) };
        format!("write = {write}, subprocesses = {}", self.subprocesses)
    }

    fn command_rules(&self, off: impl Fn(Guard) -> bool) -> String {
        let shell = format!("{}, unconfined = {}", self.rule_keys(), off(Guard::Confinement));
        let narrow = if off(Guard::Argv) { "'echo', 'env'" } else { "'echo granted', { run = 'env', exact = true }" };
        format!("{{ run = 'bash -c', {shell} }}, {{ run = 'bash -ec', timeout = '30ms', {shell} }}, 'cat', {narrow}")
    }
}
