//! `toolmoat cache`: what the cache of components holds, and pruning it.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use bytesize::ByteSize;
use serde_json::{Value, json};
use toolmoat_component::Cache;
use toolmoat_component::cache_entries::{self, Entry, Kind};
use toolmoat_core::ambient;

use crate::output::{self, BOLD, cell, paint};
use crate::{Exit, Failure, Global};

/// Show the cache of compiled and pulled components, or prune it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat cache
  toolmoat cache prune
  toolmoat cache prune --all")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Prune(Prune),
}

/// Remove compiled code that has not been used lately; it is compiled again when it is needed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat cache prune --unused-for 7d
  toolmoat cache prune --all --pulled")]
struct Prune {
    /// Remove what has not been used for this long
    #[arg(long, default_value = "30d", value_name = "TIME", value_parser = humantime::parse_duration)]
    unused_for: Duration,
    /// Remove entries however lately they were used
    #[arg(long, conflicts_with = "unused_for")]
    all: bool,
    /// Also remove pulled components, which `toolmoat lock --fetch` must then pull again
    #[arg(long)]
    pulled: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let root = ambient::cache_dir().ok_or_else(|| Failure::usage("there is no home directory; set XDG_CACHE_HOME"))?;
    let entries = cache_entries::list(&root).map_err(|error| {
        Failure::failed(format!(
            "cannot use the cache {root:?}: {error}; set XDG_CACHE_HOME to a directory of your own"
        ))
    })?;
    match args.command {
        Some(Command::Prune(options)) => prune(&root, entries, &options, global)?,
        None => show(&root, &entries, global)?,
    }
    Ok(Exit::Ok)
}

fn show(root: &Path, entries: &[Entry], global: &Global) -> Result<(), Failure> {
    let executable = !is_noexec(root);
    if global.json {
        let describe = |it: &Entry| json!({ "kind": it.kind, "name": it.name, "bytes": it.bytes, "used": used(it) });
        let (path, listed) = (root.to_string_lossy(), entries.iter().map(describe).collect::<Value>());
        return output::json(
            &json!({ "path": path, "executable": executable, "bytes": bytes(entries), "entries": listed }),
        );
    }
    output::line(paint(BOLD, cell(&root.to_string_lossy())))?;
    for entry in entries.iter().filter(|entry| entry.kind != Kind::Index) {
        let kind = if entry.kind == Kind::Pulled { "pulled" } else { "compiled" };
        let size = ByteSize(entry.bytes).to_string();
        output::line(format!("  {kind:<8}  sha256:{:.12}  {size:>10}  used {:.10}", entry.name, used(entry)))?;
    }
    match entries.iter().filter(|entry| entry.kind == Kind::Index).count() {
        0 => {}
        count => output::line(format!("  {}", output::counted(count, "small index file")))?,
    }
    output::line(total(entries))?;
    if !executable {
        output::warning(Cache::not_executable(root));
    }
    Ok(())
}

fn prune(root: &Path, entries: Vec<Entry>, options: &Prune, global: &Global) -> Result<(), Failure> {
    let is_old = |entry: &Entry| options.all || entry.used.elapsed().is_ok_and(|age| age >= options.unused_for);
    let (removed, kept): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| is_old(entry) && (options.pulled || entry.kind != Kind::Pulled));
    for entry in &removed {
        let failed = |error| format!("cannot remove {} from {root:?}: {error}; make that writable", entry.name);
        entry.remove().map_err(|error| Failure::failed(failed(error)))?;
    }
    if global.json {
        let count = |entries: &[Entry]| json!({ "entries": entries.len(), "bytes": bytes(entries) });
        return output::json(&json!({ "removed": count(&removed), "kept": count(&kept) }));
    }
    output::line(format!("removed {}; kept {}", total(&removed), total(&kept)))?;
    if options.all && !kept.is_empty() {
        output::note("pulled components were kept; to remove them too, add --pulled");
    }
    Ok(())
}

fn bytes(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| entry.bytes).sum()
}

fn total(entries: &[Entry]) -> String {
    format!("{} {}, {}", entries.len(), if entries.len() == 1 { "entry" } else { "entries" }, ByteSize(bytes(entries)))
}

/// In RFC 3339. A time in the future counts as now.
fn used(entry: &Entry) -> String {
    humantime::format_rfc3339_seconds(entry.used.min(ambient::now()).max(UNIX_EPOCH)).to_string()
}

#[cfg(target_os = "linux")]
fn is_noexec(root: &Path) -> bool {
    let mount = root.join("compiled").ancestors().find_map(|path| rustix::fs::statvfs(path).ok());
    mount.is_some_and(|mount| mount.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
}

#[cfg(not(target_os = "linux"))]
fn is_noexec(_: &Path) -> bool {
    false
}
