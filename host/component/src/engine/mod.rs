//! The WebAssembly engine of this process, which all hosts and tenants share, and its twin with a quick compiler.

mod limiter;
mod store;
mod ticker;
mod trap;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock};

use limiter::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
pub(crate) use store::State;
use ticker::Ticker;
use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::gate::Gate;
use toolmoat_core::handles::ToolHandles;
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::CallError;
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Config, Enabled, PoolingAllocationConfig, Store, Strategy};

/// Instances that can be alive at once in one process. Each reserves 4 GiB of address space, but no memory.
const POOL: u32 = 512;
/// How much of a slot is zeroed in place between calls. The rest goes back to the kernel, which is slower.
const KEEP_RESIDENT: usize = 2 << 20;

pub(crate) struct Engine {
    inner: wasmtime::Engine,
    linker: OnceLock<Result<Linker<State>, String>>,
    fingerprint: u64,
    ticker: Ticker,
}

impl Engine {
    pub(crate) fn get() -> Result<&'static Self, Error> {
        static ENGINE: LazyLock<Result<Engine, Error>> = LazyLock::new(|| Engine::new(config));
        ENGINE.as_ref().map_err(Error::clone)
    }

    /// The engine that compiles with Winch, which lacks some proposals and some processors.
    pub(crate) fn quick() -> Result<&'static Self, Error> {
        static ENGINE: LazyLock<Result<Engine, Error>> = LazyLock::new(|| Engine::new(quick_config));
        ENGINE.as_ref().map_err(Error::clone)
    }

    fn new(config: fn() -> Config) -> Result<Self, Error> {
        // A limit on address space refuses the pool, and may refuse 4 GiB for each memory too.
        let inner = wasmtime::Engine::new(config().allocation_strategy(pool()))
            .or_else(|_| wasmtime::Engine::new(config().memory_reservation(0).memory_reservation_for_growth(16 << 20)))
            .map_err(|error| Error::new(ErrorKind::System, format!("cannot run WebAssembly here: {error:#}")))?;
        Ok(Self {
            ticker: Ticker::start(inner.clone())?,
            fingerprint: fingerprint(&inner),
            inner,
            linker: OnceLock::new(),
        })
    }

    pub(crate) fn wasmtime(&self) -> &wasmtime::Engine {
        &self.inner
    }

    /// Differs between engines that could not run each other's compiled code.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Resolves a component's imports once, so that each call only has to instantiate it.
    pub(crate) fn link(&self, component: &Component) -> wasmtime::Result<InstancePre<State>> {
        self.linker()?.instantiate_pre(component)
    }

    fn linker(&self) -> wasmtime::Result<&Linker<State>> {
        let linker = self.linker.get_or_init(|| {
            let mut linker = Linker::new(&self.inner);
            store::link(&mut linker).map(|()| linker).map_err(|error| format!("{error:#}"))
        });
        linker.as_ref().map_err(|error| wasmtime::format_err!("{error}"))
    }

    /// Runs `work` on this thread in a new store, in which a guest holds `handles` and cannot outlast its deadline.
    pub(crate) fn run<T>(
        &self,
        gate: &Arc<Gate>,
        handles: Option<&Arc<ToolHandles>>,
        work: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<Result<T, CallError>>,
    ) -> Result<T, CallError> {
        let (context, _ticking) = (gate.context(), self.ticker.keep_ticking());
        let mut store = State::store(&self.inner, gate, handles);
        let result = context.block_on(work(&mut store));
        let state = store.data();
        context.keep_log(state.transcript.lines(context.redactor()));
        let result = result?.unwrap_or_else(|trap| Err(trap::explain(&trap, &state.transcript, context.redactor())));
        if matches!(result, Err(CallError::Tool(FailureKind::ToolFailed | FailureKind::Crashed, _)))
            && state.files.was_given_none()
            && context.over_limit().is_none()
            && gate.denials().is_empty()
        {
            let table = &gate.config().name;
            context.hint(format!("every file is absent to this tool; if it needs some, add `read` to [tools.{table}]"));
        }
        result
    }
}

/// Makes the engine, which the first call would otherwise wait for. A failure comes up again in that call.
pub fn warm_engine() {
    _ = Engine::get().map(|engine| engine.linker().is_ok());
}

fn fingerprint(engine: &wasmtime::Engine) -> u64 {
    let mut hasher = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    hasher.finish()
}

fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .wasm_memory64(false)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    config
}

fn quick_config() -> Config {
    let mut config = config();
    config.strategy(Strategy::Winch);
    config
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(POOL)
        .total_stacks(POOL)
        .total_memories(POOL)
        .total_gc_heaps(POOL)
        .total_tables(POOL * 4)
        .total_core_instances(POOL * MAX_INSTANCES as u32)
        .max_core_instances_per_component(MAX_INSTANCES as u32)
        .max_memories_per_component(MAX_MEMORIES as u32)
        .max_tables_per_component(MAX_TABLES as u32)
        .max_tables_per_module(MAX_TABLES as u32)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_unused_warm_slots(16)
        .linear_memory_keep_resident(KEEP_RESIDENT)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}
