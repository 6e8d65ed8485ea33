//! [`Tool`]: a typed function with a name and hints, and the two exports that are built from a list of them.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::bindings::exports::toolmoat::tool::tools as wit;
use crate::{Error, IntoOutput, Output, Result, schema};

/// A part of a grant without which a tool is of no use. The host lists the tool only under a grant that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// A path to read.
    Read,
    /// A path to write.
    Write,
    /// A command. The tool's description gains the list of granted commands.
    Commands,
    /// A URL. The tool's description gains the list of granted URLs.
    Http,
    /// A command that may run as a job. The tool's description gains the list of those.
    Background,
}

const NEEDS: [(Need, &str); 5] = [
    (Need::Read, "read"),
    (Need::Write, "write"),
    (Need::Commands, "commands"),
    (Need::Http, "http"),
    (Need::Background, "background"),
];

/// One tool of a component. Making one costs nothing: its schemas are built only when the host asks for them.
///
/// The hints are for clients, which may ask the user before a call. The policy alone decides what a tool can do.
#[must_use]
pub struct Tool {
    name: &'static str,
    run: Box<dyn Fn(Value) -> Result<Output>>,
    input_schema: fn() -> Map<String, Value>,
    output_schema: fn() -> Option<Value>,
    title: Option<&'static str>,
    description: Option<&'static str>,
    read_only: bool,
    destructive: bool,
    idempotent: bool,
    /// A bit for each [`Need`].
    needs: u8,
}

impl Tool {
    /// A tool called `name`, which must match `[A-Za-z0-9_]{1,48}`. Its description is the doc comment on `A`.
    pub fn new<A, R>(name: &'static str, function: impl Fn(A) -> Result<R> + 'static) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: IntoOutput,
    {
        let run = move |arguments| function(serde_json::from_value(arguments).map_err(unfit)?)?.into_output();
        Self {
            name,
            run: Box::new(run),
            input_schema: schema::input::<A>,
            output_schema: R::schema,
            title: None,
            description: None,
            read_only: false,
            destructive: false,
            idempotent: false,
            needs: 0,
        }
    }

    /// A name for people to read.
    pub fn title(self, title: &'static str) -> Self {
        Self { title: Some(title), ..self }
    }

    /// Takes the place of the doc comment, for tools that share one type of arguments.
    pub fn description(self, description: &'static str) -> Self {
        Self { description: Some(description), ..self }
    }

    /// Hints that the tool changes nothing.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Hints that the tool may delete or overwrite something.
    pub fn destructive(self) -> Self {
        Self { destructive: true, ..self }
    }

    /// Hints that a repeated call has no further effect.
    pub fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    /// Lists the tool only under a grant that has `need`. Call it once for each need.
    pub fn needs(self, need: Need) -> Self {
        Self { needs: self.needs | 1 << need as u8, ..self }
    }

    fn define(&self) -> wit::Definition {
        let mut input = (self.input_schema)();
        let comment = input.shift_remove("description");
        let description = self.description.or(comment.as_ref().and_then(Value::as_str)).or(self.title);
        let needs = NEEDS.iter().filter(|(need, _)| self.needs & 1 << *need as u8 != 0).map(|(_, name)| *name);
        let mut extra = json!({ "idempotent": self.idempotent, "needs": Value::from_iter(needs) });
        if let Some(title) = self.title {
            extra["title"] = title.into();
        }
        wit::Definition {
            name: self.name.to_owned(),
            description: description.unwrap_or(self.name).to_owned(),
            input_schema: Value::Object(input).to_string(),
            output_schema: (self.output_schema)().map(|schema| schema.to_string()),
            read_only: self.read_only,
            destructive: self.destructive,
            extra: Some(extra.to_string()),
        }
    }
}

/// The `describe` export. `wants` holds one object or none.
pub fn describe(tools: &[Tool], wants: &[Value]) -> wit::Manifest {
    let extra = wants.first().map(|wants| format!(r#"{{"wants":{wants}}}"#));
    wit::Manifest { tools: tools.iter().map(Tool::define).collect(), extra }
}

/// The `call` export.
pub fn call(tools: &[Tool], name: &str, arguments: String) -> Result<wit::Output, wit::Failure> {
    let run = || {
        let tool = tools.iter().find(|tool| tool.name == name);
        let tool = tool.ok_or_else(|| Error::not_found(format!("this component has no tool called {name:?}")))?;
        let mut value = serde_json::from_str(&arguments).map_err(unfit)?;
        drop(arguments);
        settle_whole_numbers(&mut value);
        (tool.run)(value)
    };
    run().map(Output::into_wit).map_err(Error::into_wit)
}

fn unfit(error: serde_json::Error) -> Error {
    Error::invalid(format!("the arguments do not fit: {error}"))
}

/// JSON Schema counts `2.0` as an integer, and serde does not.
fn settle_whole_numbers(value: &mut Value) {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    match value {
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= EXACT) {
                *number = (whole as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(settle_whole_numbers),
        Value::Object(fields) => fields.values_mut().for_each(settle_whole_numbers),
        _ => {}
    }
}
