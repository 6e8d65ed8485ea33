//! `toolmoat policy test`: judges the policy's own `[[test]]` entries.

use serde::Serialize;
use serde_json::json;
use toolmoat_policy::HostPaths;
use toolmoat_policy::flow::Handling;
use toolmoat_policy::testing::{Judge, Test};

use super::subject::Subject;
use crate::output::{self, BAD, GOOD, cell, counted, paint};
use crate::{Exit, Failure, Global};

/// Judge the policy's [[test]] entries, without carrying anything out
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolmoat policy test --policy toolmoat.toml")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
}

#[derive(Serialize)]
struct Row<'a> {
    name: Option<&'a str>,
    line: usize,
    request: String,
    expected: &'static str,
    verdict: &'static str,
    passed: bool,
    reason: String,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let policy = args.subject.load(global)?;
    let own_file = args.subject.file(global).map(std::path::absolute).transpose()?;
    let mut host = HostPaths::of(&policy);
    host.protected.extend(own_file);
    let judge = Judge::new(&policy, &host);
    let rows: Vec<_> = policy.tests.iter().map(|test| row(&judge, test)).collect();
    let failed = rows.iter().filter(|row| !row.passed).count();
    if rows.is_empty() {
        output::warning("the policy has no [[test]], so nothing was tested");
    }
    if global.json {
        output::json(&json!({ "passed": failed == 0, "tests": rows }))?;
    } else {
        rows.iter().try_for_each(print)?;
        output::line(format!("{}, {failed} failed", counted(rows.len(), "test")))?;
    }
    Ok(Exit::passed(failed == 0))
}

fn row<'a>(judge: &Judge<'_>, test: &'a Test) -> Row<'a> {
    let word = |handling| match handling {
        Handling::Allow => "allowed",
        Handling::Ask => "ask",
        Handling::Deny => "denied",
    };
    let (verdict, reason) = judge.run(test);
    Row {
        name: test.name.as_deref(),
        line: test.line,
        request: test.probe.to_string(),
        expected: word(test.expect),
        verdict: word(verdict),
        passed: verdict == test.expect,
        reason,
    }
}

fn print(row: &Row<'_>) -> Result<(), Failure> {
    let name = row.name.map_or(String::new(), |name| format!("{name}: "));
    let verdict = if row.verdict == "ask" { "held for approval" } else { row.verdict };
    let what = cell(&format!("{name}{} is {verdict}", row.request));
    if row.passed {
        return output::line(format!("{}    {what}", paint(GOOD, "ok")));
    }
    output::line(format!("{}  {what}, but line {} expects {}", paint(BAD, "FAIL"), row.line, row.expected))?;
    row.reason.lines().try_for_each(|line| output::line(format!("      {}", cell(line))))
}
