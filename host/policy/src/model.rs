//! A loaded policy. Every path outside the workspace is absolute, with no `.` or `..` in it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::label::Labels;
use crate::limits::Limits;
use crate::probe::Test;
use crate::terms::{Handling, Terms};
use crate::workspace::{self, Access, HostPaths, PathGrant, Pattern};
use crate::{command, data, http};

/// Everything that an operator grants.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// The directory that the file's relative paths started from.
    pub dir: PathBuf,
    /// The policy that this one may only narrow.
    pub ceiling: Option<PathBuf>,
    /// `[workspace]`
    pub workspace: workspace::Settings,
    /// `vars` under `[conversation]`.
    pub vars: Vec<String>,
    /// `[flow]`. With none, labels hold nothing back.
    pub flow: Option<FlowSettings>,
    /// `[limits]`, over the defaults.
    pub limits: Limits,
    /// `[audit]`
    pub audit: Audit,
    /// `[secrets]`
    pub secrets: BTreeMap<String, Secret>,
    /// `[redact]`
    pub redact: Redact,
    /// `[network]`
    pub network: http::Network,
    /// Each `[tools.NAME]`, in the file's order.
    pub tools: Vec<Arc<ToolConfig>>,
    /// Each `[[test]]`, in the file's order.
    pub tests: Vec<Test>,
}

impl Policy {
    /// The workspace root: the one that the file names, or else the file's own directory.
    pub fn root(&self) -> &Path {
        self.workspace.root.as_deref().unwrap_or(&self.dir)
    }

    /// The entry `[tools.NAME]`.
    pub fn entry(&self, name: &str) -> Option<&Arc<ToolConfig>> {
        self.tools.iter().find(|entry| entry.name == name)
    }

    /// Every place that some tool, or some command of one, is granted for `access`.
    pub fn places(&self, access: Access) -> impl Iterator<Item = &PathGrant> {
        self.tools.iter().flat_map(move |tool| tool.places(access))
    }

    /// The files that hold secrets, which the host hides.
    pub fn secret_files(&self) -> impl Iterator<Item = &Path> {
        self.secrets.values().filter_map(|secret| match secret {
            Secret::File(path) => Some(path.as_path()),
            Secret::Env(_) => None,
        })
    }

    /// The files that this policy trusts, which the host protects: its ceiling, components, keys and certificates.
    pub fn trusted_files(&self) -> impl Iterator<Item = &Path> {
        let components = self.tools.iter().filter_map(|entry| match &entry.component {
            Source::File(path) => Some(path),
            Source::Builtin(_) | Source::Oci(_) | Source::Server | Source::Functions => None,
        });
        let keys = self.tools.iter().filter_map(|entry| entry.signed_by.as_ref());
        self.ceiling.iter().chain(&self.network.ca).chain(components).chain(keys).map(PathBuf::as_path)
    }

    /// A copy in which `real` has followed the links in each absolute path.
    ///
    /// Compare such copies: as text, `ws/link` lies inside `ws` wherever the link leads.
    #[must_use]
    pub fn with_real_paths(&self, real: impl Fn(&Path) -> PathBuf) -> Self {
        let mut copy = self.clone();
        let files = copy.secrets.values_mut().filter_map(|secret| match secret {
            Secret::File(path) => Some(path),
            Secret::Env(_) => None,
        });
        copy.tools.iter_mut().for_each(|tool| Arc::make_mut(tool).follow_links(&real));
        let single = [&mut copy.workspace.root, &mut copy.ceiling, &mut copy.audit.path, &mut copy.network.ca];
        for path in single.into_iter().flatten().chain([&mut copy.dir]).chain(files) {
            *path = real(path);
        }
        copy
    }
}

impl HostPaths {
    /// The files that `policy` itself names. The host adds those that only it knows, such as its cache.
    pub fn of(policy: &Policy) -> Self {
        Self {
            hidden: policy.secret_files().chain(policy.audit.path.as_deref()).map(Path::to_owned).collect(),
            protected: policy.trusted_files().map(Path::to_owned).collect(),
        }
    }
}

/// Where calls are recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audit {
    /// The log. None is the default file under the user's state directory.
    pub path: Option<PathBuf>,
    /// The size in bytes at which a new file is started.
    pub rotate: Option<u64>,
    /// A call's record lists the files that it opened.
    pub reads: bool,
    /// A call's record holds its arguments.
    pub arguments: bool,
}

impl Default for Audit {
    fn default() -> Self {
        Self { path: None, rotate: None, reads: false, arguments: true }
    }
}

/// The `[flow]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlowSettings {
    /// The sensitive files. None is every file.
    pub sensitive: Option<Vec<Pattern>>,
    /// The untrusted files. None is whatever any tool may write.
    pub untrusted: Option<Vec<Pattern>>,
    /// The labels that a conversation begins with.
    pub start: Labels,
    /// The hosts that a link in an outgoing text may name.
    pub links: Vec<http::Hosts>,
    /// What happens to a held request whose rule does not say: never [`Handling::Allow`].
    pub otherwise: Handling,
}

/// One entry of `calls`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallRule {
    /// The tool's own name, with no prefix.
    pub name: String,
    /// How the flow rules treat it.
    pub terms: Terms,
    /// How often it may be called.
    pub rate: Option<http::Rate>,
}

/// What is redacted beside the built-in shapes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Redact {
    /// Regular expressions, each of valid syntax.
    pub patterns: Vec<String>,
}

