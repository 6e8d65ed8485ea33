//! The WIT interface `commands`. It gathers a request, and hands it to the core's [`Runner`].

use std::sync::Arc;
use std::time::Duration;

use toolmoat_core::command::{CommandError, Output, Page, Query, Request, Runner};
use toolmoat_core::context::Abort;
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::LimitKind;
use toolmoat_policy::{command, format_size};
use wasmtime::component::{HasData, Linker, Resource, ResourceTable};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolmoat:host; world broker { import toolmoat:tool/commands@0.1.0; }",
        imports: { default: trappable },
        with: { "toolmoat:tool/commands.program": super::Program },
    });
}

use bindings::toolmoat::tool::commands as wit;

/// Bytes of standard input, in all the programs that a call holds at once.
const MAX_STDIN: usize = 64 << 20;
/// Programs that a call holds at once.
const MAX_WAITING: usize = 64;
/// Bytes in the path of a working directory.
const MAX_CWD: usize = 4096;

/// Permission to run one command line, once.
pub struct Program {
    request: Request,
    /// A setter has no result, so the limit that it went past waits here for `run`.
    over_limit: Option<String>,
}

/// The programs that one call has asked for, and has neither run nor dropped.
#[derive(Default)]
pub(crate) struct CommandsState {
    programs: usize,
    stdin_bytes: usize,
}

/// All that the `commands` interface can reach.
pub(crate) struct CommandsView<'a> {
    pub(crate) gate: &'a Arc<Gate>,
    /// `None` where the table grants no command.
    pub(crate) runner: Option<&'a Runner>,
    pub(crate) table: &'a mut ResourceTable,
    pub(crate) state: &'a mut CommandsState,
}

struct HasCommands;

impl HasData for HasCommands {
    type Data<'a> = CommandsView<'a>;
}

pub(crate) fn link<T: 'static>(linker: &mut Linker<T>, view: fn(&mut T) -> CommandsView<'_>) -> wasmtime::Result<()> {
    wit::add_to_linker::<T, HasCommands>(linker, view)
}

impl CommandsView<'_> {
    fn take_program(&mut self, handle: Resource<Program>) -> wasmtime::Result<Program> {
        let program = self.table.delete(handle)?;
        self.state.programs -= 1;
        self.state.stdin_bytes -= program.request.stdin.len();
        Ok(program)
    }

    fn runner(&self) -> Result<&Runner, CommandError> {
        self.runner.ok_or_else(|| CommandError::Failed("no command is granted".into()))
    }

    /// Spends the program's permit on `act`.
    fn spend<T>(
        &mut self,
        handle: Resource<Program>,
        act: impl FnOnce(&Runner, &Arc<Gate>, Request) -> Result<T, CommandError>,
    ) -> wasmtime::Result<Result<T, wit::Error>> {
        let Program { request, over_limit } = self.take_program(handle)?;
        let done = match over_limit {
            Some(cause) => Err(self.over_limit(cause)),
            None => self.runner().and_then(|runner| act(runner, self.gate, request)),
        };
        Ok(done.map_or_else(answer, |value| Ok(Ok(value)))?)
    }

    fn over_limit(&self, cause: String) -> CommandError {
        CommandError::limit(self.gate.context(), LimitKind::Resources, cause)
    }
}

impl From<Output> for wit::Output {
    fn from(Output { exit_code, stdout, stderr, truncated, id }: Output) -> Self {
        let extra = id.map(|id| serde_json::json!({ "output_id": id }).to_string());
        Self { exit_code, stdout, stderr, truncated, extra }
    }
}

/// An abort traps, and every other error goes to the tool.
fn answer<T>(error: CommandError) -> Result<Result<T, wit::Error>, Abort> {
    Ok(Err(match error {
        CommandError::Aborted(abort) => return Err(abort),
        CommandError::Denied(text) => wit::Error::Denied(text),
        CommandError::Failed(text) => wit::Error::Failed(text),
        CommandError::Limit(text) => wit::Error::Limit(text),
        CommandError::TimedOut(output) => wit::Error::TimedOut(output.into()),
    }))
}

impl wit::Host for CommandsView<'_> {
    fn prepare(&mut self, argv: Vec<String>) -> wasmtime::Result<Result<Resource<Program>, wit::Error>> {
        let permit = match command::decide(&self.gate.config().commands, argv) {
            Ok(permit) => permit,
            Err(denial) => return Ok(answer(self.gate.deny(denial).into())?),
        };
        if self.state.programs >= MAX_WAITING {
            return Ok(answer(self.over_limit(format!("the tool holds {MAX_WAITING} programs that it has not run")))?);
        }
        let request = Request::new(permit);
        let handle = self.table.push(Program { request, over_limit: None })?;
        self.state.programs += 1;
        Ok(Ok(handle))
    }

    fn read_output(
        &mut self,
        id: String,
        offset: u64,
        limit: u64,
        pattern: Option<String>,
    ) -> wasmtime::Result<Result<wit::Page, wit::Error>> {
        let query = Query { offset, limit, pattern: pattern.as_deref() };
        Ok(match self.runner().and_then(|runner| runner.read_output(self.gate, &id, query)) {
            Ok(Page { text, next, more, dropped, exit_code }) => Ok(wit::Page { text, next, more, dropped, exit_code }),
            Err(error) => answer(error)?,
        })
    }

    fn stop(&mut self, id: String) -> wasmtime::Result<Result<i32, wit::Error>> {
        Ok(self.runner().and_then(|runner| runner.stop(self.gate, &id)).map_or_else(answer, |code| Ok(Ok(code)))?)
    }
}

impl wit::HostProgram for CommandsView<'_> {
    fn set_stdin(&mut self, handle: Resource<Program>, bytes: Vec<u8>) -> wasmtime::Result<()> {
        let (program, held) = (self.table.get_mut(&handle)?, &mut self.state.stdin_bytes);
        *held -= std::mem::take(&mut program.request.stdin).len();
        if *held + bytes.len() > MAX_STDIN {
            let most = format_size(MAX_STDIN as u64);
            program.over_limit = Some(format!("`stdin` is larger than {most}; pass it in a file"));
        } else {
            *held += bytes.len();
            program.request.stdin = bytes;
        }
        Ok(())
    }

    fn set_cwd(&mut self, handle: Resource<Program>, path: String) -> wasmtime::Result<()> {
        let program = self.table.get_mut(&handle)?;
        if path.len() > MAX_CWD {
            program.over_limit = Some(format!("`cwd` is longer than {MAX_CWD} bytes"));
        } else {
            program.request.cwd = Some(path).filter(|path| !path.is_empty());
        }
        Ok(())
    }

    fn set_timeout(&mut self, handle: Resource<Program>, milliseconds: u64) -> wasmtime::Result<()> {
        self.table.get_mut(&handle)?.request.timeout = Some(Duration::from_millis(milliseconds));
        Ok(())
    }

    fn start(&mut self, handle: Resource<Program>) -> wasmtime::Result<Result<String, wit::Error>> {
        self.spend(handle, Runner::start)
    }

    fn run(&mut self, handle: Resource<Program>) -> wasmtime::Result<Result<wit::Output, wit::Error>> {
        Ok(self.spend(handle, Runner::run)?.map(Into::into))
    }

    fn drop(&mut self, handle: Resource<Program>) -> wasmtime::Result<()> {
        self.take_program(handle).map(drop)
    }
}
