//! Runs a program of a language's toolchain.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::process::{Command, Output, Stdio};

use super::project::Project;
use crate::Failure;

/// Bytes from the end of what a program printed that are shown.
const MAX_SHOWN: usize = 16 << 10;

/// A command in the project's directory. It gets no input, since ours may be an MCP client's.
pub fn command(project: &Project, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&project.dir).stdin(Stdio::null());
    command
}

/// What a program printed, whether or not it succeeded. `if_missing` says how to get the program.
pub fn output(command: &mut Command, if_missing: &str) -> Result<Output, Failure> {
    command.output().map_err(|error| {
        let program = command.get_program();
        Failure::failed(match error.kind() {
            ErrorKind::NotFound => format!("{program:?} is not installed; {if_missing}"),
            _ => format!("cannot run {program:?}: {error}"),
        })
    })
}

/// As [`output`], for a program that must succeed. Its failure is shown after `failed`.
pub fn run(command: &mut Command, if_missing: &str, failed: &str) -> Result<Output, Failure> {
    let done = output(command, if_missing)?;
    if done.status.success() {
        return Ok(done);
    }
    Err(failure(
        failed,
        &done,
        &String::from_utf8_lossy(if done.stderr.is_empty() { &done.stdout } else { &done.stderr }),
    ))
}

/// `failed`, and then the end of `printed`, or else how the program ended.
pub fn failure(failed: &str, done: &Output, printed: &str) -> Failure {
    match printed[printed.ceil_char_boundary(printed.len().saturating_sub(MAX_SHOWN))..].trim() {
        "" => Failure::failed(format!("{failed} ({})", done.status)),
        shown => Failure::failed(format!("{failed}\n{shown}")),
    }
}
