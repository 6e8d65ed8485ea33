//! Finds grants that undo the boundary: [`check`].

mod data;
mod files;
mod flow;
mod rules;
mod warning;

use std::collections::HashSet;

use warning::Warnings;
pub use warning::{Facts, IDS, Warning};

pub use crate::known::{credential_dir, is_credential_name};
use crate::model::Policy;

/// The warnings about `policy`, whose paths should have had their links followed.
pub fn check(policy: &Policy, facts: &Facts<'_>) -> Vec<Warning> {
    let (policy, mut warnings) = (&policy.as_written(), Warnings::default());
    files::check(policy, facts, &mut warnings);
    for entry in &policy.tools {
        rules::check(entry, facts, &mut warnings);
        data::check(policy, entry, &mut warnings);
    }
    data::unexpanded(policy, &mut warnings);
    flow::check(policy, &mut warnings);
    if policy.network.proxy_resolves {
        let message = "the proxy resolves names, so the host cannot keep a request from a private address";
        warnings.add(
            "unchecked-address",
            "network.proxy_resolves",
            message,
            "remove it, or have the proxy refuse private addresses",
        );
    }
    let mut seen = HashSet::new();
    warnings.0.into_iter().filter(|warning| seen.insert(warning.clone())).collect()
}

/// The one kind of warning that the host also gives as it loads a policy: a `${name}` in `env` that is plain text.
pub fn unexpanded(policy: &Policy) -> Vec<Warning> {
    let mut warnings = Warnings::default();
    data::unexpanded(policy, &mut warnings);
    warnings.0
}
