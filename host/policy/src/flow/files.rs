//! The labels that reading an entry of the workspace brings: [`FileLabels`].

use std::path::{Path, PathBuf};

use crate::command::{self, Reach};
use crate::label::{Label, Labels};
use crate::model::{FlowSettings, Policy, ToolConfig};
use crate::variable::Template;
use crate::workspace::list::List;
use crate::workspace::pattern::fold;
use crate::workspace::{self, Access, PathGrant, Pattern};

/// The `sensitive` and `untrusted` lists of one workspace. Paths are real paths from its root.
#[derive(Clone, Debug)]
pub struct FileLabels {
    sensitive: List,
    untrusted: List,
    /// The policy has no `sensitive` list, so files outside the workspace are sensitive too.
    all_sensitive: bool,
}

impl FileLabels {
    /// The labels under `policy`, or None if it has no `[flow]`.
    pub fn new(policy: &Policy) -> Option<Self> {
        let flow = policy.flow.as_ref()?;
        Some(Self {
            sensitive: List::new(&[], patterns(policy, flow, Label::Sensitive)),
            untrusted: List::new(&[], patterns(policy, flow, Label::Untrusted)),
            all_sensitive: flow.sensitive.is_none(),
        })
    }

    /// The paths that the lists spell out. Where one is a symlink, [`Self::alias`] should be told.
    pub fn named_paths(&self) -> impl Iterator<Item = (PathBuf, Label)> {
        let sensitive = self.sensitive.named_paths().map(|path| (path, Label::Sensitive));
        sensitive.chain(self.untrusted.named_paths().map(|path| (path, Label::Untrusted)))
    }

    /// Gives `labels` to `target` and all beneath it, since a labelled symlink leads there.
    pub fn alias(&mut self, labels: Labels, target: &Path) {
        for label in labels.iter() {
            match label {
                Label::Sensitive => self.sensitive.always_match(target),
                Label::Untrusted => self.untrusted.always_match(target),
            }
        }
    }

    /// What reading the entry at `path` brings: its data, its metadata or, for a directory, its listing.
    pub fn of(&self, path: &Path, is_dir: bool) -> Labels {
        let text = path.to_string_lossy();
        let folded = fold(&text);
        labels(self.untrusted.holds(&folded, is_dir), self.sensitive.holds(&folded, is_dir))
    }

    /// What seeing the entry's name in a listing brings. A directory that the policy itself names gives nothing away.
    pub fn of_name(&self, path: &Path, is_dir: bool) -> Labels {
        let found = self.of(path, is_dir);
        if !is_dir || found.is_empty() {
            return found;
        }
        let text = path.to_string_lossy();
        let folded = fold(&text);
        found.without(labels(self.untrusted.spells_out(&folded), self.sensitive.spells_out(&folded)))
    }

    /// What anything at or beneath `path` may bring.
    pub fn of_tree(&self, path: &Path) -> Labels {
        let text = path.to_string_lossy();
        let folded = fold(&text);
        labels(self.untrusted.reaches_into(&folded), self.sensitive.reaches_into(&folded))
    }

    /// What anything that `view` can read may bring.
    pub fn of_view(&self, view: &workspace::Grant) -> Labels {
        view.places(Access::Read).map(|grant| self.of_tree(&grant.path)).fold(Labels::NONE, Labels::union)
    }

    /// What starting a command or a server under `rule` brings, since the host does not see its reads.
    pub fn of_command(&self, tool: &ToolConfig, rule: &command::Rule) -> Labels {
        let outside = labels(rule.unconfined, rule.unconfined || (self.all_sensitive && !rule.uses.is_empty()));
        self.of_view(&Reach::new(&tool.paths, rule).paths()).union(outside)
    }
}

fn labels(untrusted: bool, sensitive: bool) -> Labels {
    let found = [(untrusted, Label::Untrusted), (sensitive, Label::Sensitive)];
    found.into_iter().filter_map(|(has, label)| has.then_some(label)).collect()
}

/// The patterns that give `label`: the policy's own, or else the default.
pub(crate) fn patterns(policy: &Policy, flow: &FlowSettings, label: Label) -> Vec<Pattern> {
    match label {
        Label::Sensitive => flow.sensitive.clone().unwrap_or_else(|| vec![Pattern::everything()]),
        Label::Untrusted => flow.untrusted.clone().unwrap_or_else(|| writable(policy)),
    }
}

/// Patterns for every path under a `write` grant, in any conversation.
fn writable(policy: &Policy) -> Vec<Pattern> {
    let mut found = Vec::new();
    for tool in policy.tools.iter().map(|tool| tool.as_written()) {
        if tool.command_rules().any(|rule| rule.unconfined) {
            return vec![Pattern::everything()];
        }
        found.extend(tool.places(Access::Write).map(|grant| pattern_for(grant, !policy.vars.is_empty())));
    }
    found.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    found.dedup();
    found
}

/// A pattern that matches the granted path, with any value for each variable.
fn pattern_for(grant: &PathGrant, has_variables: bool) -> Pattern {
    let escaped = |name: &str| Pattern::exactly(Path::new(name)).split_off(1);
    let names = grant.path.iter().map(|name| name.to_string_lossy()).map(|name| match Template::of(&name) {
        Some(_) if has_variables => "/*".to_owned(),
        _ => format!("/{}", escaped(&name)),
    });
    Pattern::new(&names.collect::<String>()).unwrap_or_else(|_| Pattern::everything())
}
