//! The floor for a call: wasmtime at its fastest settings, with a fresh instance and none of the host's controls.

use std::path::Path;

use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({
    path: "../wit",
    inline: "package toolmoat:bench; world guest { export toolmoat:tool/tools@0.1.0; }",
});

pub struct Bare(GuestPre<State>);

struct State(WasiCtx, ResourceTable);

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

impl Bare {
    pub fn new(component: &Path) -> Self {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(2 << 20).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
        let engine = Engine::new(Config::new().allocation_strategy(pool)).unwrap();
        let component = Component::from_binary(&engine, &std::fs::read(component).unwrap()).unwrap();
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
        Self(GuestPre::new(linker.instantiate_pre(&component).unwrap()).unwrap())
    }

    pub fn call(&self, tool: &str, arguments: &str) {
        let mut store = Store::new(self.0.engine(), State(WasiCtx::builder().build(), ResourceTable::new()));
        let instance = self.0.instantiate(&mut store).unwrap();
        assert!(instance.toolmoat_tool_tools().call_call(&mut store, tool, &arguments.to_owned()).unwrap().is_ok());
    }
}
