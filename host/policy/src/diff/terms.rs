//! Compares how the flow rules treat one request or call under two rules.

use super::pair::Pair;
use crate::flow::{handling, reads_body};
use crate::label::Labels;
use crate::terms::{Destinations, Handling, Terms};

/// A rule's terms, and the labels that its results bring.
pub(super) type Treatment<'a> = (&'a Terms, Labels);

/// What a request gets under `after` and not under `before`. Each text goes on from "can now send it".
pub(super) fn extras(pair: Pair<'_>, before: Treatment<'_>, after: Treatment<'_>, acts: bool) -> Vec<String> {
    let ((before, brought), (after, brings)) = (before, after);
    // `handling` reads `when_tainted` and `read_only`.
    let Terms { ask, when_tainted: _, read_only: _, labels, destinations } = after;
    let mut extras = Vec::from_iter((before.ask && !ask).then(|| "without approval".to_owned()));
    // A dropped `[flow]` is reported once, for the whole policy.
    let (old @ Some(_), new @ Some(flow)) = (pair.old.flow.as_ref(), pair.new.flow.as_ref()) else { return extras };
    let passed = if *ask { Handling::Ask } else { Handling::Allow };
    for held in [Labels::UNTRUSTED, Labels::BOTH] {
        let (was, is) = (handling(old, held, before, acts), handling(new, held.union(flow.start), after, acts));
        let listed_before = || reads_body(old, held, before, acts) && is_within(destinations, &before.destinations);
        let how = if is < was {
            if is == Handling::Ask { "with approval " } else { "" }
        } else if passed < was && !destinations.is_empty() && !listed_before() {
            "for further destinations "
        } else {
            continue;
        };
        extras.push(format!("{how}once the conversation is {held}"));
        break;
    }
    // The default follows from the rule's secrets and `private`, which are compared themselves.
    let lost = brought.without(brings).without(flow.start);
    if !lost.is_empty() && (labels.is_some() || before.labels.is_some()) {
        extras.push(format!("with a result that is not labelled {lost}"));
    }
    extras
}

/// Whether `old` lets every request pass that `new` does. Fewer pointers check less, and more can name a destination.
fn is_within(new: &[Destinations], old: &[Destinations]) -> bool {
    let same_or_fewer = |(Destinations { pointer, patterns }, old): (&Destinations, &Destinations)| {
        let is_listed = |pattern: &String| {
            old.patterns.binary_search(pattern).is_ok() || (!pattern.contains('*') && old.lists(pattern))
        };
        *pointer == old.pointer && patterns.iter().all(is_listed)
    };
    new.len() == old.len() && new.iter().zip(old).all(same_or_fewer)
}
