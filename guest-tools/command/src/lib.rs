//! `builtin:command`: the tools that run a command, and those for jobs and long output.

use std::num::NonZeroU64;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::commands::{self, Command};
use toolmoat_sdk::{Error, Need, Result, Structured, Tool};

/// Runs a program in the workspace and returns its exit code and output. There is no shell, so pipes, redirections,
/// wildcards and variables are not expanded. The program reaches only the URLs that its rule grants, and whatever it
/// starts ends with it. Of long output the start and the end are shown, and `read_output` has the rest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunCommand {
    /// The program's name and then its arguments, one element each, as in ["git", "log", "-n", "5"].
    argv: Vec<String>,
    /// What the program reads on standard input. By default it reads nothing.
    stdin: Option<String>,
    /// The directory to run in, relative to the workspace root. By default the root.
    cwd: Option<String>,
    /// Seconds after which the program is killed. It can only shorten the time that the policy allows.
    timeout: Option<f64>,
}

/// Starts a program in the background, such as a server, and returns its `job_id` at once. Later commands reach it on
/// localhost. Use `read_output` to see what it prints, and `stop_command` to end it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StartCommand {
    /// The program's name and then its arguments, one element each.
    argv: Vec<String>,
    /// The directory to run in, relative to the workspace root. By default the root.
    cwd: Option<String>,
}

/// Reads or searches the output of a job, or the whole output of a command whose result was cut.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadOutput {
    /// A `job_id` or an `output_id`.
    id: String,
    /// The first line to read, counted from 1.
    offset: Option<u64>,
    /// The most lines to read. By default, as many as fit.
    limit: Option<NonZeroU64>,
    /// A regular expression. Only the lines that match are shown, each with its number.
    pattern: Option<String>,
}

/// Kills a job and all that it started. Its output can still be read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StopCommand {
    /// The `job_id`.
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct Started {
    /// Names the job for `read_output` and `stop_command`.
    job_id: String,
}

#[derive(Serialize, JsonSchema)]
struct Stopped {
    /// 137 if the job had to be killed, and otherwise the code with which it had ended.
    exit_code: i32,
}

#[derive(Serialize, JsonSchema)]
struct Finished {
    /// 0 for success. If a signal ended the program, 128 plus its number.
    exit_code: i32,
    /// What it printed on standard output.
    stdout: String,
    /// What it printed on standard error.
    stderr: String,
    /// Present if the output was cut. `read_output` has all of it under this id.
    #[serde(skip_serializing_if = "Option::is_none")]
    output_id: Option<String>,
}

fn command(argv: Vec<String>, cwd: Option<String>) -> Result<Command> {
    if argv.first().is_none_or(String::is_empty) {
        return Err(Error::invalid(r#"`argv` must start with a program's name, as in ["git", "status"]"#));
    }
    Ok(cwd.into_iter().fold(Command::new(argv), Command::cwd))
}

fn start_command(args: StartCommand) -> Result<Structured<Started>> {
    Ok(Structured::new(Started { job_id: command(args.argv, args.cwd)?.start()? }))
}

fn stop_command(args: StopCommand) -> Result<Structured<Stopped>> {
    Ok(Structured::new(Stopped { exit_code: commands::stop(&args.id)? }))
}

fn read_output(args: ReadOutput) -> Result<String> {
    let (offset, limit) = (args.offset.unwrap_or(1), args.limit.map_or(u64::MAX, NonZeroU64::get));
    let commands::Page { text, next, more, dropped, exit_code } =
        commands::read_output(&args.id, offset, limit, args.pattern.as_deref())?;
    let lost = if offset.max(1) <= dropped {
        format!("[the first {dropped} lines are no longer kept]\n")
    } else {
        String::new()
    };
    let state = exit_code.map_or("still running".to_owned(), |code| format!("exit code {code}"));
    let rest = if more || exit_code.is_none() { format!("; go on from offset {next}") } else { String::new() };
    Ok(format!("{lost}{text}[{state}{rest}]\n"))
}

fn run_command(args: RunCommand) -> Result<Structured<Finished>> {
    let mut command = command(args.argv, args.cwd)?;
    if let Some(stdin) = args.stdin {
        command = command.stdin(stdin);
    }
    match args.timeout {
        Some(seconds) if seconds > 0.0 => {
            command = command.timeout(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
        Some(_) => return Err(Error::invalid("`timeout` must be a number of seconds above 0")),
        None => {}
    }
    let output = command.run()?;
    let output_id = output.id();
    let finished = Finished { exit_code: output.exit_code, stdout: output.stdout, stderr: output.stderr, output_id };
    let text = finished.text();
    Ok(Structured::new(finished).text(text).truncated(output.truncated))
}

impl Finished {
    /// Standard output as it is, and after it whatever else there is to tell.
    fn text(&self) -> String {
        let mut text = self.stdout.clone();
        let mut add = |part: &str| {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            text.push_str(part);
        };
        if let Some(id) = &self.output_id {
            add(&format!("[read_output has the whole output, with the id {id}]\n"));
        }
        if !self.stderr.is_empty() {
            add("[stderr]");
            add(&self.stderr);
        }
        if self.exit_code != 0 || self.stdout.is_empty() {
            add(&format!("[exit code {}]\n", self.exit_code));
        }
        text
    }
}

toolmoat_sdk::export! {
    tools: [
        Tool::new("run_command", run_command).title("Run a command").destructive().needs(Need::Commands),
        Tool::new("start_command", start_command).title("Start a job").destructive().needs(Need::Background),
        Tool::new("read_output", read_output).title("Read a command's output").read_only().needs(Need::Commands),
        Tool::new("stop_command", stop_command).title("Stop a job").destructive().needs(Need::Background),
    ],
}
