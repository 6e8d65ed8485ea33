//! The rule to suggest for a command line that was denied. It has to work as printed, so it takes the toolchain's paths
//! and variables from the tool's nearest rule, and adds what the subcommand is known to need.

use std::time::Duration;

use super::rule::{Grant, Rule, is_plain};
use crate::denial::quote;

/// Programs that share an installation. They run the project's own code.
const FAMILIES: &[&[&str]] = &[
    &["cargo", "rustc", "rustfmt"],
    &["npm", "npx", "pnpm", "yarn", "node"],
    &["python", "python3", "pytest", "pip", "pip3", "uv", "poetry", "ruff", "black", "mypy"],
    &["go", "gofmt"],
    &["make", "cmake", "ctest", "ninja"],
];
/// Programs whose first argument says what they do.
const HAVE_SUBCOMMANDS: &[&str] =
    &["cargo", "npm", "npx", "pnpm", "yarn", "pip", "pip3", "uv", "poetry", "ruff", "go", "make"];
/// Programs that no argument turns into an interpreter.
const ANY_ARGUMENTS: &[&str] = &[
    "ls", "cat", "head", "tail", "wc", "grep", "diff", "rustfmt", "pytest", "black", "mypy", "gofmt", "cmake", "ctest",
    "ninja",
];
/// Words of a command line that changes the sources, the manifest or the installed packages.
#[rustfmt::skip]
const CHANGING: &[&str] = &[
    "fmt", "format", "fix", "--fix", "add", "remove", "install", "i", "ci", "update", "sync", "lock", "mod", "get",
    "generate", "black", "rustfmt", "gofmt", "make",
];
#[rustfmt::skip]
const GIT_READS: &[&str] = &[
    "status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list", "merge-base",
    "describe", "shortlog",
];
/// These change only git's own directory.
const GIT_RECORDS: &[&str] = &["add", "commit", "branch", "tag"];
/// These change the working tree too.
const GIT_CHECKS_OUT: &[&str] =
    &["switch", "checkout", "restore", "reset", "stash", "merge", "cherry-pick", "revert", "rm", "mv", "apply"];

/// The policy line for `argv`, which no rule of `grant` covers. A command that is not known gets an exact rule.
pub(super) fn line(grant: &Grant, argv: &[String]) -> String {
    let words: Vec<_> = argv.iter().map(String::as_str).collect();
    let Some(length) = leading_words(&words) else {
        return to_toml(&Rule { words: argv.to_vec(), exact: true, ..nearest(grant, &words) });
    };
    let mut rule = Rule { words: argv[..length].to_vec(), ..nearest(grant, &words) };
    let mut write: Vec<&str> = Vec::new();
    if let ["git", subcommand, ..] = words[..] {
        rule.write.clear();
        rule.subprocesses = !GIT_READS.contains(&subcommand);
        write.extend(GIT_CHECKS_OUT.contains(&subcommand).then_some("."));
        write.extend(rule.subprocesses.then_some(".git"));
    } else if family(&words).is_some() {
        rule.subprocesses = true;
        rule.timeout = rule.timeout.or(Some(Duration::from_secs(600)));
        let leading = &words[..length];
        let builds_here = leading.contains(&"build") && words[0] != "cargo";
        if builds_here || leading.iter().any(|word| CHANGING.contains(word)) || words.contains(&"--fix") {
            rule.write.clear();
            write.push(".");
        } else if rule.write.is_empty() && words[0] == "cargo" {
            write.extend(["target/", "Cargo.lock"]);
        }
    }
    rule.write.extend(write.into_iter().map(|path| crate::workspace::PathGrant {
        path: path.trim_end_matches(['/', '.']).into(),
        create: path.ends_with('/'),
    }));
    to_toml(&rule)
}

/// How many words say what a known command does, leaving out its files, branches and options.
fn leading_words(words: &[&str]) -> Option<usize> {
    let is_name = |word: &str| is_plain(word) && !word.starts_with('-');
    match *words {
        ["git", subcommand, ..] => [GIT_READS, GIT_RECORDS, GIT_CHECKS_OUT].concat().contains(&subcommand).then_some(2),
        ["env", program, "-m", module, ..] if is_python(program) && is_name(module) => Some(4),
        [program, "-m", module, ..] if is_python(program) && is_name(module) => Some(3),
        [program, "run" | "exec" | "dlx", name, ..]
            if HAVE_SUBCOMMANDS.contains(&program) && !matches!(program, "cargo" | "go") =>
        {
            (is_name(name) && !is_python(name) && !matches!(name, "sh" | "bash" | "node")).then_some(3)
        }
        [program, subcommand, ..] if HAVE_SUBCOMMANDS.contains(&program) && is_name(subcommand) => Some(2),
        ["make"] => Some(1),
        [program, ..] => ANY_ARGUMENTS.contains(&program).then_some(1),
        [] => None,
    }
}

fn is_python(program: &str) -> bool {
    program.rsplit('/').next().is_some_and(|name| name.starts_with("python"))
}

fn family(words: &[&str]) -> Option<&'static [&'static str]> {
    let program = if words.first() == Some(&"env") { words.get(1)? } else { words.first()? };
    let name = if is_python(program) { "python" } else { program.rsplit('/').next()? };
    FAMILIES.iter().copied().find(|family| family.contains(&name))
}

/// What the confined rule that is most like `words` gives its toolchain. Its network and its jobs are not passed on.
fn nearest(grant: &Grant, words: &[&str]) -> Rule {
    let likeness = |rule: &Rule| {
        let own: Vec<_> = rule.words.iter().map(String::as_str).collect();
        let is_related = family(words).map_or(own[0] == words[0] && own[0] != "env", |it| family(&own) == Some(it));
        (is_related && !rule.unconfined).then(|| own.iter().zip(words).take_while(|(a, b)| a == b).count())
    };
    // Of rules that are as much alike, the one that writes least is taken.
    let related =
        grant.rules.iter().filter_map(|rule| Some((likeness(rule)?, std::cmp::Reverse(rule.write.len()), rule)));
    related.max().map(|(.., rule)| rule.clone()).unwrap_or_default()
}

fn to_toml(rule: &Rule) -> String {
    let list =
        |items: Vec<String>| format!("[{}]", items.iter().map(|item| quote(item)).collect::<Vec<_>>().join(", "));
    let run = if rule.words.iter().all(|word| is_plain(word)) {
        quote(&rule.words.join(" "))
    } else {
        list(rule.words.clone())
    };
    let env: Vec<_> = rule.env.iter().map(|(name, value)| format!("{} = {}", quote(name), quote(value))).collect();
    let keys = [
        Some(format!("run = {run}")),
        rule.exact.then(|| "exact = true".to_owned()),
        rule.subprocesses.then(|| "subprocesses = true".to_owned()),
        rule.timeout.map(|timeout| format!("timeout = \"{}\"", humantime::format_duration(timeout))),
        rule.hidden_is_empty.then(|| r#"hidden = "empty""#.to_owned()),
        rule.ask.then(|| "ask = true".to_owned()),
        (!rule.write.is_empty())
            .then(|| format!("write = {}", list(rule.write.iter().map(ToString::to_string).collect()))),
        (!rule.uses.is_empty())
            .then(|| format!("uses = {}", list(rule.uses.iter().map(|path| path.display().to_string()).collect()))),
        (!env.is_empty()).then(|| format!("env = {{ {} }}", env.join(", "))),
    ];
    format!("commands = [{{ {} }}]", keys.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
