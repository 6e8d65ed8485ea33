//! A Rust value that JavaScript holds.

use std::any::Any;
use std::sync::Arc;

use napi::bindgen_prelude::External;
use parking_lot::Mutex;
use toolmoat_core::ambient;

type Held = Arc<dyn Any + Send + Sync>;

/// Holds a value until it is closed or collected.
pub struct Handle {
    value: Mutex<Option<Held>>,
    drop_may_block: bool,
}

impl Handle {
    /// Holds a value that is quick to drop. The garbage collector is told that it weighs `bytes`.
    pub(crate) fn new(value: impl Any + Send + Sync, bytes: usize) -> External<Self> {
        Self::holding(Arc::new(value), bytes, false)
    }

    /// Holds a value whose drop may stop processes, or wait for an audit sink that needs the event loop.
    pub(crate) fn dropped_in_background(value: impl Any + Send + Sync, bytes: usize) -> External<Self> {
        Self::holding(Arc::new(value), bytes, true)
    }

    fn holding(value: Held, bytes: usize, drop_may_block: bool) -> External<Self> {
        External::new_with_size_hint(Self { value: Mutex::new(Some(value)), drop_may_block }, bytes)
    }

    pub(crate) fn get<T: Any + Send + Sync>(&self) -> napi::Result<Arc<T>> {
        let value = self.value.lock().clone().and_then(|value| value.downcast().ok());
        value.ok_or_else(|| napi::Error::from_reason("this host or kit has been closed; make a new one"))
    }

    pub(crate) fn take(&self) -> Option<Held> {
        self.value.lock().take()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.drop_may_block
            && let Some(value) = self.take()
            && let Ok(runtime) = ambient::background()
        {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
