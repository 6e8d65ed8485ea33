//! A loaded policy. Every path outside the workspace is absolute, with no `.` or `..` in it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::limits::Limits;
use crate::probe::Test;
use crate::workspace::{self, HostPaths};
use crate::{command, http};

/// Everything that an operator grants.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// The directory that the file's relative paths started from.
    pub dir: PathBuf,
    /// The policy that this one may only narrow.
    pub ceiling: Option<PathBuf>,
    /// `[workspace]`
    pub workspace: workspace::Settings,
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
    pub fn places(&self, access: workspace::Access) -> impl Iterator<Item = &workspace::PathGrant> {
        self.tools.iter().flat_map(move |entry| {
            entry.paths.places(access).chain(entry.commands.rules.iter().flat_map(|rule| &rule.write))
        })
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
            Source::Builtin(_) | Source::Oci(_) => None,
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
        let of_tools = copy.tools.iter_mut().map(Arc::make_mut).flat_map(|entry| {
            let component = if let Source::File(path) = &mut entry.component { Some(path) } else { None };
            let uses = entry.commands.rules.iter_mut().flat_map(|rule| &mut rule.uses);
            uses.chain(component).chain(&mut entry.signed_by)
        });
        let single = [&mut copy.workspace.root, &mut copy.ceiling, &mut copy.audit.path, &mut copy.network.ca];
        for path in single.into_iter().flatten().chain([&mut copy.dir]).chain(files).chain(of_tools) {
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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// The log. None is the default file under the user's state directory.
    pub path: Option<PathBuf>,
    /// The size in bytes at which a new file is started.
    pub rotate: Option<u64>,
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
    /// `[tools.NAME.limits]`, over `[limits]`, over the defaults.
    pub limits: Limits,
    /// `read` and `write`.
    pub paths: workspace::Grant,
    /// `commands`.
    pub commands: command::Grant,
    /// `http`.
    pub http: http::Grant,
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
            limits: Limits::default(),
            paths: workspace::Grant::default(),
            commands: command::Grant::default(),
            http: http::Grant::default(),
        }
    }
}

/// Where a component comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// It is embedded in the host.
    Builtin(Builtin),
    /// A `.wasm` file.
    File(PathBuf),
    /// A registry reference, without the leading `oci://`.
    Oci(String),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(builtin) => write!(f, "builtin:{}", builtin.as_str()),
            Self::File(path) => write!(f, "{}", path.display()),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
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
