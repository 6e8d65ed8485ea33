//! `toolmoat import`: moves the stdio servers of an MCP client's configuration into the policy.

mod config;
mod credentials;
mod locate;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use toolmoat::Host;
use toolmoat_core::ambient::real_path;
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_text::toml_string;

use crate::policy::survey::home;
use crate::supply::base::Base;
use crate::supply::{self, files, report, table};
use crate::{Exit, Failure, Global, output};
use config::{Format, Launch};
use locate::{Grant, Site};

/// Characters in a table's name, which may become the prefix of its tools.
const MAX_NAME: usize = 20;

/// Move the stdio servers of an MCP client's configuration into the policy
///
/// It reads Claude's, Cursor's, VS Code's or Codex's file, shows the tables that it would add, and asks. It then starts
/// each server once, confined, to learn its tools. The client's file is not changed, and no credential is copied.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat import .mcp.json
  toolmoat import ~/.codex/config.toml --yes")]
pub struct Args {
    /// The client's configuration, in JSON or, if its name ends in .toml, in TOML
    file: PathBuf,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

#[derive(Serialize)]
struct Table {
    /// What the client calls the server.
    server: String,
    name: String,
    lines: Vec<String>,
    notes: Vec<String>,
}

impl Table {
    fn text(&self) -> String {
        table::table(&self.name, &self.lines)
    }
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let base = Base::read(global)?;
    let (root, file) = (real_path(base.policy.root()), real_path(&std::path::absolute(&args.file)?));
    let unreadable = |cause: String| Failure::usage(format!("cannot import {:?}: {cause}", args.file));
    let bytes = files::read(&file).map_err(|error| unreadable(error.to_string()))?;
    let is_toml = args.file.extension().is_some_and(|extension| extension == "toml");
    let config = config::parse(&toolmoat_text::decode(&bytes).text, is_toml, &root).map_err(unreadable)?;

