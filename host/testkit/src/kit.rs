//! Describes the sandbox that a test wants.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::{Origin, Policy as Rules, Source, Vars, quote};

use crate::declare::declarations;
use crate::{Error, Reply};

/// A component, what it is granted, and what it will find around it.
#[must_use]
pub struct Kit {
    component: PathBuf,
    table: String,
    policy: Option<PathBuf>,
    timeout: Option<Duration>,
    pub(crate) files: Vec<(String, Vec<u8>)>,
    pub(crate) vars: Vars,
    pub(crate) replies: Vec<(String, Reply)>,
    pub(crate) outputs: Vec<(String, (i32, String))>,
}

impl Kit {
    /// A built `.wasm` file, or `builtin:NAME`. It is granted nothing yet.
    pub fn new(component: impl Into<PathBuf>) -> Self {
        let (files, vars, replies, outputs) = Default::default();
        Self {
            component: component.into(),
            table: String::new(),
            policy: None,
            timeout: None,
            files,
            vars,
            replies,
            outputs,
        }
    }

    /// Builds the Rust package in `dir` for `wasm32-wasip2`, and takes its component.
    pub fn build(dir: impl AsRef<Path>) -> Result<Self, Error> {
        crate::cargo::build(dir.as_ref()).map(Self::new)
    }

    /// Adds lines to the component's `[tools.NAME]` table, such as `read = ["."]`.
    ///
    /// The variables in its `vars` need no declaration. Nor do the secrets that it names, each of which gets a made-up value.
    pub fn grant(mut self, lines: &str) -> Self {
        self.table += &format!("{lines}\n");
        self
    }

    /// Takes the grant from the table of this policy file that names the component, or from its only table.
    ///
    /// The policy's workspace, audit log, proxy and secrets are not used: each secret gets a made-up value.
    pub fn policy(mut self, file: impl Into<PathBuf>) -> Self {
        self.policy = Some(file.into());
        self
    }

    /// Ends each call after this long, whatever the grant says.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Sets a variable of the conversation. One that the grant's `vars` lists is otherwise `example`.
    pub fn var(mut self, name: &str, value: &str) -> Self {
        self.vars.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Puts a file in the workspace, with the directories above it.
    pub fn file(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.to_owned(), contents.into()));
        self
    }

    /// Answers each permitted request whose URL starts with `url`. The longest match wins, and no match is a 404.
    pub fn reply(mut self, url: &str, reply: Reply) -> Self {
        self.replies.push((url.to_owned(), reply));
        self
    }

    /// Answers each permitted command that starts with `words`. Any other really runs, confined, except while fuzzing.
    pub fn output(mut self, words: &str, exit_code: i32, stdout: &str) -> Self {
        self.outputs.push((words.to_owned(), (exit_code, stdout.to_owned())));
        self
    }

    /// The one table that applies, in a policy that refers to nothing of the operator's.
    pub(crate) fn rules(&self, workspace: &Path) -> Result<Rules, Error> {
        let own = self.own_rules()?;
        let mut rules = match &self.policy {
            None => own,
            Some(_) if !self.table.is_empty() => return Err(Error::Usage("use `grant` or `policy`, not both".into())),
            Some(file) => narrow(Rules::clone(&LoadedPolicy::from_file(file)?.rules), &own.tools[0].component, file)?,
        };
        let entry = Arc::make_mut(&mut rules.tools[0]);
        entry.signed_by = None;
        entry.limits.timeout = self.timeout.unwrap_or(entry.limits.timeout);
        entry.http.rules.iter_mut().for_each(|rule| rule.rate = None);
        rules.workspace.root = Some(workspace.to_owned());
        rules.dir = workspace.join("..");
        rules.network = Default::default();
        Ok(rules)
    }

    fn own_rules(&self) -> Result<Rules, Error> {
        let component = quote(&self.component.to_string_lossy());
        let declared = declarations(&self.table, self.vars.keys().map(String::as_str));
        let text = format!("version = 1\n{declared}[tools.tool]\ncomponent = {component}\n{}", self.table);
        let origin = Origin { name: "the grant".to_owned(), dir: std::env::current_dir()?, home: std::env::home_dir() };
        Rules::parse(&text, &origin).map_err(|error| Error::Usage(error.to_string()))
    }
}

fn narrow(mut rules: Rules, component: &Source, file: &Path) -> Result<Rules, Error> {
    let same = |source: &Source| match (source, component) {
        (Source::File(a), Source::File(b)) => a.canonicalize().ok().is_some_and(|a| Some(a) == b.canonicalize().ok()),
        _ => source == component,
    };
    let only = rules.tools.first().filter(|_| rules.tools.len() == 1);
    let mut entry = rules.tools.iter().find(|entry| same(&entry.component)).or(only).cloned().ok_or_else(|| {
        Error::Usage(format!("no table of {file:?} names this component; add one with `toolmoat add`"))
    })?;
    Arc::make_mut(&mut entry).component = component.clone();
    rules.tools = vec![entry];
    Ok(rules)
}
