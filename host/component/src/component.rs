//! A component: read once, described once, and compiled when it is first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use serde_json::Value;
use toolmoat_core::error::Error;
use toolmoat_core::gate::Gate;
use toolmoat_core::handles::ToolHandles;
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{CallError, ToolOutput};

use crate::binary::Binary;
use crate::cache::Cache;
use crate::code::Code;
use crate::engine::Engine;
use crate::manifest::{Definition, Manifest};

/// A component and the tools that it offers. All hosts and tenants of a process share one for each digest
/// and compiler.
pub struct Component {
    binary: Binary,
    cache: Cache,
    manifest: Manifest,
    code: OnceLock<(&'static Engine, Code)>,
    compiling: Mutex<()>,
}

impl Component {
    /// Learns what `binary` offers: from what ships with it or is cached, or else by [asking](Self::describe).
    pub fn load(binary: Binary, cache: &Cache) -> Result<Arc<Self>, Error> {
        type Slot = Arc<Mutex<Weak<Component>>>;
        static LOADED: Mutex<BTreeMap<(String, bool), Slot>> = Mutex::new(BTreeMap::new());

        let slot = LOADED.lock().entry((binary.digest().to_owned(), cache.is_quick)).or_default().clone();
        let mut slot = slot.lock();
        // Another's copy is of use only if it will not have to read a file that may be gone by then.
        if let Some(loaded) = slot.upgrade().filter(|it| it.code.get().is_some() || it.binary.is_from(&binary)) {
            return Ok(loaded);
        }
        let component = Arc::new(Self::read(binary, cache.clone())?);
        *slot = Arc::downgrade(&component);
        Ok(component)
    }

    fn read(binary: Binary, cache: Cache) -> Result<Self, Error> {
        let cached = || cache.manifest(Engine::get().ok()?, binary.digest());
        let (manifest, code) = match binary.shipped_manifest().or_else(cached) {
            Some(manifest) => (manifest, OnceLock::new()),
            None => {
                let (engine, code) = Code::new(&binary, &cache)?;
                let manifest = code.describe(engine, &binary)?;
                cache.keep_manifest(engine, binary.digest(), &manifest);
                (manifest, OnceLock::from((engine, code)))
            }
        };
        Ok(Self { binary, cache, manifest, code, compiling: Mutex::new(()) })
    }

    /// Compiles `binary` and asks it what it offers, with no capability.
    pub fn describe(binary: &Binary, cache: &Cache) -> Result<Manifest, Error> {
        let (engine, code) = Code::new(binary, cache)?;
        code.describe(engine, binary)
    }

    /// `sha256:` and the hash of its bytes in hex.
    pub fn digest(&self) -> &str {
        self.binary.digest()
    }

    /// What it says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Loads or compiles it now, which the first call would otherwise wait for. A failure comes up again in that call.
    pub fn warm(&self) {
        _ = self.code();
    }

    /// Calls `tool` in a new instance that holds `handles`, on this thread.
    pub fn call(
        &self,
        gate: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        tool: &Definition,
        arguments: &Value,
    ) -> Result<ToolOutput, CallError> {
        let loaded = gate.context().clock().uncharged(|| self.code());
        let (engine, code) = loaded.map_err(|error: Error| {
            // The cause names the host's paths, which the model does not get to see.
            gate.context().hint(error.to_string());
            let message = "the host could not load this tool; the operator has been told why";
            CallError::Host(FailureKind::HostFailed, message.to_owned())
        })?;
        Cache::take_notice().into_iter().for_each(|notice| gate.context().hint(notice));
        engine.run(gate, Some(handles), async |store| code.call(store, tool, arguments).await)
    }

    fn code(&self) -> Result<&(&'static Engine, Code), Error> {
        if let Some(code) = self.code.get() {
            return Ok(code);
        }
        let _alone = self.compiling.lock();
        match self.code.get() {
            Some(code) => Ok(code),
            None => Code::new(&self.binary, &self.cache).map(|code| self.code.get_or_init(|| code)),
        }
    }
}
