//! The path of a call, top to bottom.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde_json::{Map, Value};
use toolmoat_core::context::Abort;
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::{FailureKind, Outcome};
use toolmoat_core::reply::{self, CallError, ToolOutput};

use crate::arguments;
use crate::instance::Instance;
use crate::running::Running;

/// Carries out a call on this thread, which may block. Every way out passes the redactor and the audit log.
///
/// `slot` is the call's permission to run, or the reason why it got none.
pub(crate) fn run(
    instance: &Instance,
    gate: &Arc<Gate>,
    slot: &Result<Arc<Running>, Abort>,
    name: &str,
    mut arguments: Value,
) -> Outcome {
    let _span = gate.span().enter();
    // 1. Bound the arguments. The log gets them even if the call goes no further.
    let bounded = arguments::bound(&mut arguments, gate.context().limits().arguments);
    let route = instance.catalog.route(name);
    // The values of hidden dotenv files count as secrets from here on.
    if let Some(secrets) = instance.handles.first().and_then(|handles| handles.workspace.env_secrets()) {
        gate.context().mask_secrets_of(&secrets);
    }
    let attempt = || {
        // 2. Find the tool, and make sure that the call was admitted.
        let route =
            route.ok_or_else(|| CallError::Host(FailureKind::UnknownTool, instance.catalog.no_such_tool(name)))?;
        slot.as_ref().map_err(Abort::clone)?;
        bounded?;
        // 3. Check the arguments against the tool's schema.
        if arguments.is_null() {
            arguments = Value::Object(Map::new());
        }
        route.tool.definition.check_arguments(&mut arguments).map_err(|cause| {
            let message = format!("the arguments do not fit the schema of {name}: {cause}");
            CallError::Host(FailureKind::InvalidArguments, message)
        })?;
        let handles = &instance.handles[route.table];
        if !gate.config().paths.is_empty() || handles.commands.is_some() {
            handles.workspace.check_in_place().map_err(|error| {
                gate.context().hint(error.to_string());
                CallError::Host(FailureKind::HostFailed, "the workspace was moved or replaced; tell the user".into())
            })?;
        }
        // 4. Run the tool with its table's handles. Each read, change, command and request passes the gate.
        let output = route.provider.call(gate, handles, &route.tool.definition, &arguments)?;
        Ok(ToolOutput { has_closed_schema: route.tool.has_closed_output_schema(), ..output })
    };
    let result = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err(host_failed()));
    // 5. Redact the result and cut it, decide the status, and write the `call` record.
    reply::conclude(gate, result, arguments, route.map_or("", |route| route.provider.digest()))
}

/// What a call ends in after a panic in the host.
pub(crate) fn host_failed() -> CallError {
    CallError::Host(FailureKind::HostFailed, "the host failed in this call; please report it".to_owned())
}
