//! The worst that a hostile caller could do with each tool, and the routes by which data could leave: [`explain`].

mod explanation;
mod powers;
mod render;
mod routes;

pub use explanation::{Explanation, Powers, Route};
use powers::powers;

use crate::model::Policy;
use crate::workspace::{Access, Pattern};

/// Describes all that `policy` grants.
pub fn explain(policy: &Policy) -> Explanation {
    let texts = |patterns: &[Pattern]| patterns.iter().map(Pattern::to_string).collect();
    let writes = policy.places(Access::Write).next().is_some();
    Explanation {
        workspace: policy.root().display().to_string(),
        hide: texts(&policy.workspace.hide),
        protect: texts(&policy.workspace.protect),
        tools: policy.tools.iter().map(|entry| powers(policy, entry, writes)).collect(),
        routes: routes::all(policy),
    }
}
