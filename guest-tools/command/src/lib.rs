//! `builtin:command`: the tool `run_command`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::commands::Command;
use toolmoat_sdk::{Error, Need, Result, Structured, Tool};

/// Runs a program in the workspace and returns its exit code and output. There is no shell, so pipes, redirections,
/// wildcards and variables are not expanded. The program has no network, and whatever it starts ends with it.
/// Of long output the start and the end are kept.
#[derive(Deserialize, JsonSchema)]
struct RunCommand {
    /// The program's name and then its arguments, one element each, as in ["git", "log", "-n", "5"].
    argv: Vec<String>,
    /// What the program reads on standard input. By default it reads nothing.
    stdin: Option<String>,
    /// The directory to run in, relative to the workspace root. By default the root.
    cwd: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Finished {
    /// 0 for success. If a signal ended the program, 128 plus its number.
    exit_code: i32,
    /// What it printed on standard output.
    stdout: String,
    /// What it printed on standard error.
    stderr: String,
}

fn run_command(args: RunCommand) -> Result<Structured<Finished>> {
    if args.argv.first().is_none_or(String::is_empty) {
        return Err(Error::invalid(r#"`argv` must start with a program's name, as in ["git", "status"]"#));
    }
    let mut command = Command::new(args.argv);
    if let Some(stdin) = args.stdin {
        command = command.stdin(stdin);
    }
    if let Some(cwd) = args.cwd {
        command = command.cwd(cwd);
    }
    let output = command.run()?;
    let finished = Finished { exit_code: output.exit_code, stdout: output.stdout, stderr: output.stderr };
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
    tools: [Tool::new("run_command", run_command).title("Run a command").destructive().needs(Need::Commands)],
}
