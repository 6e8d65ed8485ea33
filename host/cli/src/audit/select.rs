//! The options that choose records, which `summary`, `tail` and `suggest` share.

use std::time::{SystemTime, UNIX_EPOCH};

use toolmoat_audit::read::Filter;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (repeat one to accept several values)")]
pub struct Select {
    /// Only records from this time on: 2h, 7d, 2026-01-31 or 2026-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<SystemTime>,
    /// Only records before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<SystemTime>,
    /// Only records of this event
    #[arg(long, value_parser = ["call", "denied", "effect", "label", "approval", "recovered"])]
    event: Vec<String>,
    /// Only records of this tool
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Only records of this tenant
    #[arg(long, value_name = "ID")]
    tenant: Vec<String>,
    /// Only records of this conversation
    #[arg(long, value_name = "NAME")]
    conversation: Vec<String>,
    /// Only denials and effects of this capability
    #[arg(long, value_parser = ["workspace", "command", "http", "socket", "call", "scratch", "state", "variable"])]
    capability: Vec<String>,
    /// Only calls that ended this way
    #[arg(long, value_parser = ["ok", "error", "denied", "limit"])]
    status: Vec<String>,
    /// Only the records of this call
    #[arg(long = "call", value_name = "ID")]
    call_id: Vec<String>,
}

impl From<Select> for Filter {
    fn from(Select { since, until, event, tool, tenant, conversation, capability, status, call_id }: Select) -> Self {
        Self { since, until, event, tool, tenant, conversation, capability, status, call_id }
    }
}

/// A duration means that long ago. A date or a time is in UTC, like the log.
fn time(text: &str) -> Result<SystemTime, &'static str> {
    let parse = |rest| humantime::parse_rfc3339_weak(&format!("{}{rest}", text.trim_end_matches('Z'))).ok();
    let ago = || Some(SystemTime::now().checked_sub(humantime::parse_duration(text).ok()?).unwrap_or(UNIX_EPOCH));
    ["", ":00", " 00:00:00"]
        .into_iter()
        .find_map(parse)
        .or_else(ago)
        .ok_or("give a duration such as 2h, or a date or time in UTC such as 2026-01-31 or 2026-01-31T09:00:00Z")
}
