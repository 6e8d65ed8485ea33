//! The values of a conversation's variables under which two `http` lists have to be compared.
//!
//! The longest rule applies, so a value can make one rule take over from another: `/t/${id}/x` from `/t/admin`. A value
//! matters only by which other segments it equals. So it is enough to try each variable unset, with a value that equals
//! nothing, and with each value that makes its segment equal another rule's.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use super::pair::{Pair, within};
use super::report::Report;
use crate::http::{Grant, Rule};
use crate::model::Policy;
use crate::variable::{Template, Vars};
use crate::workspace::Access;

/// The most sets of values that are tried for one pair of lists.
const MAX_ASSIGNMENTS: usize = 4096;

/// Paths are compared as they are written, which needs `${name}` to mean the same in both policies.
pub(super) fn declared(pair: Pair<'_>, new: &[String], report: &mut Report) {
    let spells = |policy: &Policy| policy.places(Access::Read).any(|it| it.path.to_string_lossy().contains("${"));
    if pair.old.vars.is_empty() != new.is_empty() && spells(pair.old) && spells(pair.new) {
        let summary = "`${...}` in a path is a variable in one policy and plain text in the other".to_owned();
        report.unproven("conversation.vars", summary, "a conversation that sets the variable");
    }
}

/// The sets of values that stand for all, or None if there are too many.
pub(super) fn assignments(old: &Grant, new: &Grant, report: &mut Report) -> Option<Vec<Vars>> {
    let rules = || old.rules.iter().chain(&new.rules);
    let segments = || rules().flat_map(|rule| &rule.path);
    let names: BTreeSet<_> = segments().filter_map(|segment| Some(Template::of(segment)?.name)).collect();
    if names.is_empty() {
        return Some(vec![Vars::new()]);
    }
    let literals: Vec<_> = segments().map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let mut suffix = String::new();
    while literals.iter().any(|text| names.iter().any(|name| text.contains(&format!("SOME-{name}{suffix}")))) {
        suffix.push('_');
    }
    let unique = |name: &str| format!("SOME-{name}{suffix}");
    let (mut colliding, mut pool) = (BTreeSet::new(), BTreeSet::new());
    for rule in rules().filter(|rule| rule.path.iter().any(|segment| Template::of(segment).is_some())) {
        report.spend(10 * rules().count()).then_some(())?;
        for (own, other) in rules().flat_map(|other| facing(rule, other)) {
            let Some(own) = Template::of(own) else { continue };
            let value = match Template::of(other) {
                Some(other) if own == other => continue,
                Some(other) if (own.before, own.after) == (other.before, other.after) => unique(other.name),
                Some(_) => return None,
                None => match value_for(own, other) {
                    Some(value) => value,
                    None => continue,
                },
            };
            colliding.insert(own.name);
            pool.insert(value);
        }
    }
    let mut all = vec![Vars::new()];
    for name in names.iter().copied() {
        let shared = pool.iter().filter(|_| colliding.contains(name)).cloned();
        let values: Vec<_> = [unique(name)].into_iter().chain(shared).collect();
        (all.len() * (values.len() + 1) <= MAX_ASSIGNMENTS).then_some(())?;
        let with =
            |vars: &Vars, value: &String| vars.clone().into_iter().chain([(name.to_owned(), value.clone())]).collect();
        let set: Vec<Vars> = values.iter().flat_map(|value| all.iter().map(|vars| with(vars, value))).collect();
        all.extend(set);
    }
    Some(all)
}

/// The segments that stand at the same place in two rules, as far as one request could match both.
fn facing<'a>(a: &'a Rule, b: &'a Rule) -> impl Iterator<Item = (&'a String, &'a String)> {
    let meet = (a.tls, a.port) == (b.tls, b.port) && (within(&a.hosts, &b.hosts) || within(&b.hosts, &a.hosts));
    a.path.iter().zip(&b.path).take_while(move |(a, b)| {
        meet && (Template::of(a).or(Template::of(b)).is_some() || percent_decode_str(a).eq(percent_decode_str(b)))
    })
}

/// The value that makes `template` equal the segment `literal`.
fn value_for(template: Template<'_>, literal: &str) -> Option<String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let literal = decoded(literal);
    Some(literal.strip_prefix(&*decoded(template.before))?.strip_suffix(&*decoded(template.after))?.to_owned())
}