    let mut taken: HashSet<_> = base.entries().map(|table| table.name.clone()).collect();
    let (mut tables, mut skipped) = (Vec::new(), Vec::new());
    for (server, launch) in config.servers {
        let drafted = launch.map_err(str::to_owned).and_then(|launch| {
            let table = draft(&server, launch, &Site { root: &root, config: &file })?;
            if !taken.insert(table.name.clone()) {
                return Err(format!("the policy already has [tools.{}]", table.name));
            }
            base.with_text(table.text()).map_err(|error| error.to_string())?;
            Ok(table)
        });
        match drafted {
            Ok(table) => tables.push(table),
            Err(reason) => {
                output::warning(format!("{server:?} is not imported: {reason}"));
                skipped.push(json!({ "server": server, "reason": reason }));
            }
        }
    }
    if tables.is_empty() {
        return Err(Failure::failed(format!("{:?} has no server to import", args.file)));
    }
    if !global.json {
        show(&base, &tables)?;
    }
    let written = args.yes || (!global.json && supply::confirm("\nAdd them?"));
    if written {
        avoid_clashes(&base, &mut tables)?;
        let text = Vec::from_iter(tables.iter().map(Table::text)).join("\n");
        files::replace(&[(&base.file, &base.with_text(text)?.bytes)])?;
    }
    let entry = entry(config.format, &base.file.path)?;
    if global.json {
        output::json(&json!({ "written": written, "tables": tables, "skipped": skipped, "entry": entry }))?;
    } else if written {
        report::section("\nIn the client's configuration, replace those servers with", [entry])?;
    }
    if !written {
        return Err(Failure::failed("nothing was imported; to import without a question, pass --yes"));
    }
    output::note(format!("added the servers to {:?}; run `toolmoat lock` to pin their tools", base.file.path));
    Ok(Exit::Ok)
}

fn draft(server: &str, mut launch: Launch, site: &Site) -> Result<Table, String> {
    for text in launch.argv.iter_mut().chain(launch.env.iter_mut().map(|(_, value)| value)) {
        *text = expand(text, site.root);
    }
    if !credentials::is_plain_program(&launch.argv[0]) {
        return Err("its `command` is more than a program's name; move the rest into `args` and `env`".to_owned());
    }
    let removed = credentials::remove(&mut launch);
    if launch.argv.iter().any(|word| word.contains("${")) {
        return Err("its command line has a `${variable}` that only the client knows; write the value out".to_owned());
    }
    let grant = Grant::new(launch.argv.clone(), site);
    let (lines, mut notes) = (grant.lines(&launch), grant.notes);
    if !removed.is_empty() {
        notes.push(format!(
            "left out, as possible credentials: {}; put a credential in `[secrets]` and in a header of the table's \
             `http` rule, and anything else back by hand",
            removed.join(", ")
        ));
    }
    notes.extend(launch.ignored.iter().map(|key| format!("its `{key}` is not carried over")));
    let words = Vec::from_iter(server.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    let name = Some(String::from_iter(words.join("_").chars().take(MAX_NAME))).filter(|name| !name.is_empty());
    Ok(Table { server: server.to_owned(), name: name.unwrap_or_else(|| "imported".to_owned()), lines, notes })
}

/// Fills in the variables that mean the same to every client.
fn expand(text: &str, root: &Path) -> String {
    let text = text.replace("${workspaceFolder}", &root.to_string_lossy());
    let Some(home) = home().map(|home| home.to_string_lossy().into_owned()) else { return text };
    let text = text.strip_prefix("~/").map_or(text.clone(), |rest| format!("{home}/{rest}"));
    text.replace("${userHome}", &home).replace("${HOME}", &home)
}

fn show(base: &Base, tables: &[Table]) -> Result<(), Failure> {
    let title = format!("To be added to {}", output::cell(&base.file.path.to_string_lossy()));
    report::section(&title, tables.iter().map(Table::text))?;
    for table in tables {
        table.notes.iter().for_each(|note| output::note(format!("[tools.{}]: {note}", table.name)));
    }
    Ok(())
}

/// A client keeps the tools of each server apart, and a policy has one list. So a table whose tools would clash with
/// earlier ones gets a prefix.
fn avoid_clashes(base: &Base, tables: &mut [Table]) -> Result<(), Failure> {
    let own = supply::during("loading the policy", |_| Host::new(base.policy.clone().into()));
    let mut names: HashSet<String> = own.iter().flat_map(Host::tools).map(|tool| tool.name().to_owned()).collect();
    for table in tables {
        let policy: LoadedPolicy = base.with_text(table.text())?.policy;
        let listed = supply::during(&format!("starting [tools.{}]", table.name), |_| {
            toolmoat_mcp_client::describe_alone(&policy, &table.name)
        });
        match listed {
            Ok(manifest) => {
                let clashes = manifest.tools.iter().any(|tool| names.contains(&tool.name));
                let prefix = if clashes { format!("{}_", table.name) } else { String::new() };
                if clashes {
                    output::note(format!(
                        "[tools.{}] gets the prefix {prefix:?}, since its tools' names are taken",
                        table.name
                    ));
                    table.lines.push(format!("prefix = {}", toml_string(&prefix)));
                }
                names.extend(manifest.tools.iter().map(|tool| format!("{prefix}{}", tool.name)));
            }
            Err(error) => output::warning(format!("{error}\nthe policy will not load until that table is mended")),
        }
    }
    Ok(())
}

/// The one server that the client needs from now on.
fn entry(format: Format, policy: &Path) -> Result<String, Failure> {
    let (command, args) = (std::env::current_exe()?, json!(["serve", "--policy", policy.to_string_lossy()]));
    // Under the Python package, the running program is the interpreter.
    let command =
        if command.ends_with("toolmoat") { command.to_string_lossy().into_owned() } else { "toolmoat".into() };
    Ok(match format {
        Format::McpServers => {
            format!("{:#}", json!({ "mcpServers": { "toolmoat": { "command": command, "args": args } } }))
        }
        Format::VsCode => {
            format!("{:#}", json!({ "servers": { "toolmoat": { "type": "stdio", "command": command, "args": args } } }))
        }
        Format::Codex => {
            let lines = [table::line("command", &json!(command)), table::line("args", &args)];
            format!("[mcp_servers.toolmoat]\n{}", Vec::from_iter(lines.into_iter().flatten()).join("\n"))
        }
    })
}
