//! A component's compiled code: how it is made, asked for its tools, and called.

use serde_json::Value;
use toolmoat_core::error::Error;
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{Block, CallError, ToolOutput};
use wasmtime::Store;
use wasmtime::component::InstancePre;
use wasmtime::component::types::ComponentItem;

use crate::binary::Binary;
use crate::bindings::GuestPre;
use crate::bindings::exports::toolmoat::tool::tools as wit;
use crate::cache::Cache;
use crate::engine::{Engine, State};
use crate::foreign;
use crate::manifest::{Definition, Manifest};

/// Bytes in the `extra` of a result. A longer one is ignored.
const MAX_EXTRA: usize = 64 << 10;

/// Compiled, with its imports resolved.
pub(crate) enum Code {
    /// It exports `toolmoat:tool/tools`.
    Native(GuestPre<State>),
    /// Each function that it exports is a tool.
    Foreign(InstancePre<State>),
}

impl Code {
    /// The code, with the engine that can run it.
    pub(crate) fn new(binary: &Binary, cache: &Cache) -> Result<(&'static Engine, Self), Error> {
        if cache.is_quick
            && let Ok(engine) = Engine::quick()
            && let Ok(compiled) = wasmtime::component::Component::from_binary(engine.wasmtime(), &binary.bytes()?)
        {
            return Ok((engine, Self::link(engine, binary, compiled)?));
        }
        let engine = Engine::get()?;
        let compiled = cache.compiled(engine, binary.digest()).map_or_else(|| compile(engine, binary, cache), Ok)?;
        Ok((engine, Self::link(engine, binary, compiled)?))
    }

    fn link(engine: &Engine, binary: &Binary, compiled: wasmtime::component::Component) -> Result<Self, Error> {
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

    pub(crate) fn describe(&self, engine: &Engine, binary: &Binary) -> Result<Manifest, Error> {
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
        let described = engine.run(&Gate::closed(), None, async |store| {
            pre.instantiate_async(&mut *store).await?.toolmoat_tool_tools().call_describe(store).await.map(Ok)
        });
        Manifest::from_guest(described.map_err(|error| format!("it failed to list its tools: {error}"))?)
    }

    /// Makes a new instance in `store`, and calls one tool of it.
    pub(crate) async fn call(
        &self,
        store: &mut Store<State>,
        tool: &Definition,
        arguments: &Value,
    ) -> wasmtime::Result<Result<ToolOutput, CallError>> {
        let pre = match (self, &*tool.function) {
            (Self::Native(pre), _) => pre,
            (Self::Foreign(pre), Some(function)) => return foreign::call(pre, store, function, arguments).await,
            (Self::Foreign(_), None) => wasmtime::bail!("it exports no function for {}", tool.name),
        };
        let instance = pre.instantiate_async(&mut *store).await?;
        instance
            .toolmoat_tool_tools()
            .call_call(store, &tool.name, &serde_json::to_string(arguments)?)
            .await
            .map(answer)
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
    cache.keep_compiled(engine, binary.digest(), &compiled);
    // Loaded back, the code is backed by the file, and only the pages that run take up memory.
    Ok(cache.compiled(engine, binary.digest()).unwrap_or(compiled))
}

fn answer(returned: Result<wit::Output, wit::Failure>) -> Result<ToolOutput, CallError> {
    let output = returned.map_err(|failure| {
        let kind = match failure.kind {
            _ if is_set(failure.extra, "uncaught") => FailureKind::Crashed,
            wit::FailureKind::InvalidArguments => FailureKind::InvalidArguments,
            _ => FailureKind::ToolFailed,
        };
        CallError::Tool(kind, failure.message)
    })?;
    let block = |content| match content {
        wit::Content::Text(text) => Block::Text(text),
        wit::Content::Image(wit::Image { media_type, data }) => Block::Image { media_type, data },
        wit::Content::Other(json) => Block::Other(json),
    };
    Ok(ToolOutput {
        has_closed_schema: false,
        content: output.content.into_iter().map(block).collect(),
        structured: output.structured,
        truncated: is_set(output.extra, "truncated"),
    })
}

fn is_set(extra: Option<String>, key: &str) -> bool {
    let extra = extra.filter(|extra| extra.len() < MAX_EXTRA).and_then(|extra| extra.parse::<Value>().ok());
    extra.is_some_and(|extra| extra[key] == true)
}
