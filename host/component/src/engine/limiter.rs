//! Holds a guest's memories, garbage-collected heap and tables to the call's `memory` limit.

use std::sync::Arc;

use toolmoat_core::context::CallContext;
use toolmoat_core::outcome::LimitKind;
use toolmoat_policy::format_size;
use wasmtime::ResourceLimiter;

/// Core instances in one component. A Python guest has about twenty.
pub(super) const MAX_INSTANCES: usize = 256;
pub(super) const MAX_MEMORIES: usize = 8;
pub(super) const MAX_TABLES: usize = 16;
pub(super) const MAX_TABLE_ELEMENTS: usize = 100_000;

pub(super) struct Limiter {
    context: Arc<CallContext>,
    /// Over all of the guest's memories. wasmtime grows the garbage-collected heap as one more.
    used: u64,
}

impl Limiter {
    pub(super) fn new(context: Arc<CallContext>) -> Self {
        Self { context, used: 0 }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let (wanted, limit) = (self.used.saturating_add((desired - current) as u64), self.context.limits().memory);
        if wanted > limit {
            self.context.note_limit(
                LimitKind::Memory,
                format!("the tool needs more than its `memory` limit of {}", format_size(limit)),
            );
            return Ok(false);
        }
        self.used = wanted;
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            self.context.note_limit(
                LimitKind::Resources,
                format!("the tool needs a table of more than {MAX_TABLE_ELEMENTS} elements"),
            );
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
