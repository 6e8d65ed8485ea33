//! Holds a guest's memories and tables to the call's `memory` limit.

use std::sync::Arc;

use wasmtime::component::ResourceTableError;
use wasmtime::{PoolConcurrencyLimitError, ResourceLimiter};

use crate::call::{Scope, size};

/// Core instances in one component. A Python guest has about twenty.
pub(super) const MAX_INSTANCES: usize = 256;
pub(super) const MAX_MEMORIES: usize = 8;
pub(super) const MAX_TABLES: usize = 16;
pub(super) const MAX_TABLE_ELEMENTS: usize = 100_000;

pub(super) struct Limiter {
    scope: Arc<Scope>,
    /// Over all of the guest's memories.
    used: u64,
}

impl Limiter {
    pub(super) fn new(scope: Arc<Scope>) -> Self {
        Self { scope, used: 0 }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let (wanted, limit) = (self.used.saturating_add((desired - current) as u64), self.scope.limits().memory);
        if wanted > limit {
            self.scope.spent(format!("the tool needs more than its `memory` limit of {}", size(limit)));
            return Ok(false);
        }
        self.used = wanted;
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            self.scope.spent(format!("the tool needs a table of more than {MAX_TABLE_ELEMENTS} elements"));
        }
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}

/// Names the budget behind a trap that the engine raised, if a budget is what it was.
pub(crate) fn exhausted_budget(trap: &wasmtime::Error) -> Option<&'static str> {
    // The last three have no public type to match on.
    let says = |words: &str| trap.chain().any(|cause| cause.to_string().contains(words));
    if trap.is::<PoolConcurrencyLimitError>() {
        Some("this process is running as many tools as it can; try again shortly")
    } else if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) || says("handle limit exceeded") {
        Some("the tool holds too many handles at once")
    } else if says("fuel allocated for hostcalls") {
        Some("the tool handed the host too much data at once")
    } else if says("requested len") {
        Some("the tool asked for more than 1 MiB of random bytes at once")
    } else {
        None
    }
}
