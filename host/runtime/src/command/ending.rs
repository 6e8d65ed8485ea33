//! Turns what became of a command into the guest's result, the denials and the operator's hints.

use std::path::Path;

use toolmoat_confine::{Ending, Limit, Report, SetAside};
use toolmoat_policy::{Capability, Denial, quote};

use super::bind::wit::Output;
use super::capture::{self, Capture};
use super::programs::is_system_program;
use super::run::{Job, Refusal};
use crate::call::{Stop, size};

/// Bytes at the end of each stream that are searched for a hint, or shown beside a limit.
const LAST_WORDS: usize = 4096;
/// Protected names of one command that are reported one by one.
const MAX_NAMED: usize = 8;

pub(super) fn conclude(job: &Job, program: &Path, report: Report, captures: [Capture; 2]) -> Result<Output, Refusal> {
    let scope = job.scope;
    let notes = report_set_aside(job, &report.set_aside)?;
    let room = (scope.limits().output as usize).saturating_sub(notes.len());
    let printed = capture::finish(captures, room);
    scope.count_redactions(printed.redactions);
    let [stdout, mut stderr] = printed.texts;
    if !notes.is_empty() && !stderr.is_empty() && !stderr.ends_with('\n') {
        stderr.push('\n');
    }
    stderr.push_str(&notes);
    let mut output = Output { exit_code: 128 + 9, stdout, stderr, truncated: printed.truncated, extra: None };

    match report.ending {
        Ending::Exited(code) => output.exit_code = code,
        Ending::Signalled(signal) => output.exit_code = 128 + signal,
        Ending::Stopped => return Err(timed_out(job, output)),
        Ending::OverLimit(limit) => return Err(Refusal::Limit(over(job, limit), last_words(&output))),
        Ending::Exposed(path) => {
            scope.hint(format!("`{}` was ended because {path:?} was created or replaced while it ran", job.rule));
            return Err(Refusal::Failed(
                "a hidden or protected file changed while the command ran, so it was ended and its output is \
                 withheld; run it again"
                    .to_owned(),
            ));
        }
        Ending::Unchecked(reason) => {
            scope.hint(format!("`{}` may have left a protected name in place: {reason}", job.rule));
            return Err(Refusal::Failed(
                "the workspace could no longer be searched for hidden and protected files, so the command was ended \
                 and its output is withheld"
                    .to_owned(),
            ));
        }
    }
    if output.exit_code != 0 && !job.rule.unconfined {
        hint(job, program, &last_words(&output)).into_iter().for_each(|hint| scope.hint(hint));
    }
    Ok(output)
}

/// Logs each as a denial, and returns the lines that tell the model.
fn report_set_aside(job: &Job, all: &[SetAside]) -> Result<String, Stop> {
    let mut notes = String::new();
    for SetAside { path, moved_to } in all.iter().take(MAX_NAMED) {
        let fate = match moved_to {
            Ok(name) => format!("it was renamed to {name:?}"),
            Err(error) => {
                job.scope.hint(format!("remove {path:?}, which `{}` created and which is still in place", job.rule));
                format!("it could not be renamed: {error}")
            }
        };
        let reason = format!("{path:?} is a protected name, which a command may not create; {fate}");
        let told = job.scope.deny(Denial::new(Capability::Workspace, path.to_string_lossy(), reason))?;
        notes.push_str(&format!("toolmoat: {told}\n"));
    }
    if let Some(more @ 1..) = all.len().checked_sub(MAX_NAMED) {
        let stuck = all[MAX_NAMED..].iter().filter(|entry| entry.moved_to.is_err()).count();
        let reason = format!("the command created {more} more protected names, of which {stuck} could not be renamed");
        notes.push_str(&format!(
            "toolmoat: {}\n",
            job.scope.deny(Denial::new(Capability::Workspace, &*job.line, reason))?
        ));
    }
    Ok(notes)
}

fn timed_out(job: &Job, output: Output) -> Refusal {
    let timeout = match job.scope.check() {
        Ok(()) => job.rule.timeout.unwrap_or_default(),
        Err(Stop::Limit(_)) if job.scope.time_left().is_zero() => {
            job.scope.grace();
            job.scope.limits().timeout
        }
        Err(stop) => return stop.into(),
    };
    job.scope.hint(format!("if `{}` needs more time, give its rule a longer `timeout`", job.rule));
    Refusal::TimedOut(format!("the command ran past its `timeout` of {timeout:?}"), output)
}

fn over(job: &Job, limit: Limit) -> String {
    let limits = job.scope.limits();
    let (key, value) = match limit {
        Limit::Processes => ("processes", limits.processes.to_string()),
        Limit::Memory => ("command_memory", size(limits.command_memory)),
        Limit::FileSize => ("file_size", size(limits.file_size)),
        Limit::Temp => ("temp", size(limits.temp)),
    };
    job.scope.hint(format!("if `{}` needs more, raise `{key}` under `[limits]`", job.rule));
    format!("the command went past its `{key}` limit of {value} and was ended")
}

fn last_words(output: &Output) -> String {
    let end = |text: &str| text[text.ceil_char_boundary(text.len().saturating_sub(LAST_WORDS))..].trim_end().to_owned();
    format!("{}\n{}", end(&output.stdout), end(&output.stderr)).trim_start().to_owned()
}

fn hint(job: &Job, program: &Path, text: &str) -> Option<String> {
    let (rule, root) = (job.rule, job.broker.workspace.real_path());
    let budgets = [
        ("No space left on device", "temp"),
        ("File too large", "file_size"),
        ("File size limit exceeded", "file_size"),
        ("Cannot allocate memory", "command_memory"),
        ("memory allocation of", "command_memory"),
        ("MemoryError", "command_memory"),
        ("Sanitizer failed to allocate", "command_memory"),
    ];
    if let Some((_, key)) = budgets.iter().find(|(phrase, _)| text.contains(phrase)) {
        return Some(format!("`{rule}` may have reached its `{key}` limit, which `[limits]` can raise"));
    }
    let is_program = |name: &str| is_system_program(name, root);
    toolmoat_policy::command::hint(rule, text, root, job.broker.workspace.rules(), &is_program).or_else(|| {
        let home = program.parent()?.parent()?;
        let alone = rule.uses.is_empty() && !["/usr", "/bin", "/sbin"].iter().any(|dir| program.starts_with(dir));
        alone.then(|| {
            let home = quote(&home.to_string_lossy());
            format!("`{rule}` failed, and sees nothing of its installation in {home}; add what it needs to its rule's `uses`")
        })
    })
}
