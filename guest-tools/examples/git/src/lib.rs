//! Git's status, diff and log as typed tools. The caller chooses revisions and paths, and never an option.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::commands::{self, Command};
use toolmoat_sdk::{Error, Need, Output, Result, Structured, Tool};

/// Shows the current branch, and the files that are staged, changed or untracked, in git's short format.
#[derive(Deserialize, JsonSchema)]
struct Status {}

/// Shows changes as a unified diff: by default, those that are not staged yet.
#[derive(Deserialize, JsonSchema)]
struct Diff {
    /// Show what is staged instead.
    #[serde(default)]
    staged: bool,
    /// A commit to compare with, or a range such as `main..topic`.
    revision: Option<String>,
    /// Only this file or directory.
    path: Option<String>,
}

/// Lists commits, newest first.
#[derive(Deserialize, JsonSchema)]
struct Log {
    /// How many commits. By default 10.
    #[schemars(range(min = 1, max = 200))]
    count: Option<u32>,
    /// Where to start, or a range such as `main..topic`. By default `HEAD`.
    revision: Option<String>,
    /// Only commits that change this file or directory.
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct History {
    commits: Vec<Commit>,
}

#[derive(Serialize, JsonSchema)]
struct Commit {
    id: String,
    author: String,
    /// In ISO 8601.
    date: String,
    subject: String,
}

fn status(_: Status) -> Result<Output> {
    // Without `-z`, git spells an accented name in octal, which is no path that a caller could pass back.
    let output = git(&["status", "--short", "--branch", "-z"], None, None)?;
    let (mut entries, mut text) = (output.stdout.split_terminator('\0').map(on_one_line), String::new());
    while let Some(entry) = entries.next() {
        text += &match entry.split_at_checked(3) {
            Some((state, new)) if state.contains(['R', 'C']) => {
                format!("{state}{} -> {new}\n", entries.next().unwrap_or_default())
            }
            _ => entry + "\n",
        };
    }
    Ok(Output::new().text(text).truncated(output.truncated))
}

fn on_one_line(entry: &str) -> String {
    entry.replace('\n', "\\n").replace('\r', "\\r")
}

fn diff(args: Diff) -> Result<Output> {
    let mut options = vec!["diff", "--no-color", "--no-ext-diff", "--no-textconv"];
    options.extend(args.staged.then_some("--staged"));
    let output = git(&options, args.revision, args.path)?;
    let text = if output.stdout.is_empty() { "no changes".to_owned() } else { output.stdout };
    Ok(Output::new().text(text).truncated(output.truncated))
}

fn log(args: Log) -> Result<Structured<History>> {
    let count = format!("--max-count={}", args.count.unwrap_or(10));
    let output = git(&["log", &count, "--format=%H%x00%an%x00%aI%x00%s"], args.revision, args.path)?;
    let commit = |line: &str| {
        let mut fields = line.splitn(4, '\0').map(str::to_owned);
        Some(Commit { id: fields.next()?, author: fields.next()?, date: fields.next()?, subject: fields.next()? })
    };
    let commits = output.stdout.lines().filter_map(commit).collect();
    Ok(Structured::new(History { commits }).truncated(output.truncated))
}

fn git(options: &[&str], revision: Option<String>, path: Option<String>) -> Result<commands::Output> {
    if let Some(option) = revision.as_ref().filter(|revision| revision.starts_with('-')) {
        return Err(Error::invalid(format!("{option:?} is not a revision; give a branch, a tag or a commit")));
    }
    let given = |word: Option<String>| word.filter(|word| !word.is_empty());
    let (revision, path) = (given(revision), given(path));
    let argv = ["git"].iter().chain(options).copied().chain(revision.as_deref()).chain(["--"]).chain(path.as_deref());
    let output = Command::new(argv).run()?;
    match output.exit_code {
        0 => Ok(output),
        code => Err(Error::failed(format!("git exited with code {code}: {}", output.stderr.trim_end()))),
    }
}

toolmoat_sdk::export! {
    tools: [Tool::new("git_status", status), Tool::new("git_diff", diff), Tool::new("git_log", log)]
        .map(|tool| tool.read_only().idempotent().needs(Need::Commands)),
    wants: { "read": ["."], "commands": ["git status", "git diff", "git log"] },
}
