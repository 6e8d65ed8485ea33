//! A component: read once, described once, and compiled when it is first needed.

mod binary;
mod cache;
mod lazy;
mod manifest;
mod schema;
mod sys;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

pub(crate) use binary::digest;
pub use binary::{Binary, MAX_SIZE};
pub use cache::Cache;
pub use lazy::Lazy;
pub use manifest::{Definition, LeftOut, Manifest, Need};
pub(crate) use manifest::{MAX_JSON, MAX_TOTAL};
use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::InstancePre;
use wasmtime::component::types::ComponentItem;

use crate::call::{Answer, Scope, drive, lock};
use crate::guest::bindings::GuestPre;
use crate::guest::{Engine, State};
use crate::{Error, ErrorKind, foreign};

/// A component and the tools that it offers. All hosts and tenants of a process share one for each digest.
pub struct Component {
    binary: Binary,
    cache: Cache,
    manifest: Manifest,
    code: OnceLock<Code>,
    compiling: Mutex<()>,
}

/// Compiled, with its imports resolved.
pub(crate) enum Code {
    /// It exports `toolmoat:tool/tools`.
    Native(GuestPre<State>),
    /// Each function that it exports is a tool.
    Foreign(InstancePre<State>),
}

impl Component {
    /// Learns what `binary` offers: from what ships with it or is cached, or else by [asking](Self::describe).
    pub fn load(binary: Binary, cache: &Cache) -> Result<Arc<Self>, Error> {
        type Slot = Arc<Mutex<Weak<Component>>>;
        static LOADED: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());

        let slot = lock(&LOADED).entry(binary.digest().to_owned()).or_default().clone();
        let mut slot = lock(&slot);
        // Another's copy is of use only if it will not have to read a file that may be gone by then.
        if let Some(loaded) = slot.upgrade().filter(|it| it.code.get().is_some() || it.binary.is_from(&binary)) {
            return Ok(loaded);
        }
        let component = Arc::new(Self::read(binary, cache.clone())?);
        *slot = Arc::downgrade(&component);
        Ok(component)
    }

    fn read(binary: Binary, cache: Cache) -> Result<Self, Error> {
        let cached = || cache.manifest(Engine::get().ok()?, &binary);
        let (manifest, code) = match binary.shipped_manifest().or_else(cached) {
            Some(manifest) => (manifest, OnceLock::new()),
            None => {
                let engine = Engine::get()?;
                let code = Code::new(engine, &binary, &cache)?;
                let manifest = code.describe(engine, &binary)?;
                cache.keep_manifest(engine, &binary, &manifest);
                (manifest, OnceLock::from(code))
            }
        };
        Ok(Self { binary, cache, manifest, code, compiling: Mutex::new(()) })
    }

    /// Compiles `binary` and asks it what it offers, with no capability.
    pub fn describe(binary: &Binary, cache: &Cache) -> Result<Manifest, Error> {
        let engine = Engine::get()?;
        Code::new(engine, binary, cache)?.describe(engine, binary)
    }

    /// `sha256:` and the hash of its bytes in hex.
    pub fn digest(&self) -> &str {
        self.binary.digest()
    }

    /// What it says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub(crate) fn code(&self) -> Result<&Code, Error> {
        if let Some(code) = self.code.get() {
            return Ok(code);
        }
        let _alone = lock(&self.compiling);
        match self.code.get() {
            Some(code) => Ok(code),
            None => Code::new(Engine::get()?, &self.binary, &self.cache).map(|code| self.code.get_or_init(|| code)),
        }
    }
}

impl Code {
    fn new(engine: &Engine, binary: &Binary, cache: &Cache) -> Result<Self, Error> {
        let compiled = cache.compiled(engine, binary).map_or_else(|| compile(engine, binary, cache), Ok)?;
        let linked = engine.link(&compiled).map_err(|error| {
            binary.error(format!(
                "it has an import that this host does not provide ({error:#}); a tool may import WASI 0.2 and \
                 toolmoat:tool@0.1"
            ))
        })?;
        if !compiled
            .component_type()
            .exports(engine.wasmtime())
            .any(|(name, _)| name.starts_with("toolmoat:tool/tools"))
        {
            return Ok(Self::Foreign(linked));
        }
        GuestPre::new(linked).map(Self::Native).map_err(|error| binary.error(format!("{error:#}")))
    }

    fn describe(&self, engine: &Engine, binary: &Binary) -> Result<Manifest, Error> {
        let (compiled, described) = match self {
            Self::Native(pre) => (pre.instance_pre().component(), Self::ask(engine, pre)),
            Self::Foreign(pre) => (pre.component(), foreign::describe(pre.component(), &binary.bytes()?)),
        };
        let world = compiled.component_type();
        let imports = world.imports(engine.wasmtime()).filter(|(_, item)| !matches!(item.ty, ComponentItem::Type(_)));
        let imports = imports.map(|(name, _)| name.to_owned()).collect();
        Ok(Manifest { imports, ..described.map_err(|cause| binary.error(cause))? })
    }

    fn ask(engine: &Engine, pre: &GuestPre<State>) -> Result<Manifest, String> {
        let scope = Scope::powerless().map_err(|error| error.to_string())?;
        let described = engine.with_store(&scope, |store| {
            drive(&scope, async {
                pre.instantiate_async(&mut *store).await?.toolmoat_tool_tools().call_describe(store).await
            })
        });
        Manifest::from_guest(described.map_err(|trap| format!("it failed to list its tools: {}", trap.root_cause()))?)
    }

    /// Makes a new instance in `store`, and calls one tool of it.
    pub(crate) async fn call(
        &self,
        store: &mut Store<State>,
        tool: &Definition,
        arguments: &Value,
    ) -> wasmtime::Result<Answer> {
        let pre = match (self, &*tool.function) {
            (Self::Native(pre), _) => pre,
            (Self::Foreign(pre), Some(function)) => return foreign::call(pre, store, function, arguments).await,
            (Self::Foreign(_), None) => wasmtime::bail!("it exports no function for {}", tool.name),
        };
        let instance = pre.instantiate_async(&mut *store).await?;
        instance.toolmoat_tool_tools().call_call(store, &tool.name, &serde_json::to_string(arguments)?).await
    }
}

fn compile(engine: &Engine, binary: &Binary, cache: &Cache) -> Result<wasmtime::component::Component, Error> {
    let _span = tracing::info_span!("compile", component = binary.name()).entered();
    let compiled =
        wasmtime::component::Component::from_binary(engine.wasmtime(), &binary.bytes()?).map_err(|error| {
            let cause = error.root_cause().to_string();
            if cause.contains("unexpected end") || cause.contains("out of bounds") {
                binary.error("it is truncated; copy or download it again")
            } else {
                binary.error(format!("it is not a component that this host can run: {error:#}"))
            }
        })?;
    cache.keep_compiled(engine, binary, &compiled);
    // Loaded back, the code is backed by the file, and only the pages that run take up memory.
    Ok(cache.compiled(engine, binary).unwrap_or(compiled))
}

fn unusable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Component, format!("cannot load the component {name:?}: {cause}"))
}