/// Where the host finds a secret's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secret {
    /// In this environment variable.
    Env(String),
    /// In this file.
    File(PathBuf),
}

impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "the variable {name}"),
            Self::File(path) => write!(f, "the file {path:?}"),
        }
    }
}

/// One `[tools.NAME]`: a component and all that it is granted.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolConfig {
    /// The `NAME`.
    pub name: String,
    /// Where the component comes from.
    pub component: Source,
    /// The public key whose signature the component must carry.
    pub signed_by: Option<PathBuf>,
    /// The tools to expose, by the component's own names. None exposes all.
    pub only: Option<Vec<String>>,
    /// Put before each tool's name.
    pub prefix: String,
    /// The guest's whole environment, sorted by name.
    pub env: Vec<(String, String)>,
    /// The declared variables that stand in `env`, or in that of a command or the server, sorted.
    pub env_vars: Vec<String>,
    /// `[tools.NAME.limits]`, over `[limits]`, over the defaults.
    pub limits: Limits,
    /// `read` and `write`.
    pub paths: workspace::Grant,
    /// `commands`.
    pub commands: command::Grant,
    /// `http`.
    pub http: http::Grant,
    /// `scratch`, `state` and `vars`.
    pub data: data::Grant,
    /// The command that starts it, exactly when `component` is [`Source::Server`]. The table's `env` is in this rule,
    /// and the rule's `http` is in the table's.
    pub server: Option<command::Rule>,
    /// `calls`, which only a server and functions have.
    pub calls: Vec<CallRule>,
    /// The table as it was written, if it has a variable. The other fields leave out whatever has one.
    pub template: Option<Arc<ToolConfig>>,
}

impl ToolConfig {
    /// A table that grants nothing and has the default limits. Its name and component are placeholders.
    pub fn ungranted() -> Self {
        Self {
            name: "none".to_owned(),
            component: Source::Builtin(Builtin::Files),
            signed_by: None,
            only: None,
            prefix: String::new(),
            env: Vec::new(),
            env_vars: Vec::new(),
            limits: Limits::default(),
            paths: workspace::Grant::default(),
            commands: command::Grant::default(),
            http: http::Grant::default(),
            data: data::Grant::default(),
            server: None,
            calls: Vec::new(),
            template: None,
        }
    }

    /// Whether the flow rules judge its tools by their calls, as they do a server's tools and functions.
    pub fn has_calls(&self) -> bool {
        matches!(self.component, Source::Server | Source::Functions)
    }

    /// Whether the same component, server or functions stand behind both tables.
    pub fn has_tools_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|table| table.server.as_ref().map(|rule| &rule.words));
        self.component == other.component && ours == theirs
    }

    /// The entry of `calls` for the tool whose own name is `name`.
    pub fn call(&self, name: &str) -> Option<&CallRule> {
        self.calls.iter().find(|call| call.name == name)
    }

    /// How the flow rules treat a call of the server's tool or the function `name`.
    pub fn call_terms(&self, name: &str) -> &Terms {
        self.call(name).map_or(Terms::DEFAULT, |call| &call.terms)
    }

    /// The labels that the result of the server's tool or the function `name` brings.
    pub fn call_brings(&self, name: &str) -> Labels {
        self.call_terms(name).labels.unwrap_or(Labels::BOTH)
    }

    /// The rules of `commands`, and the server's.
    pub fn command_rules(&self) -> impl Iterator<Item = &command::Rule> + Clone {
        self.commands.rules.iter().chain(&self.server)
    }

    /// The rules of `http`, and those of its commands.
    pub fn http_rules(&self) -> impl Iterator<Item = &http::Rule> + Clone {
        self.http.rules.iter().chain(self.command_rules().flat_map(|rule| &rule.http.rules))
    }

    /// Every path that it, or some command of it, is granted for `access`.
    pub fn places(&self, access: Access) -> impl Iterator<Item = &PathGrant> {
        self.paths.places(access).chain(self.command_rules().flat_map(|rule| &rule.write))
    }

    fn follow_links(&mut self, real: &dyn Fn(&Path) -> PathBuf) {
        let component = if let Source::File(path) = &mut self.component { Some(path) } else { None };
        let uses = self.commands.rules.iter_mut().chain(&mut self.server).flat_map(|rule| &mut rule.uses);
        uses.chain(component).chain(&mut self.signed_by).for_each(|path| *path = real(path));
        self.template.iter_mut().for_each(|template| Arc::make_mut(template).follow_links(real));
    }
}

/// Where a table's tools come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// It is embedded in the host.
    Builtin(Builtin),
    /// A `.wasm` file.
    File(PathBuf),
    /// A registry reference, without the leading `oci://`.
    Oci(String),
    /// There is no component: the tools are those of the MCP server that [`ToolConfig::server`] starts.
    Server,
    /// There is no component: the tools are functions that the embedder registers.
    Functions,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(builtin) => write!(f, "builtin:{}", builtin.as_str()),
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
            Self::Server => f.write_str("an MCP server"),
            Self::Functions => f.write_str("the embedder's functions"),
        }
    }
}

/// A component that is embedded in the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// `builtin:files`
    Files,
    /// `builtin:command`
    Command,
    /// `builtin:http`
    Http,
}

impl Builtin {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Files, Self::Command, Self::Http];

    /// The name after `builtin:`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Command => "command",
            Self::Http => "http",
        }
    }
}
