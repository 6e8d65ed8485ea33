//! `toolmoat approvals`, `approve` and `reject`: the channel for a person whose client cannot ask them.

use serde_json::json;
use toolmoat_core::conversation::Desk;

use crate::output::{self, BOLD};
use crate::store::Store;
use crate::{Exit, Failure, Global};

/// List the effects that wait for a person's approval
///
/// The list covers every policy that this user runs, or with --store every host that shares it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat approvals
  toolmoat approvals --json")]
pub struct Args {
    #[command(flatten)]
    pub store: Store,
}

/// Let an effect that waits for approval pass once, when its call is made again
#[derive(clap::Args)]
#[command(after_help = "Example:
  toolmoat approve ID")]
pub struct Approve {
    /// The approval's id, as `toolmoat approvals` lists it
    pub id: String,
    #[command(flatten)]
    pub store: Store,
}

/// Refuse an effect that waits for approval, or take back an approval that is not used yet
#[derive(clap::Args)]
#[command(after_help = "Example:
  toolmoat reject ID")]
pub struct Reject {
    /// The approval's id, as `toolmoat approvals` lists it
    pub id: String,
    #[command(flatten)]
    pub store: Store,
}

pub fn list(store: &Store, global: &Global) -> Result<Exit, Failure> {
    let waiting = desk(store)?.approvals(None)?;
    if global.json {
        return output::json(&waiting).map(|()| Exit::Ok);
    }
    for request in &waiting {
        output::line(output::paint(BOLD, format!("approval {}", output::cell(&request.id))))?;
        output::line(indented(request))?;
    }
    if waiting.is_empty() {
        output::note("nothing waits for approval");
    } else {
        output::note("decide with `toolmoat approve ID` or `toolmoat reject ID`");
    }
    Ok(Exit::Ok)
}

/// The model's own account of an approval may be false, so this prints what was really decided.
pub fn decide(id: &str, approved: bool, store: &Store, global: &Global) -> Result<Exit, Failure> {
    let request = desk(store)?.decide(None, id, approved, None).map_err(Failure::failed)?;
    let decision = if approved { "approved" } else { "rejected" };
    if global.json {
        output::json(&json!({ "decision": decision, "approval": request }))?;
    } else {
        output::line(format!("{}\n{}", output::paint(BOLD, format!("{decision} {id}")), indented(&request)))?;
    }
    Ok(Exit::Ok)
}

fn desk(store: &Store) -> Result<Desk, Failure> {
    Ok(store.shared_desk()?.unwrap_or_else(Desk::local))
}

/// No line of a body or a diff can pass for the heading of another approval.
fn indented(request: &toolmoat::ApprovalRequest) -> String {
    format!("  {}", output::safe(request.to_string().trim_end()).replace('\n', "\n  "))
}
