//! Compares `[flow]`, and `ask` under `[workspace]`.

use super::pair::{Pair, within};
use super::patterns::{self, Kind};
use super::report::Report;
use crate::flow::files;
use crate::label::Label;
use crate::model::{FlowSettings, Policy};

use crate::workspace::list::List;
use crate::workspace::pattern::fold;
use crate::workspace::{Access, Pattern, before_variables};

pub(super) fn compare(pair: Pair<'_>, new: Option<&FlowSettings>, report: &mut Report) {
    let Some(old) = &pair.old.flow else { return };
    let Some(new @ FlowSettings { sensitive, untrusted, start, links, otherwise }) = new else {
        return report.gain("flow", "act and send whatever it has read", "a request after untrusted text was read");
    };
    for label in old.start.without(*start).iter() {
        report.gain(
            "flow.start",
            format!("begin a conversation that is not {label}"),
            "a conversation's first request",
        );
    }
    if *otherwise < old.otherwise {
        report.gain("flow.otherwise", "have a held request approved", "a request after untrusted text was read");
    }
    if report.spend(links.len() * old.links.len()) {
        for hosts in links.iter().filter(|hosts| !old.links.iter().any(|before| within(hosts, before))) {
            report.gain("flow.links", format!("send links to {hosts}"), "a held message to a listed destination");
        }
    }
    for label in Label::ALL.into_iter().filter(|label| !start.contains(*label)) {
        let mut before = files::patterns(pair.old, old, label);
        if label == Label::Untrusted && old.untrusted.is_none() && untrusted.is_none() {
            // A path that is no longer writable loses its label, and may still hold what was written there before.
            before.retain(|pattern| can_send(pair.new) && may_be_read(pair, pattern, report));
        }
        patterns::compare(pair, Kind::Label(label), &before, &files::patterns(pair.new, new, label), report);
    }
    let uses_files = pair.new.tools.iter().flat_map(|tool| tool.command_rules()).any(|rule| !rule.uses.is_empty());
    if old.sensitive.is_none() && sensitive.is_some() && uses_files && !start.contains(Label::Sensitive) {
        report.gain("flow.sensitive", "read what a command uses without a label", "a command that has `uses`");
    }
}

pub(super) fn ask(pair: Pair<'_>, new: &[Pattern], report: &mut Report) {
    let settings = &pair.new.workspace;
    let is_comparable = pair.shift.as_os_str().is_empty() && !pair.new.tools.iter().any(|it| patterns::unlocks_git(it));
    let mut old = pair.old.workspace.ask.clone();
    // A pattern that moved to `hide` or `protect`, with no `!` after it there, holds more than it did.
    for stricter in [&settings.hide, &settings.protect].into_iter().filter(|_| is_comparable) {
        if report.spend(old.len() * stricter.len()) {
            old.retain(|pattern| !stricter.iter().rev().take_while(|it| !it.negated).any(|it| it == pattern));
        }
    }
    patterns::compare(pair, Kind::Ask, &old, new, report);
}

/// Whether `policy` grants anything that the flow rules could hold.
fn can_send(policy: &Policy) -> bool {
    policy.tools.iter().any(|tool| {
        tool.http_rules().next().is_some() || tool.has_calls() || tool.command_rules().any(|rule| rule.unconfined)
    })
}

/// Whether the new policy may let a tool read something that the old `pattern` matches.
fn may_be_read(pair: Pair<'_>, pattern: &Pattern, report: &mut Report) -> bool {
    let list = List::new(&[], vec![pattern.clone()]);
    pair.new.places(Access::Read).any(|grant| {
        let fixed = before_variables(&grant.path);
        !report.spend(100) || list.reaches_into(&fold(&pair.shift.join(fixed).to_string_lossy()))
    })
}
