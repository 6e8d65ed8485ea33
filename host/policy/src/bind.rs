//! Puts a conversation's variables into a table: [`ToolConfig::bind`].

use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::command::protection::is_in_git;
use crate::model::{Policy, ToolConfig};
use crate::variable::{self, Template, Vars, check_var};
use crate::workspace::PathGrant;
use crate::{command, http};

const NOT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl ToolConfig {
    /// This table for a conversation with `vars`, or None if it has no variable. A path, a rule or an entry of `env`
    /// whose variable is not set is left out.
    pub fn bind(&self, vars: &Vars) -> Option<Self> {
        self.template.as_ref().map(|template| template.substituted(vars))
    }

    /// This table as it was written, with each `${name}` as plain text. It is for reviewing, never for enforcing.
    pub fn as_written(&self) -> &Self {
        self.template.as_deref().unwrap_or(self)
    }

    /// Takes a table that was just read, and moves what has a variable to `template`.
    pub(crate) fn with_variables(self) -> Self {
        let unbound = self.substituted(&Vars::new());
        if unbound == self { self } else { Self { template: Some(Arc::new(self)), ..unbound } }
    }

    pub(crate) fn substituted(&self, vars: &Vars) -> Self {
        let expand =
            |(name, value): &(String, String)| Some((name.clone(), variable::expand(value, &self.env_vars, vars)?));
        let mut bound = self.clone();
        bound.env = self.env.iter().filter_map(expand).collect();
        bound.paths.read = paths(&self.paths.read, vars);
        bound.paths.write = paths(&self.paths.write, vars);
        bound.http = self.http.substituted(vars);
        for rule in bound.commands.rules.iter_mut().chain(&mut bound.server) {
            *rule = command::Rule { env: rule.env.iter().filter_map(expand).collect(), ..command_rule(rule, vars) };
        }
        bound
    }
}

impl Policy {
    /// Checks that each of `vars` is declared and is one path segment. The error says what to change.
    pub fn check_vars(&self, vars: &Vars) -> Result<(), String> {
        for (name, value) in vars {
            if !self.vars.contains(name) {
                return Err(format!("the policy has no variable {name:?}; add it to `vars` under [conversation]"));
            }
            check_var(name, value)?;
        }
        Ok(())
    }

    /// This policy with each table [as it was written](ToolConfig::as_written).
    #[must_use]
    pub fn as_written(&self) -> Self {
        let tools = self.tools.iter().map(|tool| tool.template.as_ref().unwrap_or(tool).clone()).collect();
        Self { tools, ..self.clone() }
    }
}

impl http::Grant {
    pub(crate) fn substituted(&self, vars: &Vars) -> Self {
        let bind = |rule: &http::Rule| {
            let encode = |value: &str| utf8_percent_encode(value, NOT_UNRESERVED).to_string();
            let path = rule.path.iter().map(|segment| variable::bind(segment, vars, encode)).collect::<Option<_>>()?;
            let has_variable = rule.path.iter().any(|segment| Template::of(segment).is_some());
            Some(http::Rule { path, template: has_variable.then(|| rule.to_string()), ..rule.clone() })
        };
        Self { rules: self.rules.iter().filter_map(bind).collect() }
    }
}

fn command_rule(rule: &command::Rule, vars: &Vars) -> command::Rule {
    // Only the operator unlocks git's directory, so a value of `.git` grants nothing.
    let write = |grant| path(grant, vars).filter(|bound| is_in_git(&bound.path) == is_in_git(&grant.path));
    command::Rule {
        write: rule.write.iter().filter_map(write).collect(),
        http: rule.http.substituted(vars),
        ..rule.clone()
    }
}

fn paths(grants: &[PathGrant], vars: &Vars) -> Vec<PathGrant> {
    grants.iter().filter_map(|grant| path(grant, vars)).collect()
}

fn path(grant: &PathGrant, vars: &Vars) -> Option<PathGrant> {
    let names = grant.path.iter().map(|name| variable::bind(&name.to_string_lossy(), vars, str::to_owned));
    Some(PathGrant { path: names.collect::<Option<_>>()?, create: grant.create })
}
