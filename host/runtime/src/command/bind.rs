//! The WIT interface `commands`: parse and decide here, then audit and act in `run.rs`.

use toolmoat_policy::command::{self, Permit};
use wasmtime::component::{HasSelf, Linker, Resource};

use super::Room;
use super::run::{self, Refusal};
use crate::call::{Stop, size};
use crate::guest::State;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolmoat:host; world broker { import toolmoat:tool/commands@0.1.0; }",
        imports: { default: trappable },
        with: { "toolmoat:tool/commands.program": super::Program },
    });
}

pub(super) use bindings::toolmoat::tool::commands as wit;

/// Bytes of standard input, in all the programs that a call holds at once.
const MAX_STDIN: usize = 64 << 20;
/// Programs that a call holds at once.
const MAX_WAITING: usize = 64;
/// Bytes in the path of a working directory.
const MAX_CWD: usize = 4096;

/// Leave to run one command line, once.
pub struct Program {
    pub(super) permit: Permit,
    pub(super) stdin: Vec<u8>,
    pub(super) cwd: Option<String>,
    /// A setter has no result, so its failure waits here for `run`.
    spent: Option<String>,
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wit::add_to_linker::<_, HasSelf<State>>(linker, |state| state)
}

impl State {
    fn commands(&mut self) -> &mut Room {
        self.command.get_or_insert_default()
    }

    fn take_program(&mut self, handle: Resource<Program>) -> wasmtime::Result<Program> {
        let program = self.table.delete(handle)?;
        let (programs, bytes) = &mut self.commands().waiting;
        *programs -= 1;
        *bytes -= program.stdin.len();
        Ok(program)
    }

    fn answer<T>(&self, refusal: Refusal) -> Result<Result<T, wit::Error>, Stop> {
        Ok(Err(match refusal {
            Refusal::Stop(stop) => return Err(stop),
            Refusal::Deny(denial) => wit::Error::Denied(self.scope.deny(denial)?),
            Refusal::Denied(text) => wit::Error::Denied(text),
            Refusal::Failed(text) => wit::Error::Failed(self.scope.redact(text).into_string()),
            Refusal::Limit(cause, last_words) => {
                self.scope.spent(cause.as_str());
                wit::Error::Limit(format!("{cause}\n{last_words}").trim_end().to_owned())
            }
            Refusal::TimedOut(cause, output) => {
                self.scope.spent(cause);
                wit::Error::TimedOut(output)
            }
        }))
    }
}

impl wit::Host for State {
    fn prepare(&mut self, argv: Vec<String>) -> wasmtime::Result<Result<Resource<Program>, wit::Error>> {
        let permit = match command::decide(&self.scope.entry().commands, argv) {
            Ok(permit) => permit,
            Err(denial) => return Ok(self.answer(Refusal::Deny(denial))?),
        };
        if self.commands().waiting.0 >= MAX_WAITING {
            let cause = format!("the tool holds {MAX_WAITING} programs that it has not run");
            return Ok(self.answer(Refusal::Limit(cause, String::new()))?);
        }
        let handle = self.table.push(Program { permit, stdin: Vec::new(), cwd: None, spent: None })?;
        self.commands().waiting.0 += 1;
        Ok(Ok(handle))
    }
}

impl wit::HostProgram for State {
    fn set_stdin(&mut self, handle: Resource<Program>, bytes: Vec<u8>) -> wasmtime::Result<()> {
        let program = self.table.get_mut(&handle)?;
        let held = &mut self.command.get_or_insert_default().waiting.1;
        *held -= std::mem::take(&mut program.stdin).len();
        if *held + bytes.len() > MAX_STDIN {
            program.spent = Some(format!("`stdin` is larger than {}; pass it in a file", size(MAX_STDIN as u64)));
        } else {
            *held += bytes.len();
            program.stdin = bytes;
        }
        Ok(())
    }

    fn set_cwd(&mut self, handle: Resource<Program>, path: String) -> wasmtime::Result<()> {
        let program = self.table.get_mut(&handle)?;
        if path.len() > MAX_CWD {
            program.spent = Some(format!("`cwd` is longer than {MAX_CWD} bytes"));
        } else {
            program.cwd = Some(path).filter(|path| !path.is_empty());
        }
        Ok(())
    }

    fn run(&mut self, handle: Resource<Program>) -> wasmtime::Result<Result<wit::Output, wit::Error>> {
        let mut program = self.take_program(handle)?;
        let ran = match program.spent.take() {
            Some(cause) => Err(Refusal::Limit(cause, String::new())),
            None => run::run(&self.scope, self.command.get_or_insert_default(), program),
        };
        Ok(ran.map_or_else(|refusal| self.answer(refusal), |output| Ok(Ok(output)))?)
    }

    fn drop(&mut self, handle: Resource<Program>) -> wasmtime::Result<()> {
        self.take_program(handle).map(drop)
    }
}
