//! Turns what became of a command into the tool's result, the denials and the operator's hints.

use std::path::Path;

use toolmoat_confine::{Ending, Limit, Report};
use toolmoat_policy::command::{EntryKind, Reach, Surroundings};
use toolmoat_policy::workspace::Access;
use toolmoat_policy::{format_size, quote};

use super::capture::{self, Capture};
use super::error::CommandError;
use super::invocation::Invocation;
use super::programs::is_system_program;
use super::refusals::Refusals;
use super::request::Output;
use super::sessions::{Entry, Kept, Sessions};
use crate::ambient;
use crate::context::Abort;
use crate::outcome::LimitKind;

/// Bytes at the end of each stream that are searched for a hint, or shown beside a limit.
const LAST_WORDS: usize = 4096;

pub(super) fn conclude(
    invocation: Invocation,
    report: Report,
    captures: [Capture; 2],
    mut refusals: Refusals,
    sessions: &Sessions,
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
    let exit_code = report.ending.exit_code();
    let is_shown = matches!(report.ending, Ending::Exited(_) | Ending::Signalled(_) | Ending::Stopped);
    let id = (printed.truncated && is_shown).then(|| {
        let kept = Kept { lines: printed.whole, redactor: None, exit_code: Some(exit_code) };
        let entry = Entry::new(invocation.labels(), None, kept);
        sessions.add(invocation.gate, &entry).ok().map(|()| entry.id.clone())
    });
    let output = Output { exit_code, stdout, stderr, truncated: printed.truncated, id: id.flatten() };

    match report.ending {
        Ending::Exited(_) | Ending::Signalled(_) => {}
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
    if output.exit_code != 0 && !rule.unconfined {
        hint(invocation, &last_words(&output)).into_iter().for_each(|hint| context.hint(hint));
    }
    Ok(output)
}

fn timed_out(invocation: Invocation, output: Output) -> CommandError {
    let (rule, context) = (invocation.rule(), invocation.context());
    let timeout = match context.check() {
        Ok(()) => invocation.request.time_limit().unwrap_or_default(),
        Err(Abort::Limit(_)) if context.clock().time_left().is_zero() => {
            context.clock().grant_grace();
            context.limits().timeout
        }
        Err(abort) => return abort.into(),
    };
    if invocation.request.timeout != Some(timeout) {
        context.hint(format!("if `{rule}` needs more time, give its rule a longer `timeout`"));
    }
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
    let reach = Reach::new(&invocation.gate.config().paths, rule);
    let is_withheld = |path: &Path| {
        let rules = table.workspace.rules();
        ambient::is_entry(&root.join(path)) && !reach.allows(rules, path, EntryKind::File, Access::Read)
    };
    let surroundings =
        Surroundings { root, rules: table.workspace.rules(), is_program: &is_program, is_withheld: &is_withheld };
    toolmoat_policy::command::hint(rule, text, surroundings).or_else(|| {
        let program = table.programs.of(rule).ok()?;
        let home = program.parent()?.parent()?;
        let lacks_installation = rule.uses.is_empty() && !ambient::programs::is_in_system_dir(program);
        let says_absent = ["No such file", "not found", "Permission denied", "cannot open"].iter().any(|it| text.contains(it));
        (lacks_installation && says_absent).then(|| {
            let home = quote(&home.to_string_lossy());
            format!("`{rule}` failed, and sees nothing of its installation in {home}; add what it needs to its rule's `uses`")
        })
    })
}
