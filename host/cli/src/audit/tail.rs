//! `toolmoat audit tail`: the last records, and new ones as they come.

use std::fmt::Write as _;
use std::thread;
use std::time::Duration;

use toolmoat_audit::read::{Entry, Field, Filter, Reader};
use toolmoat_text::printable_json;

use super::display::{shown, warn_of_unreadable};
use super::log_file::LogFile;
use super::select::Select;
use crate::output::{self, BAD, DIM, WARN};
use crate::{Exit, Failure, Global};

const POLL: Duration = Duration::from_millis(100);
/// How much output gathers before it is printed.
const BATCH: usize = 64 * 1024;

/// Print the last records, one a line, and follow the log across rotation
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat audit tail --follow --event denied
  toolmoat audit tail --all --tool run_command --json")]
pub struct Args {
    #[command(flatten)]
    log: LogFile,
    /// How many of the last matching records to print
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    lines: u64,
    /// Print every matching record
    #[arg(long, conflicts_with = "lines")]
    all: bool,
    /// Go on printing records as they are written
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    select: Select,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let (mut reader, filter) = (Reader::open(&args.log.path(global)?)?, args.select.into());
    if !args.all {
        reader.skip_to_last(args.lines, &filter)?;
    }
    loop {
        let mut text = String::new();
        let printed = print_rest(&mut reader, &filter, global.json, args.follow, &mut text);
        output::bytes(text.as_bytes())?;
        warn_of_unreadable(printed?);
        if !args.follow || output::closed() {
            return Ok(Exit::Ok);
        }
        thread::sleep(POLL);
        reader.refresh()?;
    }
}

/// Prints to the end of the log, but for what is left in `text`. Returns how many lines held no record.
fn print_rest(
    reader: &mut Reader,
    filter: &Filter,
    json: bool,
    follow: bool,
    text: &mut String,
) -> Result<u64, Failure> {
    let mut unreadable = 0;
    while !output::closed()
        && let Some(line) = reader.next_line()?
    {
        match line.entry()? {
            _ if follow && line.unfinished => {}
            Some(entry) if !filter.keeps(&entry) => {}
            Some(_) if json => push_json(&String::from_utf8_lossy(line.bytes), text),
            Some(entry) => push_text(&entry, text),
            None => unreadable += 1,
        }
        if text.len() >= BATCH {
            output::bytes(std::mem::take(text).as_bytes())?;
        }
    }
    Ok(unreadable)
}

/// The same JSON, with an escape for whatever a terminal would act on. Our own records have none of that.
fn push_json(line: &str, text: &mut String) {
    // In valid JSON a carriage return is white space between values.
    text.push_str(&printable_json(&line.replace('\r', " ")));
    text.push('\n');
}

fn push_text(entry: &Entry<'_>, text: &mut String) {
    let show = |field: Field<'_>| shown(&field.text());
    let target = || format!("\"{}\"", show(entry.target).replace('"', "\\\""));
    let asked = || format!("{} {}", show(entry.capability), target());
    let event = show(entry.event);
    let (style, detail) = match event.as_str() {
        "denied" => (BAD, format!("{}: {}", asked(), show(entry.reason))),
        "effect" => (WARN, format!("{} under {}", asked(), show(entry.rule))),
        "label" => (WARN, format!("{} after {}", show(entry.label), target())),
        "approval" => (WARN, format!("{} {} via {}", show(entry.id), show(entry.decision), show(entry.channel))),
        "call" => {
            let took = entry.duration_us.number().map(|micros| format!(" in {:?}", Duration::from_micros(micros)));
            (DIM, format!("{}{} {}", show(entry.status), took.unwrap_or_default(), shown(entry.arguments.json())))
        }
        "recovered" => (WARN, "a line that was cut short; --json shows it".to_owned()),
        _ => (DIM, String::new()),
    };
    let tenant = Some(show(entry.tenant)).filter(|tenant| !tenant.is_empty()).map(|tenant| tenant + "/");
    let (time, call, tool) = (show(entry.time), show(entry.call_id), tenant.unwrap_or_default() + &show(entry.tool));
    // Calls that name no conversation are in `default`, which would be noise on every line.
    let conversation = Some(show(entry.conversation)).filter(|name| !matches!(name.as_str(), "" | "default"));
    let tool = tool + &conversation.map(|name| format!(" [{name}]")).unwrap_or_default();
    _ = writeln!(text, "{time}  {call}  {}  {tool}  {detail}", output::paint(style, format!("{event:<6}")));
}
