//! Takes the call of a server's tool or of the embedder's function through the gate.
//!
//! The host cannot see what such a tool does with its arguments, so the call itself is the effect.

use std::time::Instant;

use serde_json::Value;

use crate::context::Abort;
use crate::gate::{Action, Gate, Proposal, Refused};
use crate::handles::ToolHandles;
use crate::outcome::{FailureKind, LimitKind};
use crate::reply::CallError;

/// Applies the flow rules and the `calls` entry of the tool whose own name is `name`, raises its labels, and logs it.
pub fn pass(gate: &Gate, handles: &ToolHandles, name: &str, arguments: &Value) -> Result<(), CallError> {
    let config = gate.config();
    let tool = &format!("{}{name}", config.prefix);
    let clearance =
        &gate.authorize(Proposal::Call { tool, terms: config.call_terms(name), arguments }).map_err(error)?;

    let (counts, host_table) = handles.egress.rates();
    let entries = [Some(&**config), host_table].into_iter().filter_map(|table| table?.call(name)?.rate);
    let rates = Vec::from_iter(entries.map(|rate| (format!("call {name}"), rate)));
    if !rates.is_empty() {
        counts.take(&rates, Instant::now()).map_err(|(rate, wait)| {
            let message = format!("{tool} is held to a rate of {rate}; try again in {} s", wait.as_secs() + 1);
            Abort::limit(LimitKind::Rate, message)
        })?;
    }

    let files = handles.workspace.labels().zip(config.server.as_ref());
    let view = files.map(|(labels, server)| labels.of_command(config, server)).unwrap_or_default();
    gate.pass(Action::Call { tool, labels: config.call_brings(name).union(view), clearance }).map_err(error)
}

fn error(refused: Refused) -> CallError {
    match refused {
        Refused::Denied(text) => CallError::Tool(FailureKind::ToolFailed, text),
        Refused::Aborted(abort) => abort.into(),
    }
}
