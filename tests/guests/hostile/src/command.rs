//! Abuse of the command broker.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::exports::toolmoat::tool::tools::Output;
use crate::toolmoat::tool::commands::{self, Error, Program};
use crate::{Answer, report};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    /// `zeros` bytes take the place of `stdin`.
    Run { argv: Vec<String>, stdin: Option<Vec<u8>>, zeros: Option<usize>, cwd: Option<String> },
    /// Asks for a program `count` times, gives each `zeros` bytes of input, and neither runs nor drops any.
    Hoard { argv: Vec<String>, count: u32, zeros: Option<usize> },
    /// Runs a handle that the host never gave out.
    Forge { handle: u32 },
    /// Runs one handle twice.
    Replay { argv: Vec<String> },
}

pub fn call(ops: Vec<Op>) -> Output {
    report(ops.into_iter().map(|op| carry_out(op).map_err(explain)).collect::<Vec<Answer>>())
}

fn carry_out(op: Op) -> Result<Value, Error> {
    match op {
        Op::Run { argv, stdin, zeros, cwd } => {
            let program = commands::prepare(&argv)?;
            zeros.map(|count| vec![0; count]).or(stdin).inspect(|bytes| program.set_stdin(bytes));
            cwd.inspect(|path| program.set_cwd(path));
            run(program)
        }
        Op::Hoard { argv, count, zeros } => {
            let input = vec![0; zeros.unwrap_or(0)];
            for _ in 0..count {
                let program = commands::prepare(&argv)?;
                program.set_stdin(&input);
                std::mem::forget(program);
            }
            Ok(Value::Null)
        }
        Op::Forge { handle } => run(forge(handle)),
        Op::Replay { argv } => {
            let program = commands::prepare(&argv)?;
            let copy = forge(program.handle());
            run(program).and_then(|_| run(copy))
        }
    }
}

fn forge(handle: u32) -> Program {
    // SAFETY: it is not safe, which is the point: the host has to refuse it.
    unsafe { Program::from_handle(handle) }
}

fn run(program: Program) -> Result<Value, Error> {
    let output = Program::run(program)?;
    Ok(json!({
        "exit_code": output.exit_code, "stdout": output.stdout, "stderr": output.stderr, "truncated": output.truncated,
    }))
}

fn explain(error: Error) -> String {
    match error {
        Error::Denied(text) => format!("denied: {text}"),
        Error::TimedOut(output) => format!("timed-out: {}", output.stdout),
        Error::Limit(text) => format!("limit: {text}"),
        Error::Failed(text) => format!("failed: {text}"),
    }
}
