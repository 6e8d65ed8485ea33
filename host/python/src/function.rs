//! A Python function as a tool. The host hands each call to the Python code that waits for it, which runs the function.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::{Value, json};
use toolmoat::{Function, FunctionContext, FunctionError};

use crate::pending::Signal;

/// Takes the JSON that `_function.py` writes.
pub fn define(definition: &str) -> PyResult<Function> {
    let fields: Value = definition.parse().map_err(|error| PyValueError::new_err(format!("not JSON: {error}")))?;
    let text = |key: &str| fields[key].as_str().unwrap_or_default();
    let name = text("name").to_owned();
    let run = move |arguments, context| call(json!({ "name": name, "arguments": arguments }), context);
    let mut function = Function::new(text("name"), text("description"), fields["input_schema"].clone(), run)
        .read_only(fields["read_only"] == true)
        .destructive(fields["destructive"] == true)
        .idempotent(fields["idempotent"] == true);
    if let Some(title) = fields["title"].as_str() {
        function = function.title(title);
    }
    if fields["output_schema"].is_object() {
        function = function.output_schema(fields["output_schema"].clone());
    }
    Ok(function)
}

async fn call(request: Value, context: FunctionContext) -> Result<Value, FunctionError> {
    let signal = context.data().and_then(|data| data.clone().downcast::<Signal>().ok());
    let answer = signal.ok_or("the call did not come from Python")?.ask(&request, Some(context));
    let mut answer = answer.await.map_err(|_| "the function gave no result")?;
    match answer["error"].as_str() {
        Some(message) => Err(message.into()),
        None => Ok(answer["value"].take()),
    }
}
