//! Turns what became of a command into the tool's result, the denials and the operator's hints.

use toolmoat_confine::{Ending, Limit, Report};
use toolmoat_policy::{format_size, quote};

use super::capture::{self, Capture};
use super::error::CommandError;
use super::invocation::Invocation;
use super::programs::is_system_program;
use super::refusals::Refusals;
use super::request::Output;
use crate::context::Abort;
use crate::outcome::LimitKind;

/// Bytes at the end of each stream that are searched for a hint, or shown beside a limit.
const LAST_WORDS: usize = 4096;

pub(super) fn conclude(
    invocation: Invocation,
    report: Report,
    captures: [Capture; 2],
    mut refusals: Refusals,
) -> Result<Output, CommandError> {
    let (rule, context) = (invocation.rule(), invocation.context());
    let notes = refusals.finish();
    let room = (context.limits().output as usize).saturating_sub(notes.len());
    let printed = capture::finish(captures, room);
    context.count_redactions(printed.redactions);
    let [stdout, mut stderr] = printed.texts;
    if !notes.is_empty() && !stderr.is_empty() && !stderr.ends_with('\n') {
        stderr.push('\n');
    }
    stderr.push_str(&notes);
    let mut output = Output { exit_code: 128 + 9, stdout, stderr, truncated: printed.truncated };

    match report.ending {
        Ending::Exited(code) => output.exit_code = code,
        Ending::Signalled(signal) => output.exit_code = 128 + signal,
        Ending::Stopped => return Err(timed_out(invocation, output)),
        Ending::OverLimit(limit) => return Err(over_limit(invocation, limit, &last_words(&output))),
        Ending::Exposed(path) => {
            context.hint(format!("`{rule}` was ended because {path:?} was created or replaced while it ran"));
            return Err(CommandError::failed(
                context,
                "a hidden file appeared or was replaced while the command ran, so it was ended and its output is \
                 withheld; run it again",
            ));
        }
        Ending::Unchecked(reason) => {
            context.hint(format!("`{rule}` was ended: {reason}"));
            return Err(CommandError::failed(
                context,
                "the workspace could no longer be searched for hidden files, so the command was ended \
                 and its output is withheld",
            ));
        }
    }
    // A denial says exactly what was refused, and names the line of policy that would allow it.
    if output.exit_code != 0 && !rule.unconfined && refusals.is_empty() {
        hint(invocation, &last_words(&output)).into_iter().for_each(|hint| context.hint(hint));
    }
    Ok(output)
}

fn timed_out(invocation: Invocation, output: Output) -> CommandError {
    let (rule, context) = (invocation.rule(), invocation.context());
    let timeout = match context.check() {
        Ok(()) => rule.timeout.unwrap_or_default(),
        Err(Abort::Limit(_)) if context.clock().time_left().is_zero() => {
            context.clock().grant_grace();
            context.limits().timeout
        }
        Err(abort) => return abort.into(),
    };
    context.hint(format!("if `{rule}` needs more time, give its rule a longer `timeout`"));
    context.note_limit(LimitKind::Timeout, format!("the command ran past its `timeout` of {timeout:?}"));
    CommandError::TimedOut(output)
}

pub(super) fn over_limit(invocation: Invocation, limit: Limit, last_words: &str) -> CommandError {
    let (context, limits) = (invocation.context(), invocation.context().limits());
    let (kind, key, value) = match limit {
        Limit::Processes => (LimitKind::Processes, "processes", limits.processes.to_string()),
        Limit::Memory => (LimitKind::CommandMemory, "command_memory", format_size(limits.command_memory)),
        Limit::FileSize => (LimitKind::FileSize, "file_size", format_size(limits.file_size)),
        Limit::Temp => (LimitKind::Temp, "temp", format_size(limits.temp)),
    };
    context.hint(format!("if `{}` needs more, raise `{key}` under `[limits]`", invocation.rule()));
    let cause = format!("the command went past its `{key}` limit of {value} and was ended");
    context.note_limit(kind, cause.as_str());
    CommandError::Limit(format!("{cause}\n{last_words}").trim_end().to_owned())
}

fn last_words(output: &Output) -> String {
    let end = |text: &str| text[text.ceil_char_boundary(text.len().saturating_sub(LAST_WORDS))..].trim_end().to_owned();
    format!("{}\n{}", end(&output.stdout), end(&output.stderr)).trim_start().to_owned()
}

fn hint(invocation: Invocation, text: &str) -> Option<String> {
    let (rule, table) = (invocation.rule(), invocation.table);
    let root = table.workspace.real_path();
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
    toolmoat_policy::command::hint(rule, text, root, table.workspace.rules(), &is_program).or_else(|| {
        let program = table.programs.of(rule).ok()?;
        let home = program.parent()?.parent()?;
        let alone = rule.uses.is_empty() && !["/usr", "/bin", "/sbin"].iter().any(|dir| program.starts_with(dir));
        alone.then(|| {
            let home = quote(&home.to_string_lossy());
            format!("`{rule}` failed, and sees nothing of its installation in {home}; add what it needs to its rule's `uses`")
        })
    })
}
