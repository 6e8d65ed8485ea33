//! [`Function`]: a tool whose code is the embedder's own.

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;
use toolmoat_component::{Definition, Manifest};
use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{Block, CallError, ToolOutput};

/// Why a function failed. The model sees its text, redacted.
pub type FunctionError = Box<dyn std::error::Error + Send + Sync>;

type Running = Pin<Box<dyn Future<Output = Result<Value, FunctionError>> + Send>>;
type Body = Box<dyn Fn(Value, FunctionContext) -> Running + Send + Sync>;

/// A closure as a tool, for a table with `functions = true`. Its code is trusted, and is not confined.
///
/// The host checks its arguments, applies its `calls` entry and the flow rules, redacts and cuts its result, and logs
/// the call.
///
/// ```
/// use serde_json::json;
/// use toolmoat::Function;
///
/// let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } }, "required": ["name"] });
/// let greet = Function::new("greet", "Greets a person.", schema, |arguments, _context| async move {
///     Ok(json!({ "greeting": "Hello", "name": arguments["name"] }))
/// });
/// ```
#[must_use]
pub struct Function {
    definition: Definition,
    body: Body,
}

impl Function {
    /// `body` gets arguments that fit `input_schema`. A string that it returns is the result's text, an object is its
    /// structured result, `null` is no result, and any other value is given as JSON text.
    ///
    /// The future is polled on the call's own thread, which may block, and is dropped if the call is cancelled or runs
    /// out of time. Tokio's timers and sockets work in it.
    pub fn new<F>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        body: impl Fn(Value, FunctionContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, FunctionError>> + Send + 'static,
    {
        let mut definition = Definition::new(name, input_schema);
        (definition.description, definition.destructive) = (description.into(), true);
        Self { definition, body: Box::new(move |arguments, context| Box::pin(body(arguments, context))) }
    }

    /// A name for people to read.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.definition.title = Some(title.into());
        self
    }

    /// The JSON Schema of the object that it returns.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.definition.output_schema = Some(schema.into());
        self
    }

    /// Tells clients that it changes nothing. The flow rules heed only `read_only` in the policy's `calls`.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.definition.read_only = read_only;
        self.definition.destructive &= !read_only;
        self
    }

    /// Tells clients whether it may delete or overwrite something, which is assumed unless it is read-only.
    pub fn destructive(mut self, destructive: bool) -> Self {
        self.definition.destructive = destructive;
        self
    }

    /// Tells clients that a repeated call has no further effect.
    pub fn idempotent(mut self, idempotent: bool) -> Self {
        self.definition.idempotent = idempotent;
        self
    }
}

/// For whom a function is called. None of this comes from the model.
#[derive(Clone)]
pub struct FunctionContext(Arc<Gate>);

impl FunctionContext {
    /// The tenant's id, or `None` for the host itself.
    pub fn tenant(&self) -> Option<&str> {
        self.0.conversation().tenant()
    }

    /// The conversation's name.
    pub fn conversation(&self) -> &str {
        self.0.conversation().name()
    }

    /// One of the conversation's variables.
    pub fn var(&self, key: &str) -> Option<&str> {
        self.0.conversation().vars().get(key).map(String::as_str)
    }

    /// The `call_id` of the call's audit records.
    pub fn call_id(&self) -> &str {
        self.0.context().id()
    }

    /// What the caller gave to [`Call::data`](crate::Call::data).
    pub fn data(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        self.0.context().data()
    }

    /// Whether the call was cancelled or ran out of time. Code that blocks should ask now and then.
    pub fn is_cancelled(&self) -> bool {
        self.0.context().check().is_err()
    }

    /// Tells the caller how far the call has come.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        self.0.context().progress(done, total, message);
    }
}

/// All the functions of a service.
pub(crate) struct Functions {
    pub(crate) manifest: Manifest,
    /// In the manifest's order.
    bodies: Vec<Body>,
}

impl Functions {
    pub(crate) fn new(functions: Vec<Function>) -> Result<Self, Error> {
        let (definitions, bodies) = functions.into_iter().map(|it| (it.definition, it.body)).unzip();
        let manifest = Manifest::new(definitions, None).map_err(|cause| {
            Error::new(ErrorKind::Component, format!("the set of registered functions cannot be used: {cause}"))
        })?;
        Ok(Self { manifest, bodies })
    }

    pub(crate) fn run(&self, gate: &Arc<Gate>, name: &str, arguments: Value) -> Result<ToolOutput, CallError> {
        let index = self.manifest.tools.iter().position(|tool| tool.name == name).expect("the manifest names it");
        let context = FunctionContext(gate.clone());
        let returned = gate.context().block_on(async { self.bodies[index](arguments, context).await })?;
        // Code that blocks cannot be stopped, but its result still comes too late.
        gate.context().check()?;
        let text = |text| ToolOutput { content: vec![Block::Text(text)], ..ToolOutput::default() };
        Ok(match returned.map_err(|error| CallError::Tool(FailureKind::ToolFailed, error.to_string()))? {
            Value::Null => ToolOutput::default(),
            Value::String(string) => text(string),
            object @ Value::Object(_) => ToolOutput { structured: Some(object.to_string()), ..ToolOutput::default() },
            other => text(other.to_string()),
        })
    }
}
