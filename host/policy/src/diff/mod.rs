//! Compares two policies by meaning: [`diff`] and [`exceeds`].
//!
//! Everything here answers one question: what does `new` allow that `old` does not? What narrowed is the same question
//! with the two swapped. Structs are taken apart with no `..`, so that a key that is not compared fails the build.

mod commands;
mod flow;
mod glob;
mod http;
mod pair;
mod patterns;
mod report;
mod terms;
mod tools;
mod variables;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use pair::Pair;
use patterns::Kind;
pub use report::{Change, MAX_STEPS};
use report::{Purpose, Report};

use crate::denial::quote;
use crate::model::{Audit, Policy, Redact, Secret};
use crate::workspace::{self, Access, HostPaths, Rules, show};

/// How a policy differs from an older one.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Diff {
    /// What is allowed now and was not before, and every change that cannot be proved to be no wider.
    pub wider: Vec<Change>,
    /// What was allowed before and is not now.
    pub narrower: Vec<Change>,
}

/// What widened and what narrowed from `old` to `new`. If nothing is wider, `new` allows no request that `old` denies.
pub fn diff(old: &Policy, new: &Policy) -> Diff {
    Diff { wider: compare(old, new, Purpose::Wider), narrower: compare(new, old, Purpose::Narrower) }
}

/// Where `policy` goes beyond `ceiling`. This is what [`diff`] finds wider, but that a ceiling with no `root` leaves
/// the root open, and that a policy need not repeat the ceiling's own `ceiling` or secrets that are out of its reach.
pub fn exceeds(ceiling: &Policy, policy: &Policy) -> Vec<Change> {
    compare(ceiling, policy, Purpose::Ceiling)
}

fn compare(old: &Policy, new: &Policy, purpose: Purpose) -> Vec<Change> {
    let (old, new) = (&old.as_written(), &new.as_written());
    // The directory counts through the root, and tests grant nothing.
    let Policy { dir: _, tests: _, ceiling, workspace, limits, audit, secrets, redact, network, tools, vars, flow } =
        new;
    let workspace::Settings { root: _, hide, protect, ask } = workspace;
    let mut report = Report::new(purpose);
    let pair = Pair { old, new, shift: root(old, new, &mut report) };
    tools::all(pair, tools, &mut report);
    patterns::compare(pair, Kind::Hide, &old.workspace.hide, hide, &mut report);
    patterns::compare(pair, Kind::Protect, &old.workspace.protect, protect, &mut report);
    flow::ask(pair, ask, &mut report);
    flow::compare(pair, flow.as_ref(), &mut report);
    variables::declared(pair, vars, &mut report);
    tools::limits("limits", &old.limits, limits, |_| true, &mut report);
    declared_secrets(pair, secrets, &mut report);
    redaction(&old.redact, redact, &mut report);
    audit_log(&old.audit, audit, &mut report);
    http::network(pair, network, &mut report);
    trusted_files(pair, &mut report);
    if let Some(dropped) = old.ceiling.as_ref().filter(|it| purpose != Purpose::Ceiling && ceiling.as_ref() != Some(it))
    {
        let summary = format!("{} held to {dropped:?}", report.pick("is no longer", "is now"));
        report.add("ceiling", summary, "a later edit that goes beyond that file");
    }
    report.finish()
}

fn root<'a>(old: &Policy, new: &'a Policy, report: &mut Report) -> &'a Path {
    let open = report.purpose == Purpose::Ceiling && old.workspace.root.is_none();
    match new.root().strip_prefix(old.root()) {
        _ if open => {}
        Ok(shift) => return shift,
        Err(_) => {
            let what = format!("reach {:?}, which is not inside {:?}", new.root(), old.root());
            report.gain("workspace.root", what, format!("read {:?}", new.root().join("example")));
        }
    }
    Path::new("")
}

/// A declared secret is redacted and its file is hidden. Where one is sent is compared with the HTTP rules.
fn declared_secrets(pair: Pair<'_>, secrets: &BTreeMap<String, Secret>, report: &mut Report) {
    for (name, secret) in pair.old.secrets.iter().filter(|(_, secret)| !secrets.values().any(|kept| kept == *secret)) {
        let in_reach = match secret {
            Secret::Env(_) => false,
            Secret::File(path) => {
                let mut uses =
                    pair.new.tools.iter().flat_map(|entry| entry.command_rules()).flat_map(|rule| &rule.uses);
                path.starts_with(pair.new.root()) || uses.any(|used| path.starts_with(used))
            }
        };
        if in_reach || report.purpose != Purpose::Ceiling {
            let summary = format!("{secret} is {} kept from tools", report.pick("no longer", "now"));
            report.add(format!("secrets.{name}"), summary, "read a file that holds its value");
        }
    }
}

fn redaction(old: &Redact, new: &Redact, report: &mut Report) {
    let Redact { patterns } = new;
    let kept: HashSet<_> = patterns.iter().collect();
    for pattern in old.patterns.iter().filter(|pattern| !kept.contains(pattern)) {
        let summary = format!("{} redacts {}", report.pick("no longer", "now"), quote(pattern));
        report.add("redact.patterns", summary, "read a file with text that matches it");
    }
}

fn audit_log(old: &Audit, new: &Audit, report: &mut Report) {
    // Rotation starts new files and removes no record.
    let Audit { path, rotate: _, reads, arguments } = new;
    let dropped = [
        ("reads", old.reads && !reads, "the files that it read"),
        ("arguments", old.arguments && !arguments, "its arguments"),
    ];
    for (key, _, what) in dropped.into_iter().filter(|(_, dropped, _)| *dropped) {
        report.add(
            format!("audit.{key}"),
            format!("a call's record {} has {what}", report.pick("no longer", "now")),
            "any call",
        );
    }
    if *path != old.path {
        let show =
            |audit: &Audit| audit.path.as_ref().map_or("the default file".to_owned(), |path| format!("{path:?}"));
        let summary = format!("the log moves from {} to {}", show(old), show(new));
        report.unproven("audit.path", summary, "any call, which whoever watches the old log does not see");
    }
}

/// A component, key or certificate is protected only while the policy names it.
fn trusted_files(Pair { old, new, .. }: Pair<'_>, report: &mut Report) {
    let mut kept: HashSet<_> = new.trusted_files().collect();
    kept.extend(old.ceiling.as_deref().filter(|_| report.purpose == Purpose::Ceiling));
    let dropped = old.trusted_files().filter(|path| !kept.contains(path));
    for path in dropped.filter_map(|path| path.strip_prefix(new.root()).ok()) {
        let rules = Rules::new(&new.workspace, &HostPaths::default());
        if new.places(Access::Write).any(|place| place.covers(path))
            && !(rules.is_protected(path, false) || rules.is_hidden(path, false))
        {
            let path = quote(&show(path));
            report.gain(
                "workspace.protect",
                format!("change {path}, which is protected only while the policy names it"),
                format!("write {path}"),
            );
        }
    }
}
