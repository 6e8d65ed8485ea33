//! [`Provider`]: what stands behind a `[tools.NAME]` table, whichever kind of tool it is.

use std::sync::Arc;

use serde_json::Value;
use toolmoat_component::{Component, Definition, Manifest};
use toolmoat_core::calls;
use toolmoat_core::gate::Gate;
use toolmoat_core::handles::ToolHandles;
use toolmoat_core::reply::{CallError, ToolOutput};
use toolmoat_mcp_client::Server;

use crate::function::Functions;

/// Offers tools and runs them.
pub(crate) trait Provider: Send + Sync {
    /// Its tools.
    fn manifest(&self) -> &Manifest;

    /// Names the code that runs, for the audit log.
    fn digest(&self) -> &str;

    /// Does now what its first call would otherwise wait for.
    fn warm(&self) {}

    /// Runs `tool` on this thread, which may block. Whatever it does passes `gate`.
    fn call(
        &self,
        gate: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        tool: &Definition,
        arguments: &Value,
    ) -> Result<ToolOutput, CallError>;
}

impl Provider for Component {
    fn manifest(&self) -> &Manifest {
        self.manifest()
    }

    fn digest(&self) -> &str {
        self.digest()
    }

    fn warm(&self) {
        self.warm();
    }

    fn call(
        &self,
        gate: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        tool: &Definition,
        arguments: &Value,
    ) -> Result<ToolOutput, CallError> {
        self.call(gate, handles, tool, arguments)
    }
}

impl Provider for Server {
    fn manifest(&self) -> &Manifest {
        self.manifest()
    }

    fn digest(&self) -> &str {
        self.digest()
    }

    fn call(
        &self,
        gate: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        tool: &Definition,
        arguments: &Value,
    ) -> Result<ToolOutput, CallError> {
        calls::pass(gate, handles, &tool.name, arguments)?;
        self.call(gate, handles, &tool.name, arguments)
    }
}

impl Provider for Functions {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn digest(&self) -> &str {
        "function"
    }

    fn call(
        &self,
        gate: &Arc<Gate>,
        handles: &Arc<ToolHandles>,
        tool: &Definition,
        arguments: &Value,
    ) -> Result<ToolOutput, CallError> {
        calls::pass(gate, handles, &tool.name, arguments)?;
        self.run(gate, &tool.name, arguments.clone())
    }
}
