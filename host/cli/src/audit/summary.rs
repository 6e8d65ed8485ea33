//! `toolmoat audit summary`: calls and denials in tables, and bursts of denials.

use std::collections::BTreeMap;

use toolmoat_audit::read::{self, BURST_DENIALS, BURST_WINDOW, Counts, Row, Summary, Table};

use super::display::{shown, warn_of_unreadable};
use super::log_file::LogFile;
use super::select::Select;
use crate::output::{self, BOLD, WARN, counted};
use crate::{Exit, Failure, Global};

/// How many of the latest hours the text shows. JSON has them all.
const HOURS: usize = 48;

/// Count calls and denials by tool, conversation, capability, target and hour, and pick out bursts of denials
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat audit summary --since 24h
  toolmoat audit summary --tenant acme --top 50 --json")]
pub struct Args {
    #[command(flatten)]
    log: LogFile,
    /// How many rows each table shows
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    #[command(flatten)]
    select: Select,
}

type Column = (&'static str, fn(&Counts) -> u64);
const CALLS: Column = ("calls", |counts| counts.calls);
const DENIALS: Column = ("denials", |counts| counts.denials);
const EFFECTS: Column = ("effects", |counts| counts.effects);

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let summary = read::summarize(&args.log.path(global)?, &args.select.into(), args.top)?;
    if global.json {
        output::json(&summary)?;
    } else {
        print(&summary, args.top)?;
    }
    warn_of_unreadable(summary.unreadable);
    Ok(Exit::Ok)
}

fn print(summary: &Summary, top: usize) -> Result<(), Failure> {
    let Counts { calls, denials, effects, .. } = summary.total;
    let totals = [counted(calls, "call"), counted(denials, "denial"), counted(effects, "effect")].join(", ");
    let span = summary.first.iter().zip(&summary.last).map(|(first, last)| format!(", from {first} to {last}"));
    output::line(format!("{totals}{}", span.collect::<String>()))?;
    bursts(summary)?;
    table("status", &summary.statuses, &[CALLS])?;
    table("tool", &summary.tools, &[CALLS, DENIALS, EFFECTS])?;
    table("tenant", &summary.tenants, &[CALLS, DENIALS, EFFECTS])?;
    table("conversation", &summary.conversations, &[CALLS, DENIALS, EFFECTS])?;
    words("label raised", &summary.labels)?;
    words("approval", &summary.approvals)?;
    table("capability", &summary.capabilities, &[DENIALS, EFFECTS])?;
    table("denied target", &summary.targets, &[DENIALS])?;
    let earlier = summary.hours.rows.len().saturating_sub(HOURS.max(top));
    rows("hour", &summary.hours.rows[earlier..], &[CALLS, DENIALS, EFFECTS])?;
    if earlier > 0 {
        output::line(format!("({} not shown; use --until, --top or --json)", counted(earlier as u64, "earlier hour")))?;
    }
    Ok(())
}

fn bursts(summary: &Summary) -> Result<(), Failure> {
    if summary.burst_count == 0 {
        return Ok(());
    }
    let (count, seconds) = (counted(summary.burst_count, "burst"), BURST_WINDOW.as_secs());
    output::line(output::paint(
        WARN,
        format!("\n{count} of {BURST_DENIALS} or more denials within {seconds} seconds"),
    ))?;
    summary.bursts.iter().try_for_each(|burst| {
        output::line(format!(
            "{:>10}  {} to {}  {}",
            burst.denials,
            burst.start,
            burst.end,
            shown(&burst.tools.join(", "))
        ))
    })
}

fn table(title: &str, table: &Table, columns: &[Column]) -> Result<(), Failure> {
    rows(title, &table.rows, columns)?;
    if table.other != Counts::default() && !table.rows.is_empty() {
        let caveat = if table.approximate { "; too many to tell apart, so the rows may count too few" } else { "" };
        output::line(format!("{}  (all others{caveat})", numbers(&table.other, columns)))?;
    }
    Ok(())
}

fn words(title: &str, counts: &BTreeMap<String, u64>) -> Result<(), Failure> {
    if !counts.is_empty() {
        output::line(output::paint(BOLD, format!("\n{:>10}  {title}", "records")))?;
    }
    counts.iter().try_for_each(|(word, count)| output::line(format!(" {count:>9}  {}", shown(word))))
}

/// The name comes last, so that no name can shift a number.
fn rows(title: &str, rows: &[Row], columns: &[Column]) -> Result<(), Failure> {
    if rows.is_empty() {
        return Ok(());
    }
    let heads: String = columns.iter().map(|(head, _)| format!("{head:>10}")).collect();
    output::line(output::paint(BOLD, format!("\n{heads}  {title}")))?;
    rows.iter().try_for_each(|row| output::line(format!("{}  {}", numbers(&row.counts, columns), shown(&row.name))))
}

fn numbers(counts: &Counts, columns: &[Column]) -> String {
    columns.iter().map(|(_, count)| format!(" {:>9}", count(counts))).collect()
}
