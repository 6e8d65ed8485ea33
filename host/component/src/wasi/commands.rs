//! The WIT interface `commands`. It gathers a request, and hands it to the core's [`Runner`].

use std::sync::Arc;

use toolmoat_core::command::{CommandError, Output, Request, Runner};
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

    fn over_limit(&self, cause: String) -> CommandError {
        CommandError::limit(self.gate.context(), LimitKind::Resources, cause)
    }
}

impl From<Output> for wit::Output {
    fn from(Output { exit_code, stdout, stderr, truncated }: Output) -> Self {
        Self { exit_code, stdout, stderr, truncated, extra: None }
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
        let request = Request { permit, stdin: Vec::new(), cwd: None };
        let handle = self.table.push(Program { request, over_limit: None })?;
        self.state.programs += 1;
        Ok(Ok(handle))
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

    fn run(&mut self, handle: Resource<Program>) -> wasmtime::Result<Result<wit::Output, wit::Error>> {
        let Program { request, over_limit } = self.take_program(handle)?;
        let ran = match (over_limit, self.runner) {
            (Some(cause), _) => Err(self.over_limit(cause)),
            (None, Some(runner)) => runner.run(self.gate, request),
            (None, None) => Err(CommandError::Failed("no command is granted".into())),
        };
        Ok(ran.map_or_else(answer, |output| Ok(Ok(output.into())))?)
    }

    fn drop(&mut self, handle: Resource<Program>) -> wasmtime::Result<()> {
        self.take_program(handle).map(drop)
    }
}
