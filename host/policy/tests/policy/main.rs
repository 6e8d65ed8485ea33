//! Tests of loading, comparing and reviewing policies, through the crate's public items.

mod check;
mod data;
mod diff;
mod docs;
mod explain;
mod fixes;
mod flow;
mod flow_review;
mod flow_soundness;
mod gitignore;
mod load;
mod reach;
mod soundness;
mod testing;
mod variables;

use toolmoat_policy::{LoadError, Origin, Policy};

fn origin() -> Origin {
    Origin { name: "toolmoat.toml".to_owned(), dir: "/srv/app".into(), home: Some("/home/op".into()) }
}

fn try_load(body: &str) -> Result<Policy, LoadError> {
    Policy::parse(&format!("version = 1\n{body}"), &origin())
}

/// The policy with this text after its `version` line.
#[track_caller]
fn load(body: &str) -> Policy {
    try_load(body).unwrap_or_else(|error| panic!("{error}\n{body}"))
}

/// A `[tools.t]` with these keys.
fn tool(keys: &str) -> String {
    format!("[tools.t]\ncomponent = 'builtin:files'\n{keys}\n")
}
