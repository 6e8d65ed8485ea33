//! A function of another language as a tool. Each call goes to the code that waits for it, which runs the function.

use std::sync::Arc;

use serde_json::{Value, json};
use toolmoat::{Function, FunctionContext, FunctionError};

use crate::call::{Caller, ask};

/// Takes the fields that [`describe::tool`](crate::describe::tool) gives. The function is asked `{name, arguments}`, and
/// answers `{value}` or `{error}`.
pub fn function(fields: &Value) -> Function {
    let text = |key: &str| fields[key].as_str().unwrap_or_default();
    let name = text("name").to_owned();
    let body = move |arguments, context| run(json!({ "name": name, "arguments": arguments }), context);
    let mut function = Function::new(text("name"), text("description"), fields["input_schema"].clone(), body)
        .read_only(fields["read_only"] == true)
        .destructive(fields["destructive"] == true)
        .idempotent(fields["idempotent"] == true);
    if let Some(title) = fields["title"].as_str() {
        function = function.title(title);
    }
    if fields["output_schema"].is_object() {
        function = function.output_schema(fields["output_schema"].clone());
    }
    function
}

async fn run(request: Value, context: FunctionContext) -> Result<Value, FunctionError> {
    let caller = context.data().and_then(|data| data.downcast_ref::<Arc<dyn Caller>>()).cloned();
    let answer = ask(&*caller.ok_or("the call did not come from the function's language")?, &request, Some(context));
    let mut answer = answer.await.map_err(|_| "the function gave no result")?;
    match answer["error"].as_str() {
        Some(message) => Err(message.into()),
        None => Ok(answer["value"].take()),
    }
}
