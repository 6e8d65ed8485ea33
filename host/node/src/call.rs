//! A running call, the questions that it asks JavaScript, and its outcome.

use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::{Value, json};
use toolmoat::{Cancel, Content, Host, Outcome, Progress};
use toolmoat_binding::{Caller, Question};
use toolmoat_core::ambient;

use crate::handle::Handle;
use crate::task::{self, Ending, Listener, Task};

/// Starts a call, and returns the handle that cancels it.
#[napi]
pub fn call(
    host: &External<Handle>,
    tool: String,
    arguments: String,
    options: String,
    listener: Listener,
) -> napi::Result<External<Handle>> {
    let (host, options) = (host.get::<Host>()?, serde_json::from_str(&options).map_err(thrown)?);
    let (task, cancel) = (Arc::new(Task::new(listener)), Cancel::new());
    let (runtime, caller, switch) = (ambient::background().map_err(thrown)?, task.clone(), cancel.clone());
    runtime.spawn(async move {
        let running = host.clone();
        let outcome = runtime.spawn(async move {
            running.run(toolmoat_binding::call(tool, &arguments, options, caller).cancel_with(&switch)).await
        });
        let outcome = outcome.await;
        // Large results take time to write out, and this may be the last holder of the host.
        runtime.spawn_blocking(move || {
            drop(host);
            task.end(outcome.map_err(|_| task::panicked()).and_then(|outcome| ended(outcome, json!({}))));
        });
    });
    Ok(Handle::new(cancel, 0))
}

/// Adds `outcome` to `fields`, and keeps it for [`result`].
pub(crate) fn ended(outcome: Outcome, mut fields: Value) -> Ending {
    let text = outcome.text();
    let image = |block: &Content| if let Content::Image { data, .. } = block { data.len() } else { 0 };
    let bytes = 2 * text.len() + outcome.content.iter().map(image).sum::<usize>();
    fields["outcome"] = json!(outcome);
    fields["outcome"]["text"] = text.into();
    Ok((fields, Some(Handle::new(outcome, bytes))))
}

/// An outcome as the result of the call `id`, in the shape that `api` takes.
#[napi]
pub fn result(outcome: &External<Handle>, api: String, id: String) -> napi::Result<String> {
    let outcome = outcome.get::<Outcome>()?;
    let shaped = match &*api {
        "openai" => outcome.to_openai(&id),
        "responses" => outcome.to_openai_responses(&id),
        _ => outcome.to_anthropic(&id),
    };
    Ok(shaped.to_string())
}

/// Stops a call, which still ends in an outcome.
#[napi]
pub fn cancel(call: &External<Handle>) -> napi::Result<()> {
    call.get::<Cancel>().map(|switch| switch.cancel())
}

/// Answers a question with JSON.
#[napi]
pub fn answer(question: &External<Handle>, text: String) -> napi::Result<()> {
    question.get::<Question>()?.answer(&text).map_err(thrown)
}

/// One of the variables of the conversation in which a function was called.
#[napi]
pub fn variable(question: &External<Handle>, name: String) -> napi::Result<Option<String>> {
    Ok(question.get::<Question>()?.context.as_ref().and_then(|context| context.var(&name)).map(str::to_owned))
}

/// Reports a function's progress.
#[napi]
pub fn progress(
    question: &External<Handle>,
    done: f64,
    total: Option<f64>,
    message: Option<String>,
) -> napi::Result<()> {
    if let Some(context) = &question.get::<Question>()?.context {
        context.progress(done, total, message);
    }
    Ok(())
}

impl Caller for Task {
    fn ask(&self, mut question: Question) {
        let text = std::mem::take(&mut question.text);
        let (kind, text) = match &question.context {
            Some(it) => {
                let context =
                    json!({ "tenant": it.tenant(), "conversation": it.conversation(), "callId": it.call_id() });
                ("function", format!("[{text},{context}]"))
            }
            None => ("approval", text),
        };
        self.tell(kind, text, Some(Handle::dropped_in_background(question, 0)));
    }

    fn report(&self, Progress { done, total, message, .. }: Progress) {
        self.tell("progress", json!({ "done": done, "total": total, "message": message }).to_string(), None);
    }
}

fn thrown(error: impl ToString) -> napi::Error {
    napi::Error::from_reason(error.to_string())
}
