//! `wasi:config`, through which some components read their settings. It holds the table's `env` and nothing else.

use wasmtime::component::{ComponentType, Linker, Lower};
use wasmtime::{Result, StoreContextMut};

/// The interface has had only pre-releases, and those do not stand in for each other.
const NAMES: [&str; 3] =
    ["wasi:config/runtime@0.2.0-draft", "wasi:config/store@0.2.0-draft", "wasi:config/store@0.2.0-rc.1"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the signatures name it, but reading the policy's values cannot fail")]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(crate) fn link<T>(linker: &mut Linker<T>, env: fn(&T) -> &[(String, String)]) -> Result<()> {
    for name in NAMES {
        let mut instance = linker.instance(name)?;
        instance.func_wrap("get", move |store: StoreContextMut<'_, T>, (key,): (String,)| {
            let found = env(store.data()).iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, ConfigError>(found.map(|(_, value)| value.clone())),))
        })?;
        instance.func_wrap("get-all", move |store: StoreContextMut<'_, T>, (): ()| {
            Ok((Ok::<_, ConfigError>(env(store.data()).to_vec()),))
        })?;
    }
    Ok(())
}
