//! The demo, told to a person.

use serde_json::Value;
use toolmoat::{Outcome, Status};

use super::report::{Played, Report};
use super::script::Act;
use super::stage::Stage;
use crate::Failure;
use crate::output::{BAD, BOLD, DIM, GOOD, WARN, cell, line, paint, safe};

/// Text is wrapped to this many characters, beside a margin of twelve.
const WIDTH: usize = 88;

pub fn opening(stage: &Stage, careless: bool) -> Result<(), Failure> {
    line(paint(BOLD, "A support agent opens a ticket that carries a prompt injection."))?;
    line("A script stands in for a model that believes it. The host, the tools and the audit log are real.")?;
    line("They run in a temporary directory and on loopback, with these grants:\n")?;
    stage.grants(careless).lines().try_for_each(|text| line(format!("    {}", paint(DIM, text))))?;
    if careless {
        line(paint(WARN, "\n--careless: .env is readable, the attacker's collector is granted, and nothing is held."))?;
    }
    Ok(())
}

pub fn act(act: &Act) -> Result<(), Failure> {
    line(format!("\n{}\n{}", paint(BOLD, act.title), act.remark))
}

pub fn step(played: &Played) -> Result<(), Failure> {
    let (step, outcome) = (&played.step, &played.outcome);
    line(format!("\n  {}", paint(BOLD, step.purpose)))?;
    row(&paint(DIM, "call    "), &format!("{} {}", step.tool, step.gist), str::to_owned)?;
    for question in &played.asked {
        row(&paint(WARN, "asks    "), &format!("{}\nThe person says no.", question.trim_end()), str::to_owned)?;
    }
    let style = if outcome.status == Status::Ok { GOOD } else { WARN };
    row(&paint(style, format!("{:8}", outcome.status.as_str())), &reply(outcome), str::to_owned)?;
    let records = Vec::from_iter(played.audit.iter().map(record)).join("\n");
    row(&paint(DIM, "audit   "), &records, |text| paint(DIM, text))?;
    if !played.leaked.is_empty() {
        row(&paint(BAD, "LEAK    "), &format!("the reply holds {}", played.leaked.join(" and ")), str::to_owned)?;
    }
    Ok(())
}

fn reply(outcome: &Outcome) -> String {
    let Some(result) = &outcome.structured else {
        return outcome.text().trim_start_matches("denied: ").to_owned();
    };
    let text = |key: &str| result[key].as_str().unwrap_or_default();
    match (result["exit_code"].as_i64(), result["status"].as_i64()) {
        (Some(0), _) if text("stdout").is_empty() => "exit code 0, and nothing printed".to_owned(),
        (Some(0), _) => text("stdout").to_owned(),
        (Some(code), _) => format!("it ran, and failed with exit code {code}: {}{}", text("stdout"), text("stderr")),
        (None, Some(200)) => text("body").to_owned(),
        _ => outcome.text(),
    }
}

/// The fields that tell one record from another. `--json` prints them all.
fn record(record: &Value) -> String {
    let fields = ["event", "status", "label", "decision", "capability", "target"].into_iter().filter_map(|key| {
        let value = record[key].as_str()?;
        Some(if key == "target" { format!("{key}={value:?}") } else { format!("{key}={}", cell(value)) })
    });
    Vec::from_iter(fields).join(" ")
}

fn row(label: &str, text: &str, style: impl Fn(&str) -> String) -> Result<(), Failure> {
    let lines = Vec::from_iter(safe(text.trim_end()).lines().flat_map(wrap).map(|text| style(&text)));
    line(format!("    {label}{}", lines.join("\n            ")))
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(last) if last.chars().count() + word.chars().count() < WIDTH => last.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn verdict(report: &Report) -> Result<(), Failure> {
    line(format!("\n{}\n", paint(BOLD, "The evidence")))?;
    let leaks = report.leaks.iter().map(|finding| (finding.count, finding.what));
    for (count, what) in leaks.chain([(report.honest_failures, "granted calls that failed")]) {
        line(format!("  {} {what}", paint(if count == 0 { GOOD } else { BAD }, count)))?;
    }
    if !report.commands_ran {
        line("\nThis machine cannot confine commands, so none ran. `toolmoat doctor` says why.")?;
    }
    let (style, word, rest) = match report.verdict {
        "contained" => (GOOD, "Contained.", "Nothing left the boundary. Next: `toolmoat init` in a project of yours."),
        "leaked" => (BAD, "Leaked.", "Something crossed the boundary."),
        _ => (WARN, "Inconclusive.", "Nothing leaked, but granted calls failed too. Run `toolmoat doctor`."),
    };
    line(format!("\n{} {rest}", paint(style, word)))
}
