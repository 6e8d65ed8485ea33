//! What one command rule may touch: [`Reach`]. Enforcement, `policy test` and `policy diff` all ask here.

use std::path::Path;

use super::protection::{EntryKind, Protection, is_in_git, protection};
use super::rule::Rule;
use crate::denial::DenialKind;
use crate::workspace::{self, Access, PathGrant, Permit, Refusal, Request, Rules};

const ASKS: &str =
    "may be changed only with a person's approval, which a running command cannot wait for; use a file tool";
const LOCKED: &str = "is in git's directory, which only a command whose rule has `write = [\".git\"]` may change";
const FIRM: &str = "is protected; in git's directory a command may write only objects, refs, logs and the index";

/// What a grant lets a command do. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Read whatever is not hidden.
    Read,
    /// Write whatever is not protected.
    Write,
    /// Write the [`Protection::Unlockable`] entries too, if the grant's own path is one.
    Unlock,
}

/// The files that a command may touch under one rule of one tool.
#[derive(Clone, Copy, Debug)]
pub struct Reach<'a> {
    tool: &'a workspace::Grant,
    rule: &'a Rule,
}

impl<'a> Reach<'a> {
    /// The reach of `rule`, for a tool whose own `read` and `write` are `tool`.
    pub fn new(tool: &'a workspace::Grant, rule: &'a Rule) -> Self {
        Self { tool, rule }
    }

    /// Each granted path from the root, with its level. Hidden and protected entries are taken out of them.
    pub fn grants(self) -> impl Iterator<Item = (&'a Path, Level)> {
        let at = |level| move |grant: &'a PathGrant| (grant.path.as_path(), level);
        let of_tool = self.tool.read.iter().map(at(Level::Read)).chain(self.tool.write.iter().map(at(Level::Write)));
        of_tool.chain(self.rule_grants())
    }

    /// The grants that the rule adds to its tool's. Only these unlock, and only by naming `.git` or a path in it.
    pub(crate) fn rule_grants(self) -> impl Iterator<Item = (&'a Path, Level)> {
        let level = |path| if is_in_git(path) { Level::Unlock } else { Level::Write };
        self.rule.write.iter().map(move |grant| (grant.path.as_path(), level(&grant.path)))
    }

    /// The tool's and the rule's paths as one grant, to judge a working directory and to create `write` directories.
    pub fn paths(self) -> workspace::Grant {
        workspace::Grant { read: self.tool.read.clone(), write: [&self.tool.write[..], &self.rule.write].concat() }
    }

    /// Whether the command may read or write the entry at `path`, which is absolute if it is outside the workspace.
    /// The system's own directories, which every command reads, are left out.
    pub fn allows(self, rules: &Rules, path: &Path, kind: EntryKind, access: Access) -> bool {
        if self.rule.unconfined {
            return true;
        }
        if !workspace::is_inside(path) {
            return access == Access::Read && self.rule.uses.iter().any(|used| path.starts_with(used));
        }
        match access {
            Access::Read => {
                !rules.is_hidden(path, kind != EntryKind::File)
                    && self.grants().any(|(granted, _)| path.starts_with(granted))
            }
            Access::Write => self.decide_change(&self.paths(), rules, path, kind).is_ok(),
        }
    }

    /// Judges a change to the entry at `path` from the root. `paths` is what [`Self::paths`] gave.
    pub fn decide_change(
        self,
        paths: &'a workspace::Grant,
        rules: &Rules,
        path: &'a Path,
        kind: EntryKind,
    ) -> Result<Permit<'a>, Refusal> {
        let request = Request { path, is_dir: kind != EntryKind::File, access: Access::Write };
        if kind == EntryKind::Link {
            drop(workspace::decide(paths, rules, Request { is_dir: false, ..request })?);
        }
        match workspace::decide(paths, rules, request) {
            Ok(permit) if permit.asks() => Err(Refusal::new(DenialKind::Protected, ASKS)),
            Err(refusal) if refusal.kind == DenialKind::Protected && is_in_git(path) => {
                let unlock = self.rule.write.iter().find(|grant| is_in_git(&grant.path) && grant.covers(path));
                match (protection(rules, path, kind), unlock) {
                    (Protection::Unlockable, Some(grant)) => Ok(Permit::unlocked(request, grant)),
                    (Protection::Unlockable, None) => Err(Refusal::new(DenialKind::Protected, LOCKED)),
                    _ if rules.only_protected_at(path, request.is_dir).is_some() => {
                        Err(Refusal::new(DenialKind::Protected, FIRM))
                    }
                    _ => Err(refusal),
                }
            }
            decided => decided,
        }
    }
}
