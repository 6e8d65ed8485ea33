//! What a guest runs in: the engine, one store per call, and the imports that grant nothing.

mod context;
mod engine;
mod limiter;
mod sockets;
mod stdio;
mod ticker;

use std::sync::Arc;

pub(crate) use engine::Engine;
use limiter::Limiter;
pub(crate) use limiter::exhausted_budget;
pub(crate) use stdio::Transcript;
use wasmtime::component::{HasData, Linker, ResourceTable};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::call::Scope;
use crate::{command, http, workspace};

/// The exports of a tool component, and the one import of ours that belongs to no capability.
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolmoat:host; world guest {
            import toolmoat:tool/context@0.1.0;
            export toolmoat:tool/tools@0.1.0;
        }",
        imports: { default: trappable },
        exports: { default: async },
    });
}

/// Entries in a call's resource table: streams, pollables, header lists and the like.
const MAX_RESOURCES: usize = 10_000;
/// Bytes in one request for random data.
const MAX_RANDOM: u64 = 1 << 20;
/// Bytes that a guest may hand the host at once, however much memory it has.
const MAX_TRANSFER: u64 = 128 << 20;

/// Everything that one instance can reach. A room is made when the guest first uses it.
pub(crate) struct State {
    pub(crate) scope: Arc<Scope>,
    pub(crate) table: ResourceTable,
    pub(crate) workspace: Option<Box<workspace::Room>>,
    pub(crate) command: Option<Box<command::Room>>,
    pub(crate) http: Option<Box<http::Room>>,
    wasi: WasiCtx,
    limiter: Limiter,
}

impl State {
    fn store(engine: &wasmtime::Engine, scope: Arc<Scope>) -> Store<Self> {
        let memory = scope.limits().memory;
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        let wasi = WasiCtx::builder()
            .envs(&scope.entry().env)
            .stdout(stdio::Capture::stdout(&scope))
            .stderr(stdio::Capture::stderr(&scope))
            .max_random_size(MAX_RANDOM)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let limiter = Limiter::new(scope.clone());
        let state = Self { scope, table, workspace: None, command: None, http: None, wasi, limiter };

        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.limiter);
        store.set_hostcall_fuel(memory.min(MAX_TRANSFER) as usize);
        store.set_max_component_handles(2 * MAX_RESOURCES);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            store.data().scope.check()?;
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
fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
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

    context::link(linker)?;
    crate::foreign::link(linker)?;
    sockets::link(linker)?;
    workspace::link(linker)?;
    command::link(linker)?;
    http::link(linker)
}
