//! `toolmoat audit verify`: checks the hash chain.

use serde::Serialize;
use toolmoat_audit::Hash;
use toolmoat_audit::read::{self, Anchors, Verdict};

use super::log_file::LogFile;
use crate::output::{self, BAD, GOOD, counted};
use crate::{Exit, Failure, Global};

/// Check that no record was changed, moved or removed; exit 1 if one was
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat audit verify --json | jq -r .head > /mnt/elsewhere/head
  toolmoat audit verify --head \"$(cat /mnt/elsewhere/head)\"")]
pub struct Args {
    #[command(flatten)]
    log: LogFile,
    /// A head that an earlier check printed and that was kept elsewhere; the log must still hold that record
    #[arg(long, value_name = "HASH")]
    head: Option<Hash>,
    /// The head of the records that came before this log, if they were removed on purpose
    #[arg(long, value_name = "HASH")]
    after: Option<Hash>,
}

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let verdict = read::verify(&args.log.path(global)?, Anchors { after: args.after, head: args.head })?;
    let ok = verdict.broken.is_none();
    if global.json {
        output::json(&Report { ok, verdict: &verdict })?;
    } else {
        print(&verdict)?;
    }
    Ok(Exit::passed(ok))
}

fn print(verdict: &Verdict) -> Result<(), Failure> {
    let records = counted(verdict.records, "record");
    if let Some(broken) = &verdict.broken {
        let line = broken.line.map(|line| format!(", line {line}")).unwrap_or_default();
        let (label, file) = (output::paint(BAD, "broken:"), output::cell(&broken.file));
        return output::line(format!(
            "{label} {file}{line}: {}\nThe chain holds for {records} before that.",
            broken.fault
        ));
    }
    output::line(format!("{} the chain holds for {records}\nhead: {}", output::paint(GOOD, "ok:"), verdict.head))?;
    if verdict.recovered > 0 {
        let lines = counted(verdict.recovered, "line");
        output::note(format!("{lines} had been cut short; see `toolmoat audit tail --event recovered`"));
    }
    if verdict.unfinished {
        output::warning("the log ends in part of a record: a writer is at work or was killed, or the file was cut");
    }
    Ok(())
}
