//! Components that never heard of toolmoat: each exported function is a tool.
//!
//! Such a component gains nothing that another lacks. It runs in the same store under the same grant, and what it
//! returns leaves by the same path.

mod config;
mod describe;
mod signature;
mod values;

pub(crate) use config::link;
pub(crate) use describe::describe;
use serde_json::Value as Json;
use toolmoat_wit_json::{Function, Reply};
use wasmtime::component::{InstancePre, Val};
use wasmtime::{Store, format_err};

use crate::call::Answer;
use crate::guest::State;
use crate::guest::bindings::exports::toolmoat::tool::tools::{Content, Failure, FailureKind, Output};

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

    let scope = &store.data().scope;
    let mut lifter = values::Lifter::new(scope.redactor());
    let returned = results.pop().zip(function.result.as_ref()).map(|(val, ty)| lifter.lift(ty, val)).transpose()?;
    if lifter.credentials() > 0 {
        scope.count_redactions(lifter.credentials());
        return Ok(failure(FailureKind::Failed, "the result was withheld: its binary data holds a credential".into()));
    }
    Ok(match Reply::from(returned) {
        Reply::Text(text) => Ok(Output { content: vec![Content::Text(text)], structured: None, extra: None }),
        Reply::Structured(json) => Ok(Output { content: Vec::new(), structured: Some(json.to_string()), extra: None }),
        Reply::Failed(None) => failure(FailureKind::Failed, String::new()),
        Reply::Failed(Some(Json::String(message))) => failure(FailureKind::Failed, message),
        Reply::Failed(Some(json)) => {
            // Written out, a credential's line breaks and quotes would be escaped, and it would not be found.
            let redacted = scope.redactor().redact_json(json);
            scope.count_redactions(redacted.count());
            failure(FailureKind::Failed, redacted.value().to_string())
        }
    })
}

fn failure(kind: FailureKind, message: String) -> Answer {
    Err(Failure { kind, message, extra: None })
}
