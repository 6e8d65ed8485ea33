//! Components that never heard of toolmoat: each exported function is a tool.
//!
//! Such a component gains nothing that another lacks. It runs in the same store under the same grant, and what it
//! returns leaves by the same path.

mod describe;
mod signature;
mod values;

pub(crate) use describe::describe;
use serde_json::Value as Json;
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{Block, CallError, ToolOutput};
use toolmoat_wit_json::{Function, Reply};
use wasmtime::component::{InstancePre, Val};
use wasmtime::{Store, format_err};

use crate::engine::State;

type Answer = Result<ToolOutput, CallError>;

/// Makes a new instance in `store`, and calls `function` of it.
pub(crate) async fn call(
    pre: &InstancePre<State>,
    store: &mut Store<State>,
    function: &Function,
    arguments: &Json,
) -> wasmtime::Result<Answer> {
    let params: Vec<Val> = match function.arguments(arguments) {
        Ok(values) => values.into_iter().map(values::lower).collect(),
        Err(mismatch) => return Ok(failure(FailureKind::InvalidArguments, format!("the argument {mismatch}"))),
    };
    let (component, export) = (pre.component(), &function.export);
    let interface = export.interface.as_deref().and_then(|name| component.get_export_index(None, name));
    let index = component.get_export_index(interface.as_ref(), export.name.as_str());
    let instance = pre.instantiate_async(&mut *store).await?;
    let func = index.and_then(|index| instance.get_func(&mut *store, index));
    let mut results = vec![Val::Bool(false); usize::from(function.result.is_some())];
    func.ok_or_else(|| format_err!("it does not export {export}"))?
        .call_async(&mut *store, &params, &mut results)
        .await?;

    let context = store.data().gate.context();
    let mut lifter = values::Lifter::new(context.redactor());
    let returned = results.pop().zip(function.result.as_ref()).map(|(val, ty)| lifter.lift(ty, val)).transpose()?;
    if lifter.credentials() > 0 {
        context.count_redactions(lifter.credentials());
        return Ok(failure(
            FailureKind::InvalidResult,
            "the result was withheld: its binary data holds a credential".into(),
        ));
    }
    Ok(match Reply::from(returned) {
        Reply::Text(text) => Ok(ToolOutput { content: vec![Block::Text(text)], ..ToolOutput::default() }),
        Reply::Structured(json) => Ok(ToolOutput { structured: Some(json.to_string()), ..ToolOutput::default() }),
        Reply::Failed(None) => failure(FailureKind::ToolFailed, String::new()),
        Reply::Failed(Some(Json::String(message))) => failure(FailureKind::ToolFailed, message),
        Reply::Failed(Some(json)) => {
            // Written out, a credential's line breaks and quotes would be escaped, and it would not be found.
            let redacted = context.redactor().redact_json(json);
            context.count_redactions(redacted.count());
            failure(FailureKind::ToolFailed, redacted.value().to_string())
        }
    })
}

fn failure(kind: FailureKind, message: String) -> Answer {
    Err(CallError::Tool(kind, message))
}
