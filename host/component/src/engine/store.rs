//! The store of one call, and the list of every import that a guest may name.

use std::sync::Arc;

use toolmoat_core::gate::Gate;
use toolmoat_core::handles::ToolHandles;
use wasmtime::component::{HasData, Linker, ResourceTable};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::limiter::Limiter;
use crate::wasi::commands::{self, CommandsState, CommandsView};
use crate::wasi::config;
use crate::wasi::context::{self, ContextView};
use crate::wasi::files::{self, Files, FilesView};
use crate::wasi::http::{self, Http, HttpView};
use crate::wasi::keyvalue::{self, KeyValueView};
use crate::wasi::sockets::{self, SocketsView};
use crate::wasi::stdio::{Capture, Transcript};

/// Entries in a call's resource table: streams, pollables, header lists and the like.
const MAX_RESOURCES: usize = 10_000;
/// Bytes in one request for random data.
const MAX_RANDOM: u64 = 1 << 20;
/// Bytes that a guest may hand the host at once, however much memory it has.
const MAX_TRANSFER: u64 = 128 << 20;

/// Everything that one instance can reach. Each interface is handed its own part.
pub(crate) struct State {
    pub(crate) gate: Arc<Gate>,
    pub(super) transcript: Transcript,
    pub(super) files: Files,
    /// Absent while a component lists its tools.
    handles: Option<Arc<ToolHandles>>,
    commands: CommandsState,
    http: Http,
    table: ResourceTable,
    wasi: WasiCtx,
    limiter: Limiter,
}

impl State {
    pub(super) fn store(
        engine: &wasmtime::Engine,
        gate: &Arc<Gate>,
        handles: Option<&Arc<ToolHandles>>,
    ) -> Store<Self> {
        let (memory, transcript) = (gate.context().limits().memory, Transcript::default());
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let (env, files) =
            (&gate.config().env, Files::new(gate.clone(), handles.map(|handles| handles.workspace.clone())));
        let scratch = files.scratch_path().filter(|_| env.iter().all(|(name, _)| name != "TMPDIR"));
        let wasi = WasiCtx::builder()
            .envs(env)
            .envs(scratch.map(|path| ("TMPDIR", path)).as_slice())
            .stdout(Capture::stdout(&transcript))
            .stderr(Capture::stderr(&transcript))
            .max_random_size(MAX_RANDOM)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let state = Self {
            gate: gate.clone(),
            transcript,
            files,
            handles: handles.cloned(),
            http: Http::new(gate.clone(), handles.map(|handles| handles.egress.clone())),
            commands: CommandsState::default(),
            table,
            wasi,
            limiter: Limiter::new(gate.context().clone()),
        };

        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.limiter);
        store.set_hostcall_fuel(memory.min(MAX_TRANSFER) as usize);
        store.set_max_component_handles(2 * MAX_RESOURCES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().gate.context().wait_while_suspended()?;
            // A guest that has run for a whole tick lets short calls go first.
            std::thread::yield_now();
            Ok(UpdateDeadline::Continue(1))
        });
        store
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// Every import that a guest may name. WASI's interfaces are added one by one, so that none comes along unseen.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    use wasmtime_wasi::cli::{WasiCli, WasiCliView};
    use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
    use wasmtime_wasi::p2::bindings::{cli, clocks, random};
    use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
    use wasmtime_wasi_io::bindings::wasi::io;

    struct Io;
    impl HasData for Io {
        type Data<'a> = &'a mut ResourceTable;
    }

    io::error::add_to_linker::<State, Io>(linker, |state| &mut state.table)?;
    io::poll::add_to_linker::<State, Io>(linker, |state| &mut state.table)?;
    io::streams::add_to_linker::<State, Io>(linker, |state| &mut state.table)?;
    clocks::wall_clock::add_to_linker::<_, WasiClocks>(linker, State::clocks)?;
    clocks::monotonic_clock::add_to_linker::<_, WasiClocks>(linker, State::clocks)?;
    random::random::add_to_linker::<_, WasiRandom>(linker, State::random)?;
    random::insecure::add_to_linker::<_, WasiRandom>(linker, State::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(linker, State::random)?;
    cli::exit::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::environment::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::stdin::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::stdout::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::stderr::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, State::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, State::cli)?;

    context::link(linker, |state| ContextView {
        gate: &state.gate,
        context: state.gate.context(),
        transcript: &state.transcript,
    })?;
    config::link(linker, |state| &state.gate.config().env)?;
    keyvalue::link(linker, |state| KeyValueView { gate: &state.gate, table: &mut state.table })?;
    sockets::link(linker, |state| SocketsView { gate: &state.gate, table: &mut state.table })?;
    files::link(linker, |state| FilesView { files: &mut state.files, table: &mut state.table })?;
    commands::link(linker, |state| CommandsView {
        gate: &state.gate,
        runner: state.handles.as_ref().and_then(|handles| handles.commands.as_ref()),
        state: &mut state.commands,
        table: &mut state.table,
    })?;
    http::link(linker)
}

impl http::HasHttp for State {
    fn http(&mut self) -> HttpView<'_> {
        HttpView { http: &mut self.http, table: &mut self.table }
    }
}
